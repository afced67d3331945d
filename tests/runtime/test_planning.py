"""The planner's queries, put to a learner as a client's bytes would be."""

import math

import msgpack
import numpy as np
import pytest

from examples.planner import AHEAD, Planner, as_xy
from tests.motion.traffic.places import ROOM, having_seen, views
from tests.motion.traffic.walking import MONDAY, NO_WALLS, WORKING_WEEK, ground, walking, weeks_of
from trodden.actors.learner import Learner
from trodden.client.connection import pack_query
from trodden.client.questions import Questions, as_array, packed
from trodden.motion.model import SiteModel
from trodden.motion.records import ESTIMATE
from trodden.runtime.protocol import codec
from trodden.runtime.protocol.messages import Clusters, Tracks, View
from trodden.runtime.protocol.queries import QueryError, decode_query

MIDNIGHT = 1.7e9 // 86_400 * 86_400
NOW = MIDNIGHT + 1000
SPEED = 1.25
SECOND = [NOW, NOW + 1]


class Site(Questions):
    """Watched for the first hour of the day."""

    def __init__(self, bounds=(-20.0, -10.0, 19.0, 9.0)):
        self.model = SiteModel({})
        self.model.traffic.survey(MIDNIGHT, MIDNIGHT + 3600, ground(*bounds))
        self.learner = Learner(self.model)

    def ask(self, op, **fields):
        reply = self.learner.answer(decode_query(pack_query(op, fields)))
        return msgpack.unpackb(codec.encode(reply))

    def hear(self, message):
        list(self.learner.handle(message))

    def learn(self, route, people):
        self.hear(Clusters(0, *walking(route, MIDNIGHT + np.linspace(0, 3500, people), SPEED)))

    def track(self, *people):
        """People who have walked straight to an x, y with a vx, vy."""
        rows = np.zeros(len(people), ESTIMATE)
        rows["id"], rows["seen"] = np.arange(len(people)), True
        for ago in np.arange(15, -1, -1) / 5:
            rows["t"], rows["mean"] = NOW - ago, np.reshape(people, (-1, 4))
            rows["mean"][:, :2] -= ago * rows["mean"][:, 2:]
            rows["position"] = rows["mean"][:, :2]
            self.hear(Tracks(NOW - ago, rows.copy()))

    def look_east(self, t, x, reach):
        self.hear(View(t, 1e-3, x, 0.0, -math.pi / 2, math.pi / 360, np.full(361, reach), NO_WALLS))


def chance(reply, step, x, y, within):
    grid = as_array(reply["probability"])[step]
    rows, columns = np.indices(grid.shape) * reply["resolution"]
    return grid[np.hypot(reply["x"] + columns - x, reply["y"] + rows - y) < within].sum()


@pytest.fixture
def stream():
    """Each of six lanes, from y = -3 to 3, takes 36 people an hour east."""
    site = Site()
    for y in np.arange(-2.5, 3):
        site.learn([(-20, y), (20, y)], 36)
    return site


def test_traffic_is_a_grid_with_unknown_cells_marked(stream):
    reply = stream.traffic([18, 2, 21, 4])
    assert (reply["x"], reply["y"], reply["resolution"]) == (18.5, 2.5, 1)
    expected = [[36, 36, math.nan], [0, 0, math.nan]]
    np.testing.assert_allclose(as_array(reply["people_per_hour"]), expected, rtol=1e-5)
    assert stream.traffic()["speed"]["shape"] == [20, 40]
    assert not as_array(stream.traffic(hour=7)["watched_s"]).any()


def test_an_empty_model_knows_no_traffic():
    site = Site()
    site.learner = Learner(SiteModel({}))
    assert np.isnan(as_array(site.traffic()["people_per_hour"])).all()
    assert site.cost([[0, 0, 0], [5, 5, 0]], live=False)["unknown"] == pytest.approx(5)


