import math
import shutil
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import astuple
from rosbags.highlevel import AnyReader

from tests.drivers.recordings.builders import T0
from trodden.drivers.bags.mcap_writer import Recorder
from trodden.drivers.recordings import open_recording
from trodden.runtime.protocol.messages import Pose, Scan

RANGES = np.array([1, np.inf, np.nan, 79.5, 0.01], "<f4").tobytes()


def scan(t, scanner="", mount=(1.0, 0.0, 0.5), beam_period=0.0):
    return Scan(T0 + t, 1.5, -0.25, RANGES, scanner, beam_period, mount)


def record(path, messages, poses="measured", scanners=()):
    with closing(Recorder(path, "warehouse", poses, scanners)) as recorder:
        for message in messages:
            recorder.write(message)
    return path


def test_scans_come_back_as_they_were_and_poses_at_the_mount(tmp_path):
    poses = [Pose(T0 + t, t, 2, math.pi / 2, valid=t != 3) for t in range(6)]
    scans = [scan(t + 0.5) for t in range(5)]
    path = record(tmp_path / "run.mcap", sorted(poses + scans, key=lambda message: message.t))
    recording = open_recording(path)
    placed, read = zip(*recording.placed_scans(), strict=True)
    assert recording.frame == "warehouse"
    assert [astuple(x)[:4] for x in read] == [astuple(x)[:4] for x in scans]
    assert [pose.valid for pose in placed] == [True, True, False, False, True]
    assert (placed[1].x, placed[1].y, placed[1].heading) == pytest.approx((1.5, 3, 2.0708), 1e-4)
    assert list(tmp_path.iterdir()) == [path]
    with AnyReader([path]) as reader:
        assert reader.topics["/scan"].msgcount == 5
        [latched] = reader.topics["/tf_static"].connections[0].ext.offered_qos_profiles
        assert latched.durability.name == "TRANSIENT_LOCAL"
        tf = reader.messages(reader.topics["/tf"].connections)
        entries = [reader.deserialize(data, c.msgtype).transforms[0] for c, _, data in tf]
    assert [entry.transform.translation.x for entry in entries] == [0, 1, 2, 4, 5]


def test_each_scanner_keeps_its_mount_and_is_stamped_at_its_first_beam(tmp_path):
    scans = [scan(1, "rear", (-1, 0, 2), beam_period=0.125), scan(2, "front", (1, 0, 0))]
    path = record(tmp_path / "run.mcap", scans, "none", ["front", "rear"])
    recording = open_recording(path)
    (pose, rear), (_, front) = recording.placed_scans()
    assert (recording.own_frame, pose.x, pose.fixed) == (True, 1, True)
    assert (rear.t - T0, rear.beam_period, rear.mount) == (0.75, 0.125, pytest.approx((-2, 0, 2)))
    assert (front.t - T0, front.scanner, front.mount) == (2, "/scan", (0, 0, 0))


def test_a_fixed_pose_holds_for_every_scan(tmp_path):
    messages = [scan(0), Pose(T0 + 1, 5, 0, 0, fixed=True), scan(60)]
    placed = open_recording(record(tmp_path / "run", messages, "fixed")).placed_scans()
    assert [(pose.x, pose.fixed) for pose, _ in placed] == [(6, True)] * 2


def test_scans_with_no_pose_do_not_pass_for_still(tmp_path):
    [(pose, _)] = open_recording(record(tmp_path / "run.mcap", [scan(0)])).placed_scans()
    assert not pose.valid


def test_a_killed_recorder_loses_only_its_last_seconds(tmp_path):
    with closing(Recorder(tmp_path / "run.mcap", "map", "fixed")) as recorder:
        for t in range(100):
            recorder.write(scan(t / 10))
        recording = open_recording(shutil.copy(tmp_path / "run.mcap", tmp_path / "killed.mcap"))
    assert len(list(recording.placed_scans())) >= 80
    assert "cut off" in recording.notes[0]


def test_no_scans_leave_no_file(tmp_path):
    assert not record(tmp_path / "run.mcap", [Pose(T0, 0, 0, 0), scan(-2 * T0)]).exists()


def test_a_recording_is_for_its_owner_alone(tmp_path):
    assert record(tmp_path / "run.mcap", [scan(0)]).stat().st_mode & 0o777 == 0o600
