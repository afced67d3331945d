"""The walls around one person as a grid, and how a forecast keeps out of them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.mixture import Mixture, variance_along
from trodden.motion.forecast.trail import scaled, squared
from trodden.motion.jit import kernel
from trodden.motion.records import Flags, Floats, Points
from trodden.motion.traffic.walls import CELL

FREE, BESIDE_WALL, WALL = range(3)
DETOUR = 12  # cells each way that are searched for a way round, as to the middle of a door
CATCHING_UP = 1.3  # times the speed of what is followed
TRACING_STEP = 0.7  # cells
SQUARE = round(1 / CELL)  # cells along a square metre
LEAP = int((SQUARE - 2) / TRACING_STEP)  # steps that meet no wall, from a square near none

RAYS: Points = np.exp(1j * math.tau * np.arange(12) / 12)
FAN = math.cos(math.tau / len(RAYS))
REACH = 10.0  # m of each ray, at most
SLIGHT = 0.003  # the weight of a Gaussian that is not worth fitting
BULK = 2.3  # sigmas each way of a Gaussian that must fit between walls
LEAST_SIGMA = 0.05  # m


class Floor(NamedTuple):
    """Nothing moves into a cell of a higher level, so someone who leans on a wall can leave it."""

    levels: NDArray[np.uint8]  # (row, column)
    near: Flags  # each square metre that has a wall in it or beside it
    corner: complex  # m from the person

    def followed(self, paths: Points) -> Points:
        """Paths as (step, path) that keep as near to these as the walls allow."""
        return _followed(self, np.ascontiguousarray(paths))

    def fitted(self, mixture: Mixture) -> Mixture:
        """With each Gaussian narrowed and shifted to lie between the walls around its mean."""
        fitted = mixture.at(np.arange(len(mixture.means)))  # a copy
        _fit(self, fitted)
        return fitted


@kernel
def reach_of(variance: float) -> float:
    """How far from a Gaussian's mean a wall can matter."""
    return min(BULK * math.sqrt(variance) / FAN, REACH)


@kernel
def _level(floor: Floor, point: complex) -> int:
    cell = scaled(point - floor.corner, 1 / CELL)
    rows, columns = floor.levels.shape
    if 0 <= cell.imag < rows and 0 <= cell.real < columns:
        return int(floor.levels[int(cell.imag), int(cell.real)])
    return FREE


@kernel
def _clear_share(floor: Floor, start: complex, move: complex, least: int) -> float:
    """How much of a move comes before it climbs above its lowest level so far, or `least`."""
    count = int(math.sqrt(squared(move)) / (TRACING_STEP * CELL)) + 1
    levels, near, corner = floor
    first, step = scaled(start - corner, 1 / CELL), scaled(move, 1 / (CELL * count))
    allowed, index = WALL, 0
    while index <= count:  # with no call, since each would count a reference to the arrays
        y, x = first.imag + index * step.imag, first.real + index * step.real
        level, leap = FREE, 1
        if 0 <= y < levels.shape[0] and 0 <= x < levels.shape[1]:
            level = int(levels[int(y), int(x)])
            leap = 1 if near[int(y) // SQUARE, int(x) // SQUARE] else LEAP
        if level > max(allowed, least):
            return (index - 1) / count
        allowed, index = level, index + leap
    return 1.0


@kernel
def _shortened(move: complex, most: float) -> complex:
    return scaled(move, min(most / (math.sqrt(squared(move)) + 1e-12), 1.0))


@kernel
def _followed(floor: Floor, paths: Points) -> Points:
    followed = np.empty_like(paths)
    for path in range(paths.shape[1]):
        here, target = 0j, 0j
        for step in range(len(paths)):
            stride, target = CATCHING_UP * abs(paths[step, path] - target), paths[step, path]
            ahead = _shortened(target - here, max(stride, DETOUR * CELL))
            if _clear_share(floor, here, ahead, FREE) < 1:
                ahead = _way_round(floor, here, target)
            move = _shortened(ahead, stride)
            here += scaled(move, _clear_share(floor, here, move, FREE))
            followed[step, path] = here
    return followed


@kernel
def _way_round(floor: Floor, here: complex, target: complex) -> complex:
    """A clear move along the way to the nearby spot that is closest to the target."""
    side = 2 * DETOUR + 1
    seen = np.zeros((side, side), np.bool_)
    moves, parents = np.zeros(side * side, np.complex128), np.zeros(side * side, np.int64)
    seen[DETOUR, DETOUR], found, visited, best = True, 1, 0, 0
    while visited < found:  # breadth first
        move = moves[visited]
        if abs(here + move - target) < abs(here + moves[best] - target) - CELL / 10:
            best = visited
        level = _level(floor, here + move)
        for turn in (1 + 0j, 1j, -1 + 0j, -1j):
            onward = move + scaled(turn, CELL)
            row, column = round(onward.imag / CELL) + DETOUR, round(onward.real / CELL) + DETOUR
            inside = 0 <= row < side and 0 <= column < side
            if inside and not seen[row, column] and _level(floor, here + onward) <= level:
                seen[row, column], moves[found], parents[found] = True, onward, visited
                found += 1
        visited += 1
    while _clear_share(floor, here, moves[best], FREE) < 1:
        best = parents[best]
    return complex(moves[best])


@kernel
def _fit(floor: Floor, mixture: Mixture) -> None:
    """Squeeze each along the axis with the least room, and then across that."""
    weights, means, variances, elongations = mixture
    clear, half = np.empty(len(RAYS)), len(RAYS) // 2
    for step in range(len(means)):
        for one in range(means.shape[1]):
            if weights[step, one] < SLIGHT:
                continue
            variance, elongation = variances[step, one], elongations[step, one]
            reach = reach_of(variance)
            for ray in range(len(RAYS)):
                share = _clear_share(floor, means[step, one], RAYS[ray] * reach, BESIDE_WALL)
                clear[ray] = share * reach if share < 1 else np.inf
            tightest, least = 0, np.inf
            for ray in range(len(RAYS)):
                if _room(clear, ray) < least:
                    tightest, least = ray, _room(clear, ray)
            for ray in (tightest, (tightest + half // 2) % len(RAYS)):
                axis, back = RAYS[ray], (ray + half) % len(RAYS)
                bulk = BULK * math.sqrt(variance_along(variance, elongation, axis))
                ahead, behind = min(_room(clear, ray), bulk), min(_room(clear, back), bulk)
                kept = min(max(ahead + behind, 2 * BULK * LEAST_SIGMA) / (2 * bulk), 1.0)
                variance, elongation = _squeezed(variance, elongation, axis, kept)
                shift = _shortened(axis * ((ahead - behind) / 2), REACH / 2)
                means[step, one] += shift * _clear_share(floor, means[step, one], shift, FREE)
            variances[step, one], elongations[step, one] = variance, elongation


@kernel
def _room(clear: Floats, ray: int) -> float:
    """How far off a wall is that also stops the rays on each side, as a table's leg does not."""
    return float(max(clear[ray], FAN * max(clear[ray - 1], clear[(ray + 1) % len(clear)])))


@kernel
def _squeezed(
    variance: float, elongation: complex, axis: complex, kept: float
) -> tuple[float, complex]:
    turned = elongation * (axis * axis).conjugate()
    along, across = kept * kept * (variance + turned.real) / 2, (variance - turned.real) / 2
    return along + across, complex(along - across, kept * turned.imag) * axis * axis