@pytest.mark.parametrize(
    ("velocity", "against"), [((-1, 0), 20), ((SPEED, 0), 0), ((0.5, 0), 0), ((0, 0), 0)]
)
def test_usual_encounters_follow_the_speed_relative_to_the_crowd(stream, velocity, against):
    half = 10 * np.array(velocity)
    reply = stream.cost([[0, *-half], [20, *half]], live=False)
    density = 36 / 3600 / SPEED
    swept = 2 * 20 * abs(velocity[0] - SPEED) + math.pi
    assert reply["usual"] == reply["encounters"] == pytest.approx(density * swept, rel=0.03)
    assert reply["against_flow"] == pytest.approx(against, abs=0.01)
    assert (reply["unknown"], reply["live"]) == (0, None)


def test_the_hour_comes_from_the_path_unless_it_is_given(stream):
    stream.model.traffic.survey(MIDNIGHT + 3600, MIDNIGHT + 7200, ground(-20.0, -10.0, 19.0, 9.0))

    def usual(start, hour=None):
        start += MIDNIGHT
        return stream.cost([[start, 5, 0], [start + 10, -5, 0]], hour=hour, live=False)["usual"]

    assert usual(4000) < 0.1 * usual(0)
    assert usual(4000, hour=0) == pytest.approx(usual(0))
    assert usual(0, hour="all") == pytest.approx((usual(0) + usual(4000)) / 2, rel=1e-3)


def test_the_day_comes_from_the_path_unless_it_is_given():
    site = Site()
    site.learner = Learner(weeks_of(WORKING_WEEK, days=2, first_day=4))

    def usual(start, **options):
        return site.cost([[start, 2, 0.5], [start + 2, 1, 0.5]], live=False, **options)["usual"]

    tuesday, sunday = (MONDAY + day * 86_400 + 3600 for day in (1, 6))
    assert usual(sunday) < usual(tuesday) / 20
    assert usual(sunday, day="tue") == usual(tuesday)
    assert usual(0, day="tue") == pytest.approx(usual(tuesday), rel=0.01)
    assert usual(sunday, day="all") == pytest.approx(usual(tuesday) / 2, rel=0.1)
    assert as_array(site.traffic([1, 0, 2, 1], day="fri")["people_per_hour"]) == pytest.approx(
        60, 0.02
    )
    rates, seconds = (
        as_array(site.week([0, 0, 3, 1])[n]) for n in ("people_per_hour", "watched_s")
    )
    assert rates[3:6, 12] == pytest.approx([math.nan, 60, 0], abs=1, nan_ok=True)
    assert seconds[3:6, 12].tolist() == [0, 3600, 3600]
    with pytest.raises(QueryError, match="day"):
        site.traffic(day="monday")


def test_the_place_shows_free_floor_and_walls():
    site = Site()
    site.learner = Learner(having_seen(views(ROOM)).copy())
    reply = site.place([9.5, -0.2, 12, 0.1])
    free, full = as_array(reply["free"]), as_array(reply["full"])
    assert (reply["x"], reply["y"], *free.shape) == pytest.approx((9.55, -0.15, 3, 25))
    assert (free[:, :12].all(), free[:, 16:].any()) == (True, False)
    assert set(full.nonzero()[1]) in ({14}, {15}, {14, 15})
    with pytest.raises(QueryError, match="smaller"):
        site.place([0, 0, 1, 101])


def test_a_live_encounter_needs_the_same_place_at_the_same_time(stream):
    stream.track((-2.5, 0.5, SPEED, 0))

    def crossing_at(t):
        return stream.cost([[NOW + t - 2, 0, -1.5], [NOW + t + 2, 0, 2.5]])["live"]

    assert crossing_at(2) > 0.7
    assert crossing_at(10) < 0.1
    assert crossing_at(100) == 0


