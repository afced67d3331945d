"""Finds the rows that a save must write, by comparing the model with a copy of what was saved."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Ints
from trodden.motion.tables import DTYPES, Column, Columns, Sheet, Table, only
from trodden.runtime.storage.checksums import MODULUS, checksum, row_hashes

Name: TypeAlias = tuple[str, int]  # of a sheet: its table's, and its part

ROWS_AT_ONCE = 8_192  # few enough to stay in the cache from one column to the next


class Update(NamedTuple):
    """How a sheet differs from its saved copy."""

    length: int
    positions: Ints | None  # None: `rows` is the whole sheet
    rows: Sheet


class TableChange(NamedTuple):
    table: Table
    removed: list[Sheet]
    added: list[Sheet]


class Shadow:
    """The sheets as they are in the file, and what has been staged to follow."""

    def __init__(self) -> None:
        self.checksums: dict[str, int] = {}
        self._saved: dict[Name, Sheet] = {}
        self._staged: dict[Name, Update] = {}

    def stage(self, sheets: Iterable[Sheet], later: Container[str] = ()) -> None:
        """Copy what has changed. Nothing else here looks at the model.

        The tables named for `later` stay as they were saved, if they have been.
        """
        new = {(sheet.table.name, sheet.part): sheet for sheet in sheets}
        gone = {name: _taken(old, slice(0)) for name, old in self._saved.items() if name not in new}
        updates = {
            name: _update(self._saved.get(name), sheet)
            for name, sheet in (new | gone).items()
            if name[0] not in later or name[0] not in self.checksums
        }
        self._staged = {name: update for name, update in updates.items() if update}

    def changes(self) -> list[TableChange]:
        """A row that has only moved is neither removed nor added."""
        found: dict[str, TableChange] = {}
        for name, update in self._staged.items():
            change = found.setdefault(name[0], TableChange(update.rows.table, [], []))
            change.added.append(update.rows)
            if old := self._saved.get(name):
                change.removed.append(_overwritten(old, update))
        return [_net(change) for change in found.values()]

    def checksums_after(self, changes: list[TableChange]) -> dict[str, int]:
        sums = dict(self.checksums)
        for table, removed, added in changes:
            gain = checksum(_hashes(added)) - checksum(_hashes(removed))
            sums[table.name] = (sums.get(table.name, 0) + gain) % MODULUS
        return sums

    def mark_saved(self, checksums: dict[str, int]) -> None:
        for name, update in self._staged.items():
            self._saved[name] = _applied(self._saved.get(name), update)
            if not update.length and name[1]:
                del self._saved[name]
        self.checksums, self._staged = checksums, {}


def batches(sheets: list[Sheet]) -> Iterator[Columns]:
    """The rows that are present, in the types that a file holds."""
    for sheet in sheets:
        for start in range(0, len(sheet.present), ROWS_AT_ONCE):
            some = _taken(sheet, slice(start, start + ROWS_AT_ONCE))
            yield {
                name: some.columns[name][some.present].astype(DTYPES[kind], copy=False)
                for name, kind in sheet.table.kinds.items()
            }


def _update(old: Sheet | None, new: Sheet) -> Update | None:
    length = len(new.present)
    if old is new:
        return None
    if new.frozen:
        return Update(length, None, new)
    if old is None or old.frozen or not length or not len(old.present):
        is_same = old is not None and length == len(old.present) == 0
        return None if is_same else Update(length, None, _taken(new, np.arange(length)))
    shared = min(length, len(old.present))
    differs = np.ones(length, bool)
    for start in range(0, shared, ROWS_AT_ONCE):
        some = slice(start, min(start + ROWS_AT_ONCE, shared))
        changed = np.zeros(some.stop - start, bool)
        for name, column in new.columns.items():
            changed |= column[some] != old.columns[name][some]
        differs[some] = changed & new.present[some] | (new.present[some] != old.present[some])
    positions = np.flatnonzero(differs)
    if not len(positions) and length == len(old.present):
        return None
    return Update(length, positions, _taken(new, positions))


def _overwritten(old: Sheet, update: Update) -> Sheet:
    if update.positions is None:
        return old
    size = len(old.present)
    cut_off = np.arange(update.length, size)
    return _taken(old, np.concatenate([update.positions[update.positions < size], cut_off]))


def _applied(old: Sheet | None, update: Update) -> Sheet:
    if old is None or update.positions is None:
        return update.rows

    def patched(column: Column, values: Column) -> Column:
        if len(column) != update.length:
            kept, column = column[: update.length], np.empty(update.length, column.dtype)
            column[: len(kept)] = kept  # any further rows are among the positions
        column[update.positions] = values
        return column

    for name, values in update.rows.columns.items():
        old.columns[name] = patched(old.columns[name], values)
    return old._replace(present=patched(old.present, update.rows.present))


def _net(change: TableChange) -> TableChange:
    if not change.removed:
        return change
    before, after = _hashes(change.removed), _hashes(change.added)
    removed = _keeping(change.removed, np.isin(before, after, invert=True))
    return TableChange(change.table, removed, _keeping(change.added, ~np.isin(after, before)))


def _keeping(sheets: list[Sheet], kept: NDArray[np.bool_]) -> list[Sheet]:
    """`kept` is for the rows that are present, sheet after sheet."""
    result = []
    for sheet in sheets:
        present, count = sheet.present.copy(), np.count_nonzero(sheet.present)
        present[sheet.present], kept = kept[:count], kept[count:]
        result.append(sheet._replace(present=present))
    return result


def _hashes(sheets: list[Sheet]) -> NDArray[np.uint64]:
    return np.concatenate([np.zeros(0, np.uint64), *map(row_hashes, batches(sheets))])


def _taken(sheet: Sheet, rows: Ints | slice) -> Sheet:
    return Sheet(sheet.table, only(sheet.columns, rows), sheet.present[rows], sheet.part)
