import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.drivers.recordings.builders import T0, BagBuilder
from tests.drivers.recordings.test_bag import drive, places, read
from trodden.drivers.recordings import open_recording
from trodden.drivers.simulation.scene import Beams, Scene, box
from trodden.drivers.tf import tf
from trodden.drivers.tf.placing import Placer
from trodden.drivers.tf.transform import Transform
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Scan

TIMES = np.arange(0, 4, 0.25)


def names(scans):
    return sorted({scan.scanner for scan in scans})


@pytest.mark.parametrize("rear_topic", ["/scan", "/rear"])
@pytest.mark.parametrize("roll", [0, math.pi])
def test_every_scanner_is_read_in_time_order_and_placed_on_the_first(tmp_path, rear_topic, roll):
    with BagBuilder(tmp_path) as bag:
        bag.mount(0.3, 0, frame="front", roll=roll)
        bag.mount(-0.3, 0.1, frame="rear", yaw=2)
        drive(bag, range(6))
        for t in TIMES:
            bag.scan(t, frame="front")
            bag.scan(t + 0.125, frame="rear", topic=rear_topic, at=t + 0.6)
    _, poses, scans = read(bag)
    times = np.arange(0, 4, 0.125)
    assert [scan.t - T0 for scan in scans] == [pose.t - T0 for pose in poses] == list(times)
    assert places(poses)[:, 0] == approx(times + 0.3)
    assert len(names(scans)) == 2
    assert (scans[0].mount, scans[0].angle_step < 0) == ((0, 0, 0), roll > 0)
    assert (scans[1].mount, scans[1].angle_step < 0) == (approx((-0.6, 0.1, 2)), False)


