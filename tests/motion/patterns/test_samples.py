"""How the sample set changes, stays bounded, and is kept."""

import numpy as np
import pytest

from tests.motion.forecast.walkers import (
    LEFT,
    RIGHT,
    STRAIGHT,
    arriving,
    at_fork,
    clusters_of,
    taught,
    until,
    walk,
)
from tests.motion.models import contents, stored
from trodden.motion.model import SiteModel

DETOUR = np.array([0, 12, 14 + 1.5j, 17 + 1.5j, 19, 32])
NOBODY = np.zeros(0, np.int64)


def side_at(model, x, start=5):
    """How far to the left the forecast of someone in the corridor passes `x`."""
    return np.interp(x, *model.forecast(arriving(start), until(14)).positions.T)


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
    changed = taught([walk(detour, rng, width=width) for _ in range(30)], well_trodden.copy())
    for start in 3, 5, 8, 11:
        assert side_at(changed, 16, start) == pytest.approx(side, abs=0.3)


def test_the_commoner_branch_of_a_fork_can_be_blocked():
    rng = np.random.default_rng(0)
    model = taught(at_fork(0.7, 400, rng))
    taught([walk(RIGHT, rng) for _ in range(30)], model)
    assert side_at(model, 18) == pytest.approx(-3, abs=0.3)
    assert model.forecast(arriving(5), until(14)).routes[0].probability > 0.9


def test_two_strays_change_nothing(well_trodden):
    rng = np.random.default_rng(1)
    long_way = np.append(LEFT, 32 + 30j)
    strayed = taught([walk(long_way, rng) for _ in range(2)], well_trodden.copy())
    before, after = (f.forecast(arriving(5), until(30)) for f in (well_trodden, strayed))
    here = before.times <= 20
    assert after.positions[here] == pytest.approx(before.positions[here], abs=0.1)
    assert after.positions == pytest.approx(before.positions, abs=0.6)
    assert after.r90[here] == pytest.approx(before.r90[here], abs=0.2)
    assert len(after.routes) == 1


def test_neither_time_nor_traffic_elsewhere_fades_a_route():
    rng = np.random.default_rng(0)
    model = taught([walk(LEFT, rng) for _ in range(5)])
    elsewhere = clusters_of([walk(STRAIGHT + 50j, rng) for _ in range(400)])
    elsewhere["t"] += 30 * 86400
    model.learn(0, elsewhere, np.arange(400))
    assert (model.hmm.samples.motions()[:, 1] < 10).sum() > 5 * 30
    assert side_at(model, 18) == pytest.approx(3, abs=0.4)


def test_a_busy_place_stops_growing_far_below_the_limit(well_trodden, width):
    rng = np.random.default_rng(1)
    walks = [walk(STRAIGHT, rng, width=width) for _ in range(2000)]
    later = taught(walks, well_trodden.copy())
    sizes = [f.hmm.samples.rows.nbytes for f in (well_trodden, later)]
    assert sizes[1] <= 1.5 * sizes[0]


def test_at_the_limit_busy_places_are_thinned_and_rare_routes_kept():
    rng = np.random.default_rng(0)
    across = np.array([16 - 15j, 16 + 5j, 6 + 5j])
    model = taught([walk(across, rng) for _ in range(3)], SiteModel(max_samples=1000))
    rare = model.hmm.samples.motions()
    taught([walk(STRAIGHT, rng) for _ in range(300)], model)
    model.check()
    assert 800 < model.hmm.samples.count <= len(model.hmm.samples.rows) == 1000
    assert np.isin(rare[:, 0], model.hmm.samples.motions()[:, 0]).all()
    turned = model.forecast(arriving(16 - 6j, 1.2j), until(14)).positions[-1]
    assert turned == pytest.approx([10.2, 5], abs=1.0)


def test_one_endless_walk_over_new_ground_stays_within_the_limit():
    model = taught([0.6 * np.arange(6000) + 0j], SiteModel(max_samples=1000))
    model.check()
    assert 90 < model.hmm.state_count <= 100 <= model.hmm.samples.count <= 1000


def test_a_lowered_limit_takes_effect_only_when_more_is_learnt(well_trodden):
    lowered = SiteModel(well_trodden.tables(), 1000)
    assert lowered.hmm.samples.count == well_trodden.hmm.samples.count
    assert taught([walk(STRAIGHT, np.random.default_rng(0))], lowered).hmm.samples.count <= 1000


