"""The floor on which a robot's scanners would see a person."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.scans.sweep import Sweep

NARROWEST_PERSON = 0.24  # m; two legs. Where beams are further apart, people slip between them
WALL_MARGIN = 0.1  # m
JOINT_RAYS = 720


def field_of(sweep: Sweep, reach: float) -> FieldOfView:
    limit = min(reach, NARROWEST_PERSON / sweep.step)
    clear = np.minimum(np.fmax(sweep.ranges - WALL_MARGIN, 0), limit)  # 0 for an unusable beam
    first = cmath.phase(sweep.facing) - sweep.step * (len(clear) - 1) / 2
    return FieldOfView(sweep.t, sweep.origin, first, sweep.step, clear)


def union(parts: Sequence[FieldOfView]) -> FieldOfView:
    """One fan for them all, so that floor which two scanners watch is not counted twice."""
    if len(parts) == 1:
        return parts[0]
    origin, step = sum(part.scanner for part in parts) / len(parts), math.tau / JOINT_RAYS
    clear = np.zeros(JOINT_RAYS)
    for part in parts:
        rays = np.exp(1j * (part.angle_min + part.angle_step * np.arange(len(part.clear))))
        ends = part.scanner - origin + part.clear * rays
        bearings = np.unwrap(np.angle(ends)) / step
        wanted, order = np.arange(bearings.min(), bearings.max()).round(), bearings.argsort()
        reached = np.interp(wanted, bearings[order], abs(ends)[order])
        np.maximum.at(clear, wanted.astype(int) % JOINT_RAYS, reached)
    return FieldOfView(max(part.t for part in parts), origin, 0.0, step, clear)
