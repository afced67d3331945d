"""Everyone who is being followed, and one scan's work on them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.detections import Detection, pair
from trodden.motion.detection.network import Lstm, Perceptron, Singles, Weights
from trodden.motion.detection.segments import Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import ESTIMATE, Estimate, Flags, Floats, Ints, Points
from trodden.motion.scans.sweep import Sweep
from trodden.motion.se2 import SE2
from trodden.motion.tracking import evidence, imm, life
from trodden.motion.tracking.association import ELBOW_ROOM, LOST_AFTER, associate, gate
from trodden.motion.tracking.frames import transformed
from trodden.motion.tracking.reidentification import Routes
from trodden.motion.tracking.surroundings import AVERAGES, describe_surroundings
from trodden.motion.tracking.testimony import join_testimony
from trodden.motion.tracking.track import LONG, SHAPE, TRACK, Track, TrackTables
from trodden.motion.tracking.walks import is_suspect

MOST_TRACKS = 1024
LIKELY = 1.25  # log-odds, at which a track's returns are kept out of odometry and the background
SUSPECTED = -2.0  # log-odds, above which a track is worth a search of every scan that is due
# s at rest, after which what has not walked becomes background: if it may be a fixture, or else.
FIXTURE_REST, UNPROVEN_REST = 2.0, 60.0


class Workings(NamedTuple):
    """What the networks were asked about one scan, for `make weights` to label."""

    detections: NDArray[Detection]
    matches: Ints  # rows of track and detection
    match_inputs: Singles
    track_inputs: Singles


class People:
    """`tracks`, their `estimates` and the `workings` are as of the latest scan."""

    def __init__(self, ids: Iterator[int], weights: Weights) -> None:
        self._ids, self._weights = ids, weights
        self.tables = TrackTables(
            np.zeros(MOST_TRACKS, TRACK),
            np.zeros(MOST_TRACKS, imm.FILTER),
            np.zeros(MOST_TRACKS, imm.MEASUREMENT),
            np.zeros(MOST_TRACKS, ESTIMATE),
            np.zeros(1, imm.SCRATCH),
        )
        self.newborn = np.zeros(1, TRACK)
        self.clear()

    def clear(self) -> None:
        self.tracks, self.estimates = self.tables.tracks[:0], self.tables.estimates[:0]
        self.workings: Workings | None = None
        self._surroundings = np.zeros(AVERAGES)
        self.t = math.inf
        self._nobody: NDArray[Estimate] | None = None  # an empty report, good until the next turn

    @property
    def suspects_anyone(self) -> bool:
        return max(self.tracks["log_odds"].tolist(), default=-math.inf) > SUSPECTED

    def follow(
        self,
        sweep: Sweep,
        segments: NDArray[Segment],
        robot: SE2,
        is_localised: bool,
        scanner_bit: int,
        routes: Routes,
    ) -> None:
        detections, weights, place = pair(segments), self._weights, (robot.position, robot.rotation)
        count, matches, match_inputs, track_inputs = _follow(
            (weights.association, weights.evidence),
            self.tables,
            self.advance(sweep.t),
            self.newborn,
            self._surroundings,
            sweep,
            segments,
            detections,
            scanner_bit,
            place,
            is_localised,
        )
        self.workings = Workings(detections, matches, match_inputs, track_inputs)
        self.confirm(count, routes)

    def advance(self, t: float) -> int:
        """Delete and predict, for any sensor. Returns how many tracks are left."""
        dt, self.t = max(t - self.t, 0.0), t
        return _advance(self.tables, len(self.tracks), t, dt)

    def confirm(self, count: int, routes: Routes) -> None:
        """End any sensor's turn, which has left so many tracks."""
        self._nobody = None
        self.tracks, self.estimates = self.tables.tracks[:count], self.tables.estimates[:count]
        if life.confirm(self.tables, count, self.t, routes):
            for index in np.flatnonzero(self.tracks["id"] == life.NEEDS_ID):
                self.tracks["id"][index] = self.estimates["id"][index] = next(self._ids)

    def end_all_but_walkers(self) -> None:
        self.tracks["over"] |= ~self.tracks["walked"]

    def likely_positions(self, t: float) -> Points:
        """Where anything that may well be a person should be by now."""
        positions = np.empty(len(self.tracks), np.complex128)
        return positions[: _likely_positions(self.tracks, t, positions)]

    def reported(self, t: float, map_from_odom: SE2) -> NDArray[Estimate]:
        """In the map, and moved on to `t` at their velocities."""
        if self._nobody is not None:
            return self._nobody
        rows = np.empty(len(self.tracks), ESTIMATE)
        rows = transformed(rows[: _report(self.tracks, self.estimates, t, rows)], map_from_odom)
        self._nobody = None if len(rows) else rows
        return rows

    def returns_on(
        self, sweep: Sweep, foreground: Floats, segments: NDArray[Segment]
    ) -> tuple[Flags, Flags]:
        """Of the sweep just followed: the returns on people who came there, and on plain legs."""
        on_movers, on_legs = np.zeros(len(foreground), bool), np.zeros(len(foreground), bool)
        _flag(self.tracks, segments, sweep.points, foreground, on_movers, on_legs)
        return on_movers, on_legs


