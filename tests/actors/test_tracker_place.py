"""What a model's knowledge of the place and its routes does for the tracker."""

import math
from collections import deque

import numpy as np
import pytest
from msgspec.structs import replace

from tests.actors.tracking import Heard, between, errors
from trodden.actors.guide import Guide
from trodden.actors.learner import Learner
from trodden.actors.sampler import Sampler
from trodden.actors.tracker import Tracker
from trodden.drivers.ros_map import FREE, OCCUPIED, RosMap
from trodden.drivers.simulation.scene import Beams, Post, Scene, Walker, box
from trodden.drivers.site_map import SiteMap
from trodden.motion.model import SiteModel
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Pose, Surroundings, Tracks
from trodden.runtime.supervision.handler import run_inline

WALLS = [*box(-2, -3, 18, 3), *box(5, 2.2, 7, 3), *box(11, -3, 12.5, -2.3)]
BINS = [Post((x, y), 0.15) for x, y in [(3, -2.3), (6, -2.4), (9, 2.3), (14, 2.2), (15, -2.4)]]
COARSE = Beams(181, angle_step=math.radians(1))
STANDER = Walker([(-9, 10.1, -1.4), (-8, 9.5, -1.2), (99, 9.5, -1.2)])


def driving(t):
    return t, 0.0, 0.1 * math.sin(t)


def chairs(*places):
    return [Post((x + dx, y + dy), 0.015) for x, y in places for dx in (0, 0.4) for dy in (0, 0.4)]


def visit(posts=(), walkers=(), walls=WALLS):
    return Scene(walls, [*BINS, *posts], walkers, driving, COARSE).messages(0, 13)


def learnt(messages):
    model = SiteModel()
    deque(run_inline([Tracker(TrackerConfig()), Sampler(), Learner(model)], messages), maxlen=0)
    return model.copy()


def mapped(shift=0j):
    values = np.full((120, 400), OCCUPIED, np.uint8)
    values[1:-1, 1:-1] = FREE
    centres = complex(-2, -3) + 0.05 * (np.arange(400) + 1j * np.arange(120)[:, None])
    for bin_ in BINS:
        values[abs(centres - complex(*bin_.centre)) < bin_.radius] = OCCUPIED
    values[104:, 140:180] = values[:14, 260:290] = OCCUPIED
    model = SiteModel()
    model.floor_plan = SiteMap("map", RosMap(values, 0.05, (shift.real - 2, shift.imag - 3))).plan
    return model


@pytest.fixture(scope="module")
def earlier():
    return learnt(visit(chairs((4, 1), (12, -1.5))))


@pytest.mark.parametrize("source", ["model", "map"])
def test_someone_who_stands_on_known_floor_is_found_from_further_off(earlier, source):
    model = earlier if source == "model" else mapped()
    first, second = (Heard(visit(walkers=[STANDER]), model=x) for x in (None, model))
    assert len(second.ids) == 1
    assert second.tracks["t"][0] < first.tracks["t"].min(initial=9) - 1


@pytest.mark.parametrize("fault", ["moved chairs", "shifted", "turned", "elsewhere", "shifted map"])
def test_wrong_knowledge_of_the_place_does_not_flood_the_output(earlier, fault):
    model, posts = earlier.copy(), chairs((4, 1), (12, -1.5))
    if fault == "moved chairs":
        posts = chairs((3, -1.5), (6, 1), (8, -1.6), (10, 1.2), (13, 0.9))
    elif fault == "elsewhere":
        model = learnt(Scene(box(-9, -9, 25, 9), robot=driving).messages(0, 13))
    elif fault == "shifted map":
        model = mapped(0.4 - 0.6j)
    else:
        model.move(*((0.4, -0.6, 0) if fault == "shifted" else (0, 0, 0.15)))
    walker = Walker.along([(16, -0.7), (1, -0.7)], start=1.0)
    alone, misled = (Heard(visit(posts, [walker]), model=x) for x in (None, model))
    false_rows = [
        np.count_nonzero(errors(x.tracks[x.tracks["seen"]], walker) > 1) for x in (alone, misled)
    ]
    assert false_rows[1] < false_rows[0] + len(misled.times) / 6
    assert len(set(misled.steps["id"])) == 1
    assert errors(misled.steps, walker).max() < 0.5


@pytest.mark.parametrize(("delay", "ids"), [(0, 1), (-5, 2)])
def test_someone_hidden_on_a_known_route_keeps_their_id_if_they_come_out_when_due(delay, ids):
    """The route turns a corner behind a block, for 8 s."""
    route, room = [(3, -6), (3, 0), (8, 0), (8, 7)], box(-1, -8, 10, 8)
    people = [Walker.along(route, 20 * k, 1.0) for k in range(3)]
    model = learnt(Scene(room, walkers=people).messages(0, 60, 5))
    walkers = [Walker.along(route[:2], 1, 1.0), Walker.along(route[1:], 7 + delay, 1.0)]
    scene = Scene([*room, *box(1, -0.3, 1.3, 0.3)], walkers=walkers)
    alone, helped = (Heard(scene.messages(0, 18), model=x) for x in (None, model))
    assert not between(alone.tracks, 7, 7.5)["seen"].any() or delay
    assert (len(alone.ids), len(helped.ids)) == (2, ids)


def test_the_live_learner_tells_the_tracker_as_the_robot_moves_on(earlier):
    learner, nobody = Learner(earlier, epoch=1), Heard([Pose(0.0, 0, 0, 0)]).tracks
    said = [learner.handle(Tracks(t / 10, nobody, "", (t / 10, 0, 0))) for t in range(70)]
    told = [message for messages in said for message in messages]
    assert [type(message) for message in told] == [Surroundings] * 3
    assert all(message.counts.any() for message in told)


def test_what_was_just_seen_is_not_told_back():
    """Or someone who stands would explain themselves away."""
    model = SiteModel()
    scans = list(Scene(WALLS, BINS).messages(0, 40, 5))
    said = run_inline([Tracker(TrackerConfig()), Learner(model)], scans)
    told = [(m.t, Guide(model).hear(m)[0].counts.any()) for m in said if isinstance(m, Tracks)]
    assert 30 < next(t for t, is_known in told if is_known) < 35


def test_a_thing_that_is_seen_in_one_scan_gets_no_id():
    flash = [Post((3, y), 0.06, since=2.95, until=3.05) for y in (-0.12, 0.12)]
    assert Heard(Scene(WALLS, flash).messages(0, 6)).ids == []


def test_a_walker_whose_legs_give_no_echo_for_a_second_keeps_their_id():
    walker = Walker.along([(9, 1), (1, 1)], start=1.0)
    full, bare = Scene(WALLS, walkers=[walker]), Scene(WALLS)

    def dark(t):
        ranges = full.scan(t).distances
        ranges[ranges != bare.scan(t).distances] = np.inf
        return replace(full.scan(t), ranges=ranges.astype("<f4").tobytes())

    scans = [dark(t) if t % 2 > 1 else full.scan(t) for t in np.arange(0, 7, 0.1)]
    heard = Heard([Pose(0.0, 0, 0, 0, fixed=True), *scans])
    assert heard.ids == [1]
    assert between(heard.tracks, 3.95, 5.05)["seen"].sum() >= 9
