"""A place as its walls show it, and whether two such showings agree."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints, Points
from trodden.motion.tables import find
from trodden.motion.tiles import floor

SAME = 0.2  # m between two sightings of one wall
APART = 0.5  # m from any wall, beyond which one on open floor is a conflict
FEWEST = 20  # wall points, 0.1 m apart, that count as evidence
# Conflicts for each point that agrees, which tell of another place. Furniture that is added or
# taken away conflicts in one direction only, so that takes more.
ONE_WAY, BOTH_WAYS, EACH_WAY = 2.0, 0.8, 0.2


class Move(NamedTuple):
    """A turn about the origin, and then a shift."""

    shift: complex = 0j
    turn: float = 0.0

    def of(self, points: Points) -> Points:
        return np.asarray(points * cmath.rect(1, self.turn) + self.shift)

    @property
    def inverse(self) -> "Move":
        return Move(-self.shift * cmath.rect(1, -self.turn), -self.turn)


NO_MOVE = Move()


class Buckets(NamedTuple):
    """Points filed by squares, so that those within one `side` of a place are quickly found."""

    points: Points
    keys: Ints  # in order
    side: float


class Agreement(NamedTuple):
    """In wall points, about 0.1 m apart."""

    matched: int  # of the newcomer's, those on the other's walls
    extra: int  # and those where the other has open floor
    confirmed: int  # of the other's, those on the newcomer's walls
    missing: int  # and those where the newcomer has open floor

    @property
    def shared(self) -> int:
        return min(self.matched, self.confirmed)

    @property
    def contradicts(self) -> bool:
        pairs = (self.extra, self.matched), (self.missing, self.confirmed)
        least, most = sorted(against / max(support, 1) for against, support in pairs)
        is_mutual = least > EACH_WAY and least + most > BOTH_WAYS
        return self.extra + self.missing >= FEWEST and (most > ONE_WAY or is_mutual)

    @property
    def confirms(self) -> bool:
        return self.shared >= FEWEST and not self.contradicts

    @property
    def score(self) -> int:
        return self.matched + self.confirmed - self.extra - self.missing


class Fingerprint:
    def __init__(self, walls: Points, floor: Points) -> None:
        """`floor` has the corners of the 1 m cells that were seen to be open."""
        self._buckets = buckets_of(walls, APART)
        self.walls, self.floor = self._buckets.points, np.sort(floor)

    def agreement(self, newcomer: "Fingerprint", move: Move = NO_MOVE) -> Agreement:
        """With the newcomer moved into this one's frame."""
        theirs = self._judge(move.of(newcomer.walls))
        return Agreement(*theirs, *newcomer._judge(move.inverse.of(self.walls)))

    def distances(self, points: Points) -> Floats:
        """From each to the nearest wall, or infinite if that is over APART."""
        return nearest(self._buckets, points)[1]

    def _judge(self, points: Points) -> tuple[int, int]:
        distances = self.distances(points)
        on_floor = find(self.floor, floor(points[distances > APART]))[1]
        return int((distances <= SAME).sum()), int(on_floor.sum())


def buckets_of(points: Points, side: float) -> Buckets:
    squares = floor(points / side)
    keys = (squares.real.astype(np.int64) << 32) + squares.imag.astype(np.int64)
    order = keys.argsort(stable=True)
    return Buckets(np.asarray(points[order], complex), keys[order], float(side))


@kernel
def nearest(buckets: Buckets, points: Points) -> tuple[Ints, Floats]:
    """For each point, the nearest of those filed and its distance; -1 and infinity if none is."""
    found, distances = np.full(len(points), -1), np.full(len(points), np.inf)
    for i in range(len(points)):
        for column in range(-1, 2):
            start, end = around(buckets, points[i], column)
            for j in range(start, end):
                distance = abs(buckets.points[j] - points[i])
                if distance <= buckets.side and distance < distances[i]:
                    found[i], distances[i] = j, distance
    return found, distances


@kernel
def around(buckets: Buckets, point: complex, column: int) -> tuple[int, int]:
    """The range of the points in three squares, one above another, `column` to a point's right."""
    x, y = math.floor(point.real / buckets.side), math.floor(point.imag / buckets.side)
    key = ((x + column) << 32) + y
    return int(np.searchsorted(buckets.keys, key - 1)), int(np.searchsorted(buckets.keys, key + 2))
