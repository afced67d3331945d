"""The service's maps as ROS messages, and back."""

import array
import math
import zlib

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion, TransformStamped, Vector3
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from trodden_msgs.msg import Forecast, Gaussian, People, Person, Route, Step
from trodden_ros.service import Body

try:
    import people_msgs.msg as people_msgs
except ImportError:
    people_msgs = None

LMS_REACH = 80.0  # m


def seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def stamp_of(t: float) -> Time:
    """To the microsecond, since a float64 of Unix time holds little more."""
    sec, microseconds = divmod(round(t * 1e6), 10**6)
    return Time(sec=sec, nanosec=1000 * microseconds)


def header_of(t: float, frame: str) -> Header:
    return Header(stamp=stamp_of(t), frame_id=frame)


def as_array(grid: Body) -> np.ndarray:
    return np.frombuffer(grid["data"], grid["dtype"]).reshape(grid["shape"])


def from_laser_scan(scan: LaserScan, t: float) -> Body:
    names = ("angle_min", "angle_increment", "time_increment", "range_min", "range_max")
    body = {name: getattr(scan, name) for name in names}
    return body | {"t": t, "frame": scan.header.frame_id, "ranges": scan.ranges.tobytes()}


def from_transform(entry: TransformStamped) -> tuple:
    header, v, q = entry.header, entry.transform.translation, entry.transform.rotation
    frames = header.frame_id, entry.child_frame_id
    return seconds(header.stamp), *frames, (v.x, v.y, v.z), (q.x, q.y, q.z, q.w)


def place_of(frame: str, root: str, transforms: dict[str, tuple]) -> complex | None:
    """Where a frame lies in an ancestor, by each child's row from `from_transform`."""
    place = np.zeros(3)
    for _ in range(len(transforms)):  # tf may have a loop
        if frame == root or frame not in transforms:
            break
        _, parent, _, shift, (*axis, w) = transforms[frame]
        place = shift + place + 2 * np.cross(axis, np.cross(axis, place) + w * place)
        frame = parent.lstrip("/")
    return complex(*place[:2]) if frame == root and np.isfinite(place).all() else None


def from_map(grid: OccupancyGrid) -> Body:
    """Like Nav2 and AMCL, it ignores the yaw of the origin."""
    corner = grid.info.origin.position
    return {
        "frame": grid.header.frame_id,
        "x": corner.x,
        "y": corner.y,
        "resolution": grid.info.resolution,
        "width": grid.info.width,
        "cells": zlib.compress(grid.data),
    }


def to_laser_scan(scan: Body, frame: str) -> LaserScan:
    """In ROS it is tf that turns a scanner upside down, so the angles are the device's own."""
    ranges = array.array("f", scan["ranges"])
    step, steps = abs(scan["angle_step"]), len(ranges) - 1
    angle_min = scan["angle_min"] * math.copysign(1, scan["angle_step"])
    return LaserScan(
        header=header_of(scan["t"] - scan["beam_period"] * steps / 2, frame),
        angle_min=angle_min,
        angle_max=angle_min + step * steps,
        angle_increment=step,
        time_increment=scan["beam_period"],
        range_max=LMS_REACH,
        ranges=ranges,
    )


def to_point(place: Body, z: float = 0.0) -> Point:
    return Point(x=place["x"], y=place["y"], z=z)


def to_poses(header: Header, tracks: list[Body]) -> PoseArray:
    """Each points the way that the person walks."""
    poses = []
    for track in tracks:
        half = math.atan2(track["vy"], track["vx"]) / 2
        turn = Quaternion(z=math.sin(half), w=math.cos(half))
        poses.append(Pose(position=to_point(track), orientation=turn))
    return PoseArray(header=header, poses=poses)


def to_people(header: Header, tracks: list[Body]) -> People:
    people = [
        Person(
            id=track["id"],
            position=to_point(track),
            velocity=Vector3(x=track["vx"], y=track["vy"]),
            covariance=np.ravel(track["covariance"]),
            confidence=track["confidence"],
            seen=bool(track["seen"]),
        )
        for track in tracks
    ]
    return People(header=header, people=people)


def to_social_people(header: Header, tracks: list[Body]) -> "people_msgs.People":
    people = [
        people_msgs.Person(
            name=str(track["id"]),
            position=to_point(track),
            velocity=Point(x=track["vx"], y=track["vy"]),
            reliability=track["confidence"],
        )
        for track in tracks
    ]
    return people_msgs.People(header=header, people=people)


def to_forecast(forecast: Body) -> Forecast:
    routes = [
        Route(probability=route["probability"], points=list(map(to_point, route["path"])))
        for route in forecast["routes"]
    ]
    mixture = forecast["mixture"]
    steps = [_to_step(step, _gaussians(mixture, n)) for n, step in enumerate(forecast["path"])]
    return Forecast(id=forecast.get("id", 0), known=forecast["known"], steps=steps, routes=routes)


def _gaussians(mixture: list[Body], step: int) -> list[Gaussian]:
    return [
        Gaussian(
            route=Gaussian.NO_ROUTE if series["route"] is None else series["route"],
            **{name: series[name][step] for name in ("weight", "x", "y", "xx", "xy", "yy")},
        )
        for series in mixture
        if series["weight"][step]
    ]


def _to_step(step: Body, mixture: list[Gaussian]) -> Step:
    return Step(
        stamp=stamp_of(step["t"]),
        mixture=mixture,
        **{name: step[name] for name in ("x", "y", "heading", "speed", "r90", "confidence")},
    )
