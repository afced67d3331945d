"""What a model's file promises: it opens in any later version, and nothing loses it."""

import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.motion.models import contents
from tests.motion.traffic.walking import MONDAY, WORKING_WEEK, at, walking, weeks_of
from tests.runtime.disk import files_limited_to
from trodden.motion.model import SiteModel
from trodden.motion.traffic.hours import DAYS
from trodden.motion.traffic.tallies import PASSED_CELLS, WATCHED_CELLS
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.file_format import create_statement, read_file
from trodden.runtime.storage.models import load_model, open_model, restore_model, save_model

ROOT = Path(__file__).parents[2]
HISTORY = np.array([[0, 1.5, -2], [1, 1.5, -0.8], [2, 1.5, 0.4]])


def unpacked(version, folder):
    packed = Path(__file__).with_name(f"format_{version}.sqlite.gz").read_bytes()
    path = folder / f"format_{version}.db"
    path.write_bytes(gzip.decompress(packed))
    return path


@pytest.fixture
def released(tmp_path):
    """Commit 470b5ad learnt this from simulated scans of 12 people who turn a corner in a room,
    and from a track file of 10 who go back a day later. It then forgot an empty corner."""
    return unpacked(2, tmp_path)


@pytest.fixture
def old(tmp_path):
    """Commit cf1d125 learnt this from simulated scans of 14 people who turn a corner in a room."""
    return unpacked(1, tmp_path)


@pytest.fixture
def path(old):
    save_model(load_model(old), old.with_name("m.db"))
    return old.with_name("m.db")


def learn_more(model, start=1.8e9):
    model.learn(0, *walking([(0, 0), (5, -4)], [start, start + 9]))


def backups(path):
    return sorted(path.parent.glob(f"{path.name}.backup*"))


def test_format_1_opens_whole(old):
    """The figures are those that cf1d125 gives."""
    before, model = old.read_bytes(), load_model(old)
    assert (model.frame, model.time_zone, model.max_samples) == ("room", "Asia/Tokyo", 2_000_000)
    assert (model.hmm.state_count, model.hmm.transition_count) == (8, 16)
    assert model.hmm.graph.states["count"].sum() == 353
    samples = model.hmm.samples.rows[model.hmm.samples.used]
    assert (len(samples), np.count_nonzero(samples["next"] >= 0)) == (181, 167)
    assert (len(model.traffic.cells()), len(model.traffic.walls())) == (80, 510)
    flows = at(model.traffic, 1, hour=7)
    figures = flows.people_per_hour, flows.watched_s, flows.heading, flows.speed, flows.density
    assert np.ravel(figures) == pytest.approx([509.09091, 99, 1.56585, 1.18664, 0.11922], abs=1e-4)
    assert [row["cases"] for row in model.forecaster.record()["horizons"]] == [107, 31]
    forecast = model.forecast(HISTORY, np.array([4.0]))
    assert forecast.positions[0] == pytest.approx([4.845, 1.955], abs=0.05)
    assert forecast.r90 == pytest.approx([0.646], rel=0.2)  # now read off the mixture
    assert old.read_bytes() == before


def test_format_2_opens_whole(released):
    """The figures are those that 470b5ad gives."""
    model = load_model(released)
    with closing(sqlite3.connect(released)) as database:
        for name, columns in {
            "states": "id, count, x, y, heading, speed, cov_x_y",
            "transitions": "source, target, count, weight, first, last",
            "samples": "origin, stretch, step, x, y, quick_vx, steady_vy",
            "origins": "id, uid, name",
            "forgotten": "x, y, width, height, until",
        }.items():
            today = columns.replace("stretch", "walk").split(", ")
            kept = [model.tables()[name][column].tolist() for column in today]
            stored = database.execute(f"SELECT {columns} FROM {name}").fetchall()
            assert list(zip(*kept, strict=True)) == stored != []
    assert (len(model.traffic.cells()), len(model.traffic.walls())) == (52, 403)
    flows = at(model.traffic, 1)
    assert [*flows.people_per_hour, *flows.watched_s] == pytest.approx([17.1386, 4606.6], abs=1e-3)
    assert [row["cases"] for row in model.forecaster.record()["horizons"]] == [109, 43]
    forecast = model.forecast(HISTORY, np.array([4.0]))
    assert forecast.positions[0] == pytest.approx([4.443, 2.207], abs=0.05)
    assert forecast.r90 == pytest.approx([0.469], rel=0.1)


