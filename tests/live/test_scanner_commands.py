"""`trodden doctor`, `trodden emulate` and `trodden demo`, as a user runs them."""

import re
import threading
import time

import pytest

from tests.live.rig import codes, eventually
from trodden.cli.main import main


def doctor(rig, capsys):
    """The exit status, and the text of each fault by its subject."""
    status = main(["doctor", "--config", str(rig.config)])
    return status, dict(re.findall(r"^FAULT +(\w+) +(.*)", capsys.readouterr().out, re.MULTILINE))


def test_doctor_finds_nothing_wrong_with_a_sound_robot(rig, capsys):
    rig.configure(localisation={"source": "zmq", "max_pose_age": 2})
    rig.spawn("emulate", "--link", rig.port, "--poses", rig.poses)
    eventually(rig.port.exists)
    assert doctor(rig, capsys) == (0, {})
    assert not rig.model.exists()


def test_doctor_names_every_fault_at_once(rig, capsys):
    rig.configure(localisation={"source": "zmq"})
    rig.model.write_text("not a model")
    status, faults = doctor(rig, capsys)
    assert (status, list(faults)) == (1, ["port", "scanner", "poses", "model"])
    assert "plug the adapter in" in faults["port"]
    assert "start the localiser" in faults["poses"]
    assert rig.model.read_text() == "not a model"


@pytest.mark.parametrize(
    ("age", "frame", "cause"), [(300, "map", "behind this computer's clock"), (0, "odom", "frame")]
)
def test_doctor_says_what_is_wrong_with_poses(rig, capsys, age, frame, cause):
    rig.configure(localisation={"source": "zmq"})
    done = threading.Event()

    def localise():
        send = rig.sender(rig.poses)
        while not done.wait(0.05):
            send("pose", {"t": time.time() - age, "x": 0, "y": 0, "heading": 0, "frame": frame})

    threading.Thread(target=localise).start()
    try:
        assert cause in doctor(rig, capsys)[1]["poses"]
    finally:
        done.set()


def test_doctor_asks_a_running_service(rig, capsys):
    rig.start()
    eventually(lambda: "scanner_unplugged" in codes(rig.client.status()))
    status, faults = doctor(rig, capsys)
    assert status == 1
    assert "plug the adapter in" in faults["lms"]
    rig.configure(scanner={"mount": [0.3, 0.0, 0.0]})
    assert "started with other settings" in doctor(rig, capsys)[1]["service"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--link", "trodden.toml"], "already exists"),
        (["--link", "nowhere/lms"], "nowhere/lms"),
        (["--link", "lms", "--poses", "7472"], "give an endpoint"),
        (["missing.log", "--link", "lms"], "missing.log"),
    ],
)
def test_emulate_refuses_in_one_line(rig, capsys, monkeypatch, arguments, cause):
    monkeypatch.chdir(rig.folder)
    assert main(["emulate", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in rig.folder.iterdir()] == ["trodden.toml"]


@pytest.mark.slow
def test_the_demo_forecasts_a_walk_round_the_planter(rig):
    demo = rig.call("demo", "--out", rig.folder / "demo.png", "--model", rig.model)
    assert demo.returncode == 0, demo.stderr
    steps = re.findall(r"(\d+) s +([\d.]+) m +([\d.]+) m", demo.stdout)
    x, y = next((float(x), float(y)) for t, x, y in steps if t == "6")
    assert (x, y) == pytest.approx((11.4, 9.0), abs=1.5)  # on the way that most people took
    assert (rig.folder / "demo.png").read_bytes().startswith(b"\x89PNG")
    kept = rig.model.read_bytes()
    assert main(["demo", "--out", str(rig.folder / "demo.png"), "--model", str(rig.model)]) == 1
    assert rig.model.read_bytes() == kept
