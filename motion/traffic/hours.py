"""Hours of the day in a time zone, with its daylight saving."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from trodden.motion.records import Floats, Ints

HOURS = 24
UNDATED = HOURS  # in place of an hour, for a time before EARLIEST_DATE
BINS = HOURS + 1
HOUR = 3600.0  # s
DAY = HOURS * HOUR
# The start of 2001. An earlier time is by a clock that was not set, or that began with a file.
EARLIEST_DATE = 978_307_200.0  # s
QUARTER = 900.0  # s; hours begin and clocks change only at multiples of this
CALENDAR = (0.0, 1e11)  # s; times beyond take the offset at the nearer end
LONGEST_EXACT_SPAN = 400  # days; those after it are shared evenly between the hours
OFFSET_CHECKS = 2_000


class ZoneChangeError(Exception):
    """Hours learnt in one time zone have no exact match in another."""


def hours_of(times: Floats, zone: ZoneInfo) -> Ints:
    quarters, which = np.unique(times // QUARTER * QUARTER, return_inverse=True)
    offsets = np.array([_offset(t, zone) for t in quarters.tolist()])
    hours = ((quarters + offsets) // HOUR % HOURS).astype(np.int64)
    return np.asarray(np.where(quarters < EARLIEST_DATE, UNDATED, hours)[which])


@lru_cache(maxsize=1)
def seconds_by_hour(start: float, end: float, zone: ZoneInfo) -> Floats:
    dated = min(max(start, EARLIEST_DATE), end)
    undated, start = dated - start, dated
    even_days = max((end - start) // DAY - LONGEST_EXACT_SPAN, 0)
    end -= even_days * DAY
    edges = np.clip(QUARTER * np.arange(start // QUARTER, end // QUARTER + 2), start, end)
    exact = np.bincount(hours_of(edges[:-1], zone), np.diff(edges), BINS)
    return np.asarray(exact + np.append(np.full(HOURS, even_days * HOUR), undated))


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


def hour_title(hour: int | None, zone: str) -> str:
    return "all day" if hour is None else f"{hour:02}:00 to {hour + 1:02}:00 in {zone}"
