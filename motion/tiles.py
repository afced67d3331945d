"""Sparse grids that take memory only where something was written.

A point is a complex number, x + iy. So is a cell: its corner, counted in cells.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Flags, Floats, Ints, Points

Bounds: TypeAlias = tuple[float, float, float, float]  # least x and y, greatest x and y
Counts: TypeAlias = NDArray[np.uint32]

ABSENT = -1
NOWHERE: Bounds = (np.inf, np.inf, -np.inf, -np.inf)
CENTRE = 0.5 + 0.5j  # of a cell, from its corner
AROUND = np.array([complex(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])


def floor(points: Points) -> Points:
    return np.asarray(np.floor(points.real) + 1j * np.floor(points.imag))


def bounds_of(points: Points, margin: float = 0.0) -> Bounds:
    x, y = points.real, points.imag
    return x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin


def cells_holding(bounds: Bounds) -> Points:
    """Every cell that holds a point of the rectangle, as (row, column)."""
    left, bottom, right, top = np.floor(bounds)
    return np.asarray(np.arange(left, right + 1) + 1j * np.arange(bottom, top + 1)[:, None])


def is_within(points: Points, bounds: Bounds | Floats) -> Flags:
    """Whether each point is in the rectangle, or on its edge."""
    (left, bottom, right, top), x, y = bounds, points.real, points.imag
    return np.asarray((left <= x) & (x <= right) & (bottom <= y) & (y <= top))


def is_outside(cells: Points, bounds: Bounds) -> Flags:
    """Whether no part of each cell is in the rectangle."""
    (left, bottom, right, top), x, y = bounds, cells.real, cells.imag
    return np.asarray((x + 1 <= left) | (x >= right) | (y + 1 <= bottom) | (y >= top))


def moved_cells(cells: Points, shift: complex, turn: complex) -> tuple[Points, Points]:
    """The cells around where these land, in order, and the old cell that each centre came from."""
    landings = floor((cells + CENTRE) * turn + shift)
    new = np.unique(landings[:, None] + AROUND)
    return new, floor(np.round((new + CENTRE - shift) / turn, 6))  # or ties would fall either way


class Tiles:
    """Square tiles of cells, appended in the order of their first use, up to a limit."""

    def __init__(self, side: int, layers: int, limit: int) -> None:
        self.side, self._layers, self._limit = side, layers, limit
        self._clear()

    @property
    def values(self) -> Counts:
        """As (tile, layer, row, column)."""
        return self._room[: len(self.tiles)]

    @property
    def is_full(self) -> bool:
        return len(self._keys) >= self._limit

    def find(self, cells: Points) -> tuple[Ints, Ints, Ints]:
        """The tile, or ABSENT, and the row and column in it."""
        x, y = cells.real.astype(np.int64), cells.imag.astype(np.int64)
        keys = _key(x // self.side, y // self.side)
        tiles = np.full(keys.shape, ABSENT)
        if len(self._keys):
            ranks = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
            tiles = np.where(self._keys[ranks] == keys, self._order[ranks], ABSENT)
        return tiles, y % self.side, x % self.side

    def claim(self, cells: Points) -> tuple[Ints, Ints, Ints]:
        """As `find`, but a tile is ABSENT only if there is no room for it."""
        found = self.find(cells)
        missing = cells[found[0] == ABSENT]
        if not len(missing) or self.is_full:
            return found
        corners, first_use = np.unique(floor(missing / self.side), return_index=True)
        self._append(corners[np.argsort(first_use)][: self._limit - len(self._keys)])
        return self.find(cells)

    def read(self, cells: Points) -> Counts:
        """As (cell, layer), with zeros where nothing was written."""
        tiles, rows, columns = self.find(cells)
        values = np.zeros((len(cells), self.values.shape[1]), self.values.dtype)
        held = tiles != ABSENT
        values[held] = self.values[tiles[held], :, rows[held], columns[held]]
        return values

    def cells(self, among: Ints | slice = slice(None)) -> Points:
        """The cells that hold something, in all tiles or `among` some."""
        tiles, rows, columns = np.nonzero(self.values[among].any(axis=1))
        return np.asarray(self.tiles[among][tiles] * self.side + columns + 1j * rows)

    def move(self, shift: complex, turn: complex) -> None:
        """Each new cell takes after the old one that its centre came from."""
        cells, sources = moved_cells(self.cells(), shift, turn)
        self._refill(cells, self.read(sources))

    def forget(self, bounds: Bounds) -> None:
        """Empty every cell that the rectangle overlaps."""
        kept = (cells := self.cells())[is_outside(cells, bounds)]
        self._refill(kept, self.read(kept))

    def _refill(self, cells: Points, values: Counts) -> None:
        self._clear()
        used = values.any(axis=1)
        tiles, rows, columns = self.claim(cells[used])
        held = tiles != ABSENT
        self.values[tiles[held], :, rows[held], columns[held]] = values[used][held]

    def _clear(self) -> None:
        self._room: Counts = np.zeros((0, self._layers, self.side, self.side), np.uint32)
        self._index(np.zeros(0, complex))

    def _append(self, corners: Points) -> None:
        start, end = len(self.tiles), len(self.tiles) + len(corners)
        if end > len(self._room):
            room = np.zeros((min(2 * end, self._limit), *self._room.shape[1:]), np.uint32)
            room[:start] = self.values
            self._room = room
        self._index(np.concatenate([self.tiles, corners]))

    def _index(self, corners: Points) -> None:
        self.tiles = corners  # of each tile, counted in tiles
        keys = _key(corners.real.astype(np.int64), corners.imag.astype(np.int64))
        self._order = np.argsort(keys)
        self._keys = keys[self._order]


def _key(x: Ints, y: Ints) -> Ints:
    return (x << 32) + y
