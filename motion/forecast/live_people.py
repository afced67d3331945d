"""The recent past of everyone who is being tracked."""

import copy
from collections import deque
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import ESTIMATE, SAMPLE_PERIOD, Estimate, Floats

MEMORY = 8.0  # s
SPACING = 0.1  # s; faster scans add nothing to a history


class LivePeople:
    def __init__(self) -> None:
        self.t: float | None = None  # of the latest scan
        self._now: NDArray[Estimate] = np.zeros(0, ESTIMATE)
        self._past: deque[tuple[float, dict[int, list[float]]]] = deque()

    def update(self, t: float, estimates: NDArray[Estimate]) -> None:
        self.t, self._now = t, estimates
        if self._past and t < self._past[-1][0] - 1:  # the clock has stepped back
            self._past.clear()
        if not self._past or t >= self._past[-1][0] + SPACING:
            seen = estimates[estimates["seen"]]
            places = zip(seen["id"].tolist(), seen["position"].tolist(), strict=True)
            self._past.append((t, dict(places)))
        while self._past[0][0] < t - MEMORY:
            self._past.popleft()

    def frozen(self) -> Self:
        """A copy that later scans do not change."""
        twin = copy.copy(self)
        twin._past = self._past.copy()
        return twin

    @property
    def ids(self) -> list[int]:
        return list(self._now["id"].tolist())

    def history(self, person: int) -> Floats:
        """Rows of t, x, y, up to when the person was last seen."""
        now = self._now[self.ids.index(person)]
        t, position = float(now["t"]), now["position"].tolist()
        rows = [(then, *places[person]) for then, places in self._past if person in places]
        if now["seen"] or not rows:
            rows = [row for row in rows if row[0] < t] + [(t, *position)]
        if rows[-1][0] - rows[0][0] < SAMPLE_PERIOD:  # a new track: its filter knows the velocity
            rows.insert(0, np.array(rows[0]) - SAMPLE_PERIOD * np.array([1, *now["mean"][2:]]))
        return np.array(rows)
