"""Writes scans and poses as a ROS 1 bag, and reads back what `trodden track` makes of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

START = 1.7e9  # a bag's first stamp
STORE = get_typestore(Stores.ROS1_NOETIC)
TF = "tf2_msgs/msg/TFMessage"
STORE.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))


def message(kind: str, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(t: float, frame: str):
    stamp = message("builtin_interfaces/Time", *divmod(round(t * 1e9), 10**9))
    return message("std_msgs/Header", 0, stamp, frame)


def quaternion(heading: float):
    return message("geometry_msgs/Quaternion", 0, 0, np.sin(heading / 2), np.cos(heading / 2))


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._links = writer, {}

    def scan(
        self, t, ranges, first, step, reach, *, frame="laser", topic="/scan", sweep=0.0, stamp=None
    ):
        """`t` is the first beam's time, and `sweep` how long all of them take."""
        angles = first, first + step * (len(ranges) - 1), step
        ranges, none = np.asarray(ranges, "f4"), np.zeros(0, "f4")
        fields = *angles, sweep / len(ranges), sweep, 0.02, reach, ranges, none
        head = header(t if stamp is None else stamp, frame)
        self._put(topic, t, message("sensor_msgs/LaserScan", head, *fields))

    def cloud(self, t, points, *, frame="lidar", topic="/points"):
        """A fourth column of `points` is their delays."""
        names = ["x", "y", "z", "time"][: points.shape[1]]
        fields = [message("sensor_msgs/PointField", x, 4 * i, 7, 1) for i, x in enumerate(names)]
        data = np.ascontiguousarray(points, "<f4").view(np.uint8).ravel()
        layout = 1, len(points), fields, False, 4 * len(names), len(data), data, True
        self._put(topic, t, message("sensor_msgs/PointCloud2", header(t, frame), *layout))

    def people(self, t, places, *, frame="camera", topic="/people", late=0.0):
        points = [message("geometry_msgs/Point", x, y, 0.0) for x, y in places]
        poses = [message("geometry_msgs/Pose", point, quaternion(0.0)) for point in points]
        self._put(topic, t + late, message("geometry_msgs/PoseArray", header(t, frame), poses))

    def transform(self, t, parent, child, pose, *, topic="/tf", stamp=None):
        shift = message("geometry_msgs/Vector3", *pose[:2], 0.0)
        both = message("geometry_msgs/Transform", shift, quaternion(pose[2]))
        head = header(t if stamp is None else stamp, parent)
        link = message("geometry_msgs/TransformStamped", head, child, both)
        self._put(topic, t, message("tf2_msgs/TFMessage", [link]))

    def odometry(self, t, pose):
        place = message("geometry_msgs/Point", *pose[:2], 0.0)
        both = message("geometry_msgs/Pose", place, quaternion(pose[2]))
        nil = message("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
        where = message("geometry_msgs/PoseWithCovariance", both, np.zeros(36))
        twist = message("geometry_msgs/Twist", nil, nil)
        how = message("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        self._put(
            "/odom", t, message("nav_msgs/Odometry", header(t, "odom"), "base_link", where, how)
        )

    def _put(self, topic: str, t: float, body) -> None:
        kind = body.__msgtype__
        if topic not in self._links:
            self._links[topic] = self._writer.add_connection(topic, kind, typestore=STORE)
        self._writer.write(self._links[topic], round(t * 1e9), STORE.serialize_ros1(body, kind))


@contextmanager
def new_bag(path: Path) -> Iterator[BagWriter]:
    with Writer(path) as writer:
        yield BagWriter(writer)


def write_bag(
    path: Path, times: np.ndarray, scans: Mapping, poses: np.ndarray, frame: str = "odom"
) -> None:
    """One scanner, in `frame` wherever its pose is not NaN."""
    beams = [float(scans[key]) for key in ("angle_min", "angle_step", "range_max")]
    with new_bag(path) as bag:
        for t, ranges, pose in zip(times, scans["ranges"], poses, strict=True):
            if np.isfinite(pose).all():
                bag.transform(t, frame, "laser", pose)
            bag.scan(t, ranges, *beams)


def rows_of(path: Path) -> np.ndarray:
    return np.sort(np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True)), order="t")


def rows_at(rows: np.ndarray, t: float) -> np.ndarray:
    return rows[slice(*np.searchsorted(rows["t"], [t - 0.002, t + 0.002]))]
