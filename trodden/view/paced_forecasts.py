"""Everyone's forecasts from a service, for a small and fixed share of its time.

A crowd takes long to forecast, so it is asked about seldom. Each answer therefore looks further
ahead than the page does, and is shown a part at a time until the next is due.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from trodden.client.connection import Body
from trodden.runtime.protocol.queries import MAX_HORIZON
from trodden.view.layers import FORECAST_STEPS, describe_forecasts

SERVICE_SHARE = 0.015  # of one core
PERIODS = (0.15, 5.0)  # s between questions, least and most


class ForecastRound(NamedTuple):
    reply: Body
    asked: float  # by the monotonic clock
    period: float  # s until the next is due
    step: float  # s
    shown_steps: int  # that make up the page's horizon


class PacedForecasts:
    """All the pages that look equally far ahead share one answer."""

    def __init__(self, predict: Callable[[float, float], Awaitable[Body]]) -> None:
        """`predict` takes a horizon and a step, and its reply says how long it `took`."""
        self._predict, self._turn = predict, asyncio.Lock()
        self._rounds: dict[float, ForecastRound] = {}  # by the page's horizon
        self._period = PERIODS[0]

    async def ahead(self, horizon: float) -> Body:
        async with self._turn:
            now = time.monotonic()
            self._rounds = {h: r for h, r in self._rounds.items() if now < r.asked + r.period}
            latest = self._rounds.get(horizon) or await self._ask(horizon)
        spent = math.floor(max(now - latest.asked, 0) / latest.step)
        steps = slice(spent, spent + latest.shown_steps)
        at = latest.reply["at"] + spent * latest.step
        return describe_forecasts(latest.reply["people"], at, horizon, steps)

    def forget(self) -> None:
        self._rounds = {}

    async def _ask(self, horizon: float) -> ForecastRound:
        period = min(self._period, MAX_HORIZON - horizon)
        shown_steps = math.ceil(FORECAST_STEPS * horizon / (horizon + period))
        step = horizon / shown_steps
        reply = await self._predict(horizon + period, step)
        self._period = min(max(reply["took"] / SERVICE_SHARE, PERIODS[0]), PERIODS[1])
        self._rounds[horizon] = latest = ForecastRound(
            reply, time.monotonic(), period, step, shown_steps
        )
        return latest
