"""Drives a likeness of Nav2 among recorded people, with and without the bridge's costs.

The planner and the controller see only costmaps, which have the settings of Nav2's own example.
Ground that nobody walked on is wall. The people were never learnt, and do not step aside.
"""

import argparse
import itertools
import math
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from ruamel.yaml import YAML
from scipy.ndimage import distance_transform_edt

from benchmarks import mppi, navfn
from benchmarks.crowds import Crowd, constant_velocity, history_until, learn_and_hold_out, places
from benchmarks.mppi import BLOCKED, TICK, SamplingController
from clients.ros2.trodden_ros.trodden_ros import costs
from examples.planner import PERSONAL_SPACE, Planner
from trodden.actors.learner import Learner
from trodden.client import as_array
from trodden.motion.planning.occupancy import Grid, occupancy
from trodden.motion.planning.people import mixture_at
from trodden.runtime.protocol.queries import TrafficQuery, forecast_times

PLACES = ("thor_magni", "atc")
SNIPPET = Path(costs.__file__).parents[1] / "config/nav2.yaml"
TRIP = (8.0, 14.0)  # m, in a straight line with room for the robot
LATEST = 3.0  # times a trip's time at top speed, after which it is given up
SPEED, RADIUS, ARRIVED = mppi.SPEEDS[1], 0.22, 0.25  # m/s, m and m
BODY = 0.25  # m; the radius of a person as an obstacle
INFLATION, DECAY, MARKED = 0.7, 3.0, 2.5  # m, per m, and m within which obstacles are marked
LOCAL_TICKS, PLAN_TICKS = 4, 20  # between updates of the local costmap, and between plans
PLAN_LAG = 10  # ticks; the mean age of the global costmap, which is updated once a second
GRID_LAG = 2  # ticks from a scan to the costs that come of it
BRISK = 2.0  # m/s; anyone who would need more to come into the window is not forecast
CELL, WINDOW = 0.1, 90  # of the planner, which plans anew within a window about the robot
MARGIN = 6  # m of wall round the venue


class Trip(NamedTuple):
    start: complex
    goal: complex
    departure: float


class Raster(NamedTuple):
    values: np.ndarray
    corner: complex
    cell: float


