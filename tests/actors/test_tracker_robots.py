"""What real robots have: no poses, slow sweeps, late stamps, several scanners, glass."""

import math
from dataclasses import replace as changed

import numpy as np
import pytest
from msgspec.structs import replace

from tests.actors.tracking import ROOM, Heard, between, errors
from trodden.drivers.simulation.scene import Beams, Post, Scene, Walker, box, polyline
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.se2 import SE2
from trodden.runtime.protocol.messages import Pose, Scan, Tracks

FURNITURE = [Post((9, 2), 0.2), Post((3, -5.4), 0.15), Post((-3, 4), 0.3)]
WALKER = Walker.along([(5, -5), (5, 4), (-2, 4)], start=1.0)
CIRCLE = Beams(360, -math.pi, math.radians(1))


def driving(t):
    return 0.3 * t, 0.2 * math.sin(t), 0.5 * math.sin(t)


def pose_errors(heard, robot):
    gaps = [SE2.of(*m.scanner_pose).to(SE2.of(*robot(m.t))) for m in heard.of(Tracks)]
    return np.array([(abs(gap.position), abs(gap.heading)) for gap in gaps])


@pytest.mark.parametrize("rate", [4.7, 40])
def test_with_no_poses_the_scans_give_the_motion(rate):
    messages = Scene(ROOM, FURNITURE, [WALKER], driving).messages(0, 8, rate)
    heard = Heard((m for m in messages if isinstance(m, Scan)), own_frame=True)
    assert heard.ids == [1]
    assert (pose_errors(heard, driving).max(axis=0) < [0.08, 0.025]).all()
    assert errors(heard.steps, WALKER).max() < 0.3


def test_someone_who_stands_from_the_start_is_reported_but_not_learnt():
    stander = Walker([(-9, 2, 1.5), (-8, 2.5, 1.2), (30, 2.5, 1.2)])
    heard = Heard(Scene(ROOM, FURNITURE, [stander]).messages(0, 8))
    assert len(between(heard.tracks, 1.95, 8)) == 60
    assert ((heard.tracks["confidence"] > 0.25) & (heard.tracks["confidence"] < 1)).all()
    assert errors(heard.tracks, stander).max() < 0.15
    assert len(heard.steps) == 0


def test_someone_who_keeps_step_with_the_robot_is_tracked():
    leader = Walker.along([(-2, 0), (9, 0)], 0.0, speed=0.8)
    heard = Heard(Scene(ROOM, [], [leader], lambda t: (0.8 * t - 3.2, 0.0, 0.0)).messages(0, 12))
    assert heard.ids == [1]
    assert between(heard.tracks, 1, 12)["seen"].sum() > 100


@pytest.mark.parametrize("backwards", [False, True])
def test_a_slow_sweep_is_straightened_whichever_way_it_turns(backwards):
    def robot(t):
        return 0.0, 0.0, 1.2 * max(t - 2, 0) - 1.2 * max(t - 5, 0)

    scene, parts = Scene(ROOM, FURNITURE, robot=robot, beams=CIRCLE), 36
    messages = []
    for t in np.arange(0, 7, 0.2):
        delays = 0.2 * (np.arange(parts) + 0.5) / parts
        scans = [scene.scan(t + delay).distances for delay in delays[:: -1 if backwards else 1]]
        ranges = np.concatenate([x[10 * k : 10 * k + 10] for k, x in enumerate(scans)])
        scan = replace(scene.scan(t), ranges=ranges.astype("<f4").tobytes())
        messages += [scene.pose(t), replace(scan, beam_period=0.2 / 360, stamped_at_start=True)]
    heard = Heard(messages)
    walls = np.concatenate([view.walls for view in heard.views if 3.5 < view.t < 5])
    off = abs(walls[..., None] - [[-4, 10], [-6, 6]]).min(axis=(1, 2))
    assert (heard.ids, heard.codes) == ([], [])
    assert len(walls) > 250
    assert np.percentile(off, 90) < 0.1


def test_scans_that_are_stamped_late_are_placed_where_they_were_taken():
    scene = Scene(ROOM, FURNITURE, robot=driving, beams=CIRCLE)
    times = np.arange(0, 20, 0.1)
    heard = Heard(m for t in times for m in (scene.pose(t), replace(scene.scan(t - 0.35), t=t)))
    assert len(heard.times) == len(times)
    assert pose_errors(heard, lambda t: driving(t - 0.35))[-50:, 1].max() < 0.03


def two_scanners(scene, end, field):
    mounts = {"front": (0.3, 0.0, 0.0), "rear": (-0.3, 0.0, math.pi)}
    beams = Beams(round(field / math.radians(0.5)), -field / 2)
    for number, t in enumerate(np.arange(0, end, 0.05)):
        name, mount = list(mounts.items())[number % 2]
        pose = scene.pose(t)
        place = SE2.of(pose.x, pose.y, pose.heading).compose(SE2.of(*mount))
        scan = changed(scene, robot=place.xyh, beams=beams).scan(t)
        yield from (pose, replace(scan, scanner=name, mount=mount))


