"""Fills a stretch of scans with people and things, and gives it poses and an earlier visit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from training import figures, shapes
from training.rendering import Figure, Scans, add_glints, draw, fixed, skew, warp, weaken
from training.shapes import direction, log_uniform
from training.walking import Clearance, clearance_at, smooth_noise, speeds_of, wander
from trodden.motion.map.occupancy_grid import OccupancyGrid
from trodden.motion.records import Floats, Points
from trodden.motion.scans.field_of_view import FieldOfView

ABSENT = complex(np.nan, np.nan)


class TrainingScene(NamedTuple):
    scans: Scans
    people: Points  # where each is, as (person, scan)
    poses: tuple[Points, Floats] | None  # as the robot reports them
    grid: OccupancyGrid | None  # of earlier visits
    has_passers_by: bool = False  # real ones, whom nobody has labelled
    has_companions: bool = False  # real ones, who linger by the robot


def staged(rng: Generator, scans: Scans) -> TrainingScene:
    stage, kind, noise = Stage(rng, scans), rng.random(), log_uniform(rng, 0.003, 0.02)
    openness = float(np.isinf(scans.ranges).mean()) ** 3
    is_known, has_poses = kind < 0.35, kind < 0.87 - 0.55 * openness
    draw(rng, scans, stage.fixtures(), noise)
    grid = _earlier_visit(rng, stage) if is_known else None
    (ways, drawn), height = (
        stage.people(is_known, is_following=rng.random() < 0.2 + openness),
        figures.height(rng),
    )
    for number, way in enumerate(ways):
        gait = figures.gait_along(rng, scans.t, way)
        is_odd = rng.random() < 0.06 and (gait.effort[np.isfinite(way)][:15] > 0.4).all()
        drawn.append(
            figures.odd_body(rng, gait, number)
            if is_odd
            else figures.body(rng, gait, height, number)
        )
    draw(rng, scans, drawn + stage.things(), noise)
    if rng.random() < 0.4:
        weaken(rng, scans)
    if rng.random() < 0.4:
        skew(rng, scans, rng.uniform(-0.6, 0.6) * scans.t[1])
    if rng.random() < 0.2:
        warp(rng, scans)
    if rng.random() < 0.04 + 0.25 * openness:
        add_glints(rng, scans)
    scans.ranges = scans.ranges.round(rng.choice([2, 3]))
    poses = _localised(rng, scans) if kind < 0.5 else _by_odometry(rng, scans)
    return TrainingScene(
        scans, np.reshape(ways, (-1, len(scans.t))), poses if is_known or has_poses else None, grid
    )


class Stage:
    """Finds room for people and things in what the scans show."""

    def __init__(self, rng: Generator, scans: Scans) -> None:
        self._rng, self.scans, self._rays = rng, scans, scans.rays
        near = scans.ranges[::2] < 12
        returns = (
            scans.places[::2, None] + self._rays[::2] * np.where(near, scans.ranges[::2], 0)
        )[near]
        self._clearance = Clearance.of(returns, scans.places, least_points=3)
        self._taken = np.zeros(0, complex)
        self._seconds = float(scans.t[-1])

    def spot(self, room: float, furthest: float = 7.0) -> tuple[int, complex]:
        """A scan, and a place in its view that has so much room, off the robot's own way."""
        rng, scans = self._rng, self.scans
        for _ in range(40):
            scan, beam = rng.integers(len(scans.t)), rng.integers(scans.ranges.shape[1])
            distance = rng.uniform(0.5, min(furthest, scans.reach))
            at = scans.places[scan] + self._rays[scan, beam] * distance
            is_clear = distance < scans.ranges[scan, beam] and abs(scans.places - at).min() > 0.55
            is_clear &= not (abs(self._taken - at) < room + 0.4).any()
            if is_clear and clearance_at(self._clearance, at) > room:
                return int(scan), complex(at)
        return 0, ABSENT

    def people(self, is_known: bool, is_following: bool) -> tuple[list[Points], list[Figure]]:
        """Their ways, and the chairs of those who sit."""
        rng, ways, chairs = self._rng, [], []
        has_moved = abs(self.scans.places - self.scans.places[0]).max() > 2
        furthest = (4, 7, 7, 12, 20) if has_moved else (4, 7, 12, 30, 30)
        busyness = rng.choice([0.03, 0.15, 0.3, 0.45, 0.6, 0.9])  # people a second
        standing = (0.28 if has_moved else 1.5 / min(self._seconds, 30)) + 0.22 * is_known
        for _ in range(rng.poisson(min(self._seconds, 30) * busyness)):
            if rng.random() >= standing:
                is_usual = rng.random() < 0.8
                speed = rng.uniform(0.7, 1.7) if is_usual else log_uniform(rng, 0.2, 3)
                ways.append(self._way(speed, rng.choice([0, 0, 0, 0.3, 0.7]), rng.choice(furthest)))
                while rng.random() < 0.22:
                    ways.append(self._companion(ways[-1]))
                continue
            ways.append(self._stander(rng.choice((2.5, 5, 5) if has_moved else furthest)))
            if rng.random() < 0.15:
                chairs.append(fixed(shapes.chair(rng, ways[-1][0] + 0.35 * direction(rng))))
            elif rng.random() < (0.15 if has_moved else 0.8):  # who shift about as they talk
                ways[-1] = self._shifting(ways[-1])
                while rng.random() < 0.4:
                    ways.append(self._shifting(self._companion(ways[-1])))
        if is_following and has_moved:
            ways.append(self._leader())
        elif is_following and rng.random() < 0.6:  # someone who sees to the robot
            ways.append(self._way(rng.uniform(0.1, 0.5), rng.uniform(0.2, 0.7), 1.5))
        elif not has_moved and rng.random() < 0.2:  # or who has just started it
            ways.append(self._stander(1.5))
        return _apart(ways), chairs

    def things(self) -> list[Figure]:
        """Furniture that is new since any earlier visit, and whatever moves but is nobody."""
        rng, t = self._rng, self.scans.t
        drawn = [self.furniture() for _ in range(rng.poisson(rng.choice([0, 0, 1, 4])))]
        drawn += [figures.door(rng, t, self.spot(0.0)[1]) for _ in range(rng.poisson(0.4))]
        drawn += [
            figures.shifted_thing(rng, t, self.spot(0.3)[1]) for _ in range(rng.poisson(0.15))
        ]
        for _ in range(rng.poisson(0.04)):
            drawn.append(figures.machine(rng, self._way(rng.uniform(0.2, 1.2), 0.2, 7)))
        if abs(self.scans.places[-1] - self.scans.places[0]) > 3 and rng.random() < 0.2:
            drawn.append(figures.glass(rng, self.scans))
        if rng.random() < 0.06:
            drawn.append(figures.load(rng, self.scans))
        return drawn

    def fixtures(self) -> list[Figure]:
        """Things like people, where people might stand, which any earlier visit saw too."""
        rng = self._rng
        spots = [
            self.spot(rng.uniform(0.2, 0.6), rng.choice([2.5, 6, 10, 16]))[1]
            for _ in range(rng.poisson(rng.choice([0, 2, 4, 8, 16])))
        ]
        if np.ptp(self.scans.headings) == 0:  # a still scanner is often set down among things
            spots += [
                self.scans.places[0] + rng.uniform(0.4, 1.2) * direction(rng)
                for _ in range(rng.poisson(1.0))
            ]
        self._taken = np.array(spots, complex)
        return [fixed(shapes.lookalike(rng, at)) for at in spots]

    def furniture(self) -> Figure:
        rng, at = self._rng, self.spot(0.15)[1]
        return fixed(shapes.chair(rng, at) if rng.random() < 0.45 else shapes.thing(rng, at))

    def _way(self, usual_speed: float, stopping: float, furthest: float) -> Points:
        """Often along the robot's own course. Some end in plain view, as at a door."""
        rng, scans = self._rng, self.scans
        scan, at = self.spot(0.25, furthest)
        course = scans.places[min(scan + 20, len(scans.t) - 1)] - scans.places[scan]
        is_along = abs(course) > 0.5 and rng.random() < 0.6
        heading = course / abs(course) * rng.choice([-1, -1, 1]) if is_along else direction(rng)
        if np.isnan(at):
            return np.full(len(scans.t), ABSENT)
        speeds = speeds_of(rng, scans.t, usual_speed, stopping)
        if rng.random() < 0.8:  # most are seen to arrive before they stop
            arriving = np.clip(scans.t[scan] + rng.uniform(0.5, 3) - scans.t, 0, 1)
            speeds = np.maximum(speeds, usual_speed * arriving)
        way = wander(rng, self._clearance, scans.t, speeds, (scan, at, heading), scans.places)
        lasts = rng.uniform(3, 14, 2) * (1 + 20 * stopping)
        way[(scans.t < scans.t[scan] - lasts[0]) | (scans.t > scans.t[scan] + lasts[1])] = ABSENT
        return way

    def _stander(self, furthest: float) -> Points:
        return np.full(len(self.scans.t), self.spot(self._rng.uniform(0.2, 0.5), furthest)[1])

    def _shifting(self, way: Points) -> Points:
        rng, t = self._rng, self.scans.t
        size, seconds = log_uniform(rng, 0.01, 0.3), rng.uniform(0.8, 4)
        return way + size * (smooth_noise(rng, t, seconds) + 1j * smooth_noise(rng, t, seconds))

    def _leader(self) -> Points:
        """Someone whom the robot follows."""
        rng, scans = self._rng, self.scans
        along = np.cumsum(abs(np.diff(scans.places, prepend=scans.places[0])) + 1e-9)
        gap = log_uniform(rng, 0.45, 2.5) * np.exp(0.15 * smooth_noise(rng, scans.t, 3.0))
        way = np.interp(along + gap, along, scans.places, right=ABSENT)
        way += 0.1 * (smooth_noise(rng, scans.t, 3.0) + 1j * smooth_noise(rng, scans.t, 3.0))
        return np.where(abs(way - scans.places) > 0.35, way, ABSENT)

    def _companion(self, of: Points) -> Points:
        """Beside someone, wherever there is room."""
        way = of + self._rng.uniform(0.5, 1.0) * direction(self._rng)
        room = np.array([clearance_at(self._clearance, at) for at in way])
        return np.where((room > 0.15) & (abs(way - self.scans.places) > 0.35), way, ABSENT)


