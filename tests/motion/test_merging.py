import itertools

import numpy as np
import pytest

from tests.motion.fleet import CORRIDOR, MORNING, merged, people, rate, robot, survey
from tests.motion.models import contents
from tests.motion.patterns.crowd import history, listing, walk
from tests.motion.traffic.walking import at
from trodden.motion.model import SiteModel
from trodden.motion.tables import tables_of
from trodden.motion.traffic import history as traffic_history
from trodden.motion.traffic.hours import ZoneChangeError

COMING = history(walk([(1, 0.5), (5, 0.5)]))
BEND = [(0, 0.5), (10, 0.5), (10, 9)]


@pytest.fixture(scope="module")
def robots():
    return [robot(hour, count, BEND).copy() for hour, count in enumerate((10, 20, 30))]


def figures(model):
    forecast = model.forecast(COMING, np.array([4.0, 10.0]))
    watched = at(model.traffic, 3).watched_s[0]
    counts = model.hmm.samples.count, model.hmm.graph.states["count"].sum()
    return [*forecast.positions.ravel(), *forecast.r90, rate(model), watched, *counts]


def share_of(model):
    return SiteModel(tables_of(model.sheets(share=True)))


def test_any_order_gives_the_same(robots):
    first, *rest = (
        figures(merged(SiteModel(), *order)) for order in itertools.permutations(robots)
    )
    assert rest == [pytest.approx(first, abs=0.02)] * 5
    assert first[6:8] == pytest.approx([20, 3 * 3600], rel=0.01)


def test_what_is_held_is_not_counted_again_however_it_comes(robots):
    a, b, c = robots
    whole = merged(a, b, c)
    assert figures(merged(merged(a, b), merged(b, c))) == pytest.approx(figures(whole), abs=0.02)
    for again in (*robots, whole, merged(c, b), share_of(whole)):
        assert not whole.copy().merge(again.copy()).is_new
    assert contents(merged(whole, c, merged(b, a), whole)) == contents(whole)


def test_a_run_that_goes_on_adds_only_what_is_new():
    running, other = robot(0), SiteModel()
    for hour in (1, 2):
        other = merged(other, share_of(running))
        robot(hour, 15, model=running)
    other = merged(other, share_of(running))
    assert figures(other)[:-2] == pytest.approx(figures(running)[:-2], abs=0.02)
    assert figures(other)[-2:] == pytest.approx(figures(running)[-2:], rel=0.02)


def test_copies_of_one_model_that_learn_apart_lose_nothing(robots):
    a, b = (robot(hour, model=robots[0].copy()) for hour in (4, 5))
    assert at(merged(a, b).traffic, 3).watched_s == 3 * 3600


def test_a_share_leaves_out_what_came_from_the_fleet(robots):
    model = robots[0].copy()
    list(model.merge(robots[1].copy(), received=True).steps)
    assert figures(merged(SiteModel(), share_of(model)))[6:9] == figures(robots[0])[6:9]


def test_thirds_of_a_floor_make_one_route():
    thirds = [[(0, 0.5), (10, 0.5)], [(10, 0.5), (15, 0.5), (15, 5)], [(15, 5), (15, 15)]]
    model = merged(*(robot(0, 30, route, seed) for seed, route in enumerate(thirds)))
    for method in ("routes", "transitions"):
        end = model.forecast(COMING, np.array([17.0]), method).positions[0]
        assert end == pytest.approx([15, 11], abs=2)
    states, transitions = listing(model.hmm)
    reached = {id_ for id_, state in states.items() if state["mean"][0] < 1}
    for _ in states:
        reached |= {target for source, target in transitions if source in reached}
    assert max(states[id_]["mean"][1] for id_ in reached) > 14


def test_two_robots_that_watch_together_give_the_true_traffic():
    assert rate(merged(robot(0, 60), robot(0, 60))) == pytest.approx(60)
    files = [survey(SiteModel(), MORNING, 3600, people(CORRIDOR, MORNING, 60)) for _ in range(2)]
    assert rate(merged(*files)) == pytest.approx(60)


def test_track_files_that_take_turns_give_the_true_traffic():
    """Each claims the hours between its own, and nobody at all comes in the fourth."""
    start, models = MORNING + 1234, []
    for hours in ((0, 6), (1, 4, 7), (2, 5)):
        crowds = [people(CORRIDOR, start + 3600 * hour, 60)[0] for hour in hours]
        for number, crowd in enumerate(crowds):
            crowd["id"] += 60 * number
        clusters = np.concatenate(crowds), np.arange(180)
        models.append(
            survey(SiteModel(), start + 3600 * hours[0], 3600 * (np.ptp(hours) + 1), clusters)
        )
    assert rate(merged(*models)) == pytest.approx(60 * 7 / 8, rel=0.02)


