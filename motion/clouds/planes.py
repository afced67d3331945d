"""The large planes that bound a cloud, one after another, by RANSAC."""

import math
from typing import NamedTuple

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats

VOXEL = 0.2  # m; one point is kept of each, so that near things do not outweigh large ones
MOST_POINTS, MOST_PLANES, TRIALS = 2500, 8, 200
BOUNDING_POINTS, BEYOND = 1000, 0.15  # that count against a plane, if they lie so many m past it
FEWEST_POINTS = 25
THICKNESS = 0.04  # m either way
NEAREST = 0.08  # m; a lidar's level rings lie in a plane through it, whatever they hit
NEIGHBOURHOOD = 3.0  # m; points so near each other are the likelier to share a plane


class Plane(NamedTuple):
    up: Floats  # its normal, on the sensor's side
    height: float  # of the sensor over it


def large_planes(points: Floats) -> list[Plane]:
    random = np.random.default_rng(0)
    planes: list[Plane] = []
    voxels = np.floor(points / VOXEL) @ [1, 2**10, 2**20]
    points = points[random.permutation(np.unique(voxels, return_index=True)[1])[:MOST_POINTS]]
    whole = points[:BOUNDING_POINTS]
    while len(planes) < MOST_PLANES and len(points) > FEWEST_POINTS:
        *normal, height = _likeliest(points, whole, random.random((TRIALS, 24)))
        is_on = abs(points @ normal + height) < THICKNESS
        if not height or np.count_nonzero(is_on) < FEWEST_POINTS:
            break
        middle = points[is_on].mean(axis=0)
        up = np.linalg.eigh(np.cov(points[is_on].T))[1][:, 0]
        planes.append(Plane(up * -np.sign(up @ middle), abs(float(up @ middle))))
        points = points[abs((points - middle) @ up) > 1.5 * THICKNESS]
    return [plane for plane in planes if plane.height > NEAREST]


@kernel
def _likeliest(points: Floats, whole: Floats, draws: Floats) -> tuple[float, float, float, float]:
    """The normal and offset of the best plane. Each row of `draws` picks the points of one."""
    best, most, sides = (0.0, 0.0, 0.0, 0.0), 0, np.zeros((2, 3))
    for row in draws:
        corner, found = points[int(row[0] * len(points))], 0
        for k in range(1, len(row)):
            for axis in range(3):
                sides[found, axis] = points[int(row[k] * len(points)), axis] - corner[axis]
            square = sides[found, 0] ** 2 + sides[found, 1] ** 2 + sides[found, 2] ** 2
            found += square < NEIGHBOURHOOD**2 or k >= len(row) - 2
            if found == 2:
                break
        u, v = sides[0], sides[1]
        x, y, z = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
        size = max(math.sqrt(x * x + y * y + z * z), 1e-9)
        x, y, z = x / size, y / size, z / size
        offset, count = -(x * corner[0] + y * corner[1] + z * corner[2]), 0
        for i in range(len(points)):
            count += (
                abs(x * points[i, 0] + y * points[i, 1] + z * points[i, 2] + offset) < THICKNESS
            )
        for i in range(len(whole) if count > most else 0):
            inside = x * whole[i, 0] + y * whole[i, 1] + z * whole[i, 2] + offset
            count -= inside * math.copysign(1, offset) < -BEYOND
        if count > most and abs(offset) > NEAREST:
            best, most = (x, y, z, offset), count
    return best
