"""A serial scanner and two that share an endpoint, on one robot; and a robot with no poses."""

import threading
import time
from contextlib import contextmanager

import numpy as np

from tests.live.crowd import Crowd
from tests.live.rig import eventually
from trodden.cli.main import main

SCANNERS = [
    {"name": "front", "mount": [0.3, 0, 0]},
    {"name": "left", "source": "zmq", "mount": [0, 0.2, 1.5]},
    {"name": "right", "source": "zmq", "mount": [0, -0.2, -1.5]},
]
SCAN = {"angle_min": -1, "angle_step": 0.02, "ranges": np.full(100, 3, "<f4").tobytes()}


@contextmanager
def only_the_left_one_sending(rig):
    done = threading.Event()

    def play():
        send = rig.sender(rig.scans)
        while not done.wait(0.05):
            send("scan", SCAN | {"t": time.time(), "scanner": "left", "beam_period": 1e-4})

    thread = threading.Thread(target=play)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_each_scanner_is_published_and_the_silent_one_is_named(rig, capsys):
    rig.configure(scanner=SCANNERS)
    rig.spawn("emulate", "--link", rig.port)
    rig.start()

    def faults():
        problems = rig.client.status()["problems"]
        return [(p["scanner"], p["code"]) for p in problems if p["actor"] == "lms"]

    with only_the_left_one_sending(rig):
        scans = {}
        for _, scan in rig.listen("scan"):
            scans[scan["scanner"]] = scan
            if len(scans) == 2:
                break
        eventually(lambda: faults() == [("right", "no_scans")])
        assert main(["status", "--config", str(rig.config)]) == 1
    assert (scans["front"]["mount"], scans["left"]["mount"]) == ([0.3, 0, 0], [0, 0.2, 1.5])
    assert scans["left"]["beam_period"] == 1e-4
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert ["left", "ok"] in rows
    assert ["right", "degraded"] in rows


def test_doctor_tries_each_scanner(rig, capsys):
    rig.configure(scanner=SCANNERS[1:])
    with only_the_left_one_sending(rig):
        assert main(["doctor", "--config", str(rig.config)]) == 1
    rows = [line.split()[:3] for line in capsys.readouterr().out.splitlines()]
    assert ["ok", "scanner", "left"] in rows
    assert [row for row in rows if row[0] == "FAULT"] == [["FAULT", "scanner", "right"]]


def test_with_no_poses_people_are_tracked_in_a_frame_that_status_names(rig):
    crowd = Crowd(rig, localisation={"source": "scans"})
    rig.start()
    heard = rig.listen("tracks", "pose")
    with crowd.walking():
        assert next(topic for topic, body in heard if body.get("tracks", True)) == "tracks"
    status = rig.client.status()
    assert (status["frame"], status["own_frame"], status["fixed"]) == ("scans", True, False)
