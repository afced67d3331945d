"""The traffic of every origin but the current one.

Each origin's tallies are kept apart, so that a later copy can take their place and nothing is
counted twice. When they outgrow their room, the oldest are summed into a pool.
"""

import copy
from collections.abc import Callable, Mapping, Set
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Flags, Ints
from trodden.motion.tables import Columns, Sheet, Table, Tables, find, only
from trodden.motion.traffic import grid
from trodden.motion.traffic.fading import combined
from trodden.motion.traffic.hours import HOUR
from trodden.motion.traffic.tallies import PASSED_CELLS, WATCHED_CELLS, Tallies, Watched
from trodden.motion.traffic.timeline import Timeline, reconciled

POOL = 0  # in place of an origin
MOST_APART = 64  # origins
MOST_BYTES_APART = 48 << 20

TRAFFIC_VERSIONS = Table(
    "traffic_versions",
    {"origin": int},
    {"evidence": float, "first": float, "last": float, "pooled": int},
)
TIMELINES = Table("timelines", {"origin": int, "busy": int, "first": float}, {"last": float})
HISTORY_TABLES = (TRAFFIC_VERSIONS, TIMELINES, WATCHED_CELLS, PASSED_CELLS)


class Contribution(NamedTuple):
    evidence: float  # grows with all that the origin tallies, so it tells which copy is later
    start: float
    end: float
    tallies: Tallies | None  # None once they are in the pool
    timeline: Timeline = Timeline()

    @property
    def pooled(self) -> "Contribution":
        return Contribution(self.evidence, self.start, self.end, None)

    def sheets(self, origin: int, frozen: bool) -> list[Sheet]:
        busy = np.repeat([0, 1], list(map(len, self.timeline)))
        first, last = np.vstack(self.timeline).T
        timeline = TIMELINES.sheet(origin=origin, busy=busy, first=first, last=last)
        tallies = (self.tallies or Tallies()).sheets(origin, frozen)
        return [timeline._replace(part=origin, frozen=frozen), *tallies]


