"""Where the scanner has seen things that stay put."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Points
from trodden.motion.traffic.field_of_view import FieldOfView
from trodden.motion.traffic.tiles import (
    ABSENT,
    CENTRE,
    Bounds,
    Tiles,
    cells_holding,
    floor,
    tile_type,
)

CELL = 0.1  # m
TILE = tile_type(side=16, layers=1, value=np.uint8)
MAX_TILES = 32_768
HIT = 3  # the evidence that a return adds; a view straight through a cell takes 1 away
SOLID = 4
CERTAIN = 12  # evidence stops here, so that a steady wall gives a save nothing to write
SEEN_THROUGH = 0.3  # m


class Walls:
    def __init__(self, stored: NDArray[Any] | None) -> None:
        self.grid = Tiles(TILE, MAX_TILES, stored)

    def points(self) -> Points:
        cells = self.grid.cells()
        return np.asarray((cells[self.grid.read(cells)[:, 0] >= SOLID] + CENTRE) * CELL)

    def observe(self, view: FieldOfView, returns: Points) -> FieldOfView:
        """Learn from a view, and give it back without what the walls must have hidden."""
        self._add(floor(returns / CELL), HIT)
        cells = self._cells_within(view.bounds)
        centres = (cells + CENTRE) * CELL
        self._add(cells[_is_seen_through(centres, view)], -1)
        return view.stopped_by(centres, CELL)

    def move(self, shift: complex, turn: complex) -> None:
        self.grid.move(shift / CELL, turn)

    def forget(self, bounds: Bounds) -> None:
        self.grid.forget(tuple(np.divide(bounds, CELL)))

    def _cells_within(self, bounds: Bounds) -> Points:
        side = self.grid.side
        tiles = self.grid.find(side * cells_holding(tuple(np.divide(bounds, side * CELL))))[0]
        return self.grid.cells(tiles[tiles != ABSENT])

    def _add(self, cells: Points, evidence: int) -> None:
        tiles, rows, columns = self.grid.claim(cells)
        held = tiles != ABSENT
        where = tiles[held], 0, rows[held], columns[held]
        total = self.grid.values[where].astype(int) + evidence
        self.grid.values[where] = np.minimum(total, CERTAIN)


def _is_seen_through(centres: Points, view: FieldOfView) -> NDArray[Any]:
    """Both flanks must be clear too, or beams that graze a wall would wear it away."""
    rays = centres - view.scanner
    flank = 1j * rays * (CELL / np.maximum(abs(rays), CELL) + view.angle_step / 2)
    depths = view.depth(np.array([centres - flank, centres, centres + flank]))
    return np.asarray(depths.min(axis=0) > SEEN_THROUGH)
