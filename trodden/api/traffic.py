"""A model's traffic as tables, and as a mask for Nav2."""

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.drivers.ros_map import UNKNOWN, RosMap
from trodden.motion.records import Record, layout
from trodden.motion.tiles import CENTRE, Bounds, floor
from trodden.motion.traffic.flows import FIGURES, busy_rate
from trodden.motion.traffic.hours import DAYS, HOURS, WEEK, Day, When
from trodden.motion.traffic.traffic import Traffic
from trodden.motion.traffic.week import week_of
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.queries import WeekQuery


class CellRow(Record):  # type: ignore[misc]
    """The traffic of one watched cell, whose centre is at x, y."""


CELL_ROW = layout(CellRow, [(name, "<f8") for name in ("x", "y", *FIGURES)])


class HourRow(Record):  # type: ignore[misc]
    """The traffic of a place in one hour of the week."""


HOUR_ROW = layout(
    HourRow, [("day", "U3"), ("hour", "<i8"), ("people_per_hour", "<f8"), ("watched_s", "<f8")]
)


def checked_when(day: Day | None, hour: int | None) -> When:
    if day is not None and day not in DAYS:
        raise TroddenError(f"there is no day {day!r}; give one of {', '.join(DAYS)}")
    if hour is not None and hour not in range(HOURS):
        raise TroddenError(f"there is no hour {hour!r}; give a whole number from 0 to {HOURS - 1}")
    return When(day, None if hour is None else int(hour))


def checked_bounds(bounds: ArrayLike | None) -> Bounds | None:
    if bounds is None:
        return None
    try:
        return msgspec.convert({"bounds": np.asarray(bounds, float).tolist()}, WeekQuery).bounds
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise TroddenError(f"{error}; see `week` in docs/protocol.md") from None


def week_table(traffic: Traffic, bounds: Bounds | None) -> NDArray[HourRow]:
    rows = np.empty((WEEK, HOURS), HOUR_ROW)
    rows["day"], rows["hour"] = np.array(DAYS)[:, None], np.arange(HOURS)
    rows["people_per_hour"], rows["watched_s"] = week_of(traffic, traffic.cells(bounds))
    return rows.ravel()


def traffic_table(traffic: Traffic, when: When, bounds: Bounds | None = None) -> NDArray[CellRow]:
    cells = traffic.cells(bounds)
    flows = traffic.flows(cells, when)
    rows = np.empty(len(cells), CELL_ROW)
    rows["x"], rows["y"] = (cells + CENTRE).real, (cells + CENTRE).imag
    for name in FIGURES:
        rows[name] = getattr(flows, name)
    return rows


def traffic_mask(
    traffic: Traffic, ground: RosMap, when: When, busy: float | None, max_cost: int
) -> tuple[RosMap, float]:
    """Costs on the grid of `ground`, and the people per hour that cost the most."""
    cells = traffic.cells()
    # The whole week sets the scale, so that the masks of different times can be compared.
    busy = busy or busy_rate(traffic.flows(cells))
    shares = np.minimum(traffic.flows(cells, when, discount=True).people_per_hour, busy) / busy
    costs = np.rint(max_cost * shares).astype(np.uint8)
    values = np.full_like(ground.values, UNKNOWN)
    for row, pixels in enumerate(values):
        under = floor(ground.centres(row))
        found = np.minimum(cells.searchsorted(under), len(cells) - 1)
        # What the map does not know stays unknown, or Nav2 would take it for open floor.
        known = (cells[found] == under) & (ground.values[row] != UNKNOWN)
        pixels[known] = costs[found[known]]
    return ground._replace(values=values), busy
