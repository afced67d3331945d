"""Silence never reads as nobody there: each fault is tracked through, or named."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from tests.actors.tracking import ROOM, Heard, between, errors
from trodden.drivers.simulation.scene import Beams, Scene, Walker, box
from trodden.runtime.protocol.messages import Pose, Scan

WALKER = Walker.along([(6, -5), (6, 5), (8, 5), (8, -5)], start=1.0)
NOISE = np.random.default_rng(0).normal(0, 0.005, (999, 361))


def driving(t):
    return -3 + 0.3 * t, 0.0, 0.3 * math.sin(t)


def with_ranges(messages, change, since, until=math.inf):
    def spoil(number, scan):
        return replace(scan, ranges=change(scan.distances, NOISE[number]).astype("<f4").tobytes())

    return [
        spoil(number, m) if isinstance(m, Scan) and since <= m.t < until else m
        for number, m in enumerate(messages)
    ]


FAULTS = {
    "blind": lambda ranges, noise: 0.1 + noise,
    "walls_gone": lambda ranges, noise: ranges + math.inf,
    "frozen": lambda ranges, noise: Scene(ROOM).scan(0).distances,
    "wrong_unit": lambda ranges, noise: 1000 * ranges,
}


@pytest.mark.parametrize("rate", [5, 30])
@pytest.mark.parametrize("robot", [(-1.5, 0.0, 0.0), driving])
@pytest.mark.parametrize(("code", "change"), FAULTS.items())
def test_a_useless_scanner_is_named_and_watches_nothing(code, change, robot, rate):
    messages = with_ranges(Scene(ROOM, [], [WALKER], robot).messages(0, 14, rate), change, 5, 10)
    heard = Heard(m for m in messages if m.t < 10)
    assert heard.codes == [code]
    assert max(heard.times.max(), heard.views[-1].t) < (6.3 if code == "frozen" else 5.1)
    recovered = Heard(messages)
    assert recovered.codes == []
    assert errors(between(recovered.tracks, 12, 14), WALKER).max() < 0.4


@pytest.mark.parametrize("lost", [0.15, 0.5])
@pytest.mark.parametrize("code", ["blind", "wrong_unit"])
def test_a_fault_is_named_though_many_beams_have_no_echo(code, lost):
    rng = np.random.default_rng(0)

    def change(ranges, noise):
        return np.where(rng.random(len(ranges)) < lost, math.inf, FAULTS[code](ranges, noise))

    heard = Heard(with_ranges(Scene(ROOM, [], [WALKER]).messages(0, 4), change, 0))
    assert (heard.codes, len(heard.views)) == ([code], 0)


def test_a_scanner_that_sees_only_its_own_robot_on_open_ground_is_not_blind():
    def half_hidden(ranges, noise):
        return np.where(np.arange(len(ranges)) < 180, 0.2 + noise, math.inf)

    assert Heard(with_ranges(Scene().messages(0, 3), half_hidden, 0)).codes == []


def test_a_frame_that_freezes_on_a_driving_robot_teaches_nothing():
    scene = Scene(ROOM, [], [WALKER], driving)
    frozen = scene.scan(6.0).distances
    heard = Heard(with_ranges(scene.messages(0, 9), lambda ranges, noise: frozen, 6))
    assert 5.5 < heard.steps["t"].max() < 6.15


@pytest.mark.parametrize("robot", [(0.0, 0.0, 0.0), driving])
def test_open_ground_is_named_only_until_the_first_echo(robot):
    scene = Scene(walkers=[Walker.along([(4, -3), (4, 3)], start=2.0)], robot=robot)
    heard = Heard(scene.messages(0, 2))
    assert (heard.said, heard.codes) == ([], ["no_echo"])
    heard = Heard(scene.messages(0, 9))
    assert (heard.ids, heard.codes, len(heard.times)) == ([1], [], 70)


@pytest.mark.parametrize("decimals", [6, 3])
def test_a_simulator_with_no_noise_is_not_frozen(decimals):
    scene = Scene(ROOM, [], [Walker.along([(6, -3), (6, 3)], start=3.0)], beams=Beams(noise=0))
    heard = Heard(with_ranges(scene.messages(0, 12), lambda x, _: x.round(decimals), 0))
    assert (heard.ids, heard.codes, len(heard.times)) == ([1], [], 120)
    assert sum(view.duration for view in heard.views) > 10.5


def test_a_simulator_with_rough_walls_is_known_to_be_noiseless_once_something_has_moved():
    scene = Scene(ROOM, [], [Walker.along([(6, -3), (6, 3)], start=0.0)], beams=Beams(noise=0))
    heard = Heard(with_ranges(scene.messages(0, 9), lambda x, _: x + 4 * NOISE[0], 0))
    assert (heard.codes, len(heard.times)) == ([], 90)


@pytest.mark.parametrize(("noise", "decimals"), [(0.002, 3), (0.005, 2), (0.03, 6)])
@pytest.mark.parametrize("room", [ROOM, box(-1, -1, 1.5, 1)])
def test_one_noisy_scan_that_is_repeated_from_the_start_is_frozen(room, noise, decimals):
    scene = Scene(room, beams=Beams(noise=noise))
    only = scene.scan(0).distances.round(decimals)
    assert Heard(with_ranges(scene.messages(0, 2), lambda *_: only, 0)).codes == ["frozen"]


@pytest.mark.parametrize("robot", [(0.0, 0.0, 0.0), driving])
@pytest.mark.parametrize("turn", [0.05, 0.1, 0.5])
def test_two_localisers_that_disagree_are_named(turn, robot):
    scene = Scene(ROOM, [], [WALKER], robot)
    poses = [scene.pose(t) for t in np.arange(0, 15, 0.05)]
    poses = [replace(p, y=p.y + 0.4 * (round(p.t * 20) // round(turn * 20) % 2)) for p in poses]
    scans = [scene.scan(t) for t in np.arange(0.52, 15, 0.13)]
    heard = Heard(sorted(poses + scans, key=lambda message: message.t))
    assert heard.codes == ["pose_wrong"]
    assert len(between(heard.steps, 5, 15)) == 0


@pytest.mark.parametrize("wild", [1.0, 997.0, 1002.0 + 6, 4e9])
def test_one_wild_stamp_costs_only_its_scan(wild):
    messages = [replace(m, t=m.t + 1000) for m in Scene(ROOM, walkers=[WALKER]).messages(0, 9)]
    messages[120:122] = Pose(wild, 0, 0, 0, valid=False), replace(messages[121], t=wild)
    heard = Heard(messages)
    assert (heard.ids, len(heard.times), heard.codes) == ([1], 89, [])


def test_poses_that_freeze_for_a_second_cost_nothing():
    scene = Scene(ROOM, [], [WALKER], driving)
    messages = [
        replace(scene.pose(6), t=m.t) if isinstance(m, Pose) and 6 < m.t < 7 else m
        for m in scene.messages(0, 12)
    ]
    heard = Heard(messages)
    assert (heard.ids, len(heard.times)) == ([1], 120)
    assert errors(between(heard.tracks, 5, 9), WALKER).max() < 0.25


def test_a_localiser_that_is_stuck_but_jitters_is_named():
    scene = Scene(ROOM, [], [WALKER], lambda t: (0.2 * t, 0.0, 0.0))
    jitter = iter(NOISE[0] / 5)
    messages = scene.messages(0, 16)
    heard = Heard(replace(m, x=next(jitter)) if isinstance(m, Pose) else m for m in messages)
    assert heard.codes == ["pose_wrong"]
    assert errors(heard.steps, WALKER).max() < 0.8


def test_walls_that_give_way_to_specks_are_named():
    def specks(ranges, noise):
        return np.where(noise > 0.007, 0.4 + 100 * noise, math.inf)

    assert Heard(with_ranges(Scene(ROOM).messages(0, 6), specks, 3)).codes == ["walls_gone"]
