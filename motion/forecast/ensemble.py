"""Many walks that one person might take."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints, Points

# By the steps since a walk left. The last is enough that a stray or two cannot outweigh them all.
PRESENCE = np.array([1.0, 0.3, 0.12, 0.06])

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

    def presence(self) -> Floats:
        """Each walk's weight as (step, walk). Once it has left, it soon counts for little."""
        gone = np.arange(1, self.walks.shape[1] + 1)[:, None] - self.lengths
        return np.asarray(self.weights * PRESENCE.take(gone, mode="clip"))

    def left(self) -> Floats:
        steps = self.walks.shape[1]
        leaving = np.bincount(self.lengths, self.weights, steps + 1).cumsum()
        shares: Floats = leaving[:steps] / leaving[-1]
        return shares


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
