import cmath
import math

import pytest

from trodden.motion.odometry.poses import MOST_POSES, PoseHistory
from trodden.motion.se2 import SE2


def circling(t):
    """1 m/s at 0.5 rad/s, with the heading passing π at t = 0.55."""
    heading = math.pi + 0.5 * (t - 0.55)
    return SE2(cmath.rect(2, heading - math.pi / 2), math.remainder(heading, math.tau))


def history(times):
    poses = PoseHistory(max_age=0.5)
    for t in times:
        poses.add(t, circling(t))
    return poses


@pytest.mark.parametrize("t", [0.0, 0.13, 0.5, 0.58, 1.0, 1.2, 1.5])
@pytest.mark.parametrize("times", [(0, 0.2, 0.4, 0.6, 0.8, 1), (0, 0.4, 0.2, 0.6, 0.6, 1, 0.8)])
def test_poses_are_interpolated_and_extrapolated_along_the_arc(times, t):
    place = history(times).read(t).pose
    assert place.apply(10) == pytest.approx(circling(t).apply(10))


@pytest.mark.parametrize(
    ("times", "t", "why"),
    [
        ((), 0.0, "no_pose"),
        ((0, 0.2), 0.8, "pose_stale"),
        ((3, 3.2), 0.8, "pose_ahead"),
        ((1, 1.2), 0.8, "no_pose"),
        ((0, 1.4), 0.7, "no_pose"),
    ],
)
def test_a_scan_far_from_any_pose_is_not_placed(times, t, why):
    assert history(times).read(t)[:2] == (None, why)


def test_a_jump_is_neither_bridged_nor_taken_for_speed():
    poses = history((0, 0.1, 0.2, 0.3))
    poses.add(0.4, SE2(10j, 1.0))
    assert poses.read(0.4).jumped
    assert poses.read(0.35)[:2] == (None, "no_pose")
    assert poses.read(0.6).pose == SE2(10j, 1.0)


def test_a_flood_of_poses_is_bounded():
    poses = history(k * 1e-5 for k in range(2 * MOST_POSES))
    assert poses.read(0.0)[:2] == (None, "no_pose")
    assert isinstance(poses.read(1.5e-5 * MOST_POSES).pose, SE2)