@pytest.mark.parametrize("version", [1, 2])
def test_older_traffic_is_of_no_particular_day_until_days_are_learnt(version, tmp_path):
    model = load_model(unpacked(version, tmp_path))
    for day in DAYS:
        for hour in (None, 7, 22):
            flows, usual = at(model.traffic, 1, hour=hour, day=day), at(model.traffic, 1, hour=hour)
            assert (flows.watched_s, flows.rates) == (0, pytest.approx(usual.rates))
    weeks_of(WORKING_WEEK, days=4, first_day=10, model=model)
    friday, sunday = (at(model.traffic, 1, hour=15, day=day) for day in ("fri", "sun"))
    assert (friday.people_per_hour, sunday.people_per_hour) == pytest.approx((60, 0), abs=6)


def traffic_bytes(model, with_days):
    tables = model.tables()
    with closing(sqlite3.connect(":memory:")) as database:
        for table in (WATCHED_CELLS, PASSED_CELLS):
            kept = {n: kind for n, kind in table.values.items() if with_days or "days" not in n}
            database.execute(create_statement(stored := replace(table, values=kept)))
            rows = zip(*(tables[table.name][name].tolist() for name in stored.kinds), strict=True)
            marks = ",".join("?" * len(stored.kinds))
            database.executemany(f"INSERT INTO {table.name} VALUES ({marks})", rows)
        return len(database.serialize())


def test_days_take_little_room():
    model = weeks_of(WORKING_WEEK / 10 + 1, days=14, lanes=(0.5, 1.5))
    model.traffic.survey(MONDAY, MONDAY + 14 * 86_400, 9j + np.arange(2_000))
    assert 1 < traffic_bytes(model, with_days=True) / traffic_bytes(model, with_days=False) < 1.5


def test_the_walks_of_format_2_can_be_erased_by_date_and_do_not_return(released):
    model = load_model(released)
    model.forget(None, before=1.7e9 + 43_200)
    assert set(model.tables()["samples"]["origin"]) == {2}
    assert not model.merge(load_model(released)).is_new


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_format_is_converted_by_its_first_save_after_a_backup(version, tmp_path):
    old = unpacked(version, tmp_path)
    before, expected = read_file(old).contents, load_model(old)
    with open_model(old) as opened:
        assert not backups(old)
        learn_more(opened.model)
        opened.save()
        opened.save()
    learn_more(expected)
    assert [read_file(backup).contents for backup in backups(old)] == [before]
    assert f"format {version}" in opened.notes[0]
    assert read_file(old).contents.version == 3
    assert contents(load_model(old)) == contents(expected)


def test_a_conversion_on_a_full_disk_leaves_format_1(old):
    before = old.read_bytes()
    with open_model(old) as opened, files_limited_to(50_000), pytest.raises(TroddenError):
        opened.save()
    assert (old.read_bytes(), list(old.parent.iterdir())) == (before, [old])


RETUNED = {
    "forecast/calibration/scorecard.py": (r"\[1, 3, 6, 12, 20,", "[1, 3, 5, 12, 16, 20,"),
    "patterns/graph.py": (r"MAX_TRANSITIONS = \d+", "MAX_TRANSITIONS = 2"),
    "map/walls.py": (r"TILE_SIDE = \d+", "TILE_SIDE = 5"),
}
REOPEN = """
import json, sys, numpy as np
from pathlib import Path
from trodden.runtime.storage.models import load_model, open_model
for path in map(Path, sys.argv[1:]):
    with open_model(path) as opened:
        opened.model.forget((90, 90, 91, 91))
        opened.save()
    model = load_model(path)
    history = np.array([[0, 1.5, -2], [1, 1.5, -0.8], [2, 1.5, 0.4]])
    forecast = model.forecast(history, np.array([4.0]))
    sizes = model.hmm.state_count, model.hmm.transition_count, len(model.traffic.walls())
    print(json.dumps([*sizes, *forecast.positions[0], *forecast.r90]))
"""


