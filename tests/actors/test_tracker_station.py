"""A scanner that is taken as fixed: when it has been moved, and when it only looks that way."""

import math

import numpy as np
import pytest

from tests.actors.tracking import ROOM, Heard, between, errors, speeds
from trodden.drivers.simulation.scene import Beams, Post, Scene, Walker, Wall, box
from trodden.runtime.protocol.messages import Pose, Scan

PILLARS = [Post((x, y + 0.1 * x), 0.15) for x in range(-2, 16, 3) for y in np.arange(-7.5, 8, 3)]
CORRIDOR = [Wall((-99, y), (99, y)) for y in (-1.2, 1.5)]
COLONNADE = [Post((x, 1.2), 0.15) for x in range(-9, 60, 4)]
EARLY, LATE = (Walker.along([(5.5, -4), (5.5, 4)], start=t) for t in (1.0, 22.0))
PLACES = pytest.mark.parametrize(("walls", "posts"), [(ROOM, []), ([], PILLARS)])


def unposed(scene, end=30):
    scans = [m for m in scene.messages(0, end, 4.7) if isinstance(m, Scan)]
    return [Pose(0.0, 0.0, 0.0, 0.0, fixed=True), *scans]


def carried(x, y, turn, back=False):
    def robot(t):
        share = np.interp(t, [10, 12, 16, 18], [0, 1, 1, not back])
        return share * x, share * y, share * turn

    return robot


@PLACES
@pytest.mark.parametrize("move", [(0, 0, 0.1), (0, 0.5, 0), (2, 0, 0)])
def test_a_scanner_left_somewhere_else_keeps_saying_so(move, walls, posts):
    heard = Heard(unposed(Scene(walls, posts, [EARLY, LATE], carried(*move))))
    assert heard.codes == ["scanner_displaced"]
    assert heard.steps["t"].max() < 10
    assert heard.times.max() < 15


@PLACES
def test_a_scanner_that_is_put_back_carries_on(walls, posts):
    heard = Heard(unposed(Scene(walls, posts, [EARLY, LATE], carried(1, 1, 0.5, back=True))))
    assert heard.codes == []
    assert len(between(heard.steps, 10, 22)) == 0
    assert len(between(heard.steps, 22, 30)) > 15


def test_a_scanner_that_is_moved_while_unplugged_is_caught():
    pose, *scans = unposed(Scene(ROOM, [], [LATE], carried(1, 1, 0.5)))
    heard = Heard([pose, *(scan for scan in scans if not 9 < scan.t < 14)])
    assert (heard.codes, len(heard.steps)) == (["scanner_displaced"], 0)


@pytest.mark.parametrize("start", [0, 5])
@pytest.mark.parametrize("speed", [0.15, 1.0])
def test_a_scanner_that_drives_past_pillars_learns_nothing(speed, start):
    scene = Scene([], PILLARS, robot=lambda t: (speed * max(t - start, 0), 0.0, 0.0))
    heard = Heard(unposed(scene, start + min(6 / speed + 2, 20)))
    assert (heard.codes, len(heard.steps)) == (["scanner_moving"], 0)


@pytest.mark.parametrize("own_frame", [False, True])
@pytest.mark.parametrize("start", [0, 5])
@pytest.mark.parametrize("speed", [0.15, 0.5, 1.0])
def test_the_pillars_of_a_colonnade_that_slides_by_teach_nothing(speed, start, own_frame):
    """Those in view at first, that is. One that comes out of the shadows passes for a person."""
    scene = Scene(CORRIDOR, COLONNADE, robot=lambda t: (speed * max(t - start, 0), 0.0, 0.0))
    heard = Heard(unposed(scene, start + min(6 / speed + 2, 20)), own_frame=own_frame)
    assert len(heard.ids) > 3
    assert (heard.steps["position"][:, 0] > 14).all()


@pytest.mark.parametrize(("y", "speed", "reach"), [(1.2, 1.0, 30), (1.4, 0.4, 8), (0.8, 0.8, 5.6)])
def test_with_no_poses_the_rare_pillars_of_a_smooth_corridor_are_not_learnt(y, speed, reach):
    pillars = [Post((x, y), 0.18) for x in range(6, 90, 12)]
    scene = Scene(CORRIDOR, pillars, [], lambda t: (speed * t, 0.0, 0.0), Beams(max_range=reach))
    heard = Heard(unposed(scene, 40), own_frame=True)
    assert len(heard.steps) == 0
    assert sum(view.duration for view in heard.views) < 10


