"""Finds where a model lies on a ROS map, from the walls of both."""

import math

import numpy as np

from trodden.drivers.ros_map import FREE, OCCUPIED, RosMap
from trodden.motion.model import Model
from trodden.motion.records import Ints, Points
from trodden.motion.traffic.fingerprint import FEWEST, Fingerprint, Move
from trodden.motion.traffic.registration import Fit, best_fits
from trodden.motion.traffic.tiles import floor
from trodden.motion.traffic.walls import CELL
from trodden.runtime.errors import TroddenError

FLOOR_PROBES = 4  # along each side of a 1 m cell
BY_HAND = "or give the move yourself with `trodden model move`"


def fit_to_map(model: Model, ground: RosMap) -> Fit:
    """Raises unless there is one clear fit."""
    walls = model.traffic.wall_grid.fingerprint()
    if len(walls.walls) < FEWEST:
        raise TroddenError(f"the model holds too few walls; let it learn from scans, {BY_HAND}")
    fits = best_fits(walls, fingerprint_of(ground))
    if not fits or not fits[0].is_clear:
        share = fits[0].share if fits else 0
        raise TroddenError(
            f"there is no clear fit: the best puts {share:.0%} of the model's walls on the map's, "
            "and too many on its open floor or beyond; "
            f"check that the map is of this place, {BY_HAND}"
        )
    if len(fits) > 1:
        rivals = " and ".join(f"`{as_options(fit.move)}`" for fit in fits[:2])
        raise TroddenError(
            f"there is more than one fit, such as {rivals}; let the model see more of the place, "
            f"{BY_HAND}"
        )
    return fits[0]


def as_options(move: Move) -> str:
    return f"--turn {move.turn:.4f} --shift {move.shift.real:.3f} {move.shift.imag:.3f}"


def fingerprint_of(ground: RosMap) -> Fingerprint:
    """Only the faces of its walls, which is all that a scanner sees, as thinly as a model has."""
    solid, free = ground.values == OCCUPIED, ground.values == FREE
    around = np.pad(~solid, 1)
    faces = solid & (around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:])
    points = _centres(ground, *np.nonzero(faces))
    _, cells, counts = np.unique(floor(points / CELL), return_inverse=True, return_counts=True)
    walls = np.zeros(len(counts), complex)
    np.add.at(walls, cells, points / counts[cells])

    stride = max(math.floor(1 / (FLOOR_PROBES * ground.resolution)), 1)
    rows, columns = np.nonzero(free[::stride, ::stride])
    probes = floor(_centres(ground, stride * rows, stride * columns))
    corners, counts = np.unique(probes, return_counts=True)
    return Fingerprint(walls, corners[counts * (stride * ground.resolution) ** 2 >= 0.5])


def _centres(ground: RosMap, rows: Ints, columns: Ints) -> Points:
    pixels = columns + 0.5 + 1j * (rows + 0.5)
    return np.asarray(complex(*ground.origin) + pixels * ground.resolution)
