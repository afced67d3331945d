"""A model as named tables of named columns: the form in which it is stored and exchanged.

Each part of the model declares its own tables, gives `sheets` of them, and is built from `Tables`.
docs/model-file.md states every column.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.motion.records import Flags

Column: TypeAlias = NDArray[Any]
Columns: TypeAlias = dict[str, Column]  # of equal length, by name
Tables: TypeAlias = Mapping[str, Columns]  # by name; the rows are in the order of their keys

DTYPES: dict[type, type] = {int: np.int64, float: np.float64, str: np.object_}


class Sheet(NamedTuple):
    """Some of a table's rows. A save finds their changes by position, so rows should stay put."""

    table: "Table"
    columns: Columns  # may be views of the working arrays
    present: Flags  # false where a position holds no row
    part: int = 0  # tells the sheets of one table apart
    frozen: bool = False  # its arrays will never change, so they need not be copied


@dataclass(frozen=True)
class Table:
    """Each column is of int, float or str. No two rows are alike in all of `key`."""

    name: str
    key: dict[str, type]
    values: dict[str, type]

    @property
    def kinds(self) -> dict[str, type]:
        return self.key | self.values

    def sheet(self, present: ArrayLike = True, **columns: ArrayLike) -> Sheet:
        """The columns are broadcast against each other, so the axes of an array can be labelled."""
        arrays = [
            np.asarray(columns[name], object if kind is str else None)
            for name, kind in self.kinds.items()
        ]
        mask, *flat = (array.reshape(-1) for array in np.broadcast_arrays(present, *arrays))
        return Sheet(self, dict(zip(self.kinds, flat, strict=True)), mask)

    def read(self, tables: Tables) -> Columns:
        """A table that is missing has no rows. Raises ValueError if it is not as declared."""
        if self.name not in tables:
            return {name: np.zeros(0, DTYPES[kind]) for name, kind in self.kinds.items()}
        columns = tables[self.name]
        for name, kind in self.kinds.items():
            if name not in columns or columns[name].dtype != DTYPES[kind]:
                raise ValueError(f"the table {self.name} lacks its column {name}")
            if kind is float and not np.isfinite(columns[name]).all():
                raise ValueError(f"{self.name}.{name} holds a number that is not finite")
        return columns

    def fill(self, tables: Tables, **arrays: ArrayLike) -> None:
        """The reverse of `sheet`: given labels for the key columns, fill arrays with the values.

        Each label takes after the nearest that is stored, so that the axes may be retuned.
        """
        stored = self.read(tables)
        nearest, sizes, found = [], [], []
        for name in self.key:
            labels, numbers = np.unique(stored[name], return_inverse=True)
            if not len(labels):
                return
            nearest.append(abs(np.asarray(arrays[name])[..., None] - labels).argmin(axis=-1))
            sizes.append(len(labels))
            found.append(numbers)
        if np.prod(sizes, dtype=float) != len(found[0]):
            raise ValueError(f"the table {self.name} lacks some of its rows")
        rows = np.empty(sizes, np.int64)
        rows[tuple(found)] = np.arange(rows.size)
        for name in self.values:
            np.copyto(np.asarray(arrays[name]), stored[name][rows[tuple(nearest)]])


def tables_of(sheets: Iterable[Sheet]) -> dict[str, Columns]:
    """A copy of the rows, just as a file would give them back."""
    by_name: dict[str, list[Sheet]] = {}
    for sheet in sheets:
        by_name.setdefault(sheet.table.name, []).append(sheet)
    return {name: _joined(parts) for name, parts in by_name.items()}


def only(columns: Columns, rows: Column | slice) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def find(keys: Column, wanted: Column) -> tuple[NDArray[np.intp], Flags]:
    """Where each of `wanted` is among sorted keys, and whether it is there at all."""
    if not len(keys):
        return np.zeros(wanted.shape, np.intp), np.zeros(wanted.shape, bool)
    rows = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return rows, keys[rows] == wanted


def _joined(sheets: list[Sheet]) -> Columns:
    def column(name: str) -> Column:
        return np.concatenate([sheet.columns[name][sheet.present] for sheet in sheets])

    table = sheets[0].table
    order = np.lexsort([column(name) for name in reversed(table.key)]) if table.key else slice(None)
    return {
        name: column(name)[order].astype(DTYPES[kind], copy=False)
        for name, kind in table.kinds.items()
    }
