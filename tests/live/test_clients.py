"""Clients, good and bad, of one running service."""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from tests.live.crowd import Crowd
from tests.live.rig import PATIENCE, Rig, eventually
from trodden.client import AsyncClient, ServiceError

HISTORY = [[100.0, 2.5, -3.0], [101.0, 2.5, -1.8]]


@pytest.fixture(scope="module")
def running():
    with Rig() as rig:
        crowd = Crowd(rig)
        yield rig, crowd, rig.start()


def resident_mib(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) / 256


def test_a_live_person_is_forecast_along_their_way(running):
    rig, crowd, _ = running
    with crowd.walking():
        for _, body in rig.listen("tracks"):
            walking = [track for track in body["tracks"] if -2 < track["y"] < 0 < track["vy"]]
            if walking and not rig.refusal(rig.client.match, track=walking[0]["id"]):
                break
        reply = rig.client.predict(track=walking[0]["id"], horizon=2, step=0.5)
        assert rig.refusal(rig.client.predict, track=1).code == "unknown_track"
    first, *_, last = reply["path"]
    assert [step["t"] - reply["last_scan"] for step in reply["path"]] == pytest.approx(
        [0.5, 1, 1.5, 2], abs=1e-4
    )
    assert last["x"] == pytest.approx(walking[0]["x"], abs=0.5)
    assert last["y"] - first["y"] == pytest.approx(1.8, abs=0.6)


def test_the_async_client_asks_and_mirrors(running):
    rig, crowd, _ = running

    async def main():
        async with AsyncClient(rig.query, rig.publish, timeout=PATIENCE) as client:
            asked = (client.predict(np.array(HISTORY), horizon=h, step=1) for h in (1, 2, 3))
            assert [len(reply["path"]) for reply in await asyncio.gather(*asked)] == [1, 2, 3]
            async with aclosing(client.mirror()) as mirrors:
                with crowd.walking():
                    first = (await anext(mirrors)).seq
                    while (mirror := await anext(mirrors)).seq < first + 5:
                        pass
                while (page := await client.snapshot())["seq"] > mirror.seq:
                    await anext(mirrors)
                assert mirror.states == {state["id"]: state for state in page["states"]}

    asyncio.run(main())


def test_an_absent_service_is_a_timeout():
    async def main():
        with AsyncClient("ipc://@trodden-test-absent", timeout=0.05) as client:
            await client.status()

    with pytest.raises(ServiceError, match="nothing came"):
        asyncio.run(main())


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        ([b""], "bad_request"),
        ([b"\xc1"], "bad_request"),
        ([b"\x81\xa1a" + b"\x91" * 100_000], "bad_request"),
        ([bytes(20 << 20)], "too_large"),
        ([b"frame"] * 50, "bad_request"),
        ([msgpack.packb({"op": "predict", "history": HISTORY, "horizon": 1e12})], "bad_request"),
        ([msgpack.packb({"op": "snapshot", "cursor": "1:1:1"})], "old_cursor"),
    ],
    ids=["empty", "not msgpack", "deep", "huge", "many frames", "horizon", "cursor"],
)
def test_a_bad_query_gets_an_error(running, frames, code):
    rig, *_ = running
    socket = rig.socket(zmq.REQ, rig.query, rcvtimeo=1000 * PATIENCE)
    socket.send_multipart(frames)
    assert msgpack.unpackb(socket.recv())["error"]["code"] == code


@pytest.mark.parametrize(
    "history",
    [
        [[-1e11, -1e8, 1e8], [1e11, 1e8, -1e8]],
        [[0, 0, 0], [1e-300, 1e8, 0]],
        [[t / 1000, 2.5, t / 1000] for t in range(5000)],
    ],
    ids=["vast", "instant", "long"],
)
def test_an_extreme_history_gets_finite_numbers(running, history):
    rig, *_ = running
    for method in ("routes", "transitions"):
        reply = rig.client.predict(history, horizon=120, step=0.1, method=method)
        json.dumps(reply, allow_nan=False)
        assert len(reply["path"]) == 1200
    json.dumps(rig.client.match(history), allow_nan=False)


def test_stalled_and_flooding_clients_cost_no_scan_and_little_memory(running):
    rig, crowd, service = running
    rig.socket(zmq.SUB, rig.publish, subscribe=b"", rcvhwm=1)
    flooder = rig.socket(zmq.DEALER, rig.query, rcvhwm=1)
    heavy = msgpack.packb({"op": "predict", "history": HISTORY, "horizon": 120, "step": 0.1})
    memory, before, sent = resident_mib(service), rig.client.status(), crowd.sent
    with crowd.walking():
        for _ in range(10):
            for _ in range(300):
                flooder.send(heavy)
            assert eventually(lambda: rig.client.predict(HISTORY))["path"]
        flooder.close()
    eventually(lambda: rig.client.status()["scans"] - before["scans"] == crowd.sent - sent)
    assert next(rig.listen("health"))[1]["actors"]["tracker"]["dropped"] == {}
    assert resident_mib(service) < memory + 100


def test_status_and_echo(running):
    rig, crowd, _ = running
    with crowd.walking():
        shown = eventually(
            lambda: (done := rig.call("status", "--config", rig.config)).returncode == 0 and done
        )
        echoed = rig.call("echo", "scan", "--count", 2, "--config", rig.config)
    assert shown.stdout.startswith("Trodden is ok")
    assert [len(json.loads(line)["ranges"]) for line in echoed.stdout.splitlines()] == [361, 361]
    eventually(lambda: rig.client.status()["state"] == "degraded")
    degraded = rig.call("status", "--json", "--config", rig.config)
    assert (degraded.returncode, json.loads(degraded.stdout)["state"]) == (1, "degraded")


def test_large_replies_do_not_pile_up_for_a_client_that_is_not_reading(running):
    rig, *_ = running
    idler = rig.socket(zmq.DEALER, rig.query, rcvhwm=1, rcvtimeo=1000 * PATIENCE)
    heavy = {"history": HISTORY, "horizon": 120, "step": 0.1}
    for _ in range(60):
        idler.send(msgpack.packb({"op": "predict", **heavy}))
        rig.client.predict(**heavy)
    replies = [msgpack.unpackb(idler.recv()) for _ in range(60)]
    assert replies[0]["ok"]
    assert replies[-2]["error"]["code"] == "busy"
