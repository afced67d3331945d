"""Days of the week and hours of the day in a time zone, with its daylight saving."""

from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias, get_args
from zoneinfo import ZoneInfo

import numpy as np

from trodden.motion.records import Floats, Ints

Day: TypeAlias = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

DAYS: tuple[Day, ...] = get_args(Day)
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEK = len(DAYS)
NO_DAY = WEEK  # in place of a day, for what is undated or was learnt before days were kept
DAY_BINS = WEEK + 1
FIRST_DAY = DAYS.index("thu")  # of Unix time
HOURS = 24
UNDATED = HOURS  # in place of an hour, for a time before EARLIEST_DATE
BINS = HOURS + 1
HOUR = 3600.0  # s
DAY = HOURS * HOUR
# The start of 2001. An earlier time is by a clock that was not set, or that began with a file.
EARLIEST_DATE = 978_307_200.0  # s
QUARTER = 900.0  # s; hours begin and clocks change only at multiples of this
CALENDAR = (0.0, 1e11)  # s; times beyond take the offset at the nearer end
LONGEST_EXACT_SPAN = 400  # days; those after it are shared evenly between the hours of the week
OFFSET_CHECKS = 2_000


class ZoneChangeError(Exception):
    """Hours learnt in one time zone have no exact match in another."""


class When(NamedTuple):
    """A part of the week. None stands for all days, or all hours."""

    day: Day | None = None
    hour: int | None = None

    def title(self, zone: str) -> str:
        day = "" if self.day is None else f"{DAY_NAMES[DAYS.index(self.day)]}s, "
        if self.hour is None:
            return f"{day}all day"
        return f"{day}{self.hour:02}:00 to {self.hour + 1:02}:00 in {zone}"


ANY_TIME = When()


def days_and_hours(times: Floats, zone: ZoneInfo) -> tuple[Ints, Ints]:
    each = np.floor(times / QUARTER) * QUARTER
    quarters = np.unique(each[np.diff(each, prepend=np.nan) != 0])  # as they seldom change
    which = quarters.searchsorted(each)
    offsets = np.array([_offset(t, zone) for t in quarters.tolist()])
    days, hours = np.divmod(((quarters + offsets) // HOUR).astype(np.int64), HOURS)
    dated = quarters >= EARLIEST_DATE
    days, hours = (
        np.where(dated, (days + FIRST_DAY) % WEEK, NO_DAY),
        np.where(dated, hours, UNDATED),
    )
    return days[which], hours[which]


def by_hour_and_day(days: Ints, hours: Ints, amounts: Floats) -> Floats:
    """Their sums, as (hour, day)."""
    sums = np.bincount(hours * DAY_BINS + days, amounts, BINS * DAY_BINS)
    return np.asarray(sums.reshape(BINS, DAY_BINS), float)


@lru_cache(maxsize=1)
def seconds_by_hour(start: float, end: float, zone: ZoneInfo) -> Floats:
    """As (hour, day)."""
    dated = min(max(start, EARLIEST_DATE), end)
    undated, start = dated - start, dated
    even_days = max((end - start) // DAY - LONGEST_EXACT_SPAN, 0)
    end -= even_days * DAY
    edges = np.clip(QUARTER * np.arange(start // QUARTER, end // QUARTER + 2), start, end)
    seconds = by_hour_and_day(*days_and_hours(edges[:-1], zone), np.diff(edges))
    seconds[:HOURS, :WEEK] += even_days * HOUR / WEEK
    seconds[UNDATED, NO_DAY] += undated
    return seconds


def hours_ahead(new: ZoneInfo, old: ZoneInfo, start: float, end: float) -> int:
    """By how many hours the new zone's clocks led the old one's, all through a span of time."""
    times = np.linspace(start, end, OFFSET_CHECKS).tolist()
    lead, *others = {(_offset(t, new) - _offset(t, old)) / HOUR for t in times}
    if others or not lead.is_integer():
        raise ZoneChangeError(
            f"its traffic was learnt by the hours of {old.key}, which cannot be turned exactly "
            f"into those of {new.key}"
        )
    return int(lead)


def _offset(t: float, zone: ZoneInfo) -> float:
    offset = datetime.fromtimestamp(min(max(t, CALENDAR[0]), CALENDAR[1]), zone).utcoffset()
    assert offset is not None
    return offset.total_seconds()
