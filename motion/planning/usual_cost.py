"""What the usual traffic costs a robot, along each of many paths that share their times."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
OUTWARD = (WAYS * RIM[:, None].conj()).real.copy()  # (rim, way): of each metre that is walked
ROW = 1 << 31  # cells, in a cell's key
TINY = 1e-300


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


@kernel
def measure(times: Floats, paths: Points) -> tuple[Floats, Floats]:
    """Each path's length, and the legs that it needs up to each row."""
    lengths, progress = np.zeros(len(paths)), np.zeros(paths.shape)
    for path in range(len(paths)):
        for row in range(1, len(times)):
            step, seconds = paths[path, row] - paths[path, row - 1], times[row] - times[row - 1]
            metres = math.sqrt(step.real**2 + step.imag**2)
            lengths[path] += metres
            legs = max(metres / LONGEST_LEG[0], seconds / LONGEST_LEG[1])
            progress[path, row] = progress[path, row - 1] + legs
    return lengths, progress


def legs_of(times: Floats, paths: Points, progress: Floats) -> Legs:
    counts = np.ceil(progress[:, -1]).astype(np.int64)
    t, seconds = np.empty((2, counts.sum()))
    middle, step = np.empty((2, counts.sum()), complex)
    legs = Legs(t, middle, step, seconds, counts.cumsum() - counts, np.empty(paths.shape))
    _cut(times, paths, progress, legs)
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
    met = np.zeros((len(hours), len(WAYS)))
    origins = np.zeros((len(hours) if view else 0, len(WAYS)), complex)
    crowding, against, unknown = np.zeros((3, len(hours)))
    times_of_week = days * BINS + hours
    for one in np.flatnonzero(np.bincount(times_of_week)).tolist():
        among = (times_of_week == one).nonzero()[0]
        cells, around, own = _cells_near(legs.middle[among], math.ceil(radius))
        flows = traffic.flows(cells, _when(*divmod(one, BINS), day, hour), discount=True)
        densities = _or_zero(np.column_stack([flows.walking, flows.standing]))
        crowd = _Crowd(around, own, densities, _or_zero(flows.speed), radius)
        _count(crowd, legs, among, view.t if view else 0.0, (met, origins, crowding))
        beneath, steps = around[own, math.ceil(radius), math.ceil(radius)], legs.step[among]
        against[among] = np.maximum(-(steps * _or_zero(flows.drift)[beneath].conj()).real, 0)
        unknown[among] = abs(steps) * np.isnan(flows.density)[beneath]
    at_start = crowding[legs.firsts]
    usual = unseen = _so_far(legs, at_start, met.sum(axis=1))
    if view is not None:
        soon = legs.t < view.t + LIVE_HORIZON
        asked = (met > 0) & soon[:, None]
        met[asked] *= view.depth(origins[asked]) <= 0
        unseen = _so_far(legs, at_start * _hidden_share(legs, view), met.sum(axis=1))
    sums = (np.add.reduceat(metres, legs.firsts) for metres in (against, unknown))
    return UsualCost(usual[:, -1], unseen, *sums)


def _cells_near(points: Points, reach: int) -> tuple[Points, Ints, Ints]:
    """All within `reach` cells; their numbers in each square about a point; and whose it is."""
    own = np.floor(points.imag).astype(np.int64) * ROW + np.floor(points.real).astype(np.int64)
    centres, offsets = np.unique(own), np.arange(-reach, reach + 1)
    squares = centres[:, None, None] + ROW * offsets[:, None] + offsets
    keys = np.unique(squares)
    rows, columns = np.divmod(keys + ROW // 2, ROW)
    return columns - ROW // 2 + 1j * rows, keys.searchsorted(squares), centres.searchsorted(own)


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
    densities: Floats  # (cell, way)
    speeds: Floats
    radius: float  # of the robot's circle


@kernel
def _cut(times: Floats, paths: Points, progress: Floats, legs: Legs) -> None:
    """Fill in the `legs`, which take equal shares of their path's progress."""
    for path in range(len(paths)):
        first, count = legs.firsts[path], math.ceil(progress[path, -1])
        each = progress[path, -1] / count
        for row in range(len(times)):
            legs.progress[path, row] = first + min(progress[path, row] / each, count)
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
def _count(
    crowd: _Crowd, legs: Legs, among: Ints, now: float, found: tuple[Floats, Points, Floats]
) -> None:
    """Find who is met, as (leg, way); their mean place `now`, if asked; and who is inside."""
    (around, squares, densities, speeds, radius), (met, origins, crowding) = crowd, found
    arc, reach = math.tau * radius / len(RIM), math.ceil(radius)
    people, cells = np.empty((len(RIM), len(WAYS))), np.empty(len(RIM), np.int64)
    in_all = densities.sum(axis=1)
    for number, leg in enumerate(among):
        middle, step, seconds = legs.middle[leg], legs.step[leg], legs.seconds[leg]
        x, y = middle.real % 1 + reach, middle.imag % 1 + reach
        for side in range(len(RIM)):
            outward = RIM[side]
            row, column = int(y + radius * outward.imag), int(x + radius * outward.real)
            cells[side] = cell = around[squares[number], row, column]
            advance = step.real * outward.real + step.imag * outward.imag
            walked = speeds[cell] * seconds
            for way in range(len(WAYS)):
                inward = max(advance - walked * OUTWARD[side, way], 0.0)
                people[side, way] = densities[cell, way] * inward
            crowding[leg] += in_all[cell] * arc * radius / 2
        for way in range(len(WAYS)):
            total = 0.0
            for side in range(len(RIM)):
                total += people[side, way]
            met[leg, way] = total * arc
            if len(origins) and total > 0:
                outward, speed = 0j, 0.0
                for side in range(len(RIM)):
                    outward += scaled(RIM[side], people[side, way])
                    speed += speeds[cells[side]] * people[side, way]
                since = scaled(WAYS[way], speed * (legs.t[leg] - now))
                origins[leg, way] = middle + scaled(scaled(outward, radius) - since, 1 / total)


@kernel
def _so_far(legs: Legs, at_start: Floats, by_leg: Floats) -> Floats:
    """As (path, time). Those of a leg are met evenly along it."""
    sums = np.empty(legs.progress.shape)
    for path in range(len(sums)):
        leg, before = legs.firsts[path], at_start[path]
        for row in range(len(legs.progress[path])):
            while leg + 1 < legs.progress[path, row]:
                leg, before = leg + 1, before + by_leg[leg]
            sums[path, row] = before + by_leg[leg] * (legs.progress[path, row] - leg)
    return sums
