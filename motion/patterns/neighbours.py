"""Finds and weighs the people who were where a person is, and moved as they do.

The forward algorithm's belief says in which states to look. There each earlier walk offers its
sample of least cost, which is a squared distance in position and the two velocities.
"""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.patterns.graph import Graph
from trodden.motion.patterns.matching import REACH, STRAY, forward, observe
from trodden.motion.patterns.samples import DEPTH, NONE, Sample
from trodden.motion.patterns.trail import QUICK, STANDING, STEADY, velocities_of
from trodden.motion.points import scaled, squared
from trodden.motion.records import Floats, Ints, Points

# Each of these differences has a cost of 1.
POSITION_SCALE = 0.8  # m
QUICK_SCALE = 0.32  # m/s
STEADY_SCALE = 0.25  # m/s

PACE_FORGIVEN = 0.75  # of a difference in speed, since routes are followed at one's own
PACE_FLOOR = 0.5  # m/s; keeps the ratio of two low speeds near 1
SURELY_STANDING = 0.15  # m/s; like no walker
SURELY_WALKING = 0.6  # m/s; like nobody who stands
MAX_COST = 16.0
RECENT_STEPS = 3  # of the trail, over which the forward algorithm runs
LEAST_BELIEF = 1e-6  # as a share of the greatest; a state with less is not searched
ENOUGH_CANDIDATES = 200  # walks, to search no further state
CANDIDATE_TABLE = 1024  # over twice the most walks that one search can find

MAX_NEIGHBOURS = 64
NEWEST_NEIGHBOURS = 24  # of those are the latest, so that a change shows at once
BANDWIDTH_RANK = 16  # the neighbour whose cost sets how fast weights fall
BANDWIDTH_SHARE = 0.25  # of that cost
BANDWIDTH_FLOOR = 0.5
BANDWIDTHS_KEPT = 3.0
SUPPORT_COST = 4.0  # at which a neighbour counts for about a third


@kernel
def neighbours_of(graph: Graph, trail: Points, own_walk: int) -> tuple[Ints, Floats]:
    """A slot for each neighbour, newest first, and weights that sum to the support they give."""
    slots, costs = _search(graph, trail, own_walk)
    if not len(slots):
        return slots, costs
    likest_first = np.argsort(costs, kind="mergesort")
    least, support = costs[likest_first[0]], np.exp(-costs / SUPPORT_COST).sum()
    bandwidth = BANDWIDTH_FLOOR + BANDWIDTH_SHARE * costs[likest_first[:BANDWIDTH_RANK][-1]]
    like = likest_first[: (costs - least < BANDWIDTHS_KEPT * bandwidth).sum()]
    samples, ages = graph.samples, np.empty(len(like))
    for rank, each in enumerate(like):
        ages[rank] = samples[slots[0]]["serial"] - samples[slots[each]]["serial"]
    newest_first = np.argsort(ages, kind="mergesort")
    is_chosen, room = np.zeros(len(like), np.bool_), MAX_NEIGHBOURS
    for rank in newest_first[:NEWEST_NEIGHBOURS]:
        is_chosen[rank], room = True, room - 1
    for rank in range(len(like)):
        if room and not is_chosen[rank]:
            is_chosen[rank], room = True, room - 1
    chosen = like[newest_first[is_chosen[newest_first]]]
    weights = np.exp((least - costs[chosen]) / bandwidth)
    return slots[chosen], weights * (support / weights.sum())


@kernel
def pace_of(velocity: complex, sample: Sample) -> float:
    """How much faster than the remembered person this one walks."""
    theirs = squared(complex(sample["steady"]))
    return math.sqrt((squared(velocity) + PACE_FLOOR**2) / (theirs + PACE_FLOOR**2))


@kernel
def cost_of(sample: Sample, position: complex, quick: complex, steady: complex) -> float:
    """How unlike a person a sample is."""
    stands, own = squared(complex(sample["steady"])) < STANDING**2, squared(steady)
    if own > SURELY_WALKING**2 if stands else own < SURELY_STANDING**2:
        return math.inf
    stretch = 1 + PACE_FORGIVEN * (pace_of(steady, sample) - 1)
    return (
        squared(position - sample["position"]) * POSITION_SCALE**-2
        + squared(quick - scaled(complex(sample["quick"]), stretch)) * QUICK_SCALE**-2
        + squared(steady - scaled(complex(sample["steady"]), stretch)) * STEADY_SCALE**-2
    )


@kernel
def _search(graph: Graph, trail: Points, own_walk: int) -> tuple[Ints, Floats]:
    """Each like walk's likest sample, and its cost."""
    passed = forward(graph, observe(trail)[-RECENT_STEPS:], own_walk, STRAY, REACH)
    beliefs, velocities, found = passed.beliefs, velocities_of(trail), 0
    slots, costs = np.empty(CANDIDATE_TABLE // 2, np.int64), np.empty(CANDIDATE_TABLE // 2)
    by_walk = np.full(CANDIDATE_TABLE, NONE)  # a hash table of indexes into those
    samples, older = graph.samples, graph.older
    least = LEAST_BELIEF * beliefs.max() if len(beliefs) else 0.0
    while found < ENOUGH_CANDIDATES and len(beliefs):
        likeliest = beliefs.argmax()
        if beliefs[likeliest] <= least:
            break
        slot, beliefs[likeliest] = graph.cache[passed.slots[likeliest]]["newest"], 0.0
        for _ in range(DEPTH):
            if slot == NONE:
                break
            sample = samples[slot]
            cost = cost_of(sample, trail[-1], velocities[QUICK], velocities[STEADY])
            if cost < MAX_COST and sample["next"] >= 0 and sample["walk"] != own_walk:
                at = sample["walk"] % CANDIDATE_TABLE
                while by_walk[at] != NONE and samples[slots[by_walk[at]]]["walk"] != sample["walk"]:
                    at = (at + 1) % CANDIDATE_TABLE
                if by_walk[at] == NONE:
                    by_walk[at], costs[found], found = found, np.inf, found + 1
                if cost < costs[by_walk[at]]:
                    slots[by_walk[at]], costs[by_walk[at]] = slot, cost
            slot = older[slot]
    return slots[:found], costs[:found]