class Venue:
    """What the map and the traffic say of each cell."""

    def __init__(self, traffic: dict) -> None:
        floor = np.pad(Planner(traffic).floor.T, MARGIN)
        corner = complex(traffic["x"], traffic["y"]) - (MARGIN + 0.5) * (1 + 1j)
        fine = floor.repeat(round(1 / CELL), 0).repeat(round(1 / CELL), 1)
        self.room = Raster(distance_transform_edt(fine) * CELL, corner, CELL)
        self._spots = corner + (np.argwhere(floor) + 0.5) @ (1j, 1)
        rates = np.nan_to_num(as_array(traffic["people_per_hour"]))
        layers = YAML().load(SNIPPET)["global_costmap"]["global_costmap"]["ros__parameters"]
        percents = costs.traffic_costs(rates, costs.busy_rate(rates))
        percents = np.pad(percents * float(layers["trodden_traffic"]["weight"]), MARGIN)
        self.traffic = Raster(percents.astype(float), corner, 1.0)

    def trip(self, crowd: Crowd, rng: np.random.Generator) -> Trip:
        while True:
            start, goal = rng.choice(self._spots, 2)
            if TRIP[0] < abs(goal - start) < TRIP[1]:
                cells = (np.linspace(start, goal, 50) - self.room.corner) / CELL
                if self.room.values[cells.imag.astype(int), cells.real.astype(int)].min() > 0.4:
                    return Trip(start, goal, rng.choice(crowd.starts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path, help="the folder with atc.csv and the others")
    parser.add_argument("--places", nargs="+", default=PLACES)
    parser.add_argument("--trips", type=int, default=150)
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    for place in arguments.places:
        _compare(arguments.tracks / f"{place}.csv", arguments.trips, arguments.seed)


def _compare(tracks: Path, trips: int, seed: int) -> None:
    model, crowd = learn_and_hold_out(tracks)
    venue, rng = Venue(Learner(model).answer(TrafficQuery())), np.random.default_rng(seed)
    rivals = {
        "obstacles only": None,
        "constant velocity": constant_velocity(crowd, round(costs.HORIZON / costs.STEP)),
        "Trodden": lambda *asked: mixture_at(model, *asked),
    }
    journeys = [venue.trip(crowd, rng) for _ in range(trips)]
    print(f"{tracks.stem:18} close passes, and their change     seconds, and theirs    given up")
    plain = None
    for name, forecaster in rivals.items():
        results = np.array([Drive(venue, crowd, trip, forecaster).run() for trip in journeys])
        plain = results if plain is None else plain
        changes = (_change(results[:, figure], plain[:, figure]) for figure in range(2))
        print(f"{name:18}", *changes, f"{results[:, 2].sum():8.0f}", flush=True)


def _change(figures: np.ndarray, plain: np.ndarray) -> str:
    """The mean, and its change with two standard errors."""
    scale = plain.mean() or 1.0
    ratio = figures.mean() / scale
    error = 2 * (figures - ratio * plain).std() / math.sqrt(len(plain)) / scale
    return f"{figures.mean():12.2f} {ratio - 1:+7.1%} ± {error:5.1%}"


class Drive:
    """With no forecaster, the costmaps have only walls, and people where they are."""

    def __init__(self, venue: Venue, crowd: Crowd, trip: Trip, forecaster) -> None:
        self._venue, self._trip, self._forecaster = venue, trip, forecaster
        self._ticks = round(LATEST * abs(trip.goal - trip.start) / SPEED / TICK)
        self._times = trip.departure + TICK * np.arange(-PLAN_LAG - GRID_LAG, self._ticks)
        self._tracks = crowd.during(*self._times[[0, -1]])
        self._people = np.array([places(track, self._times) for track in self._tracks]).T
        self._layers = [venue.traffic] if forecaster else []
        self._driven = [trip.start] * (PLAN_LAG + GRID_LAG + 1)  # by tick, as the two above
        self._grids: dict[int, Raster] = {}

    def run(self) -> tuple[int, float, bool]:
        """The close passes, the seconds, and whether it gave up."""
        start, goal, departure = self._trip
        rng = np.random.default_rng(round(abs(departure) * 1e3))
        robot = SamplingController(start, (goal - start) / abs(goal - start), rng)
        plan_from = partial(self._plan, self._potential())
        for tick in itertools.count():
            now = len(self._driven) - 1
            if abs(goal - robot.place) < ARRIVED or tick == self._ticks - 1:
                break
            if tick % PLAN_TICKS == 0:
                plan = plan_from(robot.place, now - PLAN_LAG)
            if tick % LOCAL_TICKS == 0:
                local = self._costmap(robot.place, mppi.CELL, mppi.CELLS, now, [])
            robot.drive(local.values, local.corner, plan, goal)
            self._driven.append(robot.place)
        gaps = abs(self._people[: now + 1] - np.array(self._driven)[:, None])[now - tick :]
        passes = (gaps < PERSONAL_SPACE).any(axis=0).sum()
        return passes, tick * TICK, abs(goal - robot.place) >= ARRIVED

    def _potential(self) -> Raster:
        """The price of the way to the goal, where there are no people."""
        start, goal, _ = self._trip
        cells = round((abs(goal - start) + 2 * MARGIN) / CELL)
        ground = self._costmap((start + goal) / 2, CELL, cells, None, self._layers)
        potential, end = np.full((cells, cells), navfn.UNREACHED), (goal - ground.corner) / CELL
        potential[int(end.imag), int(end.real)] = 0
        navfn.spread(potential, ground.values)
        return ground._replace(values=potential)

    def _plan(self, usual: Raster, place: complex, seen: int) -> np.ndarray:
        costmap = self._costmap(place, CELL, WINDOW, seen, self._layers)
        potential = _sampled(usual, costmap.corner, CELL, WINDOW)
        inner = potential[1:-1, 1:-1]
        inner[inner > 0] = navfn.UNREACHED
        navfn.spread(potential, costmap.values)
        ends = ((end - costmap.corner) / CELL for end in (place, self._trip.goal))
        return costmap.corner + CELL * navfn.descend(potential, *ends, 2 * mppi.PLAN_POINTS)

    def _costmap(self, middle: complex, cell: float, cells: int, seen, layers) -> Raster:
        """With the people of the tick `seen`, if any."""
        corner, near = (
            (np.round(middle / cell) - cells // 2 * (1 + 1j)) * cell,
            np.zeros(0, complex),
        )
        if seen is not None:
            near = self._people[seen][abs(self._people[seen] - middle) < MARKED]
            layers = [*layers, self._people_costs(seen)] if self._forecaster else layers
        costmap = _inflated(_sampled(self._venue.room, corner, cell, cells), near - corner, cell)
        for layer in layers:
            _add(_sampled(layer, corner, cell, cells), costmap)
        return Raster(costmap, corner, cell)

    def _people_costs(self, tick: int) -> Raster:
        """The last grid that the bridge had sent by then."""
        tick -= GRID_LAG + (tick - GRID_LAG) % round(costs.PERIOD / TICK)
        if tick not in self._grids:
            robot, now = costs.SteeredRobot(self._driven[tick], SPEED, RADIUS), self._times[tick]
            query, people = robot.occupancy_query(), self._people[tick]
            grid = Grid.over(query["bounds"], query["resolution"])
            ahead = forecast_times(query["horizon"], query["step"])
            near = np.flatnonzero(abs(people - robot.place) < (SPEED + BRISK) * ahead[-1])
            histories = (history_until(self._tracks[person], now) for person in near)
            mixtures = (self._forecaster(history, now + ahead) for history in histories)
            chances = occupancy(mixtures, grid, len(ahead))
            presence = costs.Presence(chances, grid.centres[0, 0], grid.resolution, people[near])
            percents = robot.people_costs(presence)
            corner = grid.corner * grid.resolution
            self._grids[tick] = Raster(np.rint(percents).astype(float), corner, grid.resolution)
        return self._grids[tick]


@numba.njit(cache=True)
def _sampled(raster, corner, cell, cells):
    """On another square grid. Beyond its edge, it is as at the edge."""
    first, step = (corner + cell * (0.5 + 0.5j) - raster.corner) / raster.cell, cell / raster.cell
    (height, width), values = raster.values.shape, np.empty((cells, cells))
    for row in range(cells):
        line = raster.values[min(max(int(first.imag + step * row), 0), height - 1)]
        for column in range(cells):
            values[row, column] = line[min(max(int(first.real + step * column), 0), width - 1)]
    return values


@numba.njit(cache=True, fastmath=True)
def _inflated(room, people, cell):
    """Nav2's costs, from each cell's distance to a wall and people's places on the grid."""
    costmap = np.zeros(room.shape, np.uint8)
    for row, column in np.ndindex(room.shape):
        gap = room[row, column]
        for person in people:
            x, y = (column + 0.5) * cell - person.real, (row + 0.5) * cell - person.imag
            gap = min(gap, math.sqrt(x * x + y * y) - BODY)
        if gap <= RADIUS:
            costmap[row, column] = BLOCKED
        elif gap < INFLATION:
            costmap[row, column] = (BLOCKED - 1) * math.exp(-DECAY * (gap - RADIUS))
    return costmap


@numba.njit(cache=True)
def _add(percents, costmap):
    """As trodden_nav2's layer does."""
    for cell in np.ndindex(costmap.shape):
        costmap[cell] += round(percents[cell] / 100 * max(BLOCKED - 1 - int(costmap[cell]), 0))


if __name__ == "__main__":
    main()
