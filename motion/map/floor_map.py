"""The map by which a floor with no name is known again."""

import math
import re
from collections.abc import Callable, Mapping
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
        self._is_changing = False  # whether the last was an update of the one before

    def floor_of(
        self, new: FloorMap, current: str | None, read: Callable[[], Mapping[str | None, FloorMap]]
    ) -> str | None:
        """`read` gives the map of every floor that there is. The first map makes no new floor."""
        if not new:
            return current
        last, self._last = self._last, new
        allowed = MAPPED_AGAIN if self._is_changing else EDITED
        change = last.difference(new) if last else math.inf
        self._is_changing = change <= EDITED
        if self._is_changing:
            return current
        known = {current: last or FloorMap.read({})}  # first, so that it wins a tie
        known |= {name: ground for name, ground in read().items() if ground or name != current}
        differences = {name: ground.difference(new) for name, ground in known.items()}
        if min(differences.values()) <= EDITED:
            return min(differences, key=differences.__getitem__)
        if last and (change <= allowed or last.has_grown_into(new)):
            self._is_changing = True
            return current
        differences = {name: ground.difference_once_moved(new) for name, ground in known.items()}
        if min(differences.values()) <= MAPPED_AGAIN:
            return min(differences, key=differences.__getitem__)
        return next(x for n in count(1) if (x := f"map{n}") not in known) if last else current


def _sheet(table: Table, cells: Points) -> Sheet:
    sheet = table.sheet(column=cells.real.astype(np.int64), row=cells.imag.astype(np.int64))
    return sheet._replace(frozen=True)
