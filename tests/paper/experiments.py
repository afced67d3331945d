"""The paper's experiments as simulated scenes, learnt from their scans by the real handlers."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from trodden.actors.learner import Learner
from trodden.actors.sampler import Sampler
from trodden.actors.tracker import Tracker
from trodden.demo import office
from trodden.drivers.simulation.scene import Post, Scene, Walker, box, polyline
from trodden.motion.model import SiteModel
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Clusters
from trodden.runtime.supervision.handler import run_inline

INTERVAL = 3.0  # s between people
PAUSE = 18.0  # s between two groups of them, in which the place is empty
HALL = box(-1, -2, 15, 5)
HALL_SCANNER = (7.0, 4.8, -math.pi / 2)
STRAIGHT = [(0, 0), (14, 0)]


@dataclass
class Stage:
    """The model at one moment."""

    scene: Scene
    t: float
    states: list
    transitions: list
    clusters: np.ndarray  # all that have been learnt from

    def within(self, x0, y0, x1, y1):
        places = {state["id"]: state["mean"] for state in self.states}
        return {i: (x, y) for i, (x, y, *_) in places.items() if x0 <= x <= x1 and y0 <= y <= y1}

    def chance(self, start, goal):
        """That the chain, from the busiest state in the box `start`, enters the box `goal`."""
        row = {state["id"]: index for index, state in enumerate(self.states)}
        matrix = np.zeros((len(row), len(row)))
        for edge in self.transitions:
            matrix[row[edge["source"]], row[edge["target"]]] = edge["probability"]
        goals = [row[i] for i in self.within(*goal)]
        matrix[goals] = np.eye(len(row))[goals]
        first = max((row[i] for i in self.within(*start)), key=lambda i: self.states[i]["count"])
        return np.linalg.matrix_power(matrix, 1024)[first, goals].sum()


def watch(scene, *moments, **tracker_settings):
    """Learn from the scene's scans, and give the model as it stands at each moment."""
    model, clusters, stages = SiteModel({}), [], []
    handlers = [Tracker(TrackerConfig(**tracker_settings)), Sampler(), Learner(model)]
    for start, end in zip((0.0, *moments), moments, strict=False):
        said = run_inline(handlers, scene.messages(start, end))
        clusters += [message.rows for message in said if isinstance(message, Clusters)]
        states, transitions, _ = model.hmm.page(0, 10_000)
        stages.append(Stage(scene, end, states, transitions, np.concatenate(clusters)))
    return stages


def people(route, count, start, interval=INTERVAL):
    """Walkers who each keep their own line and pace, and when the place is empty again."""
    rng = np.random.default_rng(abs(round(start)))
    walkers = [
        Walker.along(route + rng.normal(0, 0.08, 2), start + n * interval, rng.uniform(1.1, 1.3))
        for n in range(count)
    ]
    return walkers, start + count * interval + PAUSE


def swerve(height, width):
    """Along the hall, with a smooth bulge at its middle."""
    x = np.linspace(0, 14, 57)
    return np.column_stack([x, height * np.cos(np.clip((x - 7) / width, -0.5, 0.5) * math.pi) ** 2])


@functools.cache
def small_obstacle():
    before, placed = people(STRAIGHT, 10, 2.0)
    after, end = people(swerve(0.5, 8.0), 25, placed + 2)
    bin_ = Post((7.0, -0.15), 0.25, since=placed + 0.5)
    return watch(Scene(HALL, [bin_], before + after, HALL_SCANNER), placed, end)


@functools.cache
def large_obstacle():
    before, placed = people(STRAIGHT, 15, 2.0)
    after, end = people(swerve(2.6, 10.0), 15, placed + 2)
    crate = box(6.2, -1.4, 7.8, 1.4, since=placed + 0.5)
    return watch(Scene(HALL + crate, [], before + after, HALL_SCANNER), placed, end)


@functools.cache
def blocked_office():
    scene = office.office(walks=office.WALKS + 20, blocked_from=office.WALKS)
    return watch(scene, office.departure(office.WALKS + 1), office.duration(scene) + 1)


@functools.cache
def corner():
    """People pass the scanner and turn left. A screen hides their start; later some go right."""
    left = [(0, 0), (8, 0), (9.4, 0.6), (10, 2), (10, 7)]
    right = [(0, 0), (8, 0), (9.4, -0.6), (11, -2), (14, -3)]
    hidden, opened = people(left, 6, 2.0)
    seen, changed = people(left, 6, opened + 2)
    others, end = people(right, 6, changed + 2)
    walls = box(-1, -4.5, 15, 8) + polyline((-1, -1.5), (5.5, -1.5), until=opened + 0.5)
    scene = Scene(walls, [], hidden + seen + others, (6.0, -4.3, math.pi / 2))
    return watch(scene, opened, changed, end)


@functools.cache
def driving_robot():
    """A robot that tracks within 7 m drives against the flow, along a corridor with a bend."""
    walls = polyline((-3, -2.5), (26.5, -2.5), (26.5, 17), (21.5, 17), (21.5, 2.5), (-3, 2.5))
    route = [(0, 0.8), (21, 0.8), (22.5, 1.3), (23.2, 3), (23.2, 14)]
    bend = [(23 + 2.2 * math.cos(a), 1 - 2.2 * math.sin(a)) for a in np.linspace(0, math.pi / 2, 9)]
    drive = Walker.along([(25.2, 16.5), *bend, (0, -1.2)], 0.0, 0.4)

    def robot(t):
        (x0, y0), (x1, y1) = drive.position(t - 1), drive.position(t + 1)
        return *drive.position(t), math.atan2(y1 - y0, x1 - x0)

    walkers, _ = people(route, 36, -25.0, interval=3.5)
    return watch(Scene(walls, [], walkers, robot), drive.until, max_range=7.0)
