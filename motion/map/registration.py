"""Finds how one fingerprint lies on another, with no first guess.

At each turn, correlation tries every shift on a coarse grid. ICP refines the best of those.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.map.fingerprint import (
    FEWEST,
    SAME,
    Agreement,
    Buckets,
    Fingerprint,
    Move,
    around,
    buckets_of,
    nearest,
)
from trodden.motion.records import Floats, Points
from trodden.motion.tables import find
from trodden.motion.tiles import floor

FINEST = 0.2  # m; of the coarse grid
WORK = 2e8  # turns times cells of that grid, which is coarsened to fit
ON_FLOOR = -0.5  # what a wall scores there, where one on a wall scores 1
PEAKS_PER_TURN = 3
CANDIDATES = 40
MOST_POINTS = 2_000  # that ICP uses
ROUNDS = 24
FLAT = 0.35  # m around a wall point that give its direction
DAMPING = 1.0  # in points; holds a direction that the walls leave free
DISTINCT = 0.5  # m by which two fits part the walls, on average
CLEAR = 0.6  # the share of the walls that a clear fit explains
RIVAL = 0.9  # of the best score


class Fit(NamedTuple):
    move: Move
    agreement: Agreement
    share: float  # of the walls that were moved, those that land on a wall

    @property
    def is_clear(self) -> bool:
        return self.share >= CLEAR and self.agreement.confirms


def best_fits(moving: Fingerprint, fixed: Fingerprint, work: float = WORK) -> list[Fit]:
    """The best, if any is found, and then those that fit about as well."""
    if min(len(moving.walls), len(fixed.walls)) < FEWEST:
        return []
    points = moving.walls[:: math.ceil(len(moving.walls) / MOST_POINTS)]
    cell, guesses = _correlate(moving.walls, fixed, work)
    buckets = buckets_of(fixed.walls, max(2 * cell, FLAT))
    normals = _normals(buckets)
    fits = []
    for guess in _distinct(guesses, points, 3 * cell, CANDIDATES):
        move = _refined(guess, points, buckets, normals)
        share = float(np.mean(fixed.distances(move.of(points)) <= SAME))
        fits.append(Fit(move, fixed.agreement(moving, move), share))
    fits.sort(key=lambda fit: -fit.agreement.score)
    least = fits[0].agreement.score - (1 - RIVAL) * abs(fits[0].agreement.score)
    good = {fit.move: fit for fit in fits if fit.agreement.score >= least}
    return [good[move] for move in _distinct(list(good), points, DISTINCT, CANDIDATES)]


def _correlate(walls: Points, fixed: Fingerprint, work: float) -> tuple[float, list[Move]]:
    """The side of the grid's cells, and the peaks of the correlation, the highest first."""
    centre = complex(np.median(walls.real), np.median(walls.imag))
    radius = max(float(np.quantile(abs(walls - centre), 0.95)), 1.0)
    offsets = (walls - centre)[abs(walls - centre) <= radius]
    corner = complex(fixed.walls.real.min(), fixed.walls.imag.min()) - (1 + 1j) * radius
    size = complex(np.ptp(fixed.walls.real), np.ptp(fixed.walls.imag)) + (2 + 2j) * radius
    cell = max((math.tau * radius * size.real * size.imag / work) ** (1 / 3), FINEST)
    shape = _quick_length(size.imag / cell + 1), _quick_length(size.real / cell + 1)
    spectrum = np.fft.rfft2(_scores(fixed, corner, cell, shape).astype(np.float32))
    peaks = []
    for turn in np.linspace(-math.pi, math.pi, math.ceil(math.tau * radius / cell), False).tolist():
        turned = _counts(offsets * cmath.rect(1 / cell, turn), shape).astype(np.float32)
        scores = np.fft.irfft2(spectrum * np.fft.rfft2(turned).conj(), shape)
        for _ in range(PEAKS_PER_TURN):
            row, column = divmod(int(scores.argmax()), shape[1])
            shift = corner + complex(column, row) * cell - centre * cmath.rect(1, turn)
            peaks.append((float(scores[row, column]), Move(shift, turn)))
            scores[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = -np.inf
    return cell, [move for _, move in sorted(peaks, key=lambda peak: -peak[0])]


def _scores(fixed: Fingerprint, corner: complex, cell: float, shape: tuple[int, int]) -> Floats:
    on_wall = _counts((fixed.walls - corner) / cell, shape) > 0
    steps = [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1)]
    beside = np.any([np.roll(on_wall, step, (0, 1)) for step in steps], axis=0)
    centres = corner + cell * (np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None])
    on_floor = find(fixed.floor, floor(centres.astype(complex)))[1]
    return np.where(beside, (1 + on_wall) / 2, ON_FLOOR * on_floor)


