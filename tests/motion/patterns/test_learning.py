import math

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tests.motion.models import stored
from tests.motion.patterns.crowd import NOBODY, clusters_at, listing, passers, taught, teach, walk
from trodden.motion.patterns.gaussian import divergence
from trodden.motion.patterns.model import Hmm

CORRIDOR = [(0, 0), (12, 0)]


def one(place, velocity=1.2):
    return clusters_at(np.array([place], complex), np.array([velocity], complex))


@pytest.mark.parametrize("seed", range(3))
def test_divergence_agrees_with_a_monte_carlo_estimate(seed):
    rng = np.random.default_rng(seed)
    roots = rng.normal(0, 0.4, (2, 4, 4))
    a, b = (multivariate_normal(rng.normal(0, 0.5, 4), r @ r.T + 0.2 * np.eye(4)) for r in roots)
    from_a, from_b = a.rvs(200_000, rng), b.rvs(200_000, rng)
    estimate = np.mean(a.logpdf(from_a) - b.logpdf(from_a) + b.logpdf(from_b) - a.logpdf(from_b))
    inverse = np.linalg.inv
    found = divergence(tuple(a.mean - b.mean), a.cov, inverse(a.cov), b.cov, inverse(b.cov))
    assert found == pytest.approx(estimate, rel=0.01)


def test_merging_pools_the_moments():
    (alone,) = listing(taught([one(0)]))[0].values()
    (pooled,) = listing(taught([one(0), one(0.4j)]))[0].values()
    assert pooled["mean"] == pytest.approx([0, 0.2, 0, 1.2])
    assert pooled["count"] == 2
    assert pooled["covariance"] == pytest.approx(alone["covariance"] + np.diag([0, 0.04, 0, 0]))


@pytest.mark.parametrize(
    ("a", "b", "states"),
    [(1.2, -1.2, 2), (0.7, 1.8, 2), (-1.2 + 0.1j, -1.2 - 0.1j, 1), (0.05, -0.05, 1), (0, 1.2, 2)],
)
def test_heading_is_circular_and_means_nothing_at_rest(a, b, states):
    assert taught([one(0, a), one(0, b)]).state_count == states


def test_headings_average_across_the_seam():
    (state,) = listing(taught([one(0, -1.2 + 0.1j), one(0, -1.2 - 0.1j)]))[0].values()
    assert abs(state["mean"][2]) == pytest.approx(math.pi)


def test_the_threshold_rises_where_states_crowd():
    pair = [one(0), one(0.95j)]
    crowd = [one(y * 1j, -speed) for y in (0, 1.3) for speed in range(1, 21)]
    assert taught(pair).state_count == 2
    assert taught(crowd + pair).state_count == taught(crowd).state_count + 1


def test_a_transition_keeps_its_raw_count_and_its_span_on_the_models_clock():
    hmm, step = Hmm({}, 1000), clusters_at(np.array([0, 3 + 0j]), np.ones(2))
    for offset in (0.0, 50.0, 700.0):
        hmm.learn(step, np.array([1]), offset)
    (edge,) = listing(hmm)[1].values()
    assert edge == {"source": 1, "target": 2, "delta_t": 700, "count": 3, "probability": 1}


def test_no_transition_crosses_a_break_an_ending_or_a_number_that_is_not_finite():
    rows = clusters_at(3.0 * np.arange(6) + 0j, np.ones(6))
    rows["linked"][1], rows["mean"][2, 0] = False, np.nan
    hmm = taught([rows[:4], rows[4:]])
    assert list(listing(hmm)[1]) == [(4, 5)]


def test_time_and_other_places_fade_nothing():
    rng = np.random.default_rng(0)
    hmm = taught(passers(CORRIDOR, 20, rng))
    before = listing(hmm)[1]
    for rows in passers([(0, 9), (12, 9)], 100, rng):
        hmm.learn(rows, np.array([1]), 3e6)
    assert before.items() <= listing(hmm)[1].items()


def test_a_model_stops_growing():
    rng = np.random.default_rng(0)
    hmm = taught(passers(CORRIDOR, 200, rng))
    early = hmm.state_count
    assert teach(hmm, passers(CORRIDOR, 800, rng)).state_count <= 1.5 * early


def test_a_full_model_thins_the_busy_place_and_keeps_the_rare_route():
    rng = np.random.default_rng(0)
    hmm = taught([walk([(0, 30), (20, 30)])], max_states=150)
    rare_states, rare_transitions = listing(hmm)
    teach(hmm, [walk(rng.uniform(0, 8, (3, 2)), rng.uniform(0.6, 2)) for _ in range(300)])
    states, transitions = listing(hmm)
    assert 135 < len(states) <= 150 < max(states)
    assert rare_states.items() <= states.items()
    assert rare_transitions.items() <= transitions.items()


def test_a_lower_limit_takes_effect_at_the_next_new_state():
    tables = stored(taught([walk([(0, y), (30, y)]) for y in range(0, 30, 3)]))
    hmm = teach(Hmm(tables, 400), [one(-50)])
    hmm.check()
    assert 30 < hmm.state_count <= 40


def test_ended_people_leave_nothing_behind():
    hmm = Hmm({}, 1000)
    hmm.learn(np.concatenate([walk(CORRIDOR, person=i) for i in (5, 6)]), NOBODY, 0.0)
    hmm.learn(walk(CORRIDOR)[:0], np.array([6, 5, 4]), 0.0)
    assert len(hmm._passers.rows) == len(hmm._passers.ids) == 0
