"""The service's grids as ROS's: on the map's own cells, or in a window of their own."""

import array
from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import Point, Pose
from nav_msgs.msg import MapMetaData, OccupancyGrid
from std_msgs.msg import Header

from trodden_ros.conversions import as_array
from trodden_ros.costs import FINEST, Presence
from trodden_ros.service import Body

UNKNOWN = -1
TILE = 190.0  # m across a `traffic` query, to keep within the service's limits


class Canvas:
    def __init__(self, ground: OccupancyGrid) -> None:
        self._info: MapMetaData = ground.info
        self._ground = np.frombuffer(ground.data, np.int8).reshape(-1, ground.info.width)
        self._costs = np.full_like(self._ground, UNKNOWN)

    def paint(self, reply: Body, costs: np.ndarray, rim: int = 0) -> None:
        """`costs` lie on the grid of `reply`, whose outer `rim` of cells is left out.

        What the map does not know stays unknown.
        """
        corner, (height, width) = self._info.origin.position, self._costs.shape
        up, along = ([rim, cells - rim] for cells in costs.shape)
        rows, from_rows = self._overlap(corner.y, height, reply["y"], reply, up)
        columns, from_columns = self._overlap(corner.x, width, reply["x"], reply, along)
        values = _as_cells(costs)[from_rows][:, from_columns]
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
        self, edge: float, count: int, first: float, reply: Body, span: list[int]
    ) -> tuple[slice, np.ndarray]:
        """Along one axis: the map's cells that the reply covers, and the reply's cell at each."""
        centres = edge + (np.arange(count) + 0.5) * self._info.resolution
        under = np.floor((centres - first) / reply["resolution"] + 0.5).astype(int)
        covered = slice(*under.searchsorted(span))
        return covered, under[covered]


def presence_of(reply: Body, tracks: Body) -> Presence:
    return Presence(
        as_array(reply["probability"]),
        complex(reply["x"], reply["y"]),
        reply["resolution"],
        [complex(track["x"], track["y"]) for track in tracks["tracks"]],
    )


def unless_unseen(reply: Body, costs: np.ndarray) -> np.ndarray:
    """No cost is unknown, where the scanner cannot see."""
    return np.where((np.rint(costs) == 0) & (as_array(reply["unseen"]) > 0), np.nan, costs)


def window(header: Header, reply: Body, costs: np.ndarray) -> OccupancyGrid:
    """`costs` on the grid of `reply`."""
    side, (height, width) = reply["resolution"], costs.shape
    corner = Pose(position=Point(x=reply["x"] - side / 2, y=reply["y"] - side / 2))
    info = MapMetaData(resolution=side, width=width, height=height, origin=corner)
    return OccupancyGrid(
        header=header, info=info, data=array.array("b", _as_cells(costs).tobytes())
    )


def unknown_window(header: Header) -> OccupancyGrid:
    return window(header, {"x": 0.0, "y": 0.0, "resolution": FINEST}, np.full((1, 1), np.nan))


def _as_cells(costs: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.rint(costs), nan=UNKNOWN).astype(np.int8)
