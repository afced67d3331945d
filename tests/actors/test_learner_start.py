"""A still scanner, judged at the start against the walls that the model holds."""

import json
import math
import re

import numpy as np
import pytest

from tests.motion.models import contents
from tests.motion.traffic.places import FURNITURE, HALL, ROOM, having_seen, views
from tests.motion.traffic.walking import walking
from trodden.actors.learner import Learner
from trodden.drivers.simulation.scene import Post, box
from trodden.runtime.protocol.messages import Clusters

HOME, LATER = (0.0, 0.0, 0.0), 1.8e9
WALK = Clusters(0, *walking([(1, -2), (6, 0)], [LATER]))


def restarted(*seen, pose=HOME):
    learner = Learner(model := having_seen(views(HALL)).copy())
    learner.check_start(pose)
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
def test_nothing_else_sets_it_off_or_loses_what_came_first(scene):
    problems, model, _ = restarted(views(count=31, start=LATER, **scene))
    assert not problems
    assert model.hmm.state_count


def test_a_robot_that_drives_off_is_left_to_its_localiser():
    lost = [views(HALL, (x, 0, 0.5), 3, LATER + 3 * x, stated=(x, 0, 0)) for x in (0, 1)]
    assert restarted(*lost, pose=None)[0] == []
