"""Tells a scan that was made from other scans or from a cloud: it repeats their very noise."""

import math
from collections.abc import Sequence

import numpy as np

from trodden.drivers.laser_scans import LaserScan, has_beams
from trodden.drivers.point_clouds import PointCloud
from trodden.drivers.tf.transform import Transform
from trodden.motion.records import Flags, Floats, Points
from trodden.runtime.protocol.sensors import MAX_POINTS

SAME_RANGE = 0.001  # m; two scanners seldom agree so closely, even on one wall
SAME_POINT = 2e-5  # m; a cloud has so many points that some come near any range
MOST, SOME = 0.75, 0.1  # of its returns: from all its sources, and from all but the chief one


def is_merged(
    scans: Sequence[LaserScan], others: Sequence[tuple[Sequence[LaserScan], Transform]]
) -> bool:
    """`others` has scans from about the same time, with each scanner's place from this one."""
    if len(others) < 2 or not has_beams(scan := scans[len(scans) // 2]):
        return False
    shared = np.array(
        [max((_copied(scan, x, place) for x in own), key=np.count_nonzero) for own, place in others]
    )
    returns = np.count_nonzero(np.isfinite(_ranges(scan)))
    in_all, from_chief = shared.any(axis=0).sum(), shared.sum(axis=1).max()
    return bool(in_all > MOST * returns and in_all - from_chief > SOME * returns)


def is_cut_from(scans: Sequence[LaserScan], cloud: PointCloud, place: Transform) -> bool:
    """`place` is the cloud's sensor, from the scanner."""
    points = cloud.points(MAX_POINTS)[0]
    axes = np.array([place.rotate(axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))])
    flat = (points[np.isfinite(points).all(axis=1)] @ axes + place.shift) @ [1, 1j, 0]
    return any(
        _coinciding(scan, flat, SAME_POINT).sum() > MOST * np.isfinite(_ranges(scan)).sum()
        for scan in filter(has_beams, scans)
    )


def _copied(scan: LaserScan, source: LaserScan, place: Transform) -> Flags:
    """Which returns of `scan` are those of `source`."""
    ranges = _ranges(source)
    if not has_beams(source):
        return np.zeros(len(scan.ranges), bool)
    (x, y, heading), hits = place.on_floor, np.flatnonzero(np.isfinite(ranges))
    angles = math.copysign(1, place.upright) * (source.angle_min + source.angle_increment * hits)
    points = complex(x, y) + ranges[hits] * np.exp(1j * (heading + angles))
    return _coinciding(scan, points, SAME_RANGE)


def _coinciding(scan: LaserScan, points: Points, tolerance: float) -> Flags:
    """Which returns are one of `points`, to the nearest beam or the one beside it."""
    own, copied = _ranges(scan), np.zeros(len(scan.ranges), bool)
    beams = (np.angle(points) - scan.angle_min) / scan.angle_increment
    beams %= math.tau / abs(scan.angle_increment)
    for rounded in (np.floor(beams), np.ceil(beams)):
        beam = rounded.clip(0, len(own) - 1).astype(int)
        copied[beam[abs(own[beam] - abs(points)) < tolerance]] = True
    return copied


def _ranges(scan: LaserScan) -> Floats:
    """NaN where there is no return."""
    ranges = np.asarray(scan.ranges, np.float64)
    return np.where((ranges > max(scan.range_min, 0)) & (ranges < scan.range_max), ranges, np.nan)
