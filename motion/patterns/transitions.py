"""Counts the steps between states, and lets new evidence replace old."""

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.gaussian import difference
from trodden.motion.patterns.graph import MAX_TRANSITIONS, State, Transition
from trodden.motion.records import Ints

FADING = 0.92  # what is left of a state's transition weights each time someone leaves it
SURPRISING = 0.05  # a way out that has been taken less often than this
SURPRISE_FADING = 0.8  # left, besides, for each such step nearby since a state was last left
STRONGEST_FADING = 0.55  # so that no single person outweighs a state's past
LIKE_HEADING, LIKE_SPEED = 0.8, 0.8  # rad, m/s; how far a surprise spreads


@kernel
def link(
    outgoing: NDArray[Transition],
    target: int,
    count: np.int64,
    weight: float,
    first: float,
    last: float,
) -> None:
    faintest = 0
    for k in range(MAX_TRANSITIONS):
        known = outgoing[k]
        if known["count"] and known["target"] == target:
            known["count"] += count
            known["weight"] += weight
            known["first"], known["last"] = min(known["first"], first), max(known["last"], last)
            return
        if known["weight"] < outgoing[faintest]["weight"]:
            faintest = k
    new = outgoing[faintest]
    new["target"], new["count"], new["weight"] = target, count, weight
    new["first"], new["last"] = first, last


@kernel
def fade(
    states: NDArray[State], outgoing: NDArray[Transition], source: int, target: int, nearby: Ints
) -> None:
    """Make way for new evidence as someone leaves `source`.

    A wide corridor's people are spread over many states, each of which would be slow to notice
    a change. So a surprising step also hastens the fading of like states nearby.
    """
    left = states[source]
    kept = max(FADING * SURPRISE_FADING ** left["surprises"], STRONGEST_FADING)
    ways = this_way = 0
    for transition in outgoing:
        transition["weight"] *= kept
        ways += transition["count"] * (transition["target"] != source)
        this_way += transition["count"] * (transition["target"] == target)
    left["surprises"] = 0
    if this_way + 1 < SURPRISING * ways:
        for slot in nearby:
            _, _, turn, faster = difference(states[slot]["mean"], left["mean"])
            states[slot]["surprises"] += abs(turn) < LIKE_HEADING and abs(faster) < LIKE_SPEED
