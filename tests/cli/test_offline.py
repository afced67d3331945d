"""`learn`, `track` and `predict`, as a user runs them."""

import csv
import io
import math
import random
import subprocess
import sys

import numpy as np
import pytest

from tests.drivers.recordings.builders import T0, BagBuilder, write_log
from tests.motion import models
from trodden.api import replay
from trodden.cli import progress
from trodden.cli.main import main
from trodden.drivers.simulation.scene import Scene, Walker, box
from trodden.runtime.storage.models import load_model, open_model

WALKER = Walker.along([(3, -3), (3, 3)], start=1.5)
ROOM = Scene(walls=box(-1, -4, 7, 4), walkers=[WALKER])
CORNER = [(0.5 * k, 0) for k in range(20)] + [(10, 0.5 * k) for k in range(20)]
WALKS = [(T0 + 30 * i + 0.4 * k, i, x, y) for i in range(12) for k, (x, y) in enumerate(CORNER)]


@pytest.fixture
def trodden(tmp_path, monkeypatch, capsys):
    """Runs a command in a scratch folder, and gives what it said."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        status = main([*command.split(), *map(str, more)])
        said = capsys.readouterr().err
        assert status == 0, said
        return said

    return run


@pytest.fixture
def refused(trodden, tmp_path, capsys):
    """Gives the one line with which a command fails, having checked that it changed nothing."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def run(command, *more):
        before = files()
        assert main([*command.split(), *map(str, more)]) == 1
        [line] = capsys.readouterr().err.splitlines()
        assert files() == before
        return line

    return run


def write_tracks(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("t", "id", "x", "y"), *rows])


def write_bag(folder, frame="odom", roll=0.0):
    with BagBuilder(folder) as bag:
        bag.mount(roll=roll)
        bag.tf(0, frame, "base_link")
        for t in np.arange(0, 7, 0.1):
            bag.scan(t, ROOM.scan(t).distances[:: -1 if roll else 1])
    return bag.path


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def contents(path):
    return models.contents(load_model(path))


@pytest.fixture
def learnt(trodden, tmp_path):
    write_tracks(tmp_path / "walks.csv", WALKS)
    assert "12 people" in trodden("learn walks.csv --model m.db")
    return tmp_path / "m.db"


def test_track_follows_a_walker_in_a_log_and_an_upside_down_bag(trodden, tmp_path):
    write_log(tmp_path / "room.log", ROOM, 7)
    assert "1 person in 70 scans" in trodden("track room.log --out log.csv")
    assert "odometry drifts" in trodden("track --out bag.csv", write_bag(tmp_path, roll=math.pi))
    for rows in table("log.csv"), table("bag.csv"):
        assert rows.dtype.names == ("t", "id", "x", "y", "vx", "vy", "seen", "confidence")
        rows = rows[rows["seen"] == 1]
        truth = np.array([WALKER.position(t - T0) for t in rows["t"]])
        assert len(rows) > 25
        assert np.hypot(rows["x"] - truth[:, 0], rows["y"] - truth[:, 1]).mean() < 0.2
    assert "1 person" in trodden("learn log.csv --model m.db")


def test_the_trajectory_has_the_scanners_pose_at_each_scan(trodden, refused, tmp_path):
    driving = Scene(walls=ROOM.walls, robot=lambda t: (0.2 * t, -1, 0.05 * t))
    write_log(tmp_path / "drive.log", driving, 3)
    trodden("track drive.log --out t.csv --trajectory poses.csv")
    poses = table("poses.csv")
    assert poses.dtype.names == ("t", "x", "y", "heading")
    assert poses["t"] - T0 == pytest.approx(np.arange(0, 3, 0.1), abs=1e-4)
    truth = np.array([driving.robot(t - T0) for t in poses["t"]])
    assert np.array(poses[["x", "y", "heading"]].tolist()) == pytest.approx(truth, abs=0.03)
    assert "both" in refused("track drive.log --out t.csv --trajectory ./t.csv")


def test_the_configured_body_is_masked_where_the_mount_puts_it(trodden, tmp_path):
    write_log(tmp_path / "room.log", ROOM, 7)
    (tmp_path / "robot.toml").write_text(
        'localisation.source = "zmq"\nscanner.mount = [10, 0, 1.5708]\n'
        "tracker.body = [[6.5, 2], [13.5, 2], [13.5, 4], [6.5, 4]]"
    )
    assert "0 people" in trodden("track room.log --out t.csv --config robot.toml")


def write_bag_with_no_poses(folder, speed):
    def robot(t):
        way = speed * np.clip(t - 7, 0, 2)
        return way, 0, way / 2

    scene = Scene(walls=ROOM.walls, walkers=[WALKER], robot=robot)
    with BagBuilder(folder) as bag:
        for t in np.arange(0, 13, 0.1):
            bag.scan(t, scene.scan(t).distances)
    return bag.path


