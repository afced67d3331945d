"""Scans of random scenes by random scanners, with each beam labelled."""

import math

import numpy as np
from numpy.random import Generator

from training.shapes import HEIGHTS, Outlines, add_person, add_thing, direction
from trodden.motion.jit import kernel
from trodden.motion.records import Flags, Floats, Points

STEPS = np.radians([0.1, 0.25, 0.35, 0.35, 0.5, 0.5, 0.5, 1.0, 1.0])
FIELD = 2.0  # rad
NEAREST = 0.2  # m


def random_scan(rng: Generator) -> tuple[Floats, float, Flags]:
    """Ranges, the step between beams, and which beams are on people."""
    step = float(rng.choice(STEPS))
    angles = np.arange(0, FIELD, step)
    things, reach = Outlines(), rng.choice([2.5, 4.0, 6.0, 9.0, 16.0])
    for _ in range(rng.integers(0, 4 * reach)):
        add_thing(things, rng, _somewhere(rng, reach, FIELD))
    for _ in range(rng.integers(0, 4)):
        at, along = _somewhere(rng, 1.5 * reach, FIELD) * 1.5, direction(rng)
        things.path([at - along * rng.uniform(0, 8), at + along * rng.uniform(0, 8)])
    if rng.random() < 0.6:
        things.path([1.3 * reach * np.exp(1j * a) for a in (-0.3, rng.uniform(0.5, 1.5), 2.3)])
    width = rng.uniform(0, 0.008)  # rad; half of each beam's
    behind = _cast(things, angles, width)
    ranges, on_people = _with_people(rng, behind, angles, width, reach)
    return (
        _degraded(rng, ranges + rng.normal(0, rng.uniform(0.002, 0.015), len(ranges))),
        step,
        on_people,
    )


def with_people(rng: Generator, ranges: Floats, step: float) -> tuple[Floats, Flags]:
    """A real scan, with simulated people drawn into it."""
    behind = np.tile(np.nan_to_num(ranges, nan=math.inf, posinf=math.inf), (3, 1))
    drawn, on_people = _with_people(rng, behind, step * np.arange(len(ranges)), 0.003, 4.5)
    return np.where(on_people, drawn + rng.normal(0, 0.005, len(ranges)), ranges), on_people


def _somewhere(rng: Generator, reach: float, field: float) -> complex:
    return complex((0.5 + (reach - 0.5) * rng.random() ** 0.7) * np.exp(1j * rng.uniform(0, field)))


def _with_people(
    rng: Generator, behind: Floats, angles: Floats, width: float, reach: float
) -> tuple[Floats, Flags]:
    people, height = Outlines(), rng.choice(list(HEIGHTS), p=list(HEIGHTS.values()))
    for _ in range(rng.integers(1, 2 + reach)):
        at = _somewhere(rng, reach, angles[-1])
        add_person(people, rng, at, height)
        while rng.random() < 0.2:  # a companion
            at += direction(rng) * rng.uniform(0.55, 0.9)
            add_person(people, rng, at, height)
    front = _cast(people, angles, width)
    folds = np.convolve(rng.normal(0, rng.uniform(0, 0.006), len(angles)), np.ones(3), "same")
    parts = np.minimum(front + folds + rng.normal(0, rng.uniform(0, 0.01), len(angles)), behind)
    near, far = parts.min(axis=0), parts.max(axis=0)
    mixed = (far < near + rng.uniform(0.1, 1.6)) & (rng.random(len(near)) < rng.random())
    share = rng.random(len(near))
    ranges = np.where(mixed, near * (1 - share) + far * share, near)
    return ranges, (front.min(axis=0) < behind.min(axis=0)) & (ranges < near + 0.15)


def _degraded(rng: Generator, ranges: Floats) -> Floats:
    """Lost echoes, false ones from the sun, and ranges in whole centimetres."""
    ranges[rng.random(len(ranges)) < rng.choice([0, 0, 0, 0.01, 0.04, 0.1, 0.2])] = math.inf
    glints = rng.random(len(ranges)) < rng.choice([0, 0, 0, 0.02])
    ranges[glints] = np.minimum(ranges[glints], rng.uniform(0.3, 6, glints.sum()))
    return np.round(np.maximum(ranges, 0.06), rng.choice([2, 3]))


def _cast(outlines: Outlines, angles: Floats, width: float) -> Floats:
    """The ranges at each beam's two edges and its middle."""
    rays = np.exp(1j * np.add.outer([-width, 0, width], angles))
    ellipses = np.array(outlines.ellipses, complex).reshape(-1, 3)
    lines = np.array(outlines.lines, complex).reshape(-1, 2)
    return _nearest_hits(ellipses, lines, rays.ravel()).reshape(rays.shape)


@kernel
def _nearest_hits(ellipses: Points, lines: Points, rays: Points) -> Floats:
    ranges = np.full(len(rays), math.inf)
    for centre, axis, other in ellipses:
        reach = max(abs(axis), other.real)
        for i, ray in enumerate(rays):
            if abs((centre * ray.conjugate()).imag) < reach:
                c, r, squash = centre / axis, ray / axis, abs(axis) / other.real
                unit = complex(r.real, r.imag * squash)  # where the ellipse is the unit circle
                local = complex(c.real, c.imag * squash) / unit
                hit = local.real - np.sqrt(abs(unit) ** -2.0 - local.imag**2)
                ranges[i] = hit if NEAREST < hit < ranges[i] else ranges[i]
    for start, end in lines:
        for i, ray in enumerate(rays):
            a, b = start * ray.conjugate(), end * ray.conjugate()
            if a.imag * b.imag < 0:
                hit = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
                ranges[i] = hit if NEAREST < hit < ranges[i] else ranges[i]
    return ranges
