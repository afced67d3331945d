"""The map by which a floor with no name is known again."""

import math
import re
from collections.abc import Mapping
from itertools import count

import numpy as np

from trodden.motion.map.fingerprint import FEWEST, NO_MOVE, SAME, Fingerprint, Move
from trodden.motion.map.registration import best_fits
from trodden.motion.map.walls import CELL
from trodden.motion.records import Points
from trodden.motion.tables import Sheet, Table, Tables
from trodden.motion.tiles import CENTRE, floor

MAP_WALLS = Table("map_walls", {"column": int, "row": int}, {})
MAP_GROUND = Table("map_ground", {"column": int, "row": int}, {})
GIVEN_NAME = re.compile(r"map\d+")

# The most by which two maps of one floor differ. A floor that is split in two loses little, and
# two that are taken for one spoil each other, so the first is strict.
EDITED = 0.1
MAPPED_AGAIN = 0.35  # once one is turned and shifted; or under SLAM, which closes loops
WORK = 2e7  # of the search for that turn and shift


class FloorMap:
    """It never changes. A model with no map has one that is empty."""

    def __init__(self, walls: Points, ground: Points) -> None:
        """Points on walls, and the corners of the 1 m cells that are open."""
        self._walls, self._ground = np.unique(floor(walls / CELL)), np.unique(ground)
        self.sheets = [_sheet(MAP_WALLS, self._walls), _sheet(MAP_GROUND, self._ground)]

    @classmethod
    def read(cls, tables: Tables) -> "FloorMap":
        walls, ground = (
            (stored := table.read(tables))["column"] + 1j * stored["row"]
            for table in (MAP_WALLS, MAP_GROUND)
        )
        return cls((walls + CENTRE) * CELL, ground)

    def __len__(self) -> int:
        return len(self._walls)

    def __bool__(self) -> bool:
        return len(self._walls) >= FEWEST

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint((self._walls + CENTRE) * CELL, self._ground)

    def moved(self, move: Move) -> "FloorMap":
        return FloorMap(move.of(self.fingerprint.walls), floor(move.of(self._ground + CENTRE)))

    def difference(self, other: "FloorMap", move: Move = NO_MOVE) -> float:
        """From 0, if the one is the other or a part of it."""
        if not (self and other):
            return math.inf
        matched, extra, confirmed, missing = self.fingerprint.agreement(other.fingerprint, move)
        in_common = max(matched / len(other._walls), confirmed / len(self._walls))
        return max(1 - in_common, (extra + missing) / max(matched + confirmed, 1))

    def has_grown_into(self, other: "FloorMap") -> bool:
        """Whether the other has all its walls, and more ground."""
        kept = np.mean(other.fingerprint.distances(self.fingerprint.walls) <= SAME)
        return bool(kept >= 1 - EDITED and len(other._ground) > (1 + EDITED) * len(self._ground))

    def difference_once_moved(self, other: "FloorMap") -> float:
        """Infinite if the best fit leaves it where it is."""
        theirs = other.fingerprint
        fits = best_fits(theirs, self.fingerprint, WORK)
        moves = [fit.move for fit in fits]
        if not moves or any(abs(x.of(theirs.walls) - theirs.walls).max() < SAME for x in moves):
            return math.inf
        return self.difference(other, moves[0])


class MapHistory:
    """The maps that one run of a service is given, and the floor that each shows."""

    def __init__(self) -> None:
        self._last: FloorMap | None = None
        self._is_growing = False

    def floor_of(
        self, new: FloorMap, current: str | None, stored: Mapping[str | None, FloorMap]
    ) -> str | None:
        """`stored` has every floor that there is. The first map never makes a new one."""
        if not new:
            return current
        last, self._last = self._last, new
        known = [(current, last)] if last else []
        known += sorted(stored.items(), key=lambda item: item[0] != current)
        differences = [ground.difference(new) for _, ground in known]
        was_growing, self._is_growing = self._is_growing, False
        if known and min(differences) <= EDITED:
            floor = _closest(known, differences, new)
            self._is_growing = bool(last) and floor == current
            return floor
        if last and (last.has_grown_into(new) or (was_growing and differences[0] <= MAPPED_AGAIN)):
            self._is_growing = True
            return current
        differences = [ground.difference_once_moved(new) for _, ground in known]
        if known and min(differences) <= MAPPED_AGAIN:
            return _closest(known, differences, new)
        if not last:
            return current
        return next(name for n in count(1) if (name := f"map{n}") not in {*stored, current})


def _closest(
    known: list[tuple[str | None, FloorMap]], differences: list[float], new: FloorMap
) -> str | None:
    """Of those that differ least, the nearest in size: one floor may be a part of another."""
    gaps = [abs(len(ground) - len(new)) for _, ground in known]
    return known[int(np.lexsort((gaps, differences))[0])][0]


def _sheet(table: Table, cells: Points) -> Sheet:
    sheet = table.sheet(column=cells.real.astype(np.int64), row=cells.imag.astype(np.int64))
    return sheet._replace(frozen=True)
