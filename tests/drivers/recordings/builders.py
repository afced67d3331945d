"""Small logs and bags, written with none of the code under test."""

import math

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

T0 = 1_700_000_000.0
SCAN, TF = "sensor_msgs/msg/LaserScan", "tf2_msgs/msg/TFMessage"
ODOMETRY = "nav_msgs/msg/Odometry"
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))


def flaser(t, ranges, pose=(0, 0, 0)):
    place = " ".join(map(str, pose))
    beams = " ".join(f"{min(r, 81.91):.3f}" for r in ranges)
    return f"FLASER {len(ranges)} {beams} {place} 9 9 9 {t:.4f} host 0.5\n"


def robotlaser(t, ranges, pose=(0, 0, 0), remissions=()):
    fields = ["ROBOTLASER1 0 -1.0 2.0 0.01 50 0.1 0", len(ranges), *ranges, len(remissions)]
    fields += [*remissions, *pose, "9 9 9 0 0 0 0 0", f"{t:.4f} host 0.5\n"]
    return " ".join(map(str, fields))


def write_log(path, scene, seconds):
    with path.open("w") as log:
        for t in np.arange(0, seconds, 0.1):
            pose = scene.pose(t)
            log.write(flaser(T0 + t, scene.scan(t).distances, (pose.x, pose.y, pose.heading)))
    return path


class BagBuilder:
    """`kind` is bag, db3 or mcap. Times count from T0; `at` is when a message was recorded."""

    def __init__(self, folder, kind="mcap", compression=None):
        self.types, self._ros1 = (ROS1, True) if kind == "bag" else (ROS2, False)
        if self._ros1:
            self.path = self.file = folder / "run.bag"
            self._writer = rosbag1.Writer(self.path)
            if compression:
                self._writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
        else:
            self.path, self.file = folder / "run", folder / "run" / f"run.{kind}"
            plugin = rosbag2.StoragePlugin["MCAP" if kind == "mcap" else "SQLITE3"]
            self._writer = rosbag2.Writer(self.path, version=8, storage_plugin=plugin)
            if compression:
                mode = rosbag2.CompressionMode[compression]
                self._writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        self._connections = {}

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def scan(self, t, ranges=(1, 2, 3), *, topic="/scan", frame="laser", at=None, **fields):
        fields = {
            "angle_min": -math.pi / 2,
            "angle_max": math.pi / 2,
            "angle_increment": math.pi / max(len(ranges) - 1, 1),
            "time_increment": 0.0,
            "scan_time": 0.1,
            "range_min": 0.1,
            "range_max": 30.0,
            "ranges": np.array(ranges, np.float32),
            "intensities": np.zeros(0, np.float32),
        } | fields
        message = self.types.types[SCAN](header=self._header(t, frame), **fields)
        self._write(topic, SCAN, message, t if at is None else at)

    def cloud(self, t, rows, *, topic="/points", frame="lidar", height=1, padding=0, **changes):
        """`rows` is a structured array, whose fields and byte order become the message's."""
        codes = dict(
            zip(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], range(1, 9), strict=True)
        )
        fields = [
            self.types.types["sensor_msgs/msg/PointField"](name, offset, codes[kind.str[1:]], 1)
            for name, (kind, offset) in rows.dtype.fields.items()
        ]
        data = np.pad(rows.view(np.uint8).reshape(height, -1), ((0, 0), (0, padding)))
        layout = {
            "height": height,
            "width": len(rows) // height,
            "fields": fields,
            "is_bigendian": rows.dtype[0].str[0] == ">",
            "point_step": rows.itemsize,
            "row_step": data.shape[1],
            "data": data.ravel(),
            "is_dense": False,
        }
        self.any(t, topic, frame, "sensor_msgs/msg/PointCloud2", **layout | changes)

    def people(self, t, places, *, topic="/people", frame="camera", at=None):
        """Places have x, y and perhaps z."""
        turn = self._geometry("Quaternion", 0, 0, 0, 1)
        poses = [
            self._geometry("Pose", self._geometry("Point", *[*p, 0][:3]), turn) for p in places
        ]
        self.any(t, topic, frame, "geometry_msgs/msg/PoseArray", at=at, poses=poses)

    def any(self, t, topic, frame, kind, at=None, **fields):
        message = self.types.types[kind](header=self._header(t, frame), **fields)
        self._write(topic, kind, message, t if at is None else at)

    def tf(self, t, parent, child, x=0, y=0, yaw=0, roll=0, *, topic="/tf", at=None):
        (cy, sy), (cr, sr) = ((math.cos(a / 2), math.sin(a / 2)) for a in (yaw, roll))
        transform = self._geometry(
            "Transform",
            self._geometry("Vector3", x, y, 0.2),
            self._geometry("Quaternion", cy * sr, sy * sr, sy * cr, cy * cr),
        )
        entry = self._geometry("TransformStamped", self._header(t, parent), child, transform)
        self._write(topic, TF, self.types.types[TF]([entry]), t if at is None else at)

    def odometry(self, t, x, *, topic="/odom", child="base_link"):
        nil, spread = self._geometry("Vector3", 0, 0, 0), np.zeros(36)
        place = self._geometry("Point", x, 0, 0), self._geometry("Quaternion", 0, 0, 0, 1)
        pose = self._geometry("PoseWithCovariance", self._geometry("Pose", *place), spread)
        twist = self._geometry("TwistWithCovariance", self._geometry("Twist", nil, nil), spread)
        message = self.types.types[ODOMETRY](self._header(t, "odom"), child, pose, twist)
        self._write(topic, ODOMETRY, message, t)

    def mount(self, *place, frame="laser", **turns):
        self.tf(-1000, "base_link", frame, *place, **turns, topic="/tf_static", at=0)

    def _geometry(self, name, *fields):
        return self.types.types[f"geometry_msgs/msg/{name}"](*fields)

    def _header(self, t, frame):
        stamp = self.types.types["builtin_interfaces/msg/Time"](*divmod(_nanoseconds(t), 10**9))
        return self.types.types["std_msgs/msg/Header"](*[0] * self._ros1, stamp, frame)

    def _write(self, topic, kind, message, at):
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self.types
            )
        serialize = self.types.serialize_ros1 if self._ros1 else self.types.serialize_cdr
        self._writer.write(self._connections[topic], _nanoseconds(at), serialize(message, kind))


def _nanoseconds(t):
    return int(T0) * 10**9 + round(t * 1e9)
