import asyncio
import threading
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from trodden.runtime.protocol.messages import Problem
from trodden.runtime.supervision import supervisor
from trodden.runtime.supervision.host import ProblemLog
from trodden.runtime.supervision.supervisor import Supervisor, in_own_thread


def test_a_failing_part_is_restarted_ever_more_slowly(monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_DELAY", 0.001)
    monkeypatch.setattr(supervisor, "LONGEST_DELAY", 0.004)
    host = SimpleNamespace(name="tracker", restarts=0)

    async def main():
        recovered = asyncio.Event()

        async def run():
            if host.restarts < 4:
                raise RuntimeError("broken")
            recovered.set()
            await asyncio.Future()

        async with Supervisor() as parts:
            parts.start(host, run)
            await recovered.wait()

    with capture_logs() as logs:
        asyncio.run(main())
    assert [entry["restart_in"] for entry in logs] == [0.001, 0.002, 0.004, 0.004]


def test_a_failure_while_stopping_reaches_the_caller_from_another_thread():
    running, threads = threading.Event(), []

    async def run():
        threads.append(threading.current_thread())
        running.set()
        try:
            await asyncio.Future()
        finally:
            raise OSError("the last save failed")

    async def main():
        async with Supervisor() as parts:
            parts.start(SimpleNamespace(name="learner", restarts=0), lambda: in_own_thread(run))
            await asyncio.to_thread(running.wait)

    with pytest.raises(OSError, match="last save"):
        asyncio.run(main())
    assert threads != [threading.current_thread()]
    assert len(threads) == 1


def test_a_problem_that_comes_and_goes_does_not_flood_the_log():
    with capture_logs() as logs:
        log = ProblemLog("lms")
        for problems in [[Problem("silent", "no scans")], []] * 50:
            log.note(problems)
    assert [entry["event"] for entry in logs] == ["no scans", "cleared"]
