"""A point or a velocity in the plane is a complex number, x + iy."""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points


def as_points(xy: Floats) -> Points:
    return np.ascontiguousarray(xy, np.float64).view(np.complex128)[..., 0]


def as_xy(points: Points) -> Floats:
    return np.ascontiguousarray(points)[..., None].view(np.float64)


def lengths_of(vectors: Points) -> Floats:
    return np.asarray(np.abs(vectors), np.float64)


@kernel
def squared(vector: complex) -> float:
    return vector.real * vector.real + vector.imag * vector.imag


@kernel
def norm(vector: complex) -> float:
    """For inner loops, since `abs` guards against overflow at several times the cost."""
    return math.sqrt(squared(vector))


@kernel
def scaled(vector: complex, factor: float) -> complex:
    """For inner loops, since numba's `*` would make the factor complex first."""
    return complex(vector.real * factor, vector.imag * factor)
