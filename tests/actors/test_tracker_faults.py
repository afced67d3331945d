"""The scenes and failures that make other trackers see ghosts or lose people."""

import cmath
import itertools
import math

import numpy as np
import pytest
from msgspec.structs import replace

from tests.actors.tracking import ROOM, Heard, between, errors, speeds
from trodden.drivers.recordings import open_recording
from trodden.drivers.simulation.scene import Beams, Post, Scene, Walker, Wall, box
from trodden.motion.se2 import SE2
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Pose, Scan, Steps, Tick

WALKER = Walker.along([(6, -5), (6, 5), (8, 5), (8, -5)], start=2.0)
FURNITURE = [Post((9, 2), 0.2), Post((3, -5.4), 0.03), Post((9.3, -3), 0.06)]
RATES = pytest.mark.parametrize("rate", [4.7, 37.5])


def driving(t):
    return -3 + 0.4 * t, 0.0, 0.4 * math.sin(t)


def play(robot=(0.0, 0.0, 0.0), end=12, rate=10):
    return list(Scene(ROOM, FURNITURE, [WALKER], robot).messages(0, end, rate))


def edit(messages, kind, change, since=-math.inf):
    return [change(m) if isinstance(m, kind) and m.t >= since else m for m in messages]


def test_a_scanner_upside_down_gives_the_same_tracks():
    def flip(scan):
        ranges = np.frombuffer(scan.ranges, "<f4")[::-1].tobytes()
        return Scan(scan.t, -scan.angle_min, -scan.angle_step, ranges)

    upright, flipped = Heard(play(driving)), Heard(edit(play(driving), Scan, flip))
    assert upright.ids == flipped.ids == [1]
    assert flipped.tracks["mean"] == pytest.approx(upright.tracks["mean"])


@RATES
@pytest.mark.parametrize("robot", [(0.0, 0.0, 0.0), driving])
@pytest.mark.parametrize("fault", ["swapped", "late", "repeated"])
def test_disordered_stamps_break_no_track(fault, robot, rate):
    messages = play(robot, rate=rate)
    pairs = list(zip(messages[::2], messages[1::2], strict=True))
    for k in range(5, len(pairs) - 1, 7):
        if fault == "swapped":
            pairs[k : k + 2] = pairs[k + 1], pairs[k]
        else:
            t = pairs[k - 1][0].t - (0.2 if fault == "late" else 0)
            pairs[k] = [replace(message, t=t) for message in pairs[k]]
    heard = Heard(message for pair in pairs for message in pair)
    assert heard.ids == [1]
    assert heard.times.tolist() == [scan.t for _, scan in pairs]
    assert (np.diff(heard.steps["t"]) > 0).all()
    assert heard.steps["linked"][1:].all()


@RATES
@pytest.mark.parametrize("radius", [1.5, 3])
def test_someone_who_has_stopped_stays_still_as_the_robot_drives_round_them(radius, rate):
    def robot(t):
        turn = 0.25 * max(t - 6, 0)
        return 4 - radius * math.cos(turn), -radius * math.sin(turn), turn - 0.6

    def jitter(pose):
        return replace(pose, x=pose.x + 0.1 * (int(pose.t) % 2))

    walker = Walker([(1, 4, -4), (4.5, 4, 0), (30, 4, 0)])
    messages = Scene(ROOM, FURNITURE, [walker], robot).messages(0, 20, rate)
    heard = Heard(edit(messages, Pose, jitter))
    standing = between(heard.tracks, 6, 20)
    assert heard.ids == [1]
    assert standing["seen"].mean() > 0.95
    assert speeds(standing).max() < 0.15


@RATES
@pytest.mark.parametrize(
    "route", [[(9.7, -5), (9.7, 5)], [(1, 5.7), (9, 5.7)], [(0.8, -2), (0.8, 2)]]
)
def test_walking_by_a_wall_or_casting_a_shadow_along_it_makes_one_track(route, rate):
    walker = Walker.along(route, 2.0, speed=1.0)
    heard = Heard(Scene(ROOM, walkers=[walker]).messages(0, walker.until, rate))
    assert heard.ids == [1]
    assert between(heard.tracks, 3, math.inf)["seen"].mean() > 0.95
    assert errors(heard.steps, walker).max() < 0.35


