"""Where a model's learning came from: each origin is one run of one robot, or one input."""

import uuid
from collections.abc import Set
from typing import NamedTuple

from trodden.motion.digests import SCAN_DIGESTS, WALK_DIGESTS, Digests
from trodden.motion.tables import Sheet, Table, Tables

ORIGINS = Table("origins", {"id": int}, {"uid": str, "name": str, "received": int})


class Origin(NamedTuple):
    uid: str  # the same in every model that holds it
    name: str
    received: bool = False  # through the fleet's folder, so another robot shares it


class Origins:
    """Each has a number in this model, from 1. The `current` one is of what is learnt now."""

    def __init__(self, tables: Tables) -> None:
        stored = ORIGINS.read(tables)
        rows = zip(*(stored[name].tolist() for name in ORIGINS.kinds), strict=True)
        self.by_number = {number: Origin(uid, name, bool(got)) for number, uid, name, got in rows}
        self._numbers: dict[str, int] = {
            origin.uid: number for number, origin in self.by_number.items()
        }
        if len(self._numbers) < len(self.by_number) or min(self.by_number, default=1) < 1:
            raise ValueError("an origin is repeated, or has no valid id")
        self.begin()
        self.walks, self.scans = Digests(WALK_DIGESTS, tables), Digests(SCAN_DIGESTS, tables)

    def __contains__(self, uid: str) -> bool:
        return uid in self._numbers

    def begin(self) -> None:
        """Make a new origin the current one."""
        self.current: int = self._number_of(Origin(uuid.uuid4().hex, "live"))

    def identify(self, uid: str, name: str) -> None:
        """Say what the current origin is."""
        del self._numbers[self.by_number[self.current].uid]
        self.by_number[self.current], self._numbers[uid] = Origin(uid, name), self.current

    def merge(self, other: "Origins", used: Set[int], received: bool) -> dict[int, int]:
        """The number here of each of the other's that is `used`."""
        numbers = {
            number: self._number_of(origin._replace(received=received))
            for number, origin in other.by_number.items()
            if number in used
        }
        self.walks.merge(other.walks, numbers)
        self.scans.merge(other.scans, numbers)
        return numbers

    def digest_sheets(self, used: Set[int]) -> list[Sheet]:
        """These are no part of a share."""
        return [self.walks.sheet(used), self.scans.sheet(used)]

    def sheet(self, used: Set[int]) -> Sheet:
        """A run that has learnt nothing leaves no trace."""
        numbers = [number for number in self.by_number if number in used]
        kept = [self.by_number[number] for number in numbers]
        uids, names, received = ([origin[field] for origin in kept] for field in range(3))
        return ORIGINS.sheet(id=numbers, uid=uids, name=names, received=received)

    def _number_of(self, origin: Origin) -> int:
        if origin.uid not in self._numbers:
            number = self._numbers[origin.uid] = next(reversed(self.by_number), 0) + 1
            self.by_number[number] = origin
        return self._numbers[origin.uid]
