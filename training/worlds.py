"""Scans of made-up places with nobody in them, by random scanners on random robots."""

import math

import numpy as np
from numpy.random import Generator

from training import shapes
from training.rendering import THING, Scans, draw, fixed
from training.shapes import Ellipse, log_uniform
from training.walking import Clearance, clearance_at, smooth_noise, speeds_of, wander
from trodden.motion.records import Floats, Points

STEPS = np.radians([0.25, 0.35, 0.35, 0.5, 0.5, 0.5, 1.0, 1.0])
FIELDS = np.radians([70, 120, 180, 180, 180, 240, 270, 360, 360])
REACHES = (3.5, 5.6, 8, 11, 12, 16, 30, 30)
STILL_LENGTHS, DRIVE_LENGTHS = (1, 1, 1, 1, 1, 1, 2, 6), (1, 1, 1, 3)  # times the usual


def made_up(rng: Generator, scan_count: int) -> Scans:
    is_still, rate = rng.random() < 0.35, rng.choice([4.7, 5.5, 7.5, 10, 10, 12.5])
    t = np.arange(scan_count * rng.choice(STILL_LENGTHS if is_still else DRIVE_LENGTHS)) / rate
    step, field = float(rng.choice(STEPS)), rng.choice(FIELDS)
    is_concourse = is_still and rng.random() < 0.25  # where people are seen from far off
    while True:
        things = _place(rng, is_concourse)
        places, headings = _drive(rng, t, _clearance(things), is_still)
        if np.isfinite(places).all():
            break
    shape, reach = (len(t), round(field / step)), 30 if is_concourse else rng.choice(REACHES)
    nothing, owners = np.full(shape, np.inf), np.full(shape, THING)
    scans = Scans(t, -field / 2, step, float(reach), nothing, owners, places, headings)
    draw(rng, scans, [fixed(each) for each in things], log_uniform(rng, 0.003, 0.025))
    return scans


def open_ground(rng: Generator, scan_count: int) -> Scans:
    """With nothing in view."""
    step, t = float(rng.choice(STEPS)), np.arange(scan_count) / 10
    shape, places = (scan_count, round(2 / step)), np.zeros(scan_count, complex)
    return Scans(t, 0.0, step, 12.0, np.full(shape, np.inf), np.full(shape, THING), places, 0 * t)


def _place(rng: Generator, is_concourse: bool) -> list[list[Ellipse]]:
    """A room, a corridor, a hall or open ground, about the origin."""
    u, kind = rng.uniform, rng.uniform(0.35 * is_concourse, 1)
    length = 40.0 if kind < 0.35 else u(40, 70) if is_concourse else log_uniform(rng, 5, 36)
    width = u(1.6, 4.5) if kind < 0.35 else length * u(0.5, 1)
    corners = [complex(x * length, y * width) / 2 for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    walls = list(zip(corners, corners[1:] + corners[:1], strict=True)) if kind < 0.85 else []

    def somewhere() -> complex:
        return complex(u(-length, length), u(-width, width)) / 2

    for _ in range(rng.integers(0, 5) if kind > 0.35 else 0):
        walls.append((at := somewhere(), at + u(1, 8) * 1j ** rng.integers(4)))
    things = [part for start, end in walls for part in _wall(rng, start, end)]
    for _ in range(int(min(length * width * log_uniform(rng, 0.008, 0.45), 70))):
        at = somewhere()
        if rng.random() < (0.8 if kind < 0.35 else 0.3):  # by a wall
            at = complex(at.real, math.copysign(width / 2 - u(0, 0.4), at.imag))
        things.append((shapes.heap if rng.random() < 0.15 else shapes.thing)(rng, at))
    return things or [shapes.thing(rng, 3 + 0j)]


def _wall(rng: Generator, start: complex, end: complex) -> list[list[Ellipse]]:
    """In pieces, with doorways, recesses and panes of glass between them."""
    along, done, pieces = (end - start) / abs(end - start), 0.0, []
    usual = log_uniform(rng, 1.5, 20)
    while done < abs(end - start):
        length = min(rng.exponential(usual) + 0.08, abs(end - start) - done)
        a, b = start + along * done, start + along * (done + length)
        gap, back = rng.uniform(0.7, 1.8), -1j * along * log_uniform(rng, 0.08, 2)
        recess = [b + back, b + back + along * gap, b + along * gap]
        pieces.append(shapes.faces(a, b, *recess[: rng.choice([0, 1, 3, 3])]))
        done += length + gap
    return pieces


def _clearance(things: list[list[Ellipse]]) -> Clearance:
    outlines = []
    for centre, axis, other in (part for parts in things for part in parts):
        angles = np.linspace(0, math.tau, int(90 * abs(axis)) + 4)
        outlines.append(centre + axis * (np.cos(angles) + 1j * other / abs(axis) * np.sin(angles)))
    return Clearance.of(np.concatenate(outlines), np.array([-9 - 7j, 9 + 7j]))


def _drive(
    rng: Generator, t: Floats, clearance: Clearance, is_still: bool
) -> tuple[Points, Floats]:
    at, heading = complex(rng.uniform(-2, 2), rng.uniform(-0.7, 0.7)), shapes.direction(rng)
    if clearance_at(clearance, at) < 0.35:
        return np.full(len(t), np.nan, complex), t
    if is_still:
        return np.full(len(t), at), np.full(len(t), np.angle(heading))
    speeds = speeds_of(rng, t, rng.uniform(0.15, 1.6), rng.choice([0, 0, 0.3, 0.6]))
    way = wander(rng, clearance, t, speeds, (len(t) // 2, at, heading), np.full(len(t), 1e3 + 0j))
    steps = np.nan_to_num(np.gradient(way))
    moving = np.flatnonzero(abs(steps) > 1e-3)
    if not len(moving):
        return np.full(len(t), np.nan, complex), t
    headings = np.interp(np.arange(len(t)), moving, np.unwrap(np.angle(steps[moving])))
    if rng.random() < 0.2:  # it looks about, too
        headings += np.cumsum(np.clip(smooth_noise(rng, t, 2.0), -1.5, 1.5) * np.gradient(t))
    return way, headings + rng.choice([0, 0, 0, 0, math.pi, 1.0])
