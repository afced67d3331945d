"""Bags whose scans and poses disagree."""

import math

import numpy as np
import pytest

from tests.drivers.recordings.builders import T0, BagBuilder
from trodden.api.replay import Replay
from trodden.drivers.recordings import open_recording
from trodden.drivers.simulation.scene import Post, Scene, Walker, box
from trodden.motion.se2 import SE2
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Tracks

WALKER = Walker.along([(7, -4), (7, 4), (8, 4), (8, -4)], start=1.0)
TIMES = np.arange(0, 14, 0.1)


def driving(t):
    return -3 + 0.4 * t, 0.0, 0.3 * math.sin(t)


def recorded(folder, mount=0.0, rival_period=None):
    scene = Scene(box(-4, -6, 10, 6), [Post((9, 2), 0.2)], [WALKER], driving)
    with BagBuilder(folder) as bag:
        bag.mount(yaw=mount)
        for t in np.arange(0, 14.1, 0.05):
            bag.tf(t, "odom", "base_link", *driving(t))
        for t in np.arange(0.013, 14.1, rival_period) if rival_period else ():
            bag.tf(
                t, "odom", "base_link", *SE2(0.12j * t, 0.03 * t).compose(SE2.of(*driving(t))).xyh
            )
        for t in TIMES:
            bag.scan(t + 0.02, scene.scan(t + 0.02).distances)
    return open_recording(bag.path)


def tracked(replay):
    return [message for message in replay.messages() if isinstance(message, Tracks)]


def is_found(tracks):
    """Whether the walker is where they should be, as seen from the scanner."""
    t = tracks.t - T0
    frame = SE2.of(*tracks.scanner_pose).compose(SE2.of(*driving(t)).inverse())
    gaps = abs(tracks.rows["position"] @ [1, 1j] - frame.apply(complex(*WALKER.position(t))))
    return gaps.min(initial=9) < 0.4


@pytest.mark.parametrize("fault", [{"rival_period": 0.033}, {"rival_period": 0.21}, {"mount": 3}])
def test_every_scan_is_tracked_though_the_poses_are_contradicted(tmp_path, fault):
    replay = Replay(recorded(tmp_path, **fault))
    scans = tracked(replay)
    assert len(scans) == len(TIMES)
    assert np.mean([is_found(tracks) for tracks in scans[20:]]) > 0.95
    assert len({person for tracks in scans for person in tracks.rows["id"]}) == 1
    assert "by the scans alone" in replay.notes()[-1]


def test_a_bag_with_a_wrong_mount_is_tracked_in_its_own_frame_and_not_learnt(tmp_path):
    recording = recorded(tmp_path, mount=-1.0)
    tracked(replay := Replay(recording))
    assert replay.frame == "scans"
    with pytest.raises(TroddenError, match=r"turned by 5\d°.*calibrate"):
        tracked(Replay(recording, for_learning=True))


def test_a_real_robot_that_turns_too_fast_for_its_poses_is_tracked_throughout(shared):
    replay = Replay(open_recording(shared / "data/scans/robots/neato_turns.bag"))
    assert (len(tracked(replay)), replay.frame) == (323, "odom")
