"""The asyncio client. Its methods are those of `Client`."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine
from contextlib import aclosing, suppress
from functools import cached_property
from typing import Any, Self

import zmq.asyncio

from trodden.client.connection import (
    Body,
    Connection,
    ServiceError,
    pack_query,
    silence,
    unpack_reply,
)
from trodden.client.mirror import TOPICS, Mirror
from trodden.client.questions import Questions
from trodden.client.subscription import Subscription


class AsyncClient(Connection, Questions[Coroutine[Any, Any, Body]]):
    """Tasks may share one: their queries take turns."""

    async def ask(self, op: str, **fields: Any) -> Body:
        try:
            async with self._turn, asyncio.timeout(self.timeout):
                await self._awaitable_asker.send(pack_query(op, fields))
                while True:
                    with suppress(zmq.Again):  # it dropped the late reply to an earlier query
                        return unpack_reply(await self._awaitable_asker.recv())
        except TimeoutError:
            raise silence(self.query_endpoint) from None

    def subscribe(
        self, *topics: str, timeout: float | None = None
    ) -> AsyncGenerator[tuple[str, Body], None]:
        subscriber = self._connect(zmq.SUB, self.publish_endpoint)
        subscription = Subscription(subscriber, self.publish_endpoint, topics, timeout)

        async def messages() -> AsyncGenerator[tuple[str, Body], None]:
            with zmq.asyncio.Socket.from_socket(subscriber) as socket:
                while True:
                    while (heard := subscription.take()) is None:
                        await socket.poll(subscription.wait_ms)
                    yield heard
                    await asyncio.sleep(0)  # or a backlog would starve the other tasks

        return messages()

    async def mirror(self) -> AsyncGenerator[Mirror, None]:
        mirror = Mirror()
        async with aclosing(self.subscribe(*TOPICS)) as messages:
            while True:
                if mirror.needs_snapshot:
                    with suppress(ServiceError):
                        mirror.load(await self._pages())
                        yield mirror
                if mirror.hear(*await anext(messages)):
                    yield mirror

    def close(self) -> None:
        self._awaitable_asker.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    async def _pages(self) -> list[Body]:
        pages = [await self.snapshot()]
        while "cursor" in pages[-1]:
            pages.append(await self.snapshot(pages[-1]["cursor"]))
        return pages

    @cached_property
    def _awaitable_asker(self) -> zmq.asyncio.Socket:
        return zmq.asyncio.Socket.from_socket(self._asker)

    @cached_property
    def _turn(self) -> asyncio.Lock:
        return asyncio.Lock()
