"""Tallies, for each 1 m cell and hour of the day, who passed and how they moved."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.records import SAMPLE_PERIOD, Cluster, Ints, Record, layout
from trodden.motion.track_table import TrackTable
from trodden.motion.traffic.hours import HOURS
from trodden.motion.traffic.tiles import ABSENT, Tiles, tile_type

# A tally starts with the seconds spent walking in each direction, anticlockwise from +x.
DIRECTIONS = 8
AT_REST, METRES, PASSES = range(DIRECTIONS, DIRECTIONS + 3)  # seconds; walked; people
TALLY = DIRECTIONS + 3

TILE = tile_type(side=1, layers=HOURS * TALLY, value="<f4")
MAX_CELLS = 50_000
WALKING = 0.3  # m/s
GONE = 0.5  # m outside a cell, at which a pass through it is over
LONGEST_STEP = 8  # m; a longer one was not walked
MOST_PIECES = 2 * LONGEST_STEP + 1
SLIVER = 1e-4  # of a step; a line through a corner does not enter the cells beside it
BATCH = 4_096  # rows


class Walker(Record):  # type: ignore[misc]
    """Where one person is, and the cells that they are passing."""


WALKER = layout(
    Walker,
    [
        ("known", "?"),
        ("position", "<c16"),
        # The cells being passed through. They are neighbours, so parity gives each its own place.
        ("cell", "<c16", (4,)),
        ("passing", "u1", (4,)),
    ],
    align=True,
)


class StepPiece(Record):  # type: ignore[misc]
    """The part of one step that lies in one cell."""


STEP_PIECE = layout(
    StepPiece,
    [("cell", "<c16"), ("velocity", "<c16"), ("seconds", "<f8"), ("hour", "<i8"), ("enters", "?")],
    align=True,
)


class Passes:
    def __init__(self, stored: NDArray[Any] | None) -> None:
        self.grid = Tiles(TILE, MAX_CELLS, stored)
        self._walkers = TrackTable(WALKER)

    @property
    def tallies(self) -> NDArray[Any]:
        """A view, as (cell, hour, tally)."""
        return self.grid.values.reshape(-1, HOURS, TALLY)

    def learn(self, clusters: NDArray[Cluster], hours: Ints, ended: Ints) -> None:
        for start in range(0, len(clusters), BATCH):
            batch = slice(start, start + BATCH)
            places = self._walkers.places(clusters["id"][batch])
            pieces = np.empty(len(places) * MOST_PIECES, STEP_PIECE)
            count = _cut_steps(clusters[batch], hours[batch], places, self._walkers.rows, pieces)
            tiles = self.grid.claim(pieces["cell"][:count])[0]
            _tally(pieces, tiles, self.grid.tiles)
        self._walkers.end(ended)

    def move(self, shift: complex, turn: complex) -> None:
        self.grid.move(shift, turn)
        whole, part = divmod(round(np.angle(turn) / math.tau * DIRECTIONS, 9), 1)
        seconds = self.tallies[..., :DIRECTIONS]
        turned = np.roll(seconds, int(whole), axis=-1)
        seconds[:] = (1 - part) * turned + part * np.roll(turned, 1, axis=-1)


@kernel
def _cut_steps(
    clusters: NDArray[Cluster],
    hours: Ints,
    places: Ints,
    walkers: NDArray[Walker],
    pieces: NDArray[StepPiece],
) -> int:
    """Cut each step at the edges of cells. A stretch starts with a step of no length or time."""
    count = 0
    for i in range(len(clusters)):
        walker, cluster = walkers[places[i]], clusters[i]
        start, end = walker["position"], complex(cluster["position"][0], cluster["position"][1])
        walked = walker["known"] and cluster["linked"] and abs(end - start) < LONGEST_STEP
        start, seconds = (start, SAMPLE_PERIOD) if walked else (end, 0.0)
        step, done = end - start, 0.0
        for _ in range(MOST_PIECES):
            inside = start + (done + SLIVER) * step
            x, y = np.floor(inside.real), np.floor(inside.imag)
            until = min(_leaves(x - start.real, step.real), _leaves(y - start.imag, step.imag))
            piece = pieces[count]
            piece["cell"], piece["hour"] = complex(x, y), hours[i]
            piece["velocity"], piece["seconds"] = step / SAMPLE_PERIOD, (until - done) * seconds
            piece["enters"] = _enters(walker, x, y)
            count, done = count + 1, until
            if done > 1 - SLIVER:
                break
        _arrive(walker, end)
    return count


@kernel
def _leaves(edge: float, step: float) -> float:
    """The share of a step, along one axis, after which it is outside `edge` to `edge` + 1."""
    return 1.0 if step == 0 else min((edge + (step > 0)) / step, 1.0)


@kernel
def _enters(walker: Walker, x: float, y: float) -> bool:
    place = int(x) % 2 + int(y) % 2 * 2
    is_new = not walker["passing"][place] or walker["cell"][place] != complex(x, y)
    walker["cell"][place], walker["passing"][place] = complex(x, y), True
    return bool(is_new)


@kernel
def _arrive(walker: Walker, position: complex) -> None:
    walker["known"], walker["position"] = True, position
    for place in range(4):
        offset = position - walker["cell"][place] - (0.5 + 0.5j)
        if max(abs(offset.real), abs(offset.imag)) > 0.5 + GONE:
            walker["passing"][place] = False


@kernel
def _tally(pieces: NDArray[StepPiece], tiles: Ints, grid: NDArray[Any]) -> None:
    for i in range(len(tiles)):
        if tiles[i] == ABSENT:
            continue
        values, first = grid[tiles[i]]["values"], pieces[i]["hour"] * TALLY
        velocity, seconds = pieces[i]["velocity"], pieces[i]["seconds"]
        values[first + PASSES, 0, 0] += pieces[i]["enters"]
        if abs(velocity) < WALKING:
            values[first + AT_REST, 0, 0] += seconds
            continue
        values[first + METRES, 0, 0] += abs(velocity) * seconds
        direction = math.atan2(velocity.imag, velocity.real) / math.tau * DIRECTIONS
        before = math.floor(direction)
        values[first + before % DIRECTIONS, 0, 0] += (before + 1 - direction) * seconds
        values[first + (before + 1) % DIRECTIONS, 0, 0] += (direction - before) * seconds
