import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trodden.motion.records import ESTIMATE
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.file_format import read_model
from trodden.runtime.storage.model_file import SLACK_BYTES, ModelFile, journal_of


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "it's a model?#.db"
    with ModelFile(path) as file:
        file.save("map", {"numbers": np.arange(100_000.0)})
    return path


def append(file, arrays):
    file.stage("map", arrays)
    file.commit()


def test_arrays_come_back_with_their_exact_dtype_and_shape(tmp_path):
    records = np.zeros(3, ESTIMATE)
    records["covariance"] = np.eye(4)
    arrays = {"records": records, "none": np.zeros((0, 2)), "one": np.array(7), "odd": np.eye(3).T}
    with ModelFile(tmp_path / "m.db") as file:
        file.save("floor 2", arrays)
    frame, back = read_model(tmp_path / "m.db")
    assert frame == "floor 2"
    assert back["records"].dtype.isalignedstruct
    for name, array in arrays.items():
        np.testing.assert_array_equal(back[name], array, strict=True)
    assert [p.name for p in tmp_path.iterdir()] == ["m.db"]


@settings(max_examples=25)
@given(st.lists(st.dictionaries(st.sampled_from("ab"), st.binary(max_size=200)), max_size=6))
def test_any_series_of_saves_reads_back_as_the_last(tmp_path_factory, versions):
    path = tmp_path_factory.mktemp("series") / "m.db"
    with ModelFile(path) as file:
        for version in versions:
            append(file, {name: np.frombuffer(data, np.uint8) for name, data in version.items()})
            assert {name: a.tobytes() for name, a in read_model(path).arrays.items()} == version


def test_a_save_writes_only_what_changed(path):
    before = path.read_bytes()
    with ModelFile(path) as file:
        arrays = file.read().arrays
        append(file, arrays)
        assert path.read_bytes() == before
        arrays["numbers"][::1000] = -1
        append(file, arrays)
    after = path.read_bytes()
    pages = range(0, len(after), 4096)
    assert sum(before[p : p + 4096] != after[p : p + 4096] for p in pages) <= 8 < len(pages) / 20
    assert read_model(path).arrays["numbers"][1000] == -1


def test_the_file_stays_bounded(path):
    with ModelFile(path) as file:
        arrays = file.read().arrays
        for _ in range(12):
            arrays["numbers"] += 1
            append(file, arrays)
            assert path.stat().st_size < 3.5 * arrays["numbers"].nbytes + SLACK_BYTES


WRITER = """
import itertools, sys, numpy as np
from pathlib import Path
from trodden.runtime.storage.model_file import ModelFile
with ModelFile(Path(sys.argv[1])) as file:
    file.read()
    for n in itertools.count():
        file.stage("map", {"numbers": np.full(600_000, n), "count": np.array(n)})
        file.commit()
        print(n, flush=True)
"""


def kill_in_the_middle_of_a_save(path):
    """Returns the number of the last save that was whole."""
    journal = journal_of(path)
    with subprocess.Popen([sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        while True:  # until it is frozen with a transaction half written to the file itself
            writer.send_signal(signal.SIGSTOP)
            os.waitpid(writer.pid, os.WUNTRACED)
            if journal.exists() and any(journal.read_bytes()[:8]):
                break
            writer.send_signal(signal.SIGCONT)
            time.sleep(0.001)
        writer.kill()
        return int([b"0", *writer.stdout.read().split()][-1])


def test_the_journal_of_a_model_that_was_moved_away_does_not_spoil_the_next(path):
    kill_in_the_middle_of_a_save(path)
    path.unlink()
    with ModelFile(path) as file:
        file.save("new", {})
    assert read_model(path).frame == "new"


def test_a_link_to_a_missing_model_is_not_replaced(tmp_path):
    (tmp_path / "m.db").symlink_to(tmp_path / "unmounted/m.db")
    with pytest.raises(TroddenError, match="links to nothing"):
        ModelFile(tmp_path / "m.db")


def test_a_kill_in_the_middle_of_a_save_leaves_the_one_before(path):
    saved = kill_in_the_middle_of_a_save(path)
    arrays = read_model(path).arrays
    assert arrays["count"] == saved
    assert (arrays["numbers"] == saved).all()


def test_what_a_full_disk_refused_is_saved_later(path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with ModelFile(path) as file:
        arrays = file.read().arrays
        arrays["numbers"][:50_000] = -1
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
        try:
            with pytest.raises(TroddenError, match="free some space"):
                append(file, arrays)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert read_model(path).arrays["numbers"][1] == 1
        arrays["numbers"][-1] = -2
        append(file, arrays)
    np.testing.assert_array_equal(read_model(path).arrays["numbers"], arrays["numbers"])


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 + 100] ^= 1
    path.write_bytes(data)


def run_sql(statement):
    def spoil(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (flip_a_bit, "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: path.write_bytes(b""), "not a Trodden model"),
        (lambda path: path.write_text("t,id,x,y\n" * 99), "not a Trodden model"),
        (run_sql("PRAGMA application_id = 0"), "not a Trodden model"),
        (run_sql("PRAGMA user_version = 2"), "upgrade Trodden"),
        (run_sql("DELETE FROM patches"), "damaged"),
        (run_sql("DELETE FROM model"), "damaged"),
        (run_sql("UPDATE patches SET data = 5"), "damaged"),
    ],
)
def test_a_spoilt_file_is_refused_and_left_alone(path, spoil, cause):
    spoil(path)
    spoilt = path.read_bytes()
    with ModelFile(path) as file:
        with pytest.raises(TroddenError, match=cause):
            file.read()
        with pytest.raises(TroddenError):
            file.save("map", {})
    assert path.read_bytes() == spoilt


def test_a_second_writer_is_refused_but_a_reader_is_not(path):
    with ModelFile(path):
        with pytest.raises(TroddenError, match="in use"):
            ModelFile(path)
        assert read_model(path).frame == "map"


def test_of_two_writers_of_a_new_model_the_later_is_refused(tmp_path):
    with ModelFile(tmp_path / "m.db") as first, ModelFile(tmp_path / "m.db") as second:
        first.save("first", {})
        with pytest.raises(TroddenError, match="another program"):
            second.save("second", {})
    assert read_model(tmp_path / "m.db").frame == "first"


def test_a_file_replaced_under_the_writer_is_not_patched(path, tmp_path):
    with ModelFile(tmp_path / "other.db") as other:
        other.save("other", {"numbers": np.ones(5)})
    with ModelFile(path) as file:
        file.read()
        shutil.copy(tmp_path / "other.db", path)
        with pytest.raises(TroddenError, match="another program"):
            append(file, {"numbers": np.zeros(9)})
    assert read_model(path).frame == "other"


def test_a_file_deleted_under_the_writer_comes_back_whole(path):
    with ModelFile(path) as file:
        arrays = file.read().arrays
        path.unlink()
        append(file, arrays)
    assert read_model(path).arrays["numbers"][-1] == 99_999