@kernel
def _advance(tables: TrackTables, count: int, t: float, dt: float) -> int:
    count = life.delete(tables, count, t)
    life.predict(tables, count, t, dt)
    return count


@kernel
def _follow(
    weights: tuple[Perceptron, Lstm],
    tables: TrackTables,
    count: int,
    newborn: NDArray[Track],
    surroundings: Floats,
    sweep: Sweep,
    segments: NDArray[Segment],
    detections: NDArray[Detection],
    scanner_bit: int,
    robot: tuple[complex, complex],
    is_localised: bool,
) -> tuple[int, Ints, Singles, Singles]:
    """Associate, initiate, update and weigh. Returns the count of tracks, and the `Workings`."""
    matches, match_inputs = gate(tables.tracks[:count], tables.estimates, detections, sweep)
    chosen = np.full(count + len(segments), -1)
    associate(weights[0], tables.tracks, matches, match_inputs, segments, detections, chosen)
    count = life.initiate(tables, count, sweep.t, segments, detections, chosen, newborn)
    tracks, estimates, chosen = tables.tracks[:count], tables.estimates[:count], chosen[:count]
    inputs = evidence.describe_sightings(tracks, estimates, chosen, segments, detections, sweep)
    life.update(tables, chosen, detections, sweep, scanner_bit, robot)
    evidence.describe_states(tracks, estimates, sweep, is_localised, inputs)
    describe_surroundings(tracks, segments, surroundings, inputs[:, evidence.SURROUNDINGS :])
    evidence.weigh(weights[1], tracks, chosen, inputs)
    evidence.vouch_for_travellers(tracks, inputs)
    evidence.doubt_fixtures(tracks)
    join_testimony(tracks, sweep.t)
    return count, matches, match_inputs, inputs


@kernel
def _likely_positions(tracks: NDArray[Track], t: float, positions: Points) -> int:
    count = 0
    for track in tracks:
        positions[count] = track["position"] + track["pace"] * (t - track["seen_at"])
        is_likely = track["log_odds"] > LIKELY or life.is_reported(track, t)
        count += is_likely and t - track["seen_at"] < LOST_AFTER
    return count


@kernel
def _report(
    tracks: NDArray[Track], estimates: NDArray[Estimate], t: float, rows: NDArray[Estimate]
) -> int:
    count = 0
    for i, track in enumerate(tracks):
        if life.is_reported(track, t):
            rows[count] = estimates[i]
            row, count = rows[count], count + 1
            for axis in range(2):
                way = row["mean"][axis + 2] * (t - row["t"])
                row["mean"][axis] += way
                row["predicted_mean"][axis] += way
                row["position"][axis] += way
            row["t"] = t
    return count


@kernel
def _flag(
    tracks: NDArray[Track],
    segments: NDArray[Segment],
    points: Points,
    foreground: Floats,
    on_movers: Flags,
    on_legs: Flags,
) -> None:
    for segment in segments:
        if segment["owner"] < 0:
            continue
        track, first, last = tracks[segment["owner"]], segment["first"], segment["last"]
        likely = track["log_odds"] > (-LIKELY if track["walked"] else LIKELY / 2)
        mover = likely and (segment["foreground"] > 0 or track["mileage"] > life.REST_RADIUS)
        patience = FIXTURE_REST if is_suspect(track) else UNPROVEN_REST
        mover &= track["walked"] or track["seen_at"] - track["resting_since"] < patience
        # A leg that comes out of the other's shadow is not new, yet is just as much theirs.
        beside = 2 * (last - first + 1) if track["walked"] else 0
        for beam in range(max(first - beside, 0), min(last + beside + 1, len(points))):
            near = norm(points[beam] - track["position"]) < ELBOW_ROOM and foreground[beam] > -0.2
            on_movers[beam] |= mover and (near or first <= beam <= last)
            on_legs[beam] |= track["traits"][LONG, SHAPE] > 0 and first <= beam <= last
