"""The clock for stamps and ticks. Liveness and queue ages use the monotonic clock directly."""

import asyncio
import time


class Clock:
    """The system's clock."""

    speed = 1.0  # seconds of this clock per real second

    def now(self) -> float:
        """Unix time, for stamps. It can step either way."""
        return time.time()

    def steady(self) -> float:
        """Time that never steps, for intervals."""
        return time.monotonic() * self.speed

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds / self.speed)


class FastClock(Clock):
    """A clock that runs `speed` times faster than the system's, for the demo and for soaks."""

    def __init__(self, speed: float) -> None:
        self.speed = speed
        self._offset = time.time() - self.steady()

    def now(self) -> float:
        return self._offset + self.steady()


async def next_multiple(period: float) -> None:
    """Sleep until real time is a multiple of `period`, so that chores share their wake-ups.

    Waking, with cold caches, costs more than most chores do.
    """
    await asyncio.sleep(period - time.monotonic() % period)
