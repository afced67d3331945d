"""What goes wrong around a running service. The scanner's own faults are in test_scanner*.py."""

import itertools
import resource
import signal
import subprocess
import sys
import threading

import pytest

from tests.live.crowd import Crowd
from tests.live.rig import Rig, codes, eventually
from trodden.runtime.storage.models import load_model
from trodden.runtime.transport.bus import PARTS


def model_of(client):
    page = client.snapshot()
    assert "cursor" not in page
    return (
        {state["id"]: state for state in page["states"]},
        {(t["source"], t["target"]): t for t in page["transitions"]},
    )


def observations(states):
    return sum(state["count"] for state in states)


def live_ids(tracks):
    return next(ids for _, body in tracks if (ids := {track["id"] for track in body["tracks"]}))


def test_a_kill_loses_only_the_last_seconds(rig):
    crowd = Crowd(rig)
    service = rig.start()
    with crowd.walking():
        learnt = eventually(lambda: observations(rig.client.snapshot()["states"]))
        eventually(lambda: observations(load_model(rig.model).hmm.page(0, 500)[0]) >= learnt)
        service.kill()
        service.wait()
    rig.start()
    assert observations(rig.client.snapshot()["states"]) >= learnt


def test_on_a_full_disk_it_carries_on_and_saves_when_it_can(rig):
    crowd = Crowd(rig)
    service = rig.start()
    eventually(rig.model.exists)
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    with crowd.walking():
        eventually(lambda: "not_saved" in codes(rig.client.status()))
        reply = eventually(lambda: (r := rig.client.predict(track="all"))["people"] and r)
        assert reply["degraded"]
        learnt = eventually(lambda: rig.client.status()["states"])
    assert load_model(rig.model).hmm.state_count == 0
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(lambda: "not_saved" not in codes(rig.client.status()))
    assert load_model(rig.model).hmm.state_count >= learnt


def test_a_second_service_or_a_learn_is_refused(rig):
    rig.start()
    eventually(rig.model.exists)
    (rig.folder / "walk.csv").write_text("t,id,x,y\n0,1,0,0\n1,1,1,0\n")
    refusals = [
        rig.call("run", "--config", rig.config),
        rig.call("learn", rig.folder / "walk.csv", "--model", rig.model),
        rig.call("model", "forget", "--model", rig.model, "--region", 0, 0, 1, 1),
    ]
    rig.configure(model={"path": "another.db"})
    refusals.append(rig.call("run", "--config", rig.config))
    for refusal in refusals:
        (line,) = refusal.stderr.splitlines()
        assert (refusal.returncode, "in use" in line) == (1, True), line
    assert not (rig.folder / "another.db").exists()
    assert rig.call("model", "backup", "--model", rig.model).returncode == 0
    assert rig.client.status()["ok"]


def test_a_killed_part_rejoins_and_mirrors_catch_up(rig):
    crowd = Crowd(rig)
    processes = {p: rig.spawn("run", "--config", rig.config, "--actor", p) for p in PARTS[::-1]}
    rig.wait_for_every_part()
    mirrored, done = [None], threading.Event()

    def keep_mirror():
        with rig.another_client() as client:
            for mirror in client.mirror():
                mirrored[0] = dict(mirror.states), dict(mirror.transitions)
                if done.is_set():
                    return

    watcher = threading.Thread(target=keep_mirror, daemon=True)
    watcher.start()
    with crowd.walking():
        ids = live_ids(rig.listen("tracks"))
        for part in PARTS:
            processes[part].kill()
            processes.pop(part).wait()
            assert [process.poll() for process in processes.values()] == [None] * 5
            processes[part] = rig.spawn("run", "--config", rig.config, "--actor", part)
            if part == "tracker":
                assert ids.isdisjoint(live_ids(rig.listen("tracks")))
        rig.wait_for_every_part()
        learnt = observations(rig.client.snapshot()["states"])
        eventually(lambda: observations(rig.client.snapshot()["states"]) > learnt)
    eventually(lambda: mirrored[0] == model_of(rig.client))
    done.set()
    with crowd.walking():
        watcher.join()


