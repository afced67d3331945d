"""Tracks and scans that come in parts, or come again, give what they give at once."""

from pathlib import Path

import numpy as np
import pytest

import trodden
from tests.drivers.recordings.builders import BagBuilder
from trodden.drivers.simulation.scene import Scene, Walker, box
from trodden.motion.tables import tables_of
from trodden.runtime.storage.models import load_model

pytestmark = pytest.mark.filterwarnings("ignore::trodden.TroddenWarning")

START = 1_700_000_000.0


def walks(people=24, headway=5.0, start=START):
    """Rows of t, id, x and y, person by person. Each has a lane, a pace and a length."""
    rng, rows = np.random.default_rng(0), []
    for person in range(people):
        y, speed = rng.uniform(0, 4), rng.uniform(0.9, 1.4)
        seconds = np.arange(0, rng.uniform(12, 20), 0.4)
        rows += [(start + headway * person + s, person, speed * s, y) for s in seconds]
    return np.array(rows)


def in_turn(*inputs, model=None):
    model = model or trodden.Model()
    for given in inputs:
        model.learn(given)
    return model


def stored(model):
    model.save("m.db")
    return load_model(Path("m.db"))


def samples(model):
    return len(stored(model).tables()["samples"]["x"])


def assert_same_traffic(model, whole, rel=0.01):
    ours, theirs = model.traffic(), whole.traffic()
    assert ours[["x", "y"]].tolist() == theirs[["x", "y"]].tolist()
    assert ours["watched_s"] == pytest.approx(theirs["watched_s"], rel=rel)
    for figure in "people_per_hour", "density":
        assert ours[figure].sum() == pytest.approx(theirs[figure].sum(), rel=rel)


def by_time(rows):
    return rows[rows[:, 0].argsort(stable=True)]


def by_end(rows):
    ends = np.array([rows[rows[:, 1] == person, 0].max() for person in rows[:, 1]])
    return rows[ends.argsort(stable=True)]


@pytest.mark.parametrize("start", [START, 0.0])
@pytest.mark.parametrize("window", [10_000, 350])
@pytest.mark.parametrize("order", [by_time, by_end, np.asarray])
def test_of_a_log_that_grows_or_rolls_only_what_is_new_is_learnt(order, window, start):
    rows = order(walks(start=start))
    whole = in_turn(rows)
    grown = in_turn(*(rows[max(end - window, 0) : end] for end in (203, 411, 650, 800, len(rows))))
    assert samples(grown) == pytest.approx(samples(whole), rel=0.04)
    assert_same_traffic(grown, whole)


def test_an_earlier_copy_of_a_log_adds_nothing_even_after_a_merge():
    rows = by_time(walks())
    merged = stored(trodden.Model())
    list(merged.merge(stored(in_turn(rows))).steps)
    model = trodden.Model()
    model._model = merged
    for part in rows[:500], rows[500:]:
        with pytest.warns(trodden.TroddenWarning, match="nothing changed"):
            model.learn(part)


def test_walks_that_only_begin_or_end_alike_are_new():
    straight = np.array([(START + s, 0, s, 0.0) for s in range(11)])
    detour, fork = straight.copy(), straight[:9].copy()
    detour[3:8, 3], fork[5:, 3] = 1, -1
    assert samples(in_turn(straight, detour, fork)) == sum(
        samples(in_turn(walk)) for walk in (straight, detour, fork)
    )


