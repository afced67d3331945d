import numpy as np
import pytest

from tests.motion.patterns.crowd import clusters_at, history, listing, passers, taught, teach, walk
from trodden.motion.patterns.graph import NOBODY
from trodden.motion.patterns.matching import REACH, forward, observe
from trodden.motion.patterns.model import Hmm
from trodden.motion.patterns.trail import trail_of
from trodden.motion.records import SAMPLE_PERIOD

STRAIGHT = [(0, 0), (24, 0)]
DETOUR = [(0, 0), (8, 0), (11, 3), (14, 3), (17, 0), (24, 0)]


def drawn_anew(hmm, seen, steps):
    """Paths in the map frame that take a transition at every state, and their lengths."""
    trail = trail_of(seen)
    paths, _, lengths = hmm.futures(trail, NOBODY, steps, anew=True)
    return trail[-1] + paths, lengths


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_forward_pass_agrees_with_hmmlearn(rng):
    peer = pytest.importorskip("hmmlearn.hmm", reason="hmmlearn has no wheel for this Python")
    hmm = taught(passers(STRAIGHT, 30, rng) + passers(DETOUR, 10, rng))
    states, transitions = listing(hmm)
    steps = observe(walk(DETOUR[:4])["position"] @ (1, 1j))
    row, means = {i: k for k, i in enumerate(states)}, [s["mean"] for s in states.values()]
    peer = peer.GaussianHMM(len(states), "full")
    peer.means_, peer.covars_ = np.array(means), [s["covariance"] for s in states.values()]
    peer.transmat_ = np.zeros((len(states), len(states)))
    for (source, target), edge in transitions.items():
        peer.transmat_[row[source], row[target]] = edge["probability"]
    peer.transmat_ += np.diag(peer.transmat_.sum(axis=1) == 0)
    counts = np.array([state["count"] for state in states.values()])
    peer.startprob_ = counts / counts.sum()
    expected, beliefs = peer.score_samples(steps)

    everywhere = forward(hmm.graph, steps, NOBODY, 0.0, 30.0)
    assert np.log(everywhere.likelihoods).sum() == pytest.approx(expected, abs=1e-6)
    assert everywhere.beliefs == pytest.approx(beliefs[-1, everywhere.slots], abs=1e-6)
    nearby = forward(hmm.graph, steps, NOBODY, 0.0, REACH)
    assert np.log(nearby.likelihoods[1:]) == pytest.approx(
        np.log(everywhere.likelihoods[1:]), abs=0.02
    )


def test_scores_compare_between_lengths_and_tell_unusual_from_unknown(rng):
    hmm = taught(passers(STRAIGHT, 40, rng))
    short, long = (hmm.match(history(walk([(2, 0), (x, 0)]))) for x in (6, 22))
    against, elsewhere = (hmm.match(history(walk([(22, y), (2, y)]))) for y in (0, 9))
    assert short.score == pytest.approx(long.score, abs=0.03)
    assert short.log_likelihood == pytest.approx(long.log_likelihood, abs=0.3)
    assert against.score < 0.1 < 0.8 < long.score
    assert (long.known, against.known, elsewhere.known) == (True, True, False)
    assert elsewhere.states == []
    places = [listing(hmm)[0][state]["mean"][0] for state in long.states]
    assert places == pytest.approx(walk([(2, 0), (22, 0)])["position"][:, 0], abs=1.2)


@pytest.mark.parametrize(
    "rows",
    [[(0, 3, 0)], [(0, 3, 0), (1e9, 4, 0)], [(0, -1e8, 1e8), (1e-9, 3, 0)], [(0, 1e300, -1e300)]],
)
@pytest.mark.parametrize("learnt", [0, 5])
def test_any_history_gets_a_finite_answer(rows, learnt, rng):
    hmm, rows = taught(passers(STRAIGHT, learnt, rng)), np.array(rows, float)
    found = hmm.match(rows)
    assert np.isfinite([found.log_likelihood, found.score]).all()
    assert np.isfinite(drawn_anew(hmm, rows, 3)[0]).all()


def test_there_are_no_paths_on_unknown_ground(rng):
    for hmm in (Hmm({}, 10), taught(passers(STRAIGHT, 5, rng))):
        assert not len(drawn_anew(hmm, history(walk([(0, 9), (4, 9)])), 5)[0])


@pytest.mark.parametrize("speed", [0.9, 1.5])
def test_paths_keep_the_persons_pace_and_offset(speed, rng):
    seen = history(walk([(0, 0.3), (4, 0.3)], speed))
    paths, _ = drawn_anew(taught(passers(STRAIGHT, 40, rng)), seen, 15)
    expected = complex(*seen[-1, 1:]) + 15 * SAMPLE_PERIOD * speed
    assert paths[:, -1].mean() == pytest.approx(expected, abs=0.5)


def test_paths_end_where_the_model_does():
    _, lengths = drawn_anew(taught([walk(STRAIGHT)]), history(walk([(14, 0), (18, 0)])), 40)
    assert lengths == pytest.approx([12], abs=2)


def test_someone_standing_stays_put(rng):
    standing = clusters_at(np.full(200, 5 + 0j), np.zeros(200))
    hmm = taught([*passers(STRAIGHT, 20, rng), standing])
    assert drawn_anew(hmm, history(standing[:8]), 12)[0][0] == pytest.approx(5, abs=0.1)


def test_paths_follow_a_detour_within_30_passers_but_ignore_two_strays(rng):
    def detouring():
        paths, _ = drawn_anew(hmm, history(walk([(0, 0), (4, 0)])), 25)
        return np.mean(paths.imag.max(axis=1) > 1.5)

    hmm = taught(passers(STRAIGHT, 1000, rng))
    teach(hmm, passers(DETOUR, 2, rng))
    assert detouring() < 0.2
    teach(hmm, passers(DETOUR, 28, rng))
    assert detouring() > 0.7


def test_a_model_at_its_limit_judges_nobody_against_their_own_walk():
    hmm = taught([walk([(0, 1.2 * row), (20, 1.2 * row)]) for row in range(14)], max_states=100)
    laps = walk([(1.5 * np.cos(a), 1.5 * np.sin(a) - 9) for a in np.arange(0, 25, 0.4)], person=2)
    for rows in np.array_split(laps, 15):
        hmm.learn(rows, np.zeros(0, np.int64), 0.0)
        assert not hmm.match(history(laps[laps["t"] <= rows["t"][-1]])).known
    hmm.learn(laps[:0], np.array([2]), 0.0)
    assert hmm.match(history(laps)).known


@pytest.mark.parametrize("late", [0, 3, 7])
def test_a_history_is_known_for_their_own_though_learning_has_gone_on(late):
    hmm, west = taught([walk(STRAIGHT)] * 6), walk(STRAIGHT[::-1], person=2, start=200.0)
    hmm.learn(west[: 15 + late], np.zeros(0, np.int64), 0.0)
    assert hmm.match(history(west[:15])).score < 0.05
