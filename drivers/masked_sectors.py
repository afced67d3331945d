"""Finds the sectors that a filter blanks with NaN, as it does those of the robot's own body."""

import math

import numpy as np
from numpy.typing import NDArray

DEGREES = 360
NEAREST, DEPTH_RATIO, DEPTHS = 0.1, 1.15, 48  # m, and the steps from there in which ranges count
MANY_DEPTHS = 6  # more than noise, mixed pixels or one passer-by can give
BORDER = 2  # degrees


class MaskedSectors:
    """A sector is masked if it has never echoed, though its border has at many depths.

    All that passed by there would have shown in open space too. One echo unmasks its direction.
    """

    def __init__(self) -> None:
        self._seen = np.zeros((DEGREES, DEPTHS), bool)
        self._is_masked = np.zeros(DEGREES, bool)

    def update(self, first: float, step: float, ranges: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Which beams of this scan are masked. Angles are in radians."""
        degrees = np.degrees(first + step * np.arange(len(ranges))).round().astype(int) % DEGREES
        nearest = np.full(DEGREES, math.inf, ranges.dtype)
        np.minimum.at(nearest, degrees, np.where(ranges > 0, ranges, math.inf))
        echoed = np.flatnonzero(nearest < math.inf)
        depths = np.log(nearest[echoed] / NEAREST) / math.log(DEPTH_RATIO)
        cells = echoed, depths.clip(0, DEPTHS - 1).astype(int)
        if not self._seen[cells].all():
            self._seen[cells] = True
            self._is_masked = _masked(self._seen.sum(axis=1))
        return np.asarray(self._is_masked[degrees])


def _masked(depths: NDArray[np.int64]) -> NDArray[np.bool_]:
    """From how many depths each degree has echoed at. The degree at a mask's edge is part of it."""
    echoed = np.flatnonzero(depths)
    after = echoed.searchsorted(np.arange(DEGREES))
    borders = echoed.take(after + np.arange(-BORDER, BORDER)[:, None], mode="wrap")
    inside = (depths == 0) & (depths[borders].max(axis=0) >= MANY_DEPTHS)
    return np.asarray(inside | np.roll(inside, 1) | np.roll(inside, -1))
