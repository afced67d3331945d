"""Hashes of what `learn` has been given, by which it knows those parts of a later input.

They hold no time and no place. runtime/storage/input_digest.py makes and matches them.
"""

from collections.abc import Mapping, Set

import numpy as np

from trodden.motion.records import Ints
from trodden.motion.tables import Columns, Sheet, Table, Tables, only

MOST_ROWS = 1_000_000  # in each table; those of the earliest origins go first

# Of a walk's last row and its first, which are `milliseconds` apart, and of all its rows.
WALK_DIGESTS = Table(
    "walk_digests", {"origin": int, "tail": int, "digest": int}, {"head": int, "milliseconds": int}
)
# Of the first scan in each second of a recording.
SCAN_DIGESTS = Table("scan_digests", {"origin": int, "digest": int}, {})


class Digests:
    """The rows of one of those tables."""

    def __init__(self, table: Table, tables: Tables) -> None:
        self._table = table
        self._set(table.read(tables))

    def sheet(self, used: Set[int]) -> Sheet:
        """Those of the origins that are `used`."""
        if self._origins <= used:
            return self._sheet
        return self._sheet._replace(present=np.isin(self.rows["origin"], list(used)))

    def add(self, new: Columns) -> None:
        """Any that is here already keeps its origin."""
        identities, firsts = np.unique(_identities(new), return_index=True)
        new = only(new, firsts[~np.isin(identities, _identities(self.rows))])
        if len(new["digest"]):
            self._set({name: np.append(self.rows[name], new[name])[-MOST_ROWS:] for name in new})

    def merge(self, other: "Digests", origins: Mapping[int, int]) -> None:
        theirs = only(other.rows, np.isin(other.rows["origin"], list(origins)))
        if numbers := [origins[number] for number in theirs["origin"].tolist()]:
            self.add(theirs | {"origin": np.array(numbers)})

    def _set(self, rows: Columns) -> None:
        self.rows, self._origins = rows, set(np.unique(rows["origin"]).tolist())
        self._sheet = self._table.sheet(**rows)._replace(frozen=True)  # a save skips what it knows


def _identities(rows: Columns) -> Ints:
    """A walk's digest is too short to tell it from a million others without its tail."""
    return np.asarray(rows["digest"] ^ rows.get("tail", 0) << 16)
