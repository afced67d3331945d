"""Reads the best guess and the distinct routes off a mixture, clear of whatever is in the way."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from trodden.motion.forecast.bundles import Bundles
from trodden.motion.forecast.clearance import ClearanceMap
from trodden.motion.forecast.mixture import R90_IN_SIGMAS, Mixture, variance_along
from trodden.motion.forecast.uncalibrated import Uncalibrated
from trodden.motion.jit import kernel
from trodden.motion.patterns.graph import Graph
from trodden.motion.patterns.model import Hmm
from trodden.motion.patterns.samples import DEPTH, NONE, STRIDE, STRIDE_REACH
from trodden.motion.patterns.spatial import MOST_NEARBY, find_nearby
from trodden.motion.points import scaled, squared
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints, Points

NO_ROUTE = -1
MAX_ROUTES = 4
LEAST_PROBABILITY = 0.08
ROUTE_WIDTH = 1.5  # m
ROUTE_WIDENING = 0.1  # m/s
LEAST_GAP = 0.75  # m between the flanks of two tight bundles, as at a pillar
CHANCE_GAP = 0.7  # of a route's width, that two lone paths need on top of that
FLANK = 1.7  # sigmas

NEARLY_ALL = 0.97  # once so many have left, the path is off the map anyway
SHUNNED = 0.3  # m from the nearest stride
CLEARANCE = 0.5  # m from the path, towards the middle of the gap between two routes


class Stepwise(NamedTuple):
    """A forecast step by step, relative to where the person is."""

    mixture: Mixture
    labels: Ints  # each Gaussian's route, or NO_ROUTE
    path: Points
    routes: Points  # (step, route), the likeliest first
    probabilities: Floats


def stepwise_of(
    raw: Uncalibrated, mixture: Mixture, margins: Floats, walls: ClearanceMap | None, hmm: Hmm
) -> Stepwise:
    """`margins` are radii, one for each step, for what the calibration cannot know of."""
    widening = 2 * (margins[:, None] / R90_IN_SIGMAS) ** 2
    if walls:
        followed = walls.followed(mixture.means)
        widening = widening + abs(followed - mixture.means) ** 2  # walked some other way, then
        mixture = mixture._replace(means=followed)
    present = min(len(mixture.means), int(raw.left.searchsorted(NEARLY_ALL)) + 1)
    labels, probabilities = _routes_of(raw.bundles, present)
    labels = np.append(labels, (NO_ROUTE, NO_ROUTE))
    path = mixture.median()
    routes = path[:, None]
    if len(probabilities) > 1:
        members = 1.0 * (labels == np.arange(len(probabilities))[:, None])
        routes = np.array([mixture.median(shares) for shares in members]).T
        if mixture.weights[present - 1, -1] < 1 / 2:  # or they most likely stay put
            weights = mixture.weights[:present] @ members.T
            path = _steered(
                path, routes, weights, partial(first_untrodden, hmm.graph, raw.trail[-1])
            )
    mixture = mixture._replace(variances=mixture.variances + widening)
    if walls:
        paths = walls.followed(np.column_stack([path, routes]))
        mixture, path, routes = walls.fitted(mixture), paths[:, 0].copy(), paths[:, 1:]
    return Stepwise(mixture, labels, path, routes, probabilities)


def _routes_of(bundles: Bundles, steps: int) -> tuple[Ints, Floats]:
    """Each bundle's route, and their probabilities. The nearest bundles are joined first."""
    apart = _apartness(bundles.scatter, bundles.counts, steps).tolist()
    shares = dict(enumerate(bundles.shares.tolist()))  # by route, which is named for a bundle
    routes = list(shares)
    pairs = [(apart[one][other], one, other) for one in routes for other in range(one)]
    for gap, *pair in sorted(pairs):
        one, other = routes[pair[0]], routes[pair[1]]
        slight = min(shares[one], shares[other]) < LEAST_PROBABILITY
        if one != other and (gap < 1 or slight or len(shares) > MAX_ROUTES):
            shares[one] += shares.pop(other)
            routes = [one if route == other else route for route in routes]
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    probabilities = np.array([shares[route] for route in ranked])
    return np.array([ranked.index(route) for route in routes]), probabilities / probabilities.sum()


@kernel
def _apartness(scatter: Mixture, counts: Ints, steps: int) -> Floats:
    """The widest gap between each two bundles, as a share of what makes them separate routes."""
    _, means, variances, elongations = scatter
    apart = np.zeros((len(counts), len(counts)))
    for one in range(len(apart)):
        for other in range(one):
            for step in range((steps - 1) % 2, steps, 2):
                way = means[step, one] - means[step, other]
                gap, width = abs(way), ROUTE_WIDTH + ROUTE_WIDENING * SAMPLE_PERIOD * step
                tight = LEAST_GAP + CHANCE_GAP * width / min(counts[one], counts[other])
                for each in (one, other):
                    towards = way * (1 / (gap + 1e-9))
                    variance = variance_along(
                        variances[step, each], elongations[step, each], towards
                    )
                    tight += FLANK * math.sqrt(max(variance, 0.0))
                apart[one, other] = max(apart[one, other], gap / min(width, tight))
    return apart


@kernel
def first_untrodden(graph: Graph, origin: complex, points: Points) -> int:
    """The index of the first point that is far from every stride, or NONE."""
    samples, older, slots = graph.samples, graph.older, np.empty(MOST_NEARBY, np.int64)
    for index, point in enumerate(origin + points):
        count = find_nearby(graph, point.real, point.imag, STRIDE_REACH, slots)
        for each in range(count):
            slots[each] = graph.cache[slots[each]]["newest"]
        nearest, turn = np.inf, 0
        while nearest > SHUNNED**2:  # the states take turns, as any may hold the nearest
            if turn == count * DEPTH:
                return index
            slot = slots[turn % count]
            if slot != NONE:
                way, slots[turn % count] = samples[slot]["position"] - point, older[slot]
                half = scaled(complex(samples[slot]["quick"]), STRIDE * SAMPLE_PERIOD / 2)
                along = min(max((way * half.conjugate()).real / (squared(half) + 1e-9), -1.0), 1.0)
                nearest = squared(way - scaled(half, along))
            turn += 1
    return NONE


def _steered(
    path: Points, routes: Points, weights: Floats, untrodden: Callable[[Points], int]
) -> Points:
    """The path, eased over to a route before it meets something between two of them.

    In an open hall the best guess often lies between routes, but not on ground that nobody treads.
    """
    ways = (routes - path[:, None])[: len(weights)]
    nearest, second = np.take_along_axis(ways, abs(ways).argsort()[:, :2], axis=1).T
    between = (abs(nearest - second) > np.maximum(abs(second), 2 * CLEARANCE)).nonzero()[0]
    inward = (nearest + second)[between] / 2
    probes = path[between] + inward * (CLEARANCE / np.maximum(abs(inward), CLEARANCE))
    if (blocked := untrodden(probes)) == NONE:
        return path
    until = between[blocked] + 1
    if untrodden(path[until - 1] + np.array([nearest, second])[:, until - 1]) != NONE:
        return path  # a route has run off the map there, so nothing is known to part them
    shares = np.minimum(np.arange(1, len(path) + 1) / max(until - 1, 1), 1) ** 2
    eased = path + (routes.T - path) * shares
    distances = abs(ways[:until]).sum(axis=0)
    closest, lasting = distances.argmin(), (distances / weights[until - 1 :].mean(axis=0)).argmin()
    is_cut_off = lasting != closest and untrodden(eased[lasting, :until]) != NONE
    return np.asarray(eased[closest if is_cut_off else lasting])
