"""How long each 1 m cell was watched and who passed it, by hour of the day and by day."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Flags, Floats, Ints, Points, Record, layout
from trodden.motion.tables import Columns, Sheet, Table, find
from trodden.motion.tiles import moved_cells
from trodden.motion.traffic import day_shares
from trodden.motion.traffic.day_shares import as_words, divided, from_words, shares_of
from trodden.motion.traffic.hours import BINS, DAY_BINS, HOURS, NO_DAY, UNDATED

# A tally starts with the seconds spent walking in each direction, anticlockwise from +x.
DIRECTIONS = 8
AT_REST, METRES, PASSES = range(DIRECTIONS, DIRECTIONS + 3)  # seconds; walked; people
TALLY = DIRECTIONS + 3
HOUR_KEY = 1j / 32  # added to a cell for each hour, which keeps its rows together and in order
FARTHEST = 1e12  # m, within which that sum is exact

_HOUR_NAMES = [f"h{hour:02}" for hour in range(HOURS)] + ["undated"]
_DAYS_NAMES = [f"days{hour:02}" for hour in range(HOURS)]
_TALLY_NAMES = [f"walking_{360 * way // DIRECTIONS}" for way in range(DIRECTIONS)]
_TALLY_NAMES += ["standing", "metres", "people"]
_CELL: dict[str, type] = {"origin": int, "x": int, "y": int}
WATCHED_CELLS = Table(
    "watched",
    _CELL,
    dict.fromkeys(["seconds", "first", "last", *_HOUR_NAMES], float)
    | dict.fromkeys(["days", *_DAYS_NAMES], int),
)
PASSED_CELLS = Table(
    "passes", _CELL | {"hour": int}, dict.fromkeys(_TALLY_NAMES, float) | {"days": int}
)


class Watched(Record):  # type: ignore[misc]
    """The time for which one cell was in view."""


WATCHED = layout(
    Watched,
    [
        ("cell", "<c16"),
        ("seconds", "<f8"),  # never faded
        ("first", "<f8"),
        ("last", "<f8"),
        ("by_hour", "<f8", (BINS,)),  # s, faded as the tallies are
        ("days", "u1", (DAY_BINS,)),  # their shares of `seconds`
        ("hour_days", "u1", (BINS, DAY_BINS)),  # and of `by_hour`
    ],
)


class Passed(Record):  # type: ignore[misc]
    """Those who passed one cell in one hour of the day."""


PASSED = layout(
    Passed,
    [
        ("cell", "<c16"),
        ("hour", "<i4"),
        ("tally", "<f4", (TALLY,)),
        ("days", "u1", (DAY_BINS,)),  # their shares of the people
    ],
)


class Tallies(NamedTuple):
    """In the order of cells and hours. Every cell that was passed is among those `watched`."""

    watched: NDArray[Watched] = np.zeros(0, WATCHED)
    passed: NDArray[Passed] = np.zeros(0, PASSED)

    @classmethod
    def of(cls, watching: Columns, passing: Columns) -> Self:
        """From one origin's rows of the two tables."""
        watched, passed = np.zeros(len(watching["x"]), WATCHED), np.zeros(len(passing["x"]), PASSED)
        watched["cell"], passed["cell"] = (c["x"] + 1j * c["y"] for c in (watching, passing))
        for name in ("seconds", "first", "last"):
            watched[name] = watching[name]
        watched["by_hour"] = np.transpose([watching[name] for name in _HOUR_NAMES])
        words = day_shares.with_repeats(np.transpose([watching[name] for name in _DAYS_NAMES]))
        watched["hour_days"][:, :HOURS] = from_words(words)
        watched["hour_days"][:, UNDATED, NO_DAY] = day_shares.LARGEST
        watched["hour_days"][watched["by_hour"] == 0] = 0
        watched["days"], passed["days"] = from_words(watching["days"]), from_words(passing["days"])
        passed["hour"] = passing["hour"]
        passed["tally"] = np.transpose([passing[name] for name in _TALLY_NAMES])
        amounts = watched["seconds"], watched["by_hour"], passed["tally"], passing["hour"]
        if (
            any((amount < 0).any() for amount in amounts)
            or (passing["hour"] >= BINS).any()
            or (abs(watched["cell"]) > FARTHEST).any()
            or not find(watched["cell"], passed["cell"])[1].all()
        ):
            raise ValueError("the traffic holds an impossible value")
        return cls(watched, passed)

    @property
    def size(self) -> int:
        return self.watched.nbytes + self.passed.nbytes

    @property
    def watched_rows(self) -> Ints:
        """For each row of `passed`, its cell's row of `watched`."""
        return np.ascontiguousarray(self.watched["cell"]).searchsorted(self.passed["cell"])

    def sheets(self, origin: int, frozen: bool) -> list[Sheet]:
        watched, passed = self
        words = as_words(watched["hour_days"]) * (watched["by_hour"] > 0)
        watching = WATCHED_CELLS.sheet(
            **_cell_columns(origin, watched["cell"]),
            **{name: watched[name] for name in ("seconds", "first", "last")},
            **dict(zip(_HOUR_NAMES, watched["by_hour"].T, strict=True)),
            days=as_words(watched["days"]),
            **dict(zip(_DAYS_NAMES, day_shares.without_repeats(words[:, :HOURS]).T, strict=True)),
        )
        passing = PASSED_CELLS.sheet(
            **_cell_columns(origin, passed["cell"]),
            hour=passed["hour"],
            **dict(zip(_TALLY_NAMES, passed["tally"].T, strict=True)),
            days=as_words(passed["days"]),
        )
        return [sheet._replace(part=origin, frozen=frozen) for sheet in (watching, passing)]

    def only(self, kept: Flags) -> Self:
        """`kept` is for the rows of `watched`."""
        if kept.all():
            return self
        return type(self)(self.watched[kept], self.passed[kept[self.watched_rows]])

    def scaled(self, share: float) -> Self:
        watched, passed = self.watched.copy(), self.passed.copy()
        for amounts in (watched["seconds"], watched["by_hour"], passed["tally"]):
            amounts *= share
        return type(self)(watched, passed)

    def hours_later(self, hours: int) -> Self:
        if not hours:
            return self
        watched, passed = self.watched.copy(), self.passed.copy()
        days, renumbered = np.divmod(np.arange(BINS) + hours, HOURS)
        days[UNDATED], renumbered[UNDATED] = 0, UNDATED
        watched["by_hour"][:, renumbered] = self.watched["by_hour"]
        watched["hour_days"][:, renumbered] = day_shares.days_later(watched["hour_days"], days)
        seconds = unfaded(watching_by_day(self.watched), seconds_by_day(self.watched))
        watched["days"] = shares_of(day_shares.days_later(seconds, days).sum(axis=1))
        passed["days"] = day_shares.days_later(passed["days"], days[passed["hour"]])
        passed["hour"] = renumbered[passed["hour"]]
        return type(self)(watched, passed[keys_of(passed).argsort()])

    def moved(self, shift: complex, turn: complex) -> Self:
        cells, sources = moved_cells(self.watched["cell"], shift, turn)
        rows, found = find(self.watched["cell"], sources)
        watched = self.watched[rows[found]]
        watched["cell"] = cells[found]
        owners, rows = rows_in_cells(keys_of(self.passed), sources[found])
        passed = self.passed[rows]
        passed["cell"] = watched["cell"][owners]
        whole, part = divmod(round(np.angle(turn) / math.tau * DIRECTIONS, 9), 1)
        seconds = passed["tally"][:, :DIRECTIONS]
        turned = np.roll(seconds, int(whole), axis=-1)
        seconds[:] = (1 - part) * turned + part * np.roll(turned, 1, axis=-1)
        return type(self)(watched, passed)


