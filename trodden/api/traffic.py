"""A model's traffic as a table, and as a mask for Nav2."""

import numpy as np
from numpy.typing import NDArray

from trodden.drivers.ros_map import UNKNOWN, RosMap
from trodden.motion.records import Record, layout
from trodden.motion.tiles import CENTRE, floor
from trodden.motion.traffic.flows import FIGURES, busy_rate
from trodden.motion.traffic.hours import HOURS
from trodden.motion.traffic.traffic import Traffic
from trodden.runtime.errors import TroddenError


class CellRow(Record):  # type: ignore[misc]
    """The traffic of one watched cell, whose centre is at x, y."""


CELL_ROW = layout(CellRow, [(name, "<f8") for name in ("x", "y", *FIGURES)])


def checked_hour(hour: int | None) -> int | None:
    if hour is not None and hour not in range(HOURS):
        raise TroddenError(f"there is no hour {hour!r}; give a whole number from 0 to {HOURS - 1}")
    return None if hour is None else int(hour)


def traffic_table(traffic: Traffic, hour: int | None) -> NDArray[CellRow]:
    cells = traffic.cells()
    flows = traffic.flows(cells, checked_hour(hour))
    rows = np.empty(len(cells), CELL_ROW)
    rows["x"], rows["y"] = (cells + CENTRE).real, (cells + CENTRE).imag
    for name in FIGURES:
        rows[name] = getattr(flows, name)
    return rows


def traffic_mask(
    traffic: Traffic, ground: RosMap, hour: int | None, busy: float | None, max_cost: int
) -> tuple[RosMap, float]:
    """Costs on the grid of `ground`, and the people per hour that cost the most."""
    cells = traffic.cells()
    # The whole day sets the scale, so that the masks of different hours can be compared.
    busy = busy or busy_rate(traffic.flows(cells))
    shares = np.minimum(traffic.flows(cells, hour, discount=True).people_per_hour, busy) / busy
    costs = np.rint(max_cost * shares).astype(np.uint8)
    values = np.full_like(ground.values, UNKNOWN)
    for row, pixels in enumerate(values):
        under = floor(ground.centres(row))
        found = np.minimum(cells.searchsorted(under), len(cells) - 1)
        # What the map does not know stays unknown, or Nav2 would take it for open floor.
        known = (cells[found] == under) & (ground.values[row] != UNKNOWN)
        pixels[known] = costs[found[known]]
    return ground._replace(values=values), busy
