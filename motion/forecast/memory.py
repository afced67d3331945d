"""The route memory: samples of where people walked, each linked to the next of its stretch."""

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast import spatial_index
from trodden.motion.forecast.ensemble import Ensemble
from trodden.motion.forecast.neighbours import neighbours_of
from trodden.motion.forecast.rollout import follow
from trodden.motion.forecast.spatial_index import (
    CELL_DEPTH,
    HEAD,
    NONE,
    PENDING,
    SAMPLE,
    STRIDE,
    Bucket,
    Sample,
)
from trodden.motion.forecast.trail import SMOOTHERS, TRAIL_LENGTH, likeness_of
from trodden.motion.records import Ints, Points

FIRST_CAPACITY = 1024  # slots
GROWTH = 1.5
SPARE_SHARE = 1 / 8  # of the slots, the least that making room leaves free
MAX_LOAD = 0.8  # of the hash table, even if each sample had a cell of its own


class RouteMemory:
    """Samples sit in slots and never move, so that saving writes little."""

    count: int  # of samples
    _free: Ints
    _tables: tuple[
        NDArray[Sample], NDArray[Bucket], NDArray[np.int32]
    ]  # the samples, and their index's `heads` and `older`

    def __init__(self, samples: NDArray[Sample], max_samples: int) -> None:
        self.samples = samples
        self._max_samples = max_samples
        self._last_serial = int(samples["serial"].max(initial=0))
        self._last_passer = int(samples["passer"].max(initial=0))
        samples["next"][samples["next"] == PENDING] = NONE
        self._index()

    @property
    def used(self) -> Ints:
        return np.flatnonzero(self.samples["serial"])

    def check(self) -> None:
        kept = self.samples[self.used]
        if not all(np.isfinite(kept[field]).all() for field in ("position", "quick", "steady")):
            raise ValueError("a remembered sample is not finite")
        following = kept["next"][kept["next"] >= 0]
        if (following >= len(self.samples)).any() or not self.samples["serial"][following].all():
            raise ValueError("a remembered route leads to a sample that does not exist")

    def new_passer(self) -> int:
        self._last_passer += 1
        return self._last_passer

    def add(self, passer: int, end: int, points: Points) -> int:
        """Carry a passer's route on from the slot `end`, or start it at NONE. Returns its end.

        The points begin with the whole trail of the first new sample.
        """
        count = (len(points) - TRAIL_LENGTH) // STRIDE + 1
        if len(self._free) < count:
            self._make_room()
        slots, self._free = self._free[:count], self._free[count:]
        self.link(passer, end, slots[0])
        spatial_index.write_samples(
            self.samples, slots, points, SMOOTHERS, self._last_serial + 1, passer
        )
        spatial_index.file_samples(*self._tables, slots)
        self._last_serial += count
        self.count += count
        return int(slots[-1])

    def link(self, passer: int, end: int, following: int) -> None:
        """Say what follows a passer's last sample, unless that has been thinned away."""
        if end != NONE and self.samples["passer"][end] == passer:
            self.samples["next"][end] = following

    def recall(self, trail: Points, steps: int) -> Ensemble | None:
        """What those who passed as this person does did next, or None if nobody has."""
        person = likeness_of(trail)
        starts, weights = neighbours_of(*self._tables, person)
        walks = np.empty((len(starts), steps), complex)
        lengths = follow(*self._tables, person, starts, walks)
        ensemble = Ensemble(walks, weights, lengths).only(lengths != PENDING)
        return ensemble.since_last_change() if len(ensemble.walks) else None

    def ways_to_trodden(self, points: Points) -> Points:
        return spatial_index.ways_to_trodden(*self._tables, points)

    def move(self, shift: complex, rotation: complex) -> None:
        used = self.used
        for field in ("position", "quick", "steady"):
            self.samples[field][used] *= rotation
        self.samples["position"][used] += shift
        self._index()

    def forget(self, bounds: tuple[float, float, float, float]) -> None:
        x, y = self.samples["position"].real, self.samples["position"].imag
        inside = (bounds[0] <= x) & (bounds[1] <= y) & (x <= bounds[2]) & (y <= bounds[3])
        self._drop(np.flatnonzero(inside))
        self._index()

    def _make_room(self) -> None:
        """Drop what newer samples have buried, deepest first, and grow if that is too little."""
        ranks = np.full(len(self.samples), NONE)
        spatial_index.rank_samples(*self._tables[1:], ranks)
        surplus = self.count - int(self._max_samples * (1 - SPARE_SHARE))
        dropped = np.flatnonzero(ranks >= CELL_DEPTH)
        if len(dropped) < surplus and self.count > self._max_samples * (1 - SPARE_SHARE / 2):
            dropped = np.lexsort((self.samples["serial"], -ranks))[:surplus]
        self._drop(dropped)
        size = len(self.samples)
        if self.count - len(dropped) >= size * (1 - SPARE_SHARE) and size < self._max_samples:
            grown = min(max(int(size * GROWTH), FIRST_CAPACITY), self._max_samples)
            self.samples = np.concatenate([self.samples, np.zeros(grown - size, SAMPLE)])
        self._index()

    def _drop(self, slots: Ints) -> None:
        self.samples[slots] = np.zeros((), SAMPLE)
        kept, following = self.samples["serial"] != 0, self.samples["next"]
        following[kept & (following >= 0) & ~kept[np.maximum(following, 0)]] = NONE

    def _index(self) -> None:
        used, serials = self.used, self.samples["serial"]
        self.count = len(used)
        self._free = np.flatnonzero(serials == 0)[: max(self._max_samples - self.count, 0)]
        buckets = 1 << int(len(self.samples) / MAX_LOAD).bit_length()
        heads = np.full(buckets, np.array((0, NONE), HEAD))
        self._tables = self.samples, heads, np.zeros(len(self.samples), np.int32)
        spatial_index.file_samples(*self._tables, used[np.argsort(serials[used], kind="stable")])
