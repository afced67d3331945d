"""What docs/privacy.md promises."""

import asyncio
import os
import shutil
import sqlite3
import stat
import struct
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest

from trodden.cli.main import main
from trodden.runtime.storage.change_log import log_of
from trodden.runtime.storage.file_format import read_file
from trodden.runtime.storage.fleet import Fleet
from trodden.runtime.storage.models import load_model, open_model, save_model

MONDAY = datetime(2025, 3, 3, 9, 17, 23, tzinfo=UTC).timestamp() + 0.4
DAY = 86_400
PRIVATE = ["--region", 900, 900, 1100, 1100]


def run(*words):
    return main([str(word) for word in words])


def learn(model, name, start, corner):
    """Five people walk 15 m from near the corner."""
    rng = np.random.default_rng(0)
    rows = [
        f"{start + 41 * person + t},{person},{x + 1.2 * t},{y + 0.2 * t}"
        for person, (x, y) in enumerate(corner + rng.uniform(0, 1, (5, 2)))
        for t in np.arange(0, 12, 0.4)
    ]
    tracks = model.parent.parent / name
    tracks.write_text("\n".join(["t,id,x,y", *rows]))
    assert run("learn", tracks, "--model", model) == 0


def share(model):
    asyncio.run(Fleet(model.parent / "fleet", model, load_model(model)).share())
    (path,) = (model.parent / "fleet").iterdir()
    return path


@pytest.fixture
def model(tmp_path):
    """On Monday people walked near (1000, 1000), and on Tuesday near the origin."""
    path = tmp_path / "robot/m.db"
    path.parent.mkdir()
    mask = os.umask(0)
    learn(path, "ward_7_night_shift.csv", MONDAY, 1000)
    learn(path, "lobby.csv", MONDAY + DAY, 0)
    yield path
    os.umask(mask)


def access(path):
    found = path.stat()
    return stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid


def log_a_change(model):
    with open_model(model) as opened:
        opened.model.max_samples += 1
        opened.file.save(opened.model.sheets(), to_log=True)
    return log_of(model)


def test_new_files_are_for_their_owner_and_a_share_for_the_group_too(model):
    assert run("model", "backup", "--model", model) == 0
    assert access(share(model))[0] == 0o640
    log_a_change(model)
    modes = [access(path)[0] for path in model.parent.iterdir() if path.is_file()]
    assert modes == [0o600] * 4


def test_a_mode_and_an_owner_that_the_user_has_set_are_kept(model):
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), os.getgid())
    for path in (model, share(model)):
        os.chown(path, *owner)
        path.chmod(0o664)
    backup = model.with_suffix(".db.backup1")
    assert access(log_a_change(model)) == (0o664, *owner)
    assert run("model", "move", "--model", model, "--frame", "new") == 0
    assert access(backup) == (0o600, *owner)
    assert access(model) == access(share(model)) == (0o664, *owner)
    assert run("model", "restore", "--model", model, "--from", backup) == 0
    assert run("model", "forget", "--model", model, *PRIVATE, "--purge") == 0
    assert access(model) == access(share(model)) == (0o664, *owner)


def fine_times(path, within=3 * DAY):
    """The columns with a time near Monday's walks, in s or ms, that is not a whole hour."""
    found = set()
    for table, columns in read_file(path).tables.items():
        for name, column in columns.items():
            for times in (column, column / 1000) if column.dtype != object else ():
                if (times[abs(times - MONDAY) < within] % 3600).any():
                    found.add(f"{table}.{name}")
    return found


def test_a_share_holds_no_name_of_an_input_and_no_time_finer_than_the_hour(model):
    assert (b"night_shift" in model.read_bytes(), bool(fine_times(model))) == (True, True)
    path = share(model)
    assert (b"night_shift" in path.read_bytes(), fine_times(path)) == (False, set())
    assert load_model(path).hmm.samples.count == load_model(model).hmm.samples.count


def places(path):
    return read_file(path).tables["samples"]["x"]


def holders(folder, xs):
    """The files in whose bytes any of these numbers is, as SQLite writes it."""
    needles = [struct.pack(">d", x) for x in xs]
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path for path in files if any(map(path.read_bytes().__contains__, needles))}


def test_forgetting_says_where_the_walks_remain(model, capsys):
    xs, shared = places(model), share(model)
    assert run("model", "forget", "--model", model, *PRIVATE) == 0
    said = capsys.readouterr().out.splitlines()[-1]
    remaining = holders(model.parent, xs[xs > 900]) - {model}
    assert remaining == {shared, model.with_suffix(".db.backup1")}
    assert all(text in said for text in ["--purge", *map(str, remaining)])


