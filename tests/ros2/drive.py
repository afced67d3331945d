"""A robot that drives through a room with people in it, as ROS messages."""

import math
from dataclasses import replace

import numpy as np
from rosbags import rosbag2

from tests.ros2.ros import TYPES, header, laser_scan, make, pose, serialised, stamp, transform
from trodden.drivers.simulation.scene import Beams, Post, Scene, Walker, box

OLD = 1_600_000_000.0  # a bag's stamps
RATE = 10  # scans in a second, from each scanner
MAP_TO_ODOM = 2.0, -1.0  # m
ROOM = -6, -5, 8, 5
MOUNTS = {  # by topic: its frame, x on the robot, yaw and roll
    "scan": ("laser", 0.3, 0.0, 0.0),
    "rear_scan": ("rear_laser", -0.3, math.pi, math.pi),
}
SCENE = Scene(
    box(*ROOM),
    [Post((5.0, 3.5), 0.3), Post((-4.0, -3.5), 0.3)],
    [
        Walker.along([(6, -4), (4, 2.5), (-4, 2.5), (-4, -2), (5, -2)] * 40, start=1.0),
        Walker.along([(3, 4), (6.5, 0), (3, -4)] * 40, start=2.0),
    ],
)


def robot(t):
    return 1.5 * math.sin(t / 5), 0.0, 0.3 * math.sin(t / 3)


def fixtures(topics=("scan",)):
    """What ROS sends only once."""
    for frame, x, yaw, roll in map(MOUNTS.get, topics):
        yield "tf_static", transform(0, "base_link", frame, x, 0, yaw, roll)


def ros_map(room=ROOM):
    """A room's walls and a metre of unknown ground round them, in cells of 0.1 m."""
    left, bottom, right, top = room
    floor = np.zeros((round(10 * (top - bottom)) - 1, round(10 * (right - left)) - 1), np.int8)
    cells = np.pad(np.pad(floor, 1, constant_values=100), 10, constant_values=-1)
    corner = pose(left - 1.05, bottom - 1.05)
    info = make("nav_msgs/MapMetaData", stamp(0), 0.1, *cells.shape[::-1], corner)
    return make("nav_msgs/OccupancyGrid", header(0, "map"), info, cells.ravel())


def moment(t, start, topics=("scan",), scene=SCENE):
    """The messages of one turn of the scanners, `t` seconds after a clock read `start`."""
    yield "tf", transform(start + t + 0.5, "map", "odom", *MAP_TO_ODOM)  # dated ahead, as AMCL's
    for number, topic in enumerate(topics):
        now = t + number / RATE / len(topics)
        (x, y, heading), (frame, ahead, yaw, roll) = robot(now), MOUNTS[topic]
        place = x + ahead * math.cos(heading), y + ahead * math.sin(heading), heading + yaw
        scan = replace(scene, robot=place, beams=Beams()).scan(now)
        if roll:
            ranges = np.frombuffer(scan.ranges, "<f4")[::-1].tobytes()
            scan = type(scan)(now, scan.angle_min, scan.angle_step, ranges)
        in_odom = x - MAP_TO_ODOM[0], y - MAP_TO_ODOM[1], heading
        yield "tf", transform(start + now, "odom", "base_link", *in_odom)
        yield topic, laser_scan(start + now, frame, scan)


def write_bag(path, messages):
    with rosbag2.Writer(path, version=8) as bag:
        connections = {}
        for number, (topic, message) in enumerate(messages):
            if topic not in connections:
                kind = message.__msgtype__
                connections[topic] = bag.add_connection(f"/{topic}", kind, typestore=TYPES)
            stamped = message.transforms[0] if topic.startswith("tf") else message
            if topic in MOUNTS or stamped.header.frame_id == "odom" or not number:
                recorded = max(stamped.header.stamp.sec, int(OLD)) * 10**9
                recorded += stamped.header.stamp.nanosec
            bag.write(connections[topic], recorded, serialised(message))
    return path
