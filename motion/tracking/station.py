"""Whether a scanner whose pose never changes is still where it was, going by its view.

Views are compared in metres of surface, so that something close by, which fills many beams, counts
for no more than its size.
"""

import math
from enum import Enum, auto

import numpy as np

from trodden.motion.records import Floats
from trodden.motion.tracking.sweep import Flags, Sweep

BEAMS = 1024  # every scan is resampled to this many
PERIOD = 0.45  # s between comparisons
NO_ECHO = 1e6  # m
LONGEST_PATCH = 0.2  # m of surface that one beam can stand for
TOLERANCE = 0.12  # m within which a range is unchanged
STEADY_AFTER = 0.8  # s at one range
FURNISHED_AFTER = 30.0  # s at a new range, which then belongs to the usual view
STEADY_SHARE = 0.6  # of the surface in view, to show that the scanner is at rest
PROBATION = 60  # comparisons for which a shaken scanner must keep showing that
STRAY_RETURNS = 0.3  # m of surface
FEW_PEOPLE = 1.5  # m of surface
LARGEST_TROLLEY = 6.0  # m of surface, counting both where it was and where it is
REMNANT = 0.2  # of what has gone; so little may seem to remain by chance
UPHEAVAL = 0.5  # of what remains; more change than this is another view


class Standing(Enum):
    IN_PLACE = auto()
    MOVING = auto()
    DISPLACED = auto()  # at rest somewhere else


class Station:
    def __init__(self) -> None:
        self._displaced = self._suspect = False
        self._probation = 0  # comparisons at rest that are still owed
        self._at_rest = False  # whether most of the view is steady
        self._usual = np.full(BEAMS, math.nan)
        self._latest, self._since = np.full(BEAMS, math.nan), np.zeros(BEAMS)
        self._compared_at = -math.inf

    @property
    def standing(self) -> Standing:
        if not self._at_rest and (self._displaced or self._probation):
            return Standing.MOVING
        return Standing.DISPLACED if self._displaced else Standing.IN_PLACE

    def shake(self) -> None:
        """The walls have slipped. Clutter may hide further slips, so a stop needs its own proof."""
        self._probation = PROBATION
        self.suspect()

    def suspect(self) -> None:
        """The scanner may have moved unseen."""
        self._suspect, self._at_rest = True, False
        self._latest[:], self._compared_at = math.nan, -math.inf

    def adopt(self) -> None:
        """Take the present view for the usual one."""
        self._displaced, self._usual = False, np.full(BEAMS, math.nan)

    def watch(self, sweep: Sweep) -> None:
        if sweep.t - self._compared_at < PERIOD:
            return
        self._compared_at = sweep.t
        ranges = np.minimum(sweep.ranges[np.arange(BEAMS) * len(sweep.ranges) // BEAMS], NO_ECHO)
        changed = ~(np.abs(ranges - self._latest) < TOLERANCE)
        self._latest[changed], self._since[changed] = ranges[changed], sweep.t
        held = sweep.t - self._since
        self._judge(ranges, held > STEADY_AFTER, sweep.step * len(sweep.ranges) / BEAMS)
        if not (self._displaced or self._suspect):
            lasting = held > np.where(np.isnan(self._usual), STEADY_AFTER, FURNISHED_AFTER)
            self._usual[lasting] = self._latest[lasting]

    def _judge(self, ranges: Floats, steady: Flags, step: float) -> None:
        now, then = _patches(ranges, step), _patches(self._usual, step)
        beyond = ranges - self._usual
        unchanged, nearer = np.abs(beyond) < TOLERANCE, beyond < -TOLERANCE
        same, gone, new = then @ unchanged, then @ (beyond > TOLERANCE), now @ nearer
        change = gone + now @ (nearer & steady)
        self._at_rest = bool(steady.any() and now @ steady >= STEADY_SHARE * now.sum())

        uprooted = min(gone, new) > FEW_PEOPLE and same < REMNANT * gone
        if uprooted or (self._suspect and change > max(LARGEST_TROLLEY, UPHEAVAL * same)):
            self._displaced = True
        elif self._displaced and self._at_rest:
            vacated = FEW_PEOPLE < gone < LARGEST_TROLLEY and new < STRAY_RETURNS
            self._displaced = not (vacated or change < UPHEAVAL * same)
            if vacated:  # the view was of nothing but people, and they have left
                self._usual[~unchanged] = math.nan
        if self._at_rest:
            self._suspect, self._probation = False, max(self._probation - 1, 0)


def _patches(ranges: Floats, step: float) -> Floats:
    """The metres of surface that each beam stands for."""
    return np.where(ranges < NO_ECHO, np.minimum(ranges * step, LONGEST_PATCH), 0.0)
