import asyncio
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.deploy.tools import need_program
from tests.motion.fleet import MORNING, rate, robot, watch
from tests.motion.models import contents
from tests.motion.traffic.places import HALL, UPSTAIRS, having_seen, map_of, views
from trodden.cli.main import main
from trodden.drivers.simulation.scene import box
from trodden.drivers.site_map import fingerprint_of
from trodden.motion.map.floor_map import FloorMap
from trodden.motion.model import SiteModel
from trodden.runtime.storage import fleet, shares
from trodden.runtime.storage.fleet import Fleet
from trodden.runtime.storage.floors import copies_of
from trodden.runtime.storage.models import load_model, save_model

FAR, ELSEWHERE = (100, 0, 0), box(99, -5, 111, 6)  # from the corridor, which has no walls


@pytest.fixture
def join(tmp_path, monkeypatch):
    monkeypatch.setattr(fleet, "REST", 0)
    return lambda name, model: Fleet(tmp_path / "fleet", tmp_path / name, model)


def exchange(*members):
    async def in_turn():
        for member in members:
            await member.take(lambda: None)
            await member.share()
        for member in members:
            await member.take(lambda: None)

    asyncio.run(in_turn())


def test_a_new_robot_has_everything_after_one_exchange_and_then_all_is_quiet(join, tmp_path):
    models = [robot(0, 10), robot(1, 30), SiteModel()]
    members = [join(f"{number}.db", model) for number, model in enumerate(models)]
    exchange(*members)
    assert [rate(model) for model in models] == pytest.approx([20] * 3, rel=0.01)
    assert len({model.hmm.samples.count for model in models}) == 1
    assert len({str(model.forecaster.record()) for model in models}) == 1

    def state():
        files = {path: path.stat().st_mtime_ns for path in (tmp_path / "fleet").iterdir()}
        return files, list(map(contents, models))

    before = state()
    exchange(*members)
    assert state() == before
    assert len(before[0]) == 2
    assert not any(member.problems() for member in members)


def samples_shared(folder):
    return sorted(load_model(path).hmm.samples.count for path in folder.glob("*.db"))


@pytest.mark.parametrize("is_wiped", [False, True])
def test_a_robot_that_starts_afresh_gets_its_knowledge_back(join, tmp_path, is_wiped):
    exchange(join("m.db", past := robot(0)))
    if is_wiped:
        (tmp_path / ".m.db.share").unlink()
    counts = [past.hmm.samples.count, (model := robot(1, 5)).hmm.samples.count]
    asyncio.run((member := join("m.db", model)).share())  # before it has looked at the folder
    exchange(member)
    assert (model.hmm.samples.count, member.problems()) == (sum(counts), [])
    assert samples_shared(tmp_path / "fleet") == (sorted(counts) if is_wiped else [sum(counts)])


def test_a_fresh_start_in_another_frame_leaves_the_old_share_alone(join, tmp_path):
    exchange(join("m.db", robot()))
    (old,) = (tmp_path / "fleet").iterdir()
    before = old.read_bytes()
    exchange(member := join("m.db", robot(1, frame="new")))
    assert (old.read_bytes(), len(samples_shared(old.parent))) == (before, 2)
    assert "frame" in member.problems()[0].message


def test_a_share_follows_its_model_into_a_new_frame(join, tmp_path):
    exchange(join("m.db", model := robot()))
    model.move(5, 0, 1)
    model.frame = "new"
    exchange(member := join("m.db", model))
    (share,) = (tmp_path / "fleet").iterdir()
    assert (load_model(share).frame, member.problems()) == ("new", [])


def test_after_a_restart_the_share_waits_for_people(join, tmp_path):
    exchange(join("m.db", model := robot()))
    (share,) = (tmp_path / "fleet").iterdir()
    before = share.stat()
    member = join("m.db", model := model.copy())
    watch(model, MORNING + 7200, 1.0)
    asyncio.run(member.share(is_paced=True))
    assert share.stat().st_mtime_ns == before.st_mtime_ns
    robot(3, model=model)
    asyncio.run(member.share(is_paced=True))
    assert samples_shared(share.parent) == [model.hmm.samples.count]


def test_a_damaged_share_is_written_again(join, tmp_path):
    exchange(member := join("m.db", model := robot()))
    os.truncate(next((tmp_path / "fleet").iterdir()), 5_000)
    exchange(member)
    assert samples_shared(tmp_path / "fleet") == [model.hmm.samples.count]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("has_shared", [False, True])
