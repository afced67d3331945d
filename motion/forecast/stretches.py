"""Sorts interleaved clusters into stretches, and says in time order what is due for each."""

import enum
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.calibration.scorecard import SCORED_STEPS
from trodden.motion.forecast.uncalibrated import Uncalibrated
from trodden.motion.patterns.spatial_index import NONE, STRIDE
from trodden.motion.patterns.trail import TRAIL_LENGTH, lead_in
from trodden.motion.points import as_points
from trodden.motion.records import Cluster, Ints, Points, Record, layout

LEG = 6 * STRIDE  # clusters that enter the memory together
KEPT = SCORED_STEPS + 2 * LEG  # clusters; enough to score the oldest forecast

SHORTEST_SCORED = 5  # clusters of history
MAX_HINDSIGHT = 0.06  # s; a position that knows more of the future would flatter its forecast
FIRST_SPACING = 3  # clusters between scores, in a new model
SCORES_PER_DOUBLING = 650  # of that spacing
DOUBLINGS = 6


class Schedule(Record):  # type: ignore[misc]
    """How many forecasts were scored, and the clusters until the next."""


SCHEDULE = layout(Schedule, [("scores", "<i8"), ("wait", "<i8")])


class Stretch:
    """The latest positions of someone who has been watched without a break."""

    def __init__(self, began: float) -> None:
        self.began = began
        self.length = 0
        self.remembered = 0  # how many of them the memory has been given
        self.number = 0  # in the memory
        self.end = NONE  # the slot of the last sample
        self.pending: deque[tuple[int, Uncalibrated]] = (
            deque()
        )  # each with the length it was made at
        self.last_scored = -SCORED_STEPS  # that length, for the latest to be scored
        self._points: Points = np.empty(0, complex)
        self._led_in = False

    def extend(self, points: Points) -> None:
        self._points = np.concatenate([self._points, points])
        self.length += len(points)

    def trim(self) -> None:
        if len(self._points) > KEPT:
            self._points = self._points[-KEPT:].copy()

    def between(self, start: int, stop: int) -> Points:
        """Positions by their number in the stretch. Those before the first are made up."""
        if not self._led_in:
            self._points, self._led_in = np.concatenate([lead_in(self._points), self._points]), True
        first = self.length - len(self._points)
        return self._points[start - first : stop - first]

    def take_leg(self, stop: int) -> Points:
        """The positions that the memory still lacks, up to `stop`, after those of their trail."""
        start, self.remembered = self.remembered, stop
        return self.between(start + 1 - TRAIL_LENGTH, stop)


class Task(enum.IntEnum):
    SCORE = enum.auto()
    REMEMBER = enum.auto()
    END = enum.auto()


class Due(NamedTuple):
    row: int
    task: Task
    stretch: Stretch
    length: int  # of the stretch at that row


class Stretches:
    def __init__(self, schedule: NDArray[Schedule]) -> None:
        self._schedule = schedule
        self._live: dict[int, Stretch] = {}

    def take(self, clusters: NDArray[Cluster], ended: Ints) -> Iterator[Due]:
        """The same tasks in the same order, however the rows are shared out between calls."""
        dues: list[Due] = []
        owners: list[Stretch] = []
        last_rows: dict[int, int] = {}
        owner, lengths = np.empty((2, len(clusters)), np.int64)
        points = as_points(clusters["position"])
        for rows in _runs(clusters):
            id_, first = int(clusters["id"][rows[0]]), int(rows[0])
            if not clusters["linked"][first]:
                dues += self._end(id_, first)
            if id_ not in self._live:
                self._live[id_] = Stretch(float(clusters["t"][first]))
            stretch = self._live[id_]
            before = stretch.length
            stretch.extend(points[rows])
            owner[rows], lengths[rows] = len(owners), np.arange(before, stretch.length) + 1
            owners.append(stretch)
            last_rows[id_] = int(rows[-1])
        for id_ in ended.tolist():
            dues += self._end(id_, last_rows.get(id_, len(clusters)))

        fair = (lengths >= SHORTEST_SCORED) & (clusters["hindsight"] <= MAX_HINDSIGHT)
        legs = np.flatnonzero(lengths % LEG == 0).tolist()
        for task, chosen in (Task.SCORE, self._to_score(fair)), (Task.REMEMBER, legs):
            dues += [Due(row, task, owners[owner[row]], int(lengths[row])) for row in chosen]
        yield from sorted(dues, key=lambda due: due[:2])
        for stretch in owners:
            stretch.trim()

    def _end(self, id_: int, row: int) -> list[Due]:
        stretch = self._live.pop(id_, None)
        return [Due(row, Task.END, stretch, stretch.length)] if stretch else []

    def _to_score(self, fair: NDArray[np.bool_]) -> list[int]:
        """Score often while there is much to learn, then more and more seldom."""
        scores, due = self._schedule[0].item()
        candidates, chosen = np.flatnonzero(fair), []
        while (at := candidates.searchsorted(due)) < len(candidates):
            chosen.append(int(candidates[at]))
            scores += 1
            doublings = min(scores / SCORES_PER_DOUBLING, DOUBLINGS)
            due = chosen[-1] + round(FIRST_SPACING * 2**doublings)
        self._schedule[0] = scores, max(due - len(fair), 0)
        return chosen


def _runs(clusters: NDArray[Cluster]) -> list[Ints]:
    """The rows of each id, split where they are not linked."""
    order = np.argsort(clusters["id"], kind="stable")
    breaks = (np.diff(clusters["id"][order]) != 0) | ~clusters["linked"][order[1:]]
    return np.split(order, np.flatnonzero(breaks) + 1) if len(order) else []
