"""Futures for one person: each follows a neighbour's links, and the transitions where they end."""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.patterns.graph import Graph
from trodden.motion.patterns.neighbours import cost_of, pace_of
from trodden.motion.patterns.samples import NONE, PENDING, STRIDE, Sample
from trodden.motion.patterns.trail import QUICK, STEADY, velocities_of
from trodden.motion.points import scaled
from trodden.motion.records import SAMPLE_PERIOD, Ints, Points

# How long each difference between the person and a remembered person lasts.
OFFSET_FADE = 15.0  # s
QUICK_FADE = 1.2  # s
STEADY_FADE = 5.0  # s

MAX_PACE = 2.5  # times the person's
GLANCE = 8  # the newest samples of a state, among which a path may go on
WORST_DRAW = 8.0  # of cost
JITTER = 2.0  # of cost, so that paths do not all go on from the same sample


@kernel
def roll_out(
    graph: Graph, trail: Points, own_walk: int, starts: Ints, steps: int, anew: bool
) -> tuple[Points, Ints]:
    """A path from each start, relative to the person, from their own place and at their own pace.

    With `anew`, a transition is drawn at every state, as in the paper. Also gives the steps that
    each path takes before its way runs out and it goes straight on, or PENDING if that way is
    still being walked.
    """
    paths, lengths = np.empty((len(starts), steps), np.complex128), np.full(len(starts), steps)
    samples, position, velocities = graph.samples, trail[-1], velocities_of(trail)
    for path, start in enumerate(starts):
        first = samples[start]
        pace, offset = pace_of(velocities[STEADY], first), position - first["position"]
        quick_residual = velocities[QUICK] - pace * first["quick"]
        steady_residual = velocities[STEADY] - pace * first["steady"]
        slot, state, progress, here = first["next"], first["state"], 0.0, first["position"]
        move = samples[slot]["position"] - here
        for step in range(steps):
            progress += min(pace, MAX_PACE) / STRIDE
            while progress > 1 and lengths[path] == steps:
                progress, here, end = progress - 1, here + move, samples[slot]
                if end["next"] < 0 or (anew and end["state"] != state):
                    source = end["state"] if end["next"] < 0 else state
                    drawn = _draw(graph, source, end, here + offset, own_walk, first)
                    if drawn != NONE:
                        slot, here = drawn, samples[drawn]["position"]
                        offset += end["position"] - here
                        pace *= pace_of(complex(end["steady"]), samples[drawn])
                    elif end["next"] < 0:
                        lengths[path] = PENDING if end["next"] == PENDING else step
                        move = end["steady"] * (STRIDE * SAMPLE_PERIOD)
                        break
                slot, state = samples[slot]["next"], samples[slot]["state"]
                move = samples[slot]["position"] - here
            quick_residual = scaled(quick_residual, 1 - SAMPLE_PERIOD / QUICK_FADE)
            steady_residual = scaled(steady_residual, 1 - SAMPLE_PERIOD / STEADY_FADE)
            offset = scaled(offset, 1 - SAMPLE_PERIOD / OFFSET_FADE)
            offset += scaled(quick_residual + steady_residual, SAMPLE_PERIOD / 2)
            paths[path, step] = here + scaled(move, progress) + offset - position
    return paths, lengths


@kernel
def _draw(graph: Graph, source: int, end: Sample, at: complex, own_walk: int, first: Sample) -> int:
    """A sample to go on from, in a state that follows `source`, or NONE if none is like `end`.

    The least of cost − log(the transition's probability) + jitter is taken.
    """
    samples, older, cache, outgoing = (
        graph.samples,
        graph.older,
        graph.cache,
        graph.transitions[source],
    )
    quick, steady = complex(end["quick"]), complex(end["steady"])
    best, least, total = NONE, WORST_DRAW, 0.0
    for transition in outgoing:
        total += transition["weight"]
    for transition in outgoing:
        if transition["weight"] > 0:
            improbability = math.log(total / transition["weight"])
            slot = cache[transition["target"]]["newest"]
            for _ in range(GLANCE):
                if slot == NONE or improbability >= least:
                    break
                sample = samples[slot]
                cost = improbability + JITTER * _jitter(sample, first)
                if cost < least and sample["next"] >= 0 and sample["walk"] != own_walk:
                    cost += cost_of(sample, at, quick, steady)
                    if cost < least and samples[sample["next"]]["next"] >= 0:
                        best, least = slot, cost
                slot = older[slot]
    return best


@kernel
def _jitter(one: Sample, other: Sample) -> float:
    """From 0 to 1, as if at random, but the same wherever the two samples are kept."""
    low = 0x7FFFFFFF  # nothing overflows, so plain Python gives the same
    bits = ((one["serial"] & low) * 0x2545F491 + (other["serial"] & low) * 0x4F6CDD1D) & low
    return float(((bits ^ bits >> 15) * 0x2C1B3C6D >> 16) & 255) / 255
