"""Scans that would show an empty room, whoever was in it."""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats
from trodden.motion.scans.beams import LocalScan

COVER = 0.3  # m; a scanner whose beams nearly all end so near is covered
NEARLY_ALL = 0.9
LONGEST_DROPOUT = 8  # beams; so near, a scanner loses many echoes, but not whole sectors
IMPLAUSIBLE = 100.0  # m; most echoes are beyond this only if they are not in metres
FROZEN_AFTER = 1.0  # s; noise alone changes a real scan
EXACT = 0.0008  # m; a noiseless range is so near the line through its neighbours, even if rounded
FEWEST_DISTINCT = 5  # ranges; fewer may be a driver's codes for no echo


class FaultDetector:
    """One for each scanner."""

    def __init__(self) -> None:
        self.changed_at = -math.inf  # when the last scan came that was surely measured anew
        self.has_echoed = False  # until it has, a scanner that is dead looks like open ground
        self._previous = self._earlier = b""  # the last two scans that differed
        self._is_noiseless: bool | None = None  # of the previous one, once it has been repeated

    def check(self, t: float, raw: Floats, scan: LocalScan) -> str | None:
        """The code of the problem with a scan, if it has one."""
        content = raw.tobytes()
        if content != self._previous or t < self.changed_at:
            self._earlier, self._previous = self._previous, content
            self.changed_at, self._is_noiseless = t, None
        elif self._is_noiseless is None:
            self._is_noiseless = _is_exact(scan) or _is_partly_same(raw, self._earlier)
        if self._is_noiseless:
            self.changed_at = t  # a simulator repeats itself whenever nothing moves
        usable, near, echoes, implausible = _count(raw, scan.ranges)
        self.has_echoed |= echoes > 0
        if 2 * implausible > echoes and _is_varied(raw[raw > IMPLAUSIBLE]):
            return "wrong_unit"
        if near >= NEARLY_ALL * usable:
            return "blind"
        return "frozen" if t - self.changed_at > FROZEN_AFTER and _is_varied(raw) else None


def _is_exact(scan: LocalScan) -> bool:
    """Whether most returns lie on straight lines, along which 1 / r is a sinusoid of the angle."""
    inverse = 1 / np.where(scan.ranges < math.inf, scan.ranges, math.nan)
    errors = abs(2 * math.cos(scan.step) / (inverse[:-2] + inverse[2:]) - scan.ranges[1:-1])
    return bool(np.count_nonzero(errors < EXACT) >= 2 / 3 * np.isfinite(errors).sum())


def _is_partly_same(ranges: Floats, earlier: bytes) -> bool:
    """Whether the last change left nearly every echo just as it was, which noise would not."""
    if len(earlier) != ranges.nbytes:
        return False
    echoed = np.isfinite(ranges)
    return bool(
        np.count_nonzero((np.frombuffer(earlier) == ranges) & echoed) > NEARLY_ALL * echoed.sum()
    )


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
