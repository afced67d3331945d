"""The paper's sample set, Dₜ: where people were and how they moved, each linked to what came next.

Each sample belongs to a state of the HMM. A state's samples form a list, newest first, so the
states' spatial hash finds the samples too.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.points import as_xy
from trodden.motion.records import Flags, Floats, Ints, Record, layout
from trodden.motion.tables import Sheet, Table, Tables, find

STRIDE = 2  # clusters for each sample kept
DEPTH = 100  # samples that count in one state
STRIDE_REACH = 1.2  # m from a state, within which most of its strides lie
NONE = -1
PENDING = -2  # in place of the next sample, while the person is still being watched
ORIGIN_SHIFT = 32
WALK_MASK = (1 << ORIGIN_SHIFT) - 1
HOUR = 3600.0  # s

FIRST_CAPACITY = 1024  # slots
BLOCK = 4096  # slots by which a sheet grows, as a save must then enlarge its copy
GROWTH = 1.5
SPARE_SHARE = 1 / 8  # of the slots, the least that making room leaves free


class Sample(Record):  # type: ignore[misc]
    """Where someone was, how they moved, and the sample that follows."""


SAMPLE = layout(
    Sample,
    [
        ("position", "<c16"),
        ("quick", "<c8"),  # velocity, lightly smoothed
        ("steady", "<c8"),  # velocity, heavily smoothed
        ("time", "<f8"),  # s, on the clock of its input
        ("serial", "<i8"),  # greater for what was learnt later; 0 in a free slot
        ("walk", "<i8"),  # its origin in the high half, and its number there in the low
        ("step", "<i4"),  # counts the walk's samples, and skips one at a break
        ("next", "<i4"),  # the slot of the walk's next sample, or NONE, or PENDING
        ("state", "<i8"),  # a slot of the graph
    ],
)
_VECTORS = {
    "position": ("x", "y"),
    "quick": ("quick_vx", "quick_vy"),
    "steady": ("steady_vx", "steady_vy"),
}
SAMPLES = Table(
    "samples",
    {"origin": int, "walk": int, "step": int},
    {"state": int, "serial": int, "time": float}
    | {name: float for pair in _VECTORS.values() for name in pair},
)
SAMPLE_VERSIONS = Table("sample_versions", {"origin": int}, {"serial": int})


class SampleSet:
    """Samples sit in slots and never move, so that saving writes little."""

    def __init__(self, tables: Tables, state_ids: Ints, max_samples: int) -> None:
        """A sample whose state is not named, as in a share, has a state of NONE."""
        self.rows, self._max_samples = np.zeros(0, SAMPLE), max_samples
        self.older = np.zeros(0, np.int32)  # apart from the rows, so that it stays in the cache
        self._indexed, self.taken = 0, np.zeros(2, np.int64)  # and states and samples added since
        stored = SAMPLE_VERSIONS.read(tables)
        # The last serial taken from each origin. It outlives the samples, so that none comes twice.
        self.versions = dict(zip(stored["origin"].tolist(), stored["serial"].tolist(), strict=True))
        count = len(SAMPLES.read(tables)["serial"])
        self.reserve(count, past_limit=True)
        _read(tables, state_ids, self.rows[:count])

    @property
    def count(self) -> int:
        return self._indexed + int(self.taken[1])

    @property
    def used(self) -> Ints:
        return np.flatnonzero(self.rows["serial"])

    @property
    def latest(self) -> float:
        return float(self.rows["time"].max(initial=0))

    def motions(self) -> Floats:
        """Rows of x, y, vx, vy."""
        kept = self.rows[self.used]
        return np.hstack([as_xy(kept["position"]), as_xy(kept["steady"].astype(complex))])

    def sheets(self, state_ids: Ints, share: bool) -> list[Sheet]:
        """A `share` has no states, and tells only the hour of each sample."""
        rows = self.rows[: self._blocks_in_use() * BLOCK]
        columns = {name: rows[name] for name in ("step", "serial", "time")}
        columns["walk"], columns["origin"] = rows["walk"][:, None].view("<i4").T
        columns["state"] = state_ids[rows["state"]] if not share else 0 * rows["state"]
        if share:
            columns["time"] = rows["time"] // HOUR * HOUR
        for field, (x, y) in _VECTORS.items():
            columns[x], columns[y] = rows[field].real, rows[field].imag
        return [
            SAMPLES.sheet(rows["serial"] != 0, **columns),
            SAMPLE_VERSIONS.sheet(origin=list(self.versions), serial=list(self.versions.values())),
        ]

    def news_in(self, other: "SampleSet", origins: Mapping[int, int]) -> NDArray[Sample]:
        """The other's samples that are later than this one's versions, with the origins here."""
        news, theirs = [self.rows[:0]], other.rows["walk"] >> ORIGIN_SHIFT
        for origin in other.versions:
            known = self.versions.get(origins[origin], 0)
            news.append(other.rows[(theirs == origin) & (other.rows["serial"] > known)])
            news[-1]["walk"] = origins[origin] << ORIGIN_SHIFT | news[-1]["walk"] & WALK_MASK
        return np.concatenate(news, dtype=SAMPLE)

    def note(self, origin: int, serial: int) -> None:
        self.versions[origin] = max(self.versions.get(origin, 0), serial)

    def reserve(self, count: int, past_limit: bool = False) -> None:
        """The same few sizes whatever the past, so that a restart does not bring thinning on."""
        size = FIRST_CAPACITY
        while size < count:
            size = int(size * GROWTH)
        size = max(min(size, self._max_samples), count * past_limit)
        if size > len(self.rows):
            old, self.rows = self.rows, np.zeros(size, SAMPLE)
            self.rows[: len(old)] = old

    def thin(self, newest: Ints) -> None:
        """Drop what newer samples have buried, deepest first, and grow if that is too little."""
        slots, depths = self._list(newest)
        surplus = self.count - int(self._max_samples * (1 - SPARE_SHARE))
        dropped = slots[depths >= DEPTH]
        if len(dropped) < surplus and self.count > self._max_samples * (1 - SPARE_SHARE / 2):
            dropped = slots[np.lexsort((self.rows["serial"][slots], -depths))[:surplus]]
        self.drop(dropped)
        if self.count - len(dropped) >= len(self.rows) * (1 - SPARE_SHARE):
            self.reserve(len(self.rows) + 1)

    def drop(self, which: Ints | Flags) -> None:
        self.rows[which] = np.zeros((), SAMPLE)

    def reindex(self, newest: Ints) -> Ints:
        """Link the walks and the states' lists afresh, with their heads. Gives the free slots."""
        rows, slots = self.rows, self.used
        self._list(newest)
        slots = slots[np.lexsort((rows["step"][slots], rows["walk"][slots]))]
        linked = (np.diff(rows["walk"][slots]) == 0) & (np.diff(rows["step"][slots]) == 1)
        rows["next"][slots] = np.minimum(rows["next"][slots], NONE)
        rows["next"][slots[:-1][linked]] = slots[1:][linked]
        self._indexed, self.taken[:] = len(slots), 0
        return np.flatnonzero(rows["serial"] == 0)[: max(self._max_samples - len(slots), 0)]

    def _blocks_in_use(self) -> int:
        """Slots fill from the first. Those that are never touched take no memory."""
        blocks = math.ceil(len(self.rows) / BLOCK)
        while blocks > 1 and not self.rows["serial"][(blocks - 1) * BLOCK : blocks * BLOCK].any():
            blocks -= 1
        return blocks

    def _list(self, newest: Ints) -> tuple[Ints, Ints]:
        """The used slots, oldest first, and how many samples of its state are newer than each."""
        slots, self.older = self.used, np.zeros(len(self.rows), np.int32)
        slots = slots[self.rows["serial"][slots].argsort()]
        return slots, _list_by_state(slots, self.rows["state"][slots], newest, self.older)


