"""The files of one ROS 1 or ROS 2 bag, as a stream of messages."""

import os
import re
import shutil
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import apsw
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from rosbags.rosbag2 import Reader, ReaderError
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from zstandard import ZstdError

from trodden.drivers import formats
from trodden.drivers.bags import containers
from trodden.drivers.bags.containers import StoredMessage, Topic, Wanted, zstd
from trodden.drivers.bags.detection_messages import (
    DEFINITIONS,
    DETECTION_ARRAY,
    LAYOUTS,
    PEOPLE,
    POSE_ARRAY,
)
from trodden.drivers.point_clouds import BadCloud, read_cloud
from trodden.runtime.errors import TroddenError

LASER_SCAN = "sensor_msgs/msg/LaserScan"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
ODOMETRY = "nav_msgs/msg/Odometry"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
CLOUDS = (
    POINT_CLOUD,
    *(f"livox_{x}/msg/CustomMsg" for x in ("ros_driver", "ros_driver2", "interfaces")),
)
DETECTIONS = (POSE_ARRAY, PEOPLE, DETECTION_ARRAY)
TYPES = {"tf/tfMessage": TF_MESSAGE} | {
    name: kind
    for kind in (LASER_SCAN, TF_MESSAGE, ODOMETRY, *CLOUDS, *DETECTIONS)
    for name in (kind, kind.replace("/msg/", "/"))
}
# The libraries trust a file's index, so a damaged one can make them raise nearly anything.
DAMAGE = (
    *containers.DAMAGE,
    *(ReaderError, SerdeError, apsw.Error, McapError, ZstdError),
    *(AssertionError, AttributeError, IndexError, MemoryError, OverflowError, TypeError),
)


class Storage:
    def __init__(self, parts: Sequence[Path], note: Callable[[str], None]) -> None:
        self._note = note
        self.refusals: dict[str, str] = {}  # why the first bad cloud on each topic was
        self._files = [self._readable(file) for part in parts for file in _files_of(part)]

    def messages(self, wanted: Wanted) -> Iterator[StoredMessage]:
        readers = {formats.ROS1: containers.ros1_messages, formats.MCAP: _mcap_messages}
        for file in self._files:
            read = readers.get(formats.format_of(file) or b"", _sqlite_messages)
            try:
                yield from read(file, wanted)
            except DAMAGE:
                self._note_cut(file)

    def decode(self, stored: StoredMessage) -> Any:
        """A `PointCloud`, or any other message as rosbags gives it, or None if it is damaged."""
        topic, kind = stored.topic, TYPES[stored.topic.type]
        for layout in LAYOUTS.get(kind, [kind]):
            try:
                return _decoded(stored.data, layout, topic.is_ros1)
            except BadCloud as error:
                self.refusals.setdefault(
                    topic.name, f"a cloud on {topic.name} cannot be used, as {error}"
                )
            except DAMAGE:
                pass
        self._note(self.refusals.get(topic.name, f"damaged messages on {topic.name} are skipped"))
        return None

    def _note_cut(self, file: Path) -> None:
        self._note(f"{file.name} is cut off or damaged; read as far as it goes")

    def _readable(self, file: Path) -> Path:
        """The file itself, or a scratch copy if it cannot be read as it lies."""
        kind = formats.format_of(file)
        if formats.is_model(file):
            raise TroddenError(
                f"{file} is a model, so it holds no LaserScan; "
                "to add it to another model, use `trodden model merge`"
            )
        if kind == formats.ZSTD:  # `ros2 bag` can compress whole files
            copy = self._scratch(file.stem)
            _unpack(file, copy)
            return self._readable(copy) if formats.format_of(copy) == formats.SQLITE else copy
        if kind == formats.SQLITE and (_journal(file) or _partial_page(file)):
            self._note_cut(file)
            copy = self._scratch(file.name)
            _mend_sqlite(file, copy)
            return copy
        return file

    def _scratch(self, name: str) -> Path:
        folder = mkdtemp(prefix="trodden-")
        weakref.finalize(self, shutil.rmtree, folder)
        return Path(folder, name)


def _decoded(data: bytes, kind: str, is_ros1: bool) -> Any:
    if not is_ros1 and data.startswith(formats.ZSTD):
        data = zstd.decompress(data)
    if kind in CLOUDS:
        return read_cloud(data, is_livox=kind != POINT_CLOUD, is_ros1=is_ros1)
    if is_ros1:
        return _types(Stores.ROS1_NOETIC, kind in DEFINITIONS).deserialize_ros1(data, kind)
    return _types(Stores.ROS2_HUMBLE, kind in DEFINITIONS).deserialize_cdr(data, kind)


