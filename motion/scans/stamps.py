"""Tells one wild stamp from a gap or a step of the clock, by waiting for the next."""

import math
from typing import Generic, TypeVar

T = TypeVar("T")

LEAST_TOLERANCE = 0.6  # s from the newest stamp, or three scans if that is longer


class StampFilter(Generic[T]):
    """One for each scanner."""

    def __init__(self) -> None:
        self.period = 0.0  # s between scans, smoothed
        self.dropped = 0
        self.stepped_back = False  # whether the last item showed that the clock has
        self._newest = math.nan
        self._suspect: tuple[float, T] | None = None

    @property
    def tolerance(self) -> float:
        return max(LEAST_TOLERANCE, 3 * self.period)

    def admit(self, t: float, item: T) -> list[T]:
        """The items that may now be used, in order."""
        admitted, suspect, self._suspect = [], self._suspect, None
        self.stepped_back = False
        if suspect and 0 < abs(t - suspect[0]) < abs(t - self._newest):
            self._advance(abs(t - suspect[0]))
            self.stepped_back = suspect[0] < self._newest
            admitted, self._newest = [suspect[1]], suspect[0]
        elif suspect:
            self.dropped += 1
        if abs(t - self._newest) >= self.tolerance:
            self._suspect = t, item
            return admitted
        if not t <= self._newest:
            self._advance(0.0 if math.isnan(self._newest) else t - self._newest)
            self._newest = t
        return [*admitted, item]

    def _advance(self, gap: float) -> None:
        self.period += (min(gap, 1.0) - self.period) / 10
