"""The model's tables. A state keeps its slot, the same in each table, for as long as it lives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.patterns.samples import SAMPLE, Sample
from trodden.motion.records import Flags, Floats, Ints, Record, layout

MAX_TRANSITIONS = 16  # out of one state; one more replaces the faintest
SEVERAL, NOBODY = 0, -1  # in place of a walk's number


class State(Record):  # type: ignore[misc]
    """A Gaussian over (x, y, θ, v)."""


# A count of zero means a free slot, in both tables.
STATE = layout(
    State,
    [
        ("id", "<i8"),
        ("count", "<i8"),
        ("only_walk", "<i8"),  # the one walk that has come here since loading, or SEVERAL
        ("mean", "<f8", (4,)),
        ("covariance", "<f8", (4, 4)),
    ],
)


class Transition(Record):  # type: ignore[misc]
    """One way out of a state."""


TRANSITION = layout(
    Transition,
    [
        ("target", "<i4"),  # a slot
        ("weight", "<f4"),  # the count, faded by later evidence
        ("count", "<i8"),
        ("first", "<f8"),  # s on the model's clock
        ("last", "<f8"),
        ("only_walk", "<i8"),
    ],
)


class StateCache(Record):  # type: ignore[misc]
    """What is derived from a state."""


CACHE = layout(
    StateCache,
    [
        ("cell", "<i8"),
        ("next", "<i8"),  # the next slot in this bucket of the spatial hash, or -1
        ("newest", "<i8"),  # the slot of the state's latest sample, or -1
        ("precision", "<f8", (4, 4)),
        ("peak", "<f8"),  # the density at the mean
        ("inflow", "<f8"),  # the forward pass's scratch space; zero between its steps
    ],
)


class Graph(NamedTuple):
    states: NDArray[State]
    transitions: NDArray[Transition]  # a row of MAX_TRANSITIONS for each slot
    cache: NDArray[StateCache]  # derived from the states, and never stored
    changed: Flags  # likewise: whether each slot has changed since the mirrors were last told
    buckets: Ints  # likewise: the first slot in each bucket of the spatial hash, or -1
    samples: NDArray[Sample] = np.zeros(0, SAMPLE)  # the sample set's, in slots of their own
    older: NDArray[np.int32] = np.zeros(0, np.int32)  # for each, its state's next newest, or -1


def empty_graph(slots: int) -> Graph:
    return Graph(
        np.zeros(slots, STATE),
        np.zeros((slots, MAX_TRANSITIONS), TRANSITION),
        np.zeros(slots, CACHE),
        np.zeros(slots, bool),
        np.full(1 << slots.bit_length(), -1),
    )


def probabilities(transitions: NDArray[Transition]) -> Floats:
    """Each transition's share of the weight that leaves its state."""
    weights = transitions["weight"].astype(np.float64)
    totals = weights.sum(axis=-1, keepdims=True)
    shares: Floats = weights / np.where(totals > 0, totals, 1)
    return shares
