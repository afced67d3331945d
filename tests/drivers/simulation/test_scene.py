import math

import numpy as np
import pytest

from trodden.demo.office import BLOCKAGE, duration, office
from trodden.drivers.simulation.scene import Beams, Post, Scene, Walker, Wall, box

EXACT = Beams(noise=0)
AHEAD = 180


def test_ranges_follow_the_robot():
    scene = Scene(box(-1, -2, 5, 3), robot=lambda t: (t, 0, t * math.pi / 2), beams=EXACT)
    assert scene.scan(0).distances[[0, AHEAD, -1]] == pytest.approx([2, 5, 3])
    assert scene.scan(1).distances[[0, AHEAD, -1]] == pytest.approx([4, 3, 2])


def test_things_come_move_and_hide_what_is_behind_them():
    door = Wall((4, -1), lambda t: (4, 1 - t))
    scene = Scene([door], [Post((2, 0), 0.5, since=0.2, until=0.4)], beams=EXACT)
    assert [scene.scan(t).distances[AHEAD] for t in (0, 0.3, 0.5, 1.5)] == [4, 1.5, 4, math.inf]


def test_legs_swing_while_walking_and_rest_while_standing():
    walker = Walker([(0, 0, 0), (4, 5, 0), (8, 5, 0)])
    leads = [np.subtract(*walker.legs(t))[0] for t in np.arange(1, 3, 0.1)]
    assert (min(leads), max(leads)) == pytest.approx((-0.5, 0.5), abs=0.02)
    np.testing.assert_allclose(walker.legs(6), [(5, 0.1, 0.06), (5, -0.1, 0.06)])


def test_noise_depends_only_on_the_seed_and_the_time():
    first, again, other = (Scene(box(-1, -2, 5, 3), seed=seed) for seed in (1, 1, 2))
    assert first.scan(0) == again.scan(0) != other.scan(0)
    assert np.std(first.scan(0).distances - first.scan(1).distances) == pytest.approx(0.014, 0.2)


def test_nobody_in_the_office_walks_through_the_blockage():
    scene = office(blocked_from=10)
    x0, y0, x1, y1 = BLOCKAGE
    passing = [
        t
        for t in np.arange(0, duration(scene), 0.1)
        for x, y in scene.people(t).values()
        if x0 < x < x1 and y0 < y < y1
    ]
    assert 0 < max(passing) < scene.walls[-1].since
