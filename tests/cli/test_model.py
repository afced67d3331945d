import math

import numpy as np
import pytest

from trodden.cli.main import main
from trodden.runtime.storage.models import load_model


@pytest.fixture
def model(tmp_path):
    """People walk 10 m along x, then turn left for another 10 m."""
    rows = [
        f"{100 * person + step / 2},{person},{min(step, 20) / 2},{max(step - 20, 0) / 2}"
        for person in range(20)
        for step in range(41)
    ]
    (tmp_path / "walks.csv").write_text("\n".join(["t,id,x,y", *rows]))
    assert main(["learn", str(tmp_path / "walks.csv"), "--model", str(tmp_path / "m.db")]) == 0
    return tmp_path / "m.db"


def act(action, model, *options):
    return main(["model", action, "--model", str(model), *map(str, options)])


def forecast(model, *places):
    history = np.array([[t, *place] for t, place in enumerate(places)], float)
    return load_model(model).forecast(history, np.array([8.0]))


def test_a_moved_model_forecasts_the_same_in_the_new_frame(model):
    x, y = forecast(model, (4, 0), (5, 0), (6, 0)).positions[0]
    assert y > 2
    assert act("move", model, "--frame", "new", "--turn", math.pi / 2, "--shift", -50, 7) == 0
    moved = forecast(model, (-50, 11), (-50, 12), (-50, 13)).positions[0]
    assert moved == pytest.approx((-50 - y, 7 + x), abs=0.1)
    assert [load_model(path).frame for path in (model, model.with_suffix(".db.backup1"))] == [
        "new",
        "map",
    ]


def test_a_forgotten_region_is_unknown_and_the_rest_is_kept(model):
    assert act("forget", model, "--region", 20, 20, 5, 2) == 0
    assert not forecast(model, (10, 6), (10, 7)).known
    assert forecast(model, (1, 0), (2, 0)).known
    assert forecast(model.with_suffix(".db.backup1"), (10, 6), (10, 7)).known


def test_a_region_with_no_area_is_refused(model, capsys):
    assert act("forget", model, "--region", 1, 0, 1, 5) == 1
    assert "no area" in capsys.readouterr().err


def test_describe_and_check(model, capsys):
    assert act("describe", model) == act("check", model) == 0
    said = capsys.readouterr().out
    assert f"states       {load_model(model).hmm.state_count}\n" in said
    assert "is sound" in said


def test_a_backup_overwrites_nothing(model, capsys):
    assert act("backup", model) == act("backup", model) == 0
    assert model.with_suffix(".db.backup2").exists()
    assert act("backup", model, "--out", model.with_name("walks.csv")) == 1
    assert "exists already" in capsys.readouterr().err


def test_editing_a_missing_model_makes_none(tmp_path, capsys):
    assert act("forget", tmp_path / "m.db", "--region", 0, 0, 1, 1) == 1
    assert "there is no model" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
