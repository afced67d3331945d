"""A simulated place, as a laser scanner at shin height sees it."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from trodden.motion.records import Floats
from trodden.runtime.protocol.messages import Pose, Scan

Point: TypeAlias = tuple[float, float]
Location: TypeAlias = Point | Callable[[float], Point]  # fixed, or a function of time
Placement: TypeAlias = tuple[float, float, float]  # x, y, heading
Waypoint: TypeAlias = tuple[float, float, float]  # t, x, y
Circle: TypeAlias = tuple[float, float, float]  # x, y, radius

LEG_RADIUS = 0.06  # m
HALF_STANCE = 0.1  # m from the body's centre line to each leg
LEG_SWING = 0.25  # m ahead and behind, at a full walk
STRIDE = 1.4  # m walked in one cycle of both legs
FULL_WALK = 1.0  # m/s; slower people swing their legs less
GAIT_WINDOW = 0.25  # s either side, over which a walker starts, stops and turns


@dataclass(frozen=True)
class Wall:
    """A straight face. An end that is a function of time makes a door."""

    start: Location
    end: Location
    since: float = -math.inf
    until: float = math.inf


@dataclass(frozen=True)
class Post:
    """Anything round: a pillar, a bin, a chair's leg."""

    centre: Location
    radius: float
    since: float = -math.inf
    until: float = math.inf


class Walker:
    """A person who exists from their first waypoint to their last. Repeat a place to stand."""

    def __init__(self, waypoints: Sequence[Waypoint] | Floats) -> None:
        self._times, self._x, self._y = np.array(waypoints, dtype=float).T.copy()
        steps = np.hypot(np.diff(self._x), np.diff(self._y))
        self._walked = np.concatenate([[0.0], np.cumsum(steps)])
        self.since, self.until = float(self._times[0]), float(self._times[-1])

    @classmethod
    def along(cls, route: Sequence[Point] | Floats, start: float, speed: float = 1.2) -> "Walker":
        """Someone who sets off at `start` and walks `route` at a steady speed."""
        points = np.array(route, dtype=float)
        walked = np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
        return cls(np.column_stack([start + walked / speed, points]))

    def position(self, t: float) -> Point:
        """Where they are; also serves as the `Location` of something that is moved."""
        return float(np.interp(t, self._times, self._x)), float(np.interp(t, self._times, self._y))

    def legs(self, t: float) -> list[Circle]:
        before, walked, after = np.interp(
            [t - GAIT_WINDOW, t, t + GAIT_WINDOW], self._times, self._walked
        )
        effort = min(1.0, (after - before) / (2 * GAIT_WINDOW * FULL_WALK))
        swing = LEG_SWING * effort * math.sin(math.tau * walked / STRIDE)
        # The heading comes from the route, not the velocity, so that it outlasts a stop.
        span = [walked - LEG_SWING, walked + LEG_SWING]
        (x0, x1), (y0, y1) = (np.interp(span, self._walked, axis) for axis in (self._x, self._y))
        heading = math.atan2(y1 - y0, x1 - x0)
        dx = swing * math.cos(heading) - HALF_STANCE * math.sin(heading)
        dy = swing * math.sin(heading) + HALF_STANCE * math.cos(heading)
        x, y = self.position(t)
        return [(x + dx, y + dy, LEG_RADIUS), (x - dx, y - dy, LEG_RADIUS)]


@dataclass(frozen=True)
class Beams:
    """A scanner's geometry and quality. The default is an LMS 291 as it leaves the factory."""

    count: int = 361
    angle_min: float = -math.pi / 2
    angle_step: float = math.radians(0.5)
    max_range: float = 30.0
    noise: float = 0.01  # m, standard deviation

    @property
    def angles(self) -> Floats:
        return self.angle_min + self.angle_step * np.arange(self.count, dtype=np.float64)


