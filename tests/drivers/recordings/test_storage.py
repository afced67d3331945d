import shutil
import sqlite3
import struct
import tracemalloc
from contextlib import closing

import numpy as np
import pytest

from tests.drivers.recordings.builders import T0, BagBuilder
from trodden.drivers.recordings import open_recording
from trodden.runtime.errors import TroddenError

RANGES = np.random.default_rng(0).uniform(1, 9, (800, 361)).astype(np.float32)
KINDS = [
    *[("bag", compression) for compression in (None, "LZ4", "BZ2")],
    *[("db3", compression) for compression in (None, "MESSAGE", "FILE")],
    *[("mcap", compression) for compression in (None, "STORAGE")],
]


def build(folder, kind, compression=None, numbers=range(800)):
    with BagBuilder(folder, kind, compression) as bag:
        for number in numbers:
            bag.scan(number, RANGES[number])
    return bag


def scans_intact(path):
    """How many scans there are, all being as they were written; and whether a cut was noted."""
    recording = open_recording(path)
    scans = [(scan.t - T0, scan.ranges) for _, scan in recording.placed_scans()]
    assert scans == [(number, RANGES[number].tobytes()) for number in range(len(scans))]
    return len(scans), any("cut off" in note for note in recording.notes)


@pytest.mark.parametrize(("kind", "compression"), KINDS)
def test_a_bag_is_read_whole_or_as_far_as_it_goes(tmp_path, kind, compression):
    bag = build(tmp_path, kind, compression)
    file = bag.file.with_suffix(".db3.zstd") if compression == "FILE" else bag.file
    assert scans_intact(bag.path) == scans_intact(file) == (800, False)
    data = file.read_bytes()
    file.write_bytes(data[: int(0.95 * len(data))])
    count, noted = scans_intact(bag.path)
    assert noted
    assert 400 < count < 800


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap"])
def test_no_cut_gives_a_wrong_scan(tmp_path, kind):
    file = build(tmp_path, kind, numbers=range(20)).file
    data, counts = file.read_bytes(), []
    for end in range(0, len(data), len(data) // 25):
        file.write_bytes(data[:end])
        try:
            counts.append(scans_intact(file)[0])
        except TroddenError:
            counts.append(0)
    assert counts == sorted(counts)
    assert counts[-1] >= 16


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap"])
def test_damage_anywhere_is_survived_or_refused(tmp_path, kind):
    with BagBuilder(tmp_path, kind) as bag:
        for t in range(5):
            bag.tf(t, "map", "laser", x=t)
            bag.scan(t)
    data, rng, read = np.fromfile(bag.file, np.uint8), np.random.default_rng(0), 0
    for _ in range(25):
        damaged = data.copy()
        damaged[rng.choice(np.flatnonzero(data), 5)] = rng.integers(256, size=5)
        damaged.tofile(bag.file)
        try:
            read += len(list(open_recording(bag.file).placed_scans())) > 0
        except TroddenError:
            continue
    assert read > 5


def test_a_ros1_bag_that_was_never_closed(tmp_path):
    file = build(tmp_path, "bag", numbers=range(50)).file
    data = bytearray(file.read_bytes())
    field = data.index(b"index_pos=") + len("index_pos=")
    index_start = int.from_bytes(data[field : field + 8], "little")
    data[field : field + 8] = bytes(8)
    active = tmp_path / "run.bag.active"
    active.write_bytes(data[:index_start])
    assert scans_intact(active) == (50, True)


def test_an_mcap_file_with_no_chunks_may_be_out_of_order(tmp_path):
    def record(opcode, body):
        return struct.pack("<BQ", opcode, len(body)) + body

    with BagBuilder(tmp_path) as bag:
        for number in range(5):
            bag.scan(number, RANGES[number], at=number % 2)
    data = bag.file.read_bytes()
    chunk = 17 + int.from_bytes(data[9:17], "little")
    (size,) = struct.unpack_from("<Q", data, chunk + 41)
    end = record(15, bytes(4)) + record(2, bytes(20)) + data[:8]
    bag.file.write_bytes(data[:chunk] + data[chunk + 49 :][:size] + end)
    assert scans_intact(bag.file) == (5, False)


def test_a_killed_recorder_leaves_its_scans_in_the_write_ahead_log(tmp_path):
    file, killed = build(tmp_path, "db3", numbers=range(50)).file, tmp_path / "killed?"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.executescript("DELETE FROM messages; PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(file.parent, killed, ignore=shutil.ignore_patterns("*.yaml"))
    before = {path: path.read_bytes() for path in killed.iterdir()}
    assert scans_intact(killed) == (50, True)
    assert {path: path.read_bytes() for path in killed.iterdir()} == before


def test_the_parts_of_a_split_bag_are_read_in_order_without_metadata(tmp_path):
    for part in range(12):
        bag = build(tmp_path / str(part), "mcap", numbers=[part])
        bag.file.rename(tmp_path / f"run_{part}.mcap")
    assert scans_intact(tmp_path) == (12, False)
    shutil.copy(tmp_path / "run_0.mcap", tmp_path / "other_0.mcap")
    with pytest.raises(TroddenError, match="more than one bag"):
        open_recording(tmp_path)


@pytest.mark.parametrize("kind", ["bag", "db3"])
def test_memory_does_not_grow_with_length(tmp_path, kind):
    def peak(scans):
        (tmp_path / str(scans)).mkdir()
        with BagBuilder(tmp_path / str(scans), kind) as bag:
            for t in range(scans):
                bag.tf(t, "map", "laser", x=t)
                bag.scan(t)
        recording = open_recording(bag.path)
        tracemalloc.start()
        assert sum(pose.valid for pose, _ in recording.placed_scans()) == scans
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1500) < peak(150) + 100_000