def seconds_by_day(watched: NDArray[Watched]) -> Floats:
    """Never faded, as (cell, day)."""
    return divided(watched["seconds"], watched["days"])


def watching_by_day(watched: NDArray[Watched]) -> Floats:
    """Faded seconds, as (cell, hour, day)."""
    return divided(watched["by_hour"], watched["hour_days"])


def people_by_day(passed: NDArray[Passed]) -> Floats:
    return divided(passed["tally"][:, PASSES], passed["days"])


def unfaded(watching: Floats, seconds: Floats) -> Floats:
    """Each day's `seconds`, spread over its hours as its faded `watching` is."""
    faded = watching.sum(axis=1)
    return np.asarray(watching * (seconds / np.where(faded > 0, faded, 1))[:, None])


def keys_of(passed: NDArray[Passed]) -> Points:
    return np.asarray(passed["cell"] + HOUR_KEY * passed["hour"])


def rows_in_cells(keys: Points, cells: Points) -> tuple[Ints, Ints]:
    """For each of some sorted keys that lies in one of `cells`: which cell, and which key."""
    starts, ends = keys.searchsorted(cells), keys.searchsorted(cells + HOUR_KEY * BINS)
    counts = ends - starts
    owners = np.arange(len(cells)).repeat(counts)
    return owners, np.arange(len(owners)) + (ends - counts.cumsum())[owners]


def _cell_columns(origin: int, cells: Points) -> Columns:
    x, y = cells.real.astype(np.int64), cells.imag.astype(np.int64)
    return {"origin": np.array(origin), "x": x, "y": y}
