"""The lms and localisation actors."""

import numpy as np
import pytest

from trodden.actors.lms import Lms
from trodden.actors.localisation import Localisation
from trodden.runtime.config import Config, LocalisationConfig, ScannerConfig
from trodden.runtime.protocol.messages import Pose, Received, Rejected, Scan, Tick

SINGLE = ScannerConfig(source="zmq")
FRONT = ScannerConfig(name="front", source="zmq", mount=(1, 0, 0))
REAR = ScannerConfig(name="rear", source="zmq", mount=(-1, 0, 3))
ENDPOINT = SINGLE.endpoint


def hear(handler, *messages):
    return [answer for message in messages for answer in handler.handle(message)]


def codes(handler):
    return [problem.code for problem in handler.report().problems]


def lms_of(*scanners):
    return Lms(Config(LocalisationConfig(source="fixed"), scanners))


def packed(*ranges):
    return np.array(ranges, "<f4").tobytes()


def sent(name="", t=0.0, to=ENDPOINT):
    return Received(to, Scan(t, 0.0, 0.1, packed(1, 2), name))


def faults(lms):
    return [(problem.scanner, problem.code) for problem in lms.report().problems]


def test_a_scan_gets_the_time_offset_and_is_mirrored_if_upside_down():
    config = ScannerConfig(time_offset=-0.25, upside_down=True, mount=(1, 2, 3))
    scan = Scan(10.0, -1.0, 0.5, b"four", beam_period=0.01)
    assert hear(lms_of(config), Received(config.port, scan)) == [
        Scan(9.75, 1.0, -0.5, b"four", beam_period=0.01, mount=(1, 2, 3))
    ]


def test_a_range_of_zero_means_no_echo():
    (scan,) = hear(lms_of(SINGLE), Received(ENDPOINT, Scan(0, 0, 0.1, packed(0, 2, np.nan))))
    np.testing.assert_array_equal(scan.distances, [np.inf, 2, np.nan])


def test_silence_is_reported_until_a_scan_comes():
    lms = lms_of(SINGLE)
    hear(lms, *[Tick(0.0)] * 12)
    assert codes(lms) == ["no_scans"]
    hear(lms, sent())
    assert codes(lms) == []


def test_each_scan_finds_its_scanner_by_name_or_by_address():
    side = ScannerConfig(name="side", source="zmq", endpoint="ipc://side", mount=(0, 1, 0))
    lms = lms_of(FRONT, REAR, side)
    scans = hear(lms, sent("rear"), sent("front"), sent(to="ipc://side"))
    assert [(scan.scanner, scan.mount) for scan in scans] == [
        (config.name, config.mount) for config in (REAR, FRONT, side)
    ]
    assert faults(lms) == []


def test_a_silent_scanner_is_named_while_another_sends():
    lms = lms_of(FRONT, REAR)
    hear(lms, *[sent("front"), Tick(0.0)] * 12)
    assert faults(lms) == [("rear", "no_scans")]
    assert "'rear'" in lms.report().problems[0].message


@pytest.mark.parametrize("name", ["", "back"])
def test_a_scan_of_no_known_scanner_is_refused_and_hides_no_silence(name):
    lms = lms_of(FRONT, REAR)
    assert len(hear(lms, *[sent("front"), sent(name), Tick(0.0)] * 12)) == 12
    assert {("rear", "no_scans"), ("rear", "bad_scan")} <= set(faults(lms))
    assert "must be 'front' or 'rear'" in lms.report().problems[-1].message


def test_two_scanners_cannot_pass_for_a_single_one():
    lms = lms_of(SINGLE)
    assert [scan.scanner for scan in hear(lms, sent("a"), sent("a"))] == ["", ""]
    assert hear(lms, sent("b"), sent("a"), sent("b")) == []
    assert "[[scanner]]" in lms.report().problems[0].message


@pytest.mark.parametrize(("error", "code"), [(-30, "late_scans"), (3 * 3600, "early_scans")])
def test_a_wrong_clock_is_named_but_one_wild_stamp_is_not(error, code):
    lms = lms_of(SINGLE)
    hear(lms, sent(t=error), Tick(0), Tick(0), Tick(0), sent(), Tick(0), sent(t=error), Tick(0))
    assert codes(lms) == []
    hear(lms, *[sent(t=error), Tick(0)] * 2)
    assert codes(lms) == [code]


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
