"""Many paths that one person might take."""

from typing import NamedTuple, Self

import numpy as np

from trodden.motion.jit import kernel, kernel_fastmath
from trodden.motion.records import Floats, Ints, Points

# By the steps since a path left. The last is enough that a stray or two cannot outweigh them all.
PRESENCE = np.array([1.0, 0.25, 0.11])

COMPARE_EVERY = 3  # steps
CHANGE_EVIDENCE = 19.0  # chi-squared with two degrees of freedom
CHANGE_FLOOR = 0.3  # m; a smaller shift is no change
FEWEST_NEW = 12  # people, so that strays are no change
FEWEST_OLD = 6


class Ensemble(NamedTuple):
    """Paths start at the origin and have a point for each SAMPLE_PERIOD after that."""

    paths: Points  # (path, step)
    weights: Floats
    lengths: Ints  # the steps that each path takes before it leaves the mapped area

    def since_last_change(self) -> Self:
        """Of paths that come newest first, drop those from before people changed their ways."""
        count = _newest_of_a_kind(self.paths)
        return type(self)(self.paths[:count], self.weights[:count], self.lengths[:count])


@kernel
def by_step(ensemble: Ensemble) -> tuple[Points, Floats]:
    """The paths and their weights, as (step, path). One that has left soon counts for little."""
    paths, weights, lengths = ensemble
    size = paths.shape[1], len(paths)
    points, presence = np.empty(size, np.complex128), np.empty(size)
    for step in range(len(points)):
        for path in range(len(paths)):
            gone = min(max(step + 1 - lengths[path], 0), len(PRESENCE) - 1)
            points[step, path] = paths[path, step]
            presence[step, path] = weights[path] * PRESENCE[gone]
    return points, presence


@kernel
def share_left(ensemble: Ensemble) -> Floats:
    """By each step."""
    left = np.zeros(ensemble.paths.shape[1] + 1)
    for path, length in enumerate(ensemble.lengths):
        left[length] += ensemble.weights[path]
    for step in range(1, len(left)):
        left[step] += left[step - 1]
    shares: Floats = left[:-1] / left[-1]
    return shares


@kernel_fastmath
def _newest_of_a_kind(paths: Points) -> int:
    """The split into newer and older paths that Hotelling's test finds plainest, if any is."""
    count = len(paths)
    split, strongest = count, CHANGE_EVIDENCE
    if count < FEWEST_NEW + FEWEST_OLD:
        return count
    for step in range(COMPARE_EVERY, paths.shape[1], COMPARE_EVERY):
        mean, xx, xy, yy = 0j, CHANGE_FLOOR**2, 0.0, CHANGE_FLOOR**2
        for path in range(count):
            mean += paths[path, step] * (1 / count)
        for path in range(count):
            x, y = (paths[path, step] - mean).real, (paths[path, step] - mean).imag
            xx, xy, yy = xx + x * x / count, xy + x * y / count, yy + y * y / count
        lead = 0j
        for newer in range(1, count - FEWEST_OLD + 1):
            lead += paths[newer - 1, step] - mean
            x, y = lead.real, lead.imag
            evidence = (yy * x * x - 2 * xy * x * y + xx * y * y) * count
            evidence /= (xx * yy - xy * xy) * newer * (count - newer)
            if newer >= FEWEST_NEW and evidence > strongest:
                split, strongest = newer, evidence
    return split
