"""Keeps the main path out of whatever parts two routes.

In an open hall the best guess often lies between the routes that a person may take. But where
nobody has ever walked between them, something is in the way.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from trodden.motion.forecast.branches import ROUTE_WIDTH, branches_of
from trodden.motion.forecast.calibration import Draft, limited
from trodden.motion.forecast.correction import corrected
from trodden.motion.forecast.ensemble import Ensemble
from trodden.motion.forecast.scorecard import KNOTS
from trodden.motion.forecast.spatial_index import TRODDEN
from trodden.motion.forecast.trail import squared
from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints, Points

NEARLY_ALL = 0.97  # once so many have left, the path is off the map anyway
AMPLE_SUPPORT = 10.0  # neighbours; with fewer, ground may be untrodden by chance
SHUNNED = 0.3  # m from the nearest stride
FORK = 2  # routes
NUDGE = 0.7  # m; the most that one may be, or differ from the one before

Ways: TypeAlias = Callable[[Points], Points]  # from points to the nearest trodden ground


class Sketch(NamedTuple):
    """A draft's paths, step by step and with its correction made."""

    path: Points
    spread: Floats  # of the walks about the path, for the steps asked
    routes: Points  # (route, step)
    probabilities: list[float]
    walks: Points
    left: Floats


def sketch_of(draft: Draft, steps: int, ways_to_trodden: Ways) -> Sketch:
    ensemble, path, believed = draft.ensemble, draft.path, draft.path * draft.walked
    branches, clean = branches_of(ensemble, steps)
    left, mend, total = ensemble.left(), believed - draft.centre, ensemble.weights.sum()
    routes = np.array([_route(draft, b) for b in branches]) if branches[1:] else believed[None]
    present = min(steps, int(left.searchsorted(NEARLY_ALL)))
    if clean and len(routes) == FORK and total > AMPLE_SUPPORT:
        path = _clear_of_obstacle(path, routes, present, ways_to_trodden)
    path = _steered(path, routes, present, ways_to_trodden) * draft.walked
    probabilities = [float(branch.weights.sum() / total) for branch in branches]
    spread = ensemble.spread(path - mend, np.arange(steps))
    return Sketch(path, spread, routes, probabilities, ensemble.walks + mend, left)


def _route(draft: Draft, branch: Ensemble) -> Points:
    centre = branch.centre()
    correction = limited(draft.correction, draft.uncertainty, branch.spread(centre, KNOTS))
    return corrected(centre, correction)


def _clear_of_obstacle(centre: Points, routes: Points, steps: int, ways_to_trodden: Ways) -> Points:
    """If nobody treads midway between two routes, keep to the likelier from where they split."""
    likelier, other = routes[:, :steps]
    split = np.flatnonzero(abs(likelier - other) > ROUTE_WIDTH)
    if (abs(ways_to_trodden((likelier + other)[split] / 2)) > SHUNNED).any():
        return _eased(centre, routes[0], int(split[0]) + 1)
    return centre


def _eased(path: Points, route: Points, until: int) -> Points:
    shares = np.minimum(np.arange(1, len(path) + 1) / until, 1) ** 2
    return np.asarray(path + (route - path) * shares)


def _steered(centre: Points, routes: Points, steps: int, ways_to_trodden: Ways) -> Points:
    """The centre, nudged onto trodden ground, or eased over to a route if a nudge will not do."""
    between = _between(centre, routes, steps)
    nudges, gentle = _nudges(ways_to_trodden(centre[between]), between, len(centre))
    if gentle:
        return np.asarray(centre + nudges)
    until = int((abs(nudges) >= NUDGE / 2).argmax()) + 1
    nearest = routes[abs(routes[:, :until] - centre[:until]).sum(axis=1).argmin()]
    eased = _eased(centre, nearest, until)
    nudges, _ = _nudges(ways_to_trodden(eased[between]), between, len(centre))
    return np.asarray(eased + nudges * (abs(nudges) < NUDGE))


@kernel
def _nudges(ways: Points, between: Ints, steps: int) -> tuple[Points, bool]:
    """What brings each step to the edge of trodden ground, and whether all are within NUDGE."""
    nudges, most = np.zeros(steps, np.complex128), 0.0
    for index, step in enumerate(between):
        nudges[step] = ways[index] * (1 - TRODDEN / max(abs(ways[index]), TRODDEN))
    for step in range(steps):
        most = max(most, squared(nudges[step]), squared(nudges[step] - nudges[max(step - 1, 0)]))
    return nudges, most < NUDGE**2


@kernel
def _between(path: Points, routes: Points, steps: int) -> Ints:
    """The steps at which the path lies between the likeliest route and one that is far from it."""
    between, count = np.empty(steps, np.int64), 0
    for step in range(steps):
        for route in range(1, len(routes)):
            gap = routes[route, step] - routes[0, step]
            along = ((path[step] - routes[0, step]) * gap.conjugate()).real
            if squared(gap) > ROUTE_WIDTH**2 and 0 < along < squared(gap):
                between[count], count = step, count + 1
                break
    return between[:count]