@pytest.mark.parametrize("seconds", [60, 200])
def test_someone_who_stands_for_long_never_becomes_background(seconds):
    walker = Walker([(1, 4, -4), (4, 4, 0), (4 + seconds, 4, 0), (8 + seconds, 4, 5)])
    heard = Heard(Scene(ROOM, walkers=[walker]).messages(0, walker.until, 4.7))
    assert heard.ids == [1]
    assert heard.tracks["seen"].all()
    assert len(between(heard.steps, 5, 64)) > 270
    assert heard.steps["position"][-1, 1] > 4.5
    assert min(np.hypot(*(v.walls - (4, 0)).T).min(initial=9) for v in heard.views) > 1


@RATES
def test_someone_who_stays_behind_a_pillar_ends_and_teaches_no_guess(rate):
    walker = Walker([(1, 6, -5), (5, 6, 0), (30, 6, 0)])
    heard = Heard(Scene(ROOM, [Post((3, 0), 0.4)], [walker]).messages(0, 12, rate))
    hidden = between(heard.tracks, 4.8, math.inf)
    assert len(hidden) > 0
    assert not hidden["seen"].any()
    assert hidden["t"].max() < 9
    assert heard.steps["position"][:, 1].max() < -0.5


@RATES
@pytest.mark.parametrize("route", [[(16, -5), (16, 5)], [(19, 1), (13, 2)]])
def test_a_walker_at_sixteen_metres_is_tracked(route, rate):
    walker = Walker.along(route, 2.0)
    heard = Heard(Scene(box(-1, -8, 22, 8), walkers=[walker]).messages(0, walker.until, rate))
    assert heard.ids == [1]
    assert heard.tracks["seen"].sum() > 0.75 * rate * (walker.until - 2)
    assert errors(heard.steps, walker).max() < 0.4


@RATES
@pytest.mark.parametrize("robot", [(0.0, 0.0, 0.0), driving])
@pytest.mark.parametrize(("shift", "degrees"), [(0.5, 5), (0.5j, 0), (0, 5), (6 + 8j, 90)])
def test_a_jump_of_the_localiser_costs_no_id_and_makes_no_link(shift, degrees, robot, rate):
    moved = SE2(complex(shift), math.radians(degrees))

    def jump(pose):
        return Pose(pose.t, *moved.compose(SE2.of(pose.x, pose.y, pose.heading)).xyh)

    heard = Heard(edit(play(robot, rate=rate), Pose, jump, since=6))
    before, after = between(heard.steps, 0, 5.999), between(heard.steps, 5.999, 12)
    assert (heard.ids, heard.codes, len(heard.times)) == ([1], [], math.ceil(12 * rate))
    assert errors(before, WALKER).max() < 0.3
    truth = [moved.apply(complex(*WALKER.position(t))) for t in after["t"]]
    assert abs(after["position"] @ [1, 1j] - truth)[after["t"] > 8].max() < 0.45
    assert not after["linked"][0]


@RATES
@pytest.mark.parametrize(("spin", "sway"), [(0.0, 0.01), (0.5, 0.01), (0.3, 0.04)])
def test_a_load_that_rides_on_the_robot_teaches_nothing(spin, sway, rate):
    def robot(t):
        return -3 + 0.6 * max(t - 2, 0), 0.0, spin * max(t - 4, 0)

    def riding(offset):
        def place(t):
            x, y, heading = robot(t)
            point = complex(x, y) + (offset + sway * math.sin(9 * t)) * cmath.rect(1, heading)
            return point.real, point.imag

        return place

    load = [Post(riding(offset), 0.06) for offset in (0.6 + 0.3j, 0.9 + 0.1j, 1.4 - 0.2j)]
    crate = Wall(riding(0.3 - 0.5j), riding(0.8 - 0.5j))
    heard = Heard(Scene([*ROOM, crate], load, robot=robot).messages(0, 16, rate))
    assert len(heard.steps) == 0
    assert len(heard.times) == math.ceil(16 * rate)


