"""What the usual traffic costs a robot, along each of many paths that share their times."""

import math
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel, kernel_fastmath
from trodden.motion.planning.encounters import LIVE_HORIZON, ZERO, Singles
from trodden.motion.points import norm, scaled
from trodden.motion.records import Flags, Floats, Ints, Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.traffic.flows import COMPASS
from trodden.motion.traffic.hours import BINS, DAYS, UNDATED, Day, When, days_and_hours
from trodden.motion.traffic.traffic import Traffic

LONGEST_LEG = (0.5, 2.0)  # m and s
RIM: Points = np.exp(1j * math.tau * (np.arange(12) + 0.5) / 12)  # outward, around the robot
WAYS = np.append(COMPASS, 0)  # of walking, and standing
OUTWARD = (WAYS * RIM[:, None].conj()).real.astype(np.float32, "C")  # (rim, way): of each metre
ROW = 1 << 31  # cells, in a cell's key
PATCH = 64  # cells
LEGS_AT_ONCE = 256
TINY = 1e-100

# Unit vectors, anticlockwise from -y, through points that are evenly spaced on |x| + |y| = 1.
_AROUND = (np.arange(4096) + 0.5) / 1024
_RISES = 1 - abs(_AROUND - 2)
_DIAMOND = np.copysign(1 - abs(_RISES), 2 - _AROUND) + 1j * _RISES
BEARINGS: Points = _DIAMOND / abs(_DIAMOND)


class Legs(NamedTuple):
    """Paths in short, straight pieces, one path after another."""

    t: Floats  # at the middle of each
    middle: Points
    step: Points
    seconds: Floats
    firsts: Ints  # each path's first leg
    progress: Floats  # (path, time), as `measure` gives it


class UsualCost(NamedTuple):
    """For each path."""

    usual: Floats  # encounters
    unseen: Floats  # (path, time): those so far with people who are not in view now
    against_flow: Floats  # m
    unknown: Floats  # m


@kernel_fastmath
def measure(times: Floats, paths: Points) -> tuple[Floats, Floats]:
    """Each path's length, and the legs that it needs up to each row."""
    lengths, progress = np.empty(len(paths)), np.empty(paths.shape)
    least = (times[1:] - times[:-1]) / LONGEST_LEG[1]
    for path in range(len(paths)):
        length = legs = progress[path, 0] = 0.0
        for row in range(len(least)):
            metres = norm(paths[path, row + 1] - paths[path, row])
            length, legs = length + metres, legs + max(metres / LONGEST_LEG[0], least[row])
            progress[path, row + 1] = legs
        lengths[path] = length
    return lengths, progress


def legs_of(times: Floats, paths: Points, progress: Floats) -> Legs:
    counts = np.ceil(progress[:, -1]).astype(np.int64)
    t, seconds = np.empty((2, counts.sum()))
    middle, step = np.empty((2, counts.sum()), complex)
    legs = Legs(t, middle, step, seconds, counts.cumsum() - counts, progress)
    _cut(times, paths, legs)
    return legs


def usual_cost(
    traffic: Traffic,
    legs: Legs,
    radius: float,
    hour: int | Literal["all"] | None,
    view: FieldOfView | None,
    day: Day | Literal["all"] | None = None,
) -> UsualCost:
    """Count the people who cross into the circle around the robot, or are in it at the start.

    With no `hour`, or no `day`, each leg has its own.
    """
    days, hours = days_and_hours(legs.t, traffic.zone)
    found, sight = np.zeros((len(_Found._fields), len(hours))), _Sight.of(view)
    times_of_week = days * BINS + hours
    for one in np.flatnonzero(np.bincount(times_of_week)).tolist():
        among = (times_of_week == one).nonzero()[0]
        cells, around, own = _cells_near(legs.middle[among], math.ceil(radius))
        flows = traffic.flows(cells, _when(*divmod(one, BINS), day, hour), discount=True)
        densities = _or_zero(np.column_stack([flows.walking, flows.standing, flows.density]))
        motion = _or_zero(flows.speed), _or_zero(flows.drift)
        crowd = _Crowd(around, own, densities, *motion, np.isnan(flows.density), float(radius))
        _count(crowd, legs, among, sight, _Found(*found))
    met, unseen, against, unknown, crowding = found
    at_start, hidden = crowding[legs.firsts], _hidden_share(legs, view) if view else 1
    so_far = _so_far(legs, at_start * hidden, unseen)
    seen, *metres = (
        np.add.reduceat(each, legs.firsts) for each in (met - unseen, against, unknown)
    )
    return UsualCost(so_far[:, -1] + at_start * (1 - hidden) + seen, so_far, *metres)


