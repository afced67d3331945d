"""How well a path fits the model: the forward algorithm, over nearby states only.

With aᵢⱼ the transitions, bⱼ a state's density, and πⱼ its share of the nearby states' counts,

    αₜ(j) = bⱼ(oₜ) [ (1 − STRAY) Σᵢ αₜ₋₁(i) aᵢⱼ + (what no transition carried) πⱼ ] / cₜ

and cₜ, the likelihood of the step, is the sum of the numerators plus STRAY × AIMLESS.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.gaussian import density
from trodden.motion.patterns.graph import Graph, StateCache, Transition
from trodden.motion.patterns.spatial import MOST_NEARBY, find_nearby
from trodden.motion.patterns.trail import resampled
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints, Points

REACH = 2.0  # m; a state further from a step cannot have produced it
KNOWN_GROUND = 1.2  # m from the nearest state
STRAY = 0.02  # the chance, at each step, of doing what no transition foresees
AIMLESS = 1 / (math.pi * REACH**2 * math.tau * 2.5)  # density of any place, heading and pace
NEGLIGIBLE = 1e-4  # of the chance of straying: a belief that is not worth passing on
LONGEST_HISTORY = 600.0  # s; of a longer one, only the latest part is matched


class Match(NamedTuple):
    log_likelihood: float  # per step
    states: list[int]  # the id of the likeliest state at each step that has one
    score: float  # from 0, unheard of, to 1, usual; 0.5 fits no better than aimless motion
    known: bool  # most of the path lies on learnt ground


class Forward(NamedTuple):
    slots: Ints  # of the states near the last step
    beliefs: Floats  # in each of those: α
    likelihoods: Floats  # of each step, given those before: c
    likeliest: Ints  # each step's slot, or -1 if straying is likelier than all nearby states
    distances: Floats  # from each step to its nearest state


def match(graph: Graph, history: Floats, own_walk: int) -> Match:
    count = int(min(history[-1, 0] - history[0, 0], LONGEST_HISTORY) / SAMPLE_PERIOD + 1e-3) + 1
    passed = forward(graph, observe(resampled(history, count + 1))[1:], own_walk, STRAY, REACH)
    log_likelihood = float(np.log(passed.likelihoods).mean())
    return Match(
        log_likelihood,
        graph.states["id"][passed.likeliest[passed.likeliest >= 0]].tolist(),
        1 / (1 + AIMLESS / math.exp(log_likelihood)),
        bool(np.mean(passed.distances <= KNOWN_GROUND) >= 0.5),
    )


@kernel
def observe(points: Points) -> Floats:
    """Rows of x, y, θ, v, by central differences."""
    steps = np.empty((len(points), 4))
    for i, point in enumerate(points):
        early, late = max(i - 1, 0), min(i + 1, len(points) - 1)
        move = (points[late] - points[early]) * (1 / (SAMPLE_PERIOD * (late - early)))
        steps[i] = point.real, point.imag, math.atan2(move.imag, move.real), abs(move)
    return steps


@kernel
def forward(graph: Graph, steps: Floats, own_walk: int, stray: float, reach: float) -> Forward:
    """States and transitions that only `own_walk` has used are left out."""
    states, transitions, cache = graph.states, graph.transitions, graph.cache
    slots, earlier = np.empty(MOST_NEARBY, np.int64), np.empty(MOST_NEARBY, np.int64)
    beliefs, likelihoods = np.empty(MOST_NEARBY), np.empty(len(steps))
    likeliest, distances = np.full(len(steps), -1), np.full(len(steps), np.inf)
    count = 0
    for i, step in enumerate(steps):
        carried, senders = 0.0, 0
        for k in range(count):
            if beliefs[k] > NEGLIGIBLE * stray:
                carried += _pass_on(
                    transitions[slots[k]], cache, (1 - stray) * beliefs[k], own_walk
                )
                earlier[senders], senders = slots[k], senders + 1
        count = visits = 0
        for slot in slots[: find_nearby(graph, step[0], step[1], reach, slots)]:
            if states[slot]["only_walk"] != own_walk:
                slots[count], count, visits = slot, count + 1, visits + states[slot]["count"]
        explained = most = 0.0
        for k in range(count):
            state, cached = states[slots[k]], cache[slots[k]]
            prior = cached["inflow"] + max(1 - carried, 0.0) * state["count"] / visits
            beliefs[k] = prior * density(state["mean"], cached, step)
            explained += beliefs[k]
            if beliefs[k] > most:
                likeliest[i], most = slots[k], beliefs[k]
            dx, dy = state["mean"][0] - step[0], state["mean"][1] - step[1]
            distances[i] = min(distances[i], math.sqrt(dx * dx + dy * dy))
        if explained < stray * AIMLESS:
            likeliest[i] = -1
        likelihoods[i] = explained + stray * AIMLESS
        beliefs[:count] /= likelihoods[i]
        for slot in earlier[:senders]:
            for transition in transitions[slot]:
                cache[transition["target"]]["inflow"] = 0.0
    return Forward(slots[:count], beliefs[:count], likelihoods, likeliest, distances)


@kernel
def _pass_on(
    outgoing: NDArray[Transition], cache: NDArray[StateCache], belief: float, own_walk: int
) -> float:
    """Send belief along a state's transitions. Return how much was sent."""
    total = 0.0
    for transition in outgoing:
        total += transition["weight"] * (transition["only_walk"] != own_walk)
    if total == 0:
        return 0.0
    for transition in outgoing:
        if transition["only_walk"] != own_walk:
            cache[transition["target"]]["inflow"] += belief / total * transition["weight"]
    return belief
