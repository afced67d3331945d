"""Views are judged against the walls that the model holds, before they teach it."""

import json
import math
import re
from itertools import chain

import numpy as np
import pytest
from msgspec.structs import replace

from tests.motion.models import contents
from tests.motion.traffic.places import (
    CAR,
    FURNITURE,
    HALL,
    ROOM,
    UPSTAIRS,
    drive,
    having_seen,
    route,
    views,
)
from tests.motion.traffic.walking import NO_WALLS, walking
from trodden.actors.learner import Learner
from trodden.actors.probation import field_of_view
from trodden.drivers.simulation.scene import Post, box
from trodden.motion.map.place_check import PlaceCheck, Placing, Standing
from trodden.motion.model import SiteModel
from trodden.motion.points import as_points
from trodden.runtime.protocol.messages import Clusters, Whereabouts

HOME, LATER = (0.0, 0.0, 0.0), 1.8e9
WALK = Clusters(0, *walking([(1, -2), (6, 0)], [LATER]))


def restarted(*seen, pose=HOME):
    learner = Learner(model := having_seen(views(HALL)).copy())
    learner.guard(Placing.FIXED if pose else Placing.LOCALISED, pose)
    before = contents(model)
    for message in (WALK, *(view for some in seen for view in some)):
        learner.handle(message)
    return learner.report().problems, model, contents(model) != before


@pytest.mark.parametrize(
    "pose", [(0, 0, math.radians(30)), (0, 0, -0.09), (0, 0, 1.4), (1.5, -1, 0.2), (0.6, 0.6, 0)]
)
def test_a_scanner_that_was_moved_teaches_nothing_and_is_told_its_pose(pose):
    (problem,), _, has_learnt = restarted(views(HALL, pose, 40, LATER, stated=HOME))
    assert (problem.code, has_learnt) == ("scanner_displaced", False)
    x, y, heading = json.loads(re.search(r"\[.*\]", problem.message)[0])
    assert (x, y) == pytest.approx(pose[:2], abs=0.1)
    assert heading == pytest.approx(pose[2], abs=math.radians(0.5))


def test_another_room_is_given_no_pose():
    (problem,), _, has_learnt = restarted(views(box(-2, -9, 17, 3), HOME, 9, LATER))
    assert ("[" in problem.message, has_learnt) == (False, False)


def test_learning_resumes_once_it_is_put_back():
    turned = views(HALL, (0, 0, 0.5), 6, LATER, stated=HOME)
    problems, model, has_learnt = restarted(turned, views(HALL, HOME, 6, LATER + 6))
    assert (problems, has_learnt, model.hmm.state_count) == ([], True, 0)


RING = [Post((2 * math.cos(a), 2 * math.sin(a)), 0.25) for a in np.linspace(-1.6, 1.6, 16)]
CROWD = [Post(tuple(xy), 0.2) for xy in np.random.default_rng(0).uniform((1, -4), (8, 5), (40, 2))]
MOVED = [wall for wall in HALL if wall not in FURNITURE] + box(2, -2, 3, 1) + box(6, 0, 9, 1)


@pytest.mark.parametrize(
    "scene",
    [
        {"walls": HALL},
        {"walls": HALL, "posts": CROWD},
        {"walls": HALL, "posts": RING},
        {"walls": MOVED},
        {"walls": ROOM},
        {"walls": HALL, "pose": (10, 0, 3)},
        {"walls": box(99, -5, 111, 6), "pose": (100, 0, 0)},
    ],
    ids=["same", "crowd", "hidden", "furniture", "emptied", "set up anew", "a room like it"],
)
@pytest.mark.parametrize("fixed", [HOME, None], ids=["fixed", "with poses"])
def test_nothing_else_sets_it_off_or_loses_what_came_first(scene, fixed):
    problems, model, _ = restarted(views(count=31, start=LATER, **scene), pose=fixed)
    assert not problems
    assert model.hmm.state_count


class Robot:
    """A service's learner, which is given a walker with each stretch of views."""

    def __init__(self, model=None):
        self.model = (model or having_seen(drive(HALL), drive(HALL))).copy()
        self.learner, self.t, self.codes = Learner(self.model, epoch=1), LATER, set()
        self.learner.guard(Placing.LOCALISED)

    def sees(self, walls, how=drive, **settings):
        """Returns whether the model has changed."""
        before, seen = contents(self.model), list(how(walls, start=self.t, **settings))
        rows, ids = walking([(1, -1), (4, -1)], [self.t + 1])
        for message in (*seen[:4], Clusters(0, rows, ids), *seen[4:]):
            self.learner.handle(message)
            self.codes |= set(self.problems)
        self.t += len(seen)
        return contents(self.model) != before

    @property
    def problems(self):
        return {problem.code: problem.message for problem in self.learner.report().problems}


def test_another_floor_teaches_nothing_from_the_first_view():
    robot = Robot()
    assert not robot.sees(UPSTAIRS)
    assert all(word in robot.problems["wrong_place"] for word in ("trodden/floor", "model forget"))
    before = contents(robot.model)
    robot.learner.finish()
    assert contents(robot.model) == before


