"""What is in the way: the walls that were seen, and a map's, except where people walk through."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.clearance import FAR, REACH, ClearanceMap
from trodden.motion.jit import kernel
from trodden.motion.map.walls import CELL, Walls
from trodden.motion.patterns.graph import Graph
from trodden.motion.patterns.model import Hmm
from trodden.motion.patterns.samples import NONE, STRIDE_REACH
from trodden.motion.patterns.spatial import MOST_NEARBY, find_nearby
from trodden.motion.points import norm, scaled
from trodden.motion.records import Flags, Points
from trodden.motion.tiles import CENTRE, NOWHERE, Bounds, bounds_of

MAX_PLAN_CELLS = 100_000_000
SQUARE = round(1 / CELL)  # cells along a square metre
FURTHEST = 60.0  # m each way from the person, beyond which walls need not be heeded
MOST_GROWTH = 3.0  # times the area that is wanted, to cover the last forecast's too
STRIDES_HEEDED = 4  # the newest, of each state
SAMPLES_PER_DRAWING = 6  # that may be learnt before the walls are opened anew
OPENING = 3  # cells each way from where a stride meets a wall
LONGEST_STRIDE = 30  # cells


class FloorPlan(NamedTuple):
    """A map's walls, in the same cells as those that are seen."""

    occupied: Flags  # (row, column), from the bottom
    corner: complex  # counted in cells
    free: Flags  # like `occupied`; what the map knows to be open floor

    @classmethod
    def of(
        cls, occupied: Flags, resolution: float, origin: complex, free: Flags | None = None
    ) -> Self:
        """Raises ValueError if it covers too much ground."""
        if occupied.size * (resolution / CELL) ** 2 > MAX_PLAN_CELLS:
            raise ValueError(f"it covers over {MAX_PLAN_CELLS * CELL**2 / 1e6:g} square kilometre")
        firsts, free = [], np.zeros_like(occupied) if free is None else free
        for axis, start in enumerate((origin.imag, origin.real)):
            end = start + occupied.shape[axis] * resolution
            cells = np.arange(round(start / CELL), max(round(end / CELL), round(start / CELL) + 1))
            middles = (cells * CELL - start) / resolution + min(CELL / resolution, 1) / 2
            pixels = middles.astype(int).clip(0, occupied.shape[axis] - 1)
            pixels[0] = 0
            occupied, free = (
                np.logical_or.reduceat(each, pixels, axis) for each in (occupied, free)
            )
            firsts.append(cells[0])
        return cls(occupied, complex(firsts[1], firsts[0]), free & ~occupied)

    @property
    def extent(self) -> Bounds:
        rows, columns = self.occupied.shape
        return bounds_of(CELL * (self.corner + np.array([0, complex(columns, rows)])))

    def draw(self, grid: Flags, corner: complex) -> None:
        """Mark the walls in a grid whose corner is counted in cells."""
        shift = corner - self.corner
        ours, theirs = [], []
        for axis, offset in enumerate((int(shift.imag), int(shift.real))):
            first = max(offset, 0)
            last = max(min(offset + grid.shape[axis], self.occupied.shape[axis]), first)
            ours.append(slice(first, last))
            theirs.append(slice(first - offset, last - offset))
        grid[tuple(theirs)] |= self.occupied[tuple(ours)]


class Obstacles:
    """Keeps the floor that it drew last, which often serves the next forecast too."""

    def __init__(self, seen: Walls, hmm: Hmm) -> None:
        self._seen, self._hmm = seen, hmm
        self._plan: FloorPlan | None = None
        self._versions: tuple[int, ...] | None = None
        self._extent = self._drawn = NOWHERE
        self._floor: ClearanceMap | None = None

    def around(
        self, plan: FloorPlan | None, origin: complex, points: Points
    ) -> ClearanceMap | None:
        """The floor under and around points that are relative to `origin`, if it has any wall."""
        learnt = self._hmm.reindexings, self._hmm.samples.count // SAMPLES_PER_DRAWING
        versions = self._seen.version, *learnt
        if versions != self._versions or plan is not self._plan:
            self._versions, self._plan, self._drawn = versions, plan, NOWHERE
            self._extent = _hull(self._seen.extent, plan.extent if plan else NOWHERE)
        if self._extent == NOWHERE:
            return None
        wanted = _overlap(_surroundings(origin, points), self._extent)
        if wanted[0] > wanted[2] or wanted[1] > wanted[3]:
            return None
        if (both := _hull(wanted, self._drawn)) != self._drawn:
            self._drawn = both if _area(both) < MOST_GROWTH * _area(wanted) else wanted
            self._floor = self._draw(self._drawn)
        return self._floor and ClearanceMap(self._floor.clearances, self._floor.corner - origin)

    def _draw(self, bounds: Bounds) -> ClearanceMap | None:
        left, bottom, right, top = np.floor(bounds).astype(int).tolist()
        corner = complex(left - 1, bottom - 1)  # a metre out, so that the rim can be free
        walls = np.zeros((SQUARE * (top - bottom + 3), SQUARE * (right - left + 3)), bool)
        inner = walls[SQUARE:-SQUARE, SQUARE:-SQUARE]
        self._seen.draw(inner, SQUARE * complex(left, bottom))
        if self._plan:
            self._plan.draw(inner, SQUARE * complex(left, bottom))
        if not walls.any():
            return None
        _open_where_walked(walls, corner, self._hmm.graph)
        return ClearanceMap(_clearances(walls), corner)


