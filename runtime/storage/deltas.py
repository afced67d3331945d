"""How a table's rows have changed, in a form that adds up and compresses well.

A number is held as the difference of its bits, modulo 2⁶⁴, so whatever stayed the same is zero.
Text is held as it now is. A table is its own delta from nothing.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trodden.motion.records import Ints
from trodden.motion.tables import Column, Columns, only
from trodden.runtime.storage.changes import TableChange, batches


class Delta(NamedTuple):
    keys: int  # how many of the first columns are the key
    counts: Ints  # for each row: 1 if it is new, -1 if it has gone, and 0 if it has changed
    columns: Columns

    @property
    def key_names(self) -> list[str]:
        return list(self.columns)[: self.keys]


def delta_of(change: TableChange) -> Delta | None:
    keys = len(change.table.key)
    parts = [
        _of_rows(keys, columns, sign)
        for sign, sheets in ((-1, change.removed), (1, change.added))
        for columns in batches(sheets)
    ]
    return summed(parts) if any(len(part.counts) for part in parts) else None


def summed(parts: list[Delta]) -> Delta:
    """Of one after another. Its rows are in the order of their keys."""

    def joined(name: str) -> Column:
        return np.concatenate([part.columns[name] for part in parts])

    names = parts[0].key_names
    order = np.lexsort([joined(name) for name in reversed(names)])
    keys = {name: joined(name)[order] for name in names}
    is_first = np.arange(len(order)) == 0
    for key in keys.values():
        is_first[1:] |= key[1:] != key[:-1]
    firsts, lasts = np.flatnonzero(is_first), order[np.roll(is_first, -1)]

    def total(column: Column) -> Column:
        if column.dtype == object:
            return np.asarray(column[lasts])
        return np.add.reduceat(column.view(np.int64)[order], firsts).view(column.dtype)

    values = {name: total(joined(name)) for name in parts[0].columns if name not in keys}
    counts = total(np.concatenate([part.counts for part in parts]))
    return Delta(len(names), counts, only(keys, firsts) | values)


def summed_by_table(series: Iterable[dict[str, Delta]]) -> dict[str, Delta]:
    """It sums as it goes, since a long series may change the same rows again and again."""
    pending: dict[str, list[Delta]] = {}
    for deltas in series:
        for name, delta in deltas.items():
            parts = pending.setdefault(name, [])
            parts.append(delta)
            if sum(len(part.counts) for part in parts) > 4 * len(parts[0].counts):
                parts[:] = [summed(parts)]
    return {name: summed(parts) for name, parts in pending.items()}


def applied(rows: Columns, delta: Delta) -> Columns:
    """The rows as they are afterwards."""
    count = len(rows[delta.key_names[0]])
    result = summed([Delta(delta.keys, np.ones(count, np.int64), rows), delta])
    is_kept = result.counts > 0
    return result.columns if is_kept.all() else only(result.columns, is_kept)


def _of_rows(keys: int, rows: Columns, sign: int) -> Delta:
    columns = dict(rows)
    for name, column in list(rows.items())[keys:]:
        if column.dtype != object:  # adding 0 turns -0.0 into 0.0, as SQLite does
            columns[name] = (sign * (column + 0).view(np.int64)).view(column.dtype)
    return Delta(keys, np.full(len(next(iter(rows.values()))), sign), columns)