@pytest.mark.parametrize("limit", [1500, 400_000])
def test_a_restored_model_carries_on_as_if_never_stopped(limit):
    rng = np.random.default_rng(0)
    unbroken = taught(at_fork(0.7, 40, rng), SiteModel(max_samples=limit))
    restored, more = SiteModel(unbroken.tables(), limit), at_fork(0.7, 40, rng)
    unbroken.hmm._counters["walk"] = restored.hmm._counters["walk"]  # a restart is a new origin
    ours, theirs = (stored(taught(more, model).hmm) for model in (unbroken, restored))
    for table in ("samples", "states"):
        np.testing.assert_equal(ours[table], theirs[table])
    np.testing.assert_equal(*(stored(m.forecaster.calibration) for m in (unbroken, restored)))


def test_rows_teach_the_same_singly_or_together_whatever_their_ids():
    walks = [np.tile(w, 2) for w in at_fork(0.7, 12, np.random.default_rng(0))]
    clusters = clusters_of(walks)
    clusters["linked"] &= clusters["position"][:, 0] > 0.6
    together, singly = SiteModel(), SiteModel()
    together.learn(0, clusters, np.arange(12))
    clusters["id"] = 2**53 - 7 * clusters["id"]
    for row, id_ in enumerate(clusters["id"]):
        last = id_ not in clusters["id"][row + 1 :]
        singly.learn(0, clusters[row : row + 1], np.array([id_]) if last else NOBODY)
    assert contents(together.hmm) == contents(singly.hmm)
    assert contents(together.forecaster.calibration) == contents(singly.forecaster.calibration)


def test_each_sample_belongs_to_a_state_near_it_also_once_states_have_been_merged():
    rng = np.random.default_rng(0)
    model = taught(
        [walk(rng.uniform(0, 12, (3, 2)) @ [1, 1j], rng) for _ in range(60)],
        SiteModel(max_samples=2000),
    )
    states, samples = model.tables()["states"], model.tables()["samples"]
    rows = states["id"].searchsorted(samples["state"])
    assert states["id"][-1] > 200 >= len(states["id"])
    assert (states["id"][rows] == samples["state"]).all()
    assert np.median(np.hypot(*(states[axis][rows] - samples[axis] for axis in "xy"))) < 1


def test_no_route_is_learnt_across_a_break():
    clusters = clusters_of([np.append(0.5 * np.arange(20), 10j + 0.5 * np.arange(20, 40))])
    clusters["linked"][20] = False
    model = SiteModel()
    model.learn(0, clusters, np.array([0]))
    forecast = model.forecast(arriving(5), until(10))
    assert forecast.known
    assert abs(forecast.positions[:, 1]).max() < 0.1


def test_a_model_moved_to_large_coordinates_forecasts_the_same():
    rng = np.random.default_rng(0)
    model = taught([walk(LEFT, rng) for _ in range(30)])
    before = model.forecast(arriving(5), until(14)).positions @ [1, 1j]
    shift, rotation = 5e5 - 6e6j, np.exp(2j)
    model.move(shift.real, shift.imag, 2.0)
    after = model.forecast(arriving(shift + 5 * rotation, 1.2 * rotation), until(14))
    assert after.positions @ [1, 1j] == pytest.approx(shift + before * rotation, abs=0.05)


def test_a_forgotten_region_is_unknown_and_no_route_leads_into_it():
    model = taught(at_fork(0.7, 40, np.random.default_rng(0)))
    model.forget((13, 0.5, 40, 10))
    model.check()
    assert not model.forecast(arriving(22 + 3j), until(4)).known
    assert model.forecast(arriving(22 - 3j), until(4)).known
    assert side_at(model, 18) < 0


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("samples", "step", -1),
        ("samples", "state", 9999),
        ("samples", "x", np.nan),
        ("scores", "error", np.inf),
    ],
)
def test_a_damaged_model_is_refused(name, column, value):
    tables = stored(taught(at_fork(0.7, 3, np.random.default_rng(0))))
    tables[name][column][0] = value
    with pytest.raises(ValueError, match=r"not finite|impossible|does not have"):
        SiteModel(tables)


def test_a_table_that_lacks_a_column_is_refused():
    with pytest.raises(ValueError, match="lacks its column"):
        SiteModel(SiteModel().tables() | {"samples": {"x": np.zeros(5)}})
