"""How the route memory changes, stays bounded, and is kept."""

import numpy as np
import pytest

from tests.motion.forecast.walkers import (
    LEFT,
    MAX_SAMPLES,
    RIGHT,
    STRAIGHT,
    arriving,
    at_fork,
    clusters_of,
    copy_of,
    taught,
    until,
    walk,
)
from tests.motion.models import contents, stored
from trodden.motion.forecast.forecaster import Forecaster

DETOUR = np.array([0, 12, 14 + 1.5j, 17 + 1.5j, 19, 32])
NOBODY = np.zeros(0, np.int64)


def side_at(forecaster, x, start=5):
    """How far to the left the forecast of someone in the corridor passes `x`."""
    return np.interp(x, *forecaster.forecast(arriving(start), until(14)).positions.T)


@pytest.fixture(scope="module", params=[0.2, 1.5], ids=["narrow", "wide"])
def width(request):
    return request.param


@pytest.fixture(scope="module")
def well_trodden(width):
    rng = np.random.default_rng(0)
    return taught([walk(STRAIGHT, rng, width=width) for _ in range(1000)])


@pytest.mark.parametrize(("detour", "side"), [(LEFT, 3), (DETOUR, 1.5)], ids=["branch", "bypass"])
def test_thirty_people_outweigh_a_thousand_when_the_way_is_blocked(
    well_trodden, width, detour, side
):
    rng = np.random.default_rng(1)
    changed = taught([walk(detour, rng, width=width) for _ in range(30)], copy_of(well_trodden))
    for start in 3, 5, 8, 11:
        assert side_at(changed, 16, start) == pytest.approx(side, abs=0.3)


def test_the_commoner_branch_of_a_fork_can_be_blocked():
    rng = np.random.default_rng(0)
    forecaster = taught(at_fork(0.7, 400, rng))
    taught([walk(RIGHT, rng) for _ in range(30)], forecaster)
    assert side_at(forecaster, 18) == pytest.approx(-3, abs=0.3)
    assert forecaster.forecast(arriving(5), until(14)).routes[0].probability > 0.9


def test_two_strays_change_nothing(well_trodden):
    rng = np.random.default_rng(1)
    long_way = np.append(LEFT, 32 + 30j)
    strayed = taught([walk(long_way, rng) for _ in range(2)], copy_of(well_trodden))
    before, after = (f.forecast(arriving(5), until(30)) for f in (well_trodden, strayed))
    here = before.times <= 20
    assert after.positions[here] == pytest.approx(before.positions[here], abs=0.1)
    assert after.positions == pytest.approx(before.positions, abs=0.6)
    assert after.r90[here] == pytest.approx(before.r90[here], abs=0.2)
    assert len(after.routes) == 1


def test_neither_time_nor_traffic_elsewhere_fades_a_route():
    rng = np.random.default_rng(0)
    forecaster = taught([walk(LEFT, rng) for _ in range(5)])
    elsewhere = clusters_of([walk(STRAIGHT + 50j, rng) for _ in range(400)])
    elsewhere["t"] += 30 * 86400
    forecaster.learn(elsewhere, np.arange(400))
    assert (forecaster.samples()[:, 1] < 10).sum() > 5 * 30
    assert side_at(forecaster, 18) == pytest.approx(3, abs=0.4)


def test_a_busy_place_stops_growing_far_below_the_limit(well_trodden, width):
    rng = np.random.default_rng(1)
    walks = [walk(STRAIGHT, rng, width=width) for _ in range(2000)]
    later = taught(walks, copy_of(well_trodden))
    sizes = [f.memory.samples.nbytes for f in (well_trodden, later)]
    assert sizes[1] <= 1.5 * sizes[0]


def test_at_the_limit_busy_places_are_thinned_and_rare_routes_kept():
    rng = np.random.default_rng(0)
    across = np.array([16 - 15j, 16 + 5j, 6 + 5j])
    forecaster = taught([walk(across, rng) for _ in range(3)], Forecaster({}, 1000))
    rare = forecaster.samples()
    taught([walk(STRAIGHT, rng) for _ in range(300)], forecaster)
    forecaster.memory.check()
    assert 800 < forecaster.sample_count <= len(forecaster.memory.samples) == 1000
    assert np.isin(rare[:, 0], forecaster.samples()[:, 0]).all()
    turned = forecaster.forecast(arriving(16 - 6j, 1.2j), until(14)).positions[-1]
    assert turned == pytest.approx([10.2, 5], abs=1.0)