def test_both_formats_open_after_the_constants_are_retuned(old, path, tmp_path):
    package = tmp_path / "retuned/trodden"
    for name in ("motion", "runtime"):
        shutil.copytree(ROOT / name, package / name, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()
    for name, (pattern, replacement) in RETUNED.items():
        text, count = re.subn(pattern, replacement, (package / "motion" / name).read_text())
        assert count == 1
        (package / "motion" / name).write_text(text)
    said = subprocess.check_output(
        [sys.executable, "-c", REOPEN, old, path],
        cwd=package.parent,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    for states, transitions, walls, *forecast in map(json.loads, said.splitlines()):
        assert (states, walls) == (8, 510)
        assert 8 < transitions < 16
        assert forecast == pytest.approx([4.845, 1.955, 0.646], abs=0.2)
    assert load_model(path).hmm.state_count == 8


def test_the_docs_state_every_table_and_column(path):
    text = (ROOT / "docs/model-file.md").read_text() + (
        ROOT / "docs/forecast-method.md"
    ).read_text()
    with closing(sqlite3.connect(path)) as database:
        columns = database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        ).fetchall()
        (query,) = re.findall(r"```sql\n(.*?)```", text, re.DOTALL)
        x, y, rate = database.execute(query).fetchone()
    assert rate == pytest.approx(at(load_model(path).traffic, complex(x, y)).people_per_hour[0])
    for table, column in columns:
        (row,) = re.findall(rf"^\| `{table}` \|.*", text, re.MULTILINE)
        assert re.sub(r"^(h|days|walking_|cov_|product_)[\d_a-z]*$", r"\1", column) in row, (
            table,
            column,
        )


def test_settings_that_are_not_named_stay_as_stored(path):
    before = path.read_bytes()
    with open_model(path) as opened:
        opened.save()
    assert (opened.model.max_samples, opened.model.time_zone) == (2_000_000, "Asia/Tokyo")
    assert (path.read_bytes(), backups(path)) == (before, [])


@pytest.mark.parametrize(("limit", "kept"), [(1_000, [2_000_000]), (3_000_000, [])])
def test_only_a_lower_limit_makes_a_backup_and_only_once(path, limit, kept):
    for _ in range(2):
        with open_model(path, max_samples=limit) as opened:
            opened.save()
    assert load_model(path).max_samples == limit
    assert [load_model(backup).max_samples for backup in backups(path)] == kept


def test_saving_over_a_model_makes_a_backup_only_if_something_would_be_lost(path):
    mine, theirs = load_model(path), load_model(path)
    for model in (mine, theirs):
        learn_more(model)
    assert save_model(mine, path) == save_model(mine, path) == []
    assert len(save_model(theirs, path)) == len(save_model(SiteModel(), path)) == 1
    kept = [contents(load_model(backup)) for backup in backups(path)]
    assert kept == [contents(mine), contents(theirs)]


def test_a_restore_on_a_full_disk_leaves_the_model_in_place(path, old):
    before = path.read_bytes()
    with files_limited_to(50_000), pytest.raises(TroddenError, match="free some space"):
        restore_model(path, old)
    assert (path.read_bytes(), sorted(path.parent.iterdir())) == (before, [old, path])
    assert restore_model(path, old).read_bytes() == before
    assert read_file(path).contents == read_file(old).contents


def test_a_flipped_bit_is_either_harmless_or_refused(path):
    sound, expected, rng = path.read_bytes(), contents(load_model(path)), np.random.default_rng(0)
    refused = 0
    for position in [*rng.integers(0, 4096, 30), *rng.integers(0, len(sound), 30)]:
        data = bytearray(sound)
        data[position] ^= 1 << rng.integers(8)
        path.write_bytes(data)
        try:
            assert contents(load_model(path)) == expected
        except TroddenError:
            refused += 1
    assert refused > 10
