"""The C++ and JavaScript clients, against the real service."""

import os
import subprocess
import threading
import time

import msgpack
import pytest

from tests.client.power_cut import Robot
from tests.clients.relay import Relay
from tests.live.crowd import Crowd
from tests.live.rig import PATIENCE, eventually
from trodden.actors.learner import PAGE_SIZE
from trodden.client.mirror import Mirror

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def learn_lanes(rig):
    """A model of several pages: people walk along x, in lanes 3 m apart."""
    rows = [
        f"{100 * lane + step / 5},{lane},{step / 5},{3 * lane}\n"
        for lane in range(30)
        for step in range(300)
    ]
    tracks = rig.folder / "lanes.csv"
    tracks.write_text("t,id,x,y\n" + "".join(rows))
    learnt = rig.call("learn", tracks, "--model", rig.model)
    assert learnt.returncode == 0, learnt.stderr


def endpoints(rig):
    return {"TRODDEN_QUERY": rig.query, "TRODDEN_PUBLISH": rig.publish, "TRODDEN_POSES": rig.poses}


def run_example(programs, rig, command, **options):
    return subprocess.run(
        [*programs.example, command],
        env=os.environ | endpoints(rig),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        **options,
    )


def contents(mirror):
    return mirror.epoch, mirror.seq, mirror.states, mirror.transitions


def python_mirror(rig):
    return next(rig.client.mirror())


class Follower:
    """Runs a client's mirror behind a relay, and holds its latest copy."""

    def __init__(self, programs, rig):
        self._rig, self.copy = rig, Mirror()
        self.relay = rig.enter_context(Relay(rig).running())
        self.process = rig.spawn(
            self.relay.query,
            self.relay.publish,
            program=programs.dump,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for dump in msgpack.Unpacker(self.process.stdout):
            copy = Mirror()
            copy.load([dump | {"frame": "map"}])
            self.copy = copy

    def catches_up(self):
        return eventually(lambda: contents(self.copy) == contents(python_mirror(self._rig)))


def learn_more(rig, crowd, updates=5):
    wanted = eventually(rig.client.status)["seq"] + updates
    with crowd.walking():
        eventually(lambda: rig.client.status()["seq"] >= wanted)


def test_mirror_follows_pages_updates_gaps_and_restarts(programs, rig):
    crowd = Crowd(rig)
    learn_lanes(rig)
    service = rig.start()
    follower = Follower(programs, rig)
    relay = follower.relay
    follower.catches_up()
    assert len(follower.copy.states) > 2 * PAGE_SIZE

    # While nothing is lost, updates are enough.
    snapshots = relay.snapshots
    learn_more(rig, crowd)
    follower.catches_up()
    assert relay.snapshots == snapshots

    # One update is lost, and only the next one shows it.
    lost = follower.copy.seq + 3
    relay.loses = lambda topic, body: topic == "health" or body.get("seq") == lost
    with crowd.walking():
        eventually(lambda: follower.copy.seq > lost + 2)
    assert relay.snapshots > snapshots
    relay.loses = lambda topic, body: False
    follower.catches_up()

    # The last updates are lost, and only `health` shows it.
    relay.loses = lambda topic, body: topic == "model"
    learn_more(rig, crowd)
    follower.catches_up()

    # The service comes back with another model, and `seq` starts again.
    epoch = follower.copy.epoch
    service.terminate()
    service.wait()
    rig.model.unlink()
    rig.start()
    follower.catches_up()
    assert follower.copy.epoch != epoch
    assert not follower.copy.states


def test_mirror_applies_removals_and_refuses_another_protocol(programs, rig):
    learn_lanes(rig)
    rig.start()
    follower = Follower(programs, rig)
    follower.catches_up()
    expected = python_mirror(rig)
    source, target = next(iter(expected.transitions))
    removed = {"states": [source, 2**52], "transitions": [[source, target], [2**52, 1]]}
    update = {"epoch": expected.epoch, "seq": expected.seq + 1, "removed": removed}
    update |= {"states": [], "transitions": [], "version": 1, "a_later_field": 0}
    assert expected.hear("model", update)
    follower.relay.forge("model", update)
    eventually(lambda: contents(follower.copy) == contents(expected))

    follower.relay.forge("model", update | {"version": 2})
    assert follower.process.wait(PATIENCE) != 0
    assert "update this client" in rig.log.read_text()


def test_example_prints_the_model_and_a_forecast(programs, rig):
    learn_lanes(rig)
    rig.start()
    model = python_mirror(rig)
    mirroring = rig.spawn(
        "mirror", program=programs.example, env=endpoints(rig), stdout=subprocess.PIPE, text=True
    )
    summary = f"update 0: {len(model.states)} states, {len(model.transitions)} transitions\n"
    assert mirroring.stdout.readline() == summary

    printed = eventually(lambda: run_example(programs, rig, "forecast").stdout)
    header, *rows = (line.split() for line in printed.splitlines())
    history = [[0, 1, 0], [1, 2, 0], [2, 3, 0]]
    path = rig.client.ask("predict", history=history, horizon=4, step=1)["path"]
    for row, point in zip(rows, path, strict=True):
        assert list(map(float, row)) == pytest.approx([point[key] for key in header], abs=0.006)


def test_example_sends_poses(programs, rig):
    rig.configure(localisation={"source": "zmq"})
    rig.start()
    sender = rig.spawn(
        "poses", program=programs.example, env=endpoints(rig), stdin=subprocess.PIPE, bufsize=0
    )
    heard, t = [], time.time()
    poses = rig.listen("pose")
    threading.Thread(target=lambda: heard.append(next(poses)[1]), daemon=True).start()
    eventually(lambda: sender.stdin.write(f"{t!r} 2 -3.25 0.5\n".encode()) and heard)
    assert [heard[0][key] for key in ("t", "x", "y", "heading", "valid")] == [t, 2, -3.25, 0.5, 1]
    sender.stdin.close()
    assert sender.wait(PATIENCE) == 0


@pytest.mark.parametrize("line", ["1 2 3", "1 2 3 4 5", "1 2 nan 4", "1 2 3 north"])
def test_example_refuses_what_is_not_a_pose(programs, rig, line):
    result = run_example(programs, rig, "poses", input=f"{line}\n")
    assert result.returncode == 1
    assert "is not a pose" in result.stderr


def test_example_says_when_there_is_no_service_or_no_learner(programs, rig):
    result = run_example(programs, rig, "forecast")
    assert (result.returncode, result.stderr) == (1, f"no_reply: is Trodden at {rig.query}?\n")
    rig.spawn("run", "--config", rig.config, "--actor", "gateway")
    eventually(lambda: run_example(programs, rig, "forecast").stderr.startswith("not_ready: "))


def test_mirror_outlasts_a_power_cut(programs, rig):
    robot = rig.enter_context(Robot())
    process = rig.spawn(
        robot.query, robot.publish, program=programs.dump, stdout=subprocess.PIPE, bufsize=0
    )
    dumps = msgpack.Unpacker(process.stdout)
    assert next(dumps)["epoch"] == 1
    robot.cut_power_and_boot()
    assert next(dumps)["epoch"] == 2
