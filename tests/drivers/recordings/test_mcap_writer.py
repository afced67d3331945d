import math
import shutil
from contextlib import closing

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from tests.drivers.recordings.builders import T0
from trodden.drivers.recordings import open_recording
from trodden.drivers.recordings.mcap_writer import Recorder
from trodden.runtime.protocol.messages import Pose, Scan

RANGES = np.array([1, np.inf, np.nan, 79.5, 0.01], "<f4").tobytes()


def scan(t):
    return Scan(T0 + t, 1.5, -0.25, RANGES)


def record(path, messages, fixed=False):
    with closing(Recorder(path, "warehouse", (1.0, 0.0, 0.5), fixed)) as recorder:
        for message in messages:
            recorder.write(message)
    return path


def test_scans_come_back_as_they_were_and_poses_at_the_mount(tmp_path):
    poses = [Pose(T0 + t, t, 2, math.pi / 2, valid=t != 3) for t in range(6)]
    scans = [scan(t + 0.5) for t in range(5)]
    path = record(tmp_path / "run.mcap", sorted(poses + scans, key=lambda message: message.t))
    recording = open_recording(path)
    placed, read = zip(*recording.sweeps(), strict=True)
    assert (recording.frame, list(read)) == ("warehouse", scans)
    assert [pose.valid for pose in placed] == [True, True, False, False, True]
    assert (placed[1].x, placed[1].y, placed[1].heading) == pytest.approx((1.5, 3, 2.0708), 1e-4)
    assert list(tmp_path.iterdir()) == [path]
    with AnyReader([path]) as reader:
        assert reader.topics["/scan"].msgcount == 5


def test_a_fixed_pose_holds_for_every_scan(tmp_path):
    messages = [scan(0), Pose(T0 + 1, 5, 0, 0, fixed=True), scan(60)]
    sweeps = open_recording(record(tmp_path / "run", messages, fixed=True)).sweeps()
    assert [(pose.x, pose.fixed) for pose, _ in sweeps] == [(6, True)] * 2


def test_scans_with_no_pose_do_not_pass_for_still(tmp_path):
    [(pose, _)] = open_recording(record(tmp_path / "run.mcap", [scan(0)])).sweeps()
    assert not pose.valid


def test_a_killed_recorder_loses_only_its_last_seconds(tmp_path):
    with closing(Recorder(tmp_path / "run.mcap", "map", (0, 0, 0), fixed=True)) as recorder:
        for t in range(100):
            recorder.write(scan(t / 10))
        recording = open_recording(shutil.copy(tmp_path / "run.mcap", tmp_path / "killed.mcap"))
    assert len(list(recording.sweeps())) >= 80
    assert "cut off" in recording.notes[0]


def test_no_scans_leave_no_file(tmp_path):
    assert not record(tmp_path / "run.mcap", [Pose(T0, 0, 0, 0), scan(-2 * T0)]).exists()
