"""`trodden emulate` and `trodden run` as real processes, joined by a pseudo-terminal."""

import math
import signal

import msgpack
import numpy as np
import pytest
import zmq

from tests.live.rig import PATIENCE, codes, eventually
from trodden.drivers.simulation.scene import Scene, box

TURN_RATE = 0.5  # rad/s
HALF_ROOM = 10.0  # m


def ask(rig, **query):
    socket = rig.socket(zmq.REQ, rig.query, rcvtimeo=1000 * PATIENCE)
    socket.send(msgpack.packb(query))
    return msgpack.unpackb(socket.recv())


def published(rig, *topics):
    """With nothing but pyzmq and msgpack, from the moment that the subscription has taken hold."""
    socket = rig.socket(zmq.SUB, rig.publish, rcvtimeo=1000 * PATIENCE)
    for topic in (*topics, "health"):
        socket.subscribe(topic)
    socket.recv_multipart()
    frames = iter(socket.recv_multipart, None)
    return ((topic.decode(), msgpack.unpackb(body)) for topic, body in frames)


def stop(process):
    process.terminate()
    assert process.wait(PATIENCE) == 0


@pytest.mark.slow
def test_a_real_passer_by_is_tracked_learnt_and_remembered(rig, shared):
    service = rig.start()
    messages = published(rig, "tracks", "model")
    rig.spawn("emulate", shared / "data/scans/lms200_passer_by.log.gz", "--link", rig.port)
    history, ids, updates, forecast = [], set(), 0, {"ok": False}
    for topic, body in messages:
        updates += topic == "model" and bool(body["states"])
        for person in body["tracks"] if topic == "tracks" else []:
            ids.add(person["id"])
            history.append((person["x"], person["y"]))
            if not forecast["ok"]:
                forecast = ask(rig, op="predict", track=person["id"], horizon=2, step=0.5)
        if updates and topic == "tracks" and not body["tracks"]:
            break
    assert len(ids) == 1
    assert math.dist(history[0], history[-1]) > 1
    assert len(forecast["path"]) == 4

    states = len(ask(rig, op="snapshot")["states"])
    stop(service)
    rig.start()
    assert ask(rig, op="status")["states"] >= states > 0


def write_turning_robot(path):
    """One whole turn in an empty room, so that the recording loops without a jump."""
    scene = Scene(
        box(-HALF_ROOM, -HALF_ROOM, HALF_ROOM, HALF_ROOM), robot=lambda t: (0, 0, TURN_RATE * t)
    )
    with path.open("w") as log:
        for t in np.arange(0, math.tau / TURN_RATE, 0.02):
            ranges = " ".join(f"{r:.3f}" for r in scene.scan(t).distances)
            pose = f"0 0 {scene.pose(t).heading:.5f}"
            log.write(f"FLASER 361 {ranges} {pose} {pose} {1000 + t:.3f} host {t:.3f}\n")


def test_a_turning_robot_puts_the_walls_in_their_place_and_learns_nothing(rig):
    write_turning_robot(rig.folder / "turning.log")
    rig.configure(localisation={"source": "zmq"})
    rig.start()
    messages = published(rig, "scan", "pose", "tracks")
    rig.spawn("emulate", rig.folder / "turning.log", "--link", rig.port, "--poses", rig.poses)
    heard = {"scan": [], "pose": [], "tracks": [], "health": []}
    while len(heard["tracks"]) < 35:
        topic, body = next(messages)
        heard[topic].append(body)

    times, headings = np.array([(pose["t"], pose["heading"]) for pose in heard["pose"]]).T
    errors = []
    for scan in heard["scan"][:-1]:
        ranges = np.frombuffer(scan["ranges"], "<f4")
        heading = np.interp(scan["t"], times, np.unwrap(headings))
        angles = heading + scan["angle_min"] + scan["angle_step"] * np.arange(len(ranges))
        off_wall = ranges * np.maximum(abs(np.cos(angles)), abs(np.sin(angles))) - HALF_ROOM
        errors.append(abs(off_wall).max())
    assert np.quantile(errors, 0.8) < 0.15  # a stalled emulator sends the odd scan late
    assert not any(body["tracks"] for body in heard["tracks"])
    assert ask(rig, op="status")["states"] == 0


def test_an_unplugged_scanner_is_never_taken_for_an_empty_room(rig):
    rig.start()
    for stored_baud in (9600, 19200):
        eventually(lambda: "scanner_unplugged" in codes(rig.client.status()))
        eventually(lambda: not ask(rig, op="predict", track="all")["ok"])
        emulator = rig.spawn("emulate", "--link", rig.port, "--stored-baud", stored_baud)
        eventually(lambda: rig.client.predict(track="all"))
        stop(emulator)
        assert not rig.port.is_symlink()
    assert len(rig.log.read_text().splitlines()) < 25


def test_a_second_service_is_refused_and_a_frozen_scanner_does_not_delay_a_stop(rig):
    emulator = rig.spawn("emulate", "--link", rig.port)
    service = rig.start()
    eventually(lambda: rig.client.status()["scans"])
    second = rig.call("run", "--config", rig.config, "--actor", "lms")
    assert second.returncode == 1
    assert second.stderr.count("\n") == 1
    assert "in use" in second.stderr

    emulator.send_signal(signal.SIGSTOP)
    stop(service)
    assert rig.model.exists()
