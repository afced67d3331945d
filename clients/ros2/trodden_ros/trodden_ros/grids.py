"""Costs for Nav2, on the map's own grid. They stay below its lethal 100."""

import array
import math
from collections.abc import Iterator

import numpy as np
from nav_msgs.msg import MapMetaData, OccupancyGrid
from std_msgs.msg import Header

from trodden_ros.conversions import as_array
from trodden_ros.service import Body

UNKNOWN = -1
PERSON_COST = 90
TRAFFIC_COST = 70
BUSY_QUANTILE = 0.95  # of the walked cells, above which traffic costs the most
PERSONAL_SPACE = math.pi * 0.5**2  # m²

HORIZON, STEP = 3.0, 0.25  # s; a little more than Nav2's MPPI looks ahead
MARGIN = 6.0  # m around each person, which holds where they can get to
FINEST = 0.2  # m
MAX_CELLS = 15_000  # in a step of occupancy, to keep within the service's limits
TILE = 190.0  # m; likewise for traffic


class Canvas:
    def __init__(self, ground: OccupancyGrid) -> None:
        self._info: MapMetaData = ground.info
        self._ground = np.frombuffer(ground.data, np.int8).reshape(-1, ground.info.width)
        self._costs = np.full_like(self._ground, UNKNOWN)

    def paint(self, reply: Body, costs: np.ndarray) -> None:
        """`costs` lie on the grid of `reply`. NaN is unknown, and so is what the map does not know.

        Nav2 would take any cost there for open floor.
        """
        corner, (height, width) = self._info.origin.position, self._costs.shape
        rows, from_rows = self._overlap(corner.y, height, reply["y"], reply, costs.shape[0])
        columns, from_columns = self._overlap(corner.x, width, reply["x"], reply, costs.shape[1])
        values = np.nan_to_num(np.rint(costs), nan=UNKNOWN).astype(np.int8)
        values = values[from_rows][:, from_columns]
        self._costs[rows, columns] = np.where(self._ground[rows, columns] < 0, UNKNOWN, values)

    def to_message(self, header: Header) -> OccupancyGrid:
        data = array.array("b", self._costs.tobytes())
        return OccupancyGrid(header=header, info=self._info, data=data)

    def tiles(self) -> Iterator[list[float]]:
        """Bounds that cover the map, each small enough for one `traffic` query."""
        corner, (height, width) = self._info.origin.position, self._costs.shape
        right = corner.x + width * self._info.resolution
        top = corner.y + height * self._info.resolution
        for y in np.arange(corner.y, top, TILE).tolist():
            for x in np.arange(corner.x, right, TILE).tolist():
                yield [x, y, min(x + TILE, right), min(y + TILE, top)]

    def _overlap(
        self, edge: float, count: int, first: float, reply: Body, cells: int
    ) -> tuple[slice, np.ndarray]:
        """Along one axis: the map's cells that the reply covers, and the reply's cell at each."""
        centres = edge + (np.arange(count) + 0.5) * self._info.resolution
        under = np.floor((centres - first) / reply["resolution"] + 0.5).astype(int)
        covered = slice(*under.searchsorted([0, cells]))
        return covered, under[covered]


def occupancy_query(tracks: Body) -> Body:
    """As fine as the limits allow, around the scanner and everyone who is tracked."""
    places = np.array([tracks["scanner_pose"][:2], *((x["x"], x["y"]) for x in tracks["tracks"])])
    least, greatest = places.min(0) - MARGIN, places.max(0) + MARGIN
    resolution = max(FINEST, math.sqrt(np.prod(greatest - least) / MAX_CELLS))
    bounds = [*least.tolist(), *greatest.tolist()]
    return {"bounds": bounds, "resolution": resolution, "horizon": HORIZON, "step": STEP}


def occupancy_costs(reply: Body) -> np.ndarray:
    """By the chance that someone is within half a metre, at the step when that is greatest."""
    density = as_array(reply["probability"]).max(0) / reply["resolution"] ** 2
    costs = np.rint(PERSON_COST * np.minimum(density * PERSONAL_SPACE, 1))
    return np.where((costs == 0) & (as_array(reply["unseen"]) > 0), np.nan, costs)


def busy_rate(replies: list[Body]) -> float:
    rates = np.concatenate([as_array(reply["people_per_hour"]).ravel() for reply in replies])
    return float(np.quantile(rates[rates > 0], BUSY_QUANTILE)) if (rates > 0).any() else 1.0


def traffic_costs(reply: Body, busy: float) -> np.ndarray:
    return TRAFFIC_COST * np.minimum(as_array(reply["people_per_hour"]) / busy, 1)
