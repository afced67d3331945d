import math

import numpy as np
import pytest

from trodden.motion.detection.place import CELL
from trodden.motion.forgotten import Forgotten
from trodden.motion.map.occupancy_grid import MOST_SIGHTINGS, OccupancyGrid
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tables import tables_of

POST, FLOOR, UNSEEN = 2.05 + 0.05j, -1.05 + 1.05j, 5.05 + 0.05j


def view(t=0.0, at=0j):
    return FieldOfView(t, at, 0.0, math.tau / 360, np.full(360, 3.0))


def counted(*posts):
    grid = OccupancyGrid({})
    for there in posts:
        grid.count(view(), np.array([POST] * there, complex))
    return grid


def counts_at(grid, point):
    corner, counts = grid.around(0j, 8)
    cell = point / CELL - corner
    return tuple(counts[:, int(cell.imag), int(cell.real)])


def test_a_cell_keeps_how_often_it_was_free_and_full():
    grid = counted(True, True, False)
    assert [counts_at(grid, at) for at in (POST, FLOOR, UNSEEN)] == [(1, 2), (3, 0), (0, 0)]


def test_new_sightings_replace_old_ones():
    grid = counted(*[True] * 40, *[False] * 10)
    assert counts_at(grid, POST) == (10, MOST_SIGHTINGS - 10)
    assert counts_at(grid, FLOOR) == (MOST_SIGHTINGS, 0)


def test_a_parked_robot_counts_ever_more_seldom():
    grid = OccupancyGrid({})
    for t in range(300):
        grid.observe(view(t), np.array([POST]))
    assert counts_at(grid, FLOOR) == (9, 0)


def test_a_view_with_no_walls_as_a_detectors_shows_nothing_to_be_free():
    grid = OccupancyGrid({})
    grid.observe(view(), np.zeros(0, complex))
    assert counts_at(grid, FLOOR) == (0, 0)


def test_it_is_stored_moved_and_forgotten():
    grid = OccupancyGrid(tables_of([counted(True, False).sheet()]))
    assert counts_at(grid, POST) == (1, 1)
    grid.move(1 + 0j, 1j)
    assert counts_at(grid, 1 + 1j * POST) == (1, 1)
    grid.forget((0, 1, 2, 3))
    assert counts_at(OccupancyGrid(tables_of([grid.sheet()])), 1 + 1j * POST) == (0, 0)


def test_a_merge_takes_the_better_known_cells_once():
    ours, theirs = counted(True), counted(False, False)
    assert [ours.merge(theirs, Forgotten({})) for _ in range(2)] == [True, False]
    assert counts_at(ours, POST) == (2, 0)
    assert not theirs.merge(counted(True), Forgotten({}))


def test_damaged_digits_are_refused():
    tables = tables_of([counted(True).sheet()])
    tables["occupancy"]["free"][0] = "x" * 256
    with pytest.raises(ValueError, match="hexadecimal"):
        OccupancyGrid(tables)
