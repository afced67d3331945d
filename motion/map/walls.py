"""Where the scanner has seen things that stay put."""

import numpy as np

from trodden.motion.detection.place import CELL as CELL
from trodden.motion.forgotten import NEVER, Forgotten
from trodden.motion.jit import kernel
from trodden.motion.map.fingerprint import Fingerprint
from trodden.motion.map.occupancy_grid import OccupancyGrid
from trodden.motion.records import Flags, Ints, Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tables import Sheet, Table, Tables
from trodden.motion.tiles import (
    ABSENT,
    CENTRE,
    NOWHERE,
    Bounds,
    Counts,
    Tiles,
    bounds_of,
    cells_holding,
    floor,
)

EVIDENCE, CHANGED = range(2)  # the second is when a cell last became solid or ceased to be, or 0
TILE_SIDE = 16  # cells
LAST_SECOND = 2**32 - 1
MAX_TILES = 32_768
HIT = 3  # the evidence that a return adds; a view straight through a cell takes 1 away
SOLID = 4
CERTAIN = 12  # evidence stops here, so that a steady wall gives a save nothing to write
SEEN_THROUGH = 0.3  # m

WALLS = Table("walls", {"x": float, "y": float}, {"evidence": int, "changed": int})
SEEN_GROUND = Table("seen_ground", {"x": int, "y": int}, {})


