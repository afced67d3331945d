"""How many people pass each 1 m cell for each hour that it is watched, and the walls around."""

import cmath
import math
from collections.abc import Iterator, Mapping, Set
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forgotten import Forgotten
from trodden.motion.lock import FairLock
from trodden.motion.map.walls import Walls
from trodden.motion.points import as_points, as_xy
from trodden.motion.records import Cluster, Flags, Floats, Ints, Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tables import Sheet, Tables, tables_of
from trodden.motion.tiles import CENTRE, Bounds, is_outside
from trodden.motion.traffic import grid
from trodden.motion.traffic.counting import Counting
from trodden.motion.traffic.coverage import Coverage, NewTracks
from trodden.motion.traffic.fading import HALF_LIFE, INSTANT, union
from trodden.motion.traffic.flows import Flows
from trodden.motion.traffic.grid import TallyGrid
from trodden.motion.traffic.history import History, by_hours
from trodden.motion.traffic.hours import ANY_TIME, EARLIEST_DATE, When, hours_ahead
from trodden.motion.traffic.reading import Reading
from trodden.motion.traffic.survey import NO_CELLS, spans_of
from trodden.motion.traffic.tallies import Tallies, Watched

RENEWED = 4 * HALF_LIFE  # of watching, after which little is left of what came before
CELLS_PER_TURN = 1_024  # that a query reads before the learner may go on


