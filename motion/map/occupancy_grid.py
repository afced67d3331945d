"""How often each 10 cm cell was seen free, and seen full, over many visits."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.place import CELL, FREE, FULL, CellCounts
from trodden.motion.forgotten import NEVER, Forgotten
from trodden.motion.records import Ints, Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tables import Sheet, Table, Tables
from trodden.motion.tiles import ABSENT, CENTRE, Bounds, Tiles, bounds_of, cells_holding, floor

TILE_SIDE = 16  # cells
MAX_TILES = 32_768
MOST_SIGHTINGS = 15  # of a cell; after that each new one replaces one of the other kind
REACH = 12.0  # m from the scanner, within which cells are counted
NEW_VIEWPOINT = (0.2, 0.3)  # m or rad from the last view that was counted
LONGEST_PAUSE = 600.0  # s between the views that count from one spot; the pause doubles up to this
EMBARGO = 30.0  # s before a view is told of, or someone who stands would explain themselves away

OCCUPANCY = Table("occupancy", {"column": int, "row": int}, {"free": str, "full": str})
_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


class Undo(NamedTuple):
    """What some tiles held before a view."""

    t: float
    tiles: Ints
    counts: CellCounts


class OccupancyGrid:
    def __init__(self, tables: Tables) -> None:
        self._grid = Tiles(TILE_SIDE, 2, MAX_TILES)
        self._last: FieldOfView | None = None  # that was counted
        self._pause = 0.0
        self._forget_tile_numbers()
        stored = OCCUPANCY.read(tables)
        counts = np.stack([_from_digits(stored[name]) for name in OCCUPANCY.values], axis=1)
        self._write(stored["column"] + 1j * stored["row"], counts)

    def sheet(self) -> Sheet:
        for tile in np.flatnonzero(self._digits[:, FREE] == ""):
            self._digits[tile] = [_DIGITS[x].tobytes().decode() for x in self._grid.values[tile]]
        column, row = self._grid.tiles.real.astype(int), self._grid.tiles.imag.astype(int)
        free, full = self._digits.T
        return OCCUPANCY.sheet(column=column, row=row, free=free, full=full)

    def around(self, centre: complex, reach: float) -> tuple[complex, CellCounts]:
        """A square of the grid as it was a while ago: its corner, in cells, and its counts."""
        corners = _tiles_around(centre, reach)
        tiles, counts = self._read(corners.ravel())
        for undo in reversed(self._recent):
            _, ours, theirs = np.intersect1d(tiles, undo.tiles, return_indices=True)
            counts[ours] = undo.counts[theirs]
        square = counts.reshape(*corners.shape, *counts.shape[1:]).transpose(2, 0, 3, 1, 4)
        return complex(TILE_SIDE * corners[0, 0]), square.reshape(2, len(corners) * TILE_SIDE, -1)

    def observe(self, view: FieldOfView, returns: Points) -> None:
        """Count a view, and the returns of what stays put, unless the last one showed the same."""
        if not len(returns):  # a detector of people sees no walls, and so cannot say what is free
            return
        while self._recent and abs(view.t - self._recent[0].t) > EMBARGO:
            self._recent.popleft()
        if self._last is None or _has_moved(self._last, view):
            self._pause = 1.0
        elif abs(view.t - self._last.t) >= self._pause:
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
        else:
            return
        self._last = view
        self._recent.append(self.count(view, returns))

    def count(self, view: FieldOfView, returns: Points) -> Undo:
        corners, seen = _seen(view, returns)
        before = self._read(corners)[1]
        after = before + seen
        is_over = after.sum(axis=1, keepdims=True) > MOST_SIGHTINGS
        after -= (is_over & (seen[:, ::-1] > 0)).astype(np.uint8) * np.minimum(after, 1)
        after = np.minimum(after, MOST_SIGHTINGS)
        changed = (after != before).any(axis=(1, 2, 3))
        return Undo(view.t, self._write(corners[changed], after[changed]), before[changed])

    def merge(self, other: "OccupancyGrid", forgotten: Forgotten) -> bool:
        """Each cell follows whoever has seen it more often. Returns whether any changed."""
        side, corners = TILE_SIDE * CELL, other._grid.tiles
        corners = corners[forgotten.until((corners + CENTRE) * side, side) == NEVER]
        ours, theirs = self._read(corners)[1], other._read(corners)[1]
        knows_better = theirs.sum(axis=1, keepdims=True) > ours.sum(axis=1, keepdims=True)
        changed = knows_better.any(axis=(1, 2, 3))
        tiles = self._write(corners[changed], np.where(knows_better, theirs, ours)[changed])
        return bool((tiles != ABSENT).any())

    def move(self, shift: complex, turn: complex) -> None:
        self._grid.move(shift / CELL, turn)
        self._forget_tile_numbers()

    def forget(self, bounds: Bounds) -> None:
        self._grid.forget(tuple(np.divide(bounds, CELL)))
        self._forget_tile_numbers()

    def _forget_tile_numbers(self) -> None:
        self._recent: deque[Undo] = deque()
        self._digits = np.full((len(self._grid.tiles), 2), "", object)  # as stored, if known

    def _read(self, corners: Points) -> tuple[Ints, CellCounts]:
        """Each tile's number, and its counts as (tile, FREE or FULL, row, column)."""
        tiles = self._grid.find(TILE_SIDE * corners)[0]
        counts = np.zeros((len(tiles), 2, TILE_SIDE, TILE_SIDE), np.uint8)
        counts[tiles != ABSENT] = self._grid.values[tiles[tiles != ABSENT]]
        return tiles, counts

    def _write(self, corners: Points, counts: CellCounts) -> Ints:
        tiles = self._grid.claim(TILE_SIDE * corners)[0]
        if added := len(self._grid.tiles) - len(self._digits):
            self._digits = np.concatenate([self._digits, np.full((added, 2), "", object)])
        held = tiles != ABSENT
        self._grid.values[tiles[held]], self._digits[tiles[held]] = counts[held], ""
        return tiles