@pytest.mark.parametrize("what", [PRIVATE, ["--before", "2025-03-04"]])
@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_purge_leaves_no_trace(model, what, is_forgotten):
    xs, shared, old = places(model), share(model), model.parent.with_name("old.db")
    means = read_file(model).tables["states"]["x"]
    shutil.copy(model, old)
    assert run("model", "backup", "--model", model) == 0
    assert run("model", "restore", "--model", model, "--from", old) == 0
    shutil.copy(old, model.with_suffix(".db.rescue1"))
    shutil.copy(old, model.with_name(".m.db.backup7.trodden-draft"))
    log_a_change(model)
    if is_forgotten:
        assert run("model", "forget", "--model", model, *what) == 0
    assert run("model", "forget", "--model", model, *what, "--purge") == 0
    assert not holders(model.parent, [*xs[xs > 900], *means[means > 900]])
    assert holders(model.parent, xs[xs < 900]) == {model, shared}
    assert sorted(places(model)) == sorted(places(shared)) == sorted(xs[xs < 900])
    assert not log_of(model).exists()
    assert run("model", "merge", old, "--model", model) == 0
    assert max(places(model)) < 900


def test_erasing_by_date_leaves_no_time_of_those_walks(model):
    assert run("model", "forget", "--model", model, "--before", "2025-03-04", "--purge") == 0
    assert fine_times(model, within=DAY / 2) == set()


def test_a_purge_clears_what_an_earlier_sqlite_left_in_free_space(model):
    with closing(sqlite3.connect(model, isolation_level=None)) as database:
        database.executescript("""
            PRAGMA secure_delete = OFF;
            INSERT INTO checksums VALUES ('erased', 1234.5678);
            DELETE FROM checksums WHERE name = 'erased'""")
    assert holders(model.parent, [1234.5678]) == {model}
    assert run("model", "forget", "--model", model, *PRIVATE, "--purge") == 0
    assert not holders(model.parent, [1234.5678])


def test_a_purge_keeps_the_rest_of_a_share_that_knows_more_than_the_model(model):
    xs, shared = places(model), share(model)
    model.unlink()
    learn(model, "later.csv", MONDAY + 2 * DAY, 50)
    assert run("model", "forget", "--model", model, *PRIVATE, "--purge") == 0
    assert sorted(places(shared)) == sorted(xs[xs < 900])


def test_a_share_that_the_model_does_not_know_of_is_purged_by_its_folder(model, capsys):
    shared, purge = share(model), ["model", "forget", "--model", model, *PRIVATE, "--purge"]
    model.with_name(".m.db.share").unlink()
    assert (run(*purge), "--fleet" in capsys.readouterr().out) == (0, True)
    assert (run(*purge, "--fleet", shared.parent), max(places(shared)) < 900) == (0, True)


def test_a_purge_fails_if_the_share_is_out_of_reach(model, capsys):
    share(model).parent.rename(model.with_name("unmounted"))
    assert run("model", "forget", "--model", model, *PRIVATE, "--purge") == 1
    assert "was not purged" in capsys.readouterr().err


def test_a_purge_does_not_remove_the_only_copy_of_what_was_rescued(model, capsys):
    save_model(load_model(model), rescue := model.with_suffix(".db.rescue1"))
    learn(rescue, "later.csv", MONDAY + 2 * DAY, 50)
    assert run("model", "forget", "--model", model, *PRIVATE, "--purge") == 1
    assert ("model merge" in capsys.readouterr().err, rescue.exists()) == (True, True)


@pytest.mark.parametrize(
    ("date", "is_erased"),
    [("2025-03-03T18:00", False), ("2025-03-03 19:00", True), ("2025-03-03T10:00Z", True)],
)
def test_a_date_is_in_the_models_zone_unless_it_names_one(model, date, is_erased):
    with open_model(model, time_zone="Asia/Tokyo") as opened:
        opened.save()
    assert run("model", "forget", "--model", model, "--before", date) == 0
    assert (max(places(model)) < 900) == is_erased


@pytest.mark.parametrize(
    ("options", "cause"), [([], "say what"), (["--before", "3/4/25"], "not a date")]
)
def test_an_unclear_request_forgets_nothing(model, capsys, options, cause):
    before = model.read_bytes()
    assert run("model", "forget", "--model", model, "--purge", *options) == 1
    assert (cause in capsys.readouterr().err, model.read_bytes()) == (True, before)