def test_silence_never_reads_as_nobody_there(rig):
    crowd = Crowd(rig)
    rig.start()
    assert rig.refusal(rig.client.predict, track="all").code == "stale"
    with crowd.walking():
        reply = eventually(lambda: rig.client.predict(track="all"))
    eventually(lambda: "no_scans" in codes(rig.client.status()))
    refusal = eventually(lambda: rig.refusal(rig.client.predict, track="all"))
    assert (refusal.code, refusal.reply["degraded"]) == ("stale", True)
    assert refusal.reply["last_scan"] >= reply["last_scan"]
    assert rig.client.predict([[0, 0, 0]])["path"]

    send, frozen = rig.sender(rig.scans), {"t": 1, "angle_min": 0, "angle_step": 1}

    def resend():
        send("scan", frozen | {"ranges": bytes(12)})
        return "late_scans" in codes(rig.client.status())

    eventually(lambda: resend() and rig.refusal(rig.client.predict, track="all"))


@pytest.fixture(scope="module")
def localised():
    with Rig() as rig:
        crowd = Crowd(rig, localisation={"source": "zmq"})
        rig.start()
        yield rig, crowd


@pytest.mark.parametrize(
    ("change", "code", "said"),
    [
        (None, "no_poses", "no poses"),
        (lambda pose: pose | {"t": pose["t"] - 3}, None, "clock"),
        (lambda pose: pose | {"t": pose["t"] + 30}, None, "clock"),
        (lambda pose: pose | {"frame": "upstairs"}, "wrong_frame", "upstairs"),
        (lambda pose: pose | {"x": float("nan")}, "bad_pose", "$.x"),
    ],
    ids=["stop", "lag", "other clock", "other map", "nan"],
)
def test_wrong_poses_teach_nothing_and_status_names_the_cause(localised, change, code, said):
    rig, crowd = localised
    crowd.clock_offset += 100  # leaves the last case's poses behind
    start = crowd.sent

    def is_named():
        problems = rig.client.status()["problems"]
        return any(said in p["message"] and code in (None, p["code"]) for p in problems)

    with crowd.walking(poses=change):
        eventually(lambda: crowd.sent > start + 80 and is_named())
        assert rig.refusal(rig.client.predict, track="all").code == "stale"
    assert rig.client.snapshot()["states"] == []


STEPPING_SERVICE = """
import asyncio, signal, sys, time
from pathlib import Path
from trodden.cli.run import serve_until_signalled
from trodden.runtime.clock import Clock
from trodden.runtime.config import load_config

class SteppingClock(Clock):
    offset = 0.0
    def now(self):
        return time.time() + self.offset

def step(*_):
    SteppingClock.offset += float(input())

signal.signal(signal.SIGUSR1, step)
asyncio.run(serve_until_signalled(load_config(Path(sys.argv[-1])), SteppingClock(), None))
"""


def test_steps_of_the_clock_leave_tracks_and_transitions_sane(rig):
    crowd = Crowd(rig, speed=10)
    service = rig.start(program=(sys.executable, "-c", STEPPING_SERVICE), stdin=subprocess.PIPE)
    tracks = rig.listen("tracks")
    with crowd.walking():
        for step in (0, 5 * 3600, -9 * 3600):
            crowd.clock_offset += step
            service.stdin.write(b"%d\n" % step)
            service.stdin.flush()
            service.send_signal(signal.SIGUSR1)
            people = [p for _, body in itertools.islice(tracks, 230) for p in body["tracks"]]
            assert people
            assert all(abs(p["vx"]) + abs(p["vy"]) < 3 and abs(p["y"]) < 9 for p in people)
    transitions = rig.client.snapshot()["transitions"]
    played = crowd.sent / 10
    assert 15 < max(t["delta_t"] for t in transitions) <= played
    assert min(t["delta_t"] for t in transitions) >= 0
    assert sum(t["count"] for t in transitions) <= 2 * played / 0.4  # two people at a time


@pytest.mark.slow
def test_a_file_damaged_under_the_service_is_left_alone_and_the_model_rescued(rig):
    crowd = Crowd(rig)
    service = rig.start()
    with crowd.walking():
        learnt = eventually(lambda: observations(rig.client.snapshot()["states"]))
    eventually(lambda: load_model(rig.model).hmm.state_count)
    rig.model.write_bytes(b"garbled")
    eventually(lambda: "rescued" in codes(rig.client.status()))
    service.terminate()
    assert service.wait() == 1
    rescue = rig.folder / "model.db.rescue1"
    assert rig.call("model", "restore", "--model", rig.model, "--from", rescue).returncode == 0
    assert (rig.folder / "model.db.replaced1").read_bytes() == b"garbled"
    assert observations(load_model(rig.model).hmm.page(0, 500)[0]) >= learnt