def test_with_no_poses_only_a_still_scanner_may_join_a_model(trodden, refused, tmp_path):
    still, moving = (write_bag_with_no_poses(tmp_path / f"{v}", v) for v in (0, 0.4))
    write_tracks(tmp_path / "walks.csv", WALKS)
    trodden("learn walks.csv --model m.db --frame laser")
    assert "frame `laser`" in trodden("learn --model m.db", still)
    assert "origin that nothing else shares" in refused("learn --model m.db", moving)
    assert "frame `scans`" in trodden("learn --model own.db", moving)
    assert "--frame scans" in refused("learn --model own.db", still)


def test_a_configuration_may_hold_the_tracker_alone(trodden, tmp_path):
    (tmp_path / "c.toml").write_text("[tracker]\nmax_range = 2")
    bag = write_bag(tmp_path)
    assert "0 people" in trodden("track --out t.csv --config c.toml", bag)
    said = trodden("learn --model m.db --config c.toml", bag)
    assert "nothing was learnt" in said
    assert "frame `odom`" in said


def test_the_parts_of_a_split_bag_are_one_recording(trodden, refused, tmp_path):
    for part, times in enumerate(np.split(np.arange(0, 7, 0.1), 2)):
        with BagBuilder(tmp_path, "bag") as bag:
            if not part:
                bag.mount()
            for t in times:
                bag.tf(t, "odom", "base_link")
                bag.scan(t, ROOM.scan(t).distances)
        bag.path.rename(f"run_{part}.bag")
    for command in "track --out t.csv", "learn --model m.db":
        assert "1 person in 70 scans" in trodden(command, "run_0.bag", "run_1.bag")
    log = write_log(tmp_path / "room.log", ROOM, 1)
    assert "not parts of one bag" in refused("track --out t.csv run_0.bag", log)


def test_a_file_with_no_header_is_read_with_options(trodden, refused, learnt, tmp_path):
    lines = (f"{round(25 * (t - T0))} {i} {1000 * x} {1000 * y}\n" for t, i, x, y in WALKS)
    (tmp_path / "obsmat.txt").write_text("".join(lines))
    assert "'0 0 0.0 0'" in refused("learn obsmat.txt --model new.db")
    options = "--columns 1,2,3,4 --t-scale 1/25 --xy-scale 0.001"
    assert "12 people" in trodden(f"learn obsmat.txt --model new.db {options}")
    trodden(f"predict obsmat.txt --model new.db --out new.csv {options}")
    trodden("predict walks.csv --model m.db --out p.csv")
    assert table("new.csv")["y"] == pytest.approx(table("p.csv")["y"], abs=0.05)


def test_standard_output_is_appended_to(learnt, tmp_path):
    command = f"'{sys.executable}' -m trodden traffic --model m.db --out /dev/stdout"
    subprocess.run(f"{{ echo START; {command}; echo END; }} > all", shell=True, check=True)
    first, header, *_, last = (tmp_path / "all").read_text().splitlines()
    assert (first, header[:4], last) == ("START", "x,y,", "END")


@pytest.mark.parametrize("method", ["routes", "transitions"])
def test_predict_follows_the_learnt_corner(trodden, learnt, tmp_path, method):
    write_tracks(tmp_path / "now.csv", [(t + 0.001, 7, x, y) for t, _, x, y in WALKS[8:16]])
    before = learnt.read_bytes()
    with open_model(learnt):  # as a running service holds it
        trodden("predict now.csv --model m.db --horizon 6 --step 0.5 --out p.csv --method", method)
    path = table("p.csv")
    assert path.dtype.names == ("id", "t", "x", "y", "r90")
    assert path["t"] - T0 == pytest.approx(6.001 + 0.5 * np.arange(1, 13), abs=1e-5)
    truth, straight_on = (10, 5), (15, 0)
    assert math.dist((path["x"][-1], path["y"][-1]), truth) < math.dist(straight_on, truth) / 2
    assert learnt.read_bytes() == before


def test_ids_come_back_as_text(trodden, learnt, tmp_path):
    names = ["007", "7", "-1", "1e3", 'Zoë, "Z"', "a\nb", "=1+1", "@x", "'=1+1"]
    write_tracks(tmp_path / "now.csv", [(0, name, 1, 0) for name in names])
    trodden("predict now.csv --model m.db --horizon 1 --step 1 --out p.csv")
    with (tmp_path / "p.csv").open(newline="") as file:
        written = [row["id"] for row in csv.DictReader(file)]
    assert written == [*names[:6], "'=1+1", "'@x", "''=1+1"]


def test_row_order_duplicates_and_names_do_not_change_the_model(trodden, learnt, tmp_path):
    rows = [(t, f"p{99 - i}", x, y) for t, i, x, y in WALKS + WALKS[::3]]
    write_tracks(tmp_path / "untidy.csv", random.Random(0).sample(rows, len(rows)))
    trodden("learn untidy.csv --model other.db")
    assert contents(tmp_path / "other.db") == contents(learnt)


