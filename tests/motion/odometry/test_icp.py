import math

import numpy as np
import pytest

from trodden.drivers.simulation.scene import Post, Scene, Wall, box
from trodden.motion.odometry.features import extract
from trodden.motion.odometry.icp import PoseTwist, align
from trodden.motion.odometry.landmarks import LandmarkMap
from trodden.motion.scans.beams import RawScan, clean
from trodden.motion.scans.sweep import deskew
from trodden.motion.se2 import SE2

ROOM = Scene(box(-3, -4, 7, 3))
CORRIDOR = Scene([Wall((-99, y), (99, y)) for y in (-1.2, 1.5)])
PILLARS = Scene(posts=[Post((x, y + 0.2 * x), 0.15) for x in (2, 4, 6) for y in (-4, -1.5, 1, 3)])


def seen(scene, pose, t=0.0):
    scan = Scene(scene.walls, scene.posts, robot=pose).scan(t)
    local = clean(RawScan(t, scan.angle_min, scan.angle_step, scan.distances), (), 30.0)
    return local, extract(local, SE2(), np.zeros(361, bool))


def mapped(scene):
    landmarks = LandmarkMap()
    for t in range(3):
        scan, features = seen(scene, (0, 0, 0), t)
        landmarks.compare(deskew(scan, t, SE2(), 0j, 0.0), math.inf)
        landmarks.update(features, np.ones(361, bool), 1.0, 0.0)
    return landmarks


def fit(scene, pose, guess=(0.0, 0.0, 0.0)):
    start = PoseTwist(*SE2.of(*guess), 0j, 0.0)
    return align(seen(scene, pose, 9.0)[1], mapped(scene).index, start, 6, 0.0)


@pytest.mark.parametrize("scene", [ROOM, PILLARS])
@pytest.mark.parametrize("pose", [(0, 0, 0), (0.2, -0.1, 0.03), (-0.1, 0.1, -0.05)])
def test_the_motion_is_found(scene, pose):
    found = fit(scene, pose)
    assert SE2(*found.pose_twist[:2]).to(SE2.of(*pose)).is_within(0.03, 0.005)
    assert found.constraint > 5


def test_along_a_corridor_the_guess_holds():
    found = fit(CORRIDOR, (0.1, 0.1, 0.02), guess=(0.4, 0.0, 0.0))
    assert SE2(*found.pose_twist[:2]).xyh == pytest.approx((0.4, 0.1, 0.02), abs=0.04)
    assert found.constraint < 0.7


def test_something_new_in_a_third_of_the_view_does_not_drag_the_fit():
    blocked = Scene([*ROOM.walls, Wall((0.5, 2.7), (6.7, 2.7))])
    found = align(
        seen(blocked, (0, 0, 0))[1], mapped(ROOM).index, PoseTwist(0j, 0.0, 0j, 0.0), 3, 0.0
    )
    assert SE2(*found.pose_twist[:2]).is_within(0.02, 0.005)


def test_landmarks_that_are_seen_through_are_dropped():
    landmarks = mapped(Scene([*ROOM.walls, Wall((3, -1), (3, 1))]))
    scan, features = seen(ROOM, (0, 0, 0))
    present, gone = landmarks.compare(deskew(scan, 9.0, SE2(), 0j, 0.0), math.inf)
    assert 4 < gone < 10 < present
    for _ in range(2):
        landmarks.update(features[:0], np.ones(361, bool), 1.0, 0.0)
    assert abs(landmarks.index.rows["point"] - 3).min() > 2
