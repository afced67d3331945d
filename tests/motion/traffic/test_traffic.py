import itertools
import math

import numpy as np
import pytest

from tests.motion.models import contents, stored
from tests.motion.traffic.walking import (
    NO_WALLS,
    NOBODY,
    UTC,
    at,
    facing_east,
    ground,
    passers,
    stepping,
    surveyed,
    walking,
)
from trodden.motion.traffic import grid
from trodden.motion.traffic.traffic import Traffic

LANE = [(2.5, -4.5), (2.5, 4.5)]


def arc(radius):
    """A view that ends at a round wall, and the returns from that wall."""
    angles = np.linspace(-math.pi / 2, math.pi / 2, 361)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def test_ground_out_of_view_is_unknown_and_time_switched_off_does_not_count():
    traffic = Traffic({}, UTC)
    for t in (1.0, 2.0, 90_000.0):
        traffic.watch(facing_east(t, 5), 1.0, NO_WALLS)
    flows = at(traffic, 2, 6, -2)
    assert flows.watched_s.tolist() == [3, 0, 0]
    np.testing.assert_equal(flows.people_per_hour, [0, math.nan, math.nan])
    assert len(traffic.cells()) == pytest.approx(math.pi * 5**2 / 2, rel=0.1)


def test_a_known_wall_that_gives_no_echo_still_hides_the_ground_behind_it():
    traffic = Traffic({}, UTC)
    traffic.watch(facing_east(1.0, 4.9), 1.0, arc(5))
    traffic.watch(facing_east(2.0, 20), 1.0, NO_WALLS)
    assert at(traffic, 3, 6, 15).watched_s.tolist() == [2, 0, 0]


def test_a_post_beside_the_scanner_hides_no_more_than_its_shadow():
    traffic, view = Traffic({}, UTC), facing_east(1.0, 10)
    view.clear[194:206] = 0.6  # from 7° to 13°
    traffic.watch(view, 1.0, np.array([(0.69, 0.09), (0.68, 0.15)]))
    assert at(traffic, 8, 8 + 1j).watched_s.tolist() == [1, 0]


def test_walls_stay_while_hidden_and_fade_once_seen_through():
    traffic, clock = Traffic({}, UTC), itertools.count(1.0)

    def look(radius):
        for _ in range(15):
            traffic.watch(facing_east(next(clock), radius - 0.1), 1.0, arc(radius))
        walls = traffic.walls()
        return set(np.hypot(*walls[walls[:, 0] > 0.5].T).round().tolist())

    assert [look(8), look(3), look(8)] == [{8}, {3, 8}, {8}]
    steady = contents(traffic)["walls"]
    look(8)
    assert contents(traffic)["walls"] == steady


def test_batches_and_the_order_of_views_and_clusters_change_nothing():
    clusters, ids = walking(LANE, np.arange(0, 20, 1.7))
    views = [(facing_east(t, 6, 3j * t), 1.0, arc(6)) for t in np.arange(1.0, 9.0)]
    whole, mixed = Traffic({}, UTC), Traffic({}, UTC)
    whole.learn(clusters, ids)
    for view in views:
        whole.watch(*view)
    for row, view in itertools.zip_longest(np.split(clusters, len(clusters)), views):
        if view:
            mixed.watch(*view)
        mixed.learn(row, NOBODY)
    assert contents(mixed) == contents(whole)


def test_surveys_that_overlap_in_time_are_each_their_own_watching():
    traffic = surveyed()
    traffic.survey(0.0, 3600.0, ground(2.0, 0.0, 2.0, 0.0))
    traffic.learn(*walking(LANE, range(10)))
    assert at(traffic, 2, 2 + 1j).people_per_hour == pytest.approx([5, 10])


def test_memory_follows_the_ground_watched_and_not_its_distance():
    traffic = Traffic({}, UTC)
    for scanner in (0j, -9e7 - 9e7j, 5e5 + 5.4e6j):
        traffic.watch(facing_east(9.0, 5, scanner), 9.0, NO_WALLS)
    traffic.learn(*walking(np.add(LANE, (5e5, 5.4e6))))
    assert passers(traffic)[500_002 + 5.4e6j] == 400
    assert len(stored(traffic)["watched"]["x"]) < 200


def test_when_full_it_keeps_what_it_has_and_new_ground_is_unknown(monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 4)
    traffic = surveyed((2, -4, 2, 4))
    traffic.learn(*walking(LANE, range(3)))
    assert traffic.is_full
    np.testing.assert_allclose(at(traffic, 2 - 4j, 2 + 3j).people_per_hour, [3, math.nan])


