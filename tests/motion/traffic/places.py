"""A furnished hall, as scans, as a model's walls and as a ROS map."""

import math

import numpy as np

from trodden.actors.learner import Learner
from trodden.drivers.ros_map import FREE, OCCUPIED, RosMap
from trodden.drivers.simulation.scene import Beams, Scene, box, polyline
from trodden.motion.model import SiteModel
from trodden.runtime.protocol.messages import View

ROOM = box(-1, -5, 11, 6)
FURNITURE = box(4, 2, 6, 3) + box(7, -4, 8, -2)
HALL = ROOM + FURNITURE + polyline((3, -5), (3, -3)) + polyline((8, 6), (8, 4), (11, 4))
UPSTAIRS = polyline((-1, 2), (6, 2), (6, 9), (14, 9), (14, -7), (4, -7), (4, -2), (-1, -2), (-1, 2))
CAR = box(-0.5, -1, 1.5, 1)
ALL_ROUND = Beams(720, -math.pi)


def views(walls, pose=(0, 0, 0), count=4, start=1.7e9, stated=None, beams=Beams(), posts=()):  # noqa: B008
    """What a scanner at `pose` reports, when it is believed to be at `stated`."""
    scene, (x, y, heading) = Scene(walls, posts, robot=pose, beams=beams), stated or pose
    for t in start + np.arange(count):
        ranges = scene.scan(t).distances
        hits = (
            complex(x, y) + ranges[ranges < 30] * np.exp(1j * (heading + beams.angles))[ranges < 30]
        )
        clear, points = np.minimum(ranges - 0.1, 30), np.column_stack([hits.real, hits.imag])
        yield View(t, 1.0, x, y, heading + beams.angle_min, beams.angle_step, clear, points)


def route(t):
    """A loop of 24 s that keeps clear of the walls of both floors."""
    phase = math.tau * t / 24
    heading = math.atan2(math.cos(phase), 4 * math.sin(phase))
    return 4.5 - 4 * math.cos(phase), math.sin(phase), heading


def drive(walls, start=1.7e9, seconds=24, shift=0.0, **settings):
    for t in range(seconds):
        x, y, heading = route(t)
        yield from views(walls, (x + shift, y, heading), 1, start + t, **settings)


def having_seen(*seen, **settings):
    learner = Learner(model := SiteModel(**settings))
    for view in (view for some in seen for view in some):
        learner.handle(view)
    return model


def map_of(walls, shift=0j, turn=0.0, resolution=0.05):
    segments = np.array([(complex(*wall.start), complex(*wall.end)) for wall in walls])
    points = np.concatenate([np.linspace(a, b, int(abs(b - a) * 50) + 2) for a, b in segments])
    points = points * np.exp(1j * turn) + shift
    corner = complex(points.real.min(), points.imag.min()) - (2 + 2j)
    pixels = (points - corner) / resolution
    values = np.full((int(pixels.imag.max()) + 40, int(pixels.real.max()) + 40), FREE, np.uint8)
    values[pixels.imag.astype(int), pixels.real.astype(int)] = OCCUPIED
    return RosMap(values, resolution, (corner.real, corner.imag))
