"""Reads dates that name no zone, and refuses those that a change of the clocks has spoilt."""

import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from trodden.motion.records import Floats, Ints
from trodden.runtime.errors import TroddenError

HOUR = 3600.0  # s
SUNDAY, SMALL_HOURS = 6, 4  # when clocks are changed
FEWEST_ARRIVALS = 10  # that an hour must expect, for their number to tell anything
TWICE = 1.5  # times the arrivals expected, above which an hour was lived twice
SIGMAS = 4.0  # of chance, which that excess must pass too


class WallClock:
    """`error` is given the number of a row, and what is wrong with it."""

    def __init__(self, zone: tzinfo, error: Callable[[int, str], TroddenError]) -> None:
        self._zone, self._error = zone, error
        self._latest = -math.inf
        self._steps_back: list[tuple[int, datetime, float]] = []  # of half an hour or more
        self._first_rows: dict[float, tuple[int, datetime]] = {}  # by the start of their hour

    def read(self, moment: datetime, number: int) -> float:
        if _clock_change(moment, self._zone):
            raise self._ambiguous(number, moment)
        t = moment.replace(tzinfo=self._zone).timestamp()
        step, self._latest = self._latest - t, t
        if step >= HOUR / 2 and len(self._steps_back) < 2:
            self._steps_back.append((number, moment, step))
        self._first_rows.setdefault(t - t % HOUR, (number, moment))
        return t

    def require_steady(self, times: Floats, ids: Ints) -> None:
        """Refuse what was read, if it shows the summer time of some other zone."""
        if len(self._steps_back) == 1:
            [(number, moment, step)] = self._steps_back
            if step <= HOUR and _is_sunday_night(moment):
                raise self._ambiguous(number, moment)
        # Sorting hides that step. UTC is only the default, so the people are asked too.
        if self._first_rows and len(times) and self._zone.utcoffset(None) == timedelta(0):
            arrivals = np.full(ids.max() + 1, np.inf)
            np.minimum.at(arrivals, ids, times)
            self._require_even_hours(np.sort(arrivals[np.isfinite(arrivals)]))

    def _require_even_hours(self, arrivals: Floats) -> None:
        for start, (number, moment) in self._first_rows.items():
            if not _is_sunday_night(moment):
                continue
            count, expected = _arrivals_in(arrivals, start)
            by_chance = expected + SIGMAS * math.sqrt(TWICE * expected)
            if count > max(by_chance, TWICE * expected) and _is_changed_somewhere(start, -HOUR):
                raise self._ambiguous(number, moment)
            count, expected = _arrivals_in(arrivals, start - HOUR)
            if count == 0 < expected and _is_changed_somewhere(start - HOUR, HOUR):
                raise self._error(
                    number,
                    f"t is {moment}, after an empty hour in which the clocks go forward; "
                    "set model.time_zone, or give the dates their zone, "
                    "as in 2024-03-31T03:30:00+02:00",
                )

    def _ambiguous(self, number: int, moment: datetime) -> TroddenError:
        return self._error(
            number,
            f"t is {moment}, which is ambiguous since the clocks change in that hour; "
            "give the dates their zone, as in 2024-10-27T02:30:00+01:00",
        )


def _is_sunday_night(moment: datetime) -> bool:
    return moment.weekday() == SUNDAY and moment.hour <= SMALL_HOURS


def _arrivals_in(arrivals: Floats, start: float) -> tuple[int, float]:
    """An hour's count, and what the hours on either side suggest: NaN if that is too few."""
    edges = start + HOUR * np.arange(-1, 3)
    before, within, after = np.diff(arrivals.searchsorted(edges))
    seconds = np.diff(edges.clip(arrivals[0], arrivals[-1]))
    expected = (before + after) * seconds[1] / max(seconds[0] + seconds[2], 1)
    return int(within), float(expected) if expected >= FEWEST_ARRIVALS else math.nan


def _is_changed_somewhere(start: float, change: float) -> bool:
    moment = datetime.fromtimestamp(start, UTC)
    return any(_clock_change(moment, ZoneInfo(name)) == change for name in available_timezones())


def _clock_change(moment: datetime, zone: tzinfo) -> float:
    """The seconds by which the zone's clocks go forward, if they skip or repeat this reading."""
    earlier, later = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return earlier - later
