"""Tallies the traffic of the current origin.

Time watched and passes are added up apart, and divided only when read.
"""

import math
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Cluster, Floats, Ints, Points, Position, layout
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tiles import ABSENT
from trodden.motion.traffic.coverage import Claim
from trodden.motion.traffic.day_shares import divided, shares_of
from trodden.motion.traffic.fading import decay
from trodden.motion.traffic.grid import TallyGrid
from trodden.motion.traffic.history import Contribution
from trodden.motion.traffic.hours import (
    DAY,
    DAY_BINS,
    EARLIEST_DATE,
    days_and_hours,
    seconds_by_hour,
)
from trodden.motion.traffic.passes import PassDetector, StepPiece, tally
from trodden.motion.traffic.tallies import PASSED, WATCHED, Passed, Tallies, Watched
from trodden.motion.traffic.timeline import Timeline
from trodden.motion.traffic.watching import Watching

BATCH = 4_096  # clusters
# Days' shares are too coarse to add a second to, so here the amounts are kept beside them: those
# of all hours, and of the `open_hour`, which was last added to.
_AMOUNTS = [("by_day", "<f8", (DAY_BINS,)), ("open_days", "<f4", (DAY_BINS,)), ("open_hour", "<i8")]
WATCHED_NOW = layout(Watched, [*WATCHED.descr, *_AMOUNTS])
PASSED_NOW = layout(Passed, [*PASSED.descr, ("by_day", "<f4", (DAY_BINS,))])