def test_many_paths_cost_what_each_does_alone_and_the_steps_add_up(stream):
    stream.track((-2.5, 0.5, SPEED, 0))
    stream.look_east(NOW, -3.0, 4.0)
    times = NOW + 0.1 * np.arange(56)
    points = -1.5j + np.outer([1j, 1.5 + 1j, 0, -1], times - NOW)
    paths = np.stack([points.real, points.imag], axis=-1)
    together = stream.cost(times=times, paths=paths, per_step=True)
    assert stream.ask("cost", times=times, paths=paths, per_step=True) == together
    for number, path in enumerate(paths):
        alone = stream.cost(np.column_stack([times, path]), per_step=True)
        for name in alone.keys() - {"last_scan"}:
            assert as_array(together[name])[number] == pytest.approx(alone[name], abs=1e-5)
    shares = as_array(together["per_step"])
    assert shares.sum(axis=1) == pytest.approx(as_array(together["encounters"]), abs=1e-5)
    assert 1 < 0.1 * shares[0].argmax() < 2


def test_a_controller_is_answered_among_a_hundred_people(stream):
    rng = np.random.default_rng(0)
    stream.track(*np.column_stack([rng.uniform(-3, 3, (100, 2)), np.tile((SPEED, 0), (100, 1))]))
    window = stream.occupancy([-3, -3, 3, 3], resolution=0.05, horizon=2.8, step=0.05)
    assert as_array(window["probability"]).shape == (56, 120, 120)
    assert 85 < as_array(window["probability"])[0].sum() <= 100
    costs = stream.cost(times=NOW + 0.05 * np.arange(56), paths=np.zeros((1000, 56, 2)))
    assert as_array(costs["live"]) == pytest.approx(100 / 36 * (2 * 3 + 1.5), rel=0.4)


def test_the_example_planner_steers_round_someone_who_is_coming(stream):
    planner = Planner(stream.traffic())
    way = planner.plan(np.array([5.5, 0.5]), np.array([-9.5, 0.5]), 0)

    def close_passes(paths):
        return as_array(stream.cost(times=NOW + AHEAD, paths=as_xy(paths), radius=0.6)["live"])

    stream.track()
    assert planner.steer(5.5 + 0.5j, way, close_passes) == pytest.approx(-1)
    stream.track((2.5, 0.5, SPEED, 0))
    assert abs(planner.steer(5.5 + 0.5j, way, close_passes).imag) > 0.3


def test_usual_traffic_is_not_charged_for_ground_seen_to_be_empty(stream):
    stream.track()
    path = [[NOW, 8, 0], [NOW + 4, 4, 0]]
    blind = stream.cost(path)
    assert blind["encounters"] == pytest.approx(blind["usual"])
    stream.look_east(NOW, -10.0, 25.0)
    assert stream.cost(path)["encounters"] == 0 < blind["usual"]


def test_occupancy_splits_a_person_between_the_branches_of_a_fork():
    site = Site()
    for _ in range(5):
        site.learn([(-10, 0), (0, 0), (0, 9)], 7)
        site.learn([(-10, 0), (0, 0), (0, -9)], 7)
    site.track((-2.5, 0, SPEED, 0))
    reply = site.occupancy([-15, -15, 15, 15], horizon=6, step=1)
    assert reply["times"] == pytest.approx(NOW + np.arange(1, 7))
    assert as_array(reply["probability"]).sum(axis=(1, 2)) == pytest.approx(1, abs=0.03)
    assert chance(reply, 0, -1.25, 0, 1) > 0.8
    assert min(chance(reply, 5, 0, 5, 3), chance(reply, 5, 0, -5, 3)) > 0.2
    assert chance(reply, 5, 5, 0, 2) < 0.1


def test_people_in_one_cell_do_not_add_up_past_certainty():
    site = Site()
    site.track(*[(5e5 + 5, 4e6 + 5, 0, 0)] * 4)
    probability = as_array(site.occupancy(resolution=10, horizon=1, step=1)["probability"])
    assert probability.max() == pytest.approx(1, abs=1e-3)


