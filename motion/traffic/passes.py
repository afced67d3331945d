"""Cuts people's steps at the edges of 1 m cells, and tallies who passed and how they moved."""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.records import (
    POSITION,
    SAMPLE_PERIOD,
    Cluster,
    Floats,
    Ints,
    Position,
    Record,
    layout,
)
from trodden.motion.track_table import TrackTable
from trodden.motion.traffic.tallies import AT_REST, DIRECTIONS, METRES, PASSES, Passed

WALKING = 0.3  # m/s
HYSTERESIS = 0.5  # m outside a cell, at which a pass through it is over
LONGEST_STEP = 8  # m; a longer one was not walked
MOST_PIECES = 2 * LONGEST_STEP + 1
EPSILON = 1e-4  # of a step; a line through a corner does not enter the cells beside it


class PassState(Record):  # type: ignore[misc]
    """Where one person is, and the cells that they are passing."""


PASS_STATE = layout(
    PassState,
    [
        ("known", "?"),
        ("position", "<c16"),
        # The cells being passed through. They adjoin, so parity gives each its own entry.
        ("cell", "<c16", (4,)),
        ("passing", "u1", (4,)),
    ],
    align=True,
)


class StepPiece(Record):  # type: ignore[misc]
    """The part of one step that lies in one cell."""


STEP_PIECE = layout(
    StepPiece,
    [
        ("cell", "<c16"),
        ("t", "<f8"),  # at the end of the step
        ("position", "<c16"),  # likewise
        ("velocity", "<c16"),
        ("seconds", "<f8"),
        ("enters", "?"),
    ],
    align=True,
)


class PassDetector:
    def __init__(self) -> None:
        self._table = TrackTable(PASS_STATE)
        # Where walks that were learnt in part go on, in cells that have counted them already.
        self.resumed: NDArray[Position] = np.zeros(0, POSITION)

    def cut_steps(self, clusters: NDArray[Cluster]) -> NDArray[StepPiece]:
        rows = self._table.rows_of(clusters["id"])
        pieces = np.empty(len(rows) * MOST_PIECES, STEP_PIECE)
        pieces = pieces[: _cut_steps(clusters, rows, self._table.rows, pieces)].copy()
        if len(resumed := self.resumed):
            is_there = np.isin(pieces["position"], resumed["x"] + 1j * resumed["y"])
            pieces["enters"] &= ~(is_there & np.isin(pieces["t"], resumed["t"]))
        return pieces

    def end(self, ids: Ints) -> None:
        self._table.end(ids)


@kernel
def _cut_steps(
    clusters: NDArray[Cluster],
    rows: Ints,
    states: NDArray[PassState],
    pieces: NDArray[StepPiece],
) -> int:
    """Cut each step at the edges of cells. A stretch starts with a step of no length or time."""
    count = 0
    for i in range(len(clusters)):
        state, cluster = states[rows[i]], clusters[i]
        start, end = state["position"], complex(cluster["position"][0], cluster["position"][1])
        walked = state["known"] and cluster["linked"] and abs(end - start) < LONGEST_STEP
        start, seconds = (start, SAMPLE_PERIOD) if walked else (end, 0.0)
        step, done = end - start, 0.0
        for _ in range(MOST_PIECES):
            inside = start + (done + EPSILON) * step
            x, y = np.floor(inside.real), np.floor(inside.imag)
            until = min(_leaves(x - start.real, step.real), _leaves(y - start.imag, step.imag))
            piece = pieces[count]
            piece["cell"], piece["t"], piece["position"] = complex(x, y), cluster["t"], end
            piece["velocity"], piece["seconds"] = step / SAMPLE_PERIOD, (until - done) * seconds
            piece["enters"] = _enters(state, x, y)
            count, done = count + 1, until
            if done > 1 - EPSILON:
                break
        _arrive(state, end)
    return count


@kernel
def _leaves(edge: float, step: float) -> float:
    """The share of a step, along one axis, after which it is outside `edge` to `edge` + 1."""
    return 1.0 if step == 0 else min((edge + (step > 0)) / step, 1.0)


@kernel
def _enters(state: PassState, x: float, y: float) -> bool:
    entry = int(x) % 2 + int(y) % 2 * 2
    is_new = not state["passing"][entry] or state["cell"][entry] != complex(x, y)
    state["cell"][entry], state["passing"][entry] = complex(x, y), True
    return bool(is_new)


@kernel
def _arrive(state: PassState, position: complex) -> None:
    state["known"], state["position"] = True, position
    for entry in range(4):
        offset = position - state["cell"][entry] - (0.5 + 0.5j)
        if max(abs(offset.real), abs(offset.imag)) > 0.5 + HYSTERESIS:
            state["passing"][entry] = False


@kernel
def tally(pieces: NDArray[StepPiece], weights: Floats, rows: Ints, passed: NDArray[Passed]) -> None:
    for i in range(len(rows)):
        values = passed[rows[i]]["tally"]
        velocity, seconds = pieces[i]["velocity"], weights[i] * pieces[i]["seconds"]
        values[PASSES] += weights[i] * pieces[i]["enters"]
        if abs(velocity) < WALKING:
            values[AT_REST] += seconds
            continue
        values[METRES] += abs(velocity) * seconds
        direction = math.atan2(velocity.imag, velocity.real) / math.tau * DIRECTIONS
        before = math.floor(direction)
        values[before % DIRECTIONS] += (before + 1 - direction) * seconds
        values[(before + 1) % DIRECTIONS] += (direction - before) * seconds
