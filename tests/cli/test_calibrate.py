import math
import tomllib

import numpy as np
import pytest

from tests.drivers.recordings.builders import BagBuilder
from tests.motion.odometry.test_mount_calibration import integrate
from trodden.cli.main import main
from trodden.drivers.simulation.scene import Post, Scene, Walker, box

FRONT, REAR = (0.3, -0.1, 0.4), (-0.25, 0.05, 3.0)
LATE = 0.06  # s by which the scans' stamps trail the truth
TIMES = np.arange(-1, 26, 0.01)


def weave(t):
    return 0.2 + 0.2 * np.sin(0.9 * t), 0.7 * np.sin(0.8 * t)


def drive(folder, controls, mounts):
    """tf has no mount, unless it is needed to tell that two scanners are on one robot."""
    position, heading = integrate(TIMES, *controls(TIMES))

    def place(t, mount=(0, 0, 0)):
        turn = np.interp(t, TIMES, heading)
        at = np.interp(t, TIMES, position) + np.exp(1j * turn) * complex(*mount[:2])
        return at.real, at.imag, turn + mount[2]

    with BagBuilder(folder) as bag:
        for t in TIMES[::4]:
            bag.tf(t, "odom", "base_link", *place(t))
        for number, mount in enumerate(mounts):
            if len(mounts) > 1:
                bag.mount(number, frame=f"laser{number}")
            scene = Scene(
                box(-4, -3, 8, 6),
                [Post((6, 5), 0.3), Post((-2, -2), 0.3)],
                [Walker.along([(7, -2), (7, 4)], start=5)],
                robot=lambda t, mount=mount: place(t, mount),
            )
            for t in np.arange(0, 25, 0.1):
                bag.scan(t + LATE, scene.scan(t).distances, frame=f"laser{number}")
    return str(bag.path)


def assert_found(printed, mount):
    assert printed["mount"][:2] == pytest.approx(mount[:2], abs=0.03)
    assert printed["mount"][2] == pytest.approx(mount[2], abs=math.radians(1))
    assert printed["time_offset"] == pytest.approx(-LATE, abs=0.01)


@pytest.mark.parametrize("options", [[], ["--time-offset", "0.3"]])
def test_it_prints_lines_for_the_configuration(tmp_path, capsys, options):
    assert main(["calibrate", drive(tmp_path, weave, [FRONT]), *options]) == 0
    printed = capsys.readouterr().out
    assert printed.count("±") == 2
    assert_found(tomllib.loads(printed)["scanner"], FRONT)


def test_each_scanner_is_calibrated(tmp_path, capsys):
    assert main(["calibrate", drive(tmp_path, weave, [FRONT, REAR])]) == 0
    front, rear = tomllib.loads(capsys.readouterr().out)["scanner"]
    assert_found(front, FRONT)
    assert_found(rear, REAR)


def test_a_straight_drive_gives_no_mount(tmp_path, capsys):
    assert main(["calibrate", drive(tmp_path, lambda t: (weave(t)[0], 0), [FRONT])]) == 0
    printed = capsys.readouterr().out
    assert "does not determine the mount" in printed
    assert "mount" not in tomllib.loads(printed)["scanner"]


def test_a_robot_that_stands_is_told_to_drive(tmp_path, capsys):
    assert main(["calibrate", drive(tmp_path, lambda t: (0, 0), [FRONT])]) == 1
    out, error = capsys.readouterr()
    assert (out, "does not determine" in error) == ("", True)
