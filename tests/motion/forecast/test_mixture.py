"""The mixture's own sums, and the region that it gives at a junction."""

import numpy as np
import pytest

from tests.motion.forecast.walkers import history_of, taught, until
from trodden.motion.forecast.mixture import Mixture, edge_of
from trodden.motion.planning.encounters import meetings
from trodden.motion.planning.occupancy import Grid, occupancy

ROWS = np.array([[0.6, 0, 0, 1.0, 0.6, 0.5], [0.3, 4, 1, 0.1, 0, 0.4], [0.1, 1, 0, 6, -1, 3]])
TWO_LOBES = Mixture.of(ROWS[None])


@pytest.fixture(scope="module")
def drawn():
    rng = np.random.default_rng(0)
    parts = [
        rng.multivariate_normal((x, y), [[xx, xy], [xy, yy]], round(40_000 * weight))
        for weight, x, y, xx, xy, yy in ROWS
    ]
    return np.concatenate(parts) @ [1, 1j]


def test_the_radius_and_the_region_each_hold_nine_in_ten(drawn):
    path, densities = np.array([1 + 0j]), TWO_LOBES.densities(0, drawn)
    assert (abs(drawn - path) < TWO_LOBES.radii(path)).mean() == pytest.approx(0.9, abs=0.01)
    inside = densities >= edge_of(ROWS)
    assert inside.mean() == pytest.approx(0.9, abs=0.02)
    assert TWO_LOBES.areas()[0] == pytest.approx((inside / densities).mean(), rel=0.15)


@pytest.mark.parametrize("resolution", [0.25, 1.0, 10.0])
def test_occupancy_is_the_mass_in_each_cell(drawn, resolution):
    grid, edges = Grid.over((-10, -10, 10, 10), resolution), np.arange(-10, 10.1, resolution)
    expected = np.histogram2d(drawn.imag, drawn.real, [edges, edges])[0] / len(drawn)
    chances = occupancy([TWO_LOBES], grid, 1)[0]
    assert chances == pytest.approx(expected, abs=0.003 + 0.03 * expected.max())
    assert chances.sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("start", "end"), [(-9, 9), (-9 + 2j, 9 + 2j), (4 - 9j, 4 + 9j), (0, 0)])
def test_the_chance_of_meeting_is_the_share_that_the_robot_passes_near(drawn, start, end):
    robot = np.linspace(start, end, 40, dtype=complex)
    met = meetings([TWO_LOBES.at(np.zeros(40, int))], robot[None], 1.0)
    expected = (abs(drawn[:, None] - robot).min(axis=1) < 1).mean()
    assert met[0, -1] == pytest.approx(expected, rel=0.2, abs=0.01)
    assert (np.diff(met) >= 0).all()


def at_junction(rng):
    """Up a corridor 2.4 m wide, and left or right along another at y = 0."""
    side, lanes = rng.choice([-1, 1]), rng.uniform(-0.7, 0.7, 2)
    route = np.array([lanes[0] - 14j, lanes @ [1, 1j], side * 14 + 1j * lanes[1]])
    along = np.append(0, abs(np.diff(route)).cumsum())
    points = np.interp(np.arange(0, along[-1], 0.4 * rng.uniform(1, 1.5)), along, route)
    return points + rng.normal(0, 0.03, (len(points), 2)) @ [1, 1j]


def test_at_a_junction_the_region_follows_the_corridors_though_no_wall_is_known():
    rng = np.random.default_rng(0)
    model, grid = (
        taught([at_junction(rng) for _ in range(120)]),
        Grid.over((-20, -20, 20, 20), 0.1),
    )
    x, y = grid.centres.real, grid.centres.imag
    walls = (abs(y) > 1.2) & ((abs(x) > 1.2) | (y > 0))
    in_walls, held, areas = [], [], []
    for _ in range(150):
        points = at_junction(rng)
        now = (points.imag > rng.uniform(-6, -1)).argmax()
        forecast = model.forecast(history_of(points[: now + 1]), until(5.2))
        last = forecast.mixture.at(slice(-1, None))
        assert forecast.mixture.weights.sum(axis=1) == pytest.approx(1)
        in_walls.append(occupancy([last], grid, 1)[0][walls].sum())
        held.append(last.holds(points[now + 13 :])[0])
        areas.append(last.areas()[0] / (np.pi * forecast.r90[-1] ** 2))
    assert np.mean(in_walls) < 0.03
    assert 0.8 < np.mean(held) < 0.97
    assert np.median(areas) < 0.25
    assert set(forecast.labels) == {-1, *range(len(forecast.routes))}
