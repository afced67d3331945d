"""The walls around one person as a grid, and how a forecast keeps out of them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.mixture import Mixture, variance_along
from trodden.motion.jit import kernel
from trodden.motion.map.walls import CELL
from trodden.motion.points import norm, scaled
from trodden.motion.records import Floats, Points

WALL, BESIDE_WALL, FREE = range(3)  # a cell's level: its clearance, up to 2
FAR = 254  # cells; no clearance is greater
DETOUR = 12  # cells each way that are searched for a way round, as to the middle of a door
CATCHING_UP = 1.3  # times the speed of what is followed
TRACING_STEP = 0.7  # cells

RAYS: Points = np.exp(1j * math.tau * np.arange(12) / 12)
FAN = math.cos(math.tau / len(RAYS))
REACH = 10.0  # m of each ray, at most
SLIGHT = 0.003  # the weight of a Gaussian that is not worth fitting
BULK = 2.3  # sigmas each way of a Gaussian that must fit between walls
LEAST_SIGMA = 0.05  # m


class ClearanceMap(NamedTuple):
    """Nothing moves into a cell of a lower level, so someone who leans on a wall can leave it."""

    clearances: NDArray[np.uint8]  # (row, column); a king's moves to the nearest wall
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
def _reach_of(variance: float) -> float:
    """How far from a Gaussian's mean a wall can matter."""
    return min(BULK * math.sqrt(variance) / FAN, REACH)


@kernel
def _clearance(walls: ClearanceMap, cell: complex) -> int:
    """At most the true one. The grid's rim is free, so what lies beyond it is too."""
    rows, columns = walls.clearances.shape
    if 0 <= cell.imag < rows and 0 <= cell.real < columns:
        return int(walls.clearances[np.uintp(cell.imag), np.uintp(cell.real)])
    beyond = max(-cell.real, -cell.imag, cell.real - columns, cell.imag - rows)
    return FREE + int(beyond) if beyond < FAR else FAR


@kernel
def _level(walls: ClearanceMap, point: complex) -> int:
    return min(_clearance(walls, scaled(point - walls.corner, 1 / CELL)), FREE)


@kernel
def _clear_share(walls: ClearanceMap, start: complex, move: complex, enough: int) -> float:
    """How much of a move comes before it drops to a lower level, unless that is still `enough`."""
    count = int(norm(move) * (1 / (TRACING_STEP * CELL))) + 1
    first, step = scaled(start - walls.corner, 1 / CELL), scaled(move, 1 / (CELL * count))
    steps_per_cell = 1 / max(abs(step.real), abs(step.imag), TRACING_STEP / 2)
    needed, index = WALL, 0
    while index <= count:  # sphere tracing
        clearance = _clearance(walls, first + scaled(step, index))
        if clearance < needed:
            return (index - 1) / count
        needed = min(clearance, enough)
        index += 1 + max(int((clearance - enough) * steps_per_cell), 0)
    return 1.0


@kernel
def _shortened(move: complex, most: float) -> complex:
    return scaled(move, min(most / (norm(move) + 1e-12), 1.0))


@kernel
def _followed(walls: ClearanceMap, paths: Points) -> Points:
    followed = np.empty_like(paths)
    for path in range(paths.shape[1]):
        here, target = 0j, 0j
        for step in range(len(paths)):
            stride, target = CATCHING_UP * norm(paths[step, path] - target), paths[step, path]
            ahead = _shortened(target - here, max(stride, DETOUR * CELL))
            if _clear_share(walls, here, ahead, FREE) < 1:
                ahead = _way_round(walls, here, target)
            move = _shortened(ahead, stride)
            here += scaled(move, _clear_share(walls, here, move, FREE))
            followed[step, path] = here
    return followed


@kernel
def _way_round(walls: ClearanceMap, here: complex, target: complex) -> complex:
    """A clear move along the way to the nearby spot that is closest to the target."""
    side = 2 * DETOUR + 1
    seen = np.zeros((side, side), np.bool_)
    moves, parents = np.zeros(side * side, np.complex128), np.zeros(side * side, np.int64)
    seen[DETOUR, DETOUR], found, visited, best = True, 1, 0, 0
    while visited < found:  # breadth first
        move = moves[visited]
        if norm(here + move - target) < norm(here + moves[best] - target) - CELL / 10:
            best = visited
        level = _level(walls, here + move)
        for turn in (1 + 0j, 1j, -1 + 0j, -1j):
            onward = move + scaled(turn, CELL)
            row, column = round(onward.imag / CELL) + DETOUR, round(onward.real / CELL) + DETOUR
            inside = 0 <= row < side and 0 <= column < side
            if inside and not seen[row, column] and _level(walls, here + onward) >= level:
                seen[row, column], moves[found], parents[found] = True, onward, visited
                found += 1
        visited += 1
    while _clear_share(walls, here, moves[best], FREE) < 1:
        best = parents[best]
    return complex(moves[best])


@kernel
def _fit(walls: ClearanceMap, mixture: Mixture) -> None:
    """Squeeze each along the axis with the least room, and then across that."""
    weights, means, variances, elongations = mixture
    clear, half = np.empty(len(RAYS)), len(RAYS) // 2
    for step in range(len(means)):
        for one in range(means.shape[1]):
            variance, elongation = variances[step, one], elongations[step, one]
            reach, cell = _reach_of(variance), scaled(means[step, one] - walls.corner, 1 / CELL)
            if weights[step, one] < SLIGHT or CELL * (_clearance(walls, cell) - 1) > reach:
                continue
            for ray in range(len(RAYS)):
                share = _clear_share(walls, means[step, one], RAYS[ray] * reach, BESIDE_WALL)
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
                means[step, one] += shift * _clear_share(walls, means[step, one], shift, FREE)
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
