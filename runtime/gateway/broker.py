"""Takes clients' queries, checks them, and lets each client in turn put one to the learner."""

import asyncio
from collections import deque
from typing import Any, NamedTuple

import zmq

from trodden.runtime.gateway.health import Health
from trodden.runtime.protocol import codec
from trodden.runtime.protocol.queries import Query, QueryError, Status, decode_query
from trodden.runtime.transport.bus import Bus
from trodden.runtime.transport.reading import Reader, has_message
from trodden.runtime.transport.rpc import QueryClient, failure, success

MAX_WAITING_PER_CLIENT = 64
MAX_WAITING = 256
MAX_WAITING_BYTES = 8 << 20  # for each client, and four times that for all
MAX_FRAMES = 10  # the client's address, its own envelope and any proxy's, and the query
MAX_ENVELOPE_FRAME_BYTES = 255
MAX_FRAME_BYTES = 64 << 20  # beyond this ZeroMQ hangs up on the client, unread
UNREAD_QUERIES = 2  # for each client; the rest wait at the client's end
UNSENT_REPLIES = 128  # for each client; one that never reads loses the later ones
LARGE_REPLY_BYTES = 32 * 1024
MAX_UNSENT_BYTES = 4 << 20  # of large replies, for each client


class Unsent(NamedTuple):
    client: bytes
    size: int
    tracker: zmq.MessageTracker


class QueuedQuery(NamedTuple):
    envelope: list[bytes]
    request: bytes
    is_live: bool


class Broker:
    def __init__(self, bus: Bus, endpoint: str, health: Health, about: dict[str, Any]) -> None:
        """`about` is added to every `status`."""
        self._health, self._about = health, about
        self._socket = bus.sockets.bind(
            zmq.ROUTER,
            endpoint,
            "clients.query",
            maxmsgsize=MAX_FRAME_BYTES,
            rcvhwm=UNREAD_QUERIES,
            sndhwm=UNSENT_REPLIES,
        )
        self._reader = Reader(self._receive_one)
        self._learner = QueryClient(bus)
        self._queues: dict[bytes, deque[QueuedQuery]] = {}  # by client, the next to be served first
        self._has_work = asyncio.Event()
        self._unsent: list[Unsent] = []

    async def receive(self) -> None:
        await self._reader.run(self._socket.fileno())

    async def serve(self) -> None:
        while True:
            await self._has_work.wait()
            queued = self._next_query()
            try:
                reply = await self._learner.ask(queued.request, self._annotations(queued.is_live))
            except QueryError as error:
                reply = failure(error, self._liveness() if queued.is_live else {})
            self._send(queued.envelope, reply)

    def _receive_one(self) -> bool:
        """One at a time, so that a flood cannot hold up the other parts."""
        if not has_message(self._socket):
            return False
        *outer, request = self._socket.recv_multipart(copy=False)
        if len(outer) < MAX_FRAMES and max(map(len, outer)) <= MAX_ENVELOPE_FRAME_BYTES:
            envelope = [frame.bytes for frame in outer]
            reply = self._admit(envelope, request.buffer)
        else:
            envelope = [outer[0].bytes, *(b"" for frame in outer[1:2] if not len(frame))]
            reply = failure(QueryError("bad_request", "send one frame after the envelope"))
        if reply:
            self._socket.send_multipart([*envelope, reply])
        return has_message(self._socket)

    def _send(self, envelope: list[bytes], reply: bytes) -> None:
        """ZeroMQ bounds a client's queue in messages. Large replies are bounded in bytes too."""
        frame: bytes | zmq.Frame = reply
        if len(reply) > LARGE_REPLY_BYTES:
            self._unsent = [entry for entry in self._unsent if not entry.tracker.done]
            owed = sum(entry.size for entry in self._unsent if entry.client == envelope[0])
            if owed > MAX_UNSENT_BYTES:
                frame = failure(QueryError("busy", "earlier replies are unread; read them first"))
            else:
                frame = zmq.Frame(reply, track=True, copy=False)
                self._unsent.append(Unsent(envelope[0], len(reply), zmq.MessageTracker(frame)))
        self._socket.send_multipart([*envelope, frame], copy=False)
        self._reader.read_now()  # a send can swallow the signal that a query has come

    def _admit(self, envelope: list[bytes], request: memoryview) -> bytes | None:
        """The reply, if it needs no learner."""
        try:
            query = decode_query(request)
            if isinstance(query, Status):
                return self._status()
            self._enqueue(envelope, query)
        except QueryError as error:
            return failure(error)
        return None

    def _enqueue(self, envelope: list[bytes], query: Query) -> None:
        client, request = envelope[0], codec.encode(query)
        sizes = {each: sum(len(q.request) for q in queue) for each, queue in self._queues.items()}
        if (
            len(self._queues.get(client, ())) >= MAX_WAITING_PER_CLIENT
            or (client in self._queues and self._waiting() >= MAX_WAITING // 2)
            or self._waiting() >= MAX_WAITING
            or sizes.get(client, 0) > MAX_WAITING_BYTES
            or sum(sizes.values()) > 4 * MAX_WAITING_BYTES
        ):
            raise QueryError("busy", "too many queries are waiting; read the replies first")
        queued = QueuedQuery(envelope, request, query.is_live)
        self._queues.setdefault(client, deque()).append(queued)
        self._has_work.set()

    def _waiting(self) -> int:
        return sum(map(len, self._queues.values()))

    def _next_query(self) -> QueuedQuery:
        client = next(iter(self._queues))
        queue = self._queues.pop(client)
        queued = queue.popleft()
        if queue:
            self._queues[client] = queue
        if not self._queues:
            self._has_work.clear()
        return queued

    def _annotations(self, is_live: bool) -> dict[str, Any]:
        """What the gateway adds to the learner's reply. Silence must not read as nobody there."""
        if not self._health.is_alive("learner"):
            raise QueryError("not_ready", "the learner is starting or down; ask again later")
        if is_live and self._health.is_stale:
            cause = self._health.problems()[0]["message"]
            raise QueryError("stale", f"who is there is unknown: {cause}")
        return self._liveness() if is_live else {}

    def _liveness(self) -> dict[str, Any]:
        return {"last_scan": self._health.last_scan, "degraded": bool(self._health.problems())}

    def _status(self) -> bytes:
        body = self._health.summary() | self._about
        if self._health.is_ready:
            return success(body)
        return failure(QueryError("not_ready", "the actors are not all running yet"), body)
