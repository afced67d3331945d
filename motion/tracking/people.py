"""Everyone who is being followed, and one scan's work on them."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.segments import Detection, Segment, pair
from trodden.motion.jit import kernel
from trodden.motion.odometry.landmarks import LandmarkIndex, nearest
from trodden.motion.points import norm
from trodden.motion.records import ESTIMATE, Estimate, Flags, Floats, Points
from trodden.motion.scans.sweep import OCCUPIED, Sweep, look_now
from trodden.motion.se2 import SE2
from trodden.motion.tracking import imm, life
from trodden.motion.tracking.association import ELBOW_ROOM, associate
from trodden.motion.tracking.evidence import LEG_LIKE, MOVED
from trodden.motion.tracking.frames import transformed
from trodden.motion.tracking.track import TRACK, Track

MOST_TRACKS = 1024


class People:
    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._tables = life.Tables(
            np.zeros(MOST_TRACKS, TRACK),
            np.zeros(MOST_TRACKS, imm.FILTER),
            np.zeros(MOST_TRACKS, imm.MEASUREMENT),
            np.zeros(MOST_TRACKS, ESTIMATE),
            np.zeros(1, imm.SCRATCH),
        )
        self._newborn = np.zeros(1, TRACK)
        self.clear()

    def clear(self) -> None:
        self.tracks, self.estimates = self._tables.tracks[:0], self._tables.estimates[:0]
        self._t = math.inf

    def follow(
        self, sweep: Sweep, segments: NDArray[Segment], robot: SE2, scanner_bit: int, is_look: bool
    ) -> None:
        """Predict, associate, start new tracks, update, and review."""
        dt, self._t = max(sweep.t - self._t, 0.0), sweep.t
        tables, detections = self._tables, pair(segments)
        count = _match(
            tables, len(self.tracks), dt, sweep, segments, detections, scanner_bit, is_look
        )
        if is_look:
            _conceive(self._newborn, sweep.t, scanner_bit)
            count = life.start(tables, count, segments, detections, self._newborn)
        if count != len(self.tracks):
            self.tracks, self.estimates = tables.tracks[:count], tables.estimates[:count]
        if _update(tables, count, sweep, robot.position, robot.rotation):
            for index in np.flatnonzero(self.tracks["id"] == life.EARNT):
                self.tracks["id"][index] = self.estimates["id"][index] = next(self._ids)

    def note_fixtures(self, landmarks: LandmarkIndex, sweep: Sweep, may_slide: bool) -> None:
        """Note which tracks may be a fixture that has been set moving, as a chair is.

        If the scanner `may_slide` unnoticed, so may anything that was not seen to arrive.
        """
        _note_fixtures(self.tracks, landmarks, sweep, may_slide)

    def end_all_but_walkers(self) -> None:
        self.tracks["over"] |= ~self.tracks["walked"]

    def likely_positions(self, t: float) -> Points:
        """Where anything that may well be a person should be by now."""
        positions = np.empty(len(self.tracks), np.complex128)
        return positions[: _likely_positions(self.tracks, t, positions)]

    def reported(self, tie: SE2) -> NDArray[Estimate]:
        """In the frame that `tie` leads to."""
        rows = np.empty(len(self.tracks), ESTIMATE)
        return transformed(rows[: _copy_shown(self.tracks, self.estimates, rows)], tie)

    def returns_on(
        self, sweep: Sweep, novelty: Floats, segments: NDArray[Segment]
    ) -> tuple[Flags, Flags]:
        """Of the sweep just followed: the returns on people who came there, and on plain legs."""
        on_movers, on_legs = np.zeros(len(novelty), bool), np.zeros(len(novelty), bool)
        _flag(self.tracks, segments, sweep.points, novelty, on_movers, on_legs)
        return on_movers, on_legs


@kernel
def _match(
    tables: life.Tables,
    count: int,
    dt: float,
    sweep: Sweep,
    segments: NDArray[Segment],
    detections: NDArray[Detection],
    scanner_bit: int,
    is_look: bool,
) -> int:
    """Give each track its measurement. Returns how many tracks are left."""
    tracks, filters, measurements, estimates, scratch = tables
    count = life.prepare(tables, count, dt)
    imm.step_in(filters, measurements[:count], estimates, True, False, scratch)
    chosen = associate(tracks[:count], estimates, segments, detections)
    life.measure(tables, chosen, detections, sweep, scanner_bit, is_look)
    return count


@kernel
def _update(
    tables: life.Tables, count: int, sweep: Sweep, robot: complex, rotation: complex
) -> bool:
    _, filters, measurements, estimates, scratch = tables
    imm.step_in(filters, measurements[:count], estimates, False, True, scratch)
    return life.review(tables, count, sweep, robot, rotation)


@kernel
def _conceive(newborn: NDArray[Track], t: float, scanner_bit: int) -> None:
    track = newborn[0]
    track["born"] = track["seen_at"] = track["resting_since"] = t
    track["seen_by"] = scanner_bit


@kernel
def _note_fixtures(
    tracks: NDArray[Track], landmarks: LandmarkIndex, sweep: Sweep, may_slide: bool
) -> None:
    """A track may be the landmark that it began beside, until the two are seen apart."""
    for track in tracks:
        track["was_background"] |= may_slide and track["looks"] > 2 and track["novelty"] < 0.4
        if track["born"] == sweep.t:
            found = nearest(landmarks, track["origin"], 0j, 2)
            track["was_fixture"] = found >= 0 and landmarks.rows[found]["weight"] > 0.7
            track["fixture"] = landmarks.rows[found]["point"] if found >= 0 else 0j
        elif track["was_fixture"] and norm(track["position"] - track["fixture"]) > 1.0:
            track["was_fixture"] = look_now(sweep, track["fixture"], 0.05, 0.2) != OCCUPIED


@kernel
def _likely_positions(tracks: NDArray[Track], t: float, positions: Points) -> int:
    count = 0
    for track in tracks:
        positions[count] = track["position"] + track["pace"] * (t - track["seen_at"])
        count += track["log_odds"] > life.REPORT and track["hidden_for"] < life.LOST_AFTER
    return count


@kernel
def _copy_shown(
    tracks: NDArray[Track], estimates: NDArray[Estimate], rows: NDArray[Estimate]
) -> int:
    count = 0
    for i, track in enumerate(tracks):
        rows[count] = estimates[i]
        count += track["id"] != 0 and track["log_odds"] > life.REPORT and not track["over"]
    return count


@kernel
def _flag(
    tracks: NDArray[Track],
    segments: NDArray[Segment],
    points: Points,
    novelty: Floats,
    on_movers: Flags,
    on_legs: Flags,
) -> None:
    for segment in segments:
        if segment["owner"] < 0:
            continue
        track, first, last = tracks[segment["owner"]], segment["first"], segment["last"]
        likely = track["log_odds"] > (life.REPORT if track["walked"] else life.CONFIRM)
        mover = likely and (segment["novelty"] > 0 or track["mileage"] > MOVED)
        # A leg that comes out of the other's shadow is not novel, yet is just as much theirs.
        beside = 2 * (last - first + 1) if track["walked"] else 0
        for beam in range(max(first - beside, 0), min(last + beside + 1, len(points))):
            near = norm(points[beam] - track["position"]) < ELBOW_ROOM and novelty[beam] > -0.2
            on_movers[beam] |= mover and (near or first <= beam <= last)
            on_legs[beam] |= track["shape"] > LEG_LIKE and first <= beam <= last