class Walls:
    def __init__(self, tables: Tables) -> None:
        self.grid = Tiles(TILE_SIDE, 2, MAX_TILES)
        self._floor = Tiles(TILE_SIDE, 1, MAX_TILES)  # the 1 m cells that a scanner has seen
        ground = SEEN_GROUND.read(tables)
        self._add_floor(ground["x"] + 1j * ground["y"])
        self.occupancy = OccupancyGrid(tables)
        self.version = 0  # rises whenever `points` may have changed
        stored = WALLS.read(tables)
        values = np.column_stack([stored["evidence"], stored["changed"]])
        if (values < 0).any():
            raise ValueError("a wall holds an impossible value")
        cells = floor((stored["x"] + 1j * stored["y"]) / CELL)
        self._write(cells, np.minimum(values, (CERTAIN, LAST_SECOND)))

    @property
    def extent(self) -> Bounds:
        """A rectangle that holds every wall."""
        side, tiles = self.grid.side * CELL, self.grid.tiles
        return bounds_of(side * (tiles + CENTRE), side / 2) if len(tiles) else NOWHERE

    def sheets(self) -> list[Sheet]:
        cells, ground = self.grid.cells(), self._floor.cells()
        (evidence, changed), centres = self.grid.read(cells).T, np.round((cells + CENTRE) * CELL, 6)
        return [
            WALLS.sheet(x=centres.real, y=centres.imag, evidence=evidence, changed=changed),
            SEEN_GROUND.sheet(x=ground.real.astype(np.int64), y=ground.imag.astype(np.int64)),
            self.occupancy.sheet(),
        ]

    def fingerprint(self, bounds: Bounds | None = None) -> Fingerprint:
        return Fingerprint(self.points(bounds), _cells_within(self._floor, 1.0, bounds))

    def points(self, bounds: Bounds | None = None) -> Points:
        """The centres of the solid cells: all, or those in and near a rectangle."""
        cells = _cells_within(self.grid, CELL, bounds)
        return np.asarray((cells[self.grid.read(cells)[:, EVIDENCE] >= SOLID] + CENTRE) * CELL)

    def draw(self, grid: Flags, corner: complex) -> None:
        """Mark the solid cells in a grid whose corner is counted in cells."""
        _draw(self.grid.tiles * self.grid.side - corner, self.grid.values, grid)

    def merge(self, other: "Walls", forgotten: Forgotten) -> bool:
        """Each cell follows whoever last saw it appear or go. Returns whether any changed."""
        cells = other.grid.cells()
        theirs = other.grid.read(cells)
        later = theirs[:, CHANGED] > self.grid.read(cells)[:, CHANGED]
        later &= theirs[:, CHANGED] > forgotten.until((cells + CENTRE) * CELL, CELL)
        ground = other._floor.cells()
        self._add_floor(ground[forgotten.until(ground + CENTRE, 1.0) == NEVER])
        is_new = self.occupancy.merge(other.occupancy, forgotten)
        return self._write(cells[later], theirs[later]) or is_new

    def observe(self, view: FieldOfView, returns: Points) -> tuple[FieldOfView, Points]:
        """Learn from a view. Gives it back less what the walls must have hidden, and its cells."""
        self._add(floor(returns / CELL), HIT, view.t)
        cells = _cells_within(self.grid, CELL, view.bounds)
        cells = cells[self.grid.read(cells)[:, EVIDENCE] > 0]
        centres = (cells + CENTRE) * CELL
        self._add(cells[is_seen_through(centres, view)], -1, view.t)
        view = view.stopped_by(centres, CELL)
        self.occupancy.observe(view, returns)
        self._add_floor(watched := view.watched_cells())
        return view, watched

    def move(self, shift: complex, turn: complex) -> None:
        self.grid.move(shift / CELL, turn)
        self._floor.move(shift, turn)
        self.occupancy.move(shift, turn)
        self.version += 1

    def forget(self, bounds: Bounds) -> None:
        self.grid.forget(tuple(np.divide(bounds, CELL)))
        self._floor.forget(bounds)
        self.occupancy.forget(bounds)
        self.version += 1

    def _add(self, cells: Points, evidence: int, t: float) -> None:
        values = self.grid.read(cells).astype(np.int64)
        was_solid = values[:, EVIDENCE] >= SOLID
        values[:, EVIDENCE] = np.minimum(values[:, EVIDENCE] + evidence, CERTAIN)
        flipped = was_solid != (values[:, EVIDENCE] >= SOLID)
        values[flipped, CHANGED] = np.clip(t, values[flipped, CHANGED] + 1, LAST_SECOND)
        self._write(cells, values, flipped.any())

    def _add_floor(self, cells: Points) -> None:
        tiles, rows, columns = self._floor.claim(cells)
        held = tiles != ABSENT
        self._floor.values[tiles[held], 0, rows[held], columns[held]] = 1

    def _write(
        self, cells: Points, values: Ints | Counts, is_change: bool | np.bool_ = True
    ) -> bool:
        tiles, rows, columns = self.grid.claim(cells)
        held = tiles != ABSENT
        self.grid.values[tiles[held], :, rows[held], columns[held]] = values[held]
        self.version += bool(is_change and held.any())
        return bool(held.any())


def _cells_within(grid: Tiles, cell: float, bounds: Bounds | None) -> Points:
    if bounds is None:
        return grid.cells()
    tiles = grid.find(grid.side * cells_holding(tuple(np.divide(bounds, grid.side * cell))))[0]
    return grid.cells(tiles[tiles != ABSENT])


@kernel
def _draw(corners: Points, tiles: Counts, grid: Flags) -> None:
    for tile, corner in enumerate(corners):
        left, bottom = int(corner.real), int(corner.imag)
        for row in range(max(-bottom, 0), min(TILE_SIDE, grid.shape[0] - bottom)):
            for column in range(max(-left, 0), min(TILE_SIDE, grid.shape[1] - left)):
                grid[bottom + row, left + column] = tiles[tile, EVIDENCE, row, column] >= SOLID


def is_seen_through(centres: Points, view: FieldOfView) -> Flags:
    """Both flanks must be clear too, or beams that graze a wall would wear it away."""
    rays = centres - view.scanner
    flank = 1j * rays * (CELL / np.maximum(abs(rays), CELL) + view.angle_step / 2)
    depths = view.depth(np.array([centres - flank, centres, centres + flank]))
    return np.asarray(depths.min(axis=0) > SEEN_THROUGH)
