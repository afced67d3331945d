"""Draws things into scans, with the faults of real echoes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from training.shapes import Ellipse, log_uniform
from training.walking import smooth_noise
from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints, Points

THING, UNSURE = -1, -2  # owners of a beam, besides each person's number
NEAREST = 0.12  # m


@dataclass
class Scans:
    """What one scanner saw, where it really was, and whom each beam hit."""

    t: Floats
    first: float
    step: float
    reach: float
    ranges: Floats  # (scan, beam)
    owners: Ints
    places: Points
    headings: Floats

    @property
    def rays(self) -> Points:
        angles = self.first + self.step * np.arange(self.ranges.shape[1])
        return np.exp(1j * self.headings)[:, None] * np.exp(1j * angles)


class Figure(NamedTuple):
    ellipses: Points  # (scan, or 1 if it stays put; ellipse; 3), and NaN while it is absent
    owner: int = THING
    dark_share: float = 0.15  # of figures like it


def fixed(ellipses: list[Ellipse]) -> Figure:
    return Figure(np.array(ellipses, complex).reshape(1, -1, 3))


def draw(rng: Generator, scans: Scans, figures: list[Figure], noise: float) -> None:
    """A dark figure gives no echo beyond a range that flickers, but hides what is behind it.

    One with a sloping face seems to shift as a driving robot rocks.
    """
    beam_width, lost = rng.uniform(0, 0.005), rng.choice([0, 0, 0.01, 0.03, 0.06, 0.12])
    solid, darkness = np.nan_to_num(scans.ranges, nan=np.inf, posinf=np.inf), rng.uniform(0, 2)
    drawn, rays = np.zeros(solid.shape, bool), scans.rays
    is_driving = abs(np.gradient(scans.places)) > 1e-3
    tilts = smooth_noise(rng, scans.t, rng.uniform(0.1, 0.8)) * is_driving
    for ellipses, owner, dark_share in figures:
        is_dark = rng.random() < darkness * dark_share
        fades_at = log_uniform(rng, 1.5, 8) if is_dark else log_uniform(rng, 2, 8) * scans.reach
        is_cloth = owner >= 0 or rng.random() < (0.05 if is_driving.any() else 0.5)
        flicker = rng.uniform(0.1, 1.8 if is_dark and is_cloth else 0.6)
        folds = rng.uniform(0, 0.012) * (owner >= 0)
        gloss, gaps, slope = (
            rng.uniform(0, 0.5),
            lost,
            rng.choice([0, 0.004, 0.008, 0.016]) * rng.normal(),
        )
        if owner < 0 and rng.random() < 0.1 * darkness:  # it echoes only where it faces the beam
            gloss, gaps = log_uniform(rng, 2, 200), rng.uniform(0, 0.7) ** 2
        surface = fades_at, flicker, gloss, math.hypot(noise, folds), gaps, slope
        beams = scans.places, rays, scans.step, beam_width, tilts
        _cast(rng, ellipses, owner, surface, beams, solid, scans.ranges, scans.owners, drawn)
    _mix_edges(rng, scans, drawn)
    if rng.random() < 0.2:
        _blur(scans, drawn)
    scans.ranges[scans.ranges > scans.reach] = np.inf


def _mix_edges(rng: Generator, scans: Scans, drawn: np.ndarray) -> None:
    """A beam that straddles an edge may give a range between the two."""
    share, depth = rng.choice([0, 0.1, 0.3, 0.6]), rng.uniform(0.2, 1.8)
    trails = rng.random() < 0.25  # whatever is behind
    with np.errstate(invalid="ignore"):
        jumps = np.diff(scans.ranges)
    scan, left = np.nonzero((abs(jumps) > 0.1) & ((abs(jumps) < depth) | trails))
    near = left + (jumps[scan, left] < 0)
    chosen = drawn[scan, near] & (rng.random(len(scan)) < share)
    scan, left, near = scan[chosen], left[chosen], near[chosen]
    way = rng.random(len(scan)) ** (1 + trails) * np.minimum(abs(jumps[scan, left]), depth)
    scans.ranges[scan, near] += way
    scans.owners[scan, near] = np.where(way < 0.15, scans.owners[scan, near], UNSURE)


def _blur(scans: Scans, drawn: np.ndarray) -> None:
    """Wide beams round off corners."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(scans.ranges)
    pull = np.where(abs(steps) < 0.15, steps / 3, 0) * (drawn[:, 1:] & drawn[:, :-1])
    scans.ranges[:, :-1] += pull
    scans.ranges[:, 1:] -= pull


def weaken(rng: Generator, scans: Scans) -> None:
    """As if the scanner were a weaker one, which may also drop the beams that straddle an edge.

    An echo's strength falls with range and slant, and with a darkness that is fixed in the world.
    """
    ranges = np.nan_to_num(scans.ranges, nan=99.0, posinf=99.0)
    cells = (scans.places[:, None] + scans.rays * ranges) / rng.uniform(0.2, 0.7)
    shades = rng.normal(0, rng.uniform(0.2, 0.7), (64, 64))
    darkness = shades[cells.real.astype(int) % 64, cells.imag.astype(int) % 64]
    gaps = abs(np.diff(ranges, prepend=99.0, append=99.0))
    slant = np.minimum(gaps[:, :-1], gaps[:, 1:]) / (ranges * scans.step + 0.02)
    noise = rng.normal(0, rng.uniform(0.05, 0.2), ranges.shape)
    loss = ranges * np.exp(darkness + noise) * (1 + np.minimum(slant, 4) * rng.uniform(0, 0.4))
    is_edge = np.maximum(gaps[:, :-1], gaps[:, 1:]) > 0.15 + 3 * ranges * scans.step
    is_dropped = is_edge & (rng.random(ranges.shape) < rng.choice([0, 0.25, 0.5]))
    scans.ranges[(loss > log_uniform(rng, 6, 20)) | is_dropped] = np.inf


