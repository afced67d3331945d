import math

import numpy as np
import pytest

from trodden.motion.odometry.calibration import calibrate

TRUTH = np.array([0.31, -0.12, 2.5, -0.07])  # the mount and the time offset
WITHIN = np.array([0.03, 0.03, math.radians(1), 0.01])


def wander(t):
    return 0.5 + 0.3 * np.sin(0.5 * t), 0.7 * np.sin(0.8 * t) + 0.3 * np.sin(0.23 * t)


def integrate(t, speed, turn_rate):
    heading = np.cumsum(turn_rate + 0 * t) * (t[1] - t[0])
    return np.cumsum(speed * np.exp(1j * heading)) * (t[1] - t[0]), heading


def drive(controls, seconds=60, truth=TRUTH, seed=0, pose_noise=0.0):
    """The scanner's trajectory in a frame of its own, and odometry that errs as wheels do."""
    rng, t = np.random.default_rng(seed), np.arange(-3, seconds + 3, 0.01)
    stamps, (speed, turn_rate) = np.arange(0, seconds, 0.1), controls(t)
    position, heading = integrate(t, speed, turn_rate)
    on_robot = position + np.exp(1j * heading) * complex(*truth[:2]), heading + truth[2]
    slips = rng.normal(0, 0.05, (2, len(t)))
    odometry = integrate(t, speed * (1.03 + slips[0]), turn_rate * (0.95 + slips[1]))

    def rows(position, heading, at, noise):
        columns = [np.interp(at, t, x) for x in (position.real, position.imag, heading)]
        columns += rng.normal(size=(3, len(at))) * [[noise], [noise], [noise / 3]]
        return np.column_stack([1.7e9 + stamps, *columns[:2], np.angle(np.exp(1j * columns[2]))])

    scanner = rows(on_robot[0] * 1j + 4, on_robot[1] + math.pi / 2, stamps + truth[3], 0.005)
    return scanner, rows(*odometry, stamps, pose_noise)


@pytest.mark.parametrize("offset", [0, -0.07, 0.9])
@pytest.mark.parametrize("pose_noise", [0, 0.01])
def test_the_mount_and_offset_are_found_within_their_margins(offset, pose_noise):
    truth = np.append(TRUTH[:3], offset)
    found = calibrate(*drive(wander, truth=truth, pose_noise=pose_noise))
    assert (abs(found.values - truth) < np.minimum(found.margins, WITHIN)).all()
    assert (found.margins < 2 * WITHIN).all()
    assert not found.mirrored


def test_jumps_and_gaps_do_not_mislead():
    scanner, robot = drive(wander)
    robot[200:, 1] += 30
    scanner[400:, 1] -= 0.5
    found = calibrate(np.delete(scanner, slice(100, 130), 0), np.delete(robot, slice(500, 520), 0))
    assert (abs(found.values - TRUTH) < WITHIN).all()


def test_a_scanner_that_is_upside_down_is_noticed():
    scanner, robot = drive(wander)
    found = calibrate(scanner * [1, 1, -1, -1], robot)
    assert found.mirrored
    assert (abs(found.values - TRUTH) < WITHIN).all()


@pytest.mark.parametrize("seconds", [60, 900])
@pytest.mark.parametrize(
    ("controls", "settled"),
    [
        (lambda t: (0.5, 0), [False, False, True, False]),
        (lambda t: (wander(t)[0], 0), [False, False, True, True]),
        (lambda t: (0.5, 0.4), [False, False, False, False]),
        (lambda t: (0, wander(t)[1]), [False, False, False, True]),
    ],
    ids=["steady", "straight", "circle", "on the spot"],
)
def test_a_drive_settles_only_what_it_shows_however_long_it_is(controls, settled, seconds):
    found = calibrate(*drive(controls, seconds, pose_noise=0.003))
    assert list(found.margins < 3 * WITHIN) == settled


def test_standing_or_another_drive_gives_nothing():
    scanner, robot = drive(wander)
    still, other = drive(lambda t: (0, 0)), drive(lambda t: wander(3.3 * t + 1))
    assert calibrate(*still) is calibrate(scanner, still[1]) is calibrate(scanner, other[1]) is None
    assert calibrate(scanner[:0], robot) is None
