"""Notices a scanner that moves under a still pose, where no wall shows it.

Pillars then seem to be people who all keep one rigid formation. Real people may do so too, but
they show legs, or have arrived from elsewhere, or pass things that stay put.
"""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points, Rows
from trodden.motion.tracking.background import FIXTURE, Background
from trodden.motion.tracking.sweep import Sweep

PERIOD = 0.2  # s between looks
FEWEST = 3  # things in a formation
MOST = 32  # things looked at
LEGS_SHARE = 0.2  # of its life; a thing seen as a pair for longer is no pillar
FEWEST_RESIDENTS = 2  # things that were there all along
MAJORITY = 0.6  # of the things that have moved
STRETCH = 0.6  # m that they move between verdicts
LONGEST_STRETCH = 10.0  # s
SPREAD = 3.0  # m; a party of friends is no longer than this
RIGIDITY = 0.1  # m by which a thing may leave its place in the formation
CLEARANCE = 0.25  # m of free space about a spot, to show that no fixture is there
FEWEST_WITNESSES = 5  # returns
SHORTEST_DOUBT = 2.5  # s for which a verdict stands
DOUBT_IN_STRETCHES = 3.0  # or longer, if the drift is slow

WAY = np.dtype([("start", "<c16"), ("end", "<c16"), ("origin", "<c16"), ("born", "<f8")])


class Drift:
    def __init__(self) -> None:
        self.noticed = False
        self._ways = np.zeros(MOST, WAY)
        self._began = self._looked_at = self._doubt_until = -math.inf

    @staticmethod
    def warm_up() -> None:
        """Compile the kernel that only a crowd would reach."""
        _is_scenery(np.zeros(0, WAY), 0j, 0j, 1.0, np.zeros(0), np.zeros(0, complex), np.zeros(0))

    def watch(self, sweep: Sweep, novelty: Floats, tracks: Rows, background: Background) -> None:
        """Give a verdict whenever enough things have moved by a stretch."""
        if sweep.t - self._looked_at < PERIOD:
            return
        self._looked_at, taken = sweep.t, sweep.t - self._began
        count, renewed = _follow(tracks, sweep.t, taken > LONGEST_STRETCH, self._ways)
        if renewed:
            self._began = sweep.t
        if count and self._is_drift(self._ways[:count], sweep, novelty, background):
            self._doubt_until = sweep.t + max(SHORTEST_DOUBT, DOUBT_IN_STRETCHES * taken)
        self.noticed = sweep.t < self._doubt_until

    def _is_drift(self, ways: Rows, sweep: Sweep, novelty: Floats, background: Background) -> bool:
        view = sweep.place.position, sweep.facing, sweep.step, sweep.ranges, sweep.points
        if not _is_scenery(ways, *view, novelty):
            return False
        if self._doubt_until > -math.inf:  # new pillars come into view once it is under way
            return True
        arrivals = sum(background.arrived(way["origin"], way["born"], sweep) for way in ways)
        return len(ways) - arrivals >= FEWEST_RESIDENTS


@kernel
def _follow(tracks: Rows, t: float, overdue: bool, ways: Rows) -> tuple[int, bool]:
    """List the ways of legless things, once a stretch is done. Also says if a new one begins."""
    count = far = followed = 0
    for track in tracks:
        legless = track["on_legs"] <= LEGS_SHARE * (t - track["born"])
        distance = abs(track["place"] - track["milestone"])
        if legless and t - track["seen_at"] < PERIOD and not math.isnan(distance):
            followed += 1
            if distance > STRETCH / 2 and count < len(ways):
                way = ways[count]
                way["start"], way["end"] = track["milestone"], track["place"]
                way["origin"], way["born"] = track["origin"], track["born"]
                count, far = count + 1, far + (distance > STRETCH)
    renewed = far >= FEWEST or followed < FEWEST or overdue
    if renewed:
        for track in tracks:
            track["milestone"] = track["place"]
    return count if far >= FEWEST else 0, renewed


@kernel
def _formation(ways: Rows) -> tuple[int, complex, complex]:
    """The rigid motion that most of `ways` share: how many do, its shift, and its spin."""
    best, best_length, best_shift, best_spin = 0, 0.0, 0j, 1 + 0j
    for i, one in enumerate(ways):
        for other in ways[:i]:
            before, after = one["start"] - other["start"], one["end"] - other["end"]
            length = abs(before)
            if length < SPREAD or abs(abs(after) - length) > RIGIDITY:
                continue
            spin = after * before.conjugate() * (1 / (abs(after) * length))
            shift, count = one["end"] - spin * one["start"], 0
            for way in ways:
                count += abs(shift + spin * way["start"] - way["end"]) < RIGIDITY
            if count > best or (count == best and length > best_length):
                best, best_length, best_shift, best_spin = count, length, shift, spin
    return best, best_shift, best_spin


@kernel
def _is_empty(spot: complex, ranges: Floats, step: float) -> bool:
    """Whether `spot`, as seen from the scanner, is plainly in free space."""
    distance, beam = abs(spot), math.atan2(spot.imag, spot.real) / step + len(ranges) / 2
    window = CLEARANCE / (distance * step) + 1
    if not window <= beam < len(ranges) - window:
        return False
    empty = True
    for i in range(int(beam - window), int(beam + window) + 1):
        empty &= ranges[i] > distance + CLEARANCE
    return empty


@kernel
def _is_scenery(
    ways: Rows,
    scanner: complex,
    facing: complex,
    step: float,
    ranges: Floats,
    points: Points,
    novelty: Floats,
) -> bool:
    """Whether most `ways` are one motion, which the fixtures could be sharing unseen."""
    count, shift, spin = _formation(ways)
    if count < FEWEST or count < MAJORITY * len(ways):
        return False
    witnesses = 0
    for i, point in enumerate(points):
        if novelty[i] < FIXTURE:
            for spot in (shift + spin * point, (point - shift) * spin.conjugate()):
                witnesses += _is_empty((spot - scanner) * facing.conjugate(), ranges, step)
    return witnesses < FEWEST_WITNESSES
