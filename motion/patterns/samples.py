"""The route memory: samples of where people walked, each linked to the next of its stretch."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.ensemble import Ensemble
from trodden.motion.forgotten import Forgotten
from trodden.motion.patterns import spatial_index
from trodden.motion.patterns.following import follow
from trodden.motion.patterns.neighbours import neighbours_of
from trodden.motion.patterns.spatial_index import (
    CELL_DEPTH,
    NONE,
    ORIGIN_SHIFT,
    PENDING,
    SAMPLE,
    STRETCH_MASK,
    STRIDE,
    Index,
    Sample,
    index_of,
)
from trodden.motion.patterns.trail import SMOOTHERS, TRAIL_LENGTH, likeness_of
from trodden.motion.records import SAMPLE_PERIOD, Ints, Points
from trodden.motion.tables import Sheet, Table, Tables

FIRST_CAPACITY = 1024  # slots
GROWTH = 1.5
SPARE_SHARE = 1 / 8  # of the slots, the least that making room leaves free
HOUR = 3600.0  # s
SERIALS_PER_HOUR = 10**9

_VECTORS = {
    "position": ("x", "y"),
    "quick": ("quick_vx", "quick_vy"),
    "steady": ("steady_vx", "steady_vy"),
}
SAMPLES = Table(
    "samples",
    {"origin": int, "stretch": int, "step": int},
    {"serial": int, "time": float} | {name: float for pair in _VECTORS.values() for name in pair},
)
SAMPLE_VERSIONS = Table("sample_versions", {"origin": int}, {"serial": int})


class SampleSet:
    """Samples sit in slots and never move, so that saving writes little."""

    count: int  # of samples
    index: Index
    _free: Ints

    def __init__(self, tables: Tables, max_samples: int) -> None:
        self.samples, self._max_samples = _samples_of(tables, max_samples), max_samples
        stored = SAMPLE_VERSIONS.read(tables)
        # The last serial taken from each origin. It outlives the samples, so that none comes twice.
        self.versions = dict(zip(stored["origin"].tolist(), stored["serial"].tolist(), strict=True))
        self.origin = max(self.versions, default=0) + 1  # of what is added
        self.last_serial = max(self.versions.values(), default=0)
        self._last_stretch = int((self.samples["stretch"] & STRETCH_MASK).max(initial=0))
        self.revision = 0  # rises whenever the samples change
        self._relink()
        self._reindex()

    @property
    def used(self) -> Ints:
        return np.flatnonzero(self.samples["serial"])

    @property
    def latest(self) -> float:
        return float(self.samples["time"].max(initial=0))

    def sheets(self, share: bool = False) -> list[Sheet]:
        """A `share` tells only the hour of each sample."""
        samples = self.samples
        columns = {name: samples[name] for name in ("step", "serial", "time")}
        if share:
            columns["time"] = samples["time"] // HOUR * HOUR
        for field, (x, y) in _VECTORS.items():
            columns[x], columns[y] = samples[field].real, samples[field].imag
        stretch, origin = samples["stretch"][:, None].view("<i4").T
        return [
            SAMPLES.sheet(samples["serial"] != 0, origin=origin, stretch=stretch, **columns),
            SAMPLE_VERSIONS.sheet(origin=list(self.versions), serial=list(self.versions.values())),
        ]

    def check(self) -> None:
        last = np.zeros(max(self.versions, default=0) + 2, np.int64)
        last[list(self.versions)] = list(self.versions.values())
        origins = self.samples["stretch"] >> ORIGIN_SHIFT
        if (self.samples["serial"] > last.take(origins, mode="clip")).any():
            raise ValueError("a remembered sample is newer than its origin")

    def new_stretch(self) -> int:
        self._last_stretch += 1
        return self.origin << ORIGIN_SHIFT | self._last_stretch

    def add(self, stretch: int, end: int, points: Points, step: int, t: float) -> int:
        """Carry a stretch on from the slot `end`, or start it at NONE. Returns its new end.

        The points begin with the whole trail of the first new sample, which is its `step`th,
        at time `t`.
        """
        count = (len(points) - TRAIL_LENGTH) // STRIDE + 1
        if len(self._free) < count:
            self._make_room()
        slots, self._free = self._free[:count], self._free[count:]
        self.link(stretch, end, slots[0])
        # A Lamport clock: it orders one model's samples as learnt, and several robots' by the hour.
        serial = max(self.last_serial + 1, int(t // HOUR) * SERIALS_PER_HOUR)
        self.samples["time"][slots] = t + STRIDE * SAMPLE_PERIOD * np.arange(count)
        spatial_index.write_samples(self.samples, slots, points, SMOOTHERS, (serial, stretch, step))
        spatial_index.file_samples(self.index, slots)
        self.last_serial = self.versions[self.origin] = serial + count - 1
        self.count, self.revision = self.count + count, self.revision + 1
        return int(slots[-1])

    def link(self, stretch: int, end: int, following: int) -> None:
        """Say what follows a stretch's last sample, unless that has been thinned away."""
        if end != NONE and self.samples["stretch"][end] == stretch:
            self.samples["next"][end] = following

    def recall(self, trail: Points, steps: int) -> Ensemble | None:
        """What those who passed as this person does did next, or None if nobody has."""
        person = likeness_of(trail)
        starts, weights = neighbours_of(self.index, person)
        walks = np.empty((len(starts), steps), complex)
        lengths = follow(self.index, person, starts, walks)
        ensemble = Ensemble(walks, weights, lengths).only(lengths != PENDING)
        return ensemble.since_last_change() if len(ensemble.walks) else None

    def ways_to_trodden(self, points: Points) -> Points:
        return spatial_index.ways_to_trodden(self.index, points)

    def move(self, shift: complex, rotation: complex) -> None:
        used = self.used
        for field in _VECTORS:
            self.samples[field][used] *= rotation
        self.samples["position"][used] += shift
        self._reindex()

    def forget(self, bounds: tuple[float, float, float, float]) -> None:
        x, y = self.samples["position"].real, self.samples["position"].imag
        inside = (bounds[0] <= x) & (bounds[1] <= y) & (x <= bounds[2]) & (y <= bounds[3])
        self._drop(np.flatnonzero(inside))
        self._reindex()

    def erase(self, forgotten: Forgotten) -> None:
        until = forgotten.walks_until(self.samples["position"])
        self._drop(np.flatnonzero(self.samples["time"] < until))
        self._reindex()

    def merge(
        self, other: "SampleSet", origins: Mapping[int, int], forgotten: Forgotten, thin: bool
    ) -> NDArray[Sample]:
        """Add the other's samples that this one has never had, and return them.

        To `thin` is to drop buried samples rather than grow, as learning does.
        """
        new = np.concatenate([self.samples[:0], *self._take(other, origins)])
        new = new[new["time"] >= forgotten.walks_until(new["position"])]
        if len(new):
            kept = self._make_room_for(new, thin)
            self._grow(self.count + len(kept))
            self.samples[np.flatnonzero(self.samples["serial"] == 0)[: len(kept)]] = kept
            self._relink()
            self._reindex()
        return np.asarray(new)

    def _take(self, other: "SampleSet", origins: Mapping[int, int]) -> Iterator[NDArray[Sample]]:
        """Those that are later than this one's versions, which then move on."""
        theirs = other.samples["stretch"] >> ORIGIN_SHIFT
        for origin, version in other.versions.items():
            here = origins[origin]
            if version > (known := self.versions.get(here, 0)):
                self.versions[here], self.last_serial = version, max(self.last_serial, version)
                new = other.samples[(theirs == origin) & (other.samples["serial"] > known)]
                new["stretch"] = here << ORIGIN_SHIFT | new["stretch"] & STRETCH_MASK
                new["next"] = NONE
                yield new

    def _make_room_for(self, new: NDArray[Sample], thin: bool) -> NDArray[Sample]:
        """Thin the old samples and the new as one memory. Returns the new that are left."""
        total = self.count + len(new)
        if total <= (min(len(self.samples), self._max_samples) if thin else self._max_samples):
            return new
        both = np.concatenate([self.samples, new])
        ranks = _ranks(index_of(both))
        dropped = np.flatnonzero(ranks >= CELL_DEPTH)
        if total - len(dropped) > self._max_samples or not thin:
            surplus = total - int(self._max_samples * (1 - SPARE_SHARE))
            dropped = np.lexsort((both["serial"], -ranks))[:surplus]
        is_old = dropped < len(self.samples)
        self._drop(dropped[is_old])
        return np.delete(new, dropped[~is_old] - len(self.samples))

    def _make_room(self) -> None:
        """Drop what newer samples have buried, deepest first, and grow if that is too little."""
        ranks = _ranks(self.index)
        surplus = self.count - int(self._max_samples * (1 - SPARE_SHARE))
        dropped = np.flatnonzero(ranks >= CELL_DEPTH)
        if len(dropped) < surplus and self.count > self._max_samples * (1 - SPARE_SHARE / 2):
            dropped = np.lexsort((self.samples["serial"], -ranks))[:surplus]
        self._drop(dropped)
        if self.count >= len(self.samples) * (1 - SPARE_SHARE):
            self._grow(len(self.samples) + 1)
        self._reindex()

    def _grow(self, needed: int) -> None:
        if (more := _capacity(needed, self._max_samples) - len(self.samples)) > 0:
            self.samples = np.concatenate([self.samples, np.zeros(more, SAMPLE)])

    def _drop(self, slots: Ints) -> None:
        self.samples[slots] = np.zeros((), SAMPLE)
        kept, following = self.samples["serial"] != 0, self.samples["next"]
        following[kept & (following >= 0) & ~kept[np.maximum(following, 0)]] = NONE
        self.count = int(np.count_nonzero(kept))

    def _relink(self) -> None:
        samples, used = self.samples, self.used
        slots = used[np.lexsort((samples["step"][used], samples["stretch"][used]))]
        linked = (np.diff(samples["stretch"][slots]) == 0) & (np.diff(samples["step"][slots]) == 1)
        samples["next"][slots[:-1][linked]] = slots[1:][linked]

    def _reindex(self) -> None:
        free = np.flatnonzero(self.samples["serial"] == 0)
        self.count = len(self.samples) - len(free)
        self._free = free[: max(self._max_samples - self.count, 0)]
        self.index, self.revision = index_of(self.samples), self.revision + 1


def _ranks(index: Index) -> Ints:
    ranks = np.full(len(index.samples), NONE)
    spatial_index.rank_samples(index, ranks)
    return ranks


def _capacity(needed: int, max_samples: int) -> int:
    """The same few sizes whatever the past, so that a restart does not bring thinning on."""
    size = FIRST_CAPACITY
    while size < needed:
        size = int(size * GROWTH)
    return min(size, max_samples)


def _samples_of(tables: Tables, max_samples: int) -> NDArray[Sample]:
    stored = SAMPLES.read(tables)
    counters = (stored[name] for name in SAMPLES.key)
    if (stored["serial"] < 1).any() or any((column >> 31).any() for column in counters):
        raise ValueError("a remembered sample has an impossible number")
    count = len(stored["serial"])
    slots = np.zeros(max(_capacity(count, max_samples), count), SAMPLE)
    samples = slots[:count]
    for field, (x, y) in _VECTORS.items():
        samples[field].real, samples[field].imag = stored[x], stored[y]
    samples["stretch"] = stored["origin"] << ORIGIN_SHIFT | stored["stretch"]
    samples["serial"], samples["step"], samples["next"] = stored["serial"], stored["step"], NONE
    samples["time"] = stored["time"]
    return slots
