"""Takes states out of the graph, handing on what they knew where it can."""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.patterns.gaussian import absorb
from trodden.motion.patterns.graph import Graph
from trodden.motion.patterns.learning import REACH, likest
from trodden.motion.patterns.spatial import MOST_NEARBY, find_nearby
from trodden.motion.patterns.transitions import link
from trodden.motion.records import Floats, Ints


def choose_survivors(graph: Graph, count: int) -> Ints:
    """Survivors that merge up to `count` states into their twins, those that add least first."""
    states = graph.states
    twins, worth = np.full(len(states), -1), np.full(len(states), np.inf)
    _find_twins(graph, twins, worth)
    live = np.flatnonzero(states["count"])
    survivors = np.arange(len(states))
    involved: set[int] = set()
    # Twins often tie. Ids then decide, since slots change when a model is loaded.
    order = np.lexsort((states["id"][live], states["count"][live], worth[live]))
    for slot in live[order][:count].tolist():
        pair = {slot, int(twins[slot])} - {-1}
        if not pair & involved:
            survivors[slot] = twins[slot]
            involved |= pair
    return survivors


@kernel
def _find_twins(graph: Graph, twins: Ints, worth: Floats) -> None:
    """For each state, the one most like it, and what would be lost by merging the two.

    Less is lost where many states crowd together. A state with no twin in reach is left at -1.
    """
    states, cache = graph.states, graph.cache
    nearby = np.empty(MOST_NEARBY, np.int64)
    for slot in range(len(states)):
        state, precision = states[slot], cache[slot]["precision"]
        if state["count"]:
            mean = state["mean"]
            crowd = find_nearby(graph, mean[0], mean[1], REACH, nearby)
            for k in range(crowd):
                if nearby[k] == slot:
                    nearby[k] = nearby[crowd - 1]
            twins[slot], unlike = likest(
                graph, nearby[: crowd - 1], mean, state["covariance"], precision, math.inf
            )
            worth[slot] = unlike / crowd


@kernel
def merge_states(graph: Graph, survivors: Ints) -> None:
    """Merge each state and its transitions into its survivor. A survivor of -1 drops them."""
    states, transitions, changed = graph.states, graph.transitions, graph.changed
    for slot in range(len(states)):
        survivor, state = survivors[slot], states[slot]
        if survivor != slot and survivor >= 0:
            if state["count"] > states[survivor]["count"]:  # what is mostly one walk's stays so
                states[survivor]["only_walk"] = state["only_walk"]
            states[survivor]["count"] += state["count"]
            share = state["count"] / states[survivor]["count"]
            absorb(states[survivor], state["mean"], state["covariance"], share)
        for old in transitions[slot]:
            count, weight = old["count"], np.float64(old["weight"])
            target = survivors[old["target"]]
            if count and (survivor != slot or target != old["target"]):
                old["count"], old["weight"] = 0, 0.0
                changed[slot] = True
                if survivor >= 0 and target >= 0:
                    link(transitions[survivor], target, count, weight, old["first"], old["last"])
        if survivor != slot:
            state["id"] = state["count"] = 0
            changed[slot] = changed[survivor if survivor >= 0 else slot] = True