def add_glints(rng: Generator, scans: Scans) -> None:
    """False returns, as sunlight and dust give: a few beams wide, and at much the same range."""
    count, beams = scans.ranges.shape
    total, sector = int(count * log_uniform(rng, 0.5, 25)), rng.uniform(0.1, 1) * beams
    widths = rng.geometric(rng.uniform(0.25, 0.8), total)
    scan = rng.integers(count, size=total).repeat(widths)
    first = rng.uniform(0, beams - sector) + rng.uniform(0, sector, total)
    beam = (first - widths.cumsum()).astype(int).repeat(widths) + np.arange(len(scan))
    false = rng.uniform(rng.uniform(0.3, 3), rng.uniform(4, 7), total).repeat(widths)
    false += rng.normal(0, rng.uniform(0.005, 0.05), len(false))
    nearer = false < np.minimum(scans.ranges[scan, beam % beams], scans.reach)
    hit = scan[nearer], beam[nearer] % beams
    scans.ranges[hit], scans.owners[hit] = false[nearer], THING


def skew(rng: Generator, scans: Scans, seconds: float) -> None:
    """As if each sweep had taken so long, while the robot turned and shook, unbeknown to all."""
    count = scans.ranges.shape[1]
    shakes = rng.normal(0, rng.uniform(0, 0.2), len(scans.t)) * (np.ptp(scans.headings) > 0)
    turns = (np.gradient(scans.headings, scans.t) + shakes) * seconds / scans.step
    beams = np.arange(count) + turns[:, None] * np.linspace(-0.5, 0.5, count)
    beams = beams.round().astype(int).clip(0, count - 1)
    scans.ranges, scans.owners = (
        np.take_along_axis(x, beams, 1) for x in (scans.ranges, scans.owners)
    )


def warp(rng: Generator, scans: Scans) -> None:
    """As if all ranges were stretched a little by bearing, as they are while a scanner rocks."""
    size, seconds = log_uniform(rng, 0.003, 0.03), log_uniform(rng, 0.15, 1.5)
    is_moving = abs(np.gradient(scans.places)) + abs(np.gradient(scans.headings)) > 1e-3
    bearings = scans.step * np.arange(scans.ranges.shape[1])
    for waves in (rng.uniform(1, 3), rng.uniform(3, 12)):
        pattern = np.cos(waves * bearings + rng.uniform(0, math.tau))
        scans.ranges *= 1 + size * np.outer(
            smooth_noise(rng, scans.t, seconds) * is_moving, pattern
        )


@kernel
def _cast(
    rng: Generator,
    ellipses: Points,
    owner: int,
    surface: tuple[float, float, float, float, float, float],
    beams: tuple[Points, Points, float, float, Floats],
    solid: Floats,
    ranges: Floats,
    owners: Ints,
    drawn: np.ndarray,
) -> None:
    fades_at, flicker, gloss, noise, lost, slope = surface
    places, rays, step, beam_width, tilts = beams
    count, circle = rays.shape[1], round(math.tau / step)
    for scan in range(len(rays)):
        for centre, axis, other in ellipses[scan % len(ellipses)]:
            centre -= places[scan]
            distance = abs(centre)
            if not distance < 60:
                continue
            grown = min(distance * beam_width, 0.03)
            axis, other = axis * (1 + grown / abs(axis)), other.real + grown
            size, squash = max(abs(axis), other), abs(axis) / other
            half = circle // 2 if size >= distance else int(math.asin(size / distance) / step) + 1
            middle = round(np.angle(centre / rays[scan, 0]) / step)
            limit, inverse = fades_at * math.exp(flicker * rng.normal()), 1 / axis
            c = centre * inverse
            for beam in range(middle - half, middle + half + 1):
                i = beam % circle
                if i >= count:
                    continue
                r = rays[scan, i] * inverse
                unit = complex(r.real, r.imag * squash)  # where the ellipse is the unit circle
                radius = 1 / (unit.real * unit.real + unit.imag * unit.imag)
                local = complex(c.real, c.imag * squash) * unit.conjugate() * radius
                if local.imag * local.imag >= radius:
                    continue
                hit = local.real - math.sqrt(radius - local.imag * local.imag)
                if NEAREST < hit < solid[scan, i]:
                    at = r * hit - c
                    normal = complex(at.real, at.imag * squash * squash)
                    facing = abs((normal * r.conjugate()).real) / (abs(normal) * abs(r))
                    heard = hit < limit * facing**gloss and rng.random() >= lost
                    error = noise * rng.normal() + hit * slope * tilts[scan]
                    ranges[scan, i] = hit + error if heard else math.inf
                    solid[scan, i], owners[scan, i], drawn[scan, i] = hit, owner, True
