"""`model align` and `model merge`, and what `learn` refuses."""

import math
import re

import numpy as np
import pytest

from tests.motion.fleet import rate, robot
from tests.motion.traffic.places import (
    ALL_ROUND,
    FURNITURE,
    HALL,
    ROOM,
    having_seen,
    map_of,
    views,
)
from trodden.cli.main import main
from trodden.drivers.simulation.scene import box, polyline
from trodden.runtime.storage.models import load_model, save_model

SPOTS = [(0, 0, 0), (9, 0, 0), (2, 4, 0), (5, -3, 0)]


@pytest.fixture
def saved(tmp_path):
    def save(name, model):
        save_model(model, tmp_path / name)
        return tmp_path / name

    return save


def surveyed(walls, spots=SPOTS, **settings):
    return having_seen(*(views(walls, spot, beams=ALL_ROUND) for spot in spots), **settings)


def run(*arguments):
    return main(list(map(str, arguments)))


def align(model, ground):
    model.with_suffix(".pgm").write_bytes(ground.as_pgm())
    model.with_suffix(".yaml").write_text(ground.as_yaml(model.with_suffix(".pgm").name))
    return run(
        "model", "align", "--model", model, "--map", model.with_suffix(".yaml"), "--frame", "new"
    )


def fit_in(said):
    turn, x, y = map(float, re.search(r"--turn (\S+) --shift (\S+) ([^`]+)", said).groups())
    return turn, complex(x, y)


@pytest.mark.parametrize(("turn", "shift"), [(0.0, 0j), (2.3, -140 + 33.3j), (-1.0, 5e5 + 6e6j)])
def test_align_finds_the_move_though_a_fifth_of_the_walls_changed(saved, capsys, turn, shift):
    model = saved("m.db", surveyed(HALL))
    changed = (
        [wall for wall in HALL if wall not in FURNITURE] + box(1, -2, 2.5, 0) + box(7, 0, 9, 1)
    )
    assert align(model, map_of(changed, shift, turn)) == 0
    found_turn, found_shift = fit_in(capsys.readouterr().out)
    assert abs(found_turn - turn) < math.radians(0.5)
    assert abs(found_shift - shift) < 0.1
    corner = (11 - 5j) * np.exp(1j * turn) + shift
    assert abs(load_model(model).traffic.walls() @ (1, 1j) - corner).min() < 0.2
    assert [load_model(path).frame for path in (model, model.with_suffix(".db.backup1"))] == [
        "new",
        "map",
    ]


CORRIDOR = polyline((-40, 1), (40, 1)) + polyline((-40, -1), (40, -1))


@pytest.mark.parametrize(
    ("seen", "mapped", "cause"),
    [
        (ROOM, ROOM, "more than one fit"),
        (CORRIDOR, CORRIDOR, "more than one fit"),
        (HALL, box(0, 0, 20, 7) + box(3, 3, 4, 5), "no clear fit"),
        ([], HALL, "too few walls"),
    ],
)
def test_align_refuses_what_is_unclear(saved, capsys, seen, mapped, cause):
    model = saved("m.db", surveyed(seen or box(-99, -99, 99, 99), SPOTS[:1]))
    before = model.read_bytes()
    assert align(model, map_of(mapped, 3j, 0.4)) == 1
    assert cause in capsys.readouterr().err
    assert (model.read_bytes(), list(model.parent.glob("*backup*"))) == (before, [])


def test_align_finds_a_real_drive_on_its_map(shared, tmp_path, capsys):
    model, (ground,) = tmp_path / "m.db", (shared / "data/scans/olin_map").glob("*.yaml")
    assert run("learn", shared / "data/scans/olin_drive", "--model", model) == 0
    assert run("model", "move", "--model", model, "--frame", "a", "--turn", 2, "--shift", 9, 4) == 0
    assert run("model", "align", "--model", model, "--frame", "map", "--map", ground) == 0
    assert fit_in(capsys.readouterr().out)[0] == pytest.approx(-2, abs=0.03)


