"""A table's checksum is the sum of its rows' hashes, so a save need only hash what it changes."""

import zlib

import numpy as np
from numpy.typing import NDArray

from trodden.motion.tables import Column, Columns

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
MODULUS = 1 << 63  # what SQLite can hold


def row_hashes(columns: Columns) -> NDArray[np.uint64]:
    """For columns of int64, float64 or str, in the table's order."""
    hashes = np.ones(len(next(iter(columns.values()))), np.uint64)
    for column in columns.values():
        hashes += _bits(column)
        hashes *= MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return hashes


def checksum(hashes: NDArray[np.uint64]) -> int:
    return int(hashes.sum()) % MODULUS


def _bits(column: Column) -> NDArray[np.uint64]:
    if column.dtype == object:
        return np.array([zlib.crc32(text.encode()) for text in column], np.uint64)
    return (column + 0).view(np.uint64)  # SQLite gives -0.0 back as 0.0
