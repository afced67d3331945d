"""Checks each pose against the walls, by matching the scan to a recent one."""

import cmath
import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points, Rows
from trodden.motion.tracking.background import FIXTURE
from trodden.motion.tracking.sweep import Flags, Place, Sweep

RENEW_AFTER = 2.0  # s
RETRY_AFTER = 0.6  # s, if there were few anchors
RENEW_DISTANCE = 0.4  # m
RENEW_TURN = 0.2  # rad
NEAREST_ANCHOR = 1.3  # m; anything nearer may be riding on the robot
ANCHOR_SPACING = 0.2  # m
FLAT_REACH = 0.3  # m of straight wall either side of an anchor, which no person has
FLAT_TOLERANCE = 0.04  # m
LONGEST_STRIDE = 0.8  # m between neighbouring returns on one wall
FINE_SCALE = 0.05  # m; residuals well beyond the scale count for little
COARSE_SCALE = 0.8  # m
ITERATIONS = 3  # at each scale
AGREEMENT = 0.1  # m
SHIFT_PRIOR = 1.5  # anchors' worth of trust in the pose as given
TURN_PRIOR = 15.0  # the same, times m²
QUORUM = 8  # anchors that it takes to overrule a pose

ANCHOR = np.dtype([("point", "<c16"), ("normal", "<c16")])  # the normal is 0 unless on a wall


class Alignment:
    def __init__(self) -> None:
        self._anchors = np.zeros(0, ANCHOR)
        self._from: Sweep | None = None

    def slip(self, sweep: Sweep) -> Place | None:
        """The motion by which the walls seem to have moved on the map. None if they are gone."""
        centre = sweep.place.position
        fits, shift, turn = _match(self._anchors, centre, sweep.facing, sweep.step, sweep.points)
        return Place(centre + shift - centre * cmath.rect(1, turn), turn) if fits else None

    def remember(self, sweep: Sweep, novelty: Floats, moving: Flags) -> None:
        old = self._from
        if (
            old is None
            or sweep.t - old.t > (RENEW_AFTER if len(self._anchors) >= 2 * QUORUM else RETRY_AFTER)
            or abs(sweep.place.position - old.place.position) > RENEW_DISTANCE
            or abs(sweep.facing - old.facing) > RENEW_TURN
        ):
            anchors = np.zeros(len(novelty), ANCHOR)
            count = _find_anchors(sweep.points, sweep.ranges, novelty, moving, anchors)
            self._anchors, self._from = anchors[:count], sweep


@kernel
def _wall_end(points: Points, i: int, way: int) -> int:
    """The first return FLAT_REACH from `i` along an unbroken surface, or -1."""
    j = i + way
    while 0 <= j < len(points) and abs(points[j] - points[j - way]) < LONGEST_STRIDE:
        if abs(points[j] - points[i]) >= FLAT_REACH:
            return j
        j += way
    return -1


@kernel
def _wall_normal(points: Points, i: int) -> complex:
    first, last = _wall_end(points, i, -1), _wall_end(points, i, 1)
    if first < 0 or last < 0:
        return 0j
    chord = points[last] - points[first]
    normal = chord * 1j * (1 / abs(chord))
    for j in range(first, last):
        if not abs(((points[j] - points[first]) * normal.conjugate()).real) < FLAT_TOLERANCE:
            return 0j
    return complex(normal)


@kernel
def _find_anchors(
    points: Points, ranges: Floats, novelty: Floats, moving: Flags, anchors: Rows
) -> int:
    count, previous = 0, complex(math.inf, 0)
    for i in range(len(points)):
        usable = NEAREST_ANCHOR < ranges[i] < math.inf and not moving[i]
        if usable and abs(points[i] - previous) > ANCHOR_SPACING:
            normal = _wall_normal(points, i)
            if normal != 0 or novelty[i] < FIXTURE:
                previous = points[i]
                anchors[count]["point"], anchors[count]["normal"] = previous, normal
                count += 1
    return count


