import errno
import fcntl
import os
import shutil
import signal
import sqlite3
import struct
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.runtime.disk import files_limited_to
from trodden.motion.tables import Table, tables_of
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.change_log import log_of
from trodden.runtime.storage.drafts import back_up, journal_of
from trodden.runtime.storage.file_format import read_file
from trodden.runtime.storage.model_file import ModelFile

NUMBERS = Table("numbers", {"id": int}, {"value": float})
WORDS = Table("words", {"word": str}, {})
NAMES = Table("names", {"word": str}, {"name": str, "id": int})


def sheets(values):
    return [NUMBERS.sheet(id=np.arange(len(values)), value=np.asarray(values, float))]


def values_in(path):
    return read_file(path).tables["numbers"]["value"].copy()


@contextmanager
def opened(path):
    with ModelFile(path) as file:
        values = file.read().tables["numbers"]["value"].copy()
        file.expect(sheets(values))
        yield file, values


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "it's a model?#.db"
    with ModelFile(path) as file:
        file.save(sheets(np.arange(50_000) + 0.5))
    return path


def test_values_come_back_exactly(tmp_path):
    values, words = [-0.0, 1 / 3, 2.0**60, 1e-320, -7.0], ["", "'); DROP TABLE words; --", "étage"]
    with ModelFile(tmp_path / "m.db") as file:
        file.save([*sheets(values), WORDS.sheet(word=words)])
    assert values_in(tmp_path / "m.db").tolist() == values
    assert read_file(tmp_path / "m.db").tables["words"]["word"].tolist() == words
    assert [p.name for p in tmp_path.iterdir()] == ["m.db"]


ROWS = st.tuples(st.integers(0, 12), st.sampled_from([0.5, -2.0, 0.0, -0.0]), st.booleans())
VERSIONS = st.tuples(
    st.lists(ROWS, unique_by=lambda row: row[0]), st.integers(0, 9), st.booleans(), st.booleans()
)


@settings(max_examples=40)
@given(st.lists(VERSIONS, max_size=6))
def test_any_series_of_saves_reads_back_as_the_last(tmp_path_factory, versions):
    """Rows change, come, go, and move within a sheet or to another."""
    path = tmp_path_factory.mktemp("series") / "m.db"
    with ModelFile(path) as file:
        for rows, cut, frozen, to_log in versions:
            ids, values, present = np.reshape(rows, (-1, 3)).T
            parts = [
                NUMBERS.sheet(present[some] > 0, id=ids[some].astype(int), value=values[some])
                for some in (slice(cut), slice(cut, None))
            ]
            parts = [parts[0], parts[1]._replace(part=1, frozen=frozen)][: 1 + (cut < len(rows))]
            names = [f"{value:+}" for value in values]
            parts.append(NAMES.sheet(word=ids.astype(str), name=names, id=ids.astype(int)))
            file.save(parts, to_log)
            np.testing.assert_equal(read_file(path).tables, tables_of(parts))


def test_a_save_writes_only_what_changed(path):
    before = path.read_bytes()
    with opened(path) as (file, values):
        file.save(sheets(values))
        assert path.read_bytes() == before
        values[::10_000] = -1.5
        file.save(sheets(values))
    after = path.read_bytes()
    pages = range(0, len(after), 4096)
    assert sum(before[p : p + 4096] != after[p : p + 4096] for p in pages) <= 8 < len(pages) / 20
    assert values_in(path)[10_000] == -1.5


def test_the_file_shrinks_with_its_contents(path):
    size = path.stat().st_size
    with opened(path) as (file, values):
        file.save(sheets(values[:5_000]))
    assert path.stat().st_size < size / 5


WRITER = """
import itertools, sys, numpy as np
from pathlib import Path
from trodden.motion.tables import Table
from trodden.runtime.storage.model_file import ModelFile
numbers = Table("numbers", {"id": int}, {"value": float})
with ModelFile(Path(sys.argv[1])) as file:
    file.read()
    for n in itertools.count():
        file.save([numbers.sheet(id=np.arange(200_000), value=n + 0.5)])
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
        file.save(sheets([7]))
    assert values_in(path) == [7]


def test_a_link_to_a_missing_model_is_not_replaced(tmp_path):
    (tmp_path / "m.db").symlink_to(tmp_path / "unmounted/m.db")
    with pytest.raises(TroddenError, match="links to nothing"):
        ModelFile(tmp_path / "m.db")


def test_a_kill_in_the_middle_of_a_save_leaves_the_one_before(path):
    saved = kill_in_the_middle_of_a_save(path)
    assert values_in(path).tolist() == [saved + 0.5] * 200_000


def test_what_a_full_disk_refused_is_saved_later(path):
    with opened(path) as (file, values):
        values = np.append(-values, values)
        with files_limited_to(path.stat().st_size), pytest.raises(TroddenError, match="free some"):
            file.save(sheets(values))
        assert values_in(path)[1] == 1.5
        values[-1] = -2
        file.save(sheets(values))
    np.testing.assert_array_equal(values_in(path), values)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 8192 * 4096 + 4090] ^= 1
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
        (run_sql("PRAGMA user_version = 4"), "upgrade Trodden"),
        (run_sql("DELETE FROM numbers WHERE id = 9"), "damaged"),
        (run_sql("DELETE FROM checksums"), "damaged"),
        (run_sql("DROP TABLE numbers"), "damaged"),
        (run_sql("UPDATE numbers SET value = 'a' WHERE id = 9"), "damaged"),
        (run_sql("PRAGMA user_version = 1"), "damaged"),
    ],
)
def test_a_spoilt_file_is_refused_and_left_alone(path, spoil, cause):
    spoil(path)
    spoilt = path.read_bytes()
    with ModelFile(path) as file:
        with pytest.raises(TroddenError, match=cause):
            file.read()
        with pytest.raises(TroddenError):
            file.save(sheets([]))
    assert path.read_bytes() == spoilt


def test_a_second_writer_is_refused_but_a_reader_is_not(path):
    with ModelFile(path):
        with pytest.raises(TroddenError, match="in use"):
            ModelFile(path)
        assert values_in(path)[0] == 0.5


def test_of_two_writers_of_a_new_model_the_later_is_refused(tmp_path):
    with ModelFile(tmp_path / "m.db") as first, ModelFile(tmp_path / "m.db") as second:
        first.save(sheets([1]))
        with pytest.raises(TroddenError, match="another program"):
            second.save(sheets([2]))
    assert values_in(tmp_path / "m.db") == [1]


def test_a_file_replaced_under_the_writer_is_not_patched(path, tmp_path):
    with ModelFile(tmp_path / "other.db") as other:
        other.save(sheets([5]))
    with ModelFile(path) as file:
        file.read()
        shutil.copy(tmp_path / "other.db", path)
        with pytest.raises(TroddenError, match="another program"):
            file.save(sheets([9]))
    assert values_in(path) == [5]


def test_a_file_deleted_under_the_writer_comes_back_whole(path):
    with opened(path) as (file, values):
        path.unlink()
        file.save(sheets(values))
    np.testing.assert_array_equal(values_in(path), values)


def log_saves(path, count):
    """Returns the log's size after each. Save n sets the first value to -n."""
    sizes = []
    with opened(path) as (file, values):
        for number in range(1, count + 1):
            values[0] = -number
            file.save(sheets(values), to_log=True)
            sizes.append(log_of(path).stat().st_size)
    return sizes


