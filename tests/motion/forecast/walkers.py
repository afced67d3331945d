"""Synthetic people who follow polylines, and a model that has watched them."""

import numpy as np

from tests.motion.patterns.crowd import clusters_at
from trodden.motion.model import SiteModel
from trodden.motion.records import SAMPLE_PERIOD

# A corridor that forks at x = 12 around a block, which `in_block` describes.
LEFT = np.array([0, 12, 15 + 3j, 32 + 3j])
RIGHT = LEFT.conj()
STRAIGHT = np.array([0, 32 + 0j])


def in_block(xy):
    return (xy[:, 0] > 13.5) & (abs(xy[:, 1]) < np.minimum(xy[:, 0] - 13.3, 2.0))


def walk(route, rng, *, width=0.2, noise=0.02):
    """One person's positions, a SAMPLE_PERIOD apart, at their own speed and side of the way."""
    along = np.append(0, abs(np.diff(route)).cumsum())
    stride = rng.uniform(1.0, 1.4) * SAMPLE_PERIOD
    points = np.interp(np.arange(rng.uniform(0, stride), along[-1], stride), along, route)
    side = 1j * (route[1] - route[0]) / along[1] * rng.uniform(-width, width)
    return points + side + rng.normal(0, noise, (len(points), 2)) @ [1, 1j]


def velocities_along(points):
    return np.gradient(points) / SAMPLE_PERIOD if len(points) > 1 else 0 * points


def clusters_of(walks, gap=5.0):
    """The walks as interleaved clusters, each starting `gap` seconds after the one before."""
    rows = np.concatenate(
        [
            clusters_at(points, velocities_along(points), number, number * gap)
            for number, points in enumerate(walks)
        ]
    )
    return rows[np.argsort(rows["t"], kind="stable")]


def taught(walks, model=None):
    model = model or SiteModel()
    model.learn(0, clusters_of(walks), np.arange(len(walks)))
    return model


def history_of(points):
    return np.column_stack([SAMPLE_PERIOD * np.arange(len(points)), points.real, points.imag])


def arriving(at, velocity=1.2):
    """The history of someone who has come to `at` in a straight line."""
    return history_of(at + velocity * SAMPLE_PERIOD * np.arange(-8, 1) + 0j)


def until(horizon):
    return SAMPLE_PERIOD * np.arange(1, round(horizon / SAMPLE_PERIOD) + 1)


def at_fork(left_share, count, rng, left=LEFT):
    """Walks through the fork in a random order, with exactly that share to the left."""
    lefts = rng.permutation(count) < left_share * count
    return [walk(left if goes_left else RIGHT, rng) for goes_left in lefts]
