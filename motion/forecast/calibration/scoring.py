"""Chooses whom to forecast while learning, and holds each forecast until its truth is known."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.calibration.calibrator import Calibrator
from trodden.motion.forecast.calibration.scorecard import SCORED_STEPS
from trodden.motion.forecast.uncalibrated import Uncalibrated
from trodden.motion.points import as_points
from trodden.motion.records import Cluster, Ints

SHORTEST_SCORED = 5  # clusters of history
MAX_HINDSIGHT = 0.06  # s; a position that knows more of the future would flatter its forecast
FIRST_SPACING = 3  # clusters between scores, in a new model
SCORES_PER_DOUBLING = 650  # of that spacing: score often while there is much to learn
DOUBLINGS = 7


class Subject:
    """Someone who has been watched without a break."""

    def __init__(self) -> None:
        self.points: deque[complex] = deque(maxlen=SCORED_STEPS + 1)
        self.seen = 0  # clusters
        self.pending: deque[tuple[int, Uncalibrated]] = deque()  # each with what had been seen
        self.last_scored = -SCORED_STEPS  # likewise


class Scoring:
    def __init__(self, calibrator: Calibrator, forecast: Callable[[int], Uncalibrated]) -> None:
        """`forecast` takes a person's id."""
        self._calibrator, self._forecast = calibrator, forecast
        self._subjects: dict[int, Subject] = {}

    def split(
        self, clusters: NDArray[Cluster], ended: Ints
    ) -> Iterator[tuple[NDArray[Cluster], Ints]]:
        """The clusters and ended ids in pieces. Each must be learnt before the next is taken.

        So each forecast knows just what came before it, however the rows are shared between calls.
        """
        ids, start, schedule = clusters["id"].tolist(), 0, self._calibrator.schedule
        last_rows = dict(zip(ids, range(len(ids)), strict=True))
        ends = {last_rows[id_] for id_ in ended.tolist() if id_ in last_rows}
        fair, due = clusters["hindsight"] <= MAX_HINDSIGHT, int(schedule[1])
        columns = ids, as_points(clusters["position"]).tolist(), clusters["linked"].tolist()
        gone: list[int] = []  # since the last piece
        for row, (id_, point, linked) in enumerate(zip(*columns, strict=True)):
            if not linked or id_ not in self._subjects:
                self._end(id_)
                self._subjects[id_] = Subject()
            subject = self._subjects[id_]
            subject.points.append(point)
            subject.seen += 1
            if subject.pending and subject.pending[0][0] + SCORED_STEPS == subject.seen:
                self._score(subject)
            if row in ends:
                gone.append(id_)
                self._end(id_)
            elif row >= due and fair[row] and subject.seen >= SHORTEST_SCORED:
                yield clusters[start : row + 1], np.array(gone, np.int64)
                start, gone, schedule[0] = row + 1, [], schedule[0] + 1
                subject.pending.append((subject.seen, self._forecast(id_)))
                due = row + round(
                    FIRST_SPACING * 2 ** min(schedule[0] / SCORES_PER_DOUBLING, DOUBLINGS)
                )
        schedule[1] = max(due - len(ids), 0)
        yield clusters[start:], ended
        for id_ in ended.tolist():
            self._end(id_)

    def _end(self, id_: int) -> None:
        subject = self._subjects.pop(id_, None)
        while subject and subject.pending:
            self._score(subject)

    def _score(self, subject: Subject) -> None:
        seen, raw = subject.pending.popleft()
        points = np.array(subject.points)[seen - subject.seen - 1 :]
        self._calibrator.score(raw, points[1:] - points[0], seen - subject.last_scored)
        subject.last_scored = seen
