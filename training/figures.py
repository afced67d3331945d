"""People of many builds, gaits and clothes, and things that move but are not people."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from training import shapes
from training.rendering import Figure, Scans
from training.walking import smooth_noise
from trodden.motion.records import Floats, Points

# Where the beam cuts people, and how common such scanners are.
HEIGHTS = {"ankle": 0.14, "shin": 0.55, "thigh": 0.1, "waist": 0.13, "chest": 0.08}


class Gait(NamedTuple):
    """How someone stands or walks at each scan."""

    way: Points
    forward: Points
    effort: Floats  # 0 at rest, and about 1 at a walk
    cycle: Floats  # of both legs


def height(rng: Generator) -> str:
    return str(rng.choice(list(HEIGHTS), p=list(HEIGHTS.values())))


def gait_along(rng: Generator, t: Floats, way: Points) -> Gait:
    u = rng.uniform
    walked, forward = _course(rng, way)
    effort = np.clip(np.gradient(walked, t) / u(0.7, 1.3), 0, 1.2) ** 0.7
    cycle = np.cumsum(np.gradient(walked) / (u(1.15, 1.55) * np.maximum(effort, 0.3))) + u(0, 1)
    sway = smooth_noise(rng, t, u(0.5, 4)) + 1j * smooth_noise(rng, t, u(0.5, 4))
    return Gait(way + rng.choice([0.0, 0.002, 0.006, 0.015, 0.03]) * sway, forward, effort, cycle)


def body(rng: Generator, gait: Gait, height: str, number: int) -> Figure:
    u, (way, forward, effort, cycle) = rng.uniform, gait
    planted = rng.random() < (0.9 if height == "ankle" else 0.5)  # a foot waits, then swings
    swings = [
        np.interp(phase % 1, [0, 0.6, 1], [1, -1, 1]) if planted else np.cos(math.tau * phase)
        for phase in (cycle, cycle + 0.5)
    ]
    stagger = u(-0.12, 0.12) * np.maximum(1 - effort, 0)

    def both(side: float, swing: float, long: float, wide: float) -> list[Points]:
        limbs = []
        for sign, own in zip((1, -1), swings, strict=True):
            centre = way + (swing * effort * own + sign * (stagger + 1j * side)) * forward
            size = u(0.93, 1.07) * np.exp(rng.normal(0, u(0, 0.08) + 0.04 * effort))  # cloth flaps
            axis = long * size * forward * np.exp(1j * rng.normal(0, 0.3))
            limbs.append(np.column_stack([centre, axis, wide * size]))
        return limbs

    def trunk(deep: float, wide: float) -> list[Points]:
        return [np.column_stack([way, deep * forward, np.full(len(way), wide)])]

    radius, is_in_coat = u(0.04, 0.088), rng.random() < 0.07
    if height == "ankle":
        parts = both(u(0.06, 0.2), u(0.2, 0.4), max(u(0, 0.15), 0.04), u(0.03, 0.06))
    elif height == "shin" and not is_in_coat:
        parts = both(
            max(u(0.07, 0.17), radius), u(0.18, 0.38), radius * max(u(0.8, 1.3), 1), radius
        )
    elif height == "thigh" and not is_in_coat:
        parts = both(u(0.08, 0.13), u(0, 0.2), (radius + 0.04) * u(1, 1.15), radius + 0.04)
    else:
        wide = u(0.12, 0.26)
        parts = trunk(u(0.09, wide), wide)
        if height == "chest" or (height == "waist" and rng.random() < 0.5):  # arms, or hands
            parts += both(wide + u(0.01, 0.1), u(0.05, 0.25), 0.05, u(0.025, 0.055))
        elif rng.random() < 0.3:  # hips, or a coat that parts
            parts = both(u(0.07, 0.12), u(0, 0.05), u(0.1, 0.15), u(0.1, 0.15))
    if rng.random() < 0.25:  # a crease in each
        parts += [_crease(rng, part) for part in parts]
    if rng.random() < 0.08:  # a bag, a case or a stick
        held = way + forward * complex(u(-0.4, 0.2), rng.choice([-1, 1]) * u(0.25, 0.4))
        size = u(0.015, 0.2)
        parts.append(np.column_stack([held, size * forward, np.full(len(way), min(size, 0.08))]))
    return Figure(np.stack(parts, axis=1), number, dark_share=0.5)


def machine(rng: Generator, way: Points) -> Figure:
    """Another robot, or a cart. One of a person's size could not be told from them."""
    outline = shapes.box(0j, 1, rng.uniform(0.7, 1.4), rng.uniform(0.55, 0.9))
    return carried(outline, way, _course(rng, way)[1])


