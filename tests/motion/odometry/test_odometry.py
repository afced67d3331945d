"""When the robot counts as standing, which it then takes many landmarks to deny."""

import numpy as np

from trodden.motion.odometry.odometry import Odometry
from trodden.motion.se2 import SE2


def rests_after_each(steps):
    odometry, rests = Odometry(), []
    for k, x in enumerate(np.cumsum(steps)):
        odometry.follow(0.2 * k, SE2(complex(x), 0.0), jumped=False)
        rests.append(odometry.is_resting)
    return rests


def test_a_robot_that_falters_has_not_stopped():
    assert not any(rests_after_each([0.04] * 4 + [0.001] + [0.04] * 4)[1:])


def test_a_robot_that_only_jitters_has_stopped():
    assert rests_after_each([0.04] * 4 + [0.01, -0.01] * 5)[-4:] == [True] * 4
