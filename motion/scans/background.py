"""What a scanner has seen lately, and so which returns are new.

The memory is a few whole scans, from a moment to two minutes old. Each votes on a return: it saw
through that spot, it saw something there, or it could not see. Unlike a grid, this keeps the
scanner's own resolution at every range.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Flags, Floats, Record, layout
from trodden.motion.scans.sweep import NO_ECHO, OCCUPIED, UNSEEN, Sweep, Window, look, window_on

PERIODS = (12.0, 1.5, 0.19)  # s between the scans kept in each tier
DEPTH = 8  # scans in a tier
TOLERANCE = (0.03, 0.1)  # m across and along the beam, within which two returns are one thing
POSE_ERROR = (0.04, 0.004)  # m and rad more, once the scanner has moved
NO_ECHO_VOTE = 0.35  # no echo may be open floor, or glass or something dark
SURE_REACH = 0.8  # of the longest range yet
OCCUPIED_VOTE = 3.0  # thin things are often missed, so a sighting outweighs a miss
MOST_VOTES = 9.0  # either way; the same thing seen more often proves no more
DAWDLE = 1.6  # s for which a slow walker may cover the same spot
VOTES = 6


class KeptScan(Record):  # type: ignore[misc]
    """When and from where a kept scan was taken."""


KEPT_SCAN = layout(
    KeptScan,
    [("t", "<f8"), ("origin", "<c16"), ("facing", "<c16"), ("step", "<f8"), ("count", "<i8")],
    align=True,
)


class Foreground(NamedTuple):
    """How new each return is."""

    score: Floats  # towards 1 in space that was seen empty, -1 on a fixture, 0 if unknown
    votes: Floats  # scans that saw its spot empty, silent and full: recent ones, then older ones
    span: float  # s back to the oldest scan
    moved: bool  # whether the scanner has, since the latest


class Background:
    def __init__(self) -> None:
        self.reach = 0.0  # m; the longest range yet
        self._scans = np.zeros(len(PERIODS) * DEPTH, KEPT_SCAN)
        self._ranges = np.zeros((len(self._scans), 0))
        self.clear()

    def clear(self) -> None:
        self._scans["count"] = 0
        self._due = [-math.inf] * len(PERIODS)
        self._written = [0] * len(PERIODS)
        self._kept_from = 0j, 0j

    def foreground(self, sweep: Sweep) -> Foreground:
        score, votes = np.empty(len(sweep.points)), np.zeros((len(sweep.points), VOTES))
        span = _vote(self._scans, self._ranges, sweep, SURE_REACH * self.reach, score, votes)
        return Foreground(score, votes, span, self._kept_from != (sweep.origin, sweep.facing))

    def remember(self, sweep: Sweep, on_people: Flags) -> None:
        """Keep `sweep` if one is due. Returns `on_people` never become background."""
        tier = next((i for i, due in enumerate(self._due) if sweep.t >= due), None)
        if tier is None:
            return
        count = len(sweep.ranges)
        if count > self._ranges.shape[1]:
            self._ranges = np.pad(self._ranges, ((0, 0), (0, count - self._ranges.shape[1])))
        slot = self._written[tier] % DEPTH * len(PERIODS) + tier  # so that ages are interleaved
        self._scans[slot] = sweep.t, sweep.origin, sweep.facing, sweep.step, count
        self.reach = max(self.reach, _keep(sweep, on_people, self._ranges[slot]))
        self._written[tier] += 1
        self._kept_from = sweep.origin, sweep.facing
        self._due[tier] = sweep.t + PERIODS[tier]


@kernel
def _keep(sweep: Sweep, on_people: Flags, kept: Floats) -> float:
    """Write the ranges from the sweep's origin, negated on people. Returns the longest echo."""
    longest = 0.0
    for i, distance in enumerate(sweep.ranges):
        if distance < math.inf:
            longest, distance = max(longest, distance), norm(sweep.points[i] - sweep.origin)
        kept[i] = -distance if on_people[i] else distance
    return longest


@kernel
def _vote(
    scans: NDArray[KeptScan],
    kept: Floats,
    sweep: Sweep,
    reach: float,
    score: Floats,
    tally: Floats,
) -> float:
    """Each kept scan votes in turn, on the returns that have not yet proved to be background."""
    oldest, beams = 0.0, len(sweep.ranges)
    for old in scans:
        oldest = max(oldest, (sweep.t - old["t"]) * (old["count"] > 0))
    empty, silent, occupied = np.zeros(beams), np.zeros(beams), np.zeros(beams)
    undecided, left = np.empty(beams, np.uintp), 0
    for i in range(beams):
        undecided[left] = i
        left += sweep.ranges[i] < math.inf
    windows, aimed_by = np.empty((beams, 3)), (0j, 0j, 0.0, 0)
    for k, old in enumerate(scans):
        view = old["origin"], old["facing"], old["step"], old["count"]
        if not old["count"]:
            continue
        age, moved = sweep.t - old["t"], view[:2] != (sweep.origin, sweep.facing)
        if view != aimed_by:  # which a still scanner need do only once
            _aim(old, sweep, moved, undecided[:left], windows)
        ranges, aimed_by, voted, left = kept[k], view, undecided[:left], 0
        # A fixture is in the old scans too, but a dawdler is only in the latest.
        occupied_vote = 1.0 * moved if age < DAWDLE < oldest / 2 else OCCUPIED_VOTE
        for i in voted:
            window = Window(int(windows[i, 0]), int(windows[i, 1]), windows[i, 2])
            seen = look(ranges, window, TOLERANCE[1] + moved * _pose_error(sweep.ranges[i]) / 2)
            kind = 2 if seen == OCCUPIED else int(seen == NO_ECHO)
            tally[i, kind + 3 * (age > DAWDLE)] += seen != UNSEEN
            if seen == OCCUPIED:
                occupied[i] += occupied_vote
            elif seen == NO_ECHO and moved:  # a thing may echo from here, though not from there
                silent[i] += NO_ECHO_VOTE * (window.distance < reach)
            elif seen != UNSEEN:
                empty[i] += NO_ECHO_VOTE if seen == NO_ECHO else 1.0
            undecided[left] = i
            left += occupied[i] <= MOST_VOTES
    for i in range(beams):
        votes = min(empty[i] + min(silent[i], 1.0), MOST_VOTES)
        score[i] = (votes - occupied[i]) / (votes + occupied[i] + 1)
    return oldest


@kernel
def _aim(
    old: KeptScan, sweep: Sweep, moved: bool, beams: NDArray[np.uintp], windows: Floats
) -> None:
    """The kept scan's `Window` on each return. Apart from the votes' branches, these overlap."""
    for i in beams:
        distance = sweep.ranges[i]
        width = TOLERANCE[0]
        if moved:
            width = max(width + _pose_error(distance), distance * old["step"] / 2)
        spot = (sweep.points[i] - old["origin"]) * old["facing"].conjugate()
        windows[i, 0], windows[i, 1], windows[i, 2] = window_on(
            spot, width, old["step"], old["count"]
        )


@kernel
def _pose_error(distance: float) -> float:
    return POSE_ERROR[0] + POSE_ERROR[1] * distance
