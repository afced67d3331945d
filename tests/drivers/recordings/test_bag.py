import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.drivers.recordings.builders import T0, BagBuilder
from trodden.drivers.recordings import BagOptions, open_recording
from trodden.runtime.errors import TroddenError


def read(bag, **options):
    recording = open_recording(bag.path, BagOptions(**options))
    poses, scans = zip(*recording.sweeps(), strict=True)
    return recording, poses, scans


def places(poses):
    return np.array([(pose.x, pose.y, pose.heading) for pose in poses])


def drive(bag, times, **keywords):
    for t in times:
        bag.tf(t, "odom", "base_link", x=t, **keywords)


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap"])
def test_the_chain_is_interpolated_to_each_stamp(tmp_path, kind):
    times = np.arange(0.05, 8, 0.1)
    with BagBuilder(tmp_path, kind) as bag:
        bag.mount(0.5, 0, yaw=0.25)
        for t in np.arange(0, 8.1, 0.4):
            bag.tf(t, "/map", "odom", x=10, yaw=math.pi / 2, at=t + 1)
            bag.tf(t, "/odom", "/base_link", x=t, yaw=0.9 * t, at=t + 1)
        for t in times:  # after all of tf in the file, but recorded before it
            bag.scan(t, frame="/laser")
    recording, poses, scans = read(bag)
    x, y, heading = places(poses).T
    turn = math.pi / 2 + 0.9 * times
    assert (recording.frame, recording.drifts, recording.notes) == ("map", False, [])
    assert [scan.t - T0 for scan in scans] == approx(times, abs=1e-6)
    assert x == approx(10 + 0.5 * np.cos(turn), abs=1e-5)
    assert y == approx(times + 0.5 * np.sin(turn), abs=1e-5)
    assert np.exp(1j * heading) == approx(np.exp(1j * (turn + 0.25)), abs=1e-5)


@pytest.mark.parametrize("offset", [0, -0.25])
def test_a_scan_is_placed_at_its_stamp_plus_any_offset(tmp_path, offset):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        drive(bag, [0, 1])
        bag.scan(0.5, time_increment=0.1)
    _, [pose], [scan] = read(bag, time_offset=offset)
    assert (pose.t - T0, scan.t - T0, pose.x) == (0.5 + offset,) * 3


def test_odometry_is_used_with_a_note_and_options_override(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount(0.5)
        drive(bag, [0, 1])
        bag.scan(0.25)
    recording, [pose], _ = read(bag)
    assert (recording.frame, recording.drifts, pose.x, pose.fixed) == ("odom", True, 0.75, False)
    assert "drifts" in recording.notes[0]
    recording, [pose], _ = read(bag, still=True)
    assert (recording.frame, pose.x, pose.fixed) == ("laser", 0, True)
    assert read(bag, fixed_frame="/base_link")[1][0].x == 0.5
    assert read(bag, scanner_frame="base_link")[1][0].x == 0.25
    with pytest.raises(TroddenError, match="from laser, base_link, odom"):
        read(bag, fixed_frame="map")


def test_a_map_on_another_branch_is_found(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.tf(0, "earth", "map", 1, 0, yaw=math.pi / 2)
        bag.tf(0, "earth", "laser", 3, 0)
        bag.scan(9)
    recording, poses, _ = read(bag)
    assert recording.frame == "map"
    assert places(poses)[0] == approx([0, -2, -math.pi / 2])


def test_a_bag_without_tf_is_still(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.scan(1, at=10**7)
    recording, [pose], _ = read(bag)
    assert (recording.frame, pose.t, pose.fixed, pose.valid) == ("laser", T0 + 1, True, True)
    assert "still" in recording.notes[0]


def test_a_flipped_scanner_negates_the_angles(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount(yaw=0.5, roll=math.pi)
        bag.scan(0, angle_min=-1.0, angle_increment=0.25)
    _, [pose], [scan] = read(bag)
    assert (pose.heading, scan.angle_min, scan.angle_step) == approx((0.5, 1, -0.25))


def test_a_scanner_on_its_side_is_not_placed(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount(roll=math.pi / 2)
        bag.scan(0)
    assert not read(bag)[1][0].valid


def test_scans_far_from_any_pose_are_not_placed(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        drive(bag, [1, 2, 6, 7])
        for t in (0, 1.5, 4, 6.5, 9):
            bag.scan(t)
    recording, poses, _ = read(bag)
    assert [pose.valid for pose in poses] == [False, True, False, True, False]
    assert "3 of 5 scans" in recording.notes[-1]


def test_a_late_localiser_is_found_and_its_corrections_hold(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        drive(bag, range(100))
        for t, y in [(40, 1), (41, 11), (70, 11.1)]:
            bag.tf(t, "map", "odom", y=y)
        for t in range(99):
            bag.scan(t + 0.5)
    recording, poses, _ = read(bag)
    assert recording.frame == "map"
    assert [pose.valid for pose in poses] == [False] * 40 + [True] * 59
    assert places(poses[40:])[:, 1] == approx([1] + [11] * 29 + [11.1] * 29)


def test_a_clock_that_steps_back_keeps_each_scan_with_its_own_poses(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        for at in range(60):
            bag.tf(at % 30, "odom", "base_link", x=at, at=at)
            bag.scan(at % 30, at=at + 0.01)
    assert places(read(bag)[1])[:, 0] == approx(range(60))


def test_robots_that_share_a_bag_keep_their_own_tf(tmp_path):
    with BagBuilder(tmp_path) as bag:
        for x, robot in enumerate("ab"):
            bag.tf(0, "map", "laser", x=x, topic=f"/{robot}/tf")
            bag.scan(0, topic=f"/{robot}/scan")
    assert [read(bag, topic=topic)[1][0].x for topic in ("/a/scan", "b/scan")] == [0, 1]
    with pytest.raises(TroddenError, match=r"several.*--topic from /a/scan .*, /b/scan"):
        read(bag)
    with pytest.raises(TroddenError, match="no LaserScan on /scan"):
        read(bag, topic="/scan")


def test_unusable_ranges_are_not_obstacles(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.scan(0, [5, 0, 30, 31, math.inf, math.nan, 0.05, -1, -math.inf])
        bag.scan(1, [])
    _, _, [scan] = read(bag)
    np.testing.assert_equal(scan.distances, [5] + [math.inf] * 4 + [math.nan] * 4)


def test_bags_without_scans_or_a_clock_are_refused(tmp_path):
    with BagBuilder(tmp_path, "bag") as bag:
        bag.mount()
    with pytest.raises(TroddenError, match="holds no LaserScan"):
        read(bag)
    with BagBuilder(tmp_path) as bag:
        for at in range(10):
            bag.scan(0, at=at)
    with pytest.raises(TroddenError, match="time stands still"):
        read(bag)


def test_every_real_recording_is_read_or_refused_with_the_cause(shared):
    refused = {}
    for path in (shared / "data" / "scans").iterdir():
        try:
            poses = [pose for pose, _ in open_recording(path).sweeps()]
        except TroddenError as error:
            refused[path.name] = str(error)
        else:
            assert len(poses) > 50
            assert all(pose.valid for pose in poses)
    assert set(refused) == {"csail_no_clock.log.gz", "legs_LICENSE", "olin_map", "robots"}
    assert "time stands still" in refused["csail_no_clock.log.gz"]
