"""Restarts a part that fails, and keeps long work off the event loop that carries scans."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Self, TypeVar

import structlog

from trodden.runtime.supervision.host import Host, Job

T = TypeVar("T")

FIRST_DELAY = 0.1  # s
LONGEST_DELAY = 10.0  # s
STEADY_AFTER = 30.0  # s without failing, after which the delays start afresh


class Supervisor:
    """Leaving it stops every part. It raises if one of them could not stop cleanly."""

    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []
        self._stopping = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stopping = True
        for task in self._tasks:
            task.cancel()
        for outcome in await asyncio.gather(*self._tasks, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome

    def start(self, host: Host, run: Job) -> None:
        self._tasks.append(asyncio.create_task(self._keep_running(host, run)))

    async def _keep_running(self, host: Host, run: Job) -> None:
        delay = FIRST_DELAY
        while True:
            started = time.monotonic()
            try:
                await run()
            except Exception:
                if self._stopping:
                    raise
                if time.monotonic() - started > STEADY_AFTER:
                    delay = FIRST_DELAY
                structlog.get_logger(part=host.name).exception("failed", restart_in=delay)
            await asyncio.sleep(delay)
            delay = min(2 * delay, LONGEST_DELAY)
            host.restarts += 1


async def in_own_thread(run: Job) -> None:
    """Run on another event loop, and pass a cancellation on to it."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(run())

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    thread = asyncio.create_task(asyncio.to_thread(serve))
    try:
        await asyncio.shield(thread)
    except asyncio.CancelledError:
        if not loop.is_closed():
            loop.call_soon_threadsafe(task.cancel)
        await thread
    task.result()


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """For work that cannot be interrupted, such as compiling, and that a stop need not wait for."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
