"""From the service to ROS, as it is published: people, the service's own scans, and health."""

import math
import re
import time

import msgpack
import zmq
from geometry_msgs.msg import PoseArray
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import LaserScan

from trodden_msgs.msg import People
from trodden_ros import conversions
from trodden_ros.inputs import Inputs
from trodden_ros.service import Body, Refusal, Service

AWAY_AFTER = 2.5  # s without `health`, which comes every second
STALE_AFTER = 1.5  # s without `tracks`; the slowest scanner takes 0.84 s over a scan
DEPTH = 10


class Outputs:
    """It keeps the service's latest word, for the other threads to read."""

    def __init__(self, node: Node, service: Service, inputs: Inputs, endpoint: str) -> None:
        self._node, self._service, self._inputs, self._endpoint = node, service, inputs, endpoint
        kinds = {
            "trodden/poses": (PoseArray, conversions.to_poses),
            "trodden/people": (People, conversions.to_people),
        }
        if conversions.people_msgs:
            kinds["people"] = conversions.people_msgs.People, conversions.to_social_people
        self._people = [
            (node.create_publisher(kind, topic, DEPTH), convert)
            for topic, (kind, convert) in kinds.items()
        ]
        self._scans: dict[str, Publisher] = {}  # by the name of a serial scanner
        self._status: Body = {}
        self._tracks = self._health = (-math.inf, {})  # when it was heard, and the message
        self._socket = self._subscribe()

    @property
    def frame(self) -> str:
        return self._status.get("frame", "").lstrip("/")

    @property
    def tracks(self) -> Body:
        """Empty unless it is fresh."""
        heard, tracks = self._tracks
        return tracks if time.monotonic() - heard < STALE_AFTER else {}

    @property
    def health(self) -> Body:
        """Empty while the service is away."""
        heard, health = self._health
        return health if time.monotonic() - heard < AWAY_AFTER else {}

    def relay(self) -> None:
        """Pass on the next message."""
        if not self._socket.poll(2000 * AWAY_AFTER):
            self._socket.close()  # a connection can die with no word, as when a cable is pulled
            self._socket = self._subscribe()
            return
        topic, payload = self._socket.recv_multipart()
        body = msgpack.unpackb(payload)
        if not self._is_met or (topic == b"health" and body["epoch"] != self._status["epoch"]):
            self._read_status()
        if topic == b"health":
            self._health = time.monotonic(), body
        elif topic == b"tracks" and self._is_met:
            self._on_tracks(body)
        elif topic == b"scan" and (publisher := self._scans.get(body["scanner"])):
            publisher.publish(conversions.to_laser_scan(body, _frame_of(body["scanner"])))

    def _on_tracks(self, tracks: Body) -> None:
        self._tracks = time.monotonic(), tracks
        header = conversions.header_of(tracks["t"], self.frame)
        for publisher, convert in self._people:
            if publisher.get_subscription_count():
                publisher.publish(convert(header, tracks["tracks"]))

    def _subscribe(self) -> zmq.Socket:
        self._is_met = False  # whether `_status` is that of the service which this socket hears
        socket = self._service.connect(zmq.SUB, self._endpoint)
        socket.subscribe("health")
        socket.subscribe("tracks")
        return socket

    def _read_status(self) -> None:
        try:
            self._status = self._service.ask("status")
        except Refusal as refusal:
            self._status = refusal.reply  # one that is starting still says how it is set up
        self._is_met = bool(self._status)
        names = [x["name"] for x in self._status.get("scanners", []) if x["source"] != "zmq"]
        self._inputs.own_frames = set(map(_frame_of, names))
        for name in set(names) - self._scans.keys():
            topic = "scan" if len(names) == 1 else "scan_" + re.sub(r"[\W_]+", "_", name).strip("_")
            self._scans[name] = self._node.create_publisher(LaserScan, topic, DEPTH)
        self._scans = {name: self._scans[name] for name in names}
        if names:
            self._socket.subscribe("scan")


def _frame_of(scanner: str) -> str:
    return scanner or "laser"
