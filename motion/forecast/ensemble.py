"""Many walks that one person might take, and what they say together."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.trail import scaled, squared
from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints, Points

COVERAGE = 0.9
GONE_WEIGHT = 0.08  # of a walk that has left; enough that a stray or two cannot outweigh them all
MEDIAN_ROUNDS = 2
MEDIAN_SOFTNESS = 0.05  # m
MAX_SPEED_RATIO = 1.5  # of the centre to the fastest walk, so that it never leaps

COMPARE_EVERY = 3  # steps
CHANGE_EVIDENCE = 19.0  # chi-squared with two degrees of freedom
CHANGE_FLOOR = 0.3  # m; a smaller shift is no change
FEWEST_NEW = 12  # people, so that strays are no change
FEWEST_OLD = 6


class Ensemble(NamedTuple):
    """Walks start at the origin and have a point for each SAMPLE_PERIOD after that."""

    walks: Points  # (walk, step)
    weights: Floats
    lengths: Ints  # the steps that each walk takes before it leaves the mapped area

    @classmethod
    def of(cls, walks: Points, steps: int) -> Self | None:
        """Equally likely walks, each NaN once it has left, carried straight on to `steps`."""
        lengths = np.isfinite(walks[:, :steps]).cumprod(axis=1).sum(axis=1)
        walks, lengths = walks[lengths > 0], lengths[lengths > 0]
        if not len(walks):
            return None
        moves = np.diff(walks, prepend=0)
        whole = np.take_along_axis(moves, np.minimum(np.arange(steps), lengths[:, None] - 1), 1)
        lengths[lengths == walks.shape[1]] = steps
        return cls(whole.cumsum(axis=1), np.ones(len(walks)), lengths)

    def only(self, chosen: NDArray[np.bool_]) -> Self:
        kept = chosen.nonzero()[0]
        return type(self)(self.walks.take(kept, axis=0), self.weights[kept], self.lengths[kept])

    def since_last_change(self) -> Self:
        """Of walks that come newest first, drop those from before people changed their ways."""
        count = _newest_of_a_kind(self.walks)
        return type(self)(self.walks[:count], self.weights[:count], self.lengths[:count])

    def centre(self) -> Points:
        """The geometric median, at each step, of those who are still there."""
        return _centre(*self)

    def spread(self, path: Points, steps: Ints) -> Floats:
        """The radius about a path that holds nine in ten of those who are still there."""
        return _spread(*self, path, steps)

    def left(self) -> Floats:
        steps = self.walks.shape[1]
        leaving = np.bincount(self.lengths, self.weights, steps + 1).cumsum()
        shares: Floats = leaving[:steps] / leaving[-1]
        return shares


@kernel
def _centre(walks: Points, weights: Floats, lengths: Ints) -> Points:
    """Weiszfeld's iteration, which each step starts by moving as the walks near it moved."""
    path, points = np.empty(walks.shape[1], np.complex128), np.zeros(len(walks), np.complex128)
    pulls, shares, centre = weights.copy(), weights.copy(), 0j
    for step in range(len(path)):
        before, move, total, fastest = centre, 0j, 0.0, 0.0
        for walk in range(len(walks)):
            own, points[walk] = walks[walk, step] - points[walk], walks[walk, step]
            shares[walk] = weights[walk] * (1.0 if step < lengths[walk] else GONE_WEIGHT)
            move, total = move + scaled(own, pulls[walk]), total + pulls[walk]
            fastest = max(fastest, squared(own))
        centre += scaled(move, 1 / total)
        for _ in range(MEDIAN_ROUNDS):
            for walk in range(len(walks)):  # apart from the sums, so that it vectorises
                distance = math.sqrt(squared(points[walk] - centre) + MEDIAN_SOFTNESS**2)
                pulls[walk] = shares[walk] / distance
            moment, total = 0j, 0.0
            for walk in range(len(walks)):
                moment, total = moment + scaled(points[walk], pulls[walk]), total + pulls[walk]
            centre = scaled(moment, 1 / total)
        allowed = MAX_SPEED_RATIO * math.sqrt(fastest / (squared(centre - before) + 1e-12))
        centre = path[step] = before + scaled(centre - before, min(allowed, 1.0))
    return path


@kernel
def _spread(walks: Points, weights: Floats, lengths: Ints, path: Points, steps: Ints) -> Floats:
    """Peel off the furthest walks, since they are few."""
    radii, distances = np.empty(len(steps)), np.empty(len(walks))
    shares = np.empty(len(walks))
    for index, step in enumerate(steps):
        outside = 0.0
        for walk in range(len(walks)):
            distances[walk] = squared(walks[walk, step] - path[step])
            shares[walk] = weights[walk] * (1.0 if step < lengths[walk] else GONE_WEIGHT)
            outside += (1 - COVERAGE) * shares[walk]
        for _ in range(len(walks)):
            furthest, distance = 0, -1.0
            for walk in range(len(walks)):
                if distances[walk] > distance:
                    furthest, distance = walk, distances[walk]
            radii[index], distances[furthest] = math.sqrt(distance), -1.0
            outside -= shares[furthest]
            if outside < 0:
                break
    return radii


@kernel
def _newest_of_a_kind(walks: Points) -> int:
    """The split into newer and older walks that Hotelling's test finds plainest, if any is."""
    count = len(walks)
    split, strongest = count, CHANGE_EVIDENCE
    for step in range(COMPARE_EVERY, walks.shape[1], COMPARE_EVERY):
        mean, xx, xy, yy = 0j, CHANGE_FLOOR**2, 0.0, CHANGE_FLOOR**2
        for walk in range(count):
            mean += walks[walk, step] * (1 / count)
        for walk in range(count):
            x, y = (walks[walk, step] - mean).real, (walks[walk, step] - mean).imag
            xx, xy, yy = xx + x * x / count, xy + x * y / count, yy + y * y / count
        lead = 0j
        for newer in range(1, count - FEWEST_OLD + 1):
            lead += walks[newer - 1, step] - mean
            x, y = lead.real, lead.imag
            evidence = (yy * x * x - 2 * xy * x * y + xx * y * y) * count
            evidence /= (xx * yy - xy * xy) * newer * (count - newer)
            if newer >= FEWEST_NEW and evidence > strongest:
                split, strongest = newer, evidence
    return split