def _counts(points: Points, shape: tuple[int, int]) -> Floats:
    """Of points at each node of a grid that wraps round."""
    rows, columns = np.rint([points.imag, points.real]).astype(np.int64)
    nodes = np.ravel_multi_index((rows, columns), shape, "wrap")
    return np.bincount(nodes, minlength=math.prod(shape)).reshape(shape).astype(float)


def _quick_length(least: float) -> int:
    """One that an FFT is quick with."""
    return min(odd << max(math.ceil(math.log2(least / odd)), 0) for odd in (1, 3, 5, 9, 15))


def _distinct(moves: list[Move], points: Points, apart: float, most: int) -> list[Move]:
    some = points[:: math.ceil(len(points) / 20)]
    kept: list[Move] = []
    landings = np.zeros((0, len(some)), complex)
    for move in moves:
        if len(kept) < most and (abs(landings - move.of(some)).mean(axis=1) > apart).all():
            kept.append(move)
            landings = np.vstack([landings, move.of(some)])
    return kept


def _refined(move: Move, points: Points, walls: Buckets, normals: Points) -> Move:
    """Point-to-line ICP, which heeds ever nearer pairs."""
    for scale in np.geomspace(walls.side, SAME / 2, ROUNDS).tolist():
        moved = move.of(points)
        found, _ = nearest(walls, moved)
        moved, found = moved[found >= 0], found[found >= 0]
        if len(found) < FEWEST:
            break
        centre, gaps, across = complex(moved.mean()), _pulls(walls, moved, scale), normals[found]
        weights = 1 / (1 + (abs(gaps) / scale) ** 2) ** 2
        jacobian = np.array([across.real, across.imag, ((moved - centre).conj() * across).imag])
        weighted = jacobian * weights
        x, y, turn = np.linalg.solve(
            weighted @ jacobian.T + DAMPING * np.eye(3), weighted @ (gaps * across.conj()).real
        ).tolist()
        shift = (move.shift - centre) * cmath.rect(1, turn) + centre + complex(x, y)
        move = Move(shift, math.remainder(move.turn + turn, math.tau))
    return move


@kernel
def _pulls(walls: Buckets, points: Points, scale: float) -> Points:
    """Towards the middle of the walls near each point, so that a thick one has no dead zone."""
    pulls = np.zeros(len(points), np.complex128)
    for i in range(len(points)):
        total = 0.0
        for column in range(-1, 2):
            start, end = around(walls, points[i], column)
            for j in range(start, end):
                offset = walls.points[j] - points[i]
                weight = 1 / (1 + (abs(offset) / scale) ** 2) ** 3
                pulls[i], total = pulls[i] + weight * offset, total + weight
        pulls[i] /= total
    return pulls


@kernel
def _normals(walls: Buckets) -> Points:
    """Across the wall at each point, and shorter the less its neighbours lie in a line."""
    normals = np.zeros(len(walls.points), np.complex128)
    for i in range(len(normals)):
        count, total, squares, spread = 0, 0j, 0j, 0.0
        for column in range(-1, 2):
            start, end = around(walls, walls.points[i], column)
            for j in range(start, end):
                offset = walls.points[j] - walls.points[i]
                if abs(offset) <= FLAT:
                    count, total = count + 1, total + offset
                    squares, spread = squares + offset * offset, spread + abs(offset) ** 2
        squares, spread = squares - total * total / count, spread - abs(total) ** 2 / count
        if spread > 0:
            normals[i] = 1j * cmath.sqrt(squares / spread)
    return normals
