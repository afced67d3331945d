"""One forward step on the same sparse 1,000-state model: Trodden beside hmmlearn."""

import time

import numpy as np
from hmmlearn import _hmmc

from trodden.motion.patterns.graph import NOBODY
from trodden.motion.patterns.matching import REACH, STRAY, forward
from trodden.motion.patterns.model import Hmm
from trodden.motion.records import CLUSTER, SAMPLE_PERIOD

STATES = 1_000
STEPS = 200  # of one walk
SIDE = 20.0  # m of square floor
REPEATS = 5


def forward_step() -> tuple[float, float]:
    """CPU seconds per step: ours, and hmmlearn's.

    Ours includes finding the nearby states and their densities. hmmlearn is handed its densities,
    so that only its compiled recursion, with scaling, is timed.
    """
    rng, hmm = np.random.default_rng(0), Hmm({}, 100 * STATES)
    while hmm.state_count < STATES:
        walk = _walk(rng)
        for row in np.split(walk, STEPS):
            if hmm.state_count < STATES:
                hmm.learn(row, np.zeros(0, np.int64), 0.0)
    steps = _walk(rng)["mean"].copy()
    dense = _dense(hmm, steps)
    return _time(lambda: forward(hmm.graph, steps, NOBODY, STRAY, REACH)), _time(
        lambda: _hmmc.forward_scaling(*dense)
    )


def _walk(rng):
    """Someone who wanders about the floor, turning back at its edges."""
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.1, STEPS))
    moves = 1.2 * SAMPLE_PERIOD * np.column_stack([np.cos(headings), np.sin(headings)])
    places = abs((rng.uniform(0, SIDE, 2) + np.cumsum(moves, axis=0)) % (2 * SIDE) - SIDE)
    vx, vy = np.gradient(places, SAMPLE_PERIOD, axis=0).T
    rows = np.zeros(STEPS, CLUSTER)
    rows["mean"] = np.column_stack([places, np.arctan2(vy, vx), np.hypot(vx, vy)])
    rows["covariance"], rows["linked"][1:] = 0.01 * np.eye(4), True
    return rows


def _dense(hmm, steps):
    """The start probabilities, transition matrix and densities that hmmlearn takes."""
    states, transitions, _ = hmm.page(0, STATES)
    row = {state["id"]: index for index, state in enumerate(states)}
    matrix = np.zeros((STATES, STATES))
    for edge in transitions:
        matrix[row[edge["source"]], row[edge["target"]]] = edge["probability"]
    start = np.full(STATES, 1 / STATES)
    matrix = 0.98 * matrix + (1 - 0.98 * matrix.sum(axis=1, keepdims=True)) * start  # straying
    covariances = np.array([state["covariance"] for state in states])
    apart = steps[:, None] - [state["mean"] for state in states]
    apart[..., 2] = (apart[..., 2] + np.pi) % (2 * np.pi) - np.pi
    squared = np.einsum("tni,nij,tnj->tn", apart, np.linalg.inv(covariances), apart)
    # The cap keeps clear of subnormal numbers, which would slow hmmlearn unfairly.
    densities = np.exp(-np.minimum(squared, 200) / 2)
    return start, matrix, densities / np.sqrt(np.linalg.det(2 * np.pi * covariances))


def _time(work):
    work()
    start = time.process_time()
    for _ in range(REPEATS):
        work()
    return (time.process_time() - start) / REPEATS / STEPS


if __name__ == "__main__":
    ours, theirs = forward_step()
    print(f"Trodden {ours * 1e6:.1f} µs, hmmlearn {theirs * 1e6:.0f} µs: {theirs / ours:.0f} times")
