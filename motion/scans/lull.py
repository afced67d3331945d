"""Whether a scan shows anything that the last few, which had nobody in them, did not.

It is the cheap test that lets a parked scanner in an empty room search its scans less often.
"""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Flags, Floats
from trodden.motion.scans.background import TOLERANCE

DEPTH = 8  # scans, so that a beam may flicker between an edge and what is behind it
DROPOUTS = 0.03  # of the beams, that may lose their echoes by chance
NO_MATCH = -1.0  # in place of a range
NO_SCANS = np.zeros((0, 0))


class Lull:
    def __init__(self) -> None:
        self._known = NO_SCANS  # the ranges of each, the latest first

    def end(self) -> None:
        self._known = NO_SCANS

    def extend(self, ranges: Floats, is_new: Flags) -> None:
        """By a scan that had nobody in it. Returns that are new stay news, whatever they are."""
        earlier = self._known[: DEPTH - 1] if self._known.shape[1] == len(ranges) else ()
        self._known = np.array([np.where(is_new, NO_MATCH, ranges), *earlier])

    def explains(self, ranges: Floats) -> bool:
        return _explains(self._known, ranges)


@kernel
def _explains(known: Floats, ranges: Floats) -> bool:
    if known.shape[1] != len(ranges):
        return False
    lost = 0
    for beam, distance in enumerate(ranges):
        has_echo, is_known = distance < math.inf, False
        for before in known[:, beam]:
            is_known |= abs(before - distance) < TOLERANCE[1] if has_echo else not before < math.inf
        if has_echo and not is_known:
            return False
        lost += not is_known
    return lost <= DROPOUTS * len(ranges)
