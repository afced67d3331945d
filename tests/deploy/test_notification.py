"""What the real service tells a real datagram socket."""

import json
import sys
from pathlib import Path

import pytest

from tests.deploy import watched
from tests.deploy.manager import Manager
from tests.live.rig import PATIENCE, eventually


def start_watched(rig, manager):
    with (rig.folder / "kernels").open("w") as kernels:
        return rig.spawn(
            *("run", "--config", rig.config),
            program=(sys.executable, watched.__file__),
            env=manager.environment | {"HANG": str(rig.folder / "hang")},
            stdout=kernels,
        )


def test_it_is_ready_once_compiled_then_shows_the_scanner_and_stops(rig):
    manager = Manager(rig)
    service = start_watched(rig, manager)
    manager.wait_for(lambda fields: "READY" in fields)
    compiled = (rig.folder / "kernels").read_text()
    for part in ("tracking", "patterns.sampling", "patterns.learning", "forecast"):
        assert f"trodden.motion.{part}" in compiled

    missing = manager.wait_for_status(f"{rig.port} is missing")
    assert missing["STATUS"].startswith("degraded: ")
    assert missing["WATCHDOG"] == "1"

    rig.spawn("emulate", "--link", rig.port)
    manager.wait_for(lambda fields: fields["STATUS"] == "running" and "WATCHDOG" in fields)
    eventually(lambda: rig.client.ask("predict", history=[[0, 0, 0], [1, 1, 0]]))
    assert (rig.folder / "kernels").read_text() == compiled

    service.terminate()
    manager.wait_for(lambda fields: fields.get("STOPPING") == "1")
    assert service.wait(PATIENCE) == 0


@pytest.mark.slow
def test_a_first_start_shows_that_it_compiles_in_its_status_and_log(rig):
    manager = Manager(rig)
    rig.configure(log={"format": "json"})
    cold = manager.environment | {"NUMBA_CACHE_DIR": str(rig.folder / "kernels")}
    rig.spawn("run", "--config", rig.config, "--actor", "tracker", env=cold)
    first = manager.hear()
    assert first.keys() == {"STATUS"}
    assert first["STATUS"].startswith("compiling")
    logged = [json.loads(line)["event"] for line in rig.log.read_text().splitlines()]
    assert first["STATUS"] in logged


@pytest.mark.parametrize("part", ["gateway", "localisation", "lms"])
def test_a_part_without_kernels_loads_no_numba(rig, part):
    manager = Manager(rig)
    process = rig.spawn("run", "--config", rig.config, "--actor", part, env=manager.environment)
    assert manager.hear()["READY"] == "1"
    assert "numba" not in Path(f"/proc/{process.pid}/maps").read_text()


@pytest.mark.slow
def test_the_watchdog_is_fed_only_while_every_part_makes_progress(rig):
    manager = Manager(rig)
    start_watched(rig, manager)
    manager.wait_for(lambda fields: "WATCHDOG" in fields)

    (rig.folder / "hang").touch()
    starved = [manager.wait_for_status("the learner makes no progress") for _ in range(5)]
    assert not any("WATCHDOG" in fields for fields in starved)

    (rig.folder / "hang").unlink()
    fed = manager.wait_for(lambda fields: "WATCHDOG" in fields)
    assert "no progress" not in fed["STATUS"]


def test_one_part_notifies_an_abstract_socket_without_the_others(rig):
    manager = Manager(rig, f"@{rig.folder}")
    part = rig.spawn("run", "--config", rig.config, "--actor", "lms", env=manager.environment)
    assert manager.hear()["READY"] == "1"
    assert manager.wait_for_status("is missing")["WATCHDOG"] == "1"
    part.terminate()
    manager.wait_for(lambda fields: fields.get("STOPPING") == "1")