def _apart(ways: list[Points]) -> list[Points]:
    """People step round each other."""
    places = np.reshape(ways, (len(ways), -1)) if ways else np.zeros((0, 0))
    for _ in range(2):
        gaps = np.nan_to_num(places[:, None] - places)
        lengths = np.maximum(abs(gaps), 1e-3)
        places = places + (gaps / lengths * np.maximum(0.5 - lengths, 0)).sum(axis=1) / 3
    return list(places)


def _earlier_visit(rng: Generator, stage: Stage) -> OccupancyGrid:
    """Some furniture has since gone. Now and then the grid is shifted, or of another place."""
    scans, grid = stage.scans, OccupancyGrid({})
    earlier = replace(scans, ranges=scans.ranges.copy(), owners=scans.owners.copy())
    draw(rng, earlier, [stage.furniture() for _ in range(rng.poisson(2))], 0.01)
    places, headings = _localised(rng, earlier)
    error = rng.choice([0, rng.uniform(0.1, 1), rng.uniform(1, 6)], p=[0.84, 0.11, 0.05])
    turn = np.exp(1j * rng.normal(0, 0.15) * error**2)
    places = (places - places.mean()) * turn + places.mean() + error * direction(rng)
    missed = rng.choice([0.1, 0.3, 0.6])  # of the returns, which were not yet known to stay put
    for scan in rng.choice(len(scans.t), int(log_uniform(rng, 5, 45))):
        ranges, first = earlier.ranges[scan], headings[scan] + np.angle(turn) + scans.first
        clear = np.clip(ranges - 0.1, 0, scans.reach)
        beams = np.flatnonzero(
            np.isfinite(ranges) & (rng.random(len(ranges)) > missed * rng.random())
        )
        returns = places[scan] + ranges[beams] * np.exp(1j * (first + scans.step * beams))
        grid.count(FieldOfView(0.0, places[scan], first, scans.step, clear), returns)
    return grid


def _localised(rng: Generator, scans: Scans) -> tuple[Points, Floats]:
    has_moved = np.ptp(scans.headings) > 0
    size, seconds = rng.uniform(0, 0.06) * has_moved, rng.uniform(1, 5)
    x, y, turn = (size * smooth_noise(rng, scans.t, seconds) for _ in range(3))
    return scans.places + x + 1j * y, scans.headings + 0.2 * turn


def _by_odometry(rng: Generator, scans: Scans) -> tuple[Points, Floats]:
    """Wheels that slip and drift, and stamps that are a little off."""
    size, t = log_uniform(rng, 0.005, 0.12), scans.t
    stamps = t + rng.normal(0, 0.02) + rng.normal(0, rng.choice([0, 0.01, 0.03]), len(t))
    places, headings = np.interp(stamps, t, scans.places), np.interp(stamps, t, scans.headings)
    steps, turns = np.diff(places, prepend=places[0]), np.diff(headings, prepend=headings[0])
    drift = np.cumsum(size * (abs(steps) + abs(turns)) * smooth_noise(rng, t, 1.0))
    slip = 1 + size * smooth_noise(rng, t, 1.0)
    return np.cumsum(steps * slip * np.exp(1j * drift)), headings + drift