def test_a_lift_ride_teaches_nothing_until_the_robot_is_back():
    robot, in_car = Robot(), {"how": views, "pose": (0.5, 0, 0), "count": 16}
    assert robot.sees(HALL)
    robot.sees(CAR, **in_car)
    assert not robot.codes
    assert not robot.sees(HALL, seconds=8)  # a lobby like the first floor's
    assert not any([robot.sees(UPSTAIRS), robot.sees(UPSTAIRS), robot.sees(CAR, **in_car)])
    assert "wrong_place" in robot.problems
    assert robot.sees(HALL)
    assert not robot.problems


def test_a_floor_of_small_rooms_is_not_a_crowd_in_a_hall():
    robot = Robot(having_seen(drive(box(-9, -12, 14, 12))))
    assert not robot.sees(box(-1, -3, 11, 3))
    assert "wrong_place" in robot.problems


@pytest.mark.parametrize(
    "scene",
    [
        {"walls": HALL, "posts": CROWD},
        {"walls": MOVED},
        {"walls": box(99, -5, 111, 6), "shift": 100},
    ],
    ids=["crowd", "refurnished", "new wing"],
)
def test_a_driving_robot_takes_nothing_else_for_another_place(scene):
    robot = Robot()
    robot.sees(**scene, seconds=40)
    assert not robot.codes
    assert robot.model.hmm.state_count


def test_a_sensor_that_sees_no_walls_contradicts_none():
    def detecting(*arguments, **settings):
        return (replace(view, walls=NO_WALLS) for view in drive(*arguments, **settings))

    robot = Robot()
    robot.sees(UPSTAIRS, how=detecting)
    assert not robot.codes


def test_what_was_learnt_on_new_ground_is_undone_if_the_floor_proves_wrong():
    robot = Robot()
    before = contents(robot.model)
    assert robot.sees(box(99, -5, 111, 6), shift=100, seconds=40)
    robot.sees(UPSTAIRS)
    assert (contents(robot.model), list(robot.problems)) == (before, ["wrong_place"])
    assert robot.learner.report().figures["epoch"] == 2


@pytest.mark.parametrize("has_driven", [False, True])
def test_a_wrong_mount_undoes_only_what_was_learnt_before_the_first_drive(has_driven):
    robot = Robot(SiteModel())
    assert robot.sees(HALL, how=views, count=9)
    if has_driven:
        robot.sees(HALL)
    robot.learner.handle(Whereabouts(None, is_named=False, is_mismounted=True))
    assert robot.model.is_empty != has_driven
    assert bool(len(robot.model.traffic.walls())) == has_driven


def test_a_new_robot_that_is_relocalised_where_it_stands_starts_afresh():
    robot = Robot(SiteModel())
    robot.sees(HALL, how=views, count=9, stated=(2, 1, 2.0))
    robot.sees(HALL, how=views, count=9)
    assert not robot.problems
    right = having_seen(views(HALL)).traffic.wall_grid.fingerprint()
    assert right.distances(robot.model.traffic.wall_grid.points()).max() < 0.2


@pytest.mark.parametrize("drives_off", [False, True])
def test_a_robot_that_has_long_stood_keeps_its_model_until_it_drives_under_another_pose(
    drives_off, monkeypatch
):
    monkeypatch.setattr("trodden.actors.probation.SETTING_UP", 5.0)
    robot, dock = Robot(SiteModel()), {"how": views, "pose": route(0), "count": 9}
    robot.sees(HALL, **dock, stated=(2, 1, 2.0))
    assert not robot.sees(HALL, **dock)
    assert "wrong_place" in robot.problems
    if drives_off:
        robot.sees(HALL)
    else:
        robot.sees(HALL, **dock, stated=(2, 1, 2.0))
    assert not robot.problems
    assert robot.learner.report().figures["epoch"] == 1 + drives_off


@pytest.mark.parametrize("has_left", [False, True])
def test_a_floor_that_is_named_late_leaves_nothing_on_the_last(has_left):
    robot = Robot()
    robot.sees(HALL)
    robot.sees(CAR, how=views, pose=(0.5, 0, 0), count=16)
    robot.sees(HALL, seconds=8)  # a lobby like the first floor's
    before = contents(robot.model)
    robot.learner.finish(has_left)
    assert (contents(robot.model) == before) == has_left


def test_learning_resumes_though_most_views_settle_nothing():
    hall = having_seen(drive(HALL), drive(HALL)).traffic.wall_grid
    check = PlaceCheck(hall, Placing.LOCALISED)
    fitting = list(drive(HALL, LATER + 24, seconds=60))
    hidden = [replace(view, walls=NO_WALLS, clear=0 * view.clear) for view in fitting]
    for view in chain(drive(UPSTAIRS, LATER), *zip(hidden, fitting, strict=True)):
        check.observe(field_of_view(view), as_points(view.walls))
    assert check.standing is Standing.RIGHT