@pytest.mark.parametrize("turn", [0.0, math.pi / 2, 0.6])
def test_moving_carries_rates_headings_and_walls(turn):
    traffic = surveyed()
    for x in (1.5, 2.5, 3.5):
        traffic.learn(*walking([(x, -4.5), (x, 4.5)], range(7)))
    for _ in range(2):
        traffic.watch(facing_east(0.0, 0), 0.0, arc(6))
    traffic.move(100.5, -50.0, turn)
    moved = (2.5 + 0.5j) * np.exp(1j * turn) + 100.5 - 50j
    flows = at(traffic, complex(moved.real // 1, moved.imag // 1), 2)
    np.testing.assert_allclose(flows.people_per_hour, [7, math.nan], rtol=1e-5)
    assert np.exp(1j * flows.heading[0]) == pytest.approx(1j * np.exp(1j * turn), abs=0.02)
    assert len(traffic.cells()) == pytest.approx(21**2, rel=0.03)
    assert len(traffic.walls()) > 150
    assert np.hypot(*(traffic.walls() - (100.5, -50)).T) == pytest.approx(6, abs=0.15)


def test_a_forgotten_region_is_unknown_and_is_learnt_afresh():
    traffic = surveyed()
    traffic.learn(*walking(LANE, range(5)))
    for _ in range(2):
        traffic.watch(facing_east(0.0, 0), 0.0, arc(6))
    traffic.forget((0.0, 0.0, 9.0, 9.0))
    np.testing.assert_allclose(at(traffic, 2 - 1j, 2).people_per_hour, [5, math.nan])
    assert traffic.walls()[:, 1].max() < 0
    traffic.survey(0.0, 10.0, ground(2.0, 0.0, 2.0, 0.0))
    assert at(traffic, 2).people_per_hour == 0


def test_impossible_tables_are_refused():
    tables = stored(surveyed())
    tables["watched"]["h00"][0] = -1
    with pytest.raises(ValueError, match="impossible"):
        Traffic(tables, UTC)


def test_a_pass_counts_only_where_and_when_its_cell_is_watched():
    """Someone crosses each second. The scanner is off, or sees 1 m, for two thirds of the time."""
    clusters, _ = walking(LANE, np.arange(-10.0, 90.0))
    late, prompt = Traffic({}, UTC), Traffic({}, UTC)
    for t in np.arange(1.0, 100.0):
        for traffic, delay in (late, 10), (prompt, -1):
            if t <= 90 and (reach := (9, 1, None)[int(t - 1) // 10 % 3]):
                traffic.watch(facing_east(t, reach), 1.0, NO_WALLS)
            traffic.learn(clusters[np.ceil(clusters["t"]) == t - delay], NOBODY)
    for traffic in late, prompt:
        assert at(traffic, 2, 2 - 2j).watched_s.tolist() == [30, 30]
        assert at(traffic, 2, 2 - 2j).people_per_hour == pytest.approx(3600, rel=0.05)


def test_a_track_file_counts_nobody_outside_its_survey():
    traffic = surveyed((2, 0, 2, 0))
    traffic.learn(*walking(LANE, [0, 100, 5000]))
    traffic.survey(9000.0, 12_600.0, ground(2, 0, 2, 1))
    assert passers(traffic) == {2: 1}


@pytest.mark.parametrize(("obstacle", "watched_s", "density"), [(1.1, 60, 1), (0.3, 1, 0)])
def test_someone_does_not_hide_their_own_cell_but_something_else_can(obstacle, watched_s, density):
    traffic, standing = Traffic({}, UTC), stepping(np.full((150, 2), (1.3, 0.5)), 1.1)
    traffic.watch(facing_east(1.0, 9, 0.5j), 1.0, NO_WALLS)
    for t in np.arange(2.0, 61.0):
        view = facing_east(t, 9, 0.5j)
        view.clear[140:221] = obstacle
        traffic.watch(view, 1.0, NO_WALLS)
        traffic.learn(standing[np.ceil(standing["t"]) == t], NOBODY)
    assert at(traffic, 1).watched_s == watched_s
    assert at(traffic, 1).density == pytest.approx(density, abs=0.03)


def test_steps_from_before_the_clock_was_set_back_hold_nothing_up():
    traffic = Traffic({}, UTC)
    traffic.watch(facing_east(5000.0, 9), 10.0, NO_WALLS)
    traffic.learn(*walking(LANE, [5001.0]))
    traffic.learn(*walking(LANE, [0.0]))
    traffic.watch(facing_east(10.0, 9), 10.0, NO_WALLS)
    assert at(traffic, 2).people_per_hour == 180
