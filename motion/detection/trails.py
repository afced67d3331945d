"""What is about a segment now, and what lately was and has gone: a walker leaves a trail.

Both are drawn on a grid that faces away from the scanner, and is finest at its middle.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.network import Singles
from trodden.motion.detection.segments import Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm, squared
from trodden.motion.records import Floats, Ints, Points, Record, layout
from trodden.motion.scans.sweep import EMPTY, NO_ECHO, OCCUPIED, Sweep, look_now

AGES = (0.25, 0.5, 1.0, 1.7)  # s at which each layer of the trail ends
REACH = 1.6  # m each way
NODES = 9  # along each side; they are 0.1, 0.4, 0.9 and 1.6 m from the middle
TRAIL_INPUTS = (1 + len(AGES)) * NODES * NODES
MOST_MARKS = 2048


class Mark(Record):  # type: ignore[misc]
    """Where an earlier scan had a segment."""


MARK = layout(
    Mark,
    [
        ("t", "<f8"),
        ("point", "<c16"),
        ("weight", "<f8"),
        ("gone", "<f8"),  # how surely the latest scan shows that it has, from 0 to 1
    ],
    align=True,
)


class Footprints(NamedTuple):
    """The marks that have gone, as they are drawn."""

    points: Points
    layers: Ints
    weights: Floats


class Trails:
    def __init__(self) -> None:
        self._marks = np.zeros(MOST_MARKS, MARK)
        self._count = 0

    def clear(self) -> None:
        self._count = 0

    def follow(self, sweep: Sweep, segments: NDArray[Segment]) -> NDArray[Mark]:
        """The marks as this scan sees them, followed by its own."""
        self._count = _follow(self._marks, self._count, sweep, segments)
        return self._marks[: self._count]


@kernel
def _follow(marks: NDArray[Mark], count: int, sweep: Sweep, segments: NDArray[Segment]) -> int:
    since = min(sweep.t - marks[count - 1]["t"], AGES[0]) if count else AGES[0]
    kept = 0
    for i in range(max(count + len(segments) - len(marks), 0), count):
        if sweep.t - marks[i]["t"] < AGES[-1]:
            marks[kept] = marks[i]
            seen = look_now(sweep, marks[kept]["point"], 0.04, 0.12)
            gone = 1.0 if seen == EMPTY else 0.7 if seen == NO_ECHO else 0.35
            marks[kept]["gone"] = gone * (seen != OCCUPIED)
            kept += 1
    for segment in segments[: len(marks)]:
        mark = marks[kept]
        mark["t"], mark["point"], mark["gone"] = sweep.t, segment["face"], 0.0
        mark["weight"] = since * min(segment["size"] + 0.3, 1.0)
        kept += 1
    return kept


@kernel
def trail_of(marks: NDArray[Mark], t: float) -> Footprints:
    points, layers = np.empty(len(marks), np.complex128), np.empty(len(marks), np.int64)
    weights, count = np.empty(len(marks)), 0
    for mark in marks:
        if mark["gone"] > 0:
            layer = 0
            while t - mark["t"] >= AGES[layer]:
                layer += 1
            points[count], layers[count] = mark["point"], 1 + layer
            weights[count] = mark["weight"] * mark["gone"] * 2 / AGES[layer]
            count += 1
    return Footprints(points[:count], layers[:count], weights[:count])


@kernel
def draw_trail(sweep: Sweep, trail: Footprints, segment: Segment, grid: Singles) -> None:
    """Add to a zeroed `grid`, as (layer, row, column). Layer 0 has this scan's returns."""
    middle, ray = segment["face"], segment["face"] - sweep.origin
    turn = ray.conjugate() / norm(ray)
    half = int(math.atan(REACH / segment["range"]) / sweep.step)
    beam, stride = (segment["first"] + segment["last"]) // 2, half // 32 + 1
    for i in range(max(beam - half, 0), min(beam + half + 1, len(sweep.points)), stride):
        _add(grid, 0, (sweep.points[i] - middle) * turn, 0.3)
    for i in range(len(trail.points)):
        offset = trail.points[i] - middle
        if squared(offset) < 2 * REACH**2:
            _add(grid, trail.layers[i], offset * turn, trail.weights[i])


@kernel
def _add(grid: Singles, layer: int, offset: complex, weight: float) -> None:
    """Share a weight among the four nodes around it."""
    if not (abs(offset.real) < REACH and abs(offset.imag) < REACH):
        return
    x, y = _node(offset.real), _node(offset.imag)
    corner = (layer * NODES + int(y)) * NODES + int(x)
    for right in range(2):
        for up in range(2):
            share = abs(1 - right - (x - int(x))) * abs(1 - up - (y - int(y)))
            at = np.uintp(corner + up * NODES + right)
            grid[at] = min(grid[at] + weight * share, 1.0)


@kernel
def _node(offset: float) -> float:
    return (NODES - 1.001) / 2 * (1 + math.copysign(math.sqrt(abs(offset) * (1 / REACH)), offset))
