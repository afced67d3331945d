"""Tallies that can be looked up by cell, and added to."""

from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Ints, Points, R
from trodden.motion.tables import find
from trodden.motion.tiles import ABSENT
from trodden.motion.traffic.hours import BINS
from trodden.motion.traffic.tallies import (
    HOUR_KEY,
    Passed,
    Tallies,
    Watched,
    keys_of,
    rows_in_cells,
)

MAX_CELLS = 300_000


class KeyedRows(Generic[R]):
    """Rows that stay put as more are added, so that saving writes little."""

    def __init__(self, rows: NDArray[R], sorted_keys: Points) -> None:
        self._room = rows
        self.keys, self.order = np.ascontiguousarray(sorted_keys), np.arange(len(rows))

    @property
    def rows(self) -> NDArray[R]:
        return self._room[: len(self.keys)]

    def in_order(self, fields: np.dtype[R]) -> NDArray[R]:
        """A copy of those fields."""
        return np.asarray(self.rows[list(fields.names or ())].astype(fields)[self.order])

    def find(self, keys: Points) -> Ints:
        """The row of each key, or ABSENT."""
        ranks, found = find(self.keys, keys)
        rows = np.full(len(keys), ABSENT)
        rows[found] = self.order[ranks[found]]
        return rows

    def claim(self, keys: Points, limit: int) -> Ints:
        """As `find`, but a new key gets a row of zeros, while there are fewer than `limit`."""
        rows, count = self.find(keys), len(self.keys)
        if count >= limit or (rows != ABSENT).all():
            return rows
        new = np.unique(keys[rows == ABSENT])[: limit - count]
        if count + len(new) > len(self._room):
            room = np.zeros(2 * (count + len(new)), self._room.dtype)
            room[:count] = self.rows
            self._room = room
        ranks = self.keys.searchsorted(new)
        self.keys = np.insert(self.keys, ranks, new)
        self.order = np.insert(self.order, ranks, count + np.arange(len(new)))
        return self.find(keys)


class Held(NamedTuple):
    """A copy of what one grid holds of some cells."""

    watched: NDArray[Watched]
    watched_cells: Ints  # for each row, which of the cells it is
    passed: NDArray[Passed]
    passed_cells: Ints


class TallyGrid:
    def __init__(self, tallies: Tallies) -> None:
        self.watched = KeyedRows(tallies.watched, tallies.watched["cell"])
        self.passed = KeyedRows(tallies.passed, keys_of(tallies.passed))

    @property
    def is_full(self) -> bool:
        return len(self.watched.keys) >= MAX_CELLS

    def cells(self) -> Points:
        """Those that were watched."""
        return np.asarray(self.watched.rows["cell"][self.watched.rows["seconds"] > 0])

    def held(self, cells: Points) -> Held:
        rows = self.watched.find(cells)
        found = np.flatnonzero(rows != ABSENT)
        owners, ranks = rows_in_cells(self.passed.keys, cells)
        passed = self.passed.rows.take(self.passed.order[ranks])
        return Held(self.watched.rows.take(rows[found]), found, passed, owners)

    def claim_cells(self, cells: Points) -> Ints:
        """Their rows of `watched`; ABSENT where there is no room."""
        rows = self.watched.claim(cells, MAX_CELLS)
        self.watched.rows["cell"][rows[rows != ABSENT]] = cells[rows != ABSENT]
        return rows

    def claim_hours(self, cells: Points, hours: Ints) -> Ints:
        """Their rows of `passed`, for cells that have been claimed."""
        rows = self.passed.claim(cells + HOUR_KEY * hours, MAX_CELLS * BINS)
        self.passed.rows["cell"][rows], self.passed.rows["hour"][rows] = cells, hours
        return rows
