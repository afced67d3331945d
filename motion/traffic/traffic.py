"""How many people pass each 1 m cell for each hour that it is watched, and the walls around them.

Watching and passing are kept in separate grids and divided only when read, so that the order
in which views and clusters arrive changes nothing.
"""

import cmath
import math
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.trail import as_points, as_xy
from trodden.motion.records import Cluster, Floats, Ints, Points
from trodden.motion.traffic.field_of_view import FieldOfView
from trodden.motion.traffic.flows import Flows
from trodden.motion.traffic.hours import HOURS, hours_ahead, hours_of, seconds_by_hour
from trodden.motion.traffic.passes import TALLY, Passes
from trodden.motion.traffic.tiles import ABSENT, Bounds, Tiles, tile_type
from trodden.motion.traffic.walls import Walls

WATCHED_TILE = tile_type(side=8, layers=HOURS, value="<f8")  # seconds
MAX_WATCHED_TILES = 4_096
ALL_DAY_WEIGHT = 300.0  # s of watching that the all-day figure is worth, in any one hour


class Traffic:
    def __init__(self, arrays: dict[str, NDArray[Any]], zone: ZoneInfo) -> None:
        self.zone = zone
        self.view: FieldOfView | None = None  # the latest
        self._watched = Tiles(WATCHED_TILE, MAX_WATCHED_TILES, arrays.get("watched"))
        self._passes = Passes(arrays.get("passes"))
        self._walls = Walls(arrays.get("walls"))
        self._span = arrays.get("span", np.array([math.inf, -math.inf])).copy()  # of all times

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "watched": self._watched.tiles,
            "passes": self._passes.grid.tiles,
            "walls": self._walls.grid.tiles,
            "span": self._span,
        }

    def check(self) -> None:
        if self._span.shape != (2,) or np.isnan(self._span).any():
            raise ValueError("the traffic has no span of time")

    @property
    def is_full(self) -> bool:
        return self._watched.is_full or self._passes.grid.is_full

    def learn(self, clusters: NDArray[Cluster], ended: Ints) -> None:
        times = clusters["t"]
        self._cover(times.min(initial=math.inf), times.max(initial=-math.inf))
        self._passes.learn(clusters, hours_of(times, self.zone), ended)

    def watch(self, view: FieldOfView, duration: float, walls: Floats) -> None:
        """What is in `view` has been so for `duration`. `walls` holds rows of x, y."""
        self.view = self._walls.observe(view, as_points(walls))
        self._add_watching(self.view.watched_cells(), view.t - duration, view.t)

    def survey(self, start: float, end: float, cells: Points) -> None:
        """These cells were watched throughout."""
        self._add_watching(cells, start, end)

    def cells(self) -> Points:
        """The corner of every cell whose traffic is known, by x and then y."""
        cells = self._watched.cells()
        return np.sort(cells[self._has_room(cells)])

    def flows(self, cells: Points, hour: int | None = None) -> Flows:
        """All day, or in one hour, which leans on the whole day as far as it lacks watching."""
        watched = self._watched.read(cells) * self._has_room(cells)[:, None]
        tallies = self._passes.grid.read(cells).reshape(-1, HOURS, TALLY)
        in_all = watched.sum(axis=1)
        rates = np.einsum("cht->ct", tallies) / np.where(in_all > 0, in_all, math.nan)[:, None]
        if hour is None:
            return Flows(in_all, rates)
        weight = watched[:, hour, None] + ALL_DAY_WEIGHT
        return Flows(watched[:, hour], (tallies[:, hour] + ALL_DAY_WEIGHT * rates) / weight)

    def walls(self) -> Floats:
        """Rows of x, y."""
        return as_xy(self._walls.points())

    def move(self, x: float, y: float, turn: float) -> None:
        for grid in (self._watched, self._passes, self._walls):
            grid.move(complex(x, y), cmath.rect(1, turn))

    def forget(self, bounds: Bounds) -> None:
        for grid in (self._watched, self._passes.grid, self._walls):
            grid.forget(bounds)

    def change_zone(self, zone: ZoneInfo) -> None:
        """Renumber the hours, or raise ZoneChangeError and change nothing."""
        start, end = self._span
        if zone.key != self.zone.key and start <= end:
            ahead = hours_ahead(zone, self.zone, start, end)
            for by_hour in (self._watched.values, self._passes.tallies):
                by_hour[:] = np.roll(by_hour, ahead, axis=1)
        self.zone = zone

    def _add_watching(self, cells: Points, start: float, end: float) -> None:
        self._cover(start, end)
        tiles, rows, columns = self._watched.claim(cells)
        held = tiles != ABSENT
        seconds = seconds_by_hour(start, end, self.zone)
        for hour in np.flatnonzero(seconds):
            self._watched.values[tiles[held], hour, rows[held], columns[held]] += seconds[hour]

    def _cover(self, start: float, end: float) -> None:
        self._span[:] = min(self._span[0], start), max(self._span[1], end)

    def _has_room(self, cells: Points) -> NDArray[Any]:
        """A cell whose passers could not be counted is unknown, however long it was watched."""
        grid = self._passes.grid
        return np.asarray((grid.find(cells)[0] != ABSENT) | (not grid.is_full))
