"""Spaces writes out by their size, to spare a robot's flash."""

import math
from typing import NamedTuple

MB_A_DAY = 1e6 / 86_400  # bytes a second


class Limit(NamedTuple):
    rate: float  # bytes a second
    least_wait: float = 0.0  # s
    burst: float = 0.0  # bytes that may be written ahead of the rate


class Limits(NamedTuple):
    """For when nobody has been seen since the last write, and when somebody has."""

    quiet: Limit
    busy: Limit
    is_whole: bool = False  # so a write costs as much when quiet as it did when busy


# In all, under 100 MB a day when quiet. When busy, the log has what the others leave of 1,500.
LOG = Limits(Limit(10 * MB_A_DAY), Limit(math.inf))
TABLES = Limits(Limit(25 * MB_A_DAY, least_wait=900), Limit(450 * MB_A_DAY, least_wait=300))
SHARE = Limits(Limit(20 * MB_A_DAY), Limit(250 * MB_A_DAY, burst=10e6), is_whole=True)


class Pace:
    """Says when the next write is due. `seen` is any count that rises while people are seen."""

    def __init__(self, limits: Limits, now: float, seen: int) -> None:
        self._limits, self._seen = limits, seen
        self._quiet_due = now + limits.quiet.least_wait
        self._busy_due = now + limits.busy.least_wait
        self._paid_at = now  # when all that was written will be within the busy rate

    def is_due(self, now: float, seen: int) -> bool:
        return now >= (self._quiet_due if seen == self._seen else self._busy_due)

    def spend(self, size: int, now: float, seen: int) -> None:
        """`size` bytes were written, which hold all up to `seen`."""
        quiet, busy, is_whole = self._limits
        rate = quiet.rate if is_whole or seen == self._seen else busy.rate
        self._paid_at = max(self._paid_at, now) + size / busy.rate
        self._busy_due = max(self._paid_at - busy.burst / busy.rate, now + busy.least_wait)
        self._quiet_due = max(self._paid_at, now + size / rate, now + quiet.least_wait)
        self._seen = seen