def odd_body(rng: Generator, gait: Gait, number: int) -> Figure:
    """Someone in a wheelchair or a long robe, or of whom only a part echoes."""
    outline = shapes.lookalike(rng, 0j)
    return carried(outline, gait.way, gait.forward)._replace(owner=number)


def door(rng: Generator, t: Floats, hinge: complex) -> Figure:
    opened = np.clip(smooth_noise(rng, t, rng.uniform(1.5, 6)), 0, 1) * rng.uniform(0.8, 2.2)
    turn = shapes.direction(rng) * np.exp(1j * rng.choice([-1, 1]) * opened)
    return carried(shapes.faces(0j, rng.uniform(0.6, 1.2) + 0j), np.full(len(t), hinge), turn)


def shifted_thing(rng: Generator, t: Floats, at: complex) -> Figure:
    """A chair or a box that is pushed a little way, once."""
    start, seconds = rng.uniform(t[0], t[-1]), rng.uniform(0.7, 3)
    done = np.clip((t - start) / seconds, 0, 1)
    outline = shapes.chair(rng, 0j) if rng.random() < 0.6 else shapes.thing(rng, 0j)
    way = at + done * rng.uniform(0.2, 1.2) * shapes.direction(rng)
    return carried(outline, way, np.exp(1j * rng.normal(0, 0.4) * done))


def glass(rng: Generator, scans: Scans) -> Figure:
    """The specks in which a pane beside the robot's way echoes. They keep pace with it."""
    u, count, side = rng.uniform, len(scans.t), rng.choice([-1j, 1j]) * rng.uniform(0.8, 3)
    forward, parts = _course(rng, scans.places)[1], []
    for _ in range(rng.integers(2, 7)):
        along = abs(side) * rng.normal(0, 0.35) + rng.normal(0, u(0.02, 0.25), count)
        centre = scans.places + forward * (side + along + 1j * rng.normal(0, u(0, 0.06), count))
        centre[rng.random(count) < u(0.2, 0.8)] = np.nan
        size = shapes.log_uniform(rng, 0.015, 0.06) * rng.lognormal(0, 0.4, count)
        parts.append(np.column_stack([centre, size * forward, size * u(0.3, 1)]))
    return Figure(np.stack(parts, axis=1))


def load(rng: Generator, scans: Scans) -> Figure:
    """Parts of the robot itself, or of what it carries."""
    places = [rng.uniform(0.2, 1.0) * shapes.direction(rng) for _ in range(rng.integers(1, 4))]
    outline = [shapes.circle(at, shapes.log_uniform(rng, 0.008, 0.08) * abs(at)) for at in places]
    return carried(outline, scans.places, np.exp(1j * scans.headings))


def carried(outline: list[shapes.Ellipse], way: Points, turn: Points) -> Figure:
    ellipses = np.tile(np.array(outline, complex), (len(way), 1, 1))
    ellipses[..., :2] *= turn[:, None, None]
    ellipses[..., 0] += way[:, None]
    return Figure(ellipses)


def _crease(rng: Generator, part: Points) -> Points:
    centre, axis, other = part.T
    size, side = rng.uniform(0.3, 0.6), shapes.direction(rng) * rng.uniform(0.5, 0.8)
    return np.column_stack([centre + side * axis, size * axis, size * other])


def _course(rng: Generator, way: Points) -> tuple[Floats, Points]:
    """How far a way has come, and which way it faces, even at rest."""
    steps = np.nan_to_num(np.gradient(way))
    moving = np.flatnonzero(abs(steps) > 2e-3)
    if not len(moving):
        return np.zeros(len(way)), np.full(len(way), shapes.direction(rng))
    facing = np.interp(np.arange(len(way)), moving, np.unwrap(np.angle(steps[moving])))
    return np.cumsum(abs(steps)), np.exp(1j * facing)
