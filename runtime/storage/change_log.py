"""The saves that a model's tables have yet to get. See docs/model-file.md.

The rows that one save changes lie far apart, and SQLite writes each one's page twice. Appending
just their differences to a file beside the model costs a small part of that.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import numpy as np

from trodden.motion.tables import Column
from trodden.runtime.storage.access import access_of, give, open_privately
from trodden.runtime.storage.checksums import MODULUS
from trodden.runtime.storage.deltas import Delta, summed_by_table

HEADER = struct.Struct("<QII")  # the sum of the checksums before it; its body's length and CRC-32


class Backlog(NamedTuple):
    """What the sound part of a log comes to."""

    size: int  # bytes
    deltas: dict[str, Delta]  # by table
    checksums: dict[str, int]  # of every table, afterwards


def log_of(model: Path) -> Path:
    real = model.resolve()
    return real.with_name(f"{real.name}-changes")


def read_log(model: Path, checksums: dict[str, int]) -> Backlog:
    """It ends at a save that was cut short, or that does not follow from these `checksums`."""
    try:
        data = log_of(model).read_bytes()
    except FileNotFoundError:
        data = b""
    size, checksums = 0, dict(checksums)

    def saves() -> Iterator[dict[str, Delta]]:
        nonlocal size
        while size + HEADER.size < len(data):
            start, length, crc = HEADER.unpack_from(data, size)
            body = data[size + HEADER.size : size + HEADER.size + length]
            if not body or (start, crc) != (_total(checksums), zlib.crc32(body)):
                return
            tables = msgpack.unpackb(zlib.decompress(body))
            checksums.update({name: table[0] for name, table in tables.items()})
            size += HEADER.size + length
            yield {name: _unpacked_delta(*table[1:]) for name, table in tables.items()}

    deltas = summed_by_table(saves())
    return Backlog(size, deltas, checksums)


def append(
    model: Path, size: int, deltas: dict[str, Delta], before: dict[str, int], after: dict[str, int]
) -> int:
    """Write a save after the log's first `size` bytes, which are sound. Returns its new size."""
    tables = {name: [after[name], *_packed_delta(delta)] for name, delta in deltas.items()}
    body = zlib.compress(msgpack.packb(tables))
    record = HEADER.pack(_total(before), len(body), zlib.crc32(body)) + body
    log = log_of(model)
    try:
        with open(log, "ab", opener=open_privately) as file:
            give(file.fileno(), access_of(model))
            if file.tell() != size:
                file.truncate(size)
            file.write(record)
            file.flush()
            os.fsync(file)
        if not size:
            sync_folder(log.parent)
    except OSError:
        with suppress(OSError):  # a save that is said to have failed must not count
            os.truncate(log, size)
        raise
    return size + len(record)


def sync_folder(folder: Path) -> None:
    """So that the names in it outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _total(checksums: dict[str, int]) -> int:
    return sum(checksums.values()) % MODULUS


def _packed_delta(delta: Delta) -> list[Any]:
    columns = {name: _packed(column) for name, column in delta.columns.items()}
    return [delta.keys, _packed(delta.counts), columns]


def _unpacked_delta(keys: int, counts: list[Any], columns: dict[str, list[Any]]) -> Delta:
    unpacked = {name: _unpacked(*column) for name, column in columns.items()}
    return Delta(keys, _unpacked(*counts), unpacked)


def _packed(column: Column) -> list[Any]:
    """Every number's first byte, then every second byte and so on, since those are alike."""
    if column.dtype == object:
        return [column.dtype.str, column.tolist()]
    return [column.dtype.str, column.view(np.uint8).reshape(-1, 8).T.tobytes()]


def _unpacked(dtype: str, data: bytes | list[str]) -> Column:
    if isinstance(data, list):
        return np.array(data, object)
    return np.frombuffer(data, np.uint8).reshape(8, -1).T.copy().view(dtype).ravel()
