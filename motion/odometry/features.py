"""What a scan is matched by: points along its surfaces, and the centres of small things."""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.points import norm, scaled, squared
from trodden.motion.records import Flags, Ints, Points, Record, layout
from trodden.motion.scans.beams import LocalScan
from trodden.motion.scans.sweep import are_joined
from trodden.motion.se2 import SE2

SPACING = 0.16  # m between features on a surface, which must be flat so far either side
FLATNESS = 0.04  # m
LONGEST_GAP = 0.8  # m between neighbouring returns on a wall that the beams graze
WIDEST_POST = 0.55  # m
POST_WEIGHT = 1.5  # beside a point on a surface; it fixes both directions


class Feature(Record):  # type: ignore[misc]
    """In the robot's frame, as it was at the feature's own moment in the sweep."""


FEATURE = layout(
    Feature,
    [
        ("point", "<c16"),
        ("normal", "<c16"),  # towards the scanner; 0 for a post
        ("delay", "<f8"),  # s after the scan's stamp
        ("weight", "<f8"),
        ("beam", "<i8"),
    ],
    align=True,
)


def extract(scan: LocalScan, mount: SE2, on_robot: Flags) -> NDArray[Feature]:
    """A wall alongside may pass for part of the robot, so only posts `on_robot` are left out."""
    features = np.empty(len(scan.ranges), FEATURE)
    return features[: _extract(scan, mount.position, mount.rotation, on_robot, features)]


@kernel
def _extract(
    scan: LocalScan, shift: complex, spin: complex, on_robot: Flags, features: NDArray[Feature]
) -> int:
    beams, points = np.empty(len(scan.ranges), np.int64), np.empty(len(scan.ranges), np.complex128)
    returns = 0
    for i in range(len(beams)):
        beams[returns], points[returns] = i, scaled(scan.rays[i], scan.ranges[i])
        returns += scan.ranges[i] < math.inf
    beams, points = beams[:returns], points[:returns]
    count, start, previous, on_surface = 0, 0, complex(math.inf, 0), False
    for i in range(returns):
        point, weight = points[i], 0.0
        normal = 0j
        if norm(point - previous) > SPACING:
            normal = _normal(points, i, 1.0)
            normal = normal if normal != 0 else _normal(points, i, 0.5)
        if normal != 0:
            previous, weight, on_surface = point, 1.0, True
        spacing = scan.ranges[beams[i]] * scan.step
        if i + 1 == returns or not are_joined(points[i], points[i + 1], spacing):
            if not (on_surface or on_robot[beams[i]]):
                point, weight = _post(scan, beams[start : i + 1], points[start : i + 1])
            start, on_surface = i + 1, False
        if weight:
            feature = features[count]
            feature["point"], feature["normal"] = shift + spin * point, spin * normal
            feature["weight"], feature["beam"] = weight, beams[i]
            feature["delay"] = scan.delays[beams[i]]
            count += 1
    return count


@kernel
def _post(scan: LocalScan, beams: Ints, points: Points) -> tuple[complex, float]:
    """The centre of a small thing and its weight, which is 0 if part of it may be hidden."""
    first, last, ranges = beams[0], beams[-1], scan.ranges
    cut = first == 0 or last == len(ranges) - 1
    width = norm(points[-1] - points[0])
    if cut or width > WIDEST_POST or ranges[first - 1] < ranges[first]:
        return 0j, 0.0
    if ranges[last + 1] < ranges[last]:
        return 0j, 0.0
    mean = 0j
    for point in points:
        mean += scaled(point, 1 / len(points))
    return mean * (1 + width / 3 / norm(mean)), POST_WEIGHT * min(len(points) / 3, 1.0)


@kernel
def _normal(points: Points, i: int, scale: float) -> complex:
    """Of the flat surface about a return, or 0 if there is none."""
    first, last = _reach(points, i, -1, scale * SPACING), _reach(points, i, 1, scale * SPACING)
    if first < 0 or last < 0:
        return 0j
    chord = points[last] - points[first]
    normal = scaled(chord * 1j, 1 / norm(chord))
    for j in range(first, last):
        if not abs(((points[j] - points[first]) * normal.conjugate()).real) < scale * FLATNESS:
            return 0j
    return complex(normal)


@kernel
def _reach(points: Points, i: int, way: int, distance: float) -> int:
    """The first return that is so far from `i` along an unbroken surface, or -1."""
    j = i + way
    while 0 <= j < len(points) and squared(points[j] - points[j - way]) < LONGEST_GAP**2:
        if squared(points[j] - points[i]) >= distance * distance:
            return j
        j += way
    return -1