def test_a_part_of_the_robot_is_soon_ignored():
    def mast(t):
        x, y, heading = driving(t)
        return x + 0.7 * math.cos(heading), y + 0.7 * math.sin(heading)

    heard = Heard(Scene(ROOM, [Post(mast, 0.04)], robot=driving).messages(0, 12))
    assert len(between(heard.tracks, 7, 12)) == 0


@RATES
@pytest.mark.parametrize("sway", [0.05, 0.15])
def test_a_load_that_sways_teaches_nothing_and_hides_nobody(sway, rate):
    def robot(t):
        x = np.interp(t, [3, 10, 14, 22], [-2, 3, 3, 7])
        return x, 0.0, np.interp(t, [10, 14, 17], [0, 1.5, 0])

    def swaying(offset, way, pace):
        def place(t):
            x, y, heading = robot(t)
            point = (offset + way * sway * math.sin(pace * t)) * cmath.rect(1, heading)
            return x + point.real, y + point.imag

        return place

    load = [Post(swaying(0.7 - 0.2j, 1j, 5), 0.07), Post(swaying(1.5, 1, 3), 0.18)]
    assert len(Heard(Scene(ROOM, load, robot=robot).messages(0, 22, rate)).steps) == 0
    walker = Walker.along([(6, 5), (6, 1), (2, 1)], start=2.0)
    heard = Heard(Scene(ROOM, load, [walker], robot).messages(0, 8, rate))
    assert len(set(heard.steps["id"])) == 1
    assert errors(heard.steps, walker).max() < 0.35


def test_nothing_inside_the_robots_body_is_tracked_or_mapped():
    body = TrackerConfig(body=((-1, -3), (2.5, -3), (2.5, 3), (-1, 3)))
    arm = Walker.along([(1, -2), (1, 2)], 2.0)
    scene = Scene(ROOM, [Post((0.5, 2), 0.1)], [arm, WALKER])
    heard = Heard(scene.messages(0, 10), body, mount=(1.0, 0.0, 0.0))
    assert heard.steps["position"][:, 0].min() > 6.5
    assert np.abs(heard.views[-1].walls[:, 1] - 2)[heard.views[-1].walls[:, 0] < 3].min() > 1


@RATES
@pytest.mark.parametrize("hinge", [(4, 1), (2, -3), (7, 0)])
def test_a_swinging_door_and_a_shifted_chair_teach_nothing(hinge, rate):
    def edge(t):
        angle = 0.9 * (1 - math.cos(t))
        return hinge[0] + 0.9 * math.sin(angle), hinge[1] - 0.9 * math.cos(angle)

    pushed = Walker([(5, 3, 3), (6.5, 4, 3.5)])
    chairs = [Post(pushed.position, 0.2), Post((5, -4), 0.2, until=8), Post((5, -2), 0.2, since=9)]
    heard = Heard(Scene([*ROOM, Wall(hinge, edge)], chairs).messages(0, 25, rate))
    assert len(heard.steps) == 0
    assert len(heard.times) == math.ceil(25 * rate)


@pytest.mark.parametrize("hinge", [(3, -2), (6, 1)])
def test_a_wide_door_that_swings_right_back_teaches_nothing(hinge):
    def edge(t):
        angle = np.interp(t % 10, [3, 4.5, 7, 9], [0, 2, 2, 0])
        return hinge[0] - 1.2 * math.sin(angle), hinge[1] + 1.2 * math.cos(angle)

    assert len(Heard(Scene([*ROOM, Wall(hinge, edge)]).messages(0, 30, 10)).steps) == 0


@pytest.mark.parametrize("to", [(4, 1), (7, -2), (2, -1)])
def test_a_chair_that_is_wheeled_a_few_metres_teaches_nothing(to):
    chair = Post(Walker([(8, 4, -2), (12, *to)]).position, 0.22)
    heard = Heard(Scene(ROOM, [chair]).messages(0, 20, 10))
    assert (heard.ids, len(heard.steps)) == ([1], 0)


