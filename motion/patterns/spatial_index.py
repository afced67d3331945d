"""How samples are kept, and filed by square metre and heading.

Each such cell is a list, newest first: its head is found in the hash table `heads`, and `older`
leads from each slot to the next. So no search costs more for the area that has been learnt.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.trail import QUICK, STANDING, STEADY, TRAIL_LENGTH
from trodden.motion.points import scaled, squared
from trodden.motion.records import SAMPLE_PERIOD, Ints, Points, Record, layout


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
        ("stretch", "<i8"),  # its origin in the high half, and its number there in the low
        ("step", "<i4"),  # counts the stretch's samples from 0
        ("next", "<i4"),  # the slot of the stretch's next sample, or NONE, or PENDING
    ],
)
ORIGIN_SHIFT = 32
STRETCH_MASK = (1 << ORIGIN_SHIFT) - 1


class Bucket(Record):  # type: ignore[misc]
    """A bucket of the hash table."""


BUCKET = layout(Bucket, [("cell", "<i8"), ("newest", "<i4")])
NONE = -1
PENDING = -2  # the person is still being watched

STRIDE = 2  # clusters for each sample kept
SECTORS = 8  # of heading; one more holds those who stand
CELL_DEPTH = 128  # samples that count in one cell
GLANCE_DEPTH = 24  # the newest of those, where a rough look will do

# The shifts from a point into the squares around it, in rings that grow outwards.
_SHIFTS = np.arange(-2.5, 3)
SQUARES = np.array(
    sorted(
        (complex(x, y) for x in _SHIFTS for y in _SHIFTS),
        key=lambda shift: max(abs(shift.real), abs(shift.imag)),
    )
)
NEAREST_SQUARES = 4
RING_STARTS = (NEAREST_SQUARES, 16)

TRODDEN = 0.15  # m from a remembered stride
FAR = 1e3  # m
MAX_LOAD = 0.8  # of the hash table, even if each sample had a cell of its own


class Index(NamedTuple):
    samples: NDArray[Sample]
    heads: NDArray[Bucket]
    older: NDArray[np.int32]


def index_of(samples: NDArray[Sample]) -> Index:
    heads = np.full(1 << int(len(samples) / MAX_LOAD).bit_length(), np.array((0, NONE), BUCKET))
    index = Index(samples, heads, np.zeros(len(samples), np.int32))
    used = np.flatnonzero(samples["serial"])
    # Two origins may share a serial, and the order of their merging must not matter.
    by_age = np.lexsort((samples["position"].real[used], samples["serial"][used]))
    file_samples(index, used[by_age])
    return index


@kernel
def mixed(a: int, b: int) -> int:
    """A hash of 31 bits. Nothing overflows, so plain Python gives the same."""
    low = 0x7FFFFFFF
    bits = ((a & low) * 0x2545F491 + (b & low) * 0x4F6CDD1D) & low
    return ((bits ^ bits >> 15) * 0x2C1B3C6D >> 16) & low


@kernel
def jitter(one: Sample, other: Sample) -> float:
    """From 0 to 1, as if at random, but the same wherever the two samples are kept."""
    seeds = mixed(one["stretch"], int(one["step"])), mixed(other["stretch"], int(other["step"]))
    return (mixed(*seeds) & 255) / 255


@kernel
def turned_sector(velocity: complex, turn: float) -> int:
    """The sector of a heading, once that is turned by a share of a sector."""
    heading = math.atan2(velocity.imag, velocity.real)
    return math.floor(heading * SECTORS / math.tau + turn + 0.5) % SECTORS


@kernel
def sector_of(velocity: complex) -> int:
    return SECTORS if squared(velocity) < STANDING**2 else turned_sector(velocity, 0.0)


@kernel
def _bucket(heads: NDArray[Bucket], position: complex, sector: int) -> tuple[int, int]:
    """Where a cell's newest sample is listed, or would be, and the cell's key."""
    column, row = math.floor(position.real), (math.floor(position.imag) << 4) + sector
    cell, bucket = ((column & 0x7FFFFFFF) << 32) + row, mixed(column, row) & (len(heads) - 1)
    while heads[bucket]["newest"] != NONE and heads[bucket]["cell"] != cell:
        bucket = (bucket + 1) & (len(heads) - 1)
    return bucket, cell


@kernel
def newest(heads: NDArray[Bucket], position: complex, sector: int) -> int:
    """The slot of a cell's newest sample, or NONE."""
    slot: int = heads[_bucket(heads, position, sector)[0]]["newest"]
    return slot


@kernel
def write_samples(
    samples: NDArray[Sample],
    slots: Ints,
    points: Points,
    smoothers: Points,
    numbers: tuple[int, int, int],
) -> None:
    """Fill slots from a run of positions that begins with the first sample's whole trail.

    The `numbers` are that sample's serial, stretch and step.
    """
    serial, stretch, step = numbers
    for index in range(len(slots)):
        sample, first = samples[slots[index]], STRIDE * index
        position, quick, steady = points[first + TRAIL_LENGTH - 1], 0j, 0j
        for age in range(TRAIL_LENGTH):
            quick += (points[first + age] - position) * smoothers[age, QUICK]
            steady += (points[first + age] - position) * smoothers[age, STEADY]
        sample["position"], sample["quick"], sample["steady"] = position, quick, steady
        sample["serial"], sample["stretch"], sample["step"] = serial + index, stretch, step + index
        sample["next"] = slots[index + 1] if index + 1 < len(slots) else PENDING


@kernel
def file_samples(index: Index, slots: Ints) -> None:
    samples, heads, older = index
    for slot in slots:
        sector = sector_of(complex(samples[slot]["steady"]))
        bucket, cell = _bucket(heads, samples[slot]["position"], sector)
        head = heads[bucket]
        older[slot], head["cell"], head["newest"] = head["newest"], cell, slot


@kernel
def rank_samples(index: Index, ranks: Ints) -> None:
    """Count the newer samples in each sample's cell."""
    _, heads, older = index
    for bucket in range(len(heads)):
        rank, slot = 0, heads[bucket]["newest"]
        while slot != NONE:
            ranks[slot], rank, slot = rank, rank + 1, older[slot]


@kernel
def ways_to_trodden(index: Index, points: Points) -> Points:
    """The shift from each point to the nearest stride, or to one near enough; FAR if none is."""
    samples, heads, older = index
    ways, sector = np.empty_like(points), 0
    for point in range(len(points)):
        ways[point] = FAR
        for _ in range(SECTORS + 1):
            for square in range(NEAREST_SQUARES):
                slot = newest(heads, points[point] + SQUARES[square], sector)
                ways[point] = _shortest_way(samples, older, slot, points[point], ways[point])
            if squared(ways[point]) < TRODDEN**2:
                break  # the next point will most likely be found in this sector too
            sector = (sector + 1) % (SECTORS + 1)
    return ways


@kernel
def _shortest_way(
    samples: NDArray[Sample], older: NDArray[np.int32], slot: int, at: complex, best: complex
) -> complex:
    for _ in range(GLANCE_DEPTH):
        if slot == NONE or squared(best) < TRODDEN**2:
            break
        way = samples[slot]["position"] - at
        half_stride = scaled(complex(samples[slot]["quick"]), STRIDE * SAMPLE_PERIOD / 2)
        along = (way * half_stride.conjugate()).real / (squared(half_stride) + 1e-9)
        way -= scaled(half_stride, min(max(along, -1.0), 1.0))
        best = way if squared(way) < squared(best) else best
        slot = older[slot]
    return best
