"""What the usual traffic costs a robot, along each of many paths that share their times."""

import math
from typing import Literal, NamedTuple

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.planning.encounters import LIVE_HORIZON
from trodden.motion.points import scaled
from trodden.motion.records import Floats, Ints, Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.traffic.flows import COMPASS
from trodden.motion.traffic.hours import BINS, DAYS, UNDATED, Day, When, days_and_hours
from trodden.motion.traffic.traffic import Traffic

LONGEST_LEG = (0.5, 2.0)  # m and s
RIM: Points = np.exp(1j * math.tau * (np.arange(12) + 0.5) / 12)  # outward, around the robot
WAYS = np.append(COMPASS, 0)  # of walking, and standing
ROW = 1 << 31  # cells, in a cell's key


class Legs(NamedTuple):
    """Paths in short, straight pieces, one path after another."""

    t: Floats  # at the middle of each
    middle: Points
    step: Points
    seconds: Floats
    firsts: Ints  # each path's first leg
    progress: Floats  # (path, time): the legs that come before each row, of all paths


class UsualCost(NamedTuple):
    """For each path."""

    usual: Floats  # encounters
    unseen: Floats  # (path, time): those so far with people who are not in view now
    against_flow: Floats  # m
    unknown: Floats  # m


def progress_of(times: Floats, paths: Points) -> Floats:
    """The legs that each path needs up to each row."""
    legs = np.maximum(abs(np.diff(paths)) / LONGEST_LEG[0], np.diff(times) / LONGEST_LEG[1])
    return np.asarray(np.pad(legs.cumsum(axis=1), ((0, 0), (1, 0))))


def legs_of(times: Floats, paths: Points, progress: Floats) -> Legs:
    counts = np.ceil(progress[:, -1]).astype(np.int64)
    firsts, owners = counts.cumsum() - counts, np.arange(len(paths))
    progress = progress / progress[:, -1:] * counts[:, None] + firsts[:, None]
    along = (progress + owners[:, None]).ravel()  # with a gap, so that no leg joins two paths
    starts = np.arange(counts.sum()) + owners.repeat(counts)
    cuts = np.column_stack([starts, starts + 1])
    t = np.interp(cuts, along, np.tile(times, len(paths))).T
    points = np.interp(cuts, along, paths.ravel()).T
    return Legs(t.mean(0), points.mean(0), points[1] - points[0], t[1] - t[0], firsts, progress)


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
    met, origins = np.zeros((len(hours), len(WAYS))), np.zeros((len(hours), len(WAYS)), complex)
    crowding, against, unknown = np.zeros((3, len(hours)))
    times_of_week = days * BINS + hours
    reach = np.arange(-math.ceil(radius), math.ceil(radius) + 1)
    for one in np.flatnonzero(np.bincount(times_of_week)).tolist():
        among = (times_of_week == one).nonzero()[0]
        own = _keys(legs.middle[among])
        keys = np.unique(np.unique(own)[:, None, None] + ROW * reach[:, None] + reach)
        rows, columns = np.divmod(keys + ROW // 2, ROW)
        cells = columns - ROW // 2 + 1j * rows
        flows = traffic.flows(cells, _when(*divmod(one, BINS), day, hour), discount=True)
        densities = np.nan_to_num(np.column_stack([flows.walking, flows.standing]))
        crowd = _Crowd(keys, densities, np.nan_to_num(flows.speed), radius)
        _count(crowd, legs, among, view.t if view else 0.0, (met, origins, crowding))
        beneath, steps = keys.searchsorted(own), legs.step[among]
        against[among] = np.maximum(-(steps * np.nan_to_num(flows.drift)[beneath].conj()).real, 0)
        unknown[among] = abs(steps) * np.isnan(flows.density)[beneath]
    at_start = crowding[legs.firsts]
    usual = _so_far(legs, at_start, met)[:, -1]
    if view is not None:
        soon = legs.t < view.t + LIVE_HORIZON
        asked = (met > 0) & soon[:, None]
        met[asked] *= view.depth(origins[asked]) <= 0
        at_start *= _hidden_share(legs, view)
    sums = (np.add.reduceat(metres, legs.firsts) for metres in (against, unknown))
    return UsualCost(usual, _so_far(legs, at_start, met), *sums)


def _when(
    own_day: int, own_hour: int, day: Day | Literal["all"] | None, hour: int | Literal["all"] | None
) -> When:
    day, hour = day or (*DAYS, None)[own_day], own_hour if hour is None else hour
    if day in DAYS and hour == UNDATED:  # what is undated is of no day
        hour = "all"
    return When(None if day == "all" else day, None if hour == "all" else hour)


def _so_far(legs: Legs, at_start: Floats, met: Floats) -> Floats:
    sums = np.interp(legs.progress, np.arange(len(met) + 1), np.append(0, met.sum(axis=1).cumsum()))
    return np.asarray(at_start[:, None] + (sums - sums[:, :1]))


def _hidden_share(legs: Legs, view: FieldOfView) -> Floats:
    """Of the ground around each path's start."""
    hidden = (view.depth(legs.middle[legs.firsts, None] + RIM[::3] / 2) <= 0).mean(axis=1)
    return np.where(legs.t[legs.firsts] < view.t + LIVE_HORIZON, hidden, 1)


class _Crowd(NamedTuple):
    """The usual traffic in the cells near some legs."""

    keys: Ints  # in order
    densities: Floats  # (cell, way)
    speeds: Floats
    radius: float  # of the robot's circle


@kernel
def _key(point: complex) -> int:
    return math.floor(point.imag) * ROW + math.floor(point.real)


@kernel
def _keys(points: Points) -> Ints:
    return np.array([_key(point) for point in points])


@kernel
def _count(
    crowd: _Crowd, legs: Legs, among: Ints, now: float, found: tuple[Floats, Points, Floats]
) -> None:
    """Find who is met, as (leg, way); their mean place `now`; and who is in the circle."""
    (keys, densities, speeds, radius), (met, origins, crowding) = crowd, found
    arc = math.tau * radius / len(RIM)
    for leg in among:
        for outward in RIM:
            point = legs.middle[leg] + scaled(outward, radius)
            cell = np.searchsorted(keys, _key(point))
            advance = (legs.step[leg] * outward.conjugate()).real
            walked, since = speeds[cell] * legs.seconds[leg], speeds[cell] * (legs.t[leg] - now)
            for way in range(len(WAYS)):
                inward = advance - walked * (WAYS[way] * outward.conjugate()).real
                people = densities[cell, way] * max(inward, 0.0) * arc
                met[leg, way] += people
                origins[leg, way] += scaled(point - scaled(WAYS[way], since), people)
                crowding[leg] += densities[cell, way] * arc * radius / 2
        for way in range(len(WAYS)):
            origins[leg, way] = scaled(origins[leg, way], 1 / max(met[leg, way], 1e-300))
