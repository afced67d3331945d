"""Runs one handler on the bus."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeAlias

import structlog

from trodden.runtime.clock import Clock, next_multiple
from trodden.runtime.protocol.messages import Heartbeat, Message, Problem, Report, Tick
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.transport.bus import Bus, Inbox, Outbox
from trodden.runtime.transport.reading import Reader

Job: TypeAlias = Callable[[], Coroutine[Any, Any, None]]

TICK_PERIOD = 0.25  # s on the runtime's clock
HEARTBEAT_PERIOD = 1.0  # real seconds: whether a part is alive has nothing to do with the data
REPEAT_LOG_AFTER = 60.0  # s; a problem that comes and goes is logged no more often than this
LOSS_BEATS = 10
OVERLOADED = Problem(
    "overloaded", "messages keep being lost; free some CPU, or lower the scan rate"
)


class Host:
    """One part's place on the bus. It outlives the handlers that fail on it."""

    def __init__(self, name: str, bus: Bus, clock: Clock) -> None:
        self.name, self._bus, self._clock = name, bus, clock
        self._outbox = Outbox(bus, name)
        self._log = ProblemLog(name)
        self.reader = Reader(self.catch_up)
        self._has_news = asyncio.Event()
        self.restarts = 0
        self.problems: list[Problem] = []
        self.last_progress = time.monotonic()

    async def run(
        self,
        handler: Handler,
        *jobs: Job,
        problems: Callable[[], list[Problem]] = list,
        pause: float = 0.0,
    ) -> None:
        """Serve until something fails. `jobs` do the part's I/O, and may have `problems`.

        With a `pause`, messages are taken in batches that far apart, not each as it comes.
        """
        self._handler, self._job_problems = handler, problems
        receive = partial(self._poll, pause) if pause else self._listen
        ticks = [self._tick] if Tick in handler.hears else []
        self._outbox.begin_run()
        self._has_news = asyncio.Event()  # each run may have an event loop of its own
        with closing(Inbox(self._bus, self.name, handler.hears)) as self._inbox:
            async with asyncio.TaskGroup() as tasks:
                for job in (*jobs, receive, *ticks, self._beat):
                    tasks.create_task(job())

    @property
    def may_wait(self) -> bool:
        return self.reader.is_running and self._handler.may_wait

    def deliver(self, message: Message) -> None:
        if isinstance(message, self._handler.hears):
            for answer in self._handler.handle(message):
                self._outbox.send(answer)

    def beat_soon(self) -> None:
        """The handler has something to report that should not wait for the next heartbeat."""
        self._has_news.set()

    def catch_up(self) -> None:
        for message in self._inbox.drain():
            self.deliver(message)

    async def _poll(self, pause: float) -> None:
        while True:
            self.catch_up()
            await next_multiple(pause)

    async def _listen(self) -> None:
        await self.reader.run(self._inbox.fileno())

    async def _tick(self) -> None:
        while True:
            self.catch_up()  # or a stall of our own would look like the sender's silence
            self.deliver(Tick(self._clock.now()))
            await next_multiple(TICK_PERIOD / self._clock.speed)

    async def _beat(self) -> None:
        rates: dict[str, float] = {}
        losses = deque([0], LOSS_BEATS)
        while True:
            own = self._handler.report()
            losses.append(self._inbox.dropped.total())
            self.problems = own.problems + self._job_problems()
            if len(set(losses)) > 2:  # losses in one beat alone are a hiccup
                self.problems.append(OVERLOADED)
            self._log.note(self.problems)
            report, dropped = Report(self.problems, own.figures), dict(self._inbox.dropped)
            self._outbox.send(Heartbeat(self.name, report, rates, dropped, self.restarts))
            self._has_news.clear()
            before, since = Counter(self._outbox.sent), time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_PERIOD):
                    await self._has_news.wait()
            self.last_progress = time.monotonic()  # only now, so that a crash loop is no progress
            elapsed = (self.last_progress - since) * self._clock.speed
            rates = {
                topic: round((count - before[topic]) / elapsed, 1)
                for topic, count in self._outbox.sent.items()
                if topic != Heartbeat.topic
            }


class ProblemLog:
    """Logs a problem when it appears and when it clears, and nothing in between."""

    def __init__(self, part: str) -> None:
        self._log = structlog.get_logger(part=part)
        self._open: set[tuple[str, str]] = set()  # code and scanner
        self._logged_at: dict[tuple[str, str], float] = {}

    def note(self, problems: list[Problem]) -> None:
        now = time.monotonic()
        present = {(problem.code, problem.scanner): problem for problem in problems}
        for code, scanner in self._open - present.keys():
            self._log.info("cleared", code=code, **({"scanner": scanner} if scanner else {}))
        self._open &= present.keys()
        for key, problem in present.items():
            due = self._logged_at.get(key, -REPEAT_LOG_AFTER) + REPEAT_LOG_AFTER
            if key not in self._open and now >= due:
                self._log.warning(problem.message, code=problem.code)
                self._open.add(key)
                self._logged_at[key] = now
