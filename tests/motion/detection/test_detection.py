import numpy as np
import pytest

from trodden.drivers.simulation.scene import Post, Scene, Wall, box
from trodden.motion.detection.detections import pair
from trodden.motion.detection.detector import Detector
from trodden.motion.detection.network import shipped_weights
from trodden.motion.detection.place import UNKNOWN_PLACE
from trodden.motion.scans.background import VOTES, Foreground
from trodden.motion.scans.beams import RawScan, clean
from trodden.motion.scans.sweep import deskew
from trodden.motion.se2 import SE2

LEGS = [Post((2.5, 0.15), 0.065), Post((2.6, -0.15), 0.065)]


def segments_of(scene, newness=lambda points: 0.0):
    scan = scene.scan(0.0)
    local = clean(RawScan(0.0, scan.angle_min, scan.angle_step, scan.distances), (), 30.0)
    sweep = deskew(local, 0.0, SE2(), 0j, 0.0)
    foreground = Foreground(
        np.zeros(361) + newness(sweep.points), np.zeros((361, VOTES)), 0.0, True
    )
    detector = Detector(shipped_weights().detector)
    return detector.detect(sweep, foreground, np.zeros(361, bool), UNKNOWN_PLACE)


def test_two_legs_give_each_alone_and_the_pair():
    segments = segments_of(Scene(posts=LEGS))
    detections = pair(segments)
    assert len(segments) == 2
    best = detections[detections["variance"].argmin()]
    assert sorted(best["segments"]) == [0, 1]
    assert best["centre"] == pytest.approx(2.55, abs=0.04)


def test_a_leg_is_cut_from_the_wall_that_it_touches():
    scene = Scene([Wall((3, -4), (3, 4))], [Post((2.9, 0), 0.08)])
    (leg,) = segments_of(scene, lambda points: np.where(points.real < 2.93, 1, -1))
    assert leg["centre"] == pytest.approx(2.9, abs=0.05)


def test_small_fixtures_are_kept_and_walls_are_not():
    segments = segments_of(Scene([Wall((0, 2), (4, 2))], LEGS), lambda points: -1.0)
    assert segments["centre"] == pytest.approx([2.6 - 0.15j, 2.5 + 0.15j], abs=0.03)


@pytest.mark.parametrize(
    "things",
    [
        Scene(box(2.5, -0.2, 2.9, 0.2)),
        Scene([Wall((2, -0.4), (2.4, 0.4))]),
        Scene(posts=[Post((x, y), 0.015) for x in (1.5, 1.95) for y in (-0.2, 0.25)]),
    ],
)
def test_legs_look_more_like_a_person_than_a_box_a_door_or_a_chair(things):
    assert (
        segments_of(things)["shape"].mean() < 0 < 2 < segments_of(Scene(posts=LEGS))["shape"].min()
    )
