import numpy as np
import pytest

from tests.motion.patterns.crowd import clusters_at, history, listing, passers, taught, teach, walk
from trodden.motion.patterns.matching import forward, observe
from trodden.motion.patterns.model import Hmm
from trodden.motion.records import SAMPLE_PERIOD

STRAIGHT = [(0, 0), (24, 0)]
DETOUR = [(0, 0), (8, 0), (11, 3), (14, 3), (17, 0), (24, 0)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_forward_pass_agrees_with_hmmlearn(rng):
    peer = pytest.importorskip("hmmlearn.hmm", reason="hmmlearn has no wheel for this Python")
    hmm = taught(passers(STRAIGHT, 30, rng) + passers(DETOUR, 10, rng))
    states, transitions = listing(hmm)
    steps = observe(history(walk(DETOUR[:4])))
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

    everywhere = forward(hmm.graph, steps, stray=0.0, reach=30.0)
    assert np.log(everywhere.likelihoods).sum() == pytest.approx(expected, abs=1e-6)
    last = slice(everywhere.ends[-2], None)
    assert everywhere.beliefs[last] == pytest.approx(beliefs[-1, everywhere.slots[last]], abs=1e-6)
    nearby = forward(hmm.graph, steps, stray=0.0)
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
    found, walks = hmm.match(rows), hmm.walks(rows, 3, rng)
    assert np.isfinite([found.log_likelihood, found.score]).all()
    assert walks is None or np.isfinite(walks[:, 0]).all()


def test_there_are_no_walks_on_unknown_ground(rng):
    seen = history(walk([(0, 9), (4, 9)]))
    assert Hmm({}, 10).walks(seen, 5, rng) is None
    assert taught(passers(STRAIGHT, 5, rng)).walks(seen, 5, rng) is None


@pytest.mark.parametrize("speed", [0.9, 1.5])
def test_walks_keep_the_persons_pace_and_offset(speed, rng):
    seen = history(walk([(0, 0.3), (4, 0.3)], speed))
    walks = taught(passers(STRAIGHT, 40, rng)).walks(seen, 15, rng)
    expected = seen[-1, 1:] + (15 * SAMPLE_PERIOD * speed, 0)
    assert np.median(walks[:, -1], axis=0) == pytest.approx(expected, abs=0.5)


def test_walks_end_where_the_model_does(rng):
    walks = taught([walk(STRAIGHT)]).walks(history(walk([(14, 0), (18, 0)])), 40, rng)
    assert np.isfinite(walks[:, :10]).all()
    assert np.isnan(walks[:, -1]).all()


def test_someone_standing_stays_put(rng):
    standing = clusters_at(np.full(200, 5 + 0j), np.zeros(200))
    hmm = taught([*passers(STRAIGHT, 20, rng), standing])
    assert hmm.walks(history(standing[:8]), 12, rng) - (5, 0) == pytest.approx(0, abs=0.1)


def test_walks_follow_a_detour_within_30_passers_but_ignore_two_strays(rng):
    def detouring():
        walks = hmm.walks(history(walk([(0, 0), (4, 0)])), 25, rng)
        return np.mean(np.nanmax(walks[..., 1], axis=1) > 1.5)

    hmm = taught(passers(STRAIGHT, 1000, rng))
    teach(hmm, passers(DETOUR, 2, rng))
    assert detouring() < 0.2
    teach(hmm, passers(DETOUR, 28, rng))
    assert detouring() > 0.7
