"""The lms and localisation actors."""

import pytest

from trodden.actors.lms import Lms
from trodden.actors.localisation import Localisation
from trodden.runtime.config import LocalisationConfig, ScannerConfig
from trodden.runtime.protocol.messages import Pose, Rejected, Scan, Tick


def hear(handler, *messages):
    return [answer for message in messages for answer in handler.handle(message)]


def codes(handler):
    return [problem.code for problem in handler.report().problems]


def test_a_scan_gets_the_time_offset_and_is_mirrored_if_upside_down():
    lms = Lms(ScannerConfig(time_offset=-0.25, upside_down=True))
    assert hear(lms, Scan(10.0, -1.0, 0.5, b"four")) == [Scan(9.75, 1.0, -0.5, b"four")]


def test_silence_is_reported_until_a_scan_comes():
    lms = Lms(ScannerConfig(source="zmq"))
    hear(lms, *[Tick(0.0)] * 12)
    assert codes(lms) == ["no_scans"]
    hear(lms, Scan(1.0, 0.0, 0.1, b""))
    assert codes(lms) == []


def test_a_fixed_pose_is_repeated_for_a_tracker_that_starts_late():
    localisation = Localisation(LocalisationConfig(source="fixed", pose=(1, 2, 3)), "map")
    poses = hear(localisation, *map(Tick, range(20)))
    assert poses == [Pose(t, 1, 2, 3, frame="map", fixed=True) for t in range(20)]
    assert codes(localisation) == []


@pytest.mark.parametrize(
    ("extras", "expected"),
    [
        ({}, []),
        ({"frame": "/map", "sigma": 0.2}, []),
        ({"frame": "odom"}, ["wrong_frame"]),
        ({"valid": False}, ["lost"]),
        ({"sigma": 2.0}, ["unsure"]),
    ],
)
def test_a_doubtful_pose_is_marked_invalid(extras, expected):
    localisation = Localisation(LocalisationConfig(source="zmq"), "map")
    (pose,) = hear(localisation, Pose(0, 0, 0, 0, **extras))
    assert (pose.valid, codes(localisation)) == (not expected, expected)


def test_a_complaint_fades_while_good_poses_come():
    localisation = Localisation(LocalisationConfig(source="zmq"), "map")
    assert hear(localisation, Rejected("it is not a map")) == []
    assert codes(localisation) == ["bad_pose"]
    hear(localisation, *[Pose(0, 0, 0, 0), Tick(0)] * 25)
    assert codes(localisation) == []