def test_a_merge_stays_within_the_limit_and_what_it_thinned_does_not_return(robots):
    big = robot(9, 200)
    small = merged(SiteModel(max_samples=1_000), robots[0], big)
    assert 800 < small.hmm.samples.count <= 1_000
    assert small.hmm.state_count <= 100
    assert small.forecast(history(walk([(10, 2), (10, 5)])), np.array([1.0])).known
    assert contents(merged(small, big)) == contents(small)


def test_a_forgotten_region_stays_so_until_it_is_seen_anew(robots):
    model, running = merged(robots[0], robots[1]), robot(3, route=BEND)
    model.forget((-1, -5, 8, 5), MORNING + 5 * 3600)
    model.move(0.0, 0.0, 0.0)
    model = merged(model, *robots, robot(6, route=[(20, 0), (25, 0)], model=running))
    assert np.isnan(rate(model))
    assert model.hmm.samples.motions()[:, 0].min() >= 8
    assert min(state["mean"][0] for state in listing(model.hmm)[0].values()) > 7.9
    assert rate(merged(model, robot(7, 25))) == pytest.approx(25)


def test_walks_before_a_time_are_erased_for_good_and_the_traffic_stays(robots):
    other_way = robot(5, route=[(0, 6), (30, 6)])
    model = merged(robots[0], other_way)
    traffic = rate(model)
    model.forget(None, MORNING + 9 * 3600, before=MORNING + 4 * 3600)
    assert rate(model) == traffic
    model = merged(model, robots[0], robots[1], share_of(robots[2]))
    tables = model.tables()
    assert len(tables["samples"]["y"]) == other_way.hmm.samples.count
    assert tables["states"]["y"] == pytest.approx(6, abs=0.3)
    assert at(model.traffic, 3).watched_s == 4 * 3600


def test_a_share_names_no_input_and_tells_only_the_hour_of_a_walk():
    def shared(delay):
        model = SiteModel()
        model.origins.identify("uid", "ward_7.csv")
        model.learn(0, *people(CORRIDOR, MORNING + delay, 5, seconds=600))
        return tables_of(model.sheets(share=True))

    early, late = shared(100.0), shared(1900.0)
    assert early["origins"]["name"].tolist() == [""]
    assert set(early["samples"]["time"]) == {MORNING}
    for name in ("model", "samples", "sample_versions"):
        np.testing.assert_equal(early[name], late[name])


def test_shares_within_one_hour_add_only_what_is_new():
    running, other = SiteModel(), SiteModel()
    for minute in (0, 10, 20):
        running.learn(0, *people(CORRIDOR, MORNING + 60 * minute, 3, seconds=100))
        other = merged(other, share_of(running), share_of(running))
        assert other.hmm.samples.count == running.hmm.samples.count


def test_a_merge_teaches_the_hmm_only_what_the_samples_hold():
    """Too few, and too fast, for any two to share a state."""
    other = SiteModel()
    other.learn(0, walk(CORRIDOR, speed=3.0), np.array([1]))
    samples, merged_tables = other.tables()["samples"], merged(SiteModel(), other).tables()
    states, transitions = merged_tables["states"], merged_tables["transitions"]
    assert (states["x"].tolist(), states["y"].tolist()) == (
        samples["x"].tolist(),
        samples["y"].tolist(),
    )
    assert (transitions["target"] != transitions["source"]).sum() == len(samples["x"]) - 1


def test_a_share_forecasts_by_itself(robots):
    own, shared = (m.forecast(COMING, np.array([8.0])) for m in (robots[2], share_of(robots[2])))
    assert shared.positions == pytest.approx(own.positions, abs=0.1)


def test_pooled_origins_are_not_counted_again(monkeypatch):
    monkeypatch.setattr(traffic_history, "MOST_APART", 2)
    robots = [robot(hour, 6).copy() for hour in range(6)]
    model = merged(merged(*robots[:5]), merged(*robots[1:]))
    assert (at(model.traffic, 3).watched_s, rate(model)) == pytest.approx((6 * 3600, 6))
    assert len(set(model.tables()["watched"]["origin"])) == 3
    assert contents(merged(model, *robots)) == contents(model)


def test_hours_are_renumbered_or_the_merge_is_refused(robots):
    tokyo = merged(SiteModel(time_zone="Asia/Tokyo"), robots[0])
    assert at(tokyo.traffic, 3, hour=17).watched_s == 3600
    with pytest.raises(ZoneChangeError):
        merged(SiteModel(time_zone="Asia/Kolkata"), robots[0])


def test_a_busy_place_does_not_grow_with_all_that_the_fleet_sees():
    model, sizes = SiteModel(), []
    for hour in range(6):
        other = robot(hour, 150, [(0, 0.5), (8, 0.5)])
        list(model.merge(other, received=True).steps)
        sizes.append(len(model.hmm.samples.rows))
    assert sizes[-1] == sizes[2] < 3 * other.hmm.samples.count
