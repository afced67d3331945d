"""`evaluate`, `predict --mixture`, and the commands that take a map."""

import json
import re
import zlib

import numpy as np
import pytest

import trodden
from tests.motion.forecast.walkers import clusters_of, walk
from trodden.actors.learner import Learner
from trodden.cli.main import main
from trodden.drivers.ros_map import OCCUPIED, RosMap
from trodden.drivers.site_map import SiteMap
from trodden.motion.model import SiteModel
from trodden.runtime.protocol.messages import Clusters
from trodden.runtime.protocol.ros import Map

CORNER = np.array([0, 15, 15 + 20j])


def run(*words):
    return main([str(word) for word in words])


def corner_walks(count):
    rng = np.random.default_rng(0)
    return clusters_of([walk(CORNER, rng) for _ in range(count)])


def ground(origin=(-5.0, -5.0), walls=np.s_[:, 250]):
    values = np.zeros((300, 300), np.uint8)
    values[walls] = OCCUPIED
    return RosMap(values, 0.1, origin)


def write_map(folder, *arguments):
    (folder / "map.pgm").write_bytes(ground(*arguments).as_pgm())
    (folder / "map.yaml").write_text(ground(*arguments).as_yaml("map.pgm"))
    return folder / "map.yaml"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("site"), corner_walks(30)
    table = np.column_stack([rows["t"], rows["id"], rows["position"]])
    np.savetxt(folder / "past.csv", table, "%.3f,%d,%.3f,%.3f", header="t,id,x,y", comments="")
    (folder / "now.csv").write_text("t,id,x,y\n0,a,8,0\n2,a,10.4,0\n0,b,14,10\n2,b,16.4,10\n")
    assert run("learn", folder / "past.csv", "--model", folder / "m.db") == 0
    return folder


def predict(site, out, *options):
    return run("predict", site / "now.csv", "--model", site / "m.db", "--out", out, *options)


def test_evaluate_scores_the_later_people(site, tmp_path, capsys):
    assert run("evaluate", site / "past.csv", "--json", "--plot", tmp_path / "curve.png") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["learnt"], report["scored"]) == (21, 9)
    assert [row["horizon"] for row in report["rows"]] == [1.2, 4.8, 12]
    assert report["rows"][-1]["error_ratio"] < 0.3
    assert report["rows"][-1]["area_ratio"] < report["curve"][0]["rows"][-1]["area_ratio"]
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert run("evaluate", site / "past.csv") == 0
    assert f"{report['rows'][-1]['baseline_error']:.2f} m" in capsys.readouterr().out


def test_evaluate_says_when_there_is_too_little(site, capsys):
    assert run("evaluate", site / "now.csv") == 1
    assert "2 people gave too little to score" in capsys.readouterr().err


def test_the_mixture_file_holds_what_python_gives(site, tmp_path):
    assert predict(site, tmp_path / "out.csv", "--mixture", tmp_path / "mixture.csv") == 0
    rows = np.genfromtxt(tmp_path / "mixture.csv", None, delimiter=",", names=True)
    assert rows.dtype.names == ("id", "t", "weight", "x", "y", "xx", "xy", "yy")
    mixture = trodden.Model.load(site / "m.db").predict([[0, 8, 0], [2, 10.4, 0]]).mixture
    for name in rows.dtype.names[2:]:
        assert rows[name][rows["id"] == "a"] == pytest.approx(mixture[name].ravel(), abs=1e-4)
    assert predict(site, tmp_path / "out.csv", "--mixture", tmp_path / "out.csv") == 1


def test_a_map_stops_a_forecast_on_unknown_ground(site, tmp_path):
    assert predict(site, tmp_path / "out.csv", "--map", write_map(tmp_path)) == 0
    assert 19.5 < np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1, usecols=2)[-1] < 20


@pytest.mark.parametrize("command", ["predict", "plot", "costmap"])
@pytest.mark.parametrize(
    "wrong", [((30.0, 17.0),), ((-5.0, -5.0), np.s_[::15]), ((-5.0, -5.0), np.s_[80:])]
)
def test_a_map_of_another_place_is_refused(site, tmp_path, capsys, command, wrong):
    options = (
        "--model",
        site / "m.db",
        "--out",
        tmp_path / "out",
        "--map",
        write_map(tmp_path, *wrong),
    )
    assert run(command, *[site / "now.csv"] * (command == "predict"), *options) == 1
    assert re.search("not a map of the model's place|none of that ground", capsys.readouterr().err)


def test_the_service_drops_a_map_once_what_it_learns_rules_it_out():
    model = SiteModel()
    learner = Learner(model, site=SiteMap("map.yaml", ground((100.0, 100.0))))
    assert model.floor_plan
    learner.handle(Clusters(0, corner_walks(4), np.arange(4)))
    assert model.floor_plan is None
    assert [problem.code for problem in learner.report().problems] == ["wrong_map"]


def test_the_service_heeds_a_map_from_ros():
    model = SiteModel()
    Learner(model).handle(Map("map", -5, -5, 0.1, 300, zlib.compress(ground().values.tobytes())))
    assert (
        model.forecast(np.array([[0, 14, 0], [2, 16.4, 0]]), np.array([9.0])).positions[0, 0] < 20
    )
