"""What the tracker says when all is well."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from tests.actors.tracking import ROOM, Heard, errors, speeds
from trodden.drivers.simulation.scene import Beams, Post, Scene, Walker, box
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Lost, Pose, Scan, Steps, Tick

WALKER = Walker.along([(4, -5), (4, 5)], start=2.0)
SCENE = Scene(ROOM, walkers=[WALKER])


@pytest.mark.parametrize("rate", [4.7, 37.5, 75])
def test_a_walker_is_tracked_and_their_whole_walk_teaches(rate):
    heard = Heard(SCENE.messages(0, 15, rate), first_id=2**53 - 9)
    assert heard.ids == [2**53 - 9]
    assert len(heard.times) == math.ceil(15 * rate)
    assert heard.tracks["t"][0] < 2.7
    assert heard.steps["t"][0] < 2.25
    assert heard.steps["linked"].tolist() == [False] + [True] * (len(heard.steps) - 1)
    assert np.diff(heard.steps["t"]).min() > 0.09
    assert errors(heard.steps, WALKER).max() < 0.25
    assert np.abs(speeds(heard.steps) - 1.2).max() < 0.35
    assert np.concatenate([steps.ended for steps in heard.of(Steps)]).tolist() == heard.ids
    assert len(heard.of(Steps)) < 6 * 9


@pytest.mark.parametrize("speed", [0.25, 0.5, 2.5])
def test_dawdlers_and_runners_are_tracked(speed):
    walker = Walker.along([(2, -3), (5, 3)], 2.0, speed)
    heard = Heard(Scene(ROOM, walkers=[walker]).messages(0, walker.until))
    assert len(heard.ids) == 1
    assert np.ptp(heard.steps["position"][:, 1]) > 5


def test_someone_who_walks_straight_away_in_their_own_shadow_is_tracked():
    torso = Post(Walker.along([(2, 0), (9, 0)], 0.0).position, 0.2)
    heard = Heard(Scene(ROOM, [torso]).messages(0, 5))
    assert len(heard.ids) == 1
    assert np.ptp(heard.steps["position"][:, 0]) > 3


def test_people_who_cross_or_walk_abreast_keep_their_ids():
    routes = [(2, -4), (8, 4)], [(8, -4.5), (2, 3.5)], [(8.7, -4.5), (2.7, 3.5)]
    walkers = [Walker.along(route, 2.0) for route in routes]
    heard = Heard(Scene(ROOM, walkers=walkers).messages(0, 10, 37.5))
    assert len(heard.ids) == 3
    for person in heard.ids:
        steps = heard.steps[heard.steps["id"] == person]
        assert min(errors(steps, walker).max() for walker in walkers) < 0.4


def test_someone_who_passes_behind_a_pillar_keeps_their_id_but_not_their_link():
    heard = Heard(Scene(ROOM, [Post((2, 0), 0.5)], [WALKER]).messages(0, 10))
    assert len(heard.ids) == 1
    assert np.count_nonzero(~heard.steps["linked"]) == 2
    assert np.abs(heard.steps["position"][:, 1]).min() > 0.6


@pytest.mark.parametrize(("rate", "lost", "breaks"), [(4.7, [], 1), (37.5, [Lost("scan")], 2)])
def test_two_missed_scans_are_no_break_unless_they_are_reported_lost(rate, lost, breaks):
    messages = list(SCENE.messages(0, 9, rate))
    gap = 2 * round(6 * rate)
    heard = Heard(messages[:gap] + lost + messages[gap + 4 :])
    assert len(heard.ids) == 1
    assert np.count_nonzero(~heard.steps["linked"]) == breaks


def test_the_mount_and_large_map_coordinates_place_people_alike():
    east, north, mount = 500_000.0, 6_000_000.0, (0.3, 0.1, math.pi / 2)
    robot = Pose(0.0, east - 0.1, north + 0.3, -math.pi / 2, fixed=True)
    scans = [m for m in SCENE.messages(0, 9) if isinstance(m, Scan)]
    far, near = Heard([robot, *scans], mount=mount), Heard(SCENE.messages(0, 9))
    assert far.tracks["position"] - (east, north) == pytest.approx(
        near.tracks["position"], abs=1e-3
    )


@pytest.mark.parametrize("count", [360, 1440, 20_000])
def test_a_full_circle_has_no_seam(count):
    walker = Walker.along([(-2, -4), (-2, 4)], 2.0)
    beams = Beams(count, -math.pi, math.tau / count)
    heard = Heard(Scene(ROOM, walkers=[walker], beams=beams).messages(0, 8))
    assert len(heard.ids) == 1
    assert heard.steps["linked"][1:].all()


@pytest.mark.parametrize("nothing", [math.inf, math.nan, 0.0, -1.0])
def test_people_are_found_against_a_background_that_gives_no_range(nothing):
    def blank(scan):
        ranges = np.where(scan.distances < 7, scan.distances, nothing)
        return replace(scan, ranges=ranges.astype("<f4").tobytes())

    messages = [blank(m) if isinstance(m, Scan) else m for m in SCENE.messages(0, 10)]
    assert len(Heard(messages).ids) == 1


def test_the_view_claims_only_floor_where_people_would_be_tracked():
    scene = Scene(box(-1, -3, 60, 3), [Post((5, 2), 0.3)], robot=(0.0, 0.0, 0.2))
    views = Heard(scene.messages(0, 5.05), TrackerConfig(max_range=12)).views
    assert sum(view.duration for view in views) == pytest.approx(5, abs=0.3)
    view = views[-1]
    headings = view.angle_min + view.angle_step * np.arange(len(view.clear))
    clear = np.interp([-1.3, 0, math.atan2(2, 5)], headings, view.clear)
    assert clear == pytest.approx([3.0, 12, 5.0], abs=0.3)
    on_post = np.hypot(*(view.walls - (5, 2)).T) < 0.35
    assert (np.abs(np.abs(view.walls[~on_post, 1]) - 3) < 0.05).all()
    assert len(view.walls) > 250


def test_ticks_change_nothing_while_scans_flow():
    messages = list(SCENE.messages(0, 9))
    ticked = [m for message in messages for m in (message, Tick(message.t))]
    plain, other = Heard(messages), Heard(ticked)
    assert np.array_equal(plain.tracks, other.tracks)
    assert np.array_equal(plain.steps, other.steps)
