"""Reads the best guess and the distinct routes off a mixture, clear of whatever is in the way."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from trodden.motion.forecast.bundles import Bundles
from trodden.motion.forecast.clearance import ClearanceMap
from trodden.motion.forecast.mixture import Mixture, median_of, variance_along
from trodden.motion.forecast.uncalibrated import Uncalibrated
from trodden.motion.jit import kernel
from trodden.motion.patterns.graph import Graph
from trodden.motion.patterns.model import Hmm
from trodden.motion.patterns.samples import DEPTH, NONE, STRIDE, STRIDE_REACH
from trodden.motion.patterns.spatial import MOST_NEARBY, find_nearby
from trodden.motion.points import norm, scaled, squared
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
SEARCHES = (0.5, 8), (STRIDE_REACH, DEPTH)  # m, and samples of each state: a quick one first
CLEARANCE = 0.5  # m from the path, towards the middle of the gap between two routes


class Stepwise(NamedTuple):
    """A forecast step by step, relative to where the person is."""

    mixture: Mixture
    labels: Ints  # each Gaussian's route, or NO_ROUTE
    path: Points
    routes: Points  # (step, route), the likeliest first
    probabilities: Floats


def stepwise_of(
    raw: Uncalibrated, mixture: Mixture, slack: Floats, walls: ClearanceMap | None, hmm: Hmm
) -> Stepwise:
    followed, finished = kept_clear(mixture, slack, walls)
    present = min(len(mixture.means), int(raw.left.searchsorted(NEARLY_ALL)) + 1)
    labels, probabilities = _routes_of(raw.bundles, present)
    path = followed.median()
    routes = path[:, None]
    if len(probabilities) > 1:
        members = 1.0 * (labels == np.arange(len(probabilities))[:, None])
        routes = np.array([median_of(followed, mixture.weights * own) for own in members]).T.copy()
        if mixture.weights[present - 1, -1] < 1 / 2:  # or they most likely stay put
            origin = complex(raw.trail[-1])
            if until := steps_to_obstacle(hmm.graph, origin, path[:present], routes):
                weights = mixture.weights[:present] @ members.T
                path = _steered(
                    path, routes, weights, until, partial(is_trodden, hmm.graph, origin)
                )
    if walls:
        paths = walls.followed(np.column_stack([path, routes]))
        path, routes = paths[:, 0].copy(), paths[:, 1:]
    return Stepwise(finished, labels, path, routes, probabilities)


def kept_clear(
    mixture: Mixture, slack: Floats, walls: ClearanceMap | None
) -> tuple[Mixture, Mixture]:
    """With its means led round the walls; and then widened, and fitted between the walls too.

    `slack` is a variance for each step, for what the calibration cannot know of.
    """
    weights, means, variances, elongations = mixture
    if not walls:
        return mixture, Mixture(weights, means, variances + slack[:, None], elongations)
    followed = walls.followed(means)
    widened = variances + slack[:, None] + abs(followed - means) ** 2  # walked some other way, then
    fitted = walls.fitted(Mixture(weights, followed, widened, elongations))
    return Mixture(weights, followed, variances, elongations), fitted


@kernel
def _routes_of(bundles: Bundles, steps: int) -> tuple[Ints, Floats]:
    """Each Gaussian's route, and their probabilities. The nearest bundles are joined first."""
    apart, shares = _apartness(bundles.scatter, bundles.counts, steps), bundles.shares.copy()
    count = len(shares)
    routes, remaining = np.arange(count), count  # each route is named for a bundle
    for _ in range(count * (count - 1) // 2):
        first, second = divmod(apart.argmin(), count)
        gap, apart[first, second] = apart[first, second], np.inf
        one, other = routes[first], routes[second]
        slight = min(shares[one], shares[other]) < LEAST_PROBABILITY
        if one != other and (gap < 1 or slight or remaining > MAX_ROUTES):
            shares[one], shares[other], remaining = shares[one] + shares[other], -1.0, remaining - 1
            for bundle in range(count):
                routes[bundle] = one if routes[bundle] == other else routes[bundle]
    labels, probabilities = np.full(count + 2, NO_ROUTE), np.empty(remaining)
    for rank in range(remaining):
        likeliest = shares.argmax()
        probabilities[rank], shares[likeliest] = shares[likeliest], -1.0
        for bundle in range(count):
            labels[bundle] = rank if routes[bundle] == likeliest else labels[bundle]
    return labels, probabilities / probabilities.sum()


@kernel
def _apartness(scatter: Mixture, counts: Ints, steps: int) -> Floats:
    """The widest gap between each two bundles, as a share of what makes them separate routes.

    Only the entries below the diagonal are finite.
    """
    _, means, variances, elongations = scatter
    apart = np.full((len(counts), len(counts)), np.inf)
    for one in range(len(apart)):
        for other in range(one):
            apart[one, other] = 0.0
            for step in range((steps - 1) % 2, steps, 2):
                way = means[step, one] - means[step, other]
                gap, width = norm(way), ROUTE_WIDTH + ROUTE_WIDENING * SAMPLE_PERIOD * step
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
def is_trodden(graph: Graph, origin: complex, points: Points) -> bool:
    """Whether every point is near some stride."""
    slots = np.empty(MOST_NEARBY, np.int64)
    for point in points:  # noqa: SIM110, as numba has no generator expressions
        if not _is_near_a_stride(graph, origin + point, slots):
            return False
    return True


@kernel
def _is_near_a_stride(graph: Graph, point: complex, slots: Ints) -> bool:
    samples, older, cache = graph.samples, graph.older, graph.cache
    for reach, depth in SEARCHES:
        count = find_nearby(graph, point.real, point.imag, reach, slots)
        for each in range(count):
            slots[each] = cache[slots[each]]["newest"]
        for _ in range(depth):  # the states take turns, as any may hold the nearest
            for each in range(count):
                slot = slots[each]
                if slot == NONE:
                    continue
                way, slots[each] = samples[slot]["position"] - point, older[slot]
                half = scaled(complex(samples[slot]["quick"]), STRIDE * SAMPLE_PERIOD / 2)
                along = min(max((way * half.conjugate()).real / (squared(half) + 1e-9), -1.0), 1.0)
                if squared(way - scaled(half, along)) <= SHUNNED**2:
                    return True
    return False


@kernel
def steps_to_obstacle(graph: Graph, origin: complex, path: Points, routes: Points) -> int:
    """Until the path meets something between two routes, or 0 if it never does.

    In an open hall the best guess often lies between routes, but not on ground that nobody treads.
    """
    slots = np.empty(MOST_NEARBY, np.int64)
    for step, point in enumerate(path):
        nearest, second = routes[step, 0] - point, routes[step, 1] - point
        if squared(second) < squared(nearest):
            nearest, second = second, nearest
        for route in routes[step, 2:]:
            if squared(route - point) < squared(nearest):
                nearest, second = route - point, nearest
            elif squared(route - point) < squared(second):
                second = route - point
        if norm(nearest - second) <= max(norm(second), 2 * CLEARANCE):
            continue
        inward = scaled(nearest + second, 0.5)
        probe = point + scaled(inward, CLEARANCE / max(norm(inward), CLEARANCE))
        if not _is_near_a_stride(graph, origin + probe, slots):
            # If a route has run off the map there, nothing is known to part them.
            return step + 1 if is_trodden(graph, origin + point, np.array([nearest, second])) else 0
    return 0


def _steered(
    path: Points, routes: Points, weights: Floats, until: int, trodden: Callable[[Points], bool]
) -> Points:
    """The path, eased over to a route within `until` steps."""
    shares = np.minimum(np.arange(1, len(path) + 1) / max(until - 1, 1), 1) ** 2
    ways = np.ascontiguousarray(routes.T - path)
    eased, distances = path + ways * shares, abs(ways[:, :until]).sum(axis=1)
    closest, lasting = distances.argmin(), (distances / weights[until - 1 :].mean(axis=0)).argmin()
    is_cut_off = lasting != closest and not trodden(eased[lasting, :until])
    return np.asarray(eased[closest if is_cut_off else lasting])
