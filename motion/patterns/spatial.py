"""A spatial hash of the states, so that no cost depends on the size of the place."""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.gaussian import invert
from trodden.motion.patterns.graph import Graph, State, StateCache
from trodden.motion.records import Ints

CELL = 1.0  # m
FARTHEST = 1e9  # m; keeps a cell's number within 64 bits
MOST_NEARBY = 1024  # states that one look-up can return


@kernel
def find_nearby(graph: Graph, x: float, y: float, reach: float, found: Ints) -> int:
    """Put the slots within `reach` of a point in `found`, and return how many there are."""
    states, cache, buckets, count = graph.states, graph.cache, graph.buckets, 0
    for column in range(_grid(x - reach), _grid(x + reach) + 1):
        for row in range(_grid(y - reach), _grid(y + reach) + 1):
            cell = _cell(column, row)
            slot = buckets[_bucket(cell, len(buckets))]
            while slot >= 0 and count < len(found):
                dx, dy = states[slot]["mean"][0] - x, states[slot]["mean"][1] - y
                found[count] = slot
                count += (cache[slot]["cell"] == cell) & (dx * dx + dy * dy <= reach * reach)
                slot = cache[slot]["next"]
    return count


@kernel
def index(states: NDArray[State], cache: NDArray[StateCache], buckets: Ints) -> None:
    """Build the cache and the spatial hash afresh."""
    for bucket in range(len(buckets)):
        buckets[bucket] = -1
    for slot in range(len(states) - 1, -1, -1):
        if states[slot]["count"]:
            refresh(states, cache, buckets, slot, np.bool_(False))


@kernel
def refresh(
    states: NDArray[State], cache: NDArray[StateCache], buckets: Ints, slot: int, indexed: np.bool_
) -> None:
    """Bring the cache up to date. Buckets stay in slot order, as a reloaded model's would be."""
    mean, own = states[slot]["mean"], cache[slot]
    own["peak"] = 1 / (
        math.tau**2 * math.sqrt(invert(states[slot]["covariance"], own["precision"]))
    )
    cell = _cell(_grid(mean[0]), _grid(mean[1]))
    if indexed:
        if cell == own["cell"]:
            return
        _splice(cache, buckets, own["cell"], slot, own["next"])
    own["cell"] = cell
    own["next"] = _splice(cache, buckets, cell, slot, slot)


@kernel
def _splice(cache: NDArray[StateCache], buckets: Ints, cell: int, slot: int, successor: int) -> int:
    """Point the link that leads to `slot`'s place at `successor`. Return where it led before."""
    bucket = _bucket(cell, len(buckets))
    before, after = -1, buckets[bucket]
    while 0 <= after < slot:
        before, after = after, cache[after]["next"]
    if before < 0:
        buckets[bucket] = successor
    else:
        cache[before]["next"] = successor
    return int(after)


@kernel
def _grid(coordinate: float) -> int:
    return math.floor(min(max(coordinate, -FARTHEST), FARTHEST) / CELL)


@kernel
def _cell(column: int, row: int) -> int:
    return (column << 32) + row


@kernel
def _bucket(cell: int, count: int) -> int:
    return ((cell >> 32) * 73856093 + (cell & 0xFFFFFFFF) * 19349663) & (count - 1)  # two primes