@pytest.mark.parametrize("start", [START, 0.0])
@pytest.mark.parametrize("each", [1, 2, 6])
def test_a_table_for_each_few_people_gives_the_traffic_of_one_table(each, start):
    rows = walks(12, 600.0, start)
    tables, whole = [rows[rows[:, 1] // each == n] for n in range(12 // each)], in_turn(rows)
    assert_same_traffic(in_turn(*tables), whole)
    assert_same_traffic(in_turn(tables), whole)


def test_tables_of_people_who_walk_together_may_come_in_any_order():
    rows = walks(8)
    tables = [rows[rows[:, 1] == person] for person in (5, 0, 7, 2, 1, 6, 3, 4)]
    assert_same_traffic(in_turn(*tables), in_turn(rows))


@pytest.mark.parametrize(("seconds", "watched_s"), [(10, 3610), (120, 240)])
def test_a_group_that_passes_is_part_of_a_log_but_one_that_stays_is_a_recording(seconds, watched_s):
    rows = np.array(
        [(START + s, i, abs(s % 20 - 10), i) for i in (1, 2) for s in range(seconds + 1)]
    )
    model = in_turn(rows, np.add(rows, (3600, 0, 0, 0)))
    assert set(model.traffic()["watched_s"]) == {watched_s}


def test_walks_that_each_start_their_own_clock_follow_one_another():
    rows = walks(3, 0.0, 0.0)
    tables = [rows[rows[:, 1] == person] for person in range(3)]
    for table in tables:
        table[:, 3] = 0.2 + table[:, 1] / 4
    assert in_turn(*tables).traffic()["watched_s"][0] == sum(table[-1, 0] for table in tables)


def test_ground_that_was_forgotten_is_not_taken_to_have_been_empty():
    rows = walks(24, 20.0)
    first, model = stored(in_turn(rows[rows[:, 1] < 12])), trodden.Model()
    first.forget((0, 0, 5, 4))
    model._model = first.copy()
    cells = in_turn(rows, model=model).traffic()
    assert cells["people_per_hour"][cells["x"] == 2.5].sum() == pytest.approx(180, rel=0.05)


def test_a_model_of_format_2_knows_the_rows_of_its_inputs():
    rows = walks(12, 30.0)
    tables = stored(in_turn(rows[rows[:, 1] < 6])).tables()
    del tables["walk_digests"], tables["coverage"]
    (model := trodden.Model())._model.replace(tables)
    assert samples(in_turn(rows, model=model)) == samples(in_turn(rows))


def test_no_time_of_a_walk_is_left_in_a_share_or_after_forgetting():
    model = stored(in_turn(walks(1)))
    share = tables_of(model.sheets(share=True))
    assert not {"walk_digests", "scan_digests", "coverage"} & share.keys()
    model.traffic.forget_before(START + 100)
    for tables in share, model.tables():
        spans = tables.keys() & {"watched", "timelines", "traffic_versions", "coverage"}
        times = [tables[name][end] for name in spans for end in ("first", "last")]
        assert set(np.concatenate(times) % 3600) == {0}


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    walkers = [Walker.along([(2 + n % 3, -3), (2 + n % 3, 3)], start=2 + 5 * n) for n in range(5)]
    room, paths = Scene(walls=box(-1, -4, 7, 4), walkers=walkers), []
    folder = tmp_path_factory.mktemp("run")
    for part in range(3):
        with BagBuilder(tmp_path_factory.mktemp("part")) as bag:
            bag.mount()
            bag.tf(10 * part, "map", "base_link")
            for t in np.arange(10 * part, 10 * part + 9.95, 0.1):
                bag.scan(t, room.scan(t).distances)
                bag.tf(t + 0.1, "map", "base_link")
        paths.append(bag.file.rename(folder / f"run_{part}.mcap"))
    return paths


@pytest.mark.parametrize("turns", [([0], [0, 1, 2]), ([0, 1], [1, 2]), ([1], [0, 1, 2], [0])])
def test_of_a_bag_that_has_more_parts_only_those_are_learnt(parts, turns):
    whole, grown = in_turn(parts), in_turn(*([parts[n] for n in turn] for turn in turns))
    assert 0.8 < samples(grown) / samples(whole) < 1.1
    assert 0.9 < grown.traffic()["watched_s"].max() / whole.traffic()["watched_s"].max() < 1.01


def bag_of(folder, first, last):
    """Those scans of one recording, at ten a second."""
    room = Scene(walls=box(-1, -4, 7, 4))
    scans = [room.scan(number / 10).distances for number in range(last)]
    folder.mkdir()
    with BagBuilder(folder) as bag:
        bag.mount()
        bag.tf(first / 10, "map", "base_link")
        for number in range(first, last):
            bag.scan(number / 10, scans[number])
            bag.tf((number + 1) / 10, "map", "base_link")
    return bag.file


def test_a_part_that_begins_within_a_second_is_known(tmp_path):
    model = in_turn(bag_of(tmp_path / "whole", 0, 90))
    with pytest.warns(trodden.TroddenWarning, match="nothing changed"):
        model.learn(bag_of(tmp_path / "part", 33, 90))


def test_a_bag_that_has_grown_by_a_moment_is_of_the_same_place(tmp_path):
    model = in_turn(bag_of(tmp_path / "early", 0, 80))
    watched = model.traffic()["watched_s"].max()
    model.learn(bag_of(tmp_path / "grown", 0, 96))
    assert 0 < model.traffic()["watched_s"].max() - watched < 2