@kernel
def _list_by_state(slots: Ints, states: Ints, newest: Ints, older: NDArray[np.int32]) -> Ints:
    newest[:], counts, ranks = NONE, np.zeros(len(newest), np.int64), np.empty_like(slots)
    for index, state in enumerate(states):
        older[slots[index]], newest[state] = newest[state], slots[index]
        ranks[index] = counts[state] = counts[state] + 1
    return counts[states] - ranks


def _read(tables: Tables, state_ids: Ints, samples: NDArray[Sample]) -> None:
    stored, versions = SAMPLES.read(tables), SAMPLE_VERSIONS.read(tables)
    if (stored["serial"] < 1).any() or any((stored[name] >> 31).any() for name in SAMPLES.key):
        raise ValueError("a sample has an impossible number")
    origins, known = find(versions["origin"], stored["origin"])
    if not known.all() or (stored["serial"] > versions["serial"][origins]).any():
        raise ValueError("a sample is newer than its origin")
    states, found = find(state_ids, stored["state"])
    if stored["state"][~found].any():
        raise ValueError("a sample belongs to a state that the HMM does not have")
    for field, (x, y) in _VECTORS.items():
        samples[field].real, samples[field].imag = stored[x], stored[y]
    for name in ("step", "serial", "time"):
        samples[name] = stored[name]
    samples["walk"] = stored["origin"] << ORIGIN_SHIFT | stored["walk"]
    samples["state"] = np.where(found, states, NONE)