def test_someone_who_stood_there_from_the_start_teaches_their_whole_walk():
    walker = Walker([(0, 4, -3), (8, 4, -3), (14, 4, 3)])
    heard = Heard(Scene(ROOM, walkers=[walker]).messages(0, 14, 10))
    assert heard.steps["position"][[0, -1], 1] == pytest.approx([-3, 3], abs=0.6)


@pytest.mark.parametrize("to", [(3, 0), (5, -2)])
def test_a_body_that_creeps_along_does_not_become_background(to):
    body = Post(Walker([(5, 3, -2), (20, *to)]).position, 0.2, since=5)
    heard = Heard(Scene(ROOM, [body]).messages(0, 20, 10))
    assert heard.ids == [1]
    assert heard.steps["position"][-1] == pytest.approx(to, abs=0.3)


def test_a_chair_that_was_left_is_soon_dropped_and_becomes_background():
    chair = Post(Walker([(5, 3, 3), (6.5, 4, 3.5)]).position, 0.2)
    heard = Heard(Scene(ROOM, [chair]).messages(0, 90, 4.7))
    assert len(between(heard.tracks, 14, 90)) == 0
    assert np.hypot(*(heard.views[-1].walls - (4, 3.5)).T).min() < 0.25


@pytest.mark.parametrize(("start", "stop"), [((3, 3), (4, 3.5)), ((9.7, 0), (8.7, 0))])
def test_someone_who_steps_in_and_stands_is_not_taken_for_a_chair(start, stop):
    walker = Walker([(5, *start), (6, *stop), (30, *stop)])
    heard = Heard(Scene(ROOM, walkers=[walker]).messages(0, 20, 4.7))
    assert len(between(heard.tracks, 7, 20)) == np.count_nonzero(heard.times > 7)


def test_someone_who_shuffles_waits_and_walks_off_keeps_their_id():
    walker = Walker([(0, 4, -3), (5, 4, -3), (6, 4, -2), (20, 4, -2), (26, 4, 4)])
    heard = Heard(Scene(ROOM, walkers=[walker]).messages(0, 26, 4.7))
    assert heard.ids == [1]
    assert len(between(heard.tracks, 21, 26)) == np.count_nonzero(heard.times > 21)


@RATES
@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize(("speed", "spin"), [(0.1, 0), (1.0, 0), (0, 0.05), (0, 1.0), (0.4, 0.3)])
def test_a_scanner_that_moves_under_a_still_pose_learns_nothing(speed, spin, fixed, rate):
    def robot(t):
        moved = np.clip(t - 5, 0, 6)
        return speed * moved, 0.0, spin * moved

    messages = edit(play(robot, 15, rate), Pose, lambda p: Pose(p.t, 0.0, 0.0, 0.0, fixed=fixed))
    heard = Heard(messages)
    assert Heard(m for m in messages if m.t < 11).codes == [
        "scanner_moving" if fixed else "pose_wrong"
    ]
    assert len(between(heard.steps, 7, 15)) == 0
    assert errors(heard.steps, WALKER).max() < 0.3
    assert errors(heard.tracks[heard.tracks["seen"]], WALKER).max() < 0.5
    assert heard.views[-1].t < 7
    assert heard.times.max() < 10
    assert heard.codes == ["scanner_displaced"]


def test_a_real_driving_robot_without_its_poses_is_caught(shared):
    messages = open_recording(shared / "data/scans/freiburg_079.log.gz").messages()
    scans = [m for m in itertools.islice(messages, 3000) if isinstance(m, Scan)]
    heard = Heard([Pose(0.0, 0.0, 0.0, 0.0, fixed=True), *scans])
    assert heard.codes in (["scanner_moving"], ["scanner_displaced"])
    assert len(heard.times) < 0.1 * len(scans)
    assert len(heard.steps) == 0


def test_a_turning_robot_places_its_walls_and_learns_nothing():
    scene = Scene(box(-10, -10, 10, 10), FURNITURE, robot=lambda t: (0.0, 0.0, 0.5 * t))
    poses = [(t + 0.05, scene.pose(t)) for t in np.arange(0, 30, 0.1)]
    scans = [(t + 0.02, scene.scan(t)) for t in np.arange(0.5, 30, 1 / 4.7)]
    heard = Heard(message for _, message in sorted(poses + scans, key=lambda pair: pair[0]))
    walls = np.abs(np.concatenate([view.walls for view in heard.views])).max(axis=1)
    assert (heard.ids, len(heard.times)) == ([], len(scans))
    assert np.percentile(np.abs(walls - 10), 95) < 0.05


