"""Random people and things, as a level laser beam cuts them. Points are complex numbers."""

import cmath
import math
from dataclasses import dataclass, field
from itertools import pairwise

from numpy.random import Generator


@dataclass
class Outlines:
    """Ellipses are a centre, a semi-axis as a vector, and the other's length."""

    ellipses: list[tuple[complex, complex, float]] = field(default_factory=list)
    lines: list[tuple[complex, complex]] = field(default_factory=list)

    def circle(self, centre: complex, radius: float) -> None:
        self.ellipses.append((centre, complex(radius), radius))

    def path(self, corners: list[complex]) -> None:
        self.lines += pairwise(corners)


def direction(rng: Generator) -> complex:
    return cmath.rect(1, rng.uniform(0, math.tau))


def add_person(outlines: Outlines, rng: Generator, at: complex, height: str) -> None:
    forward, u = direction(rng), rng.uniform
    swing = u(-0.07, 0.07) if rng.random() < 0.35 else u(0.15, 0.4) * math.sin(u(0, math.tau))

    def both(side: float, ahead: float, long: float, wide: float) -> None:
        for sign in (1, -1):
            size, splay = u(0.9, 1.1), cmath.rect(1, rng.normal(0, 0.3))
            centre = at + sign * complex(ahead, side) * forward
            outlines.ellipses.append((centre, long * size * forward * splay, wide * size))

    if height == "ankle":
        both(u(0.07, 0.17), swing, u(0.05, 0.14), u(0.04, 0.06))
    elif height == "shin":
        radius = u(0.045, 0.085)
        both(max(u(0.07, 0.17), radius), swing, radius * u(1, 1.3), radius)
    elif height == "thigh":
        radius = u(0.07, 0.14)
        both(u(0.08, 0.13), swing * u(0, 0.6), radius * u(1, 1.15), radius)
    else:
        half_width = u(0.15, 0.24)
        outlines.ellipses.append((at, u(0.1, half_width) * forward, half_width))
        if height == "chest":
            both(half_width + u(0.01, 0.06), swing / 2, 0.05, u(0.04, 0.055))


HEIGHTS = {"ankle": 0.1, "shin": 0.5, "thigh": 0.2, "coat": 0.08, "chest": 0.12}


def add_thing(outlines: Outlines, rng: Generator, at: complex) -> None:
    along, u, kind = direction(rng), rng.uniform, rng.random()

    def corners(length: float, depth: float) -> list[complex]:
        return [at + along * c for c in (0, length, complex(length, depth), 1j * depth)]

    if kind < 0.2:  # a post, a bin, a pillar or a tree
        outlines.circle(at, math.exp(u(math.log(0.015), math.log(0.4))))
    elif kind < 0.38:  # a chair's legs, or a table's
        radius = u(0.008, 0.035)
        for corner in corners(u(0.3, 0.5) if kind < 0.31 else u(0.6, 1.6), u(0.3, 0.8)):
            outlines.circle(corner, radius)
    elif kind < 0.62:  # a box, a cupboard or a square post
        box = corners(*(math.exp(u(math.log(0.05), math.log(1.2))) for _ in range(2)))
        outlines.path([*box, box[0]])
    elif kind < 0.74:  # a door or a board
        outlines.path([at, at + along * u(0.2, 1.6)])
    elif kind < 0.8:  # the two ends of a bench or a desk
        first, second, third, fourth = corners(u(0.1, 0.6), u(0.25, 1.0))
        outlines.lines += [(first, second), (third, fourth)]
    elif kind < 0.88:  # a curtain, a radiator or a hedge
        pitch, rough = u(0.04, 0.25), u(0.01, 0.08)
        count = rng.integers(4, 20)
        outlines.path([at + along * complex(pitch * i, rng.normal(0, rough)) for i in range(count)])
    elif kind < 0.93:  # railings
        pitch, radius = u(0.1, 0.7), u(0.01, 0.05)
        for i in range(rng.integers(3, 9)):
            outlines.circle(at + along * pitch * i, radius)
    else:  # a plant, or a heap of cables and bags
        spread = u(0.08, 0.3)
        for _ in range(rng.integers(4, 16)):
            outlines.circle(at + complex(*rng.normal(0, spread, 2)), u(0.005, 0.035))
