"""The blocking client."""

import time
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import zmq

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


class Client(Connection, Questions[Body]):
    """Use one for each thread."""

    def ask(self, op: str, **fields: Any) -> Body:
        if self._asker.poll(int(1000 * self.timeout), zmq.POLLOUT):
            self._asker.send(pack_query(op, fields))
            deadline = time.monotonic() + self.timeout
            while self._asker.poll(int(1000 * max(deadline - time.monotonic(), 0))):
                with suppress(zmq.Again):  # it dropped the late reply to an earlier query
                    return unpack_reply(self._asker.recv(zmq.NOBLOCK))
        raise silence(self.query_endpoint)

    def subscribe(
        self, *topics: str, timeout: float | None = None
    ) -> Generator[tuple[str, Body], None, None]:
        """Each topic and message from now on. A silence of `timeout` seconds is an error."""
        socket = self._connect(zmq.SUB, self.publish_endpoint)
        subscription = Subscription(socket, self.publish_endpoint, topics, timeout)

        def messages() -> Generator[tuple[str, Body], None, None]:
            with socket:
                while True:
                    while (heard := subscription.take()) is None:
                        socket.poll(subscription.wait_ms)
                    yield heard

        return messages()

    def mirror(self) -> Generator[Mirror, None, None]:
        """The model as it is now, and again after each change. It outlasts gaps and restarts."""
        mirror, messages = Mirror(), self.subscribe(*TOPICS)
        while True:
            if mirror.needs_snapshot:
                with suppress(ServiceError):  # the next message prompts another try
                    mirror.load(self._pages())
                    yield mirror
            if mirror.hear(*next(messages)):
                yield mirror

    def _pages(self) -> list[Body]:
        pages = [self.snapshot()]
        while "cursor" in pages[-1]:
            pages.append(self.snapshot(pages[-1]["cursor"]))
        return pages
