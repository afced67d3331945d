import math

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.motion.models import contents, stored
from tests.motion.patterns.crowd import NOBODY, history, listing, passers, taught, teach, walk
from trodden.motion.patterns import spatial
from trodden.motion.patterns.model import Hmm

BEND = [(0, 0), (8, 0), (8, 8)]


def wanderers(seed, count):
    rng = np.random.default_rng(seed)
    corners = (np.vstack([(-2, -2), rng.uniform(-1, 5, (3, 2))]) for _ in range(count))
    return [walk(route, rng.uniform(0.1, 2), start=rng.uniform(0, 99)) for route in corners]


def apply(changes, states, transitions):
    new_states, new_transitions, removed = msgpack.unpackb(msgpack.packb(changes))
    for state in removed["states"]:
        del states[state]
    for pair in removed["transitions"]:
        del transitions[tuple(pair)]
    states |= {state["id"]: state for state in new_states}
    transitions |= {(edge["source"], edge["target"]): edge for edge in new_transitions}


def assert_indexed(hmm):
    states = hmm.graph.states
    found = np.empty(spatial.MOST_NEARBY, np.int64)
    count = spatial.find_nearby(hmm.graph, 2.0, 2.0, 3.0, found)
    near = (np.hypot(*(states["mean"][:, :2] - 2).T) <= 3) & (states["count"] > 0)
    assert sorted(found[:count]) == np.flatnonzero(near).tolist()


ACTIONS = st.tuples(st.sampled_from(["learn"] * 5 + ["forget", "move"]), st.integers(0, 999))


@settings(max_examples=40)
@given(st.lists(ACTIONS, min_size=3, max_size=10), st.sampled_from([1, 7, 60, 1000]))
def test_invariants_hold_and_a_mirror_stays_equal(actions, limit):
    hmm, mirror, retired = Hmm({}, 10 * limit), ({}, {}), set()
    for action, seed in actions:
        if action == "learn":
            teach(hmm, wanderers(seed, 6))
        elif action == "forget":
            hmm.forget((seed % 5, 0, seed % 5 + 2, 4), 0.0)
        else:
            hmm.move(0.5, -0.5, seed / 999)
        before = set(mirror[0])
        apply(hmm.take_changes(), *mirror)
        states, transitions = listing(hmm)
        assert mirror == (states, transitions)
        assert (len(states), len(transitions)) == (hmm.state_count, hmm.transition_count)
        assert len(states) <= limit
        assert not retired & states.keys()
        retired |= before - states.keys()
        totals = {}
        for (source, target), edge in transitions.items():
            assert target in states
            assert edge["delta_t"] >= 0
            totals[source] = totals.get(source, 0) + edge["probability"]
        assert list(totals.values()) == pytest.approx([1] * len(totals))
        assert all(abs(state["mean"][2]) <= math.pi for state in states.values())
        hmm.check()
        assert_indexed(hmm)
    assert hmm.take_changes() == ([], [], {"states": [], "transitions": []})


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(0, 40))
def test_two_runs_give_exactly_what_one_does(seed, cut):
    walks, limit = wanderers(seed, 40), 1000
    whole = taught(walks, limit)
    resumed = teach(Hmm(stored(taught(walks[:cut], limit)), 10 * limit), walks[cut:])
    assert contents(whole) == contents(resumed)
    assert whole.match(history(walks[0])) == resumed.match(history(walks[0]))


@pytest.mark.parametrize("seed", range(12))
def test_two_runs_thin_a_full_model_as_one_does(seed):
    walks, cut, limit = wanderers(seed, 40), 10 + 2 * seed, 50
    whole = contents(taught(walks, limit))
    resumed = contents(teach(Hmm(stored(taught(walks[:cut], limit)), 10 * limit), walks[cut:]))
    assert whole["states"] == resumed["states"]
    # Merged weights are summed in another order.
    np.testing.assert_allclose(whole["transitions"], resumed["transitions"], rtol=1e-6)


def test_batches_ids_and_queries_make_no_difference():
    walks = wanderers(0, 12)
    for person, rows in enumerate(walks):
        rows["id"] = person
    rows = np.sort(np.concatenate(walks), order="t")
    whole, piecemeal = Hmm({}, 600), Hmm({}, 600)
    whole.learn(rows, NOBODY, 0.0)
    rows["id"] = 2**53 - 7 * rows["id"]
    for row in np.split(rows, len(rows)):
        piecemeal.learn(row, NOBODY, 0.0)
        piecemeal.match(history(walks[0][:3]))
    assert listing(whole) == listing(piecemeal)


def test_a_restored_model_reports_only_what_changes_next():
    hmm = Hmm(stored(taught([walk(BEND)])), 1000)
    mirror = listing(hmm)
    hmm.forget((7, 5, 9, 9), 0.0)
    changes = hmm.take_changes()
    apply(changes, *mirror)
    assert mirror == listing(hmm)
    assert all(state["mean"][1] > 3 for state in changes[0])
    assert changes[0]
    assert changes[2]["states"]
    assert all(state["mean"][1] < 5 for state in mirror[0].values())


def test_a_moved_model_matches_moved_walks_as_before():
    hmm, seen = taught(passers(BEND, 20, np.random.default_rng(0))), history(walk(BEND))
    before = hmm.match(seen)
    hmm.move(500_000.0, -6_000_000.0, 2.0)
    moved = (seen[:, 1:] @ (1, 1j)) * np.exp(2j) + complex(500_000, -6_000_000)
    after = hmm.match(np.column_stack([seen[:, 0], moved.real, moved.imag]))
    assert after.states == before.states
    assert after.log_likelihood == pytest.approx(before.log_likelihood, abs=1e-5)
    assert not hmm.match(seen).known


@pytest.mark.parametrize(
    ("table", "field", "value"),
    [
        ("states", "x", np.nan),
        ("states", "cov_x_x", 0),
        ("states", "id", 2),
        ("states", "id", 999),
        ("states", "count", 0),
        ("transitions", "target", 999),
        ("transitions", "target", -1),
        ("transitions", "weight", -1),
    ],
)
def test_damaged_tables_are_refused(table, field, value):
    tables = stored(taught([walk(BEND)]))
    tables[table][field][0] = value
    with pytest.raises(ValueError, match=r"HMM|not finite"):
        Hmm(tables, 1000)


def test_the_states_around_a_place_come_with_their_transitions():
    hmm = taught(passers(BEND, 10, np.random.default_rng(0)))
    (states, transitions), local = listing(hmm), hmm.around((2, -2, 6, 2))
    ids = [id_ for id_, state in states.items() if 2 <= state["mean"][0] <= 6]
    assert local.means.tolist() == [states[id_]["mean"] for id_ in ids] != []
    found = {
        (ids[row], ids[local.successors[row, way]]): local.probabilities[row, way]
        for row, way in np.argwhere(local.successors >= 0)
    }
    assert found == {
        pair: edge["probability"] for pair, edge in transitions.items() if set(pair) <= set(ids)
    }
    assert local.probabilities.sum(axis=1) == pytest.approx(1)
    assert not len(hmm.around((50, 50, 60, 60)).means)
