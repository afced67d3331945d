"""Sorts an ensemble's walks into the few distinct routes that they take."""

import numpy as np

from trodden.motion.forecast.ensemble import COMPARE_EVERY, Ensemble
from trodden.motion.forecast.trail import squared
from trodden.motion.jit import kernel
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints, Points

MAX_ROUTES = 4
LEAST_PROBABILITY = 0.06
ROUTE_WIDTH = 1.0  # m
ROUTE_WIDENING = 0.1  # m/s
LEAST_GAP = 0.5  # m across the way, between two tight bundles of walks
FEWEST_BUNDLED = 3  # walks


def branches_of(ensemble: Ensemble, steps: int) -> tuple[list[Ensemble], bool]:
    """The ways that part within so many steps, likeliest first, and whether any part cleanly."""
    apart = _apartness(ensemble.walks, ensemble.lengths, steps)
    clean = _part_at_gaps(ensemble.walks, ensemble.lengths, steps, apart)
    leaders = _leaders(apart, ensemble.weights / ensemble.weights.sum())
    if len(leaders) == 1:
        return [ensemble], clean
    nearest = apart[leaders].argmin(axis=0)
    likeliest = (-np.bincount(nearest, ensemble.weights)).argsort(kind="stable")
    return [ensemble.only(nearest == branch) for branch in likeliest.tolist()], clean


@kernel
def _leaders(apart: Floats, unclaimed: Floats) -> Ints:
    """In turn, the walk that has the most probability near it, which it then claims."""
    leaders = np.zeros(MAX_ROUTES, np.int64)
    for route in range(MAX_ROUTES):
        most = 0.0
        for one in range(len(apart)):
            near = 0.0
            for other in range(len(apart) if unclaimed[one] else 0):
                near += unclaimed[other] * (apart[one, other] < 1)
            if near > most:
                leaders[route], most = one, near
        if route and most < LEAST_PROBABILITY:
            return leaders[:route]
        for other in range(len(apart)):
            unclaimed[other] *= apart[leaders[route], other] >= 1
    return leaders


@kernel
def _apartness(walks: Points, lengths: Ints, steps: int) -> Floats:
    """The squared widest gap between each two walks, in route widths, until both have left."""
    apart, scales = np.zeros((len(walks), len(walks))), np.empty(steps)
    for step in range(steps):
        scales[step] = (ROUTE_WIDTH + ROUTE_WIDENING * SAMPLE_PERIOD * step) ** -2
    for one in range(len(walks)):
        for other in range(one):
            widest, end = 0.0, min(max(lengths[one], lengths[other]), steps)
            for step in range((steps - 1) % COMPARE_EVERY, end, COMPARE_EVERY):
                widest = max(widest, squared(walks[one, step] - walks[other, step]) * scales[step])
            apart[one, other] = apart[other, one] = widest
    return apart


@kernel
def _part_at_gaps(walks: Points, lengths: Ints, steps: int, apart: Floats) -> bool:
    """Set apart walks that pass either side of a gap, even one as narrow as a pillar."""
    across, found = np.empty(len(walks)), False
    for step in range(1, steps, 2):
        forward, present = 0j, 0
        for walk in range(len(walks)):
            forward += walks[walk, step] - walks[walk, step - 1]
            present += step < lengths[walk]
        if 2 * present < len(walks):
            break
        turn = forward.conjugate() * (1 / (abs(forward) + 1e-9))
        for walk in range(len(walks)):
            across[walk] = (walks[walk, step] * turn).imag
        if _centre_on_gap(across):
            found = True
            for one in range(len(walks)):
                for other in range(len(walks)):
                    apart[one, other] += across[one] * across[other] < 0
    return found


@kernel
def _centre_on_gap(values: Floats) -> bool:
    """Shift values to put 0 midway. Is that in a gap wider than the two bundles together?"""
    low, high = values[0], values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    below, above, lower = low, high, 0
    for index, value in enumerate(values):
        values[index] -= (low + high) / 2
        if values[index] < 0:
            below, lower = max(below, value), lower + 1
        else:
            above = min(above, value)
    bundled = min(lower, len(values) - lower) >= FEWEST_BUNDLED
    return bool(bundled and above - below > max((high - low) / 2, LEAST_GAP))