def test_one_topic_of_a_scanner_that_has_two_is_used(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.scan(0, topic="/filtered")
        bag.scan(0.1)
    assert names(read(bag)[2]) == ["/scan"]
    assert names(read(bag, topics=("filtered",))[2]) == ["/filtered"]


def test_scanners_that_nothing_relates_need_their_mounts(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.scan(0, topic="/rear", frame="rear")
        bag.scan(0.1, topic="/front", frame="front")
    recording, _, scans = read(bag)
    assert names(scans) == ["/front"]
    assert "--mount" in recording.notes[0]
    topics, mounts = ("/rear", "/front"), ((-1, 0, math.pi / 2), (1, 0, 0))
    recording, poses, scans = read(bag, topics=topics, mounts=mounts)
    assert recording.own_frame
    assert places(poses) == approx(np.array([mounts[0]] * 2))
    assert scans[1].mount == approx((0, -2, -math.pi / 2))
    with pytest.raises(TroddenError, match="--mount for each"):
        read(bag, topics=topics)
    with pytest.raises(TroddenError, match="once for each of /rear, /front"):
        read(bag, topics=topics, mounts=mounts[:1])


def test_another_robot_in_the_same_map_is_left_out(tmp_path):
    with BagBuilder(tmp_path) as bag:
        for robot in "ab":
            for t in (0, 1):
                bag.tf(t, "map", f"{robot}/laser", x=t)
            bag.scan(0.5, topic=f"/{robot}/scan", frame=f"{robot}/laser")
    assert names(read(bag)[2]) == ["/a/scan"]


@pytest.mark.parametrize("in_tf", [["near"], ["far"], ["near", "far"]])
def test_later_echoes_are_left_out(tmp_path, in_tf):
    with BagBuilder(tmp_path) as bag:
        for frame in in_tf:
            bag.mount(0.5, frame=frame)
        drive(bag, range(5))
        for t in TIMES:
            bag.scan(t, [1, 2, 3], frame="near")
            bag.scan(t, [0, 5, 0], frame="far")
    _, poses, scans = read(bag)
    assert [list(scan.distances) for scan in scans] == [[1, 2, 3]] * len(TIMES)
    assert places(poses)[:, 0] == approx(TIMES + 0.5)


def test_two_scanners_that_share_their_stamps_are_not_echoes(tmp_path):
    with BagBuilder(tmp_path) as bag:
        for x, frame in enumerate(("left", "right")):
            bag.mount(x, frame=frame)
            bag.scan(0, frame=frame)
    assert names(read(bag)[2]) == ["/scan:left", "/scan:right"]


@pytest.mark.parametrize("noise", [0.01, 0.002, 0.0])
@pytest.mark.parametrize("third", ["merged", "merged at the front", "real"])
def test_a_scan_that_merges_the_others_is_left_out_but_a_third_scanner_is_not(
    tmp_path, third, noise
):
    beams = Beams(720, -math.pi, math.tau / 720, noise=noise)
    mounts = {"front": 0.4, "rear": -0.4, "top": 0.4 if "front" in third else 0.0}
    with BagBuilder(tmp_path) as bag:
        for frame, x in mounts.items():
            bag.mount(x, frame=frame)
        for t in TIMES:
            seen = {
                frame: Scene(box(-5, -4, 6, 3), [], [], (x, 0, 0), beams, seed).scan(t).distances
                for seed, (frame, x) in enumerate(mounts.items())
            }
            seen["front"][abs(beams.angles) > 2.3] = seen["rear"][abs(beams.angles) < 0.8] = 99
            if third != "real":
                seen["top"][:] = math.inf
                for frame in ("front", "rear"):
                    points = mounts[frame] - mounts["top"] + seen[frame] * np.exp(1j * beams.angles)
                    bins = ((np.angle(points) + math.pi) / beams.angle_step).astype(int) % 720
                    np.minimum.at(seen["top"], bins, abs(points))
            for frame, ranges in seen.items():
                topic, late = ("/scan", 0.1) if frame == "top" else (f"/{frame}", 0)
                angles = {"angle_min": beams.angle_min, "angle_increment": beams.angle_step}
                bag.scan(t + late, ranges, topic=topic, frame=frame, **angles)
    assert names(read(bag)[2]) == ["/front", "/rear"] + ["/scan"] * (third == "real")


@pytest.mark.parametrize("stamps", [12, 1])
def test_partial_scans_are_read_as_whole_ones(tmp_path, stamps):
    ranges = np.linspace(1, 9, 360, dtype="<f4")
    with BagBuilder(tmp_path) as bag:
        for t in TIMES:
            for n, part in enumerate(np.split(ranges, 12)):
                angles = {"angle_min": math.radians(30 * n), "angle_increment": math.radians(1)}
                bag.scan(t + n % stamps / 48, part, at=t + n / 48, **angles)
    whole = read(bag)[2][2:]
    assert [(scan.t - T0, scan.ranges) for scan in whole] == [
        (t, ranges.tobytes()) for t in TIMES[1:]
    ]


def test_a_live_stream_is_placed_with_no_knowledge_of_what_is_to_come():
    placer = Placer(tf.Tree(), "odom", "base_link", patience=0.5)
    assert not placer.add_scan(Scan(1.5, 0, 1, b""), "laser")
    mount = tf.StampedTransform(0, "base_link", "laser", Transform.level(0.5, 0, 1))
    assert not placer.add_transform(mount, static=True)
    assert not placer.add_transform(
        tf.StampedTransform(1, "odom", "base_link", Transform.level(1, 0, 0))
    )
    [(pose, scan)] = placer.add_transform(tf.StampedTransform(2, "odom", "base_link", Transform()))
    assert (pose.x, pose.fixed, scan.mount) == (0.5, False, approx((0.5, 0, 1)))
    late = [pair for t in (3, 4, 5) for pair in placer.add_scan(Scan(t, 0, 1, b""), "laser")]
    assert [(pose.t, pose.valid) for pose, _ in late] == [(3, False)]


@pytest.mark.parametrize(
    ("name", "topic", "frame"),
    [
        ("neato_follows.db3", "/scan", "odom"),
        ("two_hokuyos.bag", "/front_scan", "front_scanner"),
        ("depth_camera.bag", "/scan", "camera_depth_frame"),
    ],
)
def test_real_robots_need_no_options(shared, name, topic, frame):
    recording = open_recording(shared / "data/scans/robots" / name)
    poses, scans = zip(*recording.placed_scans(), strict=True)
    assert (names(scans), recording.frame) == ([topic], frame)
    assert np.mean([pose.valid for pose in poses]) > 0.98
