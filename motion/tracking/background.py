"""What the scanner has seen lately, and so which returns are new.

The memory is a few whole scans, from a moment to two minutes old. Each votes on a return: it saw
through that spot, it saw something there, or it could not see. Unlike a grid, this keeps the
scanner's own resolution at every range, and is moved in an instant when the localiser slips.
"""

import cmath
import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points, Rows
from trodden.motion.tracking.sweep import Flags, Place, Sweep

PERIODS = (12.0, 1.5, 0.19)  # s between the scans kept in each tier
DEPTH = 8  # scans in a tier
RANGE_TOLERANCE = 0.1  # m within which two returns are the same thing
SIDE_TOLERANCE = 0.03  # m across the beam
POSE_TOLERANCE = 0.05  # m more, once the scanner has moved
TURN_TOLERANCE = 0.006  # rad more, likewise
MOVED = 0.004  # m, or rad; even a wobble makes edges and grazing walls look different
WIDEST_WINDOW = 8  # beams either side
SILENT_VOTE = 0.35  # no echo may be open floor, or glass or something dark
SURE_REACH = 0.8  # of the longest range yet
SOLID_VOTE = 3.0  # thin things are often missed, so a sighting outweighs a miss
MOST_FREE = 8.0  # votes; the same gap seen more often than this proves no more
DOUBT = 1.0  # votes that it takes to be half sure
SETTLED = 4 * SOLID_VOTE  # votes after which a solid thing needs no more
FIXTURE = -0.6  # the novelty of a return that surely stays put
DAWDLE = 1.6  # s for which a slow walker may cover the same spot
FOOTPRINT = 0.6  # m about a track's first place, in which the thing itself may have stood
STOOD_FOR = 2.0  # s
CLEARANCE = 0.25  # m by which a beam must miss an old return to show that it has gone
WIDEST_GAP = 0.7  # m between neighbouring returns of one surface
SHORTEST_WALL = 2.0  # m

KEPT = np.dtype(
    [("t", "<f8"), ("position", "<c16"), ("facing", "<c16"), ("step", "<f8"), ("count", "<i8")],
    align=True,
)


class Background:
    def __init__(self) -> None:
        self.reach = 0.0  # m; the longest range yet
        self._kept = np.zeros(len(PERIODS) * DEPTH, KEPT)
        self._ranges = np.zeros((len(self._kept), 0))
        self._on_people = np.zeros(self._ranges.shape, bool)
        self.clear()

    def clear(self) -> None:
        self._kept["count"] = 0
        self._due = [-math.inf] * len(PERIODS)
        self._written = [0] * len(PERIODS)

    def novelty(self, sweep: Sweep) -> Floats:
        """For each return: towards 1 in space known to be free, -1 on a fixture, 0 if unknown."""
        novelty = np.zeros(len(sweep.points))
        memory, returns = (self._kept, self._ranges, self._on_people), (sweep.ranges, sweep.points)
        _poll(*memory, sweep.t, sweep.place.position, sweep.facing, *returns, self.reach, novelty)
        return novelty

    def remember(self, sweep: Sweep, on_people: Flags) -> None:
        """Keep `sweep` if one is due. Returns `on_people` never become background."""
        tier = next((i for i, due in enumerate(self._due) if sweep.t >= due), None)
        if tier is None:
            return
        self.reach = float(sweep.ranges.max(where=sweep.ranges < math.inf, initial=self.reach))
        count = len(sweep.ranges)
        if count > self._ranges.shape[1]:
            more = (0, 0), (0, count - self._ranges.shape[1])
            self._ranges = np.pad(self._ranges, more)
            self._on_people = np.pad(self._on_people, more)
        slot = self._written[tier] % DEPTH * len(PERIODS) + tier  # so that ages are interleaved
        self._kept[slot] = sweep.t, sweep.place.position, sweep.facing, sweep.step, count
        self._ranges[slot, :count], self._on_people[slot, :count] = sweep.ranges, on_people
        self._written[tier] += 1
        self._due[tier] = sweep.t + PERIODS[tier]

    def lost(self, place: complex, t: float, sweep: Sweep) -> bool:
        """Whether something stood at `place` until `t`, and `sweep` no longer shows it."""
        old = self._slots_before(t)
        gone = sum(_has_gone(self._fixtures(slot), place, sweep) for slot in old)
        return 2 * gone > len(old)

    def arrived(self, place: complex, t: float, sweep: Sweep) -> bool:
        """Whether what appeared at `place` at `t` is known not to have been there all along."""
        return bool(self._slots_before(t)) and not self.lost(place, t, sweep)

    def _slots_before(self, t: float) -> list[int]:
        old = (self._kept["count"] > 0) & (self._kept["t"] < t - STOOD_FOR)
        return [int(slot) for slot in np.flatnonzero(old)]

    def _fixtures(self, slot: int) -> Points:
        _, position, facing, step, count = self._kept[slot].item()
        ranges = self._ranges[slot, :count]
        beams = np.flatnonzero((ranges < math.inf) & ~self._on_people[slot, :count])
        points: Points = facing * ranges[beams] * np.exp(1j * step * (beams - (count - 1) / 2))
        points += position
        return points

    def move(self, motion: Place) -> None:
        _move(self._kept, motion.position, cmath.rect(1, motion.heading))


