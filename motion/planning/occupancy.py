"""The chance that someone will be in each cell of a grid."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.mixture import Mixture
from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points
from trodden.motion.tiles import CENTRE, Bounds

DROPPED = 3e-4  # of a person, in the tail of each Gaussian
FINEST = 0.5  # sigmas between the points at which a Gaussian is read


class Grid(NamedTuple):
    """Square cells with edges on multiples of their size. Rows run up y, and columns along x."""

    corner: complex  # of the first cell, counted in cells
    resolution: float
    shape: tuple[int, int]

    @classmethod
    def over(cls, bounds: Bounds, resolution: float) -> Self:
        edges = np.round(np.divide(bounds, resolution), 6)
        least, greatest = np.floor(edges[:2]), np.ceil(edges[2:])
        columns, rows = np.maximum(greatest - least, 1).astype(int).tolist()
        return cls(complex(*least), resolution, (rows, columns))

    @property
    def cells(self) -> Points:
        rows, columns = self.shape
        return np.asarray(self.corner + np.arange(columns) + 1j * np.arange(rows)[:, None])

    @property
    def centres(self) -> Points:
        return (self.cells + CENTRE) * self.resolution


def occupancy(people: Iterable[Mixture], grid: Grid, steps: int) -> NDArray[Any]:
    """As (step, row, column). People are taken to move independently."""
    taken = np.zeros((steps, *grid.shape), np.float32)
    for weights, means, variances, elongations in people:
        area = grid.resolution**2
        means = means / grid.resolution - grid.corner
        _add_person(Mixture(weights, means, variances / area, elongations / area).rows(), taken)
    return taken


@kernel
def _add_person(gaussians: Floats, taken: NDArray[np.float32]) -> None:
    """Lengths are in cells."""
    chances = np.zeros(taken.shape[1:])
    for step in range(len(taken)):
        bottom, top = len(chances), 0
        for gaussian in gaussians[step]:
            first, last = _add_gaussian(gaussian, chances)
            if first < last:
                bottom, top = min(bottom, first), max(top, last)
        for row in range(bottom, top):
            for column in range(taken.shape[2]):
                free = 1 - taken[step, row, column]
                taken[step, row, column] += free * min(chances[row, column], 1.0)
                chances[row, column] = 0.0


@kernel
def _add_gaussian(gaussian: Floats, chances: Floats) -> tuple[int, int]:
    """Sum its density on a lattice at least as fine as the cells. Returns the rows that it met."""
    weight, x, y, xx, xy, yy = gaussian
    if weight <= DROPPED:
        return 0, 0
    reach, size = 2 * math.log(weight / DROPPED), xx * yy - xy * xy
    fine = math.ceil(1 / (FINEST * math.sqrt(size / (xx + yy))))  # points along a cell
    peak = weight / (math.tau * math.sqrt(size) * fine * fine)
    variance = size / yy * fine * fine  # along a line of the lattice, in its points
    bottom, top = _span(y * fine, math.sqrt(reach * yy) * fine, len(chances) * fine)
    bend = math.exp(-1 / variance)
    for line in range(bottom, top):
        up, cells = (line + 0.5) / fine - y, chances[line // fine]
        middle, far = (x + up * xy / yy) * fine, up * up / yy
        left, right = _span(middle, math.sqrt(max(reach - far, 0.0) * variance), len(cells) * fine)
        if left < right:  # each density follows from the last by two products
            gap, column, phase = left + 0.5 - middle, left // fine, left % fine
            density = peak * math.exp(-(far + gap * gap / variance) / 2)
            ratio = math.exp(-(gap + 0.5) / variance)
            for _ in range(left, right):
                cells[column] += density
                density, ratio, phase = density * ratio, ratio * bend, phase + 1
                if phase == fine:
                    column, phase = column + 1, 0
    return bottom // fine, (top + fine - 1) // fine


@kernel
def _span(middle: float, half: float, count: int) -> tuple[int, int]:
    return int(min(max(middle - half, 0), count)), int(min(max(middle + half + 1, 0), count))
