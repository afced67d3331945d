"""The chance that someone will be in each cell of a grid."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.forecaster import Forecast
from trodden.motion.forecast.trail import as_points
from trodden.motion.records import Floats, Points
from trodden.motion.traffic.tiles import CENTRE, Bounds

R90_IN_SIGMAS = math.sqrt(-2 * math.log(0.1))
BLUR = 0.15  # of r90: the least sigma of the blob that stands for one walk
TAIL = 5.0  # sigmas, beyond which a blob is dropped
LOGISTIC_SLOPE = 0.85  # makes (1 + tanh) / 2 a near match for the normal distribution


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


def occupancy(forecasts: Iterable[Forecast], grid: Grid, steps: int) -> NDArray[Any]:
    """As (step, row, column). People are taken to move independently."""
    empty = np.ones((steps, *grid.shape), np.float32)
    for forecast in forecasts:
        walks = as_points(forecast.walks).T / grid.resolution - grid.corner  # (step, walk)
        sigmas = blur(forecast)[:, None] / grid.resolution
        rows, in_row = _spread(walks.imag, sigmas, grid.shape[0])
        columns, in_column = _spread(walks.real, sigmas, grid.shape[1])
        in_row *= forecast.weights[:, None].astype(np.float32)
        empty[:, rows, columns] *= 1 - in_row.transpose(0, 2, 1) @ in_column
    return np.asarray(np.clip(1 - empty, 0, 1))


def blur(forecast: Forecast) -> Floats:
    """The sigma around each walk at each step. It makes up what the walks' spread lacks of r90."""
    scatter = forecast.weights @ ((forecast.walks - forecast.positions) ** 2).mean(axis=2)
    lacking = (forecast.r90 / R90_IN_SIGMAS) ** 2 - scatter
    return np.asarray(np.sqrt(np.maximum(lacking, (BLUR * forecast.r90) ** 2)))


def share_below(sigmas: NDArray[np.floating]) -> NDArray[np.floating]:
    """How much of a blob lies before a line that is this many sigmas past its middle."""
    return np.asarray((1 + np.tanh(LOGISTIC_SLOPE * sigmas)) / 2)


def _spread(middles: Floats, sigmas: Floats, cells: int) -> tuple[slice, NDArray[np.floating]]:
    """Along one axis: the cells that the blobs reach, and each blob's share in each of them."""
    reach = np.floor((middles - TAIL * sigmas).min()), np.ceil((middles + TAIL * sigmas).max())
    first, last = np.clip(reach, 0, cells).astype(int).tolist()
    offsets = np.arange(first, last + 1, dtype=np.float32) - middles.astype(np.float32)[..., None]
    return slice(first, last), np.diff(share_below(offsets / sigmas.astype(np.float32)[..., None]))
