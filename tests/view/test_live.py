"""`trodden view` as a client of a service."""

import asyncio

import pytest
import zmq
from prometheus_client.parser import text_string_to_metric_families

from tests.live.crowd import Crowd
from tests.live.rig import PATIENCE, eventually
from tests.live.test_floors import Ride
from tests.live.test_keys import free_endpoints
from tests.motion.traffic.places import HALL, map_of
from tests.view.viewing import Served
from trodden.cli.main import main
from trodden.client import AsyncClient, Client
from trodden.runtime.config import load_config
from trodden.view import live


def metrics(served):
    families = text_string_to_metric_families(served.request("/metrics").body.decode())
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def test_it_shows_people_and_metrics_and_then_that_scans_and_service_have_gone(rig):
    crowd = Crowd(rig)
    service = rig.start()
    served = Served(rig, "--config", rig.config)
    with crowd.walking():
        frame = eventually(lambda: (frame := served.data("frame"))["people"] and frame)
        assert (frame["outage"], len(frame["scans"])) == (None, 1)
        [forecast, *_] = eventually(lambda: served.data("forecasts", horizon=3).get("people"))
        assert forecast["region"]
        eventually(lambda: served.data("hmm").get("states"))
        found = eventually(lambda: (m := metrics(served))[("trodden_state", "ok")] and m)
        assert found["trodden_scans_total",] > 0
        assert found["trodden_restarts_total", "tracker"] == 0
        eventually(
            lambda: metrics(served).get(("trodden_messages_per_second", "tracker", "tracks"))
        )
        eventually(lambda: metrics(served).get(("trodden_people",)))
        eventually(lambda: metrics(served)["trodden_model_states",])
        eventually(lambda: metrics(served).get(("trodden_forecast_cases", "1.2")))

    eventually(lambda: "No scans for" in (served.data("frame")["outage"] or ""))
    eventually(lambda: metrics(served).get(("trodden_problem", "tracker", "no_scans")))
    assert ("trodden_people",) not in metrics(served)
    service.terminate()
    eventually(lambda: "service has been silent" in served.data("frame")["outage"])
    assert metrics(served) == {("trodden_up",): 0}
    assert "refused" in served.data("forecasts", horizon=3)


@pytest.mark.slow
def test_it_follows_the_robot_to_another_floor(rig):
    for name, shift in (("map", 0), ("map.1", 100)):
        ground = map_of(HALL, shift)
        (rig.folder / f"{name}.pgm").write_bytes(ground.as_pgm())
        (rig.folder / f"{name}.yaml").write_text(ground.as_yaml(f"{name}.pgm"))
    ride = Ride(rig)
    served = Served(rig, "--config", rig.config, "--map", rig.folder / "map.yaml")
    assert served.data("status")["map"]["origin"][0] < 0

    def has_a_path():
        ride.drive(HALL, 1, "1")
        return len(served.data("frame")["path"]) > 7

    ride.drive(HALL, 16, "1")
    states = eventually(lambda: served.data("hmm").get("states"))
    eventually(has_a_path)
    assert served.data("status")["map"]["origin"][0] > 90
    ride.drive(HALL, 1, "2")
    ride.wait_for("2")
    eventually(lambda: served.data("frame")["floor"] == "2")
    assert len(served.data("frame")["path"]) < 7
    assert len(served.data("hmm").get("states", "")) < len(states)
    assert served.data("status")["map"] is None


def test_it_uses_the_keys_in_the_configuration(rig):
    for name in ("robot", "planner"):
        main(["keygen", str(rig.folder / name)])
    query, publish = free_endpoints(2)
    rig.configure(
        clients={"query": query, "publish": publish},
        security={"secret_key": "robot.key_secret", "allowed_keys": ["planner.key"]},
    )
    rig.client = rig.enter_context(Client.from_config(load_config(rig.config)))
    rig.start()
    served = Served(rig, "--config", rig.config)
    eventually(lambda: "t" in (served.data("status")["health"] or {}))  # as published


def test_a_job_is_prolonged_but_never_started_by_that():
    async def jobs_running():
        job, counts = live.OnDemand(asyncio.Event().wait), []
        for step in (job.prolong, job.want, job.prolong, job.stop, job.prolong):
            step()
            await asyncio.sleep(0)
            counts.append(len(asyncio.all_tasks()) - 1)
        return counts

    assert asyncio.run(jobs_running()) == [0, 1, 1, 0, 0]


def test_it_hears_scans_only_while_a_page_asks(rig, monkeypatch):
    monkeypatch.setattr(live, "UNWATCHED_AFTER", 1.0)
    publisher = rig.enter_context(zmq.Context.instance().socket(zmq.XPUB))
    publisher.rcvtimeo, publisher.linger = 1000 * PATIENCE, 0
    publisher.bind(rig.publish)

    def until(subscription):
        while publisher.recv() != subscription:
            pass

    async def look_once():
        with AsyncClient(rig.query, rig.publish) as client:
            source = live.LiveSource(client)
            await source.frame(-1, 0, 0)
            await asyncio.to_thread(until, b"\x01scan")
            await asyncio.to_thread(until, b"\x00scan")
            return asyncio.all_tasks()

    assert len(asyncio.run(look_once())) == 1
