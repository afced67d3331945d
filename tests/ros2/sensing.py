"""Point clouds and detections as ROS messages, of one walker in a bare room."""

import numpy as np

from tests.ros2 import ros
from tests.ros2.ros import header, make, pose
from training.clouds.people import person
from training.clouds.sensors import Sensor, rings
from training.clouds.solids import BOX, upright
from trodden.motion.se2 import SE2

ros.KINDS |= {"ouster/points": "sensor_msgs/msg/PointCloud2", "folk": "geometry_msgs/msg/PoseArray"}
WALLS = [upright(BOX, 7.1 * way, (0, 3), 0.1 + 7j, way) for way in (1, 1j, -1, -1j)]
OUSTER_POINT = np.dtype(
    {"names": ["x", "y", "z", "t"], "formats": ["<f4"] * 3 + ["<u4"], "offsets": [0, 4, 8, 20]}
    | {"itemsize": 48}
)


def walk(t):
    return 4 * np.exp(0.25j * t)


def sweep(t, count=16, columns=720):
    """The points and their delays, from a lidar with so many rings."""
    solids = np.array(WALLS + person(1, walk(t), 0.25j * walk(t), walked=t))
    sensor = Sensor(rings(count, 20, columns), 0.8)
    return sensor.measure(solids, 3.0, t, (SE2(), SE2()), round(10 * t))[:2]


def point_cloud(stamp, points, delays):
    rows = np.zeros(len(points), OUSTER_POINT)
    rows["x"], rows["y"], rows["z"], rows["t"] = *points.T, 1e9 * delays
    fields = [
        make("sensor_msgs/PointField", name, offset, 6 if name == "t" else 7, 1)
        for name, (_, offset) in OUSTER_POINT.fields.items()
    ]
    layout = 1, len(rows), fields, False, rows.itemsize, rows.nbytes, rows.view(np.uint8), True
    return make("sensor_msgs/PointCloud2", header(stamp, "lidar"), *layout)


def pose_array(stamp, frame, places):
    return make(
        "geometry_msgs/PoseArray", header(stamp, frame), [pose(z.real, z.imag) for z in places]
    )