def _has_moved(last: FieldOfView, view: FieldOfView) -> bool:
    turn = math.remainder(view.angle_min - last.angle_min, math.tau)
    return abs(view.scanner - last.scanner) > NEW_VIEWPOINT[0] or abs(turn) > NEW_VIEWPOINT[1]


def _seen(view: FieldOfView, returns: Points) -> tuple[Points, CellCounts]:
    """The tiles about a view, and a sighting of each cell that it shows to be free or full."""
    clear = np.minimum(view.clear, REACH)
    corners = _tiles_around(view.scanner, float(clear.max(initial=0)) + 3 * CELL)
    first, (height, width) = TILE_SIDE * corners[0, 0], TILE_SIDE * np.array(corners.shape)
    cells = first + np.arange(width) + 1j * np.arange(height)[:, None]
    seen = np.zeros((2, height, width), np.uint8)
    seen[FREE] = view._replace(clear=clear).depth((cells + CENTRE) * CELL) > 0
    hits = floor(returns / CELL) - first
    hits = hits[(hits.real >= 0) & (hits.real < width) & (hits.imag >= 0) & (hits.imag < height)]
    rows, columns = hits.imag.astype(int), hits.real.astype(int)
    seen[FREE, rows, columns], seen[FULL, rows, columns] = 0, 1
    tiles = seen.reshape(2, len(corners), TILE_SIDE, -1, TILE_SIDE).transpose(1, 3, 0, 2, 4)
    return corners.ravel(), tiles.reshape(-1, 2, TILE_SIDE, TILE_SIDE)


def _tiles_around(centre: complex, reach: float) -> Points:
    return cells_holding(tuple(np.divide(bounds_of(np.array([centre]), reach), TILE_SIDE * CELL)))


def _from_digits(texts: NDArray[np.object_]) -> CellCounts:
    digits = np.frombuffer("".join(texts).encode(), np.uint8)
    if len(digits) != len(texts) * TILE_SIDE**2 or not np.isin(digits, _DIGITS).all():
        raise ValueError("a tile of the occupancy grid is not 256 hexadecimal digits")
    return _DIGITS.searchsorted(digits).astype(np.uint8).reshape(-1, TILE_SIDE, TILE_SIDE)
