"""The Python API, as a notebook uses it."""

import copy
import pickle
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trodden
from tests.drivers.recordings.builders import BagBuilder, write_log
from trodden.cli.main import main
from trodden.drivers.simulation.scene import Scene, Walker, box

PAGE = Path(__file__).parents[2] / "docs/python.md"
ROOM = Scene(walls=box(-1, -4, 7, 4), walkers=[Walker.along([(3, -3), (3, 3)], start=1.5)])
HISTORY = [[k / 2, 4 + k / 2, 0] for k in range(8)]


def answers(model):
    forecast = model.predict(HISTORY, horizon=8)
    parts = model.traffic(), forecast.x, forecast.y, forecast.r90
    return repr(model), model.match(HISTORY), [part.tobytes() for part in parts]


def learnt(*inputs, **options):
    model = trodden.Model()
    model.learn(*inputs, **options)
    return model


def run(command):
    assert main(command.split()) == 0


@pytest.fixture
def bag(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.mount()
        bag.tf(0, "odom", "base_link")
        for t in np.arange(0, 7, 0.1):
            bag.scan(t, ROOM.scan(t).distances)
    return bag.path.rename("my_bag")


@pytest.mark.filterwarnings("ignore::trodden.TroddenWarning")
def test_the_examples_in_the_docs_run(bag, capsys):
    section = PAGE.read_text().partition("## With a running service")[0]
    names = {}
    for example in re.findall(r"```python\n(.*?)```", section, re.DOTALL):
        exec(example, names)
    assert len(names["path"]) == 12
    assert "people_per_hour" in capsys.readouterr().out
    assert trodden.Model.load("site.db").traffic()["people_per_hour"].max() > 0


def test_a_bag_gives_what_the_commands_give(bag):
    run("track my_bag --out people.csv")
    run("learn people.csv --model m.db")
    with pytest.warns(trodden.TroddenWarning, match="my_bag: .*drifts") as caught:
        people = trodden.track(bag, topic="/scan")
    assert caught[0].filename == __file__
    assert len(people) > 25
    assert list(pd.DataFrame(people)) == list(pd.read_csv("people.csv"))
    np.testing.assert_equal(people.tolist(), np.loadtxt("people.csv", delimiter=",", skiprows=1))
    assert answers(learnt(people)) == answers(trodden.Model.load("m.db"))


def test_forecasts_and_traffic_are_those_of_the_commands(model, walks):
    model.save(Path("m.db"))
    now = pd.DataFrame(walks).groupby("id").head(15)
    now.to_csv("now.csv", index=False)
    run("predict now.csv --model m.db --horizon 6 --step 0.5 --out p.csv")
    run("traffic --model m.db --out cells.csv --hour 22")
    forecasts = model.predict_each(now, horizon=6, step=0.5)
    assert list(forecasts) == list(range(12))
    for person, written in pd.read_csv("p.csv").groupby("id"):
        alone = model.predict(now[now.id == person], horizon=6, step=0.5)
        for forecast in forecasts[person], alone:
            made = pd.DataFrame(forecast.table())[["t", "x", "y", "r90"]]
            np.testing.assert_allclose(made, written[made.columns], rtol=0, atol=1e-4)
    assert forecasts[0].y[-1] > 1
    np.testing.assert_allclose(pd.DataFrame(model.traffic(22)), pd.read_csv("cells.csv"), atol=1e-5)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_a_copy_answers_alike_and_learns_apart(model, walks, duplicate):
    wall = b"".join(b"\0" * 200 if row == 20 else b"\xff" * 200 for row in range(100))
    Path("wall.pgm").write_bytes(b"P5 200 100 255\n" + wall)
    Path("wall.yaml").write_text(
        "{image: wall.pgm, resolution: 0.1, origin: [-5, -5, 0], negate: 0,"
        " occupied_thresh: 0.65, free_thresh: 0.2}"
    )
    model.use_map("wall.yaml")
    before, twin = answers(model), duplicate(model)
    assert answers(twin) == before
    northwards = [[0, 2, 0.5], [1, 2, 1.5]]
    assert twin.predict(northwards).y.max() < 3
    twin.learn(walks | {"y": walks["y"] - 2})
    assert answers(twin) != answers(model) == before


def saved(table):
    table.to_csv("walks.csv", index=False)
    return "walks.csv"


def dates(table):
    return pd.to_datetime(table.t, unit="s").dt.round("ms")


FORMS = {
    "DataFrame": lambda table: table,
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "text ids": lambda table: table.assign(id=[f"p{i}" for i in table.id]),
    "categories": lambda table: table.astype({"id": "category", "x": "Float64"}),
    "dates": lambda table: table.assign(t=dates(table)),
    "zoned dates": lambda table: table.assign(t=dates(table).dt.tz_localize("UTC")),
    "lists": lambda table: table.to_dict("list"),
    "records": lambda table: table.to_dict("records"),
    "structured": lambda table: table.to_records(index=False),
    "array": lambda table: table.to_numpy(),
    "rows": lambda table: [(t, f"p{i}", x, y) for t, i, x, y in table.to_numpy()],
    "string": saved,
    "paths": lambda table: [Path(saved(table))],
    "glob": lambda table: Path().glob(saved(table)),
    "tables": lambda table: [table],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_model(model, walks, form):
    assert answers(learnt(FORMS[form](pd.DataFrame(walks)))) == answers(model)


def test_other_columns_and_units(model, walks):
    table = pd.DataFrame({"who": walks["id"], "E": 4 * walks["x"], "N": 4 * walks["y"]})
    table["tick"] = 2 * walks["t"]
    for columns in "tick,who,E,N", [4, 1, 2, 3]:
        other = learnt(table, columns=columns, t_scale=0.5, xy_scale=0.25)
        assert answers(other) == answers(model)


def test_every_form_of_history_gives_the_same_forecast(model):
    table = pd.DataFrame(HISTORY, columns=["t", "x", "y"])
    hidden = pd.concat([table.assign(seen=True), table.tail(1).assign(t=4, y=1, seen=False)])
    forms = np.array(HISTORY), pd.DataFrame(HISTORY), table, table.to_dict("list"), hidden
    for history in *forms, saved(table.assign(id="a")):
        assert model.predict(history).x.tolist() == model.predict(HISTORY).x.tolist()


def test_a_forecast_starts_after_a_jump_but_a_match_counts_it(model):
    leaping = [[-2, 40, 9], [-1, 30, 9], *HISTORY]
    with pytest.warns(trodden.TroddenWarning, match="jump comes before t = 0"):
        assert model.predict(leaping).x.tolist() == model.predict(HISTORY).x.tolist()
    assert model.match(leaping).score < model.match(HISTORY).score


def test_an_empty_model_carries_the_motion_on():
    forecast = trodden.Model().predict([[0, 1, 2], [1, 2, 2]], horizon=5, step=1)
    assert (forecast.t.tolist(), forecast.known) == ([2, 3, 4, 5, 6], False)
    assert forecast.y == pytest.approx(2)
    assert (np.diff(forecast.x) > 0).all()


def test_learning_in_steps_is_like_the_command_twice(walks):
    model, table = trodden.Model(), pd.DataFrame(walks)
    for half in table[table.id < 6], table[table.id >= 6]:
        model.learn(half)
        run(f"learn {saved(half)} --model m.db")
    assert answers(model) == answers(trodden.Model.load("m.db"))


BAD = {
    "row 2: time goes backwards": lambda m: m.predict([[0, 0, 0], [2, 1, 0], [1, 2, 0]]),
    "row 1: time stands still": lambda m: m.match([[0, 0, 0], [0, 1, 0]]),
    "row 1: x is 'nan'": lambda m: m.predict([[0, 0, 0], [1, np.nan, 0]]),
    "give rows of t, x, y": lambda m: m.predict([[0, 0], [1, 1]]),
    "is a list of shape": lambda m: m.predict([[0, 0, 0], [1, 1]]),
    "no sighting": lambda m: m.predict([]),
    "2 ids.*predict_each": lambda m: m.predict(
        {"t": [1, 0], "id": [1, 2], "x": [0, 0], "y": [0, 0]}
    ),
    "horizon must be": lambda m: m.predict(HISTORY, horizon=-1),
    "no method 'best'": lambda m: m.predict(HISTORY, method="best"),
    "no column id or y": lambda m: m.learn({"t": [0], "x": [0]}),
    "differ in length": lambda m: m.learn({"t": [0, 1], "id": [1, 1], "x": [0], "y": [0, 0]}),
    "row 1: id is empty": lambda m: m.learn([[0, "a", 0, 0], [1, None, 1, 0]]),
    "millimetres": lambda m: m.learn([[t, 1, 1000 * t, 0] for t in range(9)]),
    "is a NoneType": lambda m: m.learn(None),
    "nothing to learn": lambda m: m.learn(),
    "no option `topics`": lambda m: m.learn("a.csv", topics="/scan"),
    "mount is": lambda m: trodden.track("a.bag", mount=(1, 2)),
    "no hour 24": lambda m: m.traffic(24),
    "time_zone 'Mars'": lambda m: trodden.Model(time_zone="Mars"),
    "no model": lambda m: m.load("missing.db"),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_raises_an_error_that_names_the_cause(cause):
    with pytest.raises(trodden.TroddenError, match=cause):
        BAD[cause](trodden.Model())


def test_a_history_may_be_zipped(model):
    zipped = zip(*np.transpose(HISTORY), strict=True)
    assert model.predict(zipped).x.tolist() == model.predict(HISTORY).x.tolist()


def test_a_bag_or_a_model_is_not_taken_for_tracks(model, bag):
    model.save("m.db")
    for path, cause in (bag, "`trodden track`"), ("m.db", "is a model"):
        with pytest.raises(trodden.TroddenError, match=cause):
            model.predict_each(path)


def test_a_failed_learn_changes_nothing(model, walks, bag):
    before = answers(model)
    with pytest.raises(trodden.TroddenError, match="origin"):
        model.learn(walks | {"y": walks["y"] + 5}, bag)
    assert answers(model) == before


def test_save_backs_up_a_model_that_it_would_lose(model):
    model.save("kept.db")
    model.save("kept.db")
    with pytest.warns(Warning, match="kept.db.backup1"):
        trodden.Model().save("kept.db")
    assert len(trodden.Model.load("kept.db.backup1").traffic()) == len(model.traffic())


def test_save_leaves_a_file_that_is_no_model(model):
    Path("notes.txt").write_text("mine")
    with pytest.raises(trodden.TroddenError, match="not a Trodden model"):
        model.save("notes.txt")
    assert Path("notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import trodden.client; trodden.TroddenError", "numba"),
        ("import trodden; trodden.Model, trodden.track", "pandas matplotlib rosbags"),
    ],
)
def test_imports_stay_light(code, absent):
    check = f"import sys; {code}; sys.exit(bool(set({absent.split()}) & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("name", ["states", "transitions"])
def test_the_hmm_comes_as_the_tables_of_its_file(model, name):
    model.save("m.db")
    with closing(sqlite3.connect("m.db")) as database:
        stored = pd.read_sql(f"SELECT * FROM {name}", database)
    assert len(stored) > 10
    pd.testing.assert_frame_equal(pd.DataFrame(getattr(model, name)()), stored)
    assert getattr(trodden.Model(), name)().dtype.names == tuple(stored.columns)


@pytest.mark.parametrize("method", ["routes", "transitions"])
def test_either_method_turns_the_corner(model, method):
    forecast = model.predict(HISTORY, horizon=8, method=method)
    assert (forecast.x[-1], forecast.y[-1]) == pytest.approx((10, 5.5), abs=0.6)


def test_a_path_costs_more_against_the_flow_than_with_it(model):
    along, against = ([[0, start, 0.5], [8, 10 - start, 0.5]] for start in (1, 9))
    one, other = model.cost(along), model.cost(np.array(against), hour="all")
    assert other.encounters > 2 * one.encounters > 0
    assert (one.length, one.per_step.sum()) == pytest.approx((8, one.encounters))
    both = model.cost(times=[0, 8], paths=np.array([along, against])[..., 1:])
    assert both.encounters == pytest.approx([one.encounters, other.encounters])
    for wrong in ([[0, 1]], [[1, 0, 0], [0, 1, 1]], [[0, 0, 0], [9, 1e5, 0]], "far", None):
        with pytest.raises(trodden.TroddenError, match="cost"):
            model.cost(wrong)


def test_the_columns_of_a_path_are_found_by_name(model):
    columns = {"x": [1, 9], "y": [0.5, 0.5], "t": [0, 8]}
    table, expected = pd.DataFrame(columns), model.cost([[0, 1, 0.5], [8, 9, 0.5]]).encounters
    for path in (columns, table, table.to_records(), pd.DataFrame(table[["t", "x", "y"]].values)):
        assert model.cost(path).encounters == expected
    for wrong in (table.rename(columns={"t": "when"}), table.assign(t=pd.to_datetime([0, 8]))):
        with pytest.raises(trodden.TroddenError, match="columns t, x and y"):
            model.cost(wrong)


def test_a_saved_plot_keeps_its_legend(model):
    figure = model.plot(HISTORY)
    figure.savefig("plot.png", dpi=figure.dpi)
    width = int.from_bytes(Path("plot.png").read_bytes()[16:20], "big")
    assert figure.get_tightbbox().x1 > figure.get_figwidth()  # so a plain figure would cut it off
    assert width == pytest.approx((figure.get_tightbbox().width + 0.2) * figure.dpi, abs=3)


def test_a_notebook_can_show_a_model(model):
    figure = model.plot(HISTORY, samples=True)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert figure.axes[0].get_title("left").startswith(f"{len(model.states())} states")
    assert "22:00" in model.plot(hour=22).axes[0].get_title("left")


def test_tables_of_one_person_each_are_judged_together_for_their_units(walks):
    in_feet = walks | {name: walks[name] / 0.3048 for name in "xy"}
    tables = [{name: x[walks["id"] == i] for name, x in in_feet.items()} for i in range(6)]
    with pytest.raises(trodden.TroddenError, match=r"table 1 and 5 more.*feet"):
        trodden.Model().learn(*tables)


def test_track_takes_a_model(tmp_path):
    scene = Scene(box(-1, -4, 7, 4), walkers=[Walker.along([(3, -3), (3, 3)], 1.0)])
    log, model = write_log(tmp_path / "visit.log", scene, 6), trodden.Model()
    model.learn(log)
    model.save("site.db")
    helped = trodden.track(log, model=model)
    assert np.array_equal(helped, trodden.track(log, model="site.db"))
    assert not np.array_equal(helped, trodden.track(log))
