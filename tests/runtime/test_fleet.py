import asyncio
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.motion.fleet import rate, robot
from tests.motion.models import contents
from tests.motion.traffic.places import having_seen, views
from trodden.drivers.simulation.scene import box
from trodden.motion.model import Model
from trodden.runtime.storage import fleet
from trodden.runtime.storage.fleet import Fleet
from trodden.runtime.storage.models import save_model

FAR, ELSEWHERE = (100, 0, 0), box(99, -5, 111, 6)  # from the corridor, which has no walls


@pytest.fixture
def join(tmp_path, monkeypatch):
    monkeypatch.setattr(fleet, "REST", 0)
    return lambda name, model: Fleet(tmp_path / "fleet", tmp_path / name, model)


def exchange(*members):
    async def main():
        for member in members:
            await member.take(lambda: None)
            await member.share()
        for member in members:
            await member.take(lambda: None)

    asyncio.run(main())


def test_a_new_robot_has_everything_after_one_exchange_and_then_all_is_quiet(join, tmp_path):
    models = [robot(0, 10), robot(1, 30), Model()]
    members = [join(f"{number}.db", model) for number, model in enumerate(models)]
    exchange(*members)
    assert [rate(model) for model in models] == pytest.approx([20] * 3, rel=0.01)
    assert len({model.forecaster.sample_count for model in models}) == 1
    assert len({str(model.forecaster.record()) for model in models}) == 1

    def state():
        files = {path: path.stat().st_mtime_ns for path in (tmp_path / "fleet").iterdir()}
        return files, list(map(contents, models))

    before = state()
    exchange(*members)
    assert state() == before
    assert len(before[0]) == 2
    assert not any(member.problems() for member in members)


def test_a_robot_that_starts_afresh_does_not_take_its_own_past_back(join):
    exchange(join("m.db", robot()))
    exchange(join("m.db", model := Model()))
    assert model.is_empty


def test_a_share_that_was_removed_is_written_again(join, tmp_path):
    exchange(member := join("m.db", robot()))
    shutil.rmtree(tmp_path / "fleet")
    exchange(member)
    assert len(list((tmp_path / "fleet").iterdir())) == 1


def make_newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")


def replace_by(model):
    return lambda path: (path.unlink(), save_model(model(), path))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
        (lambda path: os.truncate(path, 0), "not a Trodden model"),
        (lambda path: os.truncate(path, 1 << 30), "too large"),
        (make_newer, "newer"),
        (replace_by(lambda: robot(frame="upstairs")), "frame"),
        (replace_by(lambda: robot(time_zone="Asia/Kolkata")), "time_zone"),
        (replace_by(lambda: having_seen(views(box(97, -2, 107, 9), FAR))), "another place"),
    ],
)
def test_a_bad_file_is_skipped_and_reported_until_it_is_mended(join, tmp_path, spoil, cause):
    member, path = (
        join("m.db", model := having_seen(views(ELSEWHERE, FAR))),
        tmp_path / "fleet/other.db",
    )
    path.parent.mkdir()
    for other in (tmp_path / "other.db", path):
        save_model(robot(), other)
    spoil(path)
    path.with_name(".other.db.being-copied").write_text("")
    before = contents(model)
    exchange(member)
    (problem,) = member.problems()
    assert (problem.code, contents(model)) == ("fleet_file", before)
    assert "other.db" in problem.message
    assert cause in problem.message
    shutil.copy(tmp_path / "other.db", path)
    exchange(member)
    assert (member.problems(), model.hmm.state_count > 0) == ([], True)


def test_a_folder_that_is_not_there_is_reported_until_it_is(tmp_path):
    member = Fleet(tmp_path / "share/fleet", tmp_path / "m.db", robot())
    exchange(member)
    assert [problem.code for problem in member.problems()] == ["fleet_folder"]
    (tmp_path / "share").mkdir()
    exchange(member)
    assert not member.problems()