def test_ids_in_different_files_are_different_people(trodden, tmp_path):
    write_tracks(tmp_path / "a.csv", WALKS[:20])
    for name, person in ("same", 0), ("other", 5):
        write_tracks(tmp_path / "b.csv", [(t, person, x, y) for t, _, x, y in WALKS[20:40]])
        trodden(f"learn a.csv b.csv --model {name}.db")
    trodden("learn a.csv --model half.db")
    assert contents(tmp_path / "same.db") == contents(tmp_path / "other.db")
    assert contents(tmp_path / "same.db") != contents(tmp_path / "half.db")


def test_a_bag_joins_a_model_only_in_the_same_frame(trodden, refused, learnt, tmp_path):
    odom, in_map = write_bag(tmp_path / "a"), write_bag(tmp_path / "b", "map")
    assert "--frame map" in refused("learn --model m.db", odom)
    assert "--frame" in refused("learn --model new.db", odom, odom)
    assert "'map', not 'hall'" in refused("learn walks.csv --model m.db --frame hall")
    assert trodden("learn --model m.db", *in_map.iterdir()).count("1 person") == 1
    trodden("learn --model m.db --frame map", odom)
    trodden("learn --model odom.db", odom)
    assert load_model(tmp_path / "odom.db").frame == "odom"
    assert "origin" in refused("learn --model odom.db", odom)
    trodden("learn --model odom.db --frame odom", odom)


def test_learn_takes_the_configured_model_settings(trodden, refused, learnt, tmp_path):
    (tmp_path / "c.toml").write_text(
        'localisation.source = "zmq"\nmodel = {frame = "hall", max_samples = 5000}'
    )
    assert "--frame hall" in refused("learn walks.csv --model new.db --config c.toml")
    trodden("learn walks.csv --model new.db --config c.toml --frame hall")
    model = load_model(tmp_path / "new.db")
    assert (model.frame, model.max_samples) == ("hall", 5000)


FAILURES = {
    "learn walks.csv bad.csv --model m.db": "bad.csv, line 2",
    "learn walks.csv missing.log --model new.db": "missing.log: No such file",
    "learn walks.csv --model walks.csv": "not a Trodden model",
    "learn m.db --model new.db": "holds no LaserScan",
    "track walks.csv --out t.csv": "holds no scan",
    "track room.log --out link": "also an input",
    "track room.log --out m.db": "is a model",
    "track room.log --out .": "check the path",
    "track room.log --out nowhere/t.csv": "no folder nowhere",
    "predict walks.csv --model new.db --out p.csv": "no model new.db",
    "predict walks.csv --model m.db --out walks.csv": "also an input",
    "predict walks.csv --model m.db --out m.db": "also an input",
    "predict walks.csv --model m.db --out p.csv --horizon 1e9": "horizon must be",
    "predict walks.csv --model m.db --out p.csv --step nan": "step must be",
    "record --out walks.csv": "exists",
}


def test_a_failure_is_one_line_and_changes_nothing(refused, learnt, tmp_path):
    write_tracks(tmp_path / "bad.csv", [(0, 1, "east", 0)])
    (tmp_path / "link").symlink_to(write_log(tmp_path / "room.log", ROOM, 1))
    for command, cause in FAILURES.items():
        assert cause in refused(command)


def test_an_interrupted_command_leaves_nothing(trodden, learnt, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    write_log(tmp_path / "room.log", ROOM, 1)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(replay.Tracker, "finish", interrupt)
    for command in ("track room.log --out walks.csv", "learn room.log --model m.db"):
        assert main(command.split()) == 130
    assert main(["learn", "walks.csv", "--model", "new.db"]) == 130
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress_bar("[b]run.log", lambda: 0.5):
        pass
    assert ("[b]run.log" in stream.getvalue() and "50%" in stream.getvalue()) == terminal


def test_track_uses_a_model_of_its_frame_and_leaves_it_unchanged(trodden, refused, tmp_path):
    bag = write_bag(tmp_path / "visit", frame="map")
    trodden("learn --model site.db", bag)
    stored = (tmp_path / "site.db").read_bytes()
    trodden("track --out alone.csv", bag)
    trodden("track --model site.db --out helped.csv", bag)
    alone, helped = ((tmp_path / name).read_text() for name in ("alone.csv", "helped.csv"))
    assert helped != alone
    assert helped.count("\n") == pytest.approx(alone.count("\n"), abs=3)
    assert (tmp_path / "site.db").read_bytes() == stored
    other = write_bag(tmp_path / "other")
    assert "--frame map" in refused("track --model site.db --out x.csv", other)
    trodden("track --model site.db --frame map --out x.csv", other)