class Counting:
    def __init__(self, latest: float) -> None:
        """Times that are no dates are taken to follow `latest`."""
        self.grid = TallyGrid(Tallies(np.zeros(0, WATCHED_NOW), np.zeros(0, PASSED_NOW)))
        self.evidence = 0.0
        self.is_live = False  # then it follows `latest` whatever its clock says
        self._passes, self._watching, self._timeline = PassDetector(), Watching(), Timeline()
        self._start, self._end = math.inf, -math.inf
        self._latest, self._delay = latest, 0.0
        self._day, self._seconds_by_then = -math.inf, np.zeros(0)

    def contribution(self, tallies: Tallies) -> Contribution:
        timeline = Timeline() if self._delay else self._timeline.abridged()
        return Contribution(self.evidence, self._start, self._end, tallies, timeline)

    def finished(self) -> Contribution:
        watched, passed = self.grid.watched, self.grid.passed
        return self.contribution(Tallies(watched.in_order(WATCHED), passed.in_order(PASSED)))

    def learn(self, clusters: NDArray[Cluster], ended: Ints, zone: ZoneInfo) -> None:
        for start in range(0, len(clusters), BATCH):
            batch = clusters[start : start + BATCH]
            times = batch["t"]
            self._cover(times.min(), times.max())
            self.evidence += len(batch)
            if len(self._timeline.watched):
                self._timeline = self._timeline.seeing(times[~batch["linked"]])
            self._watching.add_steps(self._passes.cut_steps(batch))
            self._count(zone)
        self._passes.end(ended)

    def watch(self, view: FieldOfView, duration: float, cells: Points, zone: ZoneInfo) -> bool:
        """Returns whether this began a new day."""
        start, end = view.t - duration, view.t
        is_new_day = end // DAY != self._day
        if is_new_day:
            self._day = end // DAY
            self._fade()
        self._add_watching(cells, start, end, zone)
        self._watching.add_view(view, duration, cells)
        self._count(zone)
        return is_new_day

    def survey(self, cells: Points, start: float, end: float, zone: ZoneInfo) -> None:
        """A track file's time is known beforehand, so its tallies are faded as they are made."""
        self._timeline = self._timeline.watching(start, end)
        self._cover(start, end)
        self._watching.add_survey(start, end, cells)
        if len(cells):
            faded = self._timeline.weighted_hours(start, end, zone)
            self._add_watching(cells, start, end, zone, faded)
            self._seconds_by_then = self.grid.watched.rows["seconds"].copy()

    def admit(self, covered: Claim, resumed: NDArray[Position]) -> None:
        """Count passes in all that a track file covers, though others hold some of its time."""
        for start, end in covered.spans:
            self._watching.add_survey(start, end, covered.cells)
        self._passes.resumed = resumed

    def _count(self, zone: ZoneInfo) -> None:
        for pieces, watches in self._watching.take():
            for watch in watches:
                self._add_watching(watch.cells, watch.start, watch.end, zone)
            self._add_passes(pieces, zone)

    def _add_watching(
        self, cells: Points, start: float, end: float, zone: ZoneInfo, faded: Floats | None = None
    ) -> None:
        """A track file's seconds come already `faded`, as (hour, day)."""
        seconds = seconds_by_hour(start, end, zone)
        by_hour = seconds if faded is None else faded
        self._cover(start, end)
        self.evidence += len(cells) * (end - start)
        rows = self.grid.claim_cells(cells)
        rows, watched = rows[rows != ABSENT], self.grid.watched.rows
        unseen = watched["seconds"][rows] == 0
        watched["first"][rows[unseen]] = start + self._delay
        watched["last"][rows] = np.maximum(watched["last"][rows], end + self._delay)
        watched["seconds"][rows] += end - start
        watched["by_day"][rows] = by_day = watched["by_day"][rows] + seconds.sum(axis=0)
        watched["days"][rows] = shares_of(by_day)
        for hour in np.flatnonzero(by_hour.any(axis=1)).tolist():
            _add_to_hour(watched, rows, hour, by_hour[hour])

    def _add_passes(self, pieces: NDArray[StepPiece], zone: ZoneInfo) -> None:
        rows = self.grid.claim_cells(pieces["cell"])
        pieces, rows = pieces.compress(rows != ABSENT), rows[rows != ABSENT]
        weights = np.ones(len(pieces))
        if len(self._timeline.watched):  # another track file may hold these cells' time watched
            weights, last = self._timeline.weights(pieces["t"]), self.grid.watched.rows["last"]
            last[rows] = np.maximum(last[rows], self._end + self._delay)
        days, hours = days_and_hours(pieces["t"], zone)
        rows = self.grid.claim_hours(pieces["cell"], hours)
        passed, entries = self.grid.passed.rows, pieces["enters"]
        tally(pieces, weights, rows, passed)
        np.add.at(passed["by_day"], (rows[entries], days[entries]), weights[entries])
        passed["days"][rows[entries]] = shares_of(passed["by_day"][rows[entries]])

    def _fade(self) -> None:
        """Once a day, so that a save need not write every hour of every cell in view."""
        watched, passed = self.grid.watched.rows, self.grid.passed.rows
        since = watched["seconds"].copy()
        since[: len(self._seconds_by_then)] -= self._seconds_by_then
        self._seconds_by_then = watched["seconds"].copy()
        left = decay(since)[:, None]
        watched["by_hour"] *= left
        watched["open_days"] *= left
        for name in ("tally", "by_day"):
            passed[name] *= left[self.grid.watched.find(passed["cell"])]

    def _cover(self, start: float, end: float) -> None:
        """Extend the origin's span, which is that of its dates as soon as it has any."""
        if self._start == math.inf or self._end < EARLIEST_DATE <= start:
            self._start_clock(start)
        if start >= EARLIEST_DATE or self._start < EARLIEST_DATE:
            self._start, self._end = min(self._start, start), max(self._end, end)

    def _start_clock(self, start: float) -> None:
        """What was watched before the clock was set is taken to have ended at `start`."""
        until = self._end + self._delay
        follows = self.is_live or start < EARLIEST_DATE
        self._start, self._delay = start, max(self._latest - start, 0.0) if follows else 0.0
        for name in "first", "last":
            self.grid.watched.rows[name] += start + self._delay - until


def _add_to_hour(watched: NDArray[Watched], rows: Ints, hour: int, by_day: Floats) -> None:
    seconds, shares = watched["by_hour"][:, hour], watched["hour_days"][:, hour]
    closed = rows[watched["open_hour"][rows] != hour]
    watched["open_days"][closed] = divided(seconds[closed], shares[closed])
    watched["open_hour"][closed] = hour
    watched["open_days"][rows] = amounts = watched["open_days"][rows] + by_day
    seconds[rows] += by_day.sum()
    shares[rows] = shares_of(amounts)
