"""`trodden view` on a recording and on a model, as its page reads it."""

import base64
import io
import json
import math
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.drivers.recordings.builders import T0
from tests.live.rig import Rig
from tests.view.corner import CORNER, GAP, STARTS
from tests.view.viewing import Served
from trodden.cli.main import main
from trodden.drivers.ros_map import FREE, OCCUPIED, UNKNOWN, RosMap
from trodden.motion.model import SiteModel
from trodden.runtime.storage.models import save_model
from trodden.view.map_image import FREE_SHADE, WALL_SHADE, map_image

BEFORE_THE_TURN = 2.5  # s after setting off
WALKING_UP = json.dumps([[0, 3, -2.2], [1, 3, -1]])


@pytest.fixture(scope="module")
def replay(log):
    with Rig() as rig:
        served = Served(rig, log)
        served.read_through()
        yield served
        served.stop()
        assert rig.log.read_text() == ""


def table(packed, columns):
    return np.frombuffer(base64.b64decode(packed), "<f8").reshape(-1, columns)


def test_a_frame_has_the_person_and_where_they_really_went(replay):
    at = STARTS[1] + BEFORE_THE_TURN
    frame = replay.data("frame", at=at + 0.05, horizon=4)
    [person], walker = frame["people"], CORNER.walkers[1]
    assert frame["t"] == pytest.approx(T0 + at, abs=1e-3)
    assert math.dist((person["x"], person["y"]), walker.position(at)) < 0.3
    assert math.dist(person["future"][-1], walker.position(at + 4)) < 0.5


def test_a_forecast_knows_earlier_walks_and_never_its_own_future(replay):
    def end_of_forecast(walk):
        at = replay.data("frame", at=STARTS[walk] + BEFORE_THE_TURN)["at"]
        [forecast] = replay.data("forecasts", at=at, horizon=4)["people"]
        return forecast["path"][-1]

    last, first = end_of_forecast(-1), end_of_forecast(0)
    assert last[0] > 4.5  # round the corner
    assert first[0] == pytest.approx(3, abs=1)
    assert end_of_forecast(-1) == last


def test_the_model_grows_as_it_plays_and_is_sent_only_when_it_changes(replay):
    early, late = (replay.data("hmm", at=at) for at in (1, 60))
    assert len(table(early["states"], 7)) == 0 < len(table(late["states"], 7))
    assert table(late["transitions"], 4)[:, :2].max() < len(table(late["states"], 7))
    assert replay.data("hmm", at=60, have=late["version"]) == {"version": late["version"]}
    walls = table(replay.data("traffic", at=60)["walls"], 2)
    assert np.isclose(walls[:, 0], 9, atol=0.2).sum() > 20


def test_a_gap_in_the_scans_is_marked_and_is_no_empty_room(replay):
    marks = {at: rest for at, *rest in replay.data("status")["timeline"]["marks"]}
    assert marks[STARTS[0] + 3] == [1, None]
    assert marks[GAP[0] + 2][1]
    assert "no scans" in replay.data("frame", at=GAP[1] - 1)["outage"]


@pytest.mark.parametrize("path", ["/", "/page/main.js", "/data/frame?at=5"])
def test_it_answers_only_its_own_page(replay, path):
    own = f"http://127.0.0.1:{replay.port}"
    assert replay.request(path, Origin=own).status == 200
    assert replay.request(path, Host="localhost:9", Origin="http://localhost:9").status == 200
    for host in ("example.com", "localhost.example.com", f"127.0.0.1.example.com:{replay.port}"):
        assert replay.request(path, Host=host).status == 403
    for origin in ("http://example.com", "null", "http://127.0.0.1:1"):
        assert replay.request(path, Origin=origin).status == 403
    assert replay.request(path, Sec_Fetch_Site="cross-site").status == (200 if path == "/" else 403)
    assert replay.request(path, "POST").status == 405
    assert "default-src 'self'" in replay.request(path).headers["Content-Security-Policy"]


def test_it_binds_loopback_and_serves_only_the_page(replay):
    assert replay.url.startswith("http://127.0.0.1:")
    assert replay.request("/page/../server.py").status in (403, 404)
    assert replay.request("/metrics").status == 404


@pytest.mark.parametrize(
    "query", ["frame?at=nan", "frame?step=5", "traffic?hour=24", "probe?history=[[1]]"]
)
def test_a_bad_request_is_refused(replay, query):
    assert replay.request(f"/data/{query}").status == 400


def test_a_given_model_forecasts_from_the_start_and_is_not_changed(rig, log):
    assert main(["learn", str(log), "--model", str(rig.model)]) == 0
    before = rig.model.read_bytes()
    for recording in ([], [log]):
        served = Served(rig, *recording, "--model", rig.model)
        assert served.data("probe", history=WALKING_UP, horizon=4)["path"][-1][0] > 4.5
        assert served.data("traffic")["busy"] > 0
        served.stop()
    assert rig.model.read_bytes() == before


def test_a_map_is_drawn_and_forecasts_keep_to_it(rig, log):
    values = np.full((100, 100), FREE, np.uint8)
    values[55] = OCCUPIED  # a wall along y = 0.5
    ground = RosMap(values, 0.1, (-1.0, -5.0))
    (rig.folder / "map.pgm").write_bytes(ground.as_pgm())
    (rig.folder / "map.yaml").write_text(ground.as_yaml("map.pgm"))
    save_model(SiteModel(), rig.model)
    for shown in ([log], ["--model", rig.model]):
        served = Served(rig, *shown, "--map", rig.folder / "map.yaml")
        placed = {"resolution": 0.1, "origin": [-1, -5], "known": [[-1, -5], [9, 5]]}
        assert served.data("status")["map"] == placed | {"floor": None}
        assert served.request("/data/map.png").body.startswith(b"\x89PNG")
        assert served.data("probe", history=WALKING_UP, horizon=4)["path"][-1][1] < 0.6
        served.stop()


def test_a_live_viewer_loads_no_numba():
    check = "import sys, trodden.cli.view, trodden.view.server; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_what_cannot_be_shown_gets_one_line(rig, log):
    save_model(SiteModel(frame="upstairs"), rig.model)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, said in [
            ([log, "--port", taken.getsockname()[1]], "--port"),
            ([log, "--port", 70_000], "--port"),
            ([rig.folder / "absent.bag", "--port", 0], "absent.bag"),
            ([log, "--model", rig.model, "--port", 0], "--frame upstairs"),
            (["--model", log, "--port", 0], "is a recording; name it without --model"),
            ([rig.model, "--model", rig.model, "--port", 0], "is a model too"),
            (["--config", rig.config, "--port", 0], "check that the service runs"),
        ]:
            done = rig.call("view", *arguments)
            [line] = done.stderr.splitlines()
            assert (done.returncode, done.stdout, said in line) == (1, "", True), line


def test_a_large_map_keeps_its_thin_walls_and_its_size():
    values = np.full((4, 10_000), UNKNOWN, np.uint8)
    values[:3], values[0, 4] = FREE, OCCUPIED
    ground = map_image(RosMap(values, 0.05, (1.0, 2.0)))
    shades = np.asarray(Image.open(io.BytesIO(ground.png)))
    assert shades[:, :3].tolist() == [[0, 0, 0], [FREE_SHADE, WALL_SHADE, FREE_SHADE]]
    assert shades.shape[1] * ground.resolution == pytest.approx(500, abs=0.15)
