"""Finds and weighs the people who were where a person is, and moved as they do."""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.patterns.spatial_index import (
    CELL_DEPTH,
    NONE,
    RING_STARTS,
    SECTORS,
    SQUARES,
    Index,
    Sample,
    newest,
    turned_sector,
)
from trodden.motion.points import norm, scaled, squared
from trodden.motion.records import Floats, Ints, Points

# Each of these differences has a cost of 1.
POSITION_SCALE = 0.8  # m
QUICK_SCALE = 0.4  # m/s
STEADY_SCALE = 0.25  # m/s

PACE_FORGIVEN = 0.75  # of a difference in speed, since routes are followed at one's own
PACE_FLOOR = 0.5  # m/s; keeps the ratio of two low speeds near 1
SURELY_STANDING = 0.15  # m/s; like no walker
SURELY_WALKING = 0.6  # m/s; like nobody who stands
MAX_COST = 16.0
ENOUGH_CANDIDATES = 128  # to look no further
CANDIDATE_TABLE = 2048  # twice the most stretches that one search tells apart

MAX_NEIGHBOURS = 64
NEWEST_NEIGHBOURS = 24  # of those are the latest, so that a change shows at once
BANDWIDTH_RANK = 16  # the neighbour whose cost sets how fast weights fall
BANDWIDTH_SHARE = 0.25  # of that cost
BANDWIDTH_FLOOR = 0.6
BANDWIDTHS_KEPT = 3.0
SUPPORT_COST = 4.0  # at which a neighbour counts for about a third


def neighbours_of(index: Index, person: Points) -> tuple[Ints, Floats]:
    """A slot for each neighbour, newest first, and weights that sum to the support they give."""
    slots, costs = np.full(CANDIDATE_TABLE, NONE), np.empty(CANDIDATE_TABLE)
    _search(index, person, slots, costs)
    found = (slots != NONE).nonzero()[0]
    if not len(found):
        return found, costs[found]
    found = found[(-index.samples["serial"][slots[found]]).argsort()]
    chosen, weights = _choose(costs[found])
    return slots[found[chosen]], weights


def _choose(costs: Floats) -> tuple[Ints, Floats]:
    ranked = np.sort(costs)
    bandwidth = BANDWIDTH_FLOOR + BANDWIDTH_SHARE * ranked[:BANDWIDTH_RANK][-1]
    unlikeness = (costs - ranked[0]) / bandwidth
    chosen = (unlikeness < BANDWIDTHS_KEPT).nonzero()[0]
    if len(chosen) > MAX_NEIGHBOURS:
        priority = unlikeness[chosen]
        priority[:NEWEST_NEIGHBOURS] = -1
        chosen = chosen[np.sort(priority.argsort(kind="stable")[:MAX_NEIGHBOURS])]
    weights = np.exp(-unlikeness[chosen])
    return chosen, weights * (np.exp(-costs / SUPPORT_COST).sum() / weights.sum())


@kernel
def pace_of(velocity: complex, sample: Sample) -> float:
    """How much faster than the remembered person this one walks."""
    theirs = squared(complex(sample["steady"]))
    return math.sqrt((squared(velocity) + PACE_FLOOR**2) / (theirs + PACE_FLOOR**2))


@kernel
def cost_of(sample: Sample, position: complex, quick: complex, steady: complex) -> float:
    """How unlike a person a sample is."""
    stretch = 1 + PACE_FORGIVEN * (pace_of(steady, sample) - 1)
    return (
        squared(position - sample["position"]) * POSITION_SCALE**-2
        + squared(quick - scaled(complex(sample["quick"]), stretch)) * QUICK_SCALE**-2
        + squared(steady - scaled(complex(sample["steady"]), stretch)) * STEADY_SCALE**-2
    )


@kernel
def _search(index: Index, person: Points, slots: Ints, costs: Floats) -> None:
    """Note each like stretch's likest sample in `slots`, an empty hash table of CANDIDATE_TABLE."""
    samples, heads, older = index
    position, quick, steady = person[0], person[1], person[2]
    sectors = turned_sector(steady, -0.5), turned_sector(steady, 0.5), SECTORS
    candidates, speed = 0, norm(steady)
    for square in range(len(SQUARES)):
        if candidates >= ENOUGH_CANDIDATES and square in RING_STARTS:
            return
        for kind in range(2 if speed < SURELY_STANDING else 0, 2 if speed > SURELY_WALKING else 3):
            slot = newest(heads, position + SQUARES[square], sectors[kind])
            for _ in range(CELL_DEPTH):
                if slot == NONE or 2 * candidates == CANDIDATE_TABLE:
                    break
                sample = samples[slot]
                cost = cost_of(sample, position, quick, steady)
                if cost < MAX_COST and sample["next"] >= 0:
                    at = sample["stretch"] % CANDIDATE_TABLE
                    while slots[at] != NONE and samples[slots[at]]["stretch"] != sample["stretch"]:
                        at = (at + 1) % CANDIDATE_TABLE
                    candidates += slots[at] == NONE
                    if slots[at] == NONE or cost < costs[at]:
                        slots[at], costs[at] = slot, cost
                slot = older[slot]
