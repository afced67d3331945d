"""`traffic`, `costmap` and `plot`, on a model learnt from a track file."""

import csv

import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML

from trodden.cli.main import main

PEOPLE = 20
SPAN = 1800.0  # s
START = 1.7e9 // 86_400 * 86_400 + 17 * 3600
MAP = (
    "image: floor.png\nresolution: 0.5\norigin: {origin}\n"
    "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)


def run(*arguments):
    return main([str(argument) for argument in arguments])


def write_tracks(path, more=""):
    """All but one walk east along y = 0.5, from x = -3 to 7. That one keeps to y = 3.5."""
    rows = [
        f"{start + step},{person},{step - 2.5},{0.5 if person else 3.5}\n"
        for person, start in enumerate(np.linspace(START, START + SPAN - 9, PEOPLE + 1))
        for step in range(10)
    ]
    path.write_text("t,id,x,y\n" + "".join(rows) + more)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traffic")
    assert run("learn", write_tracks(folder / "tracks.csv"), "--model", folder / "model.db") == 0
    return folder / "model.db"


@pytest.fixture
def floor(tmp_path):
    """Four pixels wide and twelve high: all free, but for a wall and an unknown at the bottom."""
    pixels = np.full((12, 4), 254, np.uint8)
    pixels[-1, :2] = 0, 205
    Image.fromarray(pixels).save(tmp_path / "floor.png")
    (tmp_path / "floor.yaml").write_text(MAP.format(origin=[1.0, 0.0, 0.0]))
    return tmp_path / "floor.yaml"


def read_cells(model, out, *options):
    assert run("traffic", "--model", model, "--out", out, *options) == 0
    assert out.read_text().startswith("x,y,people_per_hour,watched_s,")
    rows = csv.DictReader(out.read_text().splitlines())
    return {(float(row["x"]), float(row["y"])): row for row in rows}


def read_mask(path):
    description = YAML(typ="safe").load(path)
    with Image.open(path.parent / description["image"]) as image:
        assert (image.format, image.mode, description["mode"]) == ("PPM", "L", "raw")
        return description, np.asarray(image)


def test_traffic_lists_the_whole_area_of_a_track_file(model, tmp_path):
    cells = read_cells(model, tmp_path / "traffic.csv")
    assert cells.keys() == {(x - 2.5, y + 0.5) for x in range(10) for y in range(4)}
    busy, empty = cells[1.5, 0.5], cells[1.5, 1.5]
    figures = [float(busy[name]) for name in ("people_per_hour", "watched_s", "heading", "speed")]
    assert figures == pytest.approx([2 * PEOPLE, SPAN, 0, 1], abs=1e-3)
    assert (empty["people_per_hour"], empty["heading"]) == ("0.0", "")
    for hour, watched in ((17, SPAN), (3, 0)):
        cell = read_cells(model, tmp_path / "hour.csv", "--hour", hour)[1.5, 0.5]
        assert float(cell["watched_s"]) == pytest.approx(watched)


def test_the_week_of_a_place_shows_what_was_never_watched(model, tmp_path, capsys):
    asked = "traffic", "--model", model, "--week", "--region", 4, 2, 0, 0
    assert run(*asked, "--out", tmp_path / "week.csv") == run(*asked) == 0
    rows = list(csv.DictReader((tmp_path / "week.csv").read_text().splitlines()))
    (watched,) = (row for row in rows if row["people_per_hour"])
    assert (len(rows), watched["day"], watched["hour"]) == (168, "tue", "17")
    assert [float(watched[name]) for name in ("people_per_hour", "watched_s")] == [40, SPAN]
    assert capsys.readouterr().out.splitlines()[19].split() == ["17:00", "-", "40.0", *"-----"]
    assert run(*asked[:4], "--region", 50, 50, 60, 60) == 0
    assert "check --region" in capsys.readouterr().err
    assert run(*asked, "--hour", 0) == 1
    assert run("plot", *asked[1:], "--out", tmp_path / "week.png") == 0
    assert Image.open(tmp_path / "week.png").width > 1000


def test_a_day_and_a_region_choose_the_cells(model, tmp_path):
    for day, watched in (("tue", SPAN), ("Sun", 0)):
        cells = read_cells(model, tmp_path / "day.csv", "--day", day, "--region", 1, 0, 2, 1)
        assert [float(cell["watched_s"]) for cell in cells.values()] == [watched]


def test_a_far_outlier_adds_one_cell_and_a_mask_of_it_all_is_refused(tmp_path, capsys):
    tracks, model = write_tracks(tmp_path / "t.csv", f"{START},99,4e6,5e6\n"), tmp_path / "m.db"
    assert run("learn", tracks, "--model", model) == 0
    assert len(read_cells(model, tmp_path / "traffic.csv")) == 41
    assert run("costmap", "--model", model, "--out", tmp_path / "mask") == 1
    assert "--region" in capsys.readouterr().err
    assert run("costmap", "--model", model, "--out", tmp_path / "mask", "--region", 0, 0, 2, 1) == 0
    assert read_mask(tmp_path / "mask.yaml")[1].tolist() == [[70, 70]]


def test_a_mask_has_its_top_row_first_and_costs_in_proportion(model, tmp_path):
    out = tmp_path / "a: #mask.yaml"
    assert run("costmap", "--model", model, "--out", out, "--busy", 80, "--max-cost", 80) == 0
    description, pixels = read_mask(out)
    assert (description["origin"], description["resolution"]) == ([-3, 0, 0], 1)
    assert pixels.tolist() == [[cost] * 10 for cost in (2, 0, 0, 40)]


def test_a_mask_takes_the_grid_of_a_map_and_leaves_the_unknown_unknown(model, floor):
    out = floor.with_name("mask.yaml")
    assert run("costmap", "--model", model, "--map", floor, "--out", out) == 0
    description, pixels = read_mask(out)
    assert (description["origin"], description["resolution"]) == ([1, 0, 0], 0.5)
    assert pixels[:, 3].tolist() == pytest.approx([255] * 4 + [4, 4, 0, 0, 0, 0, 70, 70], abs=1)
    assert pixels[-1].tolist() == [70, 255, 70, 70]


def test_a_maps_yaw_is_ignored_as_nav2_ignores_it(model, floor, capsys):
    masks = []
    for yaw in 0.0, 0.3:
        floor.write_text(MAP.format(origin=[1.0, 0.0, yaw]))
        out = floor.with_name("mask.yaml")
        assert run("costmap", "--model", model, "--map", floor, "--out", out) == 0
        masks.append(read_mask(out))
    np.testing.assert_equal(*masks)
    assert "yaw of 0.3 is ignored" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "out", "complaint"),
    [
        (MAP.format(origin=[1, 0, 0]), "floor.yaml", "also an input"),
        (MAP.format(origin=[500, 0, 0]), "mask.yaml", "none of that ground"),
        (MAP.format(origin="[nan, 0, 0]"), "mask.yaml", "origin"),
        (MAP.format(origin=[1, 0, 0]).replace(".png", ".yaml"), "mask.yaml", "image"),
        (MAP.format(origin=[1, 0, 0]).replace("floor", "lost"), "mask.yaml", "lost.png"),
        ("image: floor.png", "mask.yaml", "resolution"),
        ("[" * 600, "mask.yaml", "does not describe"),
        ("P5\n\0\1", "mask.yaml", "does not describe"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_map_gets_one_line_and_nothing_is_written(model, floor, capsys, text, out, complaint):
    floor.write_text(text)
    assert run("costmap", "--model", model, "--map", floor, "--out", floor.with_name(out)) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line
    assert {path.name for path in floor.parent.iterdir()} == {"floor.png", "floor.yaml"}
    assert floor.read_text() == text


def test_each_layer_changes_the_picture(model, floor, capsys):
    out, pictures = floor.with_name("out.png"), set()
    forecast = ["--forecast", model.with_name("tracks.csv"), "--id"]
    layers = [[], ["--traffic"], ["--map", floor], [*forecast, 3, 4], ["--region", 0, 0, 3, 3]]
    for options in layers:
        assert run("plot", "--model", model, "--out", out, *options) == 0
        pictures.add(out.read_bytes())
    assert len(pictures) == len(layers)
    assert run("plot", "--model", model, "--out", out, *forecast, "nobody") == 1
    assert "nobody" in capsys.readouterr().err
