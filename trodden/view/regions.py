"""Gaussians as ellipses."""

import math
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

SHARE = 0.9


class Gaussian(NamedTuple):
    weight: float
    x: float
    y: float
    xx: float
    xy: float
    yy: float

    @property
    def area(self) -> float:
        """Its weight divided by its peak density."""
        along, across, _ = axes(self.xx, self.xy, self.yy)
        return math.tau * along * across


def axes(xx: float, xy: float, yy: float) -> tuple[float, float, float]:
    """The standard deviations along and across a covariance's long axis, and its heading."""
    middle, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    along, across = math.sqrt(middle + spread), math.sqrt(max(middle - spread, 0.0))
    return along, across, math.atan2(2 * xy, xx - yy) / 2


def region(mixture: Iterable[Gaussian]) -> list[tuple[float, ...]]:
    """Ellipses that hold SHARE of a mixture, or more where they overlap: x, y, two radii, heading.

    Each Gaussian is cut at one density, `edge`, which leaves it its weight less `edge * area`.
    """
    densest = sorted((g for g in mixture if g.weight > 0), key=lambda g: g.area / g.weight)
    weights, areas = accumulate(g.weight for g in densest), accumulate(g.area for g in densest)
    edge = max((weight - SHARE) / area for weight, area in zip(weights, areas, strict=True))
    ellipses: list[tuple[float, ...]] = []
    for weight, x, y, *covariance in densest:
        along, across, heading = axes(*covariance)
        if (height := weight / (math.tau * along * across * edge)) > 1:
            sigmas = math.sqrt(2 * math.log(height))
            ellipses.append((x, y, sigmas * along, sigmas * across, heading))
    return ellipses