@cache
def _types(release: Stores, with_detections: bool) -> Typestore:
    types, definitions = get_typestore(release), DEFINITIONS if with_detections else {}
    for kind, text in {
        TF_MESSAGE: "geometry_msgs/TransformStamped[] transforms",
        **definitions,
    }.items():
        if kind not in types.types:
            types.register(get_types_from_msg(text, kind))
    return types


def _files_of(path: Path) -> list[Path]:
    """A folder's own listing is used, as metadata.yaml is written only at a clean stop."""
    folder = path.parent if path.name == formats.METADATA else path
    if not folder.is_dir():
        return [path]
    # A file that was being compressed when the recorder died is there twice; the plain one wins.
    files = {
        match[1]: file
        for file in sorted(folder.iterdir(), reverse=True)
        if (match := re.fullmatch(r"([^.].*)\.(?:db3|mcap)(?:\.zstd)?", file.name))
    }
    parts = {_name_and_counter(stem): file for stem, file in files.items()}
    if not parts:
        raise TroddenError(f"{folder} holds no .db3 or .mcap file; give a bag's folder, or a file")
    if len({name for name, _ in parts}) > 1 or len(parts) < len(files):
        raise TroddenError(f"{folder} holds more than one bag; name the files in it instead")
    return [parts[key] for key in sorted(parts)]


def _name_and_counter(stem: str) -> tuple[str, int]:
    """ROS 2 names a part `run_0`, or in newer releases `0_run_2026_06_01-10_00_00`."""
    if match := re.fullmatch(r"(\d+)_(.*)_\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d", stem):
        return match[2], int(match[1])
    name, _, counter = stem.rpartition("_")
    return (name, int(counter)) if counter.isdecimal() else (stem, 0)


def _mcap_messages(file: Path, wanted: Wanted) -> Iterator[StoredMessage]:
    """By the index, if the file has one: it is optional, and written only at a clean stop."""
    with file.open("rb") as stream:
        summary = None
        with suppress(*DAMAGE):
            reader = SeekingReader(stream, record_size_limit=containers.MAX_RECORD)
            summary = reader.get_summary()
        if not (summary and summary.chunk_indexes and summary.channels and summary.schemas):
            yield from containers.mcap_messages(file, wanted)
            return
        topics = {
            key: containers.mcap_topic(channel, summary.schemas)
            for key, channel in summary.channels.items()
        }
        names = [topic.name for topic in topics.values() if wanted(topic)]
        for _, channel, message in reader.iter_messages(names):
            if wanted(topics[channel.id]):
                yield StoredMessage(message.log_time, topics[channel.id], message.data)


def _sqlite_messages(file: Path, wanted: Wanted) -> Iterator[StoredMessage]:
    try:
        reader = Reader(file)
        reader.open()
    except DAMAGE:
        yield from containers.sqlite_messages(file, wanted)
        return
    with closing(reader):
        topics = {x.id: Topic(x.topic, x.msgtype) for x in reader.connections}
        if chosen := [x for x in reader.connections if wanted(topics[x.id])]:
            for connection, time, data in reader.messages(chosen):
                yield StoredMessage(time, topics[connection.id], bytes(data))


def _unpack(file: Path, copy: Path) -> None:
    """If the file is cut off, whoever reads the copy will find that it is short, and say so."""
    with zstd.open(file) as source, copy.open("wb") as target, suppress(EOFError, zstd.ZstdError):
        target.writelines(iter(source.read1, b""))


def _journal(file: Path) -> Path | None:
    """A recorder that is killed leaves its last messages in SQLite's write-ahead log."""
    journal = Path(f"{file}-wal")
    return journal if journal.exists() and journal.stat().st_size else None


def _partial_page(file: Path) -> int:
    """The bytes after SQLite's last whole page. It would make up the rest with zeros."""
    with file.open("rb") as source:
        page_size = int.from_bytes(source.read(18)[16:])
    return file.stat().st_size % (page_size if page_size > 1 else 65536)


def _mend_sqlite(file: Path, copy: Path) -> None:
    shutil.copyfile(file, copy)
    os.truncate(copy, copy.stat().st_size - _partial_page(copy))
    if journal := _journal(file):
        shutil.copyfile(journal, f"{copy}-wal")
        with closing(sqlite3.connect(copy)) as database, suppress(sqlite3.DatabaseError):
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
