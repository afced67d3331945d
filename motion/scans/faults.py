"""Scans that would show an empty room, whoever was in it."""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats

COVER = 0.3  # m; a scanner whose beams nearly all end so near is covered
NEARLY_ALL = 0.9
LONGEST_DROPOUT = 8  # beams; so near, a scanner loses many echoes, but not whole sectors
IMPLAUSIBLE = 100.0  # m; most echoes are beyond this only if they are not in metres
FROZEN_AFTER = 1.0  # s; noise alone changes a real scan
FEWEST_DISTINCT = 5  # ranges; fewer may be a driver's codes for no echo


class FaultDetector:
    """One for each scanner."""

    def __init__(self) -> None:
        self.changed_at = -math.inf  # when a scan last differed from the one before
        self._previous = b""

    def check(self, t: float, raw: Floats, cleaned: Floats) -> str | None:
        """The code of the problem with a scan, if it has one."""
        content = raw.tobytes()
        if content != self._previous or t < self.changed_at:
            self.changed_at, self._previous = t, content
        usable, near, echoes, implausible = _count(raw, cleaned)
        if 2 * implausible > echoes and _is_varied(raw[raw > IMPLAUSIBLE]):
            return "wrong_unit"
        if near >= NEARLY_ALL * usable:
            return "blind"
        return "frozen" if t - self.changed_at > FROZEN_AFTER and _is_varied(raw) else None


def _is_varied(ranges: Floats) -> bool:
    return len(np.unique(ranges)) >= FEWEST_DISTINCT


@kernel
def _count(raw: Floats, cleaned: Floats) -> tuple[int, int, int, int]:
    usable = near = gap = echoes = implausible = 0
    for distance in cleaned:
        usable += distance > 0
        if distance < COVER:
            near, gap = near + 1 + gap * (gap <= LONGEST_DROPOUT), 0
        gap += distance >= COVER
    for distance in raw:
        echoes += 0 < distance < math.inf
        implausible += IMPLAUSIBLE < distance < math.inf
    return usable, near, echoes, implausible
