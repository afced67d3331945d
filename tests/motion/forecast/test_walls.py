"""Forecasts keep out of walls, whether seen or on a map, unless people walk through them."""

import numpy as np
import pytest

from tests.motion.forecast.walkers import STRAIGHT, arriving, clusters_of, until, walk
from trodden.motion.forecast.obstacles import FloorPlan, _clearances
from trodden.motion.model import SiteModel
from trodden.motion.planning.occupancy import Grid, occupancy

ACROSS = 10.05 + 1j * np.arange(-19.95, 20, 0.1)  # a thin wall


def model_with(walls, source, walks=()):
    tables = SiteModel().tables()
    if source == "seen":
        ones = np.ones(len(walls), np.int64)
        tables["walls"] = {"x": walls.real, "y": walls.imag, "evidence": 12 * ones, "changed": ones}
    model = SiteModel(tables)
    if source == "map":
        occupied, pixels = np.zeros((1200, 1200), bool), (walls + 20 + 30j) / 0.05
        occupied[pixels.imag.astype(int), pixels.real.astype(int)] = True
        model.floor_plan = FloorPlan.of(occupied, 0.05, -20 - 30j)
    if walks:
        model.learn(0, clusters_of(walks), np.arange(len(walks)))
    return model


@pytest.mark.parametrize("source", ["seen", "map"])
@pytest.mark.parametrize("heading", [0, 0.7])
def test_on_unknown_ground_a_wall_stops_or_turns_the_path(source, heading):
    forecast = model_with(ACROSS, source).forecast(
        arriving(7, 1.2 * np.exp(1j * heading)), until(8)
    )
    for positions in (forecast.positions, *(route.positions for route in forecast.routes)):
        assert 9.5 < positions[:, 0].max() < 10
    assert forecast.positions[-1, 1] == pytest.approx(9.6 * np.sin(heading), abs=0.3)
    grid = Grid.over((-20, -20, 30, 30), 0.2)
    assert occupancy([forecast.mixture], grid, 20)[-1][grid.centres.real > 10.2].sum() < 0.04


def test_someone_who_heads_for_a_wall_may_turn_either_way_along_it():
    forecast = model_with(np.append(ACROSS, ACROSS - 2.5), "map").forecast(arriving(8), until(6))
    last = forecast.mixture.at(slice(-1, None))
    assert last.holds(np.array([9 + 5j]))[0] == last.holds(np.array([9 - 5j]))[0] == 1
    assert forecast.r90[-1] > 5


def test_the_doubt_about_a_new_track_stays_on_its_side_of_a_wall():
    mixture = model_with(ACROSS, "map").forecast(arriving(8)[-1:], until(4)).mixture
    grid = Grid.over((-20, -20, 30, 30), 0.2)
    assert occupancy([mixture], grid, 10)[-1][grid.centres.real > 10.2].sum() < 0.04


@pytest.mark.parametrize("seen", [1, 8])
def test_the_mixture_alone_is_that_of_the_whole_forecast(seen):
    model, history = model_with(ACROSS, "map"), arriving(8)[-seen:]
    whole = model.forecast(history, until(4)).mixture
    assert np.array_equal(model.mixture(history, until(4)).rows(), whole.rows())


def test_a_path_finds_the_door_beside_it():
    model = model_with(ACROSS[abs(ACROSS.imag - 0.9) > 0.45], "map")
    positions = model.forecast(arriving(6), np.arange(0.1, 10, 0.05)).positions
    assert positions[(positions[:, 0] > 10).argmax(), 1] == pytest.approx(0.9, abs=0.4)
    assert positions[-1] == pytest.approx([18, 0], abs=0.5)


@pytest.mark.parametrize("source", ["seen", "map"])
def test_where_people_have_walked_outranks_the_wall_but_only_there(source):
    rng = np.random.default_rng(0)
    model = model_with(ACROSS, source, [walk(STRAIGHT, rng) for _ in range(5)])
    assert model.forecast(arriving(6), until(8)).positions[-1] == pytest.approx([15.6, 0], abs=0.5)
    assert model.forecast(arriving(6 + 8j), until(8)).positions[-1, 0] < 10


def test_someone_who_is_in_a_wall_can_leave_it():
    forecast = model_with(ACROSS, "seen").forecast(arriving(10.05, -1.2), until(4))
    assert forecast.positions[-1] == pytest.approx([5.25, 0], abs=0.1)


def test_a_table_leg_does_not_narrow_the_region():
    forecasts = (
        model_with(np.array([leg + 0j]), "seen").forecast(arriving(0), until(4))
        for leg in (4.8 + 1j, 19)
    )
    beside, clear = (forecast.mixture.areas()[-1] for forecast in forecasts)
    assert beside == pytest.approx(clear, rel=0.02)


@pytest.mark.parametrize("resolution", [0.03, 0.05, 0.1, 0.25])
def test_a_maps_walls_keep_their_place_at_any_resolution(resolution):
    occupied = np.zeros((50, 60), bool)
    occupied[20, 33] = True
    plan = FloorPlan.of(occupied, resolution, -1.234 + 5.678j)
    middle = (np.argwhere(plan.occupied).mean(axis=0) @ [1j, 1] + plan.corner + 0.5 + 0.5j) / 10
    assert abs(middle - (-1.234 + 5.678j + (33.5 + 20.5j) * resolution)) < 0.12


def test_clearances_are_a_kings_moves_to_the_nearest_wall():
    walls = np.zeros((30, 40), bool)
    walls[1:-1, 1:-1] = np.random.default_rng(0).random((28, 38)) < 0.004
    gaps = abs(np.indices(walls.shape).reshape(2, -1, 1) - np.argwhere(walls).T[:, None])
    assert (_clearances(walls).ravel() == gaps.max(axis=0).min(axis=1)).all()


@pytest.mark.parametrize("source", ["seen", "map"])
def test_a_forecast_heeds_what_has_changed_since_the_last(source):
    model = model_with(ACROSS, source)

    def passes():
        return model.forecast(arriving(6), until(8)).positions[-1, 0] > 10

    assert not passes()
    model.learn(0, clusters_of([walk(STRAIGHT, np.random.default_rng(0))]), np.arange(1))
    assert passes()
    model.forget(None, before=1e9)
    assert not passes()
    model.floor_plan = None
    model.traffic.forget((-50, -50, 50, 50))
    assert passes()


def test_earlier_forecasts_elsewhere_change_nothing():
    walls = np.concatenate([ACROSS + 40j * copy for copy in range(-5, 6)])
    asked = model_with(walls, "seen")
    for y in (0, 30, -25, 150, 0):
        history = arriving(7 + 1j * y, 1.2 * np.exp(0.7j))
        fresh = model_with(walls, "seen").forecast(history, until(8))
        assert asked.forecast(history, until(8)).mixture.rows() == pytest.approx(
            fresh.mixture.rows()
        )
