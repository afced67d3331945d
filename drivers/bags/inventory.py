"""What a bag holds: its streams of scans and of poses, and the clock that each keeps."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from trodden.drivers.bags.containers import Topic
from trodden.drivers.bags.storage import (
    CLOUDS,
    DETECTIONS,
    LASER_SCAN,
    ODOMETRY,
    TF_MESSAGE,
    TYPES,
    Storage,
)
from trodden.drivers.bags.timing import Timing
from trodden.drivers.laser_scans import LaserScan
from trodden.drivers.point_clouds import PointCloud
from trodden.drivers.recordings.recording import CLOCK_CHECK_SCANS
from trodden.drivers.tf import tf
from trodden.drivers.tf.transform import Transform

TF, TF_STATIC = "tf", "tf_static"
TF_LOST = "tf_lost"  # from `record`: at these stamps an edge was not to be trusted
ROBOT = "base_link"  # the frame that odometry moves, unless it says otherwise
LATEST_SCANS = 16  # kept of each stream, to compare it with the others
LATEST_CLOUDS = 2
MAX_STREAMS = 100  # of scans; any further ones are ignored


@dataclass(eq=False)
class ScanStream:
    """The scans, clouds or detections on one topic that name one frame."""

    topic: str
    frame: str
    kind: Literal["scans", "clouds", "detections"]
    timing: Timing = field(default_factory=Timing)
    returns: int = 0  # in its first scans
    latest: deque[LaserScan] = field(default_factory=lambda: deque(maxlen=LATEST_SCANS))
    clouds: deque[PointCloud] = field(default_factory=lambda: deque(maxlen=LATEST_CLOUDS))


@dataclass(eq=False)
class PoseStream:
    """One edge, as the tf topics of one namespace or one odometry topic give it."""

    source: str  # that namespace, which ends in a slash, or that topic
    edge: tf.Edge
    timing: Timing = field(default_factory=Timing)
    disowned: bool = False  # its recorder marked the times at which it was not to be trusted

    @property
    def is_tf(self) -> bool:
        return self.source.endswith("/")


class Inventory:
    """Reads the whole bag, since a localiser may start long after the scanner.

    Detections are read only from the topics that are named, as any poses may be a PoseArray.
    """

    def __init__(self, storage: Storage, detections: Collection[str] = ()) -> None:
        self._detections = {topic.strip("/") for topic in detections}
        self.detection_topics: set[str] = set()  # all that could be named
        self.scans: dict[tuple[str, str], ScanStream] = {}  # by topic and frame
        self.poses: dict[tuple[str, str, str], PoseStream] = {}  # by source, parent and child
        for stored in storage.messages(self._is_wanted):
            if not (message := storage.decode(stored)):
                continue
            if is_sensor(stored.topic):
                self._add_scan(stored.topic, message, stored.seconds)
            else:
                for sample in samples_of(stored.topic, message):
                    self._add_sample(stored.topic, sample, stored.seconds)

    def _is_wanted(self, topic: Topic) -> bool:
        if TYPES.get(topic.type) in DETECTIONS:
            self.detection_topics.add(topic.name)
            return topic.name.strip("/") in self._detections
        return is_sensor(topic) or source_of(topic) != ""

    def _add_scan(self, topic: Topic, message: Any, recorded: float) -> None:
        key, kind = (topic.name, frame_of(message)), TYPES[topic.type]
        if key not in self.scans:
            if len(self.scans) == MAX_STREAMS:
                return
            self.scans[key] = ScanStream(
                *key,
                "clouds" if kind in CLOUDS else "detections" if kind in DETECTIONS else "scans",
            )
        stream, returns = self.scans[key], 0
        if stream.kind == "clouds":
            stream.clouds.append(message)
            returns = message.size
        elif stream.kind == "scans":
            stream.latest.append(message)
        if stream.timing.count < CLOCK_CHECK_SCANS:
            stream.returns += _returns(message) if stream.kind == "scans" else returns
        stream.timing.add(stamp_of(message), recorded)

    def _add_sample(self, topic: Topic, sample: tf.StampedTransform, recorded: float) -> None:
        key, static = (source_of(topic), sample.parent, sample.child), is_static(topic)
        if key not in self.poses:
            if len(self.poses) == tf.MAX_EDGES:
                return
            edge = tf.Edge(sample.parent, sample.child, sample.transform, static)
            self.poses[key] = PoseStream(key[0], edge)
        stream = self.poses[key]
        edge = stream.edge
        edge.moves |= sample.transform != edge.first or sample.transform is None
        edge.first = edge.first or sample.transform
        edge.static &= static
        stream.disowned |= _leaf(topic) == TF_LOST
        stream.timing.add(sample.t, recorded)


def _returns(scan: LaserScan) -> int:
    return int(np.sum((scan.ranges > 0) & (scan.ranges < scan.range_max)))


def is_sensor(topic: Topic) -> bool:
    return TYPES.get(topic.type) in (LASER_SCAN, *CLOUDS, *DETECTIONS)


def is_static(topic: Topic) -> bool:
    return _leaf(topic) == TF_STATIC


def source_of(topic: Topic) -> str:
    """Which `PoseStream.source` a topic feeds, if any."""
    name, kind = f"/{topic.name.strip('/')}", TYPES.get(topic.type)
    if kind == TF_MESSAGE and _leaf(topic) in (TF, TF_STATIC, TF_LOST):
        return name.removesuffix(_leaf(topic))
    return name if kind == ODOMETRY else ""


def frame_of(message: Any) -> str:
    is_cloud = isinstance(message, PointCloud)
    return tf.frame_name(message.frame if is_cloud else message.header.frame_id)


def stamp_of(message: Any) -> float:
    if isinstance(message, PointCloud):
        return message.stamp
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def samples_of(topic: Topic, message: Any) -> Iterator[tf.StampedTransform]:
    if TYPES[topic.type] == ODOMETRY:
        pose = message.pose.pose
        t, parent, child, transform = _sample(message, pose.position, pose.orientation)
        yield tf.StampedTransform(t, parent or "odom", child or ROBOT, transform)
        return
    for entry in message.transforms:
        sample = _sample(entry, entry.transform.translation, entry.transform.rotation)
        yield sample._replace(transform=None) if _leaf(topic) == TF_LOST else sample


def _sample(entry: Any, v: Any, q: Any) -> tf.StampedTransform:
    parent, child = tf.frame_name(entry.header.frame_id), tf.frame_name(entry.child_frame_id)
    transform = Transform.checked((v.x, v.y, v.z), (q.x, q.y, q.z, q.w))
    return tf.StampedTransform(stamp_of(entry), parent, child, transform)


def _leaf(topic: Topic) -> str:
    return topic.name.rpartition("/")[2]