@kernel
def _beam(offset: complex, facing: complex, step: float, count: int) -> int:
    """The beam that points along `offset` from the scanner, or -1."""
    seen = offset * facing.conjugate()
    beam = math.atan2(seen.imag, seen.real) / step + count / 2
    return int(beam) if 0 <= beam < count else -1


@kernel
def _refine(
    anchors: Rows,
    centre: complex,
    facing: complex,
    step: float,
    points: Points,
    shift: complex,
    turn: float,
    scale: float,
) -> tuple[complex, float]:
    """One Gauss-Newton step of a robust point-to-line fit."""
    xx, xy, xt, yy, yt, tt = SHIFT_PRIOR, 0.0, 0.0, SHIFT_PRIOR, 0.0, TURN_PRIOR
    x = y = t = 0.0
    spin = complex(math.cos(turn), math.sin(turn))
    for anchor in anchors:
        offset, normal = (anchor["point"] - centre) * spin + shift, anchor["normal"] * spin
        beam = _beam(offset, facing, step, len(points)) if normal != 0 else -1
        if beam < 0 or not math.isfinite(points[beam].real):
            continue
        error = ((points[beam] - centre - offset) * normal.conjugate()).real
        lever = (offset.conjugate() * normal).imag
        weight = 1 / (1 + (error / scale) * (error / scale))
        weight *= weight
        a, b, c = weight * normal.real, weight * normal.imag, weight * lever
        xx, xy, xt = xx + a * normal.real, xy + a * normal.imag, xt + a * lever
        yy, yt, tt = yy + b * normal.imag, yt + b * lever, tt + c * lever
        x, y, t = x + a * error, y + b * error, t + c * error
    yy, yt, y = yy - xy * xy / xx, yt - xy * xt / xx, y - xy * x / xx
    t = (t - xt * x / xx - yt * y / yy) / (tt - xt * xt / xx - yt * yt / yy)
    y = (y - yt * t) / yy
    return shift + complex((x - xy * y - xt * t) / xx, y), turn + t


@kernel
def _tally(
    anchors: Rows,
    centre: complex,
    facing: complex,
    step: float,
    points: Points,
    shift: complex,
    turn: float,
) -> tuple[int, int]:
    """How many anchors are in their place, and how many are seen to have left it."""
    present = absent = 0
    spin = complex(math.cos(turn), math.sin(turn))
    for anchor in anchors:
        offset, normal = (anchor["point"] - centre) * spin + shift, anchor["normal"] * spin
        beam = _beam(offset, facing, step, len(points))
        if 0 < beam < len(points) - 1:
            distance, nearest, error = abs(offset), math.inf, math.inf
            for j in range(beam - 1, beam + 2):
                gap = points[j] - centre - offset
                if math.isfinite(gap.real):
                    nearest = min(nearest, (gap * offset.conjugate()).real / distance)
                    across = (gap * normal.conjugate()).real
                    error = min(error, abs(across) if normal != 0 else abs(gap))
            present += error < AGREEMENT
            absent += error >= AGREEMENT and AGREEMENT < nearest < math.inf
    return present, absent


@kernel
def _match(
    anchors: Rows, centre: complex, facing: complex, step: float, points: Points
) -> tuple[bool, complex, float]:
    """Lay the anchors on the scan. Returns whether they fit, the shift, and the turn."""
    best, best_shift, best_turn, fits = -QUORUM, 0j, 0.0, True
    for scale in (FINE_SCALE, COARSE_SCALE):
        shift, turn = 0j, 0.0
        while scale >= FINE_SCALE:
            for _ in range(ITERATIONS):
                shift, turn = _refine(anchors, centre, facing, step, points, shift, turn, scale)
            scale /= 4
        present, absent = _tally(anchors, centre, facing, step, points, shift, turn)
        if present >= best + QUORUM:
            best, best_shift, best_turn = present, shift, turn
            fits = absent < max(present, QUORUM)
        if present + QUORUM > len(anchors):  # no other fit could win
            break
    spin = complex(math.cos(best_turn), math.sin(best_turn))
    for anchor in anchors:
        anchor["point"] = centre + (anchor["point"] - centre) * spin + best_shift
        anchor["normal"] *= spin
    return fits, best_shift, best_turn
