"""Follows remembered routes, and bridges from the end of one to the middle of another."""

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.patterns.neighbours import cost_of, pace_of
from trodden.motion.patterns.spatial_index import (
    GLANCE_DEPTH,
    NEAREST_SQUARES,
    NONE,
    PENDING,
    SQUARES,
    STRIDE,
    Index,
    Sample,
    jitter,
    newest,
    sector_of,
)
from trodden.motion.points import scaled
from trodden.motion.records import SAMPLE_PERIOD, Ints, Points

# How long each difference between the person and a remembered person lasts.
OFFSET_FADE = 30.0  # s
QUICK_FADE = 2.0  # s
STEADY_FADE = 8.0  # s
SEAM_FADE = 4.0  # s; the gap between two routes at a bridge

MAX_PACE = 2.5  # times the person's
BRIDGE_COST = 6.0
BRIDGE_JITTER = 2.0  # of cost, so that walks do not all take the same bridge


@kernel
def follow(index: Index, person: Points, starts: Ints, walks: Points) -> Ints:
    """Walk the route from each start, from the person's own place and at their own pace.

    Returns the steps that each walk takes before its route runs out and it goes straight on,
    or PENDING if that route is still being walked, perhaps by this very person.
    """
    samples, position, quick, steady = index.samples, person[0], person[1], person[2]
    lengths, steps = np.empty_like(starts), walks.shape[1]
    for walk in range(len(starts)):
        first, length = samples[starts[walk]], steps
        pace, offset = pace_of(steady, first), position - first["position"]
        quick_residual, steady_residual = (
            quick - pace * first["quick"],
            steady - pace * first["steady"],
        )
        slot, progress, seam, here = first["next"], 0.0, 0j, first["position"]
        move = samples[slot]["position"] - here
        for step in range(steps):
            progress += min(pace, MAX_PACE) / STRIDE
            while progress > 1 and length == steps:
                progress, here, end = progress - 1, here + move, samples[slot]
                if end["next"] < 0:
                    slot = _bridge(index, end, here + offset, first)
                    if slot == NONE:
                        length = PENDING if end["next"] == PENDING else step
                        move = end["steady"] * (STRIDE * SAMPLE_PERIOD)
                        break
                    seam += end["position"] - samples[slot]["position"]
                    pace *= pace_of(complex(end["steady"]), samples[slot])
                slot = samples[slot]["next"]
                seam *= 1 - STRIDE * SAMPLE_PERIOD / SEAM_FADE
                move = samples[slot]["position"] + seam - here
            quick_residual = scaled(quick_residual, 1 - SAMPLE_PERIOD / QUICK_FADE)
            steady_residual = scaled(steady_residual, 1 - SAMPLE_PERIOD / STEADY_FADE)
            offset = scaled(offset, 1 - SAMPLE_PERIOD / OFFSET_FADE)
            offset += scaled(quick_residual + steady_residual, SAMPLE_PERIOD / 2)
            walks[walk, step] = here + scaled(move, progress) + offset - position
        lengths[walk] = length
    return lengths


@kernel
def _bridge(index: Index, end: Sample, at: complex, first: Sample) -> int:
    """A sample near `at` from which another person went on as the one at `end` might have."""
    samples, heads, older = index
    quick, steady = complex(end["quick"]), complex(end["steady"])
    best, least, sector = NONE, BRIDGE_COST, sector_of(steady)
    for square in range(NEAREST_SQUARES):
        slot = newest(heads, at + SQUARES[square], sector)
        for _ in range(GLANCE_DEPTH):
            if slot == NONE:
                break
            sample = samples[slot]
            cost = BRIDGE_JITTER * jitter(sample, first)
            if cost < least and sample["next"] >= 0 and sample["stretch"] != end["stretch"]:
                cost += cost_of(sample, at, quick, steady)
                if cost < least and samples[sample["next"]]["next"] >= 0:
                    best, least = slot, cost
            slot = older[slot]
    return best