def _hull(a: Bounds, b: Bounds) -> Bounds:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def _area(bounds: Bounds) -> float:
    return (bounds[2] - bounds[0]) * (bounds[3] - bounds[1])


def _overlap(a: Bounds, b: Bounds) -> Bounds:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


@kernel
def _surroundings(origin: complex, points: Points) -> Bounds:
    left = bottom = right = top = 0.0
    for point in points.flat:
        left, right = min(left, point.real), max(right, point.real)
        bottom, top = min(bottom, point.imag), max(top, point.imag)
    return (
        origin.real + max(left - REACH, -FURTHEST),
        origin.imag + max(bottom - REACH, -FURTHEST),
        origin.real + min(right + REACH, FURTHEST),
        origin.imag + min(top + REACH, FURTHEST),
    )


@kernel
def _clearances(walls: Flags) -> NDArray[np.uint8]:
    """The chessboard distance transform: one pass up the grid, and one back."""
    rows, columns = walls.shape
    grid = np.empty((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            grid[row, column] = 0 if walls[row, column] else FAR
    for row in range(1, rows):
        _spread(grid[row - 1], grid[row], 0, 1)
    for row in range(rows - 1, -1, -1):
        _spread(grid[min(row + 1, rows - 1)], grid[row], columns - 1, -1)
    return grid


@kernel
def _spread(done: NDArray[np.uint8], row: NDArray[np.uint8], first: int, way: int) -> None:
    for i in range(len(row) - 2):  # apart from the next loop, so that it vectorises
        row[i + 1] = min(row[i + 1], min(done[i], done[i + 1], done[i + 2]) + np.uint8(1))
    row[0] = min(row[0], min(done[0], done[1]) + 1)
    row[-1] = min(row[-1], min(done[-1], done[-2]) + 1)
    clearance = FAR
    for i in range(len(row)):
        column = np.uintp(first + way * i)
        row[column] = clearance = min(int(row[column]), clearance + 1)


@kernel
def _open_where_walked(walls: Flags, corner: complex, graph: Graph) -> None:
    """Clear the walls around each spot at which a remembered stride meets one."""
    unmet, nearby, done = walls.copy(), np.empty(MOST_NEARBY, np.int64), {NONE}
    samples, older = graph.samples, graph.older
    for row, column in np.ndindex(len(walls) // SQUARE, walls.shape[1] // SQUARE):
        if not unmet[
            SQUARE * row : SQUARE * (row + 1), SQUARE * column : SQUARE * (column + 1)
        ].any():
            continue
        middle = corner + complex(column, row) + CENTRE
        for state in nearby[: find_nearby(graph, middle.real, middle.imag, STRIDE_REACH, nearby)]:
            slot = NONE if state in done else graph.cache[state]["newest"]
            done.add(state)
            for _ in range(STRIDES_HEEDED):
                if slot == NONE:
                    break
                if samples[slot]["next"] >= 0:
                    start = scaled(samples[slot]["position"] - corner, SQUARE)
                    end = scaled(samples[samples[slot]["next"]]["position"] - corner, SQUARE)
                    _open_along(walls, unmet, start, end)
                slot = older[slot]


@kernel
def _open_along(walls: Flags, unmet: Flags, start: complex, end: complex) -> None:
    count = math.ceil(norm(end - start))
    step = scaled(end - start, 1 / max(count, 1))
    for index in range(count if count < LONGEST_STRIDE else 0):
        cell = start + scaled(step, index)
        row, column = int(cell.imag), int(cell.real)
        if 0 <= row < unmet.shape[0] and 0 <= column < unmet.shape[1] and unmet[row, column]:
            unmet[row, column] = False
            for y in range(row - OPENING, row + OPENING + 1):
                for x in range(column - OPENING, column + OPENING + 1):
                    walls[y, x] = False