class Traffic:
    def __init__(
        self,
        tables: Tables,
        zone: ZoneInfo,
        lock: FairLock | None = None,
        history: History | None = None,
    ) -> None:
        """Whoever changes it while another thread reads must hold the `lock`.

        A `history` stands in for the tables of its own.
        """
        self.zone, self._lock = zone, lock or FairLock()
        self.view: FieldOfView | None = None  # the latest
        self.wall_grid = Walls(tables)
        self._history, self._coverage = history or History(tables), Coverage(tables)
        self.origin = max(self._history.origins, default=0) + 1  # of what is learnt now
        self._begin()

    @property
    def versions(self) -> dict[int, float]:
        """How much evidence has been taken from each origin."""
        past = {origin: own.evidence for origin, own in self._history.origins.items()}
        return past | ({self.origin: self._counting.evidence} if self._counting.evidence else {})

    @property
    def spans(self) -> dict[int, tuple[float, float]]:
        """The first and last time of each origin that has ended."""
        return {origin: (own.start, own.end) for origin, own in self._history.origins.items()}

    @property
    def latest(self) -> float:
        """When a cell was last watched."""
        return float(max(rows["last"].max(initial=0) for rows in self._history.watched))

    @property
    def is_full(self) -> bool:
        return len(self._past_cells) >= grid.MAX_CELLS or self._counting.grid.is_full

    def history(self) -> History:
        """A copy, in which the current origin has ended."""
        history = self._history.copy()
        if self._counting.evidence:
            history.add(self.origin, self._counting.finished())
        return history

    def sheets(self, among: Set[int] | None = None) -> list[Sheet]:
        """Of all origins; or, for a share, `among` some, and with times only to the hour."""
        now = self._counting.grid
        own = self._counting.contribution(Tallies(now.watched.rows, now.passed.rows))
        current = {self.origin: own} if own.evidence else {}
        sheets = self._history.sheets(current, among)
        sheets = [*sheets, self._coverage.sheet()] if among is None else list(map(by_hours, sheets))
        return sheets + self.wall_grid.sheets()

    def begin_origin(self, origin: int) -> None:
        """End the current one."""
        self._close()
        self._begin()
        self.origin = origin

    def go_live(self) -> None:
        """Take what comes as the newest, or a past run whose clock was ahead would never fade."""
        self._counting.is_live = True

    def learn(self, clusters: NDArray[Cluster], ended: Ints) -> None:
        self._counting.learn(clusters, ended, self.zone)

    def watch(self, view: FieldOfView, duration: float, walls: Floats) -> None:
        """What is in `view` has been so for `duration`. `walls` holds rows of x, y."""
        self.view, cells = self.wall_grid.observe(view, as_points(walls))
        if self._counting.watch(self.view, duration, cells, self.zone):
            self._sum_up()

    def survey(self, start: float, end: float, cells: Points) -> None:
        """These cells were watched throughout. A file first surveys all its time, with no cells."""
        self._counting.survey(cells, start, end, self.zone)

    def survey_tracks(self, tracks: NewTracks, alongside: Set[int]) -> None:
        """Add the watching that a track file shows, before its steps are learnt."""
        covered, claims = self._coverage.add(self.origin, tracks, self.cells(), alongside)
        claimed = [(start, end, claim.cells) for claim in claims for start, end in claim.spans]
        for start, end in sorted([*spans_of(tracks.rows["t"]), *(c[:2] for c in claimed)]):
            self.survey(start, end, NO_CELLS)
        for start, end, cells in claimed:
            self.survey(start, end, cells)
        self._counting.admit(covered, tracks.resumed)

    def cells(self, bounds: Bounds | None = None) -> Points:
        """The corner of every cell whose traffic is known, by x and then y."""
        with self._lock:
            parts = [self._past_cells, self._counting.grid.cells()]
        cells = union(parts)
        return cells if bounds is None else cells[~is_outside(cells, bounds)]

    def flows(self, cells: Points, when: When = ANY_TIME, discount: bool = False) -> Flows:
        """To `discount` is to scale down the rates of cells that were only glimpsed."""
        parts = [reading.flows(when, discount) for reading in self.readings(cells)]
        return Flows(*map(np.concatenate, zip(*parts, strict=True)))

    def readings(self, cells: Points) -> Iterator[Reading]:
        """Of some of the cells at a time, in order."""
        for start in range(0, max(len(cells), 1), CELLS_PER_TURN):
            some = cells[start : start + CELLS_PER_TURN]
            with self._lock:
                held = [part.held(some) for part in (self._summed_past(), self._counting.grid)]
            yield Reading(len(some), held)

    def walls(self) -> Floats:
        """Rows of x, y."""
        with self._lock:
            return as_xy(self.wall_grid.points())

    def move(self, x: float, y: float, turn: float) -> None:
        motion = complex(x, y), cmath.rect(1, turn)
        self.wall_grid.move(*motion)
        self._coverage.move(*motion)
        self._close()
        self._history.change(lambda tallies: tallies.moved(*motion))
        self._begin()

    def forget(self, bounds: Bounds) -> None:
        self.wall_grid.forget(bounds)
        self._coverage.forget(bounds)
        self._close()
        self._history.change(lambda part: part.only(is_outside(part.watched["cell"], bounds)))
        self._begin()

    def forget_before(self, t: float) -> None:
        """Keep the counts, but no time before `t` finer than the hour."""
        self._coverage.forget_before(t)
        self._close()
        sheets = [by_hours(sheet, t) for sheet in self._history.sheets({}, None)]
        self._history = History(tables_of(sheets))
        self._begin()

    def change_zone(self, zone: ZoneInfo) -> None:
        """Renumber the hours, or raise ZoneChangeError and change nothing."""
        if zone.key != self.zone.key:
            ahead = self.hours_behind(zone)
            self._close()
            self._history.change(lambda tallies: tallies.hours_later(ahead))
            self.zone = zone
            self._begin()

    def hours_behind(self, zone: ZoneInfo) -> int:
        """Raises ZoneChangeError if that was not a fixed, whole number all the while."""
        origins = [*self._history.origins.values(), self._counting.contribution(Tallies())]
        times = [t for own in origins for t in (own.start, own.end)]
        dates = [t for t in times if EARLIEST_DATE <= t < math.inf]
        if zone.key == self.zone.key or not dates:
            return 0
        return hours_ahead(zone, self.zone, min(dates), max(dates))

    def merge(self, other: "Traffic", origins: Mapping[int, int], forgotten: Forgotten) -> bool:
        """Whether anything was new. The other's current origin is left out."""
        ahead = other.hours_behind(self.zone)

        def adapt(tallies: Tallies) -> Tallies:
            return tallies.only(_outlives(tallies.watched, forgotten)).hours_later(ahead)

        foreign = {theirs: ours for theirs, ours in origins.items() if ours != self.origin}
        self._coverage.merge(other._coverage, foreign)
        if is_new := self._history.merge(other._history, foreign, adapt):
            self._history.keep_within_limits(self.zone)
            self._sum_up()
        return self.wall_grid.merge(other.wall_grid, forgotten) or is_new

    def _close(self) -> None:
        """Make the current origin a part of the history."""
        if self._counting.evidence:
            self._history = self.history()
            self.origin = max(self._history.origins) + 1

    def _begin(self) -> None:
        self._history.keep_within_limits(self.zone)
        self._past: TallyGrid | None = None
        self._past_cells = union(
            [rows["cell"][rows["seconds"] > 0] for rows in self._history.watched]
        )
        self._counting = Counting(self.latest)

    def _summed_past(self) -> TallyGrid:
        """Only once it is asked for, as learning from one file after another has no use for it."""
        self._past = self._past or TallyGrid(self._history.total(self.zone, Tallies().watched))
        return self._past

    def _sum_up(self) -> None:
        self._past = TallyGrid(self._history.total(self.zone, self._counting.grid.watched.rows))
        self._past_cells = self._past.cells()


def _outlives(watched: NDArray[Watched], forgotten: Forgotten) -> Flags:
    """Whether a cell's tallies began after it was forgotten, or have been renewed since."""
    until = forgotten.until(watched["cell"] + CENTRE, side=1.0)
    since = np.minimum(watched["last"] - until, watched["last"] - watched["first"])
    renewed = watched["seconds"] * since / np.maximum(watched["last"] - watched["first"], INSTANT)
    return np.asarray((watched["first"] > until) | (renewed > RENEWED))
