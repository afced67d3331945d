"""What a stage remembers about each person between one batch of rows and the next."""

from typing import Generic

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Ints, R


class TrackTable(Generic[R]):
    """A record for each open id, in one array, so that a kernel can reach it by its row."""

    def __init__(self, dtype: np.dtype[R]) -> None:
        self.rows: NDArray[R] = np.zeros(0, dtype)
        self._row_by_id: dict[int, int] = {}

    @property
    def ids(self) -> Ints:
        return np.array(list(self._row_by_id), np.int64)

    def rows_of(self, ids: Ints) -> Ints:
        """Where in `rows` each id is. A new id gets a row of zeros."""
        known = self._row_by_id
        found = np.array([known.setdefault(i, len(known)) for i in ids.tolist()], np.int64)
        if len(known) > len(self.rows):
            rows = np.zeros(len(known), self.rows.dtype)
            rows[: len(self.rows)] = self.rows
            self.rows = rows
        return found

    def end(self, ids: Ints) -> None:
        if len(ids):
            for ended in ids.tolist():
                self._row_by_id.pop(ended, None)
            self.rows = self.rows[list(self._row_by_id.values())]
            self._row_by_id = {i: row for row, i in enumerate(self._row_by_id)}
