"""The lms actor, fed as the ROS bridge feeds it."""

import math
import zlib

import msgpack
import numpy as np
import pytest

from trodden.actors.lms import Lms
from trodden.runtime.config import MAX_SCANNERS, Config, LocalisationConfig, ScannerConfig
from trodden.runtime.protocol.messages import Pose, Received, Rejected, Scan, Tick
from trodden.runtime.protocol.ros import MAX_MAP_CELLS, Map, RosScan, Transforms
from trodden.runtime.transport.inlet import decode_sent

ZMQ = ScannerConfig(source="zmq")
RANGES = np.array([1, 0, 0.01, 99], "<f4").tobytes()
LEVEL, BACKWARDS, UPSIDE_DOWN, ON_ITS_SIDE = (0, 0, 0, 1), (0, 0, 1, 0), (1, 0, 0, 0), (1, 0, 0, 1)


def edge(parent, child, x=0.0, turn=LEVEL, t=None):
    return Transforms([(t or 0.0, parent, child, (x, 0, 0), turn)], static=t is None)


def scan(t, frame="laser"):
    return RosScan(t, frame, -1.0, 0.5, 0.1, 30.0, RANGES)


class Robot:
    def __init__(self, *fixtures, scanner=ZMQ):
        self.lms, self._scanner = Lms(Config(LocalisationConfig(source="tf"), scanner)), scanner
        self.hear(*fixtures)

    def hear(self, *messages):
        said = []
        for message in messages:
            address = self._scanner.address if isinstance(message, Scan) else ZMQ.endpoint
            said += self.lms.handle(
                message if isinstance(message, Tick) else Received(address, message)
            )
        return said

    def drive(self, times, x=lambda t: t, frames=("laser",)):
        """The poses that it gives, with a tick after each scan."""
        said = []
        for t in times:
            scans = [scan(t, frame) for frame in frames]
            said += self.hear(edge("odom", "base_link", x(t), t=t), *scans, Tick(1e9))
        return [message for message in said if isinstance(message, Pose)]

    @property
    def problems(self):
        return {problem.code: problem.message for problem in self.lms.report().problems}


LOCALISED, MOUNTED = edge("map", "odom", 10), edge("base_link", "laser", 0.3)
TIMES = np.arange(1, 3, 0.1).tolist()


def test_a_scan_waits_for_the_transform_after_it_and_gets_its_pose_and_mount():
    robot = Robot(LOCALISED, edge("base_link", "/laser", 0.3, UPSIDE_DOWN))
    assert robot.hear(edge("odom", "base_link", 1, t=5.0), scan(5.05)) == []
    pose, placed = robot.hear(edge("odom", "base_link", 2, t=5.1))
    assert (pose.t, pose.x, pose.valid) == (5.05, pytest.approx(11.5), True)
    assert (placed.scanner, placed.mount, placed.angle_step) == (
        "laser",
        pytest.approx((0.3, 0, 0)),
        -0.5,
    )
    np.testing.assert_array_equal(placed.distances, [1, np.inf, np.nan, np.inf])


def test_scans_that_come_just_before_tf_are_kept():
    robot = Robot(scan(1.0), Tick(0), MOUNTED, scan(1.1), LOCALISED)
    heard = robot.hear(*(edge("odom", "base_link", t=t) for t in (0.9, 1.2)))
    assert [(pose.t, pose.valid) for pose in heard[::2]] == [(1.0, True), (1.1, True)]
    assert robot.problems == {}


def test_scanners_are_found_by_their_frames_and_a_silent_one_is_named():
    robot = Robot(LOCALISED, MOUNTED, edge("base_link", "rear", -0.3, BACKWARDS))
    robot.drive(TIMES, frames=("laser", "rear"))
    assert robot.problems == {}  # though the stamps are decades behind the ticks
    *_, rear = robot.hear(edge("odom", "base_link", t=3.0), scan(3.0, "rear"))
    assert rear.mount == pytest.approx((-0.3, 0, math.pi))
    robot.drive([t + 3 for t in TIMES])
    assert "'rear'" in robot.problems["no_scans"]


def test_only_so_many_scanners_are_taken():
    frames = [f"laser{number}" for number in range(MAX_SCANNERS + 1)]
    robot = Robot(LOCALISED, *(edge("base_link", frame) for frame in frames))
    assert len(robot.drive([1.0], frames=frames)) == MAX_SCANNERS
    assert frames[-1] in robot.problems["bad_scan"]