def test_robots_from_one_image_come_to_have_a_share_each(
    join, tmp_path, monkeypatch, has_shared, together
):
    monkeypatch.setattr(shares, "first_name", lambda _: "robot.db")
    (tmp_path / "image").mkdir()
    image = robot(0, 3).copy() if has_shared else SiteModel()
    exchange(join("image/m.db", image))
    models = {
        f"{shutil.copytree(tmp_path / 'image', tmp_path / str(n))}/m.db": image.copy()
        for n in range(3)
    }
    learnt = image.hmm.samples.count
    for day in range(3):
        members = []
        for number, (path, model) in enumerate(models.items()):
            before = model.hmm.samples.count
            robot(1 + 3 * day + number, 3, model=model)
            learnt += model.hmm.samples.count - before
            members.append(join(path, model))
            if not together:
                exchange(members[-1])
        exchange(*members)
        exchange(*members)
        models = {path: model.copy() for path, model in models.items()}
    assert [model.hmm.samples.count for model in models.values()] == [learnt] * 3
    counts = samples_shared(tmp_path / "fleet")
    assert (len(counts), sum(counts)) == (3, learnt + 2 * image.hmm.samples.count)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_restore_is_undone_by_the_share_only_if_nothing_else_holds_that(
    join, tmp_path, is_damaged
):
    path, backup = tmp_path / "m.db", tmp_path / "backup.db"
    save_model(robot(0), backup)
    save_model(later := robot(1, model=load_model(backup)), path)
    exchange(join("m.db", later))
    if is_damaged:
        os.truncate(path, 5_000)
    assert main(["model", "restore", "--model", str(path), "--from", str(backup)]) == 0
    exchange(join("m.db", model := load_model(path)))
    expected = (later if is_damaged else load_model(backup)).hmm.samples.count
    assert [model.hmm.samples.count] == samples_shared(tmp_path / "fleet") == [expected]


@pytest.mark.slow
@pytest.mark.skipif(os.getuid() != 0, reason="it needs root")
def test_the_documented_rsync_leaves_the_folder_to_the_service(join, tmp_path):
    need_program("rsync")
    exchange(join("m.db", robot()))
    folder, hub = tmp_path / "fleet", tmp_path / "hub"
    hub.mkdir(0o700)
    save_model(robot(1), hub / "other.db")
    for path in (folder, *folder.iterdir()):
        os.chown(path, 1234, 5678)
    page = (Path(__file__).parents[2] / "docs/fleet.md").read_text()
    (script,) = re.findall(r"```sh\n([^`]*rsync[^`]*)```", page)
    script = script.replace("/var/lib/trodden/fleet", str(folder)).replace("hub:fleet", str(hub))
    mode = folder.stat().st_mode
    subprocess.run(["sh", "-ec", script], check=True)
    assert samples_shared(folder) == samples_shared(hub)
    owners = [(path.stat().st_uid, path.stat().st_gid) for path in (folder, *folder.iterdir())]
    assert (owners, folder.stat().st_mode) == ([(1234, 5678)] * 3, mode)


def test_a_share_that_was_removed_is_written_again(join, tmp_path):
    exchange(member := join("m.db", robot()))
    shutil.rmtree(tmp_path / "fleet")
    exchange(member)
    assert len(list((tmp_path / "fleet").iterdir())) == 1


def make_newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 4")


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


def test_each_floor_takes_only_its_own_shares(tmp_path):
    def member(name, floor, model, walls=None):
        if walls:
            faces = fingerprint_of(map_of(walls))
            model.keep_map(FloorMap(faces.walls, faces.floor))
        return Fleet(tmp_path / "fleet", tmp_path / name, model, floor=floor)

    for name, floor, people, walls in (
        ("a", "2", 10, None),
        ("b", None, 20, HALL),
        ("c", "map1", 30, UPSTAIRS),
    ):
        asyncio.run(member(name, floor, robot(count=people), walls).share())
    rates = []
    # This robot came to the two floors with no name in the other order.
    for floor, walls in (("2", None), (None, UPSTAIRS), ("map1", HALL)):
        taker = member("d", floor, model := SiteModel(), walls)
        asyncio.run(taker.take(lambda: None))
        assert not taker.problems()
        rates.append(rate(model))
    assert rates == pytest.approx([10, 30, 20], rel=0.01)


def test_another_floors_model_in_the_fleets_folder_is_no_share(tmp_path):
    save_model(robot(), tmp_path / "site.2.db")
    asyncio.run(Fleet(tmp_path, tmp_path / "site.db", model := SiteModel()).take(lambda: None))
    assert model.is_empty


def test_a_backup_beside_the_model_is_told_from_a_floor(tmp_path):
    for name in ("site.db", "site.2.db"):
        save_model(robot(), tmp_path / name)
    shutil.copy(tmp_path / "site.db", tmp_path / "site.old.db")
    (tmp_path / "site.3.db").write_text("not a model")
    assert copies_of(tmp_path / "site.db") == {"old"}


def test_learning_that_is_undone_leaves_the_share(tmp_path):
    member = Fleet(tmp_path / "fleet", tmp_path / "m.db", model := SiteModel())
    before = model.tables()
    robot(model=model)
    asyncio.run(member.share())
    model.replace(before)
    asyncio.run(member.share(is_paced=True))
    (share,) = (tmp_path / "fleet").iterdir()
    assert load_model(share).is_empty