def test_one_endless_walk_over_new_ground_stays_within_the_limit():
    forecaster = taught([0.6 * np.arange(6000) + 0j], Forecaster({}, 1000))
    forecaster.memory.check()
    assert 800 < forecaster.sample_count <= 1000


def test_a_lowered_limit_takes_effect_only_when_more_is_learnt(well_trodden):
    lowered = copy_of(well_trodden, 1000)
    assert lowered.sample_count == well_trodden.sample_count
    assert taught([walk(STRAIGHT, np.random.default_rng(0))], lowered).sample_count <= 1000


@pytest.mark.parametrize("limit", [1500, MAX_SAMPLES])
def test_a_restored_model_carries_on_as_if_never_stopped(limit):
    rng = np.random.default_rng(0)
    unbroken = taught(at_fork(0.7, 40, rng), Forecaster({}, limit))
    restored, more = copy_of(unbroken, limit), at_fork(0.7, 40, rng)
    restored.memory.origin = unbroken.memory.origin
    assert contents(taught(more, unbroken)) == contents(taught(more, restored))


def test_rows_teach_the_same_singly_or_together_whatever_their_ids():
    walks = [np.tile(w, 2) for w in at_fork(0.7, 12, np.random.default_rng(0))]
    clusters = clusters_of(walks)
    clusters["linked"] &= clusters["position"][:, 0] > 0.6
    together, singly = Forecaster({}, MAX_SAMPLES), Forecaster({}, MAX_SAMPLES)
    together.learn(clusters, np.arange(12))
    clusters["id"] = 2**53 - 7 * clusters["id"]
    for row, id_ in enumerate(clusters["id"]):
        last = id_ not in clusters["id"][row + 1 :]
        singly.learn(clusters[row : row + 1], np.array([id_]) if last else NOBODY)
    assert contents(together) == contents(singly)


def test_no_route_is_learnt_across_a_break():
    clusters = clusters_of([np.append(0.5 * np.arange(20), 10j + 0.5 * np.arange(20, 40))])
    clusters["linked"][20] = False
    forecaster = Forecaster({}, MAX_SAMPLES)
    forecaster.learn(clusters, np.array([0]))
    forecast = forecaster.forecast(arriving(5), until(10))
    assert forecast.known
    assert abs(forecast.positions[:, 1]).max() < 0.1


def test_a_model_moved_to_large_coordinates_forecasts_the_same():
    rng = np.random.default_rng(0)
    forecaster = taught([walk(LEFT, rng) for _ in range(30)])
    before = forecaster.forecast(arriving(5), until(14)).positions @ [1, 1j]
    shift, rotation = 5e5 - 6e6j, np.exp(2j)
    forecaster.move(shift.real, shift.imag, 2.0)
    after = forecaster.forecast(arriving(shift + 5 * rotation, 1.2 * rotation), until(14))
    assert after.positions @ [1, 1j] == pytest.approx(shift + before * rotation, abs=0.05)


def test_a_forgotten_region_is_unknown_and_no_route_leads_into_it():
    forecaster = taught(at_fork(0.7, 40, np.random.default_rng(0)))
    forecaster.forget((13, 0.5, 40, 10))
    forecaster.memory.check()
    assert not forecaster.forecast(arriving(22 + 3j), until(4)).known
    assert forecaster.forecast(arriving(22 - 3j), until(4)).known
    assert side_at(forecaster, 18) < 0


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [("samples", "step", -1), ("samples", "x", np.nan), ("scores", "error", np.inf)],
)
def test_a_damaged_model_is_refused(name, column, value):
    tables = stored(taught(at_fork(0.7, 3, np.random.default_rng(0))))
    tables[name][column][0] = value
    with pytest.raises(ValueError, match=r"not finite|impossible"):
        Forecaster(tables, MAX_SAMPLES)


def test_a_table_that_lacks_a_column_is_refused():
    with pytest.raises(ValueError, match="lacks its column"):
        Forecaster({"samples": {"x": np.zeros(5)}}, MAX_SAMPLES)