def test_with_no_poses_walkers_in_a_smooth_corridor_are_learnt():
    walkers = [Walker.along([(12, y), (1, y)], start) for y, start in [(0.7, 1), (-0.5, 12)]]
    heard = Heard(unposed(Scene(CORRIDOR, walkers=walkers), 22), own_frame=True)
    assert len(set(heard.steps["id"])) == 2
    assert sum(view.duration for view in heard.views) > 20


@pytest.mark.parametrize(("spin", "radius"), [(0.6, 0.0), (1.3, 0.2), (1.0, 0.8)])
def test_a_heading_that_is_lost_among_furniture_is_named_and_found_again(spin, radius):
    def robot(t):
        turn = spin * max(t - 3, 0)
        return radius * math.sin(turn), -radius * math.cos(turn), turn

    furniture = [Post(place, 0.15) for place in [(2, 1), (-1.5, 2), (1, -2.5), (-2.4, -1)]]
    beams = Beams(360, -math.pi, math.radians(1), max_range=3.5)
    messages = unposed(Scene([], furniture, [], robot, beams), 15)
    assert Heard((m for m in messages if m.t < 5), own_frame=True).codes == ["heading_lost"]
    heard = Heard(messages, own_frame=True)
    assert (heard.codes, len(heard.steps)) == ([], 0)
    assert speeds(between(heard.tracks, 5, 15)).max(initial=0) < 0.4


def test_a_shutter_that_opens_on_a_hall_does_not_displace_the_scanner():
    sides = [Wall((-1, y), (1.2, y)) for y in (-4.5, 4.5)]
    walls = [*sides, Wall((1.2, -4.5), (1.2, 4.5), until=5), *box(-1, -12, 15, 12)]
    heard = Heard(unposed(Scene(walls, walkers=[LATE])))
    assert (heard.codes, len(set(heard.steps["id"]))) == ([], 1)


def test_with_no_poses_nothing_more_is_learnt_after_a_gap_in_a_drive():
    pose, *scans = unposed(Scene(ROOM, [], [EARLY, LATE], lambda t: (0.1 * t, 0.0, 0.02 * t)))
    heard = Heard([pose, *(scan for scan in scans if not 9 < scan.t < 15)], own_frame=True)
    assert len(heard.ids) == 2
    assert heard.steps["t"].max() < 9


@pytest.mark.parametrize(
    ("walls", "legs", "start"), [(CORRIDOR, True, 0), (CORRIDOR, False, 4), (ROOM, False, 0)]
)
def test_people_who_walk_in_formation_are_not_scenery(walls, legs, start):
    places = (9, -0.8), (7, 0.9), (5.5, 0.1), (4, -0.7)
    file = [Walker.along([(x, y), (x - 3.5, y)], start, speed=0.9) for x, y in places]
    bodies = [Post(walker.position, 0.2, since=start) for walker in file]
    scene = Scene(walls, walkers=file) if legs else Scene(walls, bodies)
    heard = Heard(unposed(scene, start + 3.5))
    assert heard.codes == []
    assert len(heard.ids) >= 3


def test_a_scanner_without_poses_is_followed_to_its_new_place():
    heard = Heard(unposed(Scene(ROOM, [], [EARLY, LATE], carried(1, 1, 0.3))), own_frame=True)
    assert (heard.codes, heard.has_moved) == ([], True)
    assert errors(between(heard.steps, 22, 30), LATE).max() < 0.3
    assert not Heard(unposed(Scene(ROOM, [], [EARLY]), 10), own_frame=True).has_moved


@PLACES
@pytest.mark.parametrize("x", [0.4, 1.6, 3.0])
@pytest.mark.parametrize("ys", [(5, 0), (0, 5)])
def test_a_trolley_that_parks_or_leaves_does_not_displace_the_scanner(ys, x, walls, posts):
    def end(offset):
        return lambda t: (x, np.interp(t, [4, 9], ys) + offset)

    assert Heard(unposed(Scene([*walls, Wall(end(-1), end(1))], posts), 16)).codes == []


@PLACES
def test_a_standing_crowd_does_not_displace_the_scanner(walls, posts):
    ring = [2 * np.exp(1j * angle) for angle in np.arange(-1.5, 1.6, 0.25)]
    crowd = [Post((z.real, z.imag), 0.22, since=3 + k / 3) for k, z in enumerate(ring)]
    assert Heard(unposed(Scene(walls, posts + crowd), 16)).codes == []
