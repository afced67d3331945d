"""Knows an input, or any part of one, by what it says, whatever its name or format."""

import hashlib
import math
import struct

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Flags, Floats, Ints, Position
from trodden.motion.tables import Columns, find
from trodden.runtime.protocol.messages import Message, Positions, Scan
from trodden.runtime.storage.checksums import MODULUS, checksum, row_hashes

DECIMALS = 3  # of seconds and metres; converting a file may change the rest
# A row's hash is sought among a million others, while a walk's only confirms a match.
ROW_BITS, WALK_BITS = 48, 32


class InputDigest:
    def __init__(self) -> None:
        self._scans = hashlib.sha256()
        self._rows = 0  # a sum, since the order of simultaneous rows follows their ids

    @property
    def uid(self) -> str:
        return hashlib.sha256(self._scans.digest() + self._rows.to_bytes(8)).hexdigest()[:32]

    def add(self, message: Message) -> None:
        if isinstance(message, Scan):
            self._scans.update(_content(message))
        elif isinstance(message, Positions):
            self._rows = (self._rows + checksum(_hashes(message.rows))) % MODULUS


class KnownScans:
    """Which seconds of a recording were learnt before, as far as it has been read."""

    def __init__(self, stored: Columns) -> None:
        self._stored = np.sort(stored["digest"])
        self._second = -math.inf
        self._known: set[float] = set()
        self._has_later_news = False
        self.new_digests: list[int] = []

    @property
    def seconds(self) -> int:
        return len(self._known)

    @property
    def has_news(self) -> bool:
        """A part of a known recording may begin within a second, so the first proves nothing."""
        return self._has_later_news if self._known else bool(self.new_digests)

    def add(self, scan: Scan) -> None:
        if self._second - 1 <= scan.t // 1 <= self._second:  # another scanner's may lag a little
            return
        is_first, self._second = self._second == -math.inf, scan.t // 1
        digest = int.from_bytes(hashlib.sha256(_content(scan)).digest()[:8]) % MODULUS
        if find(self._stored, np.array([digest]))[1][0]:
            self._known.add(self._second)
        else:
            self._known.discard(self._second)
            self.new_digests.append(digest)
            self._has_later_news |= not is_first

    def holds(self, times: Floats) -> Flags:
        return np.array([second in self._known for second in (times // 1).tolist()], bool)


class KnownWalks:
    """Which parts of a track file's walks were learnt before.

    A walk is found by its last row or its first, as a log may have grown, or lost its beginning.
    """

    def __init__(self, rows: NDArray[Position], stored: Columns) -> None:
        self._order = np.argsort(rows["id"], kind="stable")
        self._rows = rows[self._order]
        self._milliseconds, hashes = np.rint(1000 * self._rows["t"]), _hashes(self._rows)
        self._hashes = _shortened(hashes, ROW_BITS)
        self._sums = np.append(np.uint64(0), hashes.cumsum())
        self._ends = np.flatnonzero(self._rows["last"])
        self._starts = np.append(0, self._ends + 1)[:-1]
        self._is_known = np.zeros(len(rows), bool)
        self._step_is_known = np.zeros(len(rows), bool)  # from each row to the next
        self.origins: set[int] = set()  # that had them
        self._match(stored, "tail", -1)
        if self.origins:  # alone, a first row shows little: simulated walks often share theirs
            self._match(stored, "head", 1)

    def digests(self) -> Columns:
        """Of every walk."""
        first, last = self._starts, self._ends
        return {
            "tail": self._hashes[last],
            "digest": self._digests(first, last),
            "head": self._hashes[first],
            "milliseconds": (self._milliseconds[last] - self._milliseconds[first]).astype(np.int64),
        }

    def include(self, known: Flags) -> None:
        """Take these of the rows, in the order given, to have been learnt too."""
        known = known[self._order]
        self._is_known |= known
        self._step_is_known |= known & np.roll(known, -1)

    @property
    def count(self) -> int:
        return int(self._is_known.sum())

    def remainder(self) -> tuple[NDArray[Position], NDArray[Position]]:
        """The rows of the steps that are new, in time order, and those at which walks resume."""
        rows = self._rows.copy()
        rows["last"] |= self._step_is_known
        begins = np.roll(rows["last"], 1)
        rows["id"] = begins.cumsum()
        kept = ~(self._is_known & begins & rows["last"])
        new = rows[kept]
        return new[np.lexsort((new["id"], new["t"]))], rows[kept & begins & self._is_known]

    def _digests(self, firsts: Ints | list[int], lasts: Ints | list[int]) -> Ints:
        """Of the rows from each of `firsts` to each of `lasts`."""
        return _shortened(self._sums[1:][lasts] - self._sums[firsts], WALK_BITS)

    def _match(self, stored: Columns, end: str, direction: int) -> None:
        """Find walks by one `end`. If the other is within the file too, all between must agree."""
        hashes = self._hashes
        candidates = np.flatnonzero(np.isin(hashes, stored[end]))
        order = np.argsort(stored[end])
        keys = stored[end][order]
        for row in candidates.tolist():
            walk = self._ends.searchsorted(row)
            start, stop = self._starts[walk], self._ends[walk] + 1
            times = self._milliseconds[start:stop]
            same = order[keys.searchsorted(hashes[row]) : keys.searchsorted(hashes[row], "right")]
            for number in same.tolist():
                far = self._milliseconds[row] + direction * stored["milliseconds"][number]
                other = min(start + times.searchsorted(far), stop - 1)
                first, last = sorted((row, other))
                is_cut = not times[0] <= far <= times[-1]
                if is_cut or self._digests([first], [last])[0] == stored["digest"][number]:
                    self._is_known[first : last + 1] = self._step_is_known[first:last] = True
                    self.origins.add(int(stored["origin"][number]))


def _content(scan: Scan) -> bytes:
    return struct.pack("<d", round(scan.t, DECIMALS)) + (scan.ranges or scan.people or b"")


def _hashes(rows: NDArray[Position]) -> NDArray[np.uint64]:
    return row_hashes({name: np.round(rows[name], DECIMALS) for name in "txy"})


def _shortened(hashes: NDArray[np.uint64], bits: int) -> Ints:
    """Signed, as SQLite then stores each in just that many bits."""
    return hashes.view(np.int64) >> (64 - bits)