def test_occupancy_marks_what_the_scanner_cannot_see_now():
    site = Site()
    site.track()

    def unseen():
        return as_array(site.occupancy([-2, 0, 6, 1], resolution=1)["unseen"]).tolist()

    site.look_east(NOW - 60, 0.0, 4.0)
    assert unseen() == [[1] * 8]
    site.look_east(NOW, 0.0, 4.0)
    assert unseen() == [[1, 1, 0, 0, 0, 0, 1, 1]]
    assert site.occupancy()["probability"]["shape"] == [12, 16, 8]


def test_the_example_planner_goes_round_an_oncoming_stream(stream):
    stream.learn([(-20, 0.5), (20, 0.5)], 300)
    planner = Planner(stream.traffic())
    ends = np.array([[15.5, 0.5], [-15.5, 0.5]])
    shortest, planned = (stream.cost(planner.plan(*ends, price), live=False) for price in (0, 10))
    assert shortest["length"] == pytest.approx(31)
    assert planned["length"] < 34
    assert planned["usual"] < 0.4 * shortest["usual"]
    assert planner.plan(ends[0], np.array([0.5, 8.5])) is None


@pytest.mark.parametrize(
    ("op", "fields", "code"),
    [
        ("traffic", {"bounds": [-1e8, -1e8, 1e8, 1e8]}, "too_large"),
        ("traffic", {"bounds": [1, 0, 0, 1]}, "bad_request"),
        ("traffic", {"hour": 24}, "bad_request"),
        ("occupancy", {"bounds": [0, 0, 200, 200]}, "too_large"),
        ("occupancy", {"bounds": [0, 0, math.nan, 1]}, "bad_request"),
        ("occupancy", {"horizon": 60}, "bad_request"),
        ("occupancy", {"step": 0.01}, "bad_request"),
        ("cost", {"path": [[NOW, 0, 0]]}, "bad_request"),
        ("cost", {"path": [[NOW, 0, 0], [NOW + 1, 1e6, 0]]}, "too_large"),
        ("cost", {"path": [[NOW, 0, 0], [1e10, 1, 0]]}, "too_large"),
        ("cost", {"path": [[0, 0, 0], [5, 5, 0]]}, "bad_request"),
        ("cost", {}, "bad_request"),
        ("cost", {"times": SECOND}, "bad_request"),
        ("cost", {"times": SECOND, "paths": []}, "bad_request"),
        ("cost", {"times": SECOND, "paths": [[[0, 0]]]}, "bad_request"),
        ("cost", {"times": SECOND, "paths": [[[0, 0], [900, 0]]] * 60}, "too_large"),
        ("cost", {"times": SECOND, "paths": packed(np.full((1, 2, 2), np.nan))}, "bad_request"),
        ("cost", {"times": SECOND, "paths": packed(np.zeros((1, 2, 3)))}, "bad_request"),
        (
            "cost",
            {"times": SECOND, "paths": packed(np.zeros((1, 2, 2))) | {"data": b""}},
            "bad_request",
        ),
    ],
)
def test_a_query_past_a_limit_is_refused(op, fields, code):
    site = Site()
    site.track((0, 0, 1, 0))
    with pytest.raises(QueryError) as refusal:
        site.ask(op, **fields)
    assert refusal.value.code == code


@pytest.mark.parametrize("op", ["occupancy", "cost"])
def test_live_people_are_never_answered_for_without_scans_or_in_too_great_a_crowd(op):
    site, fields = Site(), {"path": [[NOW, 0, 0], [NOW + 9, 9, 0]]} if op == "cost" else {}
    with pytest.raises(QueryError, match="no tracks"):
        site.ask(op, **fields)
    site.track(*[(0, 0, 1, 0)] * 501)
    with pytest.raises(QueryError, match="people"):
        site.ask(op, **fields)
    far_off = {"path": [[NOW, 90, 0], [NOW + 9, 99, 0]]} if fields else {"bounds": [90, 0, 99, 9]}
    assert site.ask(op, **far_off)["last_scan"] == NOW
