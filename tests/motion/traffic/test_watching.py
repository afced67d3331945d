"""Rates from simulated scans, through the real tracker, sampler and learner."""

import math
from collections import deque

import numpy as np
import pytest

from tests.motion.traffic.walking import at
from trodden.actors.learner import Learner
from trodden.actors.sampler import Sampler
from trodden.actors.tracker import Tracker
from trodden.drivers.simulation.scene import Scene, Walker, box, polyline
from trodden.motion.model import SiteModel
from trodden.runtime.config import TrackerConfig
from trodden.runtime.supervision.handler import run_inline

HEADWAY = 4.0  # s between people, on average
DURATION = 480  # s


def robot(t):
    """It faces the east corridor five times as long as the west one."""
    return (
        0.0,
        0.0,
        np.interp(t % 240, [0, 195, 200, 235, 240], math.pi * np.array([0, 0, 1, 1, 2])),
    )


@pytest.fixture(scope="module")
def traffic():
    rng, model = np.random.default_rng(0), SiteModel({})
    walkers = [
        Walker.along([(x, -6), (x, 6)], start + rng.uniform(0, HEADWAY / 2), rng.uniform(1.1, 1.3))
        for x in (-4.5, 4.5)
        for start in np.arange(-12, DURATION, HEADWAY)
    ]
    walls = box(-5.5, -7, 5.5, 7) + polyline((3, 3.2), (3, 7)) + polyline((-3, 3.2), (-3, 7))
    scans = Scene(walls, walkers=walkers, robot=robot).messages(0, DURATION, rate=5)
    deque(run_inline([Tracker(TrackerConfig()), Sampler(), Learner(model)], scans), maxlen=0)
    return model.traffic


def test_someone_who_stands_for_ten_minutes_fills_their_cell():
    walkers = [Walker([(3, x, -3), (6, x, y), (606, x, y)]) for x, y in ((1.2, 0.5), (4.5, -1.5))]
    scans, model = Scene(box(-1, -4, 7, 4), walkers=walkers).messages(0, 606, rate=5), SiteModel({})
    deque(run_inline([Tracker(TrackerConfig()), Sampler(), Learner(model)], scans), maxlen=0)
    assert at(model.traffic, 1, 4 - 2j).density == pytest.approx(1, abs=0.1)


def test_a_corridor_watched_a_fifth_as_long_has_the_same_rate(traffic):
    east, west = (at(traffic, *(x + 1j * np.arange(-5, 4))) for x in (4, -5))
    assert west.watched_s / east.watched_s == pytest.approx(0.2, abs=0.01)
    for corridor in (east, west):
        assert corridor.people_per_hour == pytest.approx(3600 / HEADWAY, rel=0.25)
        assert corridor.heading == pytest.approx(math.pi / 2, abs=0.1)
        assert corridor.speed == pytest.approx(1.2, abs=0.1)


def test_ground_behind_walls_is_unknown_and_open_floor_is_empty(traffic):
    assert np.isnan(at(traffic, 7, 3 + 6j, 2 - 9j).people_per_hour).all()
    assert at(traffic, 2, -2).people_per_hour.tolist() == [0, 0]


def test_the_walls_are_kept_and_the_people_are_not(traffic):
    x, y = abs(traffic.walls().T)
    assert len(x) > 300
    assert np.minimum.reduce([abs(x - 5.5), abs(y - 7), abs(x - 3)]).max() < 0.2
