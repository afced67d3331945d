"""Publishes everyone's forecast at a set rate, while anyone subscribes."""

import asyncio
from contextlib import suppress

import msgspec

from trodden.runtime.config import Config
from trodden.runtime.gateway.health import Health
from trodden.runtime.protocol import codec
from trodden.runtime.protocol.messages import Floor
from trodden.runtime.protocol.queries import Predict, QueryError
from trodden.runtime.transport.bus import Bus
from trodden.runtime.transport.rpc import QueryClient
from trodden.runtime.transport.topics import Topics

TOPIC = "forecasts"
LEAST_REST = 0.5  # of the time that an answer took, so that a crowd cannot take a whole core


class _Reply(msgspec.Struct):
    """The people stay packed, so the gateway's work does not grow with them."""

    ok: bool
    last_scan: float = 0.0
    floor: Floor = None
    people: msgspec.Raw = msgspec.Raw()


class ForecastTopic:
    def __init__(self, bus: Bus, topics: Topics, health: Health, config: Config) -> None:
        self._learner, self._topics, self._health = QueryClient(bus), topics, health
        self._frame, asked = config.frame, config.forecasts
        self._period = 1 / asked.rate
        self._request = codec.encode(Predict(track="all", horizon=asked.horizon, step=asked.step))

    async def keep_publishing(self) -> None:
        clock = asyncio.get_running_loop().time
        while True:
            started, health = clock(), self._health
            if self._topics.is_wanted(TOPIC) and health.is_alive("learner") and not health.is_stale:
                with suppress(QueryError):  # `health` says why the learner is silent
                    await self._publish()
            taken = clock() - started
            await asyncio.sleep(max(self._period - taken, LEAST_REST * taken))

    async def _publish(self) -> None:
        reply = msgspec.msgpack.decode(await self._learner.ask(self._request, {}), type=_Reply)
        if reply.ok:
            body = {"t": reply.last_scan, "frame": self._frame, "people": reply.people}
            self._topics.publish(TOPIC, lambda: body | {"floor": reply.floor})