@pytest.mark.parametrize("reach", [5.6, 8.0])
def test_walls_that_come_into_range_are_not_people(reach):
    scene = Scene(box(-9, -2, 30, 2.5), robot=driving, beams=Beams(max_range=reach))
    assert Heard(scene.messages(0, 40)).ids == []


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda pose: Tick(pose.t), "pose_stale", "stopped"),
        (lambda pose: replace(pose, valid=False), "no_pose", "localiser"),
        (lambda pose: replace(pose, t=pose.t - 3), "pose_stale", "3.0 s"),
        (lambda pose: replace(pose, t=pose.t + 3), "pose_ahead", "3.0 s"),
        (lambda pose: Pose(pose.t, *driving(pose.t - 1.5)), "pose_wrong", "time_offset"),
    ],
)
def test_poses_that_stop_lag_or_keep_another_time_teach_nothing(change, code, words):
    heard = Heard(edit(play(driving, 16), Pose, change, since=6))
    assert heard.codes == [code]
    assert words in heard.problems[0].message
    assert len(between(heard.steps, 6.5, 16)) == 0
    assert heard.times.max() < 11
    assert errors(heard.steps, WALKER).max() < 0.5


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda scan: replace(scan, angle_min=scan.angle_min - 3), "turned by 17"),
        (lambda scan: replace(scan, angle_min=scan.angle_min + 1.5), "turned by -8"),
        (lambda s: replace(s, angle_min=-s.angle_min, angle_step=-s.angle_step), "mirrored"),
    ],
)
def test_a_scan_that_is_turned_or_mirrored_is_named_and_stays_so_when_parked(change, words):
    def robot(t):
        return driving(min(t, 8))

    heard = Heard(edit(play(robot, 20), Scan, change))
    assert (heard.codes, len(heard.steps)) == (["pose_wrong"], 0)
    assert words in heard.problems[0].message
    assert heard.times.max() < 6


def test_learning_resumes_once_the_mount_is_put_right():
    def circling(t):
        return 2 + 2 * math.sin(t / 3), -2 * math.cos(t / 3), t / 3

    messages = Scene(ROOM, FURNITURE, robot=circling).messages(0, 25)
    heard = Heard(
        replace(m, mount=(0, 0, 2.0 * (m.t < 5))) if isinstance(m, Scan) else m for m in messages
    )
    assert heard.codes == []
    assert heard.views[-1].t > 23


@pytest.mark.parametrize("hours", [-5, 5])
def test_a_step_of_the_clock_starts_a_new_timebase(hours):
    stepped = edit(play(driving), (Pose, Scan), lambda m: replace(m, t=m.t + 3600 * hours), 6)
    heard = Heard(stepped, first_id=40)
    assert (heard.ids, len(heard.times)) == ([40, 41], 120)
    for steps in heard.of(Steps):
        assert {*steps.rows["id"], *steps.ended} == {steps.timebase}
    assert speeds(heard.tracks).max() < 2


def test_silence_ends_every_track_and_is_reported():
    heard = Heard([*play(end=6), Tick(1e4), Tick(0.0), Tick(2.0)])
    assert heard.codes == []
    heard = Heard([*play(end=6), Tick(6.0), Tick(9.5)])
    assert heard.codes == ["no_scans"]
    assert heard.said[-1].ended.tolist() == [1]


@pytest.mark.parametrize(("ranges", "step"), [([], 0.01), ([math.nan] * 9, 0.01), ([2.0] * 9, 0.0)])
def test_a_scan_that_shows_nothing_does_not_say_that_nobody_is_there(ranges, step):
    heard = Heard([Pose(0.0, 0, 0, 0), Scan(0.0, 0.0, step, np.array(ranges, "<f4").tobytes())])
    assert (heard.said, heard.codes) == ([], ["blind"])