@pytest.mark.parametrize(
    ("fixtures", "code", "said"),
    [
        ([LOCALISED], "no_transform", "mount"),
        ([MOUNTED], "no_transform", "ends at `odom`"),
        ([LOCALISED, edge("base_link", "laser", turn=ON_ITS_SIDE)], "tilted", "level"),
        ([MOUNTED, edge("map", "odom", t=500.0)], "old_transform", "`map` to `odom`"),
    ],
)
def test_what_tf_lacks_is_named_and_places_nothing(fixtures, code, said):
    robot = Robot(*fixtures)
    assert not any(pose.valid for pose in robot.drive(TIMES))
    assert list(robot.problems) == [code]
    assert said in robot.problems[code]


def test_under_a_paused_clock_no_scan_is_passed_on_twice():
    robot = Robot(LOCALISED, MOUNTED)
    assert len(robot.drive([1.0] * 20)) == 1
    assert list(robot.problems) == ["no_scans"]


def test_after_a_rewind_the_earlier_run_places_no_scans():
    robot = Robot(LOCALISED, MOUNTED)
    robot.drive(np.arange(1, 4, 0.1).tolist())
    poses = robot.drive([t + 0.05 for t in TIMES], x=lambda _: -5.0)
    assert {round(pose.x, 6) for pose in poses[1:] if pose.valid} == {5.0}


def test_one_wild_stamp_costs_no_other_scan_its_pose():
    robot = Robot(LOCALISED, MOUNTED)
    robot.drive(TIMES)
    robot.hear(scan(1e6))
    later = [t + 2 for t in TIMES]
    assert [pose.t for pose in robot.drive(later) if pose.valid] == later
    assert robot.problems == {}


def test_a_serial_scanner_is_published_before_tf_and_then_placed_by_its_frame_or_mount():
    robot = Robot(scanner=ScannerConfig(mount=(0.5, 0, 0)))
    pose, _ = robot.hear(Scan(1.0, 0.0, 0.1, RANGES))
    assert not pose.valid
    for t, fixtures, x in [(2.0, [LOCALISED], 0.5), (3.0, [MOUNTED], 0.3)]:
        heard = robot.hear(*fixtures, edge("odom", "base_link", t=t), Scan(t, 0.0, 0.1, RANGES))
        assert (heard[0].x, heard[1].mount) == (10, pytest.approx((x, 0, 0)))


def test_a_static_transform_that_goes_live_is_interpolated():
    robot = Robot(LOCALISED, MOUNTED, edge("odom", "base_link", 7))
    assert robot.hear(scan(0.5))[0].x == 17
    assert robot.hear(edge("odom", "base_link", 1, t=1.0), scan(1.5)) == []
    pose, _ = robot.hear(edge("odom", "base_link", 2, t=2.0))
    assert (pose.x, pose.fixed) == (11.5, False)
    assert robot.hear(edge("odom", "base_link", 5), scan(9.0))[0].x == 15


@pytest.mark.parametrize("live", [False, True])
def test_a_frame_takes_the_parent_that_it_was_given_last(live):
    robot = Robot(LOCALISED, edge("base_link", "mast", 1))
    for t, parent, x in [(1.0, "base_link", 0.3), (2.0, "mast", 1.3), (9.0, "base_link", 0.3)]:
        mount = edge(parent, "laser", 0.3, t=t if live else None)
        _, placed = robot.hear(mount, edge("odom", "base_link", t=t), scan(t))
        assert placed.mount[0] == pytest.approx(x)


@pytest.mark.parametrize("from_ros", [False, True])
def test_the_parts_of_a_turn_are_published_as_one_scan(from_ros):
    robot, ranges = (
        Robot(LOCALISED, MOUNTED, edge("odom", "base_link")),
        np.ones(30, "<f4").tobytes(),
    )
    parts = [(1 + n / 40, n % 4 * 0.3, 0.01) for n in range(12)]
    said = robot.hear(
        *(
            RosScan(t, "laser", *x, 0.1, 9, ranges) if from_ros else Scan(t, *x, ranges)
            for t, *x in parts
        )
    )
    assert [len(scan.distances) for scan in said[1::2]] == [30, 90, 120, 120]


def sent_map(cells, frame="map"):
    body = {"frame": frame, "x": 0, "y": 0, "resolution": 0.05, "width": 2, "cells": cells}
    return decode_sent([Scan, Map], [b"map", msgpack.packb(body)])


def test_only_a_map_of_the_models_frame_is_passed_on():
    cells = zlib.compress(np.array([0, 100, -1, 30], np.int8).tobytes())
    (passed,) = Robot().hear(sent_map(cells), sent_map(cells, "upstairs"))
    assert passed.occupied().tolist() == [[False, True], [False, False]]


@pytest.mark.parametrize("size", [None, 0, 3, MAX_MAP_CELLS + 2])
def test_a_damaged_or_oversized_map_is_refused(size):
    assert isinstance(sent_map(b"raw" if size is None else zlib.compress(bytes(size), 1)), Rejected)
