"""Random things that stay put, as a level laser beam cuts them. Points are complex numbers.

Everything is made of ellipses: a centre, one semi-axis as a vector, and the length of the other.
"""

import cmath
import math
from itertools import pairwise

from numpy.random import Generator

Ellipse = tuple[complex, complex, float]


def direction(rng: Generator) -> complex:
    return cmath.rect(1, rng.uniform(0, math.tau))


def log_uniform(rng: Generator, least: float, most: float) -> float:
    return math.exp(rng.uniform(math.log(least), math.log(most)))


def circle(centre: complex, radius: float) -> Ellipse:
    return centre, complex(radius), radius


def faces(*corners: complex) -> list[Ellipse]:
    """Straight faces from each corner to the next."""
    return [((a + b) / 2, (b - a) * 0.501, 0.003) for a, b in pairwise(corners) if a != b]


def box(at: complex, along: complex, length: float, depth: float) -> list[Ellipse]:
    corners = _corners(at, along, length, depth)
    return faces(*corners, corners[0])


def polygon(rng: Generator, at: complex) -> list[Ellipse]:
    """Regular, as a pillar or a pot is; or lumpy, as a bag is; or open, as a chair's back is."""
    count, size, along = int(rng.integers(3, 11)), log_uniform(rng, 0.07, 0.35), direction(rng)
    lumps, squash = rng.choice([0, 0.1, 0.25]), min(rng.uniform(0.4, 1.5), 1)
    spokes = [cmath.rect(rng.lognormal(0, lumps), math.tau * k / count) for k in range(count)]
    corners = [at + size * along * complex(z.real, z.imag * squash) for z in spokes]
    return faces(*corners, corners[0]) if rng.random() < 0.75 else faces(*corners[: count // 2 + 2])


def chair(rng: Generator, at: complex) -> list[Ellipse]:
    if rng.random() < 0.3:  # on one column
        return [circle(at, rng.uniform(0.02, 0.04))]
    side, radius = rng.uniform(0.32, 0.5), rng.uniform(0.008, 0.028)
    return [circle(corner, radius) for corner in _corners(at, direction(rng), side, side)]


def lookalike(rng: Generator, at: complex) -> list[Ellipse]:
    """Of the size of a leg or a body, as a bin, a post, a bag or a pedestal may be."""
    along, u, kind = direction(rng), rng.uniform, rng.random()
    if rng.random() < 0.2:
        return polygon(rng, at)
    if kind < 0.2:
        return [circle(at, u(0.035, 0.1))]
    if kind < 0.45:
        return [(at, along * u(0.08, 0.3), u(0.08, 0.3))]
    if kind < 0.6:
        return box(at, along, u(0.06, 0.45), u(0.06, 0.45))
    if kind < 0.8:  # two feet of a stand, which are flat or unequal
        size, beside = u(0.04, 0.18), at + along * u(0.12, 0.6)
        if rng.random() < 0.5:
            return [circle(at, size / 2), circle(beside, size * rng.choice([0.2, 1.1]))]
        return [
            *box(at, along, size, size * u(0.2, 1.5)),
            *box(beside, along, size, size * u(0.2, 1.5)),
        ]
    parts = [(at, along * u(0.03, 0.2), u(0.02, 0.1))]
    for _ in range(rng.integers(1, 4)):
        beside = at + direction(rng) * u(0.08, 0.6)
        if rng.random() < 0.5:
            parts += box(beside, along, log_uniform(rng, 0.03, 0.4), log_uniform(rng, 0.03, 0.3))
        else:
            parts.append(
                (
                    beside,
                    direction(rng) * log_uniform(rng, 0.01, 0.25),
                    log_uniform(rng, 0.01, 0.15),
                )
            )
    return parts


def heap(rng: Generator, at: complex) -> list[Ellipse]:
    """Things that have been put down together, as they are about a desk."""
    spread, kinds = rng.uniform(0.2, 0.7), (chair, polygon, lookalike, thing)
    places = [at + complex(*rng.normal(0, spread, 2)) for _ in range(rng.integers(2, 6))]
    return [part for place in places for part in kinds[rng.integers(len(kinds))](rng, place)]


def thing(rng: Generator, at: complex) -> list[Ellipse]:
    along, u, kind = direction(rng), rng.uniform, rng.random()
    if rng.random() < 0.3:
        return lookalike(rng, at)
    if kind < 0.22:  # a post, a bin, a pillar or a tree
        return [circle(at, log_uniform(rng, 0.015, 0.4))]
    if kind < 0.36:
        return chair(rng, at)
    if kind < 0.44:  # a table
        radius = u(0.012, 0.045)
        return [circle(c, radius) for c in _corners(at, along, u(0.6, 1.6), u(0.35, 0.9))]
    if kind < 0.64:  # a box, a cupboard or a square post
        return box(at, along, log_uniform(rng, 0.05, 1.2), log_uniform(rng, 0.05, 1.2))
    if kind < 0.73:  # a board
        return faces(at, at + along * u(0.1, 1.6))
    if kind < 0.79:  # the two ends of a bench or a desk
        first, second, third, fourth = _corners(at, along, u(0.1, 0.6), u(0.25, 1.0))
        return faces(first, second) + faces(third, fourth)
    if kind < 0.87:  # a curtain, a radiator or a hedge
        pitch, rough, count = u(0.04, 0.25), u(0.01, 0.08), rng.integers(4, 16)
        return faces(*(at + along * complex(pitch * i, rng.normal(0, rough)) for i in range(count)))
    if kind < 0.93:  # railings
        pitch, radius = u(0.1, 0.9), u(0.01, 0.045)
        return [circle(at + along * pitch * i, radius) for i in range(rng.integers(3, 9))]
    spread, count = u(0.08, 0.3), rng.integers(4, 14)  # a plant, or a heap of cables and bags
    return [circle(at + complex(*rng.normal(0, spread, 2)), u(0.005, 0.035)) for _ in range(count)]


def _corners(at: complex, along: complex, length: float, depth: float) -> list[complex]:
    return [
        at + along * complex(x * length, y * depth) / 2
        for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))
    ]