@pytest.mark.parametrize("field", [math.pi, 1.5 * math.pi])
def test_a_person_keeps_their_id_from_one_scanner_to_the_next(field):
    heard = Heard(two_scanners(Scene(ROOM, FURNITURE, [WALKER], driving), 14, field))
    assert heard.ids == [1]
    assert between(heard.tracks, 2, 14)["seen"].mean() > 0.9
    assert errors(heard.steps, WALKER).max() < 0.3
    assert sum(view.duration for view in heard.views) == pytest.approx(13.5, abs=0.6)
    last = heard.views[-1]
    view = FieldOfView(last.t, complex(last.x, last.y), last.angle_min, last.angle_step, last.clear)
    assert (view.depth(np.array([8 - 1j, -2 + 1j, 12 + 0j])) > 0).tolist() == [True, True, False]


def at_once(scene, seconds, headings):
    """From scanners in one place, whose stamps are equal."""
    for t in np.arange(0, seconds, 0.1):
        yield scene.pose(t)
        for seed, heading in enumerate(headings):
            scan = changed(scene, robot=(0, 0, heading), seed=seed).scan(t)
            yield replace(scan, scanner=str(seed), mount=(0, 0, heading))


@pytest.mark.parametrize("headings", [(0, math.pi), (math.pi, 0)])
def test_either_of_two_scanners_with_equal_stamps_follows_someone_behind_a_pillar(headings):
    scene = Scene(ROOM, [Post((1.5, 0), 0.35)], [Walker.along([(4, -5), (4, 5)], 2)])
    assert Heard(at_once(scene, 10, headings)).ids == [1]


def test_a_thing_that_two_scanners_see_for_one_instant_gets_no_id():
    flash = [Post((3, y), 0.06, since=1.95, until=2.05) for y in (-0.1, 0.1)]
    assert Heard(at_once(Scene(ROOM, flash), 5, (0, 0.3))).ids == []


def test_one_covered_scanner_of_two_is_named_while_the_other_tracks():
    cover = np.full(360, 0.1, "<f4").tobytes()
    messages = two_scanners(Scene(ROOM, walkers=[WALKER]), 6, math.pi)
    heard = Heard(
        replace(m, ranges=cover) if getattr(m, "scanner", 0) == "rear" else m for m in messages
    )
    assert [(problem.code, problem.scanner) for problem in heard.problems] == [("blind", "rear")]
    assert heard.ids == [1]


@pytest.mark.parametrize("route", [[(2, 1), (7, 1)], [(4, -3), (4.5, 1.5)]])
def test_a_reflection_in_a_glass_wall_is_not_learnt_nor_once_known_reported(route):
    walls = [*box(-1, -6, 10, 9), *polyline((0, 2), (1.2, 2)), *polyline((8, 2), (10, 2))]
    image = [(x, 4 - y) for x, y in route]
    walker, ghost = (Walker.along(way, 2.0) for way in (route, image))
    heard = Heard(Scene(walls, walkers=[walker, ghost]).messages(0, 8))
    assert len(heard.ids) == 2
    assert errors(heard.steps, walker).max() < 0.5
    assert errors(between(heard.tracks, 4.5, walker.until), walker).max() < 0.5


def test_people_who_walk_side_by_side_are_both_learnt():
    walkers = [Walker.along([(2, y), (8, y)], 2.0) for y in (1.0, 2.5)]
    heard = Heard([Pose(0.0, 0, 0, 0, fixed=True), *Scene(ROOM, walkers=walkers).messages(0, 8)])
    assert len(set(heard.steps["id"])) == 2


def test_people_who_meet_head_on_are_both_learnt():
    walkers = [Walker.along(route, 2.0) for route in ([(1, 1), (9, 1)], [(9, 1.6), (1, 1.6)])]
    assert len(set(Heard(Scene(ROOM, walkers=walkers).messages(0, 8)).steps["id"])) == 2


@pytest.mark.parametrize(("late", "codes"), [(0.8, []), (60.0, ["out_of_step"])])
def test_a_scanner_whose_stamps_lag_the_others_is_used_or_named(late, codes):
    messages = two_scanners(Scene(ROOM, walkers=[WALKER]), 5, math.pi)
    scans = [
        replace(m, t=m.t - late * (m.scanner == "rear")) for m in messages if isinstance(m, Scan)
    ]
    heard = Heard([Pose(0.0, 0, 0, 0, fixed=True), *scans])
    assert (heard.ids, heard.codes, len(heard.times)) == ([1], codes, 50 if codes else 100)


def test_a_short_sighted_scanner_is_not_blamed_for_walls_that_only_the_other_sees():
    far = Scene(ROOM, [Post((2, 0), 0.1)])
    near = changed(far, beams=Beams(max_range=3))
    scans = [
        replace(scene.scan(t + delay), scanner=name)
        for t in np.arange(0, 3, 0.1)
        for scene, name, delay in ((far, "far", 0), (near, "near", 0.05))
    ]
    assert Heard([Pose(0.0, 0, 0, 0, fixed=True), *scans]).codes == []
