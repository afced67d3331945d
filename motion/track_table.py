"""What a stage remembers about each person between one batch of rows and the next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Ints


class TrackTable:
    """A row of rows for each open id, laid out so that a kernel can reach it by its place."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.rows: NDArray[Any] = np.zeros(0, dtype)
        self._places: dict[int, int] = {}

    @property
    def ids(self) -> Ints:
        return np.array(list(self._places), np.int64)

    def places(self, ids: Ints) -> Ints:
        """Where in `rows` each id is. A new id gets a row of zeros."""
        known = self._places
        places = np.array([known.setdefault(i, len(known)) for i in ids.tolist()], np.int64)
        if len(known) > len(self.rows):
            rows = np.zeros(len(known), self.rows.dtype)
            rows[: len(self.rows)] = self.rows
            self.rows = rows
        return places

    def end(self, ids: Ints) -> None:
        if len(ids):
            for ended in ids.tolist():
                self._places.pop(ended, None)
            self.rows = self.rows[list(self._places.values())]
            self._places = {i: place for place, i in enumerate(self._places)}