@dataclass(frozen=True)
class Scene:
    """Everything is a pure function of time, so scans can be taken in any order."""

    walls: Sequence[Wall] = ()
    posts: Sequence[Post] = ()
    walkers: Sequence[Walker] = ()
    robot: Placement | Callable[[float], Placement] = (0.0, 0.0, 0.0)  # the scanner's own pose
    beams: Beams = field(default_factory=Beams)
    seed: int = 0

    def messages(self, start: float, end: float, rate: float = 10.0) -> Iterator[Pose | Scan]:
        """A pose and then its scan, `rate` times a second."""
        for index in range(math.ceil((end - start) * rate)):
            t = start + index / rate
            yield self.pose(t)
            yield self.scan(t)

    def pose(self, t: float) -> Pose:
        x, y, heading = self.robot(t) if callable(self.robot) else self.robot
        return Pose(t, float(x), float(y), math.remainder(heading, math.tau))

    def people(self, t: float) -> dict[int, Point]:
        """The truth: where each walker is, by their index, seen or not."""
        return {
            index: walker.position(t)
            for index, walker in enumerate(self.walkers)
            if walker.since <= t < walker.until
        }

    def scan(self, t: float) -> Scan:
        pose, beams = self.pose(t), self.beams
        angles = pose.heading + beams.angles
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        ranges = np.minimum(
            _to_segments(rays, self.segments(t) - (pose.x, pose.y, pose.x, pose.y)),
            _to_circles(rays, self.circles(t) - (pose.x, pose.y, 0.0)),
        )
        ranges[ranges > beams.max_range] = np.inf
        noise = np.random.default_rng([self.seed, int(np.float64(t).view(np.uint64))])
        ranges += noise.normal(0.0, beams.noise, beams.count)
        return Scan(t, beams.angle_min, beams.angle_step, ranges.astype("<f4").tobytes())

    def segments(self, t: float) -> Floats:
        """Rows of x, y, x, y: the two ends of every wall."""
        standing = (wall for wall in self.walls if wall.since <= t < wall.until)
        return np.array([(*_at(w.start, t), *_at(w.end, t)) for w in standing]).reshape(-1, 4)

    def circles(self, t: float) -> Floats:
        """Rows of x, y, radius: every post and leg."""
        circles = [(*_at(p.centre, t), p.radius) for p in self.posts if p.since <= t < p.until]
        for walker in self.walkers:
            if walker.since <= t < walker.until:
                circles += walker.legs(t)
        return np.array(circles).reshape(-1, 3)


def polyline(*corners: Point, since: float = -math.inf, until: float = math.inf) -> list[Wall]:
    return [Wall(start, end, since, until) for start, end in itertools.pairwise(corners)]


def box(
    x0: float, y0: float, x1: float, y1: float, since: float = -math.inf, until: float = math.inf
) -> list[Wall]:
    """The four sides of a room or a desk."""
    return polyline((x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0), since=since, until=until)


def _at(place: Location, t: float) -> Point:
    return place(t) if callable(place) else place


def _to_segments(rays: Floats, segments: Floats) -> Floats:
    """How far each unit ray from the origin runs before it meets a segment."""
    x, y = segments[:, 0], segments[:, 1]
    dx, dy = segments[:, 2] - x, segments[:, 3] - y
    cos, sin = rays[:, :1], rays[:, 1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        cross = cos * dy - sin * dx
        distance, share = (x * dy - y * dx) / cross, (x * sin - y * cos) / cross
    slack = 1e-9  # or a ray could slip through the corner between two walls
    hit = (distance > 0) & (share >= -slack) & (share <= 1 + slack)
    return np.asarray(distance.min(axis=1, where=hit, initial=np.inf))


def _to_circles(rays: Floats, circles: Floats) -> Floats:
    """How far each unit ray from the origin runs before it meets a circle."""
    x, y, radius = circles.T
    along = rays[:, :1] * x + rays[:, 1:] * y
    half_chord_squared = radius**2 - (x**2 + y**2 - along**2)
    distance = along - np.sqrt(np.maximum(half_chord_squared, 0.0))
    hit = (half_chord_squared >= 0) & (distance > 0)
    return np.asarray(distance.min(axis=1, where=hit, initial=np.inf))