def test_logged_saves_reach_readers_and_backups_at_once_and_the_tables_later(path):
    before = path.read_bytes()
    assert log_saves(path, 3)[-1] < 1_000
    assert (path.read_bytes(), values_in(path)[0]) == (before, -3)
    backup = back_up(path)
    with opened(path) as (file, values):
        file.save(sheets(values))
    assert sorted(path.parent.iterdir()) == [path, backup]
    assert read_file(path).contents == read_file(backup).contents
    assert values_in(path)[0] == -3


@pytest.mark.parametrize("zeros", [0, 4096])
@pytest.mark.parametrize("kept", [0, 5, 16, 40])
def test_a_logged_save_that_was_cut_short_loses_only_itself(path, kept, zeros):
    size = log_saves(path, 3)[1] + kept
    log_of(path).write_bytes(log_of(path).read_bytes()[:size] + bytes(zeros))
    assert values_in(path)[0] == -2
    log_saves(path, 1)
    assert values_in(path)[0] == -1


def test_a_log_that_a_crash_left_after_the_tables_got_it_is_passed_over(path):
    log_saves(path, 2)
    log = log_of(path).read_bytes()
    with opened(path) as (file, values):
        file.save(sheets(values))
    log_of(path).write_bytes(log)
    assert values_in(path)[0] == -2
    log_saves(path, 1)
    assert values_in(path)[0] == -1


def test_what_a_full_disk_kept_from_the_log_is_saved_later(path):
    (size,) = log_saves(path, 1)
    with opened(path) as (file, values):
        values[1] = -7
        with files_limited_to(size + 20), pytest.raises(TroddenError, match="free some"):
            file.save(sheets(values), to_log=True)
        values[2] = -8
        file.save(sheets(values), to_log=True)
    assert values_in(path)[:3].tolist() == [-1, -7, -8]


def test_a_nan_is_not_logged(path):
    with opened(path) as (file, values), pytest.raises(TroddenError):
        file.save(sheets([np.nan, *values[1:]]), to_log=True)
    assert values_in(path)[0] == 0.5


def test_a_model_has_one_log_by_whichever_link_it_is_reached(path, tmp_path):
    (tmp_path / "link.db").symlink_to(path)
    log_saves(tmp_path / "link.db", 1)
    assert values_in(path)[0] == -1


def test_it_saves_where_flock_is_as_on_nfs(tmp_path, monkeypatch):
    """There it locks every byte, which takes a descriptor that can write, and excludes SQLite."""

    def flock(file, operation):
        kind = fcntl.F_WRLCK if operation & fcntl.LOCK_EX else fcntl.F_RDLCK
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi0q", kind, 0, 0, 0, 0))

    monkeypatch.setattr(fcntl, "flock", flock)
    for value in (1, 2):
        with ModelFile(tmp_path / "m.db") as file:
            file.read()
            file.save(sheets([value]))
            assert values_in(back_up(file.path)) == [value]


def test_a_file_system_with_no_locks_is_named_as_the_cause(path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "fcntl", refuse)
    with pytest.raises(TroddenError, match=r"cannot lock .* local disk"):
        ModelFile(path)


def test_a_draft_that_a_crash_left_is_replaced(tmp_path):
    (tmp_path / ".m.db.trodden-draft").write_text("half")
    with ModelFile(tmp_path / "m.db") as file:
        file.save(sheets([1]))
    assert [path.name for path in tmp_path.iterdir()] == ["m.db"]


@pytest.mark.skipif(os.getuid() == 0, reason="root may write to anything")
def test_a_model_that_is_read_only_gets_no_log(path):
    with opened(path) as (file, values):
        path.chmod(0o400)
        with pytest.raises(TroddenError, match="writable"):
            file.save(sheets(-values), to_log=True)
    assert not log_of(path).exists()
