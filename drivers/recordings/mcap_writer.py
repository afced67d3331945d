"""Saves scans and poses as a ROS 2 MCAP file, with the poses and the mount in tf."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter
from rosbags.typesys import Stores, get_typestore

from trodden.drivers.recordings.storage import LASER_SCAN, TF_MESSAGE
from trodden.runtime.config import Placement
from trodden.runtime.protocol.messages import Pose, Scan

ROBOT, SCANNER = "base_link", "laser"  # frames
RANGE_MAX = 1000.0  # m; beyond any scanner, since scans mark their own missing echoes
LAST_STAMP = 2**31 - 1  # s; the latest that ROS 2 can hold
FLUSH_PERIOD = 2.0  # s of recording that a kill may lose

LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=QosTime(0, 0),
    lifespan=QosTime(0, 0),
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=QosTime(0, 0),
    avoid_ros_namespace_conventions=False,
)


class Recorder:
    """Writes in place, so that a file whose writer was killed still holds what came before."""

    def __init__(self, path: Path, frame: str, mount: Placement, fixed: bool) -> None:
        self.scans = self.poses = 0
        self.notes: set[str] = set()
        self._path, self._frame, self._fixed = path, frame, fixed
        self._mount_link = ROBOT, SCANNER, mount
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._time = 0  # ns; the file's own clock, which keeps the order of arrival
        self._flushed = -math.inf
        with TemporaryDirectory(prefix=".trodden-", dir=path.parent) as scratch:
            # rosbags writes a folder. Only its MCAP file is kept, which holds the metadata too.
            self._writer = Writer(
                Path(scratch, "bag"), version=8, storage_plugin=StoragePlugin.MCAP
            )
            self._writer.metapath = Path(os.devnull)
            self._writer.open()
            self._file = cast(McapWriter, self._writer.storage)
            self._file.path.rename(path)
        self._scan = self._connect("/scan", LASER_SCAN)
        self._tf = self._connect("/tf", TF_MESSAGE)
        self._tf_static = self._connect("/tf_static", TF_MESSAGE, LATCHED)

    def write(self, message: Scan | Pose) -> None:
        if not 0 <= message.t <= LAST_STAMP:
            self.notes.add("messages with stamps that ROS cannot hold are left out")
            return
        is_first = not self._time
        self._time = max(self._time + 1, round(message.t * 1e9))
        if is_first:
            self._put(self._tf_static, self._transforms(message.t, [self._mount_link]))
            if not self._fixed:  # or a file with no poses would pass for a still scanner's
                self._put(self._tf, self._transforms(message.t - 1, [(self._frame, ROBOT, None)]))
        if isinstance(message, Scan):
            self._write_scan(message)
        else:
            self._write_pose(message)

    def close(self) -> None:
        """Add the index. A file with no scans is removed."""
        self._writer.close()
        if not self.scans:
            self._path.unlink()

    def _write_scan(self, scan: Scan) -> None:
        self._put(self._scan, self._laser_scan(scan))
        self.scans += 1
        if abs(scan.t - self._flushed) > FLUSH_PERIOD:
            self._file.close_chunk()
            self._file.bio.flush()
            self._flushed = scan.t

    def _write_pose(self, pose: Pose) -> None:
        link = self._frame, ROBOT, (pose.x, pose.y, pose.heading) if pose.valid else None
        if not self._fixed:
            self._put(self._tf, self._transforms(pose.t, [link]))
        elif not self.poses:  # a late subscriber gets only the last message, so it has both links
            self._put(self._tf_static, self._transforms(pose.t, [self._mount_link, link]))
        self.poses += 1

    def _connect(self, topic: str, kind: str, *qos: Qos) -> Connection:
        return self._writer.add_connection(
            topic, kind, typestore=self._types, offered_qos_profiles=qos
        )

    def _put(self, connection: Connection, message: object) -> None:
        data = self._types.serialize_cdr(message, connection.msgtype)
        self._writer.write(connection, self._time, data)

    def _new(self, kind: str, *fields: Any) -> Any:
        return self._types.types[kind.replace("/", "/msg/")](*fields)

    def _header(self, t: float, frame: str) -> Any:
        stamp = self._new("builtin_interfaces/Time", int(t), min(round(t % 1 * 1e9), 10**9 - 1))
        return self._new("std_msgs/Header", stamp, frame)

    def _laser_scan(self, scan: Scan) -> Any:
        ranges = np.frombuffer(scan.ranges, "<f4")
        angle_max = scan.angle_min + scan.angle_step * (len(ranges) - 1)
        return self._new(
            "sensor_msgs/LaserScan",
            self._header(scan.t, SCANNER),
            *(scan.angle_min, angle_max, scan.angle_step),
            *(0.0, 0.0),  # the times between beams and between sweeps are not known
            *(0.0, RANGE_MAX, ranges, np.empty(0, np.float32)),
        )

    def _transforms(self, t: float, links: Iterable[tuple[str, str, Placement | None]]) -> Any:
        """A lost robot's place is None. It is written as NaN, which tf ignores."""
        entries = []
        for parent, child, place in links:
            x, y, heading = place or (math.nan,) * 3
            shift = self._new("geometry_msgs/Vector3", x, y, 0.0)
            turn = 0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2)
            rotation = self._new("geometry_msgs/Quaternion", *turn)
            transform = self._new("geometry_msgs/Transform", shift, rotation)
            header = self._header(t, parent)
            entries.append(self._new("geometry_msgs/TransformStamped", header, child, transform))
        return self._new("tf2_msgs/TFMessage", entries)
