import shutil
import sqlite3
import struct
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import Writer
from rosbags.rosbag1 import Reader

from tests.drivers.recordings.builders import T0, BagBuilder
from trodden.drivers.recordings import open_recording, open_recordings
from trodden.motion.model import SiteModel
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.models import save_model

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
        for _ in recording.placed_scans():  # fills Python's list of free tuples, up to 144 kB
            pass
        tracemalloc.start()
        assert sum(pose.valid for pose, _ in recording.placed_scans()) == scans
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1500) < peak(150) + 100_000


def test_newer_names_of_parts_are_read_in_the_order_of_their_counter(tmp_path):
    for part in range(12):
        bag = build(tmp_path / str(part), "mcap", numbers=[part])
        bag.file.rename(tmp_path / f"{part}_run_2026_06_01-10_00_{part:02}.mcap")
    assert scans_intact(tmp_path) == (12, False)
    build(tmp_path / "next", "mcap", numbers=[0]).file.rename(
        tmp_path / "0_run_2026_06_02-10_00_00.mcap"
    )
    with pytest.raises(TroddenError, match="more than one bag"):
        open_recording(tmp_path)


def test_parts_given_together_are_one_recording_and_a_later_run_is_another(tmp_path):
    paths = []
    for part, start in enumerate([0, 5, 10, 500]):
        with BagBuilder(tmp_path, "bag") as bag:
            if part == 0:
                bag.mount(0.5)
            for t in range(start, start + 5):
                bag.tf(t, "map", "base_link", x=t)
                bag.scan(t)
        paths.append(bag.path.rename(tmp_path / f"run_2024-01-01-10-00-{start}_{part}.bag"))
    later, whole = open_recordings(paths[::-1])
    assert [pose.x for pose, _ in whole.placed_scans()] == [t + 0.5 for t in range(15)]
    assert (whole.path, later.path, later.own_frame) == (paths[0], paths[3], True)


def test_a_folders_files_with_its_metadata_are_one_recording(tmp_path):
    bag = build(tmp_path, "db3", numbers=range(5))
    [recording] = open_recordings(sorted(bag.path.iterdir()))
    assert len(list(recording.placed_scans())) == 5


def test_an_mcap_file_may_hold_ros1_messages(tmp_path):
    with Reader(build(tmp_path, "bag", numbers=range(5)).path) as bag:
        writer = Writer(str(tmp_path / "run.mcap"))
        writer.start(profile="ros1")
        schema = writer.register_schema("sensor_msgs/LaserScan", "ros1msg", b"")
        channel = writer.register_channel("/scan", "ros1", schema)
        for _, time, data in bag.messages():
            writer.add_message(channel, time, data, time)
        writer.finish()
    assert scans_intact(tmp_path / "run.mcap") == (5, False)


@pytest.mark.parametrize(
    ("name", "scans"),
    [("split_lyrical", 60), ("ros1_profile.mcap", 30), ("second_tf_topic.mcap", 30)],
)
def test_files_from_other_writers(shared, name, scans):
    recording = open_recording(shared / "data" / "inputs" / name)
    poses = [pose for pose, _ in recording.placed_scans()]
    assert [(pose.valid, pose.y) for pose in poses] == [(True, 0)] * scans
    assert [pose.t for pose in poses] == sorted(pose.t for pose in poses)


def test_a_model_is_named_for_what_it_is(tmp_path):
    save_model(SiteModel(), tmp_path / "site.db")
    with pytest.raises(TroddenError, match=r"is a model.*model merge"):
        open_recording(tmp_path / "site.db")
