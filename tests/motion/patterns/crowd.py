"""Simulated walks, as the clusters and histories that the HMM takes."""

import numpy as np

from trodden.motion.patterns.model import SAMPLES_PER_STATE, Hmm
from trodden.motion.records import CLUSTER, SAMPLE_PERIOD

NOBODY = np.zeros(0, np.int64)


def walk(corners, speed=1.2, person=1, start=0.0):
    points = np.array(corners, float) @ (1, 1j)
    along = np.concatenate([[0], np.cumsum(abs(np.diff(points)))])
    places = np.interp(np.arange(0, along[-1], speed * SAMPLE_PERIOD), along, points)
    return clusters_at(places, np.gradient(places) / SAMPLE_PERIOD, person, start)


def clusters_at(places, velocities, person=1, start=0.0):
    rows = np.zeros(len(places), CLUSTER)
    rows["t"], rows["id"] = start + SAMPLE_PERIOD * np.arange(len(rows)), person
    rows["position"] = np.column_stack([places.real, places.imag])
    rows["mean"] = np.column_stack([rows["position"], np.angle(velocities), abs(velocities)])
    rows["covariance"], rows["linked"][1:] = 0.01 * np.eye(4), True
    return rows


def passers(corners, count, rng, spread=0.3):
    """People who each keep their own line and speed along one route."""
    return [
        walk(corners + rng.normal(0, spread, 2), rng.uniform(0.9, 1.6), start=60.0 * number)
        for number in range(count)
    ]


def teach(hmm, walks):
    for rows in walks:
        hmm.learn(rows, rows["id"][:1], 0.0)
    return hmm


def taught(walks, max_states=10_000):
    return teach(Hmm({}, SAMPLES_PER_STATE * max_states), walks)


def history(rows):
    return np.column_stack([rows["t"], rows["position"]])


def listing(hmm):
    """States by id and transitions by (source, target), from small pages."""
    states, transitions, cursor = {}, {}, 0
    while cursor is not None:
        more_states, more_transitions, cursor = hmm.page(cursor, 50)
        states |= {state["id"]: state for state in more_states}
        transitions |= {(edge["source"], edge["target"]): edge for edge in more_transitions}
    return states, transitions
