import gzip
import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.drivers.recordings.builders import T0, flaser, robotlaser
from trodden.drivers.recordings import open_recording
from trodden.runtime.errors import TroddenError


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "run.log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        recording = open_recording(path)
        return list(recording.placed_scans()), recording.notes

    return read


@pytest.mark.parametrize(
    ("beams", "first", "step"),
    [
        (180, -90, 1),
        (181, -90, 1),
        (360, -90, 0.5),
        (361, -90, 0.5),
        (401, -50, 0.25),
        (91, -90, 2),
    ],
)
def test_flaser_angles_follow_from_the_beam_count(read, beams, first, step):
    [(pose, scan)], _ = read(flaser(T0, [2.5] * beams, (1, 2, 0.3)))
    assert (pose.t, pose.x, pose.y, pose.heading, scan.t) == (T0, 1, 2, 0.3, T0)
    assert np.degrees([scan.angle_min, scan.angle_step]) == approx([first, step])


def test_robotlaser_states_its_angles_and_maximum(read):
    [(pose, scan)], _ = read(robotlaser(T0, [3, 49, 50, 81.83], (1, 2, 0.3), remissions=[7, 7]))
    assert (pose.x, pose.y, pose.heading) == (1, 2, 0.3)
    assert (scan.t, scan.angle_min, scan.angle_step) == (T0, -1, 0.01)
    assert scan.distances.tolist() == [3, 49, math.inf, math.inf]


def test_ranges_may_be_spelt_any_way(read):
    [(_, scan)], _ = read(robotlaser(1, [".5", "02.", "1e+01", "-nan"]))
    np.testing.assert_equal(scan.distances, [0.5, 2, 10, math.nan])


def test_codes_and_a_stated_maximum_are_no_echo(read):
    line = flaser(1, [60, 81.8, 81.83, 81.91, 0])
    placed, _ = read(line + "PARAM robot_front_laser_max 50 0 host 0\n" + line)
    assert placed[0][1].distances.tolist() == [60] + [math.inf] * 4
    assert np.isinf(placed[1][1].distances).all()


@pytest.mark.parametrize("kinds", [(flaser, robotlaser), (robotlaser, flaser)])
def test_a_scan_written_both_ways_comes_once(read, kinds):
    placed, _ = read("".join(kind(t, [1, 2]) for t in range(20) for kind in kinds))
    assert [(scan.t, scan.angle_min) for _, scan in placed] == [(t, -1) for t in range(20)]


def test_a_log_may_change_kind(read):
    placed, _ = read("".join((flaser if t < 10 else robotlaser)(t, [1, 2]) for t in range(30)))
    assert [scan.t for _, scan in placed][-10:] == list(range(20, 30))


def test_stamps_pass_through_in_the_order_of_the_file(read):
    stamps = [1.0, 1.2, 1.1, 1.1, 1.3]
    placed, notes = read("".join(flaser(t, [1, 2]) for t in stamps))
    assert ([scan.t for _, scan in placed], notes) == (stamps, [])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_log_gives_what_it_has(read, pack):
    ranges = np.random.default_rng(0).uniform(1, 9, (100, 181))
    data = pack("".join(flaser(t, row) for t, row in enumerate(ranges)).encode())
    placed, notes = read(data[: len(data) // 2 + 99])
    assert 48 <= len(placed) <= 51
    assert [scan.t for _, scan in placed] == list(range(len(placed)))
    assert ["cut off" in note for note in notes] == [True]


def test_no_cut_of_a_line_is_misread(read):
    first, last = robotlaser(1, [1, 2], (1, 0, 0)), robotlaser(22.5, [3, 4], (5, 6, 0.7))
    whole, _ = read(first + last)
    for end in range(len(last)):
        assert read(first + last[:end])[0] in (whole, whole[:1])


@pytest.mark.parametrize("bad", ["FLASER", "FLASER x", flaser(math.nan, [1]), flaser(2, [])])
def test_a_damaged_line_is_named_and_skipped(read, bad):
    placed, [note] = read(flaser(1, [1, 2]) + bad.strip() + "\n" + flaser(3, [1, 2]))
    assert [scan.t for _, scan in placed] == [1, 3]
    assert "line 2" in note


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (flaser(5, [1, 2]) * 20, "time stands still"),
        ("", "holds no scan"),
        (bytes(range(256)) * 9, "holds no scan"),
        ("x" * 2_000_000, "line 1: over 1,000,000 characters"),
        (b"\x1f\x8b" + b"\xff" * 99, "gzip data are damaged"),
    ],
    ids=["no clock", "empty", "binary", "endless line", "bad gzip"],
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(TroddenError, match=cause):
        read(content)


def rawlaser(t, ranges, maximum=50):
    beams = " ".join(map(str, ranges))
    return f"RAWLASER1 0 -1.0 2.0 0.01 {maximum} 0.1 0 {len(ranges)} {beams} 0 {t} host 0.5\n"


def test_lines_with_no_pose_are_read_only_if_there_are_no_others(read):
    [(pose, scan)], [note] = read(rawlaser(7, [1, 2]))
    assert (pose.fixed, scan.t, scan.angle_min, list(scan.distances)) == (True, 7, -1, [1, 2])
    assert "no poses" in note
    [(pose, _)], _ = read(rawlaser(7, [1, 2]) * 9 + flaser(7, [1, 2], (3, 0, 0)))
    assert (pose.x, pose.fixed) == (3, False)


@pytest.mark.parametrize(("maximum", "code"), [(8.19, 8.183), (16.38, 16.375), (32.767, 32.759)])
def test_codes_in_millimetres_are_no_echo(read, maximum, code):
    ranges = [round(code + step, 3) for step in (-0.001, 0, 0.004)]
    [(_, scan)], _ = read(rawlaser(1, ranges, maximum))
    assert list(np.isinf(scan.distances)) == [False, True, True]
    assert np.isfinite(read(rawlaser(1, ranges))[0][0][1].distances).all()


def test_a_robot_that_waits_at_the_origin_still_has_poses(read):
    placed, _ = read("".join(flaser(t, [1, 2], (t // 150, 0, 0)) for t in range(200)))
    assert not any(pose.fixed for pose, _ in placed)
