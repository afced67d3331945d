"""Describes states and transitions to clients, and keeps track of what they have been told."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from trodden.motion.patterns.graph import MAX_TRANSITIONS, Graph, probabilities
from trodden.motion.records import Floats, Ints

Items: TypeAlias = list[dict[str, Any]]


class LocalHmm(NamedTuple):
    """Some of the states, as plain arrays. Each has a row of MAX_TRANSITIONS ways out."""

    means: Floats  # rows of x, y, heading, speed
    counts: Ints
    successors: Ints  # rows of `means`; -1 for a state that is not among them, or for no way
    probabilities: Floats  # for one SAMPLE_PERIOD; 0 for no way


def local_hmm(graph: Graph, slots: Ints) -> LocalHmm:
    states, outgoing, rows = (
        graph.states[slots],
        graph.transitions[slots],
        np.full(len(graph.states), -1),
    )
    rows[slots] = np.arange(len(slots))
    successors = np.where(outgoing["count"] > 0, rows[outgoing["target"]], -1)
    return LocalHmm(
        states["mean"].copy(), states["count"].copy(), successors, probabilities(outgoing)
    )


def describe(graph: Graph, slots: Ints) -> tuple[Items, Items]:
    """The live states among `slots`, and every transition out of them."""
    slots = slots[graph.states["count"][slots] > 0]
    states, outgoing = graph.states[slots], graph.transitions[slots]
    live = outgoing["count"] > 0
    transitions = outgoing[live]
    return (
        _items(**{name: states[name] for name in ("id", "mean", "covariance", "count")}),
        _items(
            source=states["id"][live.nonzero()[0]],
            target=graph.states["id"][transitions["target"]],
            delta_t=transitions["last"] - transitions["first"],
            count=transitions["count"],
            probability=probabilities(outgoing)[live],
        ),
    )


class Published:
    """The ids that mirrors hold for each slot: the state's, then its targets'. Zero is none."""

    def __init__(self, graph: Graph) -> None:
        self._ids = _ids(graph, np.arange(len(graph.states)))

    def catch_up(self, graph: Graph, slots: Ints) -> dict[str, list[Any]]:
        """Note that mirrors now have `slots` as they are, and return what they must remove."""
        if missing := len(graph.states) - len(self._ids):
            self._ids = np.pad(self._ids, ((0, missing), (0, 0)))
        old, new = self._ids[slots], _ids(graph, slots)
        self._ids[slots] = new
        replaced = old[:, 0] != new[:, 0]
        kept = (old[:, 1:, None] == new[:, None, 1:]).any(axis=2) & ~replaced[:, None]
        row, column = np.nonzero((old[:, 1:] > 0) & ~kept)
        return {
            "states": old[replaced & (old[:, 0] > 0), 0].tolist(),
            "transitions": np.column_stack([old[row, 0], old[row, column + 1]]).tolist(),
        }


def _ids(graph: Graph, slots: Ints) -> Ints:
    ids = np.zeros((len(slots), 1 + MAX_TRANSITIONS), np.int64)
    ids[:, 0] = graph.states["id"][slots]
    ids[:, 1:] = graph.states["id"][graph.transitions["target"][slots]]
    ids[:, 1:] *= graph.transitions["count"][slots] > 0
    return ids


def _items(**columns: Any) -> Items:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
