"""Grows the model: each cluster joins the state most like it, or becomes a state itself."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.gaussian import absorb, blur, difference, divergence, invert
from trodden.motion.patterns.graph import NOBODY, SEVERAL, Graph
from trodden.motion.patterns.samples import HOUR, NONE, PENDING, STRIDE, Sample
from trodden.motion.patterns.spatial import MOST_NEARBY, find_nearby, refresh
from trodden.motion.patterns.trail import (
    QUICK,
    STEADY,
    TRAIL_LENGTH,
    extend,
    position_at,
    velocities_of,
)
from trodden.motion.patterns.transitions import count_step
from trodden.motion.points import norm, squared
from trodden.motion.records import SAMPLE_PERIOD, Cluster, Floats, Ints, Record, layout

THRESHOLD = 3.0  # nats of symmetric divergence, where no other state is near
CROWD = 100  # states within reach that double the threshold
REACH = 1.5  # m; only states this near a cluster are compared with it
MEMORY = 60  # clusters; a state's mean and covariance follow about this many
SERIALS_PER_HOUR = 10**9
SAME_PERSON = 0.4  # m between two fixes at one time
LONGEST_LAG = 1.0  # s between a history and the trail of the same person


class Passer(Record):  # type: ignore[misc]
    """Someone whose walk is being learnt, as of their last cluster."""


PASSER = layout(
    Passer,
    [
        ("walk", "<i8"),
        ("time", "<f8"),
        ("state", "<i8"),  # a slot
        ("state_id", "<i8"),  # tells if that state still has the slot
        ("sample", "<i8"),  # the slot of their last, unless that has been thinned away
        ("step", "<i8"),  # of their next sample
        ("seen", "<i8"),  # clusters since the last break
        ("trail", "<c16", (TRAIL_LENGTH,)),
    ],
)


class Counters(Record):  # type: ignore[misc]
    """The last numbers that were given out, and the slots of the graph that ever held a state."""


COUNTERS = layout(Counters, [(name, "<i8") for name in ("state_id", "walk", "serial", "used")])


class Workspace(NamedTuple):
    """All that learning changes."""

    graph: Graph
    free_states: Ints  # slots, the lowest first
    free_samples: Ints
    taken: Ints  # how many of each of those
    counters: NDArray[Counters]  # one row


@kernel
def learn(
    work: Workspace, clusters: NDArray[Cluster], passers: NDArray[Passer], rows: Ints, offset: float
) -> int:
    """Learn until the clusters or the free slots run out. Return how many were learnt."""
    scratch = np.empty((2, 4, 4)), np.empty(MOST_NEARBY, np.int64)
    for i, cluster in enumerate(clusters):
        passer, point = passers[rows[i]], complex(cluster["position"][0], cluster["position"][1])
        is_sound = math.isfinite(
            cluster["mean"].sum() + cluster["covariance"].sum() + squared(point)
        )
        if passer["seen"] and not (cluster["linked"] and is_sound):
            lead_on(work.graph.samples, passer, NONE)
            passer["state_id"], passer["seen"], passer["step"] = 0, 0, passer["step"] + 1
        if not is_sound:
            continue
        if not passer["walk"]:
            passer["walk"] = work.counters[0]["walk"] = work.counters[0]["walk"] + 1
        slot = _join(work, cluster["mean"], cluster["covariance"], 1, scratch)
        if slot == NONE:
            return i
        _enter(work.graph, passer, slot, cluster["t"] + offset)
        passer["time"], passer["seen"] = cluster["t"], passer["seen"] + 1
        extend(passer["trail"], point, passer["seen"])
        if passer["seen"] == 2:  # the first sample has had to wait for a velocity
            _keep_sample(work, passer, 1)
        elif passer["seen"] > 2 and passer["seen"] % STRIDE == 1:
            _keep_sample(work, passer, 0)
    return len(clusters)


@kernel
def learn_samples(
    work: Workspace, samples: NDArray[Sample], passers: NDArray[Passer], rows: Ints, offset: float
) -> int:
    """Likewise for samples that were taken elsewhere, which the sample set must then reindex.

    A sample is a point, with no covariance of its own, and it weighs as STRIDE clusters. Of the
    steps that its link spans, one counts as a move and the rest as staying.
    """
    scratch, no_spread = (np.empty((2, 4, 4)), np.empty(MOST_NEARBY, np.int64)), np.zeros((4, 4))
    for i, sample in enumerate(samples):
        passer, at, velocity = passers[rows[i]], sample["position"], complex(sample["quick"])
        mean = np.array([at.real, at.imag, cmath.phase(velocity), abs(velocity)])
        sample["state"] = slot = _join(work, mean, no_spread, STRIDE, scratch)
        if slot == NONE:
            return i
        passer["state_id"] *= passer["step"] == sample["step"]
        passer["step"] = sample["step"] + 1
        for _ in range(STRIDE):
            _enter(work.graph, passer, slot, sample["time"] + offset)
        work.graph.samples[work.free_samples[work.taken[1]]] = sample
        work.taken[1] += 1
    return len(samples)


@kernel
def walk_of(passers: NDArray[Passer], history: Floats) -> int:
    """That of the person with these rows of t, x, y, or NOBODY.

    No two people are in one place at once, so it is told by where their trail was when the
    history ends. Learning may have gone on since.
    """
    walk, least, first, last = NOBODY, 1.0, history[0, 0], history[-1, 0]
    for passer in passers:
        age = min(max(np.rint((passer["time"] - last) / SAMPLE_PERIOD), 0.0), TRAIL_LENGTH - 1.0)
        then = passer["time"] - age * SAMPLE_PERIOD
        within = min(max(then, first), last)
        lag = abs(then - within)
        if lag < LONGEST_LAG:
            gap = norm(position_at(history, within - last) - passer["trail"][-1 - int(age)])
            if gap / (SAME_PERSON + 2 * lag) < least:
                walk, least = passer["walk"] or NOBODY, gap / (SAME_PERSON + 2 * lag)
    return int(walk)


@kernel
def lead_on(samples: NDArray[Sample], passer: Passer, following: int) -> None:
    last = samples[passer["sample"]]
    if last["walk"] == passer["walk"] and last["next"] == PENDING:
        last["next"] = following


@kernel
def likest(
    graph: Graph, slots: Ints, mean: Floats, covariance: Floats, precision: Floats, threshold: float
) -> tuple[int, float]:
    """The one of `slots` with the least divergence under `threshold`, or NONE; and how much."""
    states, cache = graph.states, graph.cache
    best, least = NONE, threshold
    for slot in slots:
        state, bound = states[slot], 0.0
        apart = difference(mean, state["mean"])
        for axis in range(4):  # any one of which rules most states out
            sharpness = 1 / covariance[axis, axis] + 1 / state["covariance"][axis, axis]
            bound = max(bound, apart[axis] ** 2 * sharpness / 2)
        if bound < least:
            found = divergence(
                apart, covariance, precision, state["covariance"], cache[slot]["precision"]
            )
            if found < least:
                best, least = slot, found
    return best, least


@kernel
def _join(
    work: Workspace, mean: Floats, spread: Floats, weight: int, scratch: tuple[Floats, Ints]
) -> int:
    """The slot of the state that has taken a cluster in, or NONE if free slots have run out."""
    if work.taken[1] == len(work.free_samples):
        return NONE
    covariance, precision, nearby, graph = scratch[0][0], scratch[0][1], scratch[1], work.graph
    blur(spread, mean[3], covariance)
    invert(covariance, precision)
    crowd = find_nearby(graph, mean[0], mean[1], REACH, nearby)
    threshold = THRESHOLD * (1 + crowd / CROWD)
    slot, _ = likest(graph, nearby[:crowd], mean, covariance, precision, threshold)
    if slot == NONE:
        if work.taken[0] == len(work.free_states):
            return NONE
        slot, counters = work.free_states[work.taken[0]], work.counters[0]
        work.taken[0], counters["used"] = work.taken[0] + 1, max(counters["used"], slot + 1)
        graph.states[slot]["id"] = counters["state_id"] = counters["state_id"] + 1
    state, graph.changed[slot] = graph.states[slot], True
    absorb(state, mean, covariance, weight / min(state["count"] + weight, MEMORY))
    refresh(graph.states, graph.cache, graph.buckets, slot, state["count"] > 0)
    return slot


@kernel
def _enter(graph: Graph, passer: Passer, slot: int, t: float) -> None:
    """Count a visit to a state, and the transition from the passer's last."""
    state, source, walk = graph.states[slot], passer["state"], passer["walk"]
    state["only_walk"] = walk if not state["count"] or state["only_walk"] == walk else SEVERAL
    state["count"] += 1
    if 0 < passer["state_id"] == graph.states[source]["id"]:
        count_step(graph.transitions[source], source, slot, t, walk)
        graph.changed[source] = True
    passer["state"], passer["state_id"] = slot, state["id"]


@kernel
def _keep_sample(work: Workspace, passer: Passer, age: int) -> None:
    """Of where the passer was `age` clusters ago."""
    samples, counters = work.graph.samples, work.counters[0]
    cached = work.graph.cache[passer["state"]]
    slot, velocities = work.free_samples[work.taken[1]], velocities_of(passer["trail"])
    work.taken[1] += 1
    # A Lamport clock: it orders one model's samples as learnt, and several robots' by the hour.
    counters["serial"] = max(counters["serial"] + 1, int(passer["time"] / HOUR) * SERIALS_PER_HOUR)
    lead_on(samples, passer, slot)
    sample = samples[slot]
    sample["position"], sample["time"] = passer["trail"][-1 - age], passer["time"]
    sample["quick"], sample["steady"] = velocities[QUICK], velocities[STEADY]
    sample["walk"], sample["step"], sample["next"] = passer["walk"], passer["step"], PENDING
    sample["serial"], sample["state"] = counters["serial"], passer["state"]
    work.graph.older[slot], cached["newest"] = cached["newest"], slot
    passer["sample"], passer["step"] = slot, passer["step"] + 1
