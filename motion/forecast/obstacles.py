"""What is in the way: the walls that were seen, and a map's, except where people walk through."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.floor import REACH, SQUARE, Floor
from trodden.motion.forecast.spatial_index import NONE, SECTORS, Index, newest
from trodden.motion.jit import kernel
from trodden.motion.records import Flags, Points
from trodden.motion.traffic.tiles import CENTRE, bounds_of
from trodden.motion.traffic.walls import CELL, Walls

MAX_PLAN_CELLS = 100_000_000
FURTHEST = 60.0  # m each way from the person, beyond which walls are not heeded
STRIDES_HEEDED = 4  # the newest, for each square metre and heading
OPENING = 3  # cells each way from where a stride meets a wall
LONGEST_STRIDE = 30  # cells


class FloorPlan(NamedTuple):
    """A map's walls, in the same cells as those that are seen."""

    occupied: Flags  # (row, column), from the bottom
    corner: complex  # counted in cells

    @classmethod
    def of(cls, occupied: Flags, resolution: float, origin: complex) -> Self:
        """Raises ValueError if it covers too much ground."""
        if occupied.size * (resolution / CELL) ** 2 > MAX_PLAN_CELLS:
            raise ValueError(f"it covers over {MAX_PLAN_CELLS * CELL**2 / 1e6:g} square kilometre")
        firsts = []
        for axis, start in enumerate((origin.imag, origin.real)):
            end = start + occupied.shape[axis] * resolution
            cells = np.arange(round(start / CELL), max(round(end / CELL), round(start / CELL) + 1))
            pixels = ((cells * CELL - start) / resolution + min(CELL / resolution, 1) / 2).astype(
                int
            )
            pixels = pixels.clip(0, occupied.shape[axis] - 1)
            pixels[0] = 0
            occupied = np.logical_or.reduceat(occupied, pixels, axis)
            firsts.append(cells[0])
        return cls(occupied, complex(firsts[1], firsts[0]))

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


class Obstacles(NamedTuple):
    seen: Walls
    plan: FloorPlan | None

    def around(self, origin: complex, points: Points, index: Index) -> Floor | None:
        """The floor under and around points that are relative to `origin`, if it has any wall."""
        if self.plan is None and not len(self.seen.grid.tiles):
            return None
        reach = np.clip(bounds_of(np.append(points, 0), REACH), -FURTHEST, FURTHEST)
        left, bottom, right, top = np.floor(reach + np.tile((origin.real, origin.imag), 2)).tolist()
        corner = complex(left, bottom)
        walls = np.zeros((SQUARE * int(top + 1 - bottom), SQUARE * int(right + 1 - left)), bool)
        cells = (self.seen.points((left, bottom, right + 1, top + 1)) - corner) / CELL
        cells = cells[(cells.real > 0) & (cells.real < walls.shape[1])]
        cells = cells[(cells.imag > 0) & (cells.imag < walls.shape[0])]
        walls[cells.imag.astype(int), cells.real.astype(int)] = True
        if self.plan:
            self.plan.draw(walls, corner * SQUARE)
        if not walls.any():
            return None
        near = _squares_near(walls)
        _open_where_walked(walls, corner, index, near)
        return Floor(_levels(walls), near, corner - origin)


def _widened(cells: Flags) -> Flags:
    wide = np.pad(cells, 1)
    wide = wide[:-2] | wide[1:-1] | wide[2:]
    return np.asarray(wide[:, :-2] | wide[:, 1:-1] | wide[:, 2:])


def _squares_near(walls: Flags) -> Flags:
    bands = np.asarray(walls.reshape(-1, SQUARE, walls.shape[1]).any(axis=1))
    return _widened(np.asarray(bands.reshape(len(bands), -1, SQUARE).any(axis=2)))


def _levels(walls: Flags) -> NDArray[np.uint8]:
    return np.asarray(walls.view(np.uint8) + _widened(walls).view(np.uint8))


@kernel
def _open_where_walked(walls: Flags, corner: complex, index: Index, squares: Flags) -> None:
    """Clear the walls around each spot at which a remembered stride meets one."""
    samples, heads, older = index
    unmet = walls.copy()
    for row in range(squares.shape[0]):
        for column in range(squares.shape[1]):
            for sector in range(SECTORS if squares[row, column] else 0):
                slot = newest(heads, corner + complex(column, row) + CENTRE, sector)
                for _ in range(STRIDES_HEEDED):
                    if slot == NONE:
                        break
                    if samples[slot]["next"] >= 0:
                        start = (samples[slot]["position"] - corner) * SQUARE
                        end = (samples[samples[slot]["next"]]["position"] - corner) * SQUARE
                        _open_along(walls, unmet, start, end)
                    slot = older[slot]


@kernel
def _open_along(walls: Flags, unmet: Flags, start: complex, end: complex) -> None:
    count = math.ceil(abs(end - start))
    for index in range(count if count < LONGEST_STRIDE else 0):
        cell = start + (end - start) * (index / count)
        row, column = math.floor(cell.imag), math.floor(cell.real)
        if 0 <= row < unmet.shape[0] and 0 <= column < unmet.shape[1] and unmet[row, column]:
            unmet[row, column] = False
            bottom, left = max(row - OPENING, 0), max(column - OPENING, 0)
            walls[bottom : row + OPENING + 1, left : column + OPENING + 1] = False