def test_merge_keeps_a_backup_and_a_second_time_changes_nothing(saved, capsys):
    model, *others = (saved(f"{hour}.db", robot(hour, 10 + 10 * hour)) for hour in range(3))
    assert run("model", "merge", *others, "--model", model) == 0
    once = model.read_bytes()
    assert run("model", "merge", *others[::-1], model, "--model", model) == 0
    assert "Nothing changed" in capsys.readouterr().out
    assert model.read_bytes() == once
    (backup,) = model.parent.glob("*backup*")
    assert (rate(load_model(model)), rate(load_model(backup))) == pytest.approx((20, 10), rel=0.01)


def test_merge_can_start_a_model(saved, tmp_path):
    other = saved("other.db", robot(frame="hall", time_zone="Asia/Tokyo"))
    assert run("model", "merge", other, "--model", tmp_path / "new.db") == 0
    model = load_model(tmp_path / "new.db")
    assert (model.frame, model.time_zone, rate(model)) == ("hall", "Asia/Tokyo", 20)


@pytest.mark.parametrize(
    ("walls", "frame", "cause"), [(HALL, "upstairs", "frame"), (box(-3, -2, 7, 9), "map", "walls")]
)
def test_merge_refuses_another_place_unless_told(saved, capsys, walls, frame, cause):
    model, same = (saved(name, surveyed(HALL)) for name in ("m.db", "same.db"))
    other, before = saved("other.db", surveyed(walls, SPOTS[:1], frame=frame)), model.read_bytes()
    assert run("model", "merge", same, other, "--model", model) == 1
    assert cause in capsys.readouterr().err
    assert model.read_bytes() == before
    assert run("model", "merge", other, "--model", model, "--frame", "map") == 0


@pytest.mark.parametrize(
    ("first", "second", "is_refused"),
    [
        ("hall_01", "hall_02", False),
        ("hall_07", "legs_three_people.bag", True),
        ("hall_08-06", "legs_three_people.bag", True),
        ("lms291_still.log.gz", "lms200_passer_by.log.gz", True),
    ],
)
def test_learn_refuses_other_walls_unless_told(shared, tmp_path, capsys, first, second, is_refused):
    model, scans = tmp_path / "m.db", shared / "data/scans"
    assert run("learn", scans / first, "--model", model) == 0
    before = model.read_bytes()
    assert run("learn", scans / second, "--model", model) == is_refused
    assert ("the walls in" in capsys.readouterr().err) == is_refused
    assert (model.read_bytes() == before) == is_refused
    assert run("learn", scans / second, "--model", model, "--frame", load_model(model).frame) == 0


def write_tracks(path, people, ending="\n"):
    rows = [f"{1.7e9 + 20 * n + k / 2},p{n},{k / 2},{n % 3}" for n in people for k in range(20)]
    path.write_text(ending.join(["t,id,x,y", *rows]), newline="")
    return path


def test_learning_an_input_again_changes_nothing_whatever_its_name_or_form(tmp_path, capsys):
    model, tracks = tmp_path / "m.db", write_tracks(tmp_path / "a.csv", range(9))
    assert run("learn", tracks, "--model", model) == 0
    before = model.read_bytes()
    copy = write_tracks(tmp_path / "b.csv", reversed(range(9)), "\r\n")
    assert run("learn", tracks, copy, "--model", model) == 0
    assert capsys.readouterr().err.count("learnt before, so nothing changed") == 2
    assert model.read_bytes() == before


def test_a_recording_is_learnt_once(shared, tmp_path, capsys):
    for _ in range(2):
        assert run("learn", shared / "data/scans/hall_01", "--model", tmp_path / "m.db") == 0
    assert capsys.readouterr().err.count("learnt before") == 1


def test_learn_keeps_a_floor_in_a_file_of_its_own(tmp_path, capsys):
    site, tracks = tmp_path / "site.db", write_tracks(tmp_path / "a.csv", range(3))
    assert run("learn", tracks, "--model", site, "--floor", "../2") == 1
    assert "cannot name a floor" in capsys.readouterr().err
    assert run("learn", tracks, "--model", site, "--floor", "2") == 0
    assert [path.name for path in tmp_path.glob("*.db")] == ["site.2.db"]
