"""Walks through a bag's file from the front, needing no index.

rosbags opens only a file that was closed properly, and holds a ROS 1 bag's whole index in
memory. mcap loses a chunk that is cut short, and passes a cut message on as whole. Each function
here yields what a file holds, then raises an error if it ends early.
"""

import bz2
import io
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any, NamedTuple

import lz4.frame  # type: ignore[import-untyped]
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Message, Schema

from trodden.drivers import formats

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

DAMAGE = (
    *(EOFError, ValueError, KeyError, struct.error, sqlite3.DatabaseError),
    *(zstd.ZstdError, RuntimeError, OSError),  # as zstd, lz4 and bz2 report it
)
DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"bz2": bz2.open,
    b"lz4": lz4.frame.open,
    b"zstd": zstd.open,
}
MAX_RECORD = 2**30  # bytes

ROS1_MESSAGE, ROS1_HEADER, ROS1_CHUNK, ROS1_CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"
ROS1_INDEX, ROS1_INDEX_ENTRY = b"\x04", 12  # and the bytes that it takes for each message


class Topic(NamedTuple):
    name: str
    type: str
    is_ros1: bool = False  # how its messages are encoded


class StoredMessage(NamedTuple):
    time: int  # ns at which it was recorded
    topic: Topic
    data: bytes

    @property
    def seconds(self) -> float:
        return self.time / 10**9


Wanted = Callable[[Topic], bool]


def ros1_messages(path: Path, wanted: Wanted) -> Iterator[StoredMessage]:
    topics: dict[bytes, Topic] = {}
    index_start = 0
    with path.open("rb") as file:
        file.seek(len(formats.ROS1))
        for header, size, source in _ros1_records(file):
            if header[b"op"] == ROS1_MESSAGE and wanted(topic := topics[header[b"conn"]]):
                whole, part = struct.unpack("<II", header[b"time"])
                yield StoredMessage(whole * 10**9 + part, topic, _read(source, size))
            elif header[b"op"] == ROS1_CONNECTION:
                kind = _ros1_fields(_read(source, size))[b"type"]
                topics[header[b"conn"]] = Topic(
                    header[b"topic"].decode(), kind.decode(), is_ros1=True
                )
            else:
                source.seek(size, io.SEEK_CUR)
            if header[b"op"] == ROS1_HEADER:
                index_start = int.from_bytes(header[b"index_pos"], "little")
    if not 0 < index_start <= path.stat().st_size:
        raise EOFError


def _ros1_records(source: Any) -> Iterator[tuple[dict[bytes, bytes], int, IO[bytes]]]:
    """Yield each record's header and size, and the stream from which its data must be taken."""
    while source.peek(1):
        header = _ros1_fields(_sized(source))
        (size,) = _unpack("<I", source)
        if header[b"op"] == ROS1_INDEX:  # old recorders overstate its size
            size = ROS1_INDEX_ENTRY * int.from_bytes(header[b"count"], "little")
        if header[b"op"] != ROS1_CHUNK:
            yield header, size, source
        elif header[b"compression"] != b"none":  # else the chunk's own records simply follow
            # A chunk that was never finished claims no size.
            packed = io.BytesIO(source.read(min(size, MAX_RECORD))) if size else source
            yield from _ros1_records(DECOMPRESSORS[header[b"compression"]](packed))


def _ros1_fields(data: bytes) -> dict[bytes, bytes]:
    fields, start = {}, 0
    while start < len(data):
        end = start + 4 + struct.unpack_from("<I", data, start)[0]
        name, value = data[start + 4 : end].split(b"=", 1)
        fields[name], start = value, end
    return fields


def mcap_messages(path: Path, wanted: Wanted) -> Iterator[StoredMessage]:
    schemas, topics = {}, {}
    with path.open("rb") as file:
        file.seek(len(formats.MCAP))
        for opcode, data in _mcap_records(file):
            record = ReadDataStream(io.BytesIO(data))
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(record)
                schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(record)
                topics[channel.id] = mcap_topic(channel, schemas)
            elif opcode == Opcode.MESSAGE:
                message = Message.read(record, len(data))
                if wanted(topic := topics[message.channel_id]):
                    yield StoredMessage(message.log_time, topic, message.data)
            elif opcode == Opcode.FOOTER:
                return
    raise EOFError


def mcap_topic(channel: Channel, schemas: dict[int, Schema]) -> Topic:
    kind = schemas[channel.schema_id].name if channel.schema_id else ""
    return Topic(channel.topic, kind, is_ros1=channel.message_encoding == "ros1")


def _mcap_records(source: Any) -> Iterator[tuple[int, bytes]]:
    while source.peek(1):
        opcode, size = _unpack("<BQ", source)
        if opcode != Opcode.CHUNK:
            yield opcode, _read(source, size)
            continue
        _unpack("<QQQI", source)  # the chunk's span of time, size and checksum
        compression = _sized(source)
        (size,) = _unpack("<Q", source)
        if compression:  # else the chunk's own records simply follow
            packed = io.BytesIO(source.read(min(size, MAX_RECORD)))
            yield from _mcap_records(DECOMPRESSORS[compression](packed))


def sqlite_messages(path: Path, wanted: Wanted) -> Iterator[StoredMessage]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # accepts a file that is too short
        listed = database.execute("SELECT id, name, type FROM topics")
        topics = {key: Topic(name, kind) for key, name, kind in listed}
        rows = database.execute("SELECT timestamp, topic_id, data FROM messages ORDER BY id")
        for time, key, data in rows:
            if wanted(topics[key]):
                yield StoredMessage(time, topics[key], data)


def _read(source: IO[bytes], size: int) -> bytes:
    if size > MAX_RECORD or len(data := source.read(size)) < size:
        raise EOFError
    return data


def _unpack(layout: str, source: IO[bytes]) -> tuple[int, ...]:
    return struct.unpack(layout, _read(source, struct.calcsize(layout)))


def _sized(source: IO[bytes]) -> bytes:
    return _read(source, _unpack("<I", source)[0])
