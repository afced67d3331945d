"""Recognises a hidden person in a new track: one that is where their walk would have led.

For a few seconds that is straight on. For longer it takes a route that the HMM knows. Waiting for
the newcomer to show a pace is safer than letting a hidden track seize the first return in its ever
wider gate.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.points import norm, squared
from trodden.motion.records import Estimate, Floats, Ints
from trodden.motion.tracking.track import Track, velocity_of

OVERLAP, BRIEF_ABSENCE = 1.3, 2.6  # s by which the new track may start before, or after, the end
LONGEST_ABSENCE = 11.0  # s on a known route, with one to recognise them
RADIUS = 0.65  # m from where they could be expected
LONELY_RADIUS = 1.0  # m more, shared among walkers: with few about, strangers are unlikely
WELL_KNOWN = 40.0  # log-odds, summed over scans
RESTING, PACE_CHANGE = 0.3, 2.2  # m/s
PLAIN_FIT, PACE_HITS = 0.6, 4  # any worse misfit must wait for so many detections
ROLLOUTS, STEP = 16, 0.25  # walks along the transitions, and m at a time


class Routes(NamedTuple):
    """The HMM's states near the robot, and their transitions."""

    means: Floats  # x, y, heading and speed, in the map
    successors: Ints  # for each state, rows of `means`, or -1
    probabilities: Floats  # of those; 0 where there is none
    shift: complex  # with `turn`, takes a point in the tracker's frame to the map
    turn: complex


NO_ROUTES = Routes(np.zeros((0, 4)), np.zeros((0, 1), np.int64), np.zeros((0, 1)), 0j, 1 + 0j)


@kernel
def reidentify(
    newcomer: Track, estimate: Estimate, tracks: NDArray[Track], routes: Routes, is_confirmed: bool
) -> bool:
    """Give `newcomer` the identity of the hidden person that they best continue, if any.

    One that is not confirmed by itself can only continue someone who walked. Returns whether they
    might, but have yet to show a pace that decides it.
    """
    best, least, walkers = -1, 1.0, 0
    for track in tracks:
        walkers += track["walked"] and newcomer["seen_at"] - track["seen_at"] < BRIEF_ABSENCE
    for i, lost in enumerate(tracks):
        absence = newcomer["born"] - lost["seen_at"]
        is_after = absence > -OVERLAP or newcomer["hits"] <= 2 * PACE_HITS
        is_hidden = lost["id"] != 0 and not (lost["over"] or lost["seen_by"])
        if not (is_hidden and is_after and (is_confirmed or lost["walked"])):
            continue
        was_resting = lost["credit"] > WELL_KNOWN / 2 and norm(lost["pace"]) < RESTING
        is_brief = absence < BRIEF_ABSENCE or was_resting
        misfit = _misfit_straight_on(lost, newcomer, walkers) if is_brief else np.inf
        if lost["walked"] and absence > 0:
            misfit = min(misfit, _misfit_on_routes(lost, newcomer, estimate, routes))
        if misfit < least:
            best, least = i, misfit
    if best >= 0 and least > PLAIN_FIT and newcomer["hits"] < PACE_HITS:
        return True
    if best >= 0:
        lost = tracks[best]
        newcomer["id"], newcomer["walked"] = lost["id"], lost["walked"]
        newcomer["mirrored"], newcomer["was_there"] = lost["mirrored"], lost["was_there"]
        newcomer["was_background"] = lost["was_background"]
        newcomer["fixture"], newcomer["may_be_fixture"] = lost["fixture"], lost["may_be_fixture"]
        newcomer["furthest"] = max(newcomer["furthest"], lost["furthest"])
        newcomer["has_travelled"] = lost["has_travelled"]
        newcomer["credit"] = max(newcomer["credit"], lost["credit"])
        newcomer["mileage"] = max(newcomer["mileage"], lost["mileage"])
        lost["walked"], lost["over"] = False, True
    return False


