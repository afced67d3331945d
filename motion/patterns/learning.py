"""Grows the graph: each cluster joins the state most like it, or becomes a state itself."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.gaussian import absorb, blur, difference, divergence, invert
from trodden.motion.patterns.graph import Graph
from trodden.motion.patterns.spatial import MOST_NEARBY, find_nearby, refresh
from trodden.motion.patterns.transitions import fade, link
from trodden.motion.records import Cluster, Floats, Ints, Record, layout

THRESHOLD = 3.0  # nats of symmetric divergence, where no other state is near
CROWD = 100  # states within reach that double the threshold
REACH = 1.5  # m; only states this near a cluster are compared with it
MEMORY = 60  # clusters; a state's mean and covariance follow about this many


class LastState(Record):  # type: ignore[misc]
    """Where a person was at their last cluster. The id tells if that state still has the slot."""


LAST_STATE = layout(LastState, [("slot", "<i8"), ("id", "<i8")])


class Vacancies(NamedTuple):
    """What new states are made from."""

    slots: Ints  # the lowest first
    next_id: Ints  # one number, which counts up


@kernel
def learn(
    graph: Graph,
    vacancies: Vacancies,
    clusters: NDArray[Cluster],
    person_rows: Ints,
    last_states: NDArray[LastState],
    clock_offset: float,
) -> int:
    """Learn until the clusters or the free slots run out. Return how many were learnt."""
    states, transitions, cache, changed, buckets = graph
    free, next_id = vacancies
    covariance, precision = np.empty((4, 4)), np.empty((4, 4))
    nearby = np.empty(MOST_NEARBY, np.int64)
    born = 0
    for i in range(len(clusters)):
        cluster, last = clusters[i], last_states[person_rows[i]]
        mean = cluster["mean"]
        blur(cluster["covariance"], mean[3], covariance)
        determinant = invert(covariance, precision)
        if not math.isfinite(determinant + mean[0] + mean[1] + mean[2] + mean[3]):
            last["id"] = 0
            continue
        crowd = find_nearby(graph, mean[0], mean[1], REACH, nearby)
        threshold = THRESHOLD * (1 + crowd / CROWD)
        slot, _ = likest(graph, nearby[:crowd], mean, covariance, precision, threshold)
        if slot < 0:
            if born == len(free):
                return i
            slot = free[born]
            born += 1
            states[slot]["id"] = next_id[0]
            next_id[0] += 1
        absorb(states[slot], mean, covariance, 1 / min(states[slot]["count"] + 1, MEMORY))
        refresh(states, cache, buckets, slot, states[slot]["count"] > 0)
        states[slot]["count"] += 1
        changed[slot] = True
        source = last["slot"]
        if cluster["linked"] and 0 < last["id"] == states[source]["id"]:
            if slot != source:  # staying fades nothing, or one loiterer would erase the ways out
                fade(states, transitions[source], source, slot, nearby[:crowd])
            t = cluster["t"] + clock_offset
            link(transitions[source], slot, np.int64(1), 1.0, t, t)
            changed[source] = True
        last["slot"], last["id"] = slot, states[slot]["id"]
    return len(clusters)


@kernel
def likest(
    graph: Graph,
    slots: Ints,
    mean: Floats,
    covariance: Floats,
    precision: Floats,
    threshold: float,
) -> tuple[int, float]:
    """The one of `slots` with the least divergence under `threshold`, or -1; and how much."""
    states, cache = graph.states, graph.cache
    best, least = -1, threshold
    for slot in slots:
        state = states[slot]
        apart = difference(mean, state["mean"])
        bound = 2 * least  # either axis alone rules most states out
        if apart[2] ** 2 < bound * covariance[2, 2] and apart[3] ** 2 < bound * covariance[3, 3]:
            found = divergence(
                apart, covariance, precision, state["covariance"], cache[slot]["precision"]
            )
            if found < least:
                best, least = slot, found
    return best, least
