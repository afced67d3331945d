"""What the real service tells a real datagram socket."""

import sys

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
    assert manager.hear()["READY"] == "1"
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
