import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.drivers.recordings.builders import T0, BagBuilder
from trodden.drivers.recordings import BagOptions, open_recording
from trodden.runtime.errors import TroddenError


def read(bag, **options):
    recording = open_recording(bag.path, BagOptions(**options))
    poses, scans = zip(*recording.placed_scans(), strict=True)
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


def test_a_bag_without_tf_has_a_frame_of_its_own(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.scan(1, at=10**7)
    recording, [pose], _ = read(bag)
    assert (recording.frame, pose.t, pose.fixed, pose.valid) == ("laser", T0 + 1, True, True)
    assert recording.own_frame
    assert "from the scans" in recording.notes[0]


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
    assert [pose.valid for pose in poses] == [False] * 38 + [True] * 61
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
    assert [read(bag, topics=(topic,))[1][0].x for topic in ("/a/scan", "b/scan")] == [0, 1]
    recording, _, scans = read(bag)
    assert [scan.scanner for scan in scans] == ["/a/scan"]
    assert "/b/scan" in recording.notes[0]
    with pytest.raises(TroddenError, match=r"on /scan; .*--topic from /a/scan .*, /b/scan"):
        read(bag, topics=("/scan",))


def test_unusable_ranges_are_not_obstacles(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.scan(0, [5, 0, 30, 31, math.inf, math.nan, 0.05, -1, -math.inf])
        bag.scan(1, [])
    _, _, [scan] = read(bag)
    np.testing.assert_equal(scan.distances, [5] + [math.inf] * 5 + [math.nan] * 3)


def test_bags_without_scans_or_a_clock_are_refused(tmp_path):
    with BagBuilder(tmp_path, "bag") as bag:
        bag.mount()
    with pytest.raises(TroddenError, match="holds no LaserScan"):
        read(bag)
    with BagBuilder(tmp_path) as bag:
        for _ in range(10):
            bag.scan(0)
    with pytest.raises(TroddenError, match="time stands still"):
        read(bag)


def test_every_real_recording_is_read_or_refused_with_the_cause(shared):
    refused = {}
    for path in (shared / "data" / "scans").iterdir():
        try:
            poses = [pose for pose, _ in open_recording(path).placed_scans()]
        except TroddenError as error:
            refused[path.name] = str(error)
        else:
            assert len(poses) > 50
            assert all(pose.valid for pose in poses)
    assert set(refused) == {"csail_no_clock.log.gz", "legs_LICENSE", "olin_map"}
    assert "time stands still" in refused["csail_no_clock.log.gz"]


@pytest.mark.parametrize(("stated", "used"), [(0.02, 0.02), (0.1, 0), (-0.02, 0), (math.nan, 0)])
def test_only_a_plausible_time_between_beams_is_passed_on(tmp_path, stated, used):
    with BagBuilder(tmp_path) as bag:
        for t in np.arange(0, 1, 0.1):
            bag.scan(t, time_increment=stated)
    scan = read(bag)[2][0]
    assert (scan.beam_period, scan.stamped_at_start) == (approx(used), True)


@pytest.mark.parametrize("kind", ["bag", "mcap"])
@pytest.mark.parametrize("in_tf", [False, True])
def test_an_odometry_topic_is_used_where_tf_does_not_move_the_robot(tmp_path, kind, in_tf):
    with BagBuilder(tmp_path, kind) as bag:
        bag.mount(0.5)
        drive(bag, [0, 1] * in_tf)
        for t in (0, 1):
            bag.odometry(t, 9, topic="/ground_truth")
            bag.odometry(t, 2 * t)
        bag.scan(0.5)
    recording, [pose], _ = read(bag)
    assert (recording.frame, recording.drifts, pose.x) == ("odom", True, 1 if in_tf else 1.5)
    assert ("/odom" in recording.notes[0]) != in_tf


def test_a_scanner_that_tf_lacks_is_in_its_own_frame_until_it_is_mounted(tmp_path):
    with BagBuilder(tmp_path) as bag:
        drive(bag, [0, 1])
        bag.scan(0.5)
    recording, [pose], _ = read(bag)
    assert (recording.frame, recording.own_frame, pose.fixed) == ("laser", True, True)
    assert "--mount" in recording.notes[0]
    recording, poses, _ = read(bag, mounts=((0.25, 1, 2),))
    assert (recording.frame, recording.own_frame) == ("odom", False)
    assert places(poses)[0] == approx([0.75, 1, 2])


def test_a_mount_replaces_the_one_in_tf_but_keeps_it_upside_down(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount(5, 5, roll=math.pi)
        drive(bag, [0, 1])
        for t in (0.5, 9):
            bag.scan(t)
    _, poses, scans = read(bag, mounts=((0.25, 1, 2),))
    assert places(poses)[0] == approx([0.75, 1, 2])
    assert not poses[1].valid
    assert all(scan.angle_step < 0 for scan in scans)


def test_of_two_parents_the_one_that_leads_to_the_ground_is_used(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        bag.tf(0, "base_footprint", "base_link")
        drive(bag, [0, 1])
        bag.scan(0.5)
    recording, [pose], _ = read(bag)
    assert (recording.frame, pose.x) == ("odom", 0.5)
    assert "`base_link` more than one parent" in recording.notes[0]


def test_two_parents_that_keep_taking_turns_do_not_flip_the_pose(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        for t in np.arange(0, 4, 0.25):
            drive(bag, [t])
            bag.tf(t, "base_footprint", "base_link", at=t + 0.05)
            bag.scan(t + 0.125)
    assert places(read(bag)[1])[:-1, 0] == approx(np.arange(0.125, 3.75, 0.25))


@pytest.mark.parametrize("parent", ["base_link", "mast"])
@pytest.mark.parametrize(
    "topics", [("/tf_static", "/tf"), ("/tf", "/tf_static"), ("/tf_static",) * 2, ("/tf",) * 2]
)
def test_a_later_transform_replaces_one_of_another_kind_or_parent(tmp_path, topics, parent):
    with BagBuilder(tmp_path) as bag:
        bag.mount(frame="mast")
        for t in range(10):
            drive(bag, [t])
            if t in (0, 5) or topics[t >= 5] == "/tf":
                edge = (parent, "laser", 0, 2) if t >= 5 else ("base_link", "laser", 0, 1)
                bag.tf(t, *edge, topic=topics[t >= 5], at=t + 0.01)
            bag.scan(t, at=t + 0.02)
    assert places(read(bag)[1])[:, :2] == approx(np.array([range(10), [1] * 5 + [2] * 5]).T)


@pytest.mark.parametrize(("tf_clock", "scan_clock"), [(-96 * 86400, 0), (8, 0), (0, -3600)])
def test_streams_on_different_clocks_are_matched_by_the_bags_times(tmp_path, tf_clock, scan_clock):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        for t in range(30):
            bag.tf(t + tf_clock, "odom", "base_link", x=t, at=t)
        for t in range(29):
            bag.scan(t + 0.5 + scan_clock, at=t + 0.5)
    recording, poses, scans = read(bag)
    assert scans[0].t == T0 + 0.5 + scan_clock
    assert places(poses)[:, 0] == approx(np.arange(29) + 0.5)
    assert "another clock" in recording.notes[0]


def test_scans_that_were_only_recorded_late_keep_their_stamps(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        drive(bag, range(30))
        for t in range(29):
            bag.scan(t + 0.5, at=t + 12)
    assert places(read(bag)[1])[:, 0] == approx(np.arange(29) + 0.5)


def test_poses_that_place_no_scan_are_done_without(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        drive(bag, [0, 1])
        bag.scan(50)
    recording, [pose], _ = read(bag)
    assert (recording.own_frame, recording.drifts, pose.fixed) == (True, False, True)


def test_scans_with_no_stamps_take_the_bags_times(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        drive(bag, range(5))
        for t in range(4):
            bag.scan(-T0, at=t + 0.5)
    recording, poses, scans = read(bag)
    assert [scan.t - T0 for scan in scans] == [pose.x for pose in poses] == [0.5, 1.5, 2.5, 3.5]
    assert "bag's own times" in recording.notes[0]


@pytest.mark.parametrize("wild", [1 - T0, 86400])
def test_a_wild_stamp_costs_no_other_scan_its_pose(tmp_path, wild):
    times = np.arange(0, 30, 0.25)
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        for t in range(31):
            bag.tf(t, "odom", "base_link", x=t, at=t + 1)
        for t in times:
            bag.scan(wild if t == 5 else t, at=t)
    assert [pose.x for pose in read(bag)[1] if pose.valid] == approx(times[times != 5])


def test_only_tf_and_tf_static_count(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        drive(bag, [0, 1])
        drive(bag, [0.4, 0.6], y=7, topic="/tf_ground_truth")
        bag.scan(0.5)
    assert read(bag)[1][0].y == 0


def test_an_old_index_that_overstates_its_size_loses_no_scan(shared):
    recording = open_recording(shared / "data/scans/robots/hokuyo_no_poses.bag")
    assert len(list(recording.placed_scans())) == 360
    assert not any("damaged" in note for note in recording.notes)


def test_stamps_that_are_only_repeated_are_kept(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        for t in np.arange(0, 3, 0.125):
            for repeat in range(5):
                bag.tf(t, "map", "base_link", x=t, at=t + 0.05 + repeat / 100)
                bag.scan(t, [1 + repeat], at=t + repeat / 100)
    recording, poses, scans = read(bag)
    assert [pose.x for pose in poses] == approx(np.arange(0, 3, 0.125))
    assert ({scan.distances[0] for scan in scans}, recording.notes) == ({1}, [])


def test_scans_that_lack_a_stamp_join_the_clock_of_the_others(tmp_path):
    with BagBuilder(tmp_path) as bag:
        for t in range(10):
            bag.scan(t if t > 3 else -T0, at=t + 1000)
    assert [scan.t - T0 for scan in read(bag)[2]] == list(range(10))


def test_a_frame_of_any_name_that_tf_moves_the_robot_in_outranks_an_odometry_topic(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        for t in (0, 1):
            bag.tf(t, "world", "base_link", x=t)
            bag.odometry(t, 9 * t)
        bag.scan(0.5)
    recording, [pose], _ = read(bag)
    assert (recording.frame, pose.x, recording.notes) == ("world", 0.5, [])


def test_calibration_takes_the_robots_own_odometry(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount(0.3, 0.2)
        bag.tf(0, "map", "odom", 7, 7)
        drive(bag, [0, 1])
        bag.scan(0.5)
    assert places(read(bag, for_calibration=True)[1])[0] == approx([0.5, 0, 0])
