"""What people and traffic cost a robot, in percent. It needs no ROS, so benchmarks can use it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

FINEST = 0.2  # m; the side of a cell

TRAFFIC_COST = 70
BUSY_QUANTILE = 0.95  # of the walked cells, above which traffic costs the most

OCCUPIED = 90  # where someone is sure to be near
NEAR = 0.5  # m
OCCUPANCY_TIMES = {"horizon": 3.0, "step": 0.25}  # s
MARGIN = 30  # cells about each person, which hold where they can get to
TILE = 120  # cells across one query, to keep within the service's limits
RIM = 3  # cells more on each side, since those who are just outside are near too

PEOPLE_COST = 98  # ROS's costmaps show 99 and 100 as obstacles
LIKELY = 0.35  # the chance that costs all of that
PATIENCE = 8.0  # s, in which the weight of a meeting falls by e
PERSON_RADIUS = 0.25  # m
HORIZON, STEP = 8.0, 0.4  # s
SLOWEST = 0.5  # m/s; a slower robot still gets the window of this one
MOST_CELLS = 80  # across the window
PERIOD = 0.4  # s between grids


def busy_rate(people_per_hour: np.ndarray) -> float:
    walked = people_per_hour[people_per_hour > 0]
    return float(np.quantile(walked, BUSY_QUANTILE)) if len(walked) else 1.0


def traffic_costs(people_per_hour: np.ndarray, busy: float) -> np.ndarray:
    return TRAFFIC_COST * np.minimum(people_per_hour / busy, 1)


@dataclass(frozen=True)
class Presence:
    """An `occupancy` reply, and where people are now. A point is x + iy."""

    probability: np.ndarray
    first: complex  # the centre of the first cell
    resolution: float
    people: Sequence[complex]

    @property
    def centres(self) -> np.ndarray:
        _, rows, columns = self.probability.shape
        return self.first + self.resolution * (np.arange(columns) + 1j * np.arange(rows)[:, None])

    def now(self, radius: float) -> np.ndarray:
        """The share of each cell that has someone within `radius`."""
        centres = self.centres
        nearest = np.full(centres.shape, np.inf)
        for person in self.people:
            nearest = np.minimum(nearest, abs(centres - person))
        return _covered((nearest - radius) / self.resolution)

    def later(self, radius: float) -> np.ndarray:
        """The chance of that at each step. It errs high where several people may be in reach."""
        radius /= self.resolution
        reach, (_, rows, columns) = math.ceil(radius - 0.5), self.probability.shape
        padded = np.pad(self.probability, ((0, 0), (reach, reach), (reach, reach)))
        sums = np.zeros_like(self.probability)
        for up, along in itertools.product(range(2 * reach + 1), repeat=2):
            if share := float(_covered(math.hypot(up - reach, along - reach) - radius)):
                sums += share * padded[:, up : up + rows, along : along + columns]
        return np.minimum(sums, 1)


def occupancy_queries(places: Sequence[Sequence[float]]) -> Iterator[dict]:
    """For the ground about each place, in tiles: coarser cells would blur what is near."""
    cells = np.floor(np.divide(places, FINEST))
    lows, highs = cells - MARGIN, cells + MARGIN
    origin = lows.min(axis=0)
    spans = np.stack([lows - origin, highs - 1 - origin], axis=2) // TILE
    for tile in {tile for span in spans for tile in itertools.product(*span)}:
        first = origin + np.multiply(tile, TILE)
        low, high = np.maximum(lows, first), np.minimum(highs, first + TILE)
        inside = (low < high).all(axis=1)
        edges = np.append(low[inside].min(axis=0) - RIM, high[inside].max(axis=0) + RIM)
        yield {"bounds": (FINEST * edges).tolist(), "resolution": FINEST, **OCCUPANCY_TIMES}


def occupancy_costs(presence: Presence) -> np.ndarray:
    return OCCUPIED * np.maximum(presence.now(NEAR), presence.later(NEAR).max(axis=0))


@dataclass(frozen=True)
class SteeredRobot:
    place: complex
    speed: float
    radius: float

    def __post_init__(self) -> None:
        if not (0 < self.speed <= 10 and 0 <= self.radius <= 3):
            raise ValueError("robot_speed must be over 0 and at most 10, and robot_radius 0 to 3")

    def occupancy_query(self) -> dict:
        """For all the ground that it can reach within the horizon."""
        reach = max(self.speed, SLOWEST) * HORIZON + self.radius + PERSON_RADIUS
        x, y = self.place.real, self.place.imag
        return {
            "bounds": [x - reach, y - reach, x + reach, y + reach],
            "resolution": max(FINEST, 2 * reach / MOST_CELLS),
            "horizon": HORIZON,
            "step": STEP,
        }

    def people_costs(self, presence: Presence) -> np.ndarray:
        """From the reply to `occupancy_query`.

        A costmap has no time. So each cell takes the greatest chance that someone would touch a
        robot there, from when this one could arrive. Later steps count for less.
        """
        apart = self.radius + PERSON_RADIUS
        times = STEP * np.arange(1, len(presence.probability) + 1, dtype=np.float32)[:, None, None]
        could_be_there = times >= abs(presence.centres - self.place) / self.speed
        chances = presence.later(apart) * could_be_there * np.exp(-times / PATIENCE)
        chance = np.maximum(presence.now(apart), chances.max(axis=0))
        return PEOPLE_COST * np.minimum(chance / LIKELY, 1)


def _covered(outside: np.ndarray | float) -> np.ndarray:
    """The share of a cell that a disc covers, if its centre is this many cells outside the rim."""
    return np.minimum(np.maximum(0.5 - outside, 0), 1)
