import msgpack
import numpy as np
import pytest

from tests.motion.forecast.walkers import (
    LEFT,
    RIGHT,
    STRAIGHT,
    arriving,
    at_fork,
    clusters_of,
    history_of,
    in_block,
    taught,
    until,
    walk,
)
from tests.motion.models import contents
from trodden.motion.model import SiteModel

CORNER = np.array([0, 15, 15 + 20j])
ROUND_PILLAR = np.array([0, 17, 19.3 + 0.8j, 20.7 + 0.8j, 23, 40])  # which stands at x = 20


@pytest.fixture(scope="module")
def fork():
    return taught(at_fork(0.7, 200, np.random.default_rng(0)))


@pytest.fixture
def empty():
    return SiteModel()


@pytest.mark.parametrize("speed", [0.8, 1.2, 1.7])
@pytest.mark.parametrize("passers", [3, 60])
def test_a_known_corner_is_turned_at_the_persons_own_pace(passers, speed):
    rng = np.random.default_rng(0)
    model = taught([walk(CORNER, rng) for _ in range(passers)])
    forecast = model.forecast(arriving(8, speed), until(14))
    assert forecast.known
    assert forecast.positions[-1] == pytest.approx([15, 14 * speed - 7], abs=0.1 * 14 * speed)
    assert forecast.headings[[0, -1]] == pytest.approx([0, np.pi / 2], abs=0.25)
    assert np.median(forecast.speeds) == pytest.approx(speed, rel=0.1)


def test_crossing_flows_do_not_mix():
    rng = np.random.default_rng(0)
    flows = [np.array([-15 - 4j, 15 + 4j]), np.array([-15 + 4j, 15 - 4j])]
    model = taught([walk(flows[n % 4 > 0], rng) for n in range(120)])
    direction = (15 + 4j) / abs(15 + 4j)
    forecast = model.forecast(arriving(0, 1.2 * direction), until(10))
    assert abs(forecast.positions[-1] @ [1, 1j] - 12 * direction) < 0.6


def test_someone_standing_beside_a_busy_way_stays_put(fork):
    noise = np.random.default_rng(0).normal(0, 0.03, (9, 2)) @ [1, 1j]
    forecast = fork.forecast(history_of(6 + 0.3j + noise), until(10))
    assert abs(forecast.positions - [6, 0.3]).max() < 0.2


def test_a_fork_is_reported_with_its_shares(fork):
    likely, unlikely = fork.forecast(arriving(6), until(14)).routes
    assert [likely.probability, unlikely.probability] == pytest.approx([0.7, 0.3], abs=0.1)
    assert likely.probability + unlikely.probability == pytest.approx(1)
    assert [likely.positions[-1, 1], unlikely.positions[-1, 1]] == pytest.approx([3, -3], abs=0.4)


def test_a_walk_that_leaves_early_does_not_hide_a_fork():
    rng = np.random.default_rng(0)
    model = taught([walk(way, rng) for way in (LEFT, LEFT, RIGHT, RIGHT, np.array([0, 8 + 0j]))])
    assert len(model.forecast(arriving(6), until(10)).routes) > 1


def test_there_is_one_route_until_the_fork_is_within_the_horizon(fork):
    near, far = (fork.forecast(arriving(6), until(horizon)) for horizon in (4, 60))
    assert [route.probability for route in near.routes] == [1]
    assert near.positions == pytest.approx(far.positions[:10], abs=0.05)


@pytest.mark.parametrize("left_share", [0.5, 0.55, 0.7])
@pytest.mark.parametrize("left", [LEFT, np.append(LEFT[:3], 22 + 3j)], ids=["even", "short"])
def test_the_main_path_never_runs_through_what_parts_the_branches(left_share, left):
    rng = np.random.default_rng(1)
    model = taught(at_fork(left_share, 100, rng, left))
    for _ in range(40):
        history = history_of(walk(STRAIGHT, rng)[: rng.integers(9, 21)])
        positions = model.forecast(history, np.arange(0.1, 30, 0.1)).positions
        assert not in_block(positions[positions[:, 0] < 32]).any()


@pytest.mark.parametrize("left_share", [0.5, 0.7])
def test_both_ways_round_a_distant_pillar_are_told_apart(left_share):
    rng = np.random.default_rng(0)
    lefts = rng.permutation(100) < 100 * left_share
    model = taught([walk(ROUND_PILLAR if left else ROUND_PILLAR.conj(), rng) for left in lefts])
    for at in range(6, 16):
        forecast = model.forecast(arriving(at), np.arange(0.1, 20, 0.1))
        gaps = abs(forecast.positions @ [1, 1j] - 20)
        assert len(forecast.routes) == 2
        assert forecast.routes[0].probability == pytest.approx(left_share, abs=0.15)
        assert gaps.min() > 0.6
        assert forecast.r90[gaps.argmin()] > 1.3


def test_the_radius_is_wide_at_a_fork_and_narrow_in_a_corridor(fork):
    before, beyond = (fork.forecast(arriving(at), until(6)).r90[-1] for at in (10, 20 + 3j))
    assert before > 4
    assert beyond < 0.8


