"""What the bridge makes of an `occupancy` reply. It needs no ROS."""

import numpy as np
import pytest

from clients.ros2.trodden_ros.trodden_ros import costs
from trodden.motion.forecast.mixture import Mixture
from trodden.motion.planning.occupancy import Grid, occupancy
from trodden.runtime.protocol.planning_replies import MAX_OCCUPANCY_VALUES
from trodden.runtime.protocol.queries import forecast_times

ROBOT = costs.SteeredRobot(100 - 50j, speed=0.5, radius=0.22)


class OneWalker:
    """Places and velocities are x + iy, from the robot."""

    def __init__(self, place, velocity=0, sigma=0.15, robot=ROBOT):
        query = robot.occupancy_query()
        self._grid = Grid.over(query["bounds"], query["resolution"])
        times = forecast_times(query["horizon"], query["step"])[:, None]
        ones, means = np.ones_like(times), robot.place + place + velocity * times
        mixture = Mixture(ones, means, 2 * sigma**2 * ones, 0j * ones)
        chances, first = occupancy([mixture], self._grid, len(times)), self._grid.centres[0, 0]
        self.presence = costs.Presence(chances, first, query["resolution"], [robot.place + place])
        self._people_costs = robot.people_costs(self.presence)

    def cost_at(self, place):
        return self._people_costs[self._cell(place)]

    def occupancy_at(self, place):
        return costs.occupancy_costs(self.presence)[self._cell(place)]

    def _cell(self, place):
        return np.unravel_index(
            abs(self._grid.centres - ROBOT.place - place).argmin(), self._grid.shape
        )


@pytest.mark.parametrize("beside", [0.0, 0.2, 0.4, 0.6, 1.0])
def test_occupancy_is_the_chance_that_someone_is_within_half_a_metre(beside):
    walker = OneWalker(-1.1 + 0.1j, velocity=1.0, sigma=0.25)
    places = np.random.default_rng(0).normal(0, 0.25, (20_000, 2)) @ (1, 1j)
    chance = (abs(places - 1j * beside) < 0.5).mean()
    assert walker.occupancy_at(0.1 + 0.1j + 1j * beside) == pytest.approx(90 * chance, abs=5)


@pytest.mark.parametrize("spread", [1, 30, 1e6])
def test_occupancy_is_as_fine_about_each_person_however_far_apart_they_are(spread):
    places = np.random.default_rng(0).uniform(-spread, spread, (12, 2))
    queries = list(costs.occupancy_queries(places))
    tiles = [Grid.over(query["bounds"], query["resolution"]) for query in queries]
    assert {tile.resolution for tile in tiles} == {0.2}
    assert max(tile.cells.size for tile in tiles) * 12 < MAX_OCCUPANCY_VALUES
    assert len(tiles) == 1 if spread == 1 else len(tiles) <= 4 * len(places)

    inner = slice(costs.RIM, -costs.RIM)
    painted = np.concatenate([tile.centres[inner, inner].ravel() for tile in tiles])
    assert len(np.unique(painted)) == len(painted)
    for place in places @ (1, 1j):
        assert (abs(painted - place) < 5.5).sum() * 0.2**2 == pytest.approx(np.pi * 5.5**2, 0.01)


def test_where_someone_is_now_counts_in_full_whatever_their_forecast():
    walker = OneWalker(2.1 + 0.1j, velocity=3j, sigma=1.0)
    assert walker.occupancy_at(1.7 + 0.1j) == 90
    assert walker.cost_at(1.7 + 0.1j) == costs.PEOPLE_COST < 99


def test_a_cell_costs_only_if_the_robot_could_be_there_in_time():
    soon, late = (OneWalker(2.1 - 1j * seconds, velocity=1j) for seconds in (1.5, 4.6))
    assert soon.cost_at(2.1) == 0  # they will have crossed long before it comes
    assert late.cost_at(2.1) > 50
    assert OneWalker(0.7 - 1.5j, velocity=1j).cost_at(0.7) > 90
    fast = costs.SteeredRobot(ROBOT.place, speed=1.5, radius=0.22)
    assert OneWalker(2.1 - 1.5j, velocity=1j, robot=fast).cost_at(2.1) > 90


def test_a_wider_robot_keeps_further_off():
    wide = costs.SteeredRobot(ROBOT.place, speed=0.5, radius=0.7)
    assert OneWalker(1.1 + 0.1j, sigma=0.05).cost_at(1.1 + 0.9j) < 5
    assert OneWalker(1.1 + 0.1j, sigma=0.05, robot=wide).cost_at(1.1 + 0.9j) > 90


@pytest.mark.parametrize("speed", [0.01, 0.5, 10])
def test_the_window_is_small_at_any_speed(speed):
    chances = OneWalker(1, robot=costs.SteeredRobot(0j, speed, radius=3)).presence.probability
    assert chances[0].size < 7_000
    assert chances.size < MAX_OCCUPANCY_VALUES


@pytest.mark.parametrize("figures", [(0, 0.2), (float("nan"), 0.2), (0.5, -1), (0.5, 220)])
def test_an_impossible_robot_is_refused(figures):
    with pytest.raises(ValueError, match="robot_speed must be"):
        costs.SteeredRobot(0j, *figures)
