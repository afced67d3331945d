"""From ROS to the service: scans, clouds, detections, transforms and the map."""

import threading
import time
from collections.abc import Callable, Collection
from functools import partial

import msgpack
import rclpy
import zmq
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from trodden_ros import conversions, sensors
from trodden_ros.service import Body, Service

# A best-effort subscriber hears reliable publishers too.
STREAM = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
CLOUDS_QUEUED = 5
STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
AUTOMATIC = "auto"
SILENT_AFTER = 3.0  # s
MAX_MAP_BYTES = 4_000_000  # the service would hang up on more
MAX_CLOUD_BYTES = 64_000_000  # likewise
SCANS_WAIT = 3.0  # s without a LaserScan, after which the robot is taken to have none
MAX_ROWS = 200  # transforms in one message, to keep within the service's limit


class Inputs:
    """Scans and tf come through a node of their own, which `listen` spins.

    No query can then hold them up. It is kept bare, since rclpy goes through everything that a
    node has for each message.
    """

    def __init__(self, node: Node, service: Service, settings: Body) -> None:
        self._clock, self._listener = node.get_clock(), _bare_node(f"{node.get_name()}_inputs")
        # With `immediate`, nothing piles up while the service is away, to arrive stale.
        self._socket = service.connect(zmq.XPUB, settings["scan_endpoint"], immediate=1)
        self._lock = threading.Lock()
        self._packer = msgpack.Packer()  # which keeps its buffer, of a cloud's size
        self._static: dict[str, tuple] = {}  # by child, as tf2 keeps the latest of each
        self.latest: dict[str, tuple] = {}  # each frame's last transform, static or not
        self._floor: str | None = None  # as last heard
        self.connections = 0  # how many times a service has begun to listen
        self.map: OccupancyGrid | None = None
        self.own_frames: Collection[str] = ()  # of scans that came from the service
        self.last_scan = -float("inf")  # or cloud or detection, on the monotonic clock
        self._last_laser_scan = time.monotonic()
        self._cloud_topics, self._detection_topics = (
            {node.resolve_topic_name(topic) for topic in settings[name] if topic}
            for name in ("cloud_topics", "detection_topics")
        )
        self._seeks_clouds = settings["cloud_topics"] == [AUTOMATIC]
        self._namespace, self._found = node.get_namespace(), set()
        self._heard_at: dict[str, float] = {}  # by topic, of clouds and detections
        self._unreadable: dict[str, str] = {}  # why, by topic
        self.scan_topics = [
            self._stream(LaserScan, topic, self._on_scan) for topic in settings["scan_topics"]
        ]
        self._stream(TFMessage, "tf", self._on_tf)
        node.create_subscription(TFMessage, "tf_static", self._on_tf_static, STATIC)
        node.create_subscription(OccupancyGrid, "map", self._on_map, LATCHED)
        node.create_subscription(String, "trodden/floor", self._on_floor, LATCHED)

    def listen(self) -> None:
        rclpy.spin(self._listener, SingleThreadedExecutor())

    def find_sensors(self) -> None:
        """A topic's type is known only once it has a publisher."""
        kinds = {topic: kinds[0] for topic, kinds in self._listener.get_topic_names_and_types()}
        clouds = self._cloud_topics
        if self._seeks_clouds:
            clouds = sensors.cloud_topics(kinds, self._namespace, self._has_scans)
        for topic in (kinds.keys() & {*clouds, *self._detection_topics}) - self._found:
            if not self._listener.count_publishers(topic):
                continue
            self._found.add(topic)
            try:
                self._subscribe(topic, kinds[topic], topic in clouds)
            except ImportError:
                self._unreadable[topic] = f"the bridge cannot import {kinds[topic]}"

    @property
    def sensor_problems(self) -> list[tuple[str, str]]:
        """Of the topics that were named, and of those that were found but cannot be read."""
        named = self._detection_topics | (set() if self._seeks_clouds else self._cloud_topics)
        now, never = time.monotonic(), -float("inf")
        silent = [x for x in sorted(named) if now - self._heard_at.get(x, never) > SILENT_AFTER]
        causes = dict.fromkeys(silent, "nothing arrives") | self._unreadable
        remedy = "check its publisher, and the parameters `cloud_topics` and `detection_topics`"
        return [("sensor_unheard", f"on {x}, {cause}; {remedy}") for x, cause in causes.items()]

    def send_static(self) -> None:
        with self._lock:
            self._notice_service()
            self._send_transforms(list(self._static.values()), static=True)
            self._send_floor()

    def send_map(self, grid: OccupancyGrid) -> None:
        body = conversions.from_map(grid)
        if len(body["cells"]) > MAX_MAP_BYTES:
            self._listener.get_logger().warning("the map is too large, so forecasts go without it")
            return
        with self._lock:
            self._send("map", body)

    @property
    def _has_scans(self) -> bool:
        return bool(self.own_frames) or time.monotonic() - self._last_laser_scan < SCANS_WAIT

    def _subscribe(self, topic: str, kind: str, for_clouds: bool) -> None:
        if for_clouds and sensors.is_cloud(kind):
            hear = partial(self._on_cloud, topic, kind != sensors.POINT_CLOUD)
            # A large message goes in many packets, and by best effort one lost loses it all.
            publishers = self._listener.get_publishers_info_by_topic(topic)
            offers = {each.qos_profile.reliability for each in publishers}
            reliability = offers.pop() if len(offers) == 1 else ReliabilityPolicy.BEST_EFFORT
            qos = QoSProfile(depth=CLOUDS_QUEUED, reliability=reliability)
            self._stream(sensors.message_type(kind), topic, hear, qos, raw=True)
        elif not for_clouds and kind in sensors.DETECTIONS:
            self._stream(sensors.message_type(kind), topic, partial(self._on_detections, topic))
        else:
            self._unreadable[topic] = f"the type {kind} is not one that can be used"

    def _stream(
        self, kind: type, topic: str, hear: Callable, qos: QoSProfile = STREAM, raw: bool = False
    ) -> str:
        """Subscribe, and return the topic's full name."""
        no_events = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self._listener.create_subscription(
            kind, topic, hear, qos, event_callbacks=no_events, raw=raw
        ).topic_name

    def _on_scan(self, scan: LaserScan) -> None:
        self.last_scan = self._last_laser_scan = time.monotonic()
        if scan.header.frame_id not in self.own_frames:
            t = conversions.seconds(scan.header.stamp) or self._now()
            self._forward("laser_scan", conversions.from_laser_scan(scan, t))

    def _on_cloud(self, topic: str, is_livox: bool, cdr: bytes) -> None:
        """It goes on as it came, since Python would be slow to unpack it."""
        self.last_scan = self._heard_at[topic] = time.monotonic()
        if len(cdr) > MAX_CLOUD_BYTES:
            self._unreadable[topic] = f"a cloud has more than {MAX_CLOUD_BYTES:,} bytes"
            return
        is_spare = self._seeks_clouds and self._has_scans
        body = {"heard": self._now(), "cdr": cdr, "is_livox": is_livox, "is_spare": is_spare}
        self._forward("ros_cloud", body)

    def _on_detections(self, topic: str, message: object) -> None:
        self.last_scan = self._heard_at[topic] = time.monotonic()
        t, rows = conversions.seconds(message.header.stamp), sensors.detections_in(message)
        body = {"t": t or self._now(), "frame": message.header.frame_id, "source": topic}
        self._forward("ros_detections", body | {"rows": rows})

    def _now(self) -> float:
        return self._clock.now().nanoseconds / 1e9

    def _forward(self, topic: str, body: Body) -> None:
        with self._lock:
            self._notice_service()
            self._send(topic, body)

    def _on_tf(self, message: TFMessage) -> None:
        rows = list(map(conversions.from_transform, message.transforms))
        self.latest.update({_child(row): row for row in rows})
        with self._lock:
            for row in rows:
                self._static.pop(_child(row), None)
            self._send_transforms(rows, static=False)

    def _on_tf_static(self, message: TFMessage) -> None:
        rows = list(map(conversions.from_transform, message.transforms))
        self.latest.update({_child(row): row for row in rows})
        with self._lock:
            self._static |= {_child(row): row for row in rows}
            self._send_transforms(rows, static=True)

    def _on_map(self, grid: OccupancyGrid) -> None:
        if len(grid.data) == grid.info.width * grid.info.height > 0 and grid.info.resolution > 0:
            self.map = grid

    def _on_floor(self, name: String) -> None:
        with self._lock:
            self._floor = name.data.strip()[:200]
            self._send_floor()

    def _notice_service(self) -> None:
        """One that has just started needs the static transforms before its first scan."""
        while self._socket.getsockopt(zmq.EVENTS) & zmq.POLLIN:
            subscription = self._socket.recv()
            self.connections += subscription == b"\x01map"
            if subscription == b"\x01tf":
                self._send_transforms(list(self._static.values()), static=True)
            if subscription == b"\x01floor":
                self._send_floor()

    def _send_floor(self) -> None:
        """Until a name has been heard, the service must keep to the floor that it has."""
        if self._floor is not None:
            self._send("floor", {"name": self._floor})

    def _send_transforms(self, rows: list[tuple], static: bool) -> None:
        for first in range(0, len(rows), MAX_ROWS):
            self._send("tf", {"rows": rows[first : first + MAX_ROWS], "static": static})

    def _send(self, topic: str, body: Body) -> None:
        self._socket.send(topic.encode(), zmq.SNDMORE)
        self._socket.send(self._packer.pack(body), copy=False)


def _child(row: tuple) -> str:
    return row[2].lstrip("/")


def _bare_node(name: str) -> Node:
    switches = "use_sim_time", "start_type_description_service"
    return Node(
        name,
        cli_args=["--ros-args", "-r", f"__node:={name}"],  # or a launch file's name would apply
        start_parameter_services=False,
        parameter_overrides=[Parameter(switch, value=False) for switch in switches],
    )
