"""Saves scans and poses as a ROS 2 MCAP file, with the poses and the mounts in tf."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_typestore

from trodden.drivers.bags.detection_messages import POSE_ARRAY
from trodden.drivers.bags.inventory import ROBOT, TF, TF_LOST, TF_STATIC
from trodden.drivers.bags.storage import LASER_SCAN, TF_MESSAGE
from trodden.drivers.tf.transform import Transform
from trodden.runtime.config import Placement
from trodden.runtime.protocol.messages import Pose, Scan
from trodden.runtime.storage.access import open_privately

RANGE_MAX = 1000.0  # m; beyond any scanner, since scans mark their own missing echoes
LAST_STAMP = 2**31 - 1  # s; the latest that ROS 2 can hold
FLUSH_PERIOD = 2.0  # s of recording that a kill may lose

_NEVER = {"sec": 0, "nsec": 0}
# Keep the last, reliable and transient local, by the numbers that every release of ROS 2 reads.
LATCHED = {"history": 1, "depth": 1, "reliability": 1, "durability": 1, "liveliness": 1} | {
    **dict.fromkeys(("deadline", "lifespan", "liveliness_lease_duration"), _NEVER),
    "avoid_ros_namespace_conventions": False,
}

Poses = Literal["measured", "fixed", "none"]


class Recorder:
    """Writes in place, so that a file whose writer was killed still holds what came before.

    The scanners are numbered in the order of `scanners`, and then as they appear.
    """

    def __init__(self, path: Path, frame: str, poses: Poses, scanners: Sequence[str] = ()) -> None:
        self.scans = self.poses = 0
        self.notes: set[str] = set()
        self._path, self._frame, self._source = path, frame, poses
        self._numbers = {name: number for number, name in enumerate(scanners, 1)}
        self._static: dict[tuple[str, str], Placement] = {}  # by parent and child
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._time = 0  # ns; the file's own clock, which keeps the order of arrival
        self._flushed = -math.inf
        self._file = open(path, "xb", opener=open_privately)  # noqa: SIM115
        self._writer = Writer(self._file, compression=CompressionType.NONE)
        self._writer.start(profile="ros2")
        kinds = LASER_SCAN, TF_MESSAGE, POSE_ARRAY
        self._schemas = {kind: self._register(kind) for kind in kinds}
        self._channels: dict[str, int] = {}

    def write(self, message: Scan | Pose) -> None:
        t = _first_beam(message) if isinstance(message, Scan) else message.t
        if not 0 <= t <= LAST_STAMP:
            self.notes.add("messages with stamps that ROS cannot hold are left out")
            return
        is_first = not self._time
        self._time = max(self._time + 1, round(message.t * 1e9))
        if is_first and self._source == "measured":  # or no poses would pass for needing none
            self._write_pose(Pose(max(t - 1, 0), 0.0, 0.0, 0.0, valid=False))
        if isinstance(message, Scan):
            self._write_scan(message, t)
        else:
            self._write_pose(message)
            self.poses += 1

    def close(self) -> None:
        """Add the index. A file with no scans is removed."""
        with self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]
        if not self.scans:
            self._path.unlink()

    def _write_scan(self, scan: Scan, t: float) -> None:
        number = self._numbers.setdefault(scan.scanner, len(self._numbers) + 1)
        suffix = f"_{number}" if number > 1 else ""
        self._latch(t, ROBOT, f"laser{suffix}", scan.mount)
        header = self._header(t, f"laser{suffix}")
        if scan.ranges or scan.people is None:
            self._put(f"scan{suffix}", self._laser_scan(scan, header))
        else:
            self._put(f"detections{suffix}", self._pose_array(scan.people, header))
        self.scans += 1
        if abs(t - self._flushed) > FLUSH_PERIOD:
            self._writer.flush()  # type: ignore[no-untyped-call]
            self._flushed = t

    def _write_pose(self, pose: Pose) -> None:
        edge, place = (self._frame, ROBOT), (pose.x, pose.y, pose.heading)
        if not pose.valid:
            self._put(TF_LOST, self._transforms(pose.t, [(edge, (0.0, 0.0, 0.0))]))
        elif self._source == "fixed":
            self._latch(pose.t, *edge, place)
        else:
            self._put(TF, self._transforms(pose.t, [(edge, place)]))

    def _latch(self, t: float, parent: str, child: str, place: Placement) -> None:
        """A late subscriber gets only the last message, so each has every static edge."""
        if self._static.get((parent, child)) != place:
            self._static[parent, child] = place
            self._put(TF_STATIC, self._transforms(t, self._static.items()))

    def _register(self, kind: str) -> int:
        definition, _ = self._types.generate_msgdef(kind, ros_version=2)
        return int(self._writer.register_schema(kind, "ros2msg", definition.encode()))

    def _put(self, topic: str, message: Any) -> None:
        kind = message.__msgtype__
        if topic not in self._channels:
            qos = {"offered_qos_profiles": json.dumps([LATCHED]) if topic == TF_STATIC else ""}
            channel = self._writer.register_channel(f"/{topic}", "cdr", self._schemas[kind], qos)
            self._channels[topic] = channel
        data = bytes(self._types.serialize_cdr(message, kind))
        self._writer.add_message(self._channels[topic], self._time, data, self._time)

    def _new(self, kind: str, *fields: Any) -> Any:
        return self._types.types[kind.replace("/", "/msg/")](*fields)

    def _header(self, t: float, frame: str) -> Any:
        stamp = self._new("builtin_interfaces/Time", int(t), min(round(t % 1 * 1e9), 10**9 - 1))
        return self._new("std_msgs/Header", stamp, frame)

    def _laser_scan(self, scan: Scan, header: Any) -> Any:
        ranges = np.frombuffer(scan.ranges, "<f4")
        ranges = np.where(np.isnan(ranges), np.float32(-np.inf), ranges)  # NaN would be no echo
        angle_max = scan.angle_min + scan.angle_step * (len(ranges) - 1)
        return self._new(
            "sensor_msgs/LaserScan",
            header,
            *(scan.angle_min, angle_max, scan.angle_step),
            *(scan.beam_period, 0.0),  # the time between scans is not known
            *(0.0, RANGE_MAX, ranges, np.empty(0, np.float32)),
        )

    def _pose_array(self, people: bytes, header: Any) -> Any:
        turn = self._new("geometry_msgs/Quaternion", *Transform().turn)
        poses = [
            self._new("geometry_msgs/Pose", self._new("geometry_msgs/Point", x, y, 0.0), turn)
            for x, y, _, _ in np.frombuffer(people, "<f4").reshape(-1, 4).tolist()
        ]
        return self._new("geometry_msgs/PoseArray", header, poses)

    def _transforms(self, t: float, edges: Iterable[tuple[tuple[str, str], Placement]]) -> Any:
        entries = []
        for (parent, child), place in edges:
            shift, turn = Transform.level(*place)
            transform = self._new(
                "geometry_msgs/Transform",
                self._new("geometry_msgs/Vector3", *shift),
                self._new("geometry_msgs/Quaternion", *turn),
            )
            header = self._header(t, parent)
            entries.append(self._new("geometry_msgs/TransformStamped", header, child, transform))
        return self._new("tf2_msgs/TFMessage", entries)


def _first_beam(scan: Scan) -> float:
    sweep = scan.beam_period * (len(scan.ranges) // 4 - 1)
    return scan.t + scan.delay if scan.stamped_at_start else scan.t - sweep / 2
