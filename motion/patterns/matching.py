"""How well a path fits the model: the forward algorithm, over nearby states only."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.gaussian import density
from trodden.motion.patterns.graph import Graph, StateCache, Transition
from trodden.motion.patterns.spatial import MOST_NEARBY, gather
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints

REACH = 2.0  # m; a state further from a step cannot have produced it
KNOWN_GROUND = 1.2  # m from the nearest state
STRAY = 0.02  # the chance, at each step, of doing what no transition foresees
AIMLESS = 1 / (math.pi * REACH**2 * math.tau * 2.5)  # density of any place, heading and pace
NEGLIGIBLE = 1e-12  # belief that is not worth passing on
LONGEST_HISTORY = 600.0  # s; of a longer one, only the latest part is matched


class Match(NamedTuple):
    log_likelihood: float  # per step
    states: list[int]  # the id of the likeliest state at each step that has one
    score: float  # from 0, unheard of, to 1, usual; 0.5 fits no better than aimless motion
    known: bool  # most of the path lies on learnt ground


class Forward(NamedTuple):
    """One pass over a path. Step i's candidates are `slots[ends[i - 1] : ends[i]]`."""

    slots: Ints
    ends: Ints
    beliefs: Floats  # in each candidate, given the steps so far
    likelihoods: Floats  # of each step, given those before
    likeliest: Ints  # each step's slot, or -1 if straying is likelier than all its candidates
    distances: Floats  # from each step to its nearest candidate


def observe(history: Floats, span: float = LONGEST_HISTORY) -> Floats:
    """The last `span` of rows of t, x, y, as a row of x, y, θ, v for each SAMPLE_PERIOD."""
    t = history[:, 0] - history[-1, 0]
    steps = int(min(-t[0], span) / SAMPLE_PERIOD + 1e-3)
    when = SAMPLE_PERIOD * np.arange(-steps, 1)
    early, late = np.maximum(when - SAMPLE_PERIOD, t[0]), np.minimum(when + SAMPLE_PERIOD, 0)
    x, y = (np.interp([early, when, late], t, history[:, axis]) for axis in (1, 2))
    dx, dy = x[2] - x[0], y[2] - y[0]
    speed = np.hypot(dx, dy) / np.where(late > early, late - early, 1)
    return np.column_stack([x[1], y[1], np.arctan2(dy, dx), speed])


def match(graph: Graph, history: Floats) -> Match:
    passed = forward(graph, observe(history))
    log_likelihood = float(np.log(passed.likelihoods).mean())
    return Match(
        log_likelihood,
        graph.states["id"][passed.likeliest[passed.likeliest >= 0]].tolist(),
        1 / (1 + AIMLESS / math.exp(log_likelihood)),
        bool(np.mean(passed.distances <= KNOWN_GROUND) >= 0.5),
    )


def forward(graph: Graph, steps: Floats, stray: float = STRAY, reach: float = REACH) -> Forward:
    """Run the scaled forward algorithm over rows of x, y, θ, v."""
    count = len(steps)
    slots, ends = np.empty(count * MOST_NEARBY, np.int64), np.empty(count, np.int64)
    gather(graph, steps, reach, slots, ends)
    passed = Forward(
        slots[: ends[-1]],
        ends,
        beliefs=np.empty(ends[-1]),
        likelihoods=np.empty(count),
        likeliest=np.full(count, -1),
        distances=np.full(count, np.inf),
    )
    _forward(graph, steps, stray, passed)
    return passed


@kernel
def _forward(graph: Graph, steps: Floats, stray: float, passed: Forward) -> None:
    """Belief that no transition carries is shared among the nearby states by their counts."""
    states, transitions, cache = graph.states, graph.transitions, graph.cache
    slots, ends, beliefs, likelihoods, likeliest, distances = passed
    before = start = 0
    for i in range(len(steps)):
        end, step = ends[i], steps[i]
        carried = _pass_on(
            transitions, cache, slots[before:start], beliefs[before:start], 1 - stray
        )
        visits = 0
        for k in range(start, end):
            visits += states[slots[k]]["count"]
        explained = most = 0.0
        for k in range(start, end):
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
        for k in range(start, end):
            beliefs[k] /= likelihoods[i]
        for k in range(before, start):
            if beliefs[k] > NEGLIGIBLE:
                for transition in transitions[slots[k]]:
                    cache[transition["target"]]["inflow"] = 0.0
        before, start = start, end


@kernel
def _pass_on(
    transitions: NDArray[Transition],
    cache: NDArray[StateCache],
    slots: Ints,
    beliefs: Floats,
    share: float,
) -> float:
    """Send a `share` of each belief along its state's transitions. Return how much was sent."""
    carried = 0.0
    for k in range(len(slots)):
        if beliefs[k] > NEGLIGIBLE:
            total = 0.0
            for transition in transitions[slots[k]]:
                total += transition["weight"]
            if total > 0:
                carried += share * beliefs[k]
                flow = share * beliefs[k] / total
                for transition in transitions[slots[k]]:
                    cache[transition["target"]]["inflow"] += flow * transition["weight"]
    return carried