def _on_walls(points: Points) -> Flags:
    """Which of a scan's returns are on a surface too long to be furniture."""
    gaps = np.abs(np.diff(points, prepend=points[:1]))
    breaks = gaps > WIDEST_GAP
    surface = np.cumsum(breaks)
    return np.bincount(surface, gaps * ~breaks)[surface] > SHORTEST_WALL


def _has_gone(fixtures: Points, place: complex, sweep: Sweep) -> bool:
    """Whether the beams about any of the `fixtures` at `place` all end somewhere else.

    A chair that is pulled towards the scanner hides its old place, but a hidden wall is no sign.
    """
    near = np.abs(fixtures - place) < FOOTPRINT
    if not near.any():
        return False
    points, on_walls = fixtures[near], _on_walls(fixtures)[near]
    seen = (points - sweep.place.position) * sweep.facing.conjugate()
    beams = (np.angle(seen) / sweep.step + len(sweep.ranges) / 2).astype(int)
    in_view = (beams > 0) & (beams < len(sweep.ranges) - 1)
    misses = sweep.ranges[beams[in_view, None] + (-1, 0, 1)] - np.abs(seen[in_view, None])
    misses = np.where(on_walls[in_view, None], misses, np.abs(misses))
    return bool((misses > CLEARANCE).all(axis=1).any())


@kernel
def _move(kept: Rows, shift: complex, spin: complex) -> None:
    for scan in kept:
        scan["position"], scan["facing"] = shift + spin * scan["position"], spin * scan["facing"]


@kernel
def _bearing(point: complex) -> float:
    """The argument of `point` to within 0.0002 rad, several times faster than atan2."""
    x, y = abs(point.real), abs(point.imag)
    ratio = min(x, y) / max(x, y, 1e-12)
    square = ratio * ratio
    angle = ratio * (0.999214 + square * (-0.321175 + square * (0.146264 - 0.038986 * square)))
    angle = math.pi / 2 - angle if y > x else angle
    return math.copysign(math.pi - angle if point.real < 0 else angle, point.imag)


@kernel
def _vote(
    ranges: Floats, on_people: Flags, first: int, last: int, distance: float, tolerance: float
) -> tuple[float, bool]:
    """One scan's vote on a spot, from the beams about it, and whether they all had an echo."""
    free, echoed, occupied = True, True, False
    for beam in range(first, last + 1):
        beyond = ranges[beam] - distance
        if abs(beyond) <= tolerance:
            if not on_people[beam]:
                return -SOLID_VOTE, True
            occupied = True
        free &= not beyond < 0
        echoed &= beyond < math.inf
    return (1.0, True) if occupied else (1.0 if free else 0.0, echoed)


@kernel
def _poll(
    kept: Rows,
    old_ranges: Floats,
    on_people: Flags,
    t: float,
    scanner: complex,
    facing: complex,
    ranges: Floats,
    points: Points,
    reach: float,
    novelty: Floats,
) -> None:
    free, solid = np.zeros(len(points)), np.zeros(len(points))
    oldest = 0.0
    for old in kept:
        oldest = max(oldest, (t - old["t"]) * (old["count"] > 0))
    for k in range(len(kept)):
        old, beams, flags = kept[k], old_ranges[k], on_people[k]
        moved = min((abs(old["position"] - scanner) + abs(old["facing"] - facing)) / MOVED, 1.0)
        # From one viewpoint a fixture is in the old scans too; a dawdler is only in the latest.
        credit = 1.0 if moved >= 1 or oldest < 2 * DAWDLE or t - old["t"] > DAWDLE else 0.0
        last, per_radian = old["count"] - 1, 1 / old["step"]
        for i in range(len(points) if last >= 0 else 0):
            if not ranges[i] < math.inf or solid[i] >= SETTLED:
                continue
            seen = (points[i] - old["position"]) * old["facing"].conjugate()
            distance = math.sqrt(seen.real * seen.real + seen.imag * seen.imag)
            beam = _bearing(seen) * per_radian + last / 2
            if not -0.5 < beam < last + 0.5:
                continue
            slack = moved * (POSE_TOLERANCE + TURN_TOLERANCE * distance)
            window = (SIDE_TOLERANCE + slack) / distance * per_radian + 0.5
            window = min(max(window, moved), WIDEST_WINDOW)
            low, high = max(math.ceil(beam - window), 0), min(int(beam + window), last)
            vote, echoed = _vote(beams, flags, low, high, distance, RANGE_TOLERANCE + slack / 2)
            if not echoed:  # which says nothing of a spot that may have been out of range
                in_range = moved < 1 or distance < SURE_REACH * reach
                vote *= SILENT_VOTE * in_range
            free[i] += max(vote, 0.0)
            solid[i] += credit * max(-vote, 0.0)
    for i in range(len(points)):
        votes = min(free[i], MOST_FREE)
        novelty[i] = (votes - solid[i]) / (votes + solid[i] + DOUBT)