def test_the_chance_of_having_left_rises_where_the_routes_end(fork):
    forecast = fork.forecast(arriving(20 + 3j), until(20))
    assert forecast.left[forecast.times < 8].max() < 0.05
    assert forecast.left[forecast.times > 12].min() > 0.95
    assert (np.diff(forecast.left) >= 0).all()
    assert (np.diff(forecast.confidence) <= 0).all()
    assert 1 >= forecast.confidence[0] > 0.8 > 0.05 > forecast.confidence[-1] >= 0


def test_pieces_of_walks_join_into_whole_routes():
    rng = np.random.default_rng(0)
    walks = [walk(CORNER, rng) for _ in range(40)]
    pieces = [p for w in walks for p in np.split(w, range(rng.integers(1, 12), len(w), 12))]
    model = taught([pieces[n] for n in rng.permutation(len(pieces))])
    forecast = model.forecast(arriving(4), until(20))
    assert forecast.positions[-1] == pytest.approx([15, 13], abs=1.0)
    assert forecast.left[-1] < 0.1


def test_unknown_ground_gets_the_persons_own_motion(empty, fork):
    times = np.array([0.05, 1.0, 7.3, 120.0])
    for model in empty, fork:
        forecast = model.forecast(arriving(100j, 1 + 0.5j), times)
        assert not forecast.known
        assert forecast.positions == pytest.approx([0, 100] + times[:, None] * [1, 0.5], rel=0.005)
        assert (np.diff(forecast.r90) > 0).all()
        assert not forecast.left.any()


def test_jitter_does_not_set_someone_on_unknown_ground_walking(fork):
    noises = np.random.default_rng(0).normal(0, 0.03, (100, 9, 2)) @ [1, 1j]
    ends = [fork.forecast(history_of(100j + noise), until(10)).positions[-1] for noise in noises]
    assert np.quantile(abs(np.array(ends) @ [1, 1j] - 100j), 0.97) < 0.35


def test_one_row_is_enough_and_its_radius_allows_for_any_walk(empty, fork):
    for model in empty, fork:
        forecast = model.forecast(np.array([[1.7e9, 5.0, 0.0]]), until(4))
        assert forecast.positions == pytest.approx(np.tile([5, 0], (10, 1)), abs=0.1)
        assert (forecast.r90 > 1.5 * forecast.times).all()


@pytest.mark.parametrize("rate", [1, 4.7, 75])
def test_a_history_may_be_long_and_irregular(fork, rate):
    ages = np.random.default_rng(0).uniform(0.5, 1.5, 3000).cumsum()[::-1] / rate
    ages -= ages[-1]
    history = np.column_stack([1.7e9 - ages, 6 - 1.2 * ages, 0 * ages])
    expected = fork.forecast(arriving(6), until(10)).positions
    assert fork.forecast(history, until(10)).positions == pytest.approx(expected, abs=0.01)


def test_a_jump_in_the_history_does_not_send_the_forecast_flying(empty):
    history = arriving(6)
    history[:-2, 2] += 20
    assert empty.forecast(history, until(10)).positions[-1] == pytest.approx([18, 0], abs=0.01)


def test_a_persons_own_footsteps_do_not_make_the_ground_known(empty):
    points = 0.2 * np.arange(48) + 0j
    empty.learn(0, clusters_of([points]), np.zeros(0, np.int64))
    assert empty.hmm.samples.count
    assert not empty.forecast(history_of(points), until(4)).known


def test_nor_do_their_own_earlier_laps(empty):
    points = 2 * np.exp(0.24j * np.arange(400))
    clusters = clusters_of([points])
    clusters["linked"][200] = False
    empty.learn(0, clusters, np.zeros(0, np.int64))
    for method in ("routes", "transitions"):
        assert not empty.forecast(history_of(points), until(4), method).known
    someone_else = history_of(points) + np.array([5.0, 0, 0])
    assert empty.forecast(someone_else, until(4)).known


def test_where_walks_end_the_default_forecast_goes_on_by_the_transitions():
    rng = np.random.default_rng(0)
    pieces = [p for _ in range(20) for p in np.array_split(walk(CORNER, rng), rng.integers(4, 9))]
    tables = taught(pieces).tables()
    whole = SiteModel(tables).forecast(arriving(4), until(20))
    del tables["transitions"]
    assert whole.left[-1] < 0.1 < 0.9 < SiteModel(tables).forecast(arriving(4), until(20)).left[-1]


def test_asking_changes_nothing(fork):
    before = fork.copy()
    first, second = (fork.forecast(arriving(6), until(30)) for _ in range(2))
    assert np.array_equal(first.mixture.rows(), second.mixture.rows())
    assert contents(fork) == contents(before)


def test_the_record_shows_the_gain_on_a_straight_line(empty):
    rng = np.random.default_rng(0)
    assert empty.forecaster.record() == {"marked": 0, "horizons": []}
    record = msgpack.unpackb(
        msgpack.packb(taught([walk(CORNER, rng) for _ in range(80)]).forecaster.record())
    )
    row = next(row for row in record["horizons"] if row["horizon"] == 12)
    assert record["marked"] > row["cases"] > 100
    assert row["error_ratio"] < 0.3
    assert row["within_r90"] > 0.85
