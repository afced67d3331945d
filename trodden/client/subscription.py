"""A subscription that outlasts a peer which vanishes without closing the connection.

The service publishes `health` every second, so a long silence means a dead connection. ZeroMQ's
own heartbeats will not do: they abort the process if the peer leaves while the queue is full.
"""

import math
import time

import zmq

from trodden.client.connection import LINK_TIMEOUT, Body, silence, unpack_published


class Subscription:
    """It never waits. The client polls the socket for `wait_ms` whenever `take` gives nothing."""

    def __init__(
        self,
        socket: zmq.Socket[bytes],
        endpoint: str,
        topics: tuple[str, ...],
        timeout: float | None,
    ) -> None:
        self._socket, self._endpoint = socket, endpoint
        self._topics = tuple(topic.encode() for topic in topics or ("",))
        self._timeout = math.inf if timeout is None else timeout
        self._waiting_since: float | None = None
        self._silent_since = 0.0
        for topic in (*self._topics, b"health"):
            socket.subscribe(topic)

    @property
    def wait_ms(self) -> int:
        due = min((self._waiting_since or 0) + self._timeout, self._silent_since + LINK_TIMEOUT)
        return max(math.ceil(1000 * (due - time.monotonic())), 0)

    def take(self) -> tuple[str, Body] | None:
        """The next topic and message that was asked for, if one has come."""
        now = time.monotonic()
        if self._waiting_since is None:
            self._waiting_since = self._silent_since = now
        while self._socket.poll(0):
            frames, self._silent_since = self._socket.recv_multipart(), now
            if frames[0].startswith(self._topics):
                self._waiting_since = None
                return unpack_published(frames)
        if now - self._waiting_since >= self._timeout:
            raise silence(self._endpoint)
        if now - self._silent_since >= LINK_TIMEOUT:
            self._socket.disconnect(self._endpoint)
            self._socket.connect(self._endpoint)
            self._silent_since = now
        return None