@kernel
def _misfit_straight_on(lost: Track, newcomer: Track, walkers: int) -> float:
    """By how far they are from anywhere that a change from one pace to the other could lead."""
    away, way = newcomer["seen_at"] - lost["seen_at"], newcomer["position"] - lost["position"]
    least, spread = newcomer["pace"] * away, (lost["pace"] - newcomer["pace"]) * away
    share = ((way - least) * spread.conjugate()).real / max(squared(spread), 1e-9)
    detour = norm(way - least - min(max(share, 0.2), 1.0) * spread)
    came_out = lost["position"] + lost["pace"] * (newcomer["born"] - lost["seen_at"])
    detour = min(detour, norm(newcomer["origin"] - came_out))
    known = lost["walked"] or lost["credit"] > WELL_KNOWN / 2  # or false tracks would join up
    radius = RADIUS + LONELY_RADIUS * known / max(walkers, 1) + 0.1 * away
    return math.hypot(detour / radius, norm(newcomer["pace"] - lost["pace"]) / PACE_CHANGE)


@kernel
def _misfit_on_routes(lost: Track, newcomer: Track, estimate: Estimate, routes: Routes) -> float:
    """From the mean likelihood, over walks along the transitions, of the newcomer's place and
    velocity. It is 1 at two standard deviations.
    """
    start, pace = routes.shift + lost["position"] * routes.turn, lost["pace"] * routes.turn
    place = routes.shift + newcomer["position"] * routes.turn
    velocity = velocity_of(estimate["mean"]) * routes.turn
    speed_variance = RADIUS**2 + 2 * estimate["covariance"][2, 2]
    expected = norm(pace) * (newcomer["seen_at"] - lost["seen_at"])  # m walked
    spread, belief = RADIUS + 0.15 * expected, _belief(start, pace, routes)
    likelihood = 0.0
    for walk in range(ROLLOUTS if belief.sum() > 0 else 0):
        state, uniform = _draw(belief, (walk + 0.5) / ROLLOUTS), (walk + 0.5) / ROLLOUTS
        at, heading, least = start, pace / norm(pace), np.inf
        for step in range(1, int((expected + 2 * spread) / STEP)):
            uniform = (uniform * 5 + 0.618) % 1
            state, heading = _steer(state, at, heading, uniform, routes)
            at += heading * STEP
            distance = squared(place - at) / RADIUS**2 + ((step * STEP - expected) / spread) ** 2
            least = min(least, distance + squared(velocity - heading * norm(pace)) / speed_variance)
        likelihood += math.exp(-least / 2) / ROLLOUTS
    return math.sqrt(-2 * math.log(likelihood)) / 2 if likelihood > 0 else np.inf


@kernel
def _belief(position: complex, pace: complex, routes: Routes) -> Floats:
    """The weight of each state for a walker; all 0 if they are on no known route."""
    belief = np.zeros(len(routes.means))
    for state, (x, y, heading, speed) in enumerate(routes.means):
        distance = squared(complex(x, y) - position) / RADIUS**2
        if (
            distance < 4
            and (pace * cmath.rect(1.0, -heading)).real > 0.7 * norm(pace) > 0.2
            and speed > RESTING
        ):
            belief[state] = math.exp(-distance / 2)
    return belief


@kernel
def _steer(
    state: int, at: complex, heading: complex, uniform: float, routes: Routes
) -> tuple[int, complex]:
    """Head through a state, and on to a successor once past it. With none, go straight on."""
    for _ in range(3):
        if state < 0:
            break
        x, y, angle, _ = routes.means[state]
        ahead, along = complex(x, y) - at, cmath.rect(1.0, angle)
        if (ahead * along.conjugate()).real > 0:
            return state, (ahead + along) / norm(ahead + along)
        onward = routes.probabilities[state] * (routes.successors[state] != state)
        state = routes.successors[state, _draw(onward, uniform)] if onward.sum() > 0 else -1
        heading = along
    return state, heading


@kernel
def _draw(weights: Floats, uniform: float) -> int:
    left = uniform * weights.sum()
    for i in range(len(weights) - 1):
        left -= weights[i]
        if left < 0:
            return i
    return len(weights) - 1