class History:
    def __init__(self, tables: Tables) -> None:
        watched, passed, times = (t.read(tables) for t in (WATCHED_CELLS, PASSED_CELLS, TIMELINES))

        def tallies_of(origin: int) -> Tallies:
            return Tallies.of(_rows_of(origin, watched), _rows_of(origin, passed))

        self.pool = tallies_of(POOL)
        self.origins: dict[int, Contribution] = {}
        versions = TRAFFIC_VERSIONS.read(tables)
        rows = zip(*(versions[name].tolist() for name in TRAFFIC_VERSIONS.kinds), strict=True)
        for origin, evidence, start, end, pooled in rows:
            own = Contribution(evidence, start, end, None)
            if not pooled:
                timeline = _timeline_of(_rows_of(origin, times))
                own = own._replace(tallies=tallies_of(origin), timeline=timeline)
            self.origins[origin] = own
        self._sheets: dict[int, list[Sheet]] = {}

    @property
    def watched(self) -> list[NDArray[Watched]]:
        """Of the pool, and of each origin that is apart."""
        return [part.watched for part in (self.pool, *self._apart().values())]

    def copy(self) -> Self:
        """It shares the tallies, which are never changed in place."""
        twin = copy.copy(self)
        twin.origins, twin._sheets = dict(self.origins), dict(self._sheets)
        return twin

    def sheets(self, current: Mapping[int, Contribution], among: Set[int] | None) -> list[Sheet]:
        """With the `current` origin's. If only `among` some are wanted, the pool comes too."""
        origins = {
            origin: own
            for origin, own in {**self.origins, **current}.items()
            if among is None or origin in among or own.tallies is None
        }
        numbers = np.reshape([own[:3] for own in origins.values()], (-1, 3)).T
        pooled = [own.tallies is None for own in origins.values()]
        columns = dict(zip(TRAFFIC_VERSIONS.values, [*numbers, pooled], strict=True))
        sheets = [TRAFFIC_VERSIONS.sheet(origin=list(origins), **columns)]
        for origin, own in {POOL: Contribution(0, 0, 0, self.pool), **origins}.items():
            if origin in current:
                sheets += own.sheets(origin, frozen=False)
            elif own.tallies is not None:
                if origin not in self._sheets:  # a save passes over sheets that it has seen
                    self._sheets[origin] = own.sheets(origin, frozen=True)
                sheets += self._sheets[origin]
        return sheets

    def add(self, origin: int, contribution: Contribution) -> None:
        self.origins[origin] = contribution
        self._sheets.pop(origin, None)

    def change(self, how: Callable[[Tallies], Tallies]) -> None:
        if (pool := how(self.pool)) is not self.pool:
            self._set_pool(pool)
        for origin, tallies in self._apart().items():
            if (changed := how(tallies)) is not tallies:
                self.add(origin, self.origins[origin]._replace(tallies=changed))

    def merge(
        self, other: "History", origins: Mapping[int, int], adapt: Callable[[Tallies], Tallies]
    ) -> bool:
        """Take what is later than the copy here, if any is.

        Where either side has pooled an origin, the new part cannot be told from the rest. Then the
        other's tallies are added in the proportion of their evidence that is new.
        """
        shares, new_in_pool, all_in_pool, changed = [], 0.0, 0.0, False
        for origin, theirs in other.origins.items():
            if origin not in origins:
                continue
            ours = self.origins.get(origins[origin])
            new = theirs.evidence - (ours.evidence if ours else 0)
            all_in_pool += theirs.evidence * (theirs.tallies is None)
            if new <= 0:
                continue
            if theirs.tallies is None:
                new_in_pool += new
                kept = ours or theirs
                taken = theirs._replace(tallies=kept.tallies, timeline=kept.timeline)
            elif ours and ours.tallies is None:
                shares.append(adapt(theirs.tallies).scaled(new / theirs.evidence))
                taken = theirs.pooled
            else:
                taken = theirs._replace(tallies=adapt(theirs.tallies))
            self.add(origins[origin], taken)
            changed = True
        if new_in_pool:
            shares.append(adapt(other.pool).scaled(new_in_pool / all_in_pool))
        if shares:
            self._set_pool(combined([self.pool, *shares]))
        return changed

    def total(self, zone: ZoneInfo, meanwhile: NDArray[Watched]) -> Tallies:
        """The sum of all, faded by what the current origin has watched `meanwhile`."""
        return combined(self._parts(list(self._apart()), zone), [meanwhile])

    def keep_within_limits(self, zone: ZoneInfo) -> None:
        apart = self._apart()
        sizes = np.cumsum([tallies.size for tallies in reversed(apart.values())])
        kept = min(int(sizes.searchsorted(MOST_BYTES_APART, "right")), MOST_APART)
        if oldest := list(apart)[: len(apart) - kept]:
            self._set_pool(combined(self._parts(oldest, zone)))
            for origin in oldest:
                self.add(origin, self.origins[origin].pooled)
        if sum(map(len, self.watched)) > grid.MAX_CELLS:
            total = combined([self.pool, *self._apart().values()])
            cells = np.sort(total.watched["cell"][_most_wanted_first(total)[: grid.MAX_CELLS]])
            self.change(lambda part: part.only(find(cells, part.watched["cell"])[1]))

    def _apart(self) -> dict[int, Tallies]:
        """The oldest first."""
        by_age = sorted(self.origins.items(), key=lambda item: (item[1].end, item[1].evidence))
        return {origin: own.tallies for origin, own in by_age if own.tallies is not None}

    def _parts(self, origins: list[int], zone: ZoneInfo) -> list[Tallies]:
        apart, timelines = self._apart(), [self.origins[origin].timeline for origin in origins]
        parts = [self.pool, *reconciled([apart[origin] for origin in origins], timelines, zone)]
        return [part for part in parts if part.size]

    def _set_pool(self, pool: Tallies) -> None:
        self.pool = pool
        self._sheets.pop(POOL, None)


def by_hours(sheet: Sheet, before: float = np.inf) -> Sheet:
    """Widen its spans to whole hours, since those of a track file may be the times of a walk."""
    if "first" not in sheet.columns:
        return sheet
    first, last = sheet.columns["first"], sheet.columns["last"]
    if sheet.table is TIMELINES:  # which is of no use unless it is exact
        return sheet._replace(present=sheet.present & (first >= before).all())
    first = np.where(first < before, np.floor(first / HOUR) * HOUR, first)
    last = np.where(last < before, np.ceil(last / HOUR) * HOUR, last)
    return sheet._replace(columns=sheet.columns | {"first": first, "last": last})


def _most_wanted_first(total: Tallies) -> Ints:
    """Walked ground before empty ground, and then the latest watched."""
    is_empty: Flags = np.bincount(total.watched_rows, minlength=len(total.watched)) == 0
    return np.lexsort((-total.watched["last"], is_empty))


def _rows_of(origin: int, columns: Columns) -> Columns:
    return only(columns, slice(*columns["origin"].searchsorted([origin, origin + 1])))


def _timeline_of(columns: Columns) -> Timeline:
    spans = np.column_stack([columns["first"], columns["last"]])
    return Timeline(spans[columns["busy"] == 0], spans[columns["busy"] != 0])
