"""Boxes, cylinders and ellipsoids, and rays cast at them. The floor is z = 0."""

import math
from typing import TypeAlias

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints

BOX, CYLINDER, BALL = range(3)
NOBODY = -1
Vector: TypeAlias = tuple[float, float, float]
# Its kind, its owner, its centre, and its three half-axes, which are at right angles.
Solid: TypeAlias = tuple[float, ...]


def upright(kind: int, at: complex, z: tuple[float, float], half: complex, turn: complex) -> Solid:
    """From z[0] up to z[1]. `half` is half its length along `turn`, and half its width."""
    along, across = half.real * turn, half.imag * turn * 1j
    axes = along.real, along.imag, 0.0, across.real, across.imag, 0.0, 0.0, 0.0, (z[1] - z[0]) / 2
    return kind, NOBODY, at.real, at.imag, (z[0] + z[1]) / 2, *axes


def strut(
    start: tuple[complex, float], end: tuple[complex, float], half: complex, kind: int = CYLINDER
) -> Solid:
    """Between two places, each with its height. `half` is half its thickness, and its width."""
    run, rise, middle = (end[0] - start[0]) / 2, (end[1] - start[1]) / 2, (start[0] + end[0]) / 2
    way, length = run / abs(run) if run else 1 + 0j, math.hypot(abs(run), rise)
    side, back = way * 1j * half.imag, -way * rise / length * half.real
    axes = back.real, back.imag, abs(run) / length * half.real, side.real, side.imag, 0.0
    centre = middle.real, middle.imag, (start[1] + end[1]) / 2
    return kind, NOBODY, *centre, *axes, run.real, run.imag, rise


def cast(solids: Floats, origins: Floats, rays: Floats, ceiling: float) -> tuple[Floats, Ints]:
    """How far each ray goes, and whose solid it meets. The origins must be close together."""
    bearings = np.arctan2(rays[:, 1], rays[:, 0])
    order = bearings.argsort()
    with np.errstate(divide="ignore"):
        ranges = abs(np.where(rays[:, 2] < 0, origins[:, 2], ceiling - origins[:, 2]) / rays[:, 2])
    owners = np.full(len(rays), NOBODY)
    _cast(solids, origins, rays, order, bearings[order], ranges, owners)
    return ranges, owners


@kernel
def _cast(
    solids: Floats,
    origins: Floats,
    rays: Floats,
    order: Ints,
    bearings: Floats,
    ranges: Floats,
    owners: Ints,
) -> None:
    middle, inverse, local = origins[len(origins) // 2], np.empty((3, 3)), np.empty((2, 3))
    for solid in solids:
        radius = 0.0
        for k in range(3):
            x, y, z = solid[5 + 3 * k], solid[6 + 3 * k], solid[7 + 3 * k]
            radius += x * x + y * y
            for axis in range(3):
                inverse[k, axis] = solid[5 + 3 * k + axis] / (x * x + y * y + z * z)
        x, y, radius = solid[2] - middle[0], solid[3] - middle[1], math.sqrt(radius) + 0.1
        half = math.asin(radius / math.hypot(x, y)) if radius < math.hypot(x, y) else math.pi
        for turn in (-math.tau, 0.0, math.tau):
            first = np.searchsorted(bearings, math.atan2(y, x) + turn - half)
            for i in order[first : np.searchsorted(bearings, math.atan2(y, x) + turn + half)]:
                x0, y0 = origins[i, 0] - solid[2], origins[i, 1] - solid[3]
                z0, x1, y1, z1 = origins[i, 2] - solid[4], rays[i, 0], rays[i, 1], rays[i, 2]
                for k in range(3):
                    local[0, k] = inverse[k, 0] * x0 + inverse[k, 1] * y0 + inverse[k, 2] * z0
                    local[1, k] = inverse[k, 0] * x1 + inverse[k, 1] * y1 + inverse[k, 2] * z1
                distance = _entry(int(solid[0]), local)
                if 0 < distance < ranges[i]:
                    ranges[i], owners[i] = distance, int(solid[1])


@kernel
def _entry(kind: int, ray: Floats) -> float:
    """Where a ray, as a start and a direction, enters the unit solid; or inf."""
    rounded, near, far = (0, 2, 3)[kind], -math.inf, math.inf
    a, b, c = 1e-12, 0.0, -1.0
    for k in range(rounded):
        a, b, c = a + ray[1, k] ** 2, b + ray[0, k] * ray[1, k], c + ray[0, k] ** 2
    if rounded:
        if b * b < a * c:
            return math.inf
        root = math.sqrt(b * b - a * c)
        near, far = (-b - root) / a, (-b + root) / a
    for k in range(rounded, 3):
        pace = 1 / (ray[1, k] or 1e-12)
        one, other = (-1 - ray[0, k]) * pace, (1 - ray[0, k]) * pace
        near, far = max(near, min(one, other)), min(far, max(one, other))
    return near if near < far else math.inf
