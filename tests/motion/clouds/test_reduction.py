"""Simulated clouds of one room, from sensors that are mounted every way."""

import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from training.clouds import furniture
from training.clouds.people import person
from training.clouds.sensors import SENSORS, Sensor, rings
from training.clouds.solids import BOX, CYLINDER, strut, upright
from trodden.motion.clouds.floor import StatedMount
from trodden.motion.clouds.reduction import STEP, CloudReducer
from trodden.motion.se2 import SE2

RINGS, MID_360, CAMERA = (
    replace(SENSORS["rings_16"], pattern=rings(16, 15, 900)),
    *list(SENSORS.values())[1:],
)
WALLS = [upright(BOX, 7.1 * way, (0, 4), 0.1 + 7j, way) for way in (1, 1j, -1, -1j)]
FIXTURES = [
    *WALLS,
    upright(CYLINDER, -3 + 2j, (0, 4), 0.2 + 0.2j, 1),
    upright(BOX, 2 - 4j, (0.7, 0.75), 0.5 + 1j, 1),
    upright(BOX, -4 - 3j, (0, 1.2), 0.3 + 0.6j, 1),
]
PLACES = [3.5 + 1j, 4 - 1j]
PEOPLE = [*person(1, PLACES[0], -1), *person(2, PLACES[1], 1j, walked=0.3)]
NONE = np.zeros(0, np.float32)


def reduce(sensor, solids, ceiling=3.6, stated=None):
    points, *_ = sensor.measure(np.array(solids), ceiling, 0.0, (SE2(), SE2()), 0)
    return CloudReducer().reduce(0.0, points.astype(np.float32), NONE, stated)


def found(reduction):
    likely = reduction.people[reduction.people[:, 3] > 0]
    return sorted(likely[:, :2] @ [1, 1j], key=lambda place: -place.imag)


@pytest.mark.parametrize(
    "sensor",
    [
        RINGS,
        replace(RINGS, roll=math.pi),
        replace(RINGS, height=1.2, pitch=0.2, roll=0.1),
        Sensor(rings(32, 45, 512), 3.0, pitch=0.5),
        MID_360,
        replace(MID_360, height=1.4, roll=math.pi),
        replace(MID_360, height=3.0, roll=math.pi),
        CAMERA,
        replace(CAMERA, height=3.0, pitch=0.6),
        replace(CAMERA, roll=math.pi),
    ],
)
def test_the_floor_and_the_people_are_found_with_no_tf(sensor):
    reduction = reduce(sensor, FIXTURES + PEOPLE)
    assert reduction.axes[2] @ sensor.attitude[2] > math.cos(math.radians(1))
    assert found(reduction) == pytest.approx(PLACES, abs=0.2)


def test_tf_gives_the_height_of_a_sensor_that_sees_no_floor():
    sensor = replace(MID_360, height=1.4)
    reduction = reduce(sensor, FIXTURES + PEOPLE, stated=StatedMount((0, 0, 1), 1.4))
    assert found(reduction) == pytest.approx(PLACES, abs=0.2)


def test_someone_who_sits_or_stands_behind_a_desk_is_found_in_one_cloud():
    desk = upright(BOX, 2.7 + 1j, (0, 0.9), 0.4 + 0.8j, 1)
    seated = furniture.chair(Random(0), PLACES[1], -1) + person(
        2, PLACES[1], -1, seat=furniture.SEAT
    )
    solids = [*FIXTURES, desk, *person(1, PLACES[0], -1), *seated]
    assert found(reduce(replace(RINGS, height=1.1), solids)) == pytest.approx(PLACES, abs=0.25)


def test_a_ramp_is_ground_and_a_low_ceiling_is_no_obstacle():
    ramp = strut((2 + 0j, -0.3), (7 + 0j, 0.2), 0.3 + 2j, BOX)
    lifted = [(*part[:4], part[4] + 0.3, *part[5:]) for part in person(1, 5 + 1j, -1)]
    reduction = reduce(RINGS, [*FIXTURES, ramp, *lifted], ceiling=2.4)
    assert found(reduction) == pytest.approx([5 + 1j], abs=0.2)
    assert reduction.ranges[round(-reduction.first / STEP)] == pytest.approx(7, abs=0.1)


def test_a_cameras_scan_has_only_its_own_field():
    reduction = reduce(CAMERA, FIXTURES)
    assert np.degrees([reduction.first, STEP * len(reduction.ranges)]) == pytest.approx(
        [-43.5, 87], abs=1.5
    )


def test_the_points_times_straighten_the_sweep_of_a_robot_that_spins():
    def error(has_times):
        reducer = CloudReducer()
        for t in np.arange(0, 1.5, 0.1):
            poses = SE2(0j, min(t, 1) * t), SE2(0j, min(t + 0.1, 1) * (t + 0.1))
            points, delays, _ = MID_360.measure(np.array(WALLS), 4, t, poses, 0)
            reduction = reducer.reduce(
                t, points.astype("f4"), delays.astype("f4") if has_times else NONE
            )
        bearings = t + 0.05 + reduction.first + STEP * np.arange(len(reduction.ranges))
        true = 7 / np.maximum(abs(np.cos(bearings)), abs(np.sin(bearings)))
        return np.nanmean(abs(reduction.ranges - true))

    assert error(has_times=True) < 0.05 < error(has_times=False)


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0, 1e30])
@pytest.mark.parametrize("count", [0, 500])
def test_a_cloud_with_no_valid_point_shows_nothing(value, count):
    reduction = CloudReducer().reduce(0.0, np.full((count, 3), value, np.float32), NONE)
    assert np.isnan(reduction.ranges).all()
    assert not len(reduction.people)
