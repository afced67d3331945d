import numpy as np

from trodden.motion.records import POSITION
from trodden.motion.tiles import cells_holding, floor
from trodden.motion.traffic.survey import watched_cells


def positions(points, ids):
    rows = np.zeros(len(points), POSITION)
    rows["x"], rows["y"], rows["id"] = np.real(points), np.imag(points), ids
    rows["last"] = np.append(np.diff(rows["id"]) != 0, True)
    return rows


def test_a_track_file_covers_one_rectangle_but_not_the_way_to_an_outlier():
    rows = positions([0.2 + 0.7j, 80.5 + 30.1j, -3.5 + 12j, 4e6 + 7e6j], range(4))
    assert set(watched_cells(rows)) == {*cells_holding((-4, 0, 80, 30)).ravel(), 4e6 + 7e6j}


def test_a_long_street_that_runs_askew_claims_every_cell_that_it_crosses_and_few_more():
    way = np.exp(0.6j)
    cells = watched_cells(positions(way * np.linspace(0, 900, 100), 1))
    crossed = np.unique(floor(way * np.linspace(0, 900, 100_000)))
    assert set(crossed) <= set(cells)
    assert len(cells) < 2 * len(crossed)
