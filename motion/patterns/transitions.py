"""Counts the steps between states, and lets new evidence replace old."""

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.graph import SEVERAL, Transition

FADING = 0.92  # what is left of a state's transition weights each time someone leaves it


@kernel
def count_step(
    outgoing: NDArray[Transition], source: int, target: int, t: float, walk: int
) -> None:
    if target != source:  # staying fades nothing, or one loiterer would erase the ways out
        for transition in outgoing:
            transition["weight"] *= FADING
    way = outgoing[link(outgoing, target, np.int64(1), 1.0, t, t)]
    way["only_walk"] = walk if way["count"] == 1 or way["only_walk"] == walk else SEVERAL


@kernel
def link(
    outgoing: NDArray[Transition],
    target: int,
    count: np.int64,
    weight: float,
    first: float,
    last: float,
) -> int:
    """Add to the way to `target`, or put it in place of the faintest. Return which it is."""
    faintest = 0
    for k in range(len(outgoing)):
        known = outgoing[k]
        if known["count"] and known["target"] == target:
            known["count"] += count
            known["weight"] += weight
            known["first"], known["last"] = min(known["first"], first), max(known["last"], last)
            return k
        if known["weight"] < outgoing[faintest]["weight"]:
            faintest = k
    new = outgoing[faintest]
    new["target"], new["count"], new["weight"] = target, count, weight
    new["first"], new["last"], new["only_walk"] = first, last, SEVERAL
    return faintest