def _cells_near(points: Points, reach: int) -> tuple[Points, Ints, Ints]:
    """All within `reach` cells; their numbers in each square about a point; and whose it is."""
    centres, own = _cells_of(points)
    offsets = np.arange(-reach, reach + 1)
    squares = centres[:, None, None] + ROW * offsets[:, None] + offsets
    keys = np.unique(squares)
    rows, columns = np.divmod(keys + ROW // 2, ROW)
    return columns - ROW // 2 + 1j * rows, keys.searchsorted(squares), own


@kernel
def _cells_of(points: Points) -> tuple[Ints, Ints]:
    """The keys of the cells that hold them, and which is each one's. A few may come twice."""
    keys, own = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    latest, count = np.full((PATCH, PATCH), -1), 0  # in each place of a repeating pattern
    for number, point in enumerate(points):
        row, column = math.floor(point.imag), math.floor(point.real)
        key, place = row * ROW + column, (row % PATCH, column % PATCH)
        if latest[place] < 0 or keys[latest[place]] != key:
            latest[place], keys[count], count = count, key, count + 1
        own[number] = latest[place]
    return keys[:count], own


def _or_zero(figures: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.isnan(figures), 0, figures)


def _when(
    own_day: int, own_hour: int, day: Day | Literal["all"] | None, hour: int | Literal["all"] | None
) -> When:
    day, hour = day or (*DAYS, None)[own_day], own_hour if hour is None else hour
    if day in DAYS and hour == UNDATED:  # what is undated is of no day
        hour = "all"
    return When(None if day == "all" else day, None if hour == "all" else hour)


def _hidden_share(legs: Legs, view: FieldOfView) -> Floats:
    """Of the ground around each path's start."""
    hidden = (view.depth(legs.middle[legs.firsts, None] + RIM[::3] / 2) <= 0).mean(axis=1)
    return np.where(legs.t[legs.firsts] < view.t + LIVE_HORIZON, hidden, 1)


class _Crowd(NamedTuple):
    """The usual traffic in the cells near some legs."""

    around: Ints  # (square, y, x): the cells about each one that holds a leg
    squares: Ints  # for each leg
    densities: Floats  # (cell, way), and last their sum
    speeds: Floats
    drifts: Points
    is_unknown: Flags
    radius: float  # of the robot's circle


class _Found(NamedTuple):
    """For each leg."""

    met: Floats
    unseen: Floats  # of those, the people who are not in view now
    against_flow: Floats
    unknown: Floats
    crowding: Floats  # the people inside the circle


class _Rim(NamedTuple):
    """Of the robot's circle, as (side, leg)."""

    cells: NDArray[np.uint32]
    advances: Singles  # m outward
    paces: Singles  # of those who walk there
    seconds: Singles  # of each leg


class _Sight(NamedTuple):
    """A field of view in a form that is read with no trigonometry."""

    t: float
    scanner: complex
    ranges: Floats  # squared, along each of BEARINGS

    @classmethod
    def of(cls, view: FieldOfView | None) -> Self:
        if view is None:
            return cls(-math.inf, 0j, np.zeros(len(BEARINGS)))
        ranges = view.depth(view.scanner + BEARINGS) + 1
        return cls(float(view.t), complex(view.scanner), ranges**2)


@kernel
def _cut(times: Floats, paths: Points, legs: Legs) -> None:
    """Fill in the `legs`, which take equal shares of their path's progress."""
    progress = legs.progress
    for path in range(len(paths)):
        first, count = legs.firsts[path], math.ceil(progress[path, -1])
        each = progress[path, -1] / count
        row, start, begun = 1, paths[path, 0], times[0]
        for leg in range(first, first + count):
            reached = (leg + 1 - first) * each
            while row < len(times) - 1 and progress[path, row] < reached:
                row += 1
            before = progress[path, row - 1]
            share = min((reached - before) / max(progress[path, row] - before, TINY), 1.0)
            end = paths[path, row - 1] + scaled(paths[path, row] - paths[path, row - 1], share)
            ended = times[row - 1] + (times[row] - times[row - 1]) * share
            legs.middle[leg], legs.step[leg] = scaled(start + end, 0.5), end - start
            legs.t[leg], legs.seconds[leg] = (begun + ended) / 2, ended - begun
            start, begun = end, ended


@kernel
def _count(crowd: _Crowd, legs: Legs, among: Ints, sight: _Sight, found: _Found) -> None:
    """Some legs at a time, which the inner loops then take side by side."""
    arc, densities = math.tau * crowd.radius / len(RIM), crowd.densities.T.astype(np.float32).copy()
    for start in range(0, len(among), LEGS_AT_ONCE):
        some = among[start : start + LEGS_AT_ONCE]
        rim = _rim_of(crowd, legs, some, crowd.squares[start:], found)
        rays, since = legs.middle[some] - sight.scanner, legs.t[some] - sight.t
        met, unseen = np.zeros(len(some)), np.zeros(len(some))
        for way in range(len(WAYS)):
            crossing = _crossing(rim, densities[way], way)
            _add_unseen(
                crossing, WAYS[way], (rays, since, crowd.radius), sight.ranges, (met, unseen)
            )
        for number, leg in enumerate(some):
            found.met[leg], found.unseen[leg] = met[number] * arc, unseen[number] * arc


@kernel
def _rim_of(crowd: _Crowd, legs: Legs, some: Ints, squares: Ints, found: _Found) -> _Rim:
    """It also notes what is `found` from the cells alone."""
    around, _, densities, speeds, drifts, is_unknown, radius = crowd
    (_, middles, steps, seconds, _, _), (_, _, against_flow, unknown, crowding) = legs, found
    reach, size = math.ceil(radius), (len(RIM), len(some))
    cells, advances = np.empty(size, np.uint32), np.empty(size, np.float32)
    paces, durations = np.empty(size, np.float32), np.empty(len(some), np.float32)
    for number, leg in enumerate(some):
        middle, step, square, density = middles[leg], steps[leg], np.uintp(squares[number]), 0.0
        x, y = middle.real - np.floor(middle.real), middle.imag - np.floor(middle.imag)
        for side in range(len(RIM)):
            east, north = RIM[side].real, RIM[side].imag
            row, column = (
                np.uint32(y + reach + radius * north),
                np.uint32(x + reach + radius * east),
            )
            cells[side, number] = cell = np.uint32(around[square, row, column])
            advances[side, number] = step.real * east + step.imag * north
            paces[side, number], density = speeds[cell], density + densities[cell, -1]
        beneath, durations[number] = around[square, reach, reach], seconds[leg]
        against_flow[leg] = max(-(step * drifts[beneath].conjugate()).real, 0.0)
        unknown[leg] = norm(step) * is_unknown[beneath]
        crowding[leg] = density / len(RIM) * math.pi * radius**2
    return _Rim(cells, advances, paces, durations)


@kernel_fastmath
def _crossing(rim: _Rim, densities: Singles, way: int) -> tuple[Singles, Singles, Singles, Singles]:
    """Those who come in by one way, for each metre of rim; and their sums of x, y and speed."""
    cells, advances, paces, seconds = rim
    count = len(seconds)
    total, east = np.zeros(count, np.float32), np.zeros(count, np.float32)
    north, speed = np.zeros(count, np.float32), np.zeros(count, np.float32)
    people = np.empty(count, np.float32)
    for side in range(len(RIM)):
        x, y, outward = np.float32(RIM[side].real), np.float32(RIM[side].imag), OUTWARD[side, way]
        for leg in range(count):  # apart, so that the next vectorises
            people[leg] = densities[cells[side, leg]]
        for leg in range(count):
            pace = paces[side, leg]
            coming = people[leg] * max(advances[side, leg] - pace * seconds[leg] * outward, ZERO)
            total[leg], speed[leg] = total[leg] + coming, speed[leg] + pace * coming
            east[leg], north[leg] = east[leg] + x * coming, north[leg] + y * coming
    return total, east, north, speed


@kernel_fastmath
def _add_unseen(
    crossing: tuple[Singles, Singles, Singles, Singles],
    way: complex,
    robot: tuple[Points, Floats, float],
    ranges: Floats,
    sums: tuple[Floats, Floats],
) -> None:
    """Those who come by a way are unseen if their mean place, at the time of the view, is hidden.

    The `robot` is each leg's place from the scanner and time since the view; and a radius.
    """
    (total, east, north, speed), (rays, since, radius), (met, unseen) = crossing, robot, sums
    bearings, distances = np.empty(len(met), np.int32), np.empty(len(met))
    for leg in range(len(met)):
        walked, each = speed[leg] * min(since[leg], LIVE_HORIZON), 1 / max(float(total[leg]), TINY)
        x = rays[leg].real + (east[leg] * radius - way.real * walked) * each
        y = rays[leg].imag + (north[leg] * radius - way.imag * walked) * each
        rise = y / (abs(x) + abs(y) + TINY)
        bearing = (rise + 1 if x >= 0 else 3 - rise) * (len(BEARINGS) / 4)
        bearings[leg] = min(bearing, len(BEARINGS) - 1.0)
        distances[leg] = x * x + y * y if since[leg] < LIVE_HORIZON else np.inf
    for leg in range(len(met)):
        met[leg] += total[leg]
        unseen[leg] += total[leg] * (distances[leg] >= ranges[np.uint32(bearings[leg])])


@kernel
def _so_far(legs: Legs, at_start: Floats, by_leg: Floats) -> Floats:
    """As (path, time). Those of a leg are met evenly along it."""
    progress, sums = legs.progress, np.empty(legs.progress.shape)
    before = np.empty(math.ceil(progress[:, -1].max()) + 1)
    for path, first in enumerate(legs.firsts):
        count, before[0] = math.ceil(progress[path, -1]), at_start[path]
        for leg in range(count):
            before[leg + 1] = before[leg] + by_leg[first + leg]
        each = count / progress[path, -1]
        for row in range(progress.shape[1]):
            done = progress[path, row] * each
            whole = np.uintp(min(int(done), count - 1))
            share, after = min(done - whole, 1.0), before[whole + np.uintp(1)]
            sums[path, row] = before[whole] + (after - before[whole]) * share
    return sums
