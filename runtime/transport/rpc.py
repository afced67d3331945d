"""The link on which the gateway puts one query at a time to the learner."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias

import msgspec
import structlog
import zmq

from trodden.runtime.protocol import codec
from trodden.runtime.protocol.queries import PROTOCOL_VERSION, Query, QueryError, decode_query
from trodden.runtime.transport.bus import Bus
from trodden.runtime.transport.reading import until_ready

Body: TypeAlias = dict[str, Any]

LINK = "queries"
PATIENCE = 4.0  # s


def success(body: Body) -> bytes:
    return codec.encode({"ok": True, "version": PROTOCOL_VERSION, **body})


def failure(error: QueryError, body: Body | None = None) -> bytes:
    cause = {"code": error.code, "message": str(error)}
    return codec.encode({"ok": False, "version": PROTOCOL_VERSION, "error": cause, **(body or {})})


class QueryClient:
    """The gateway's end."""

    def __init__(self, bus: Bus) -> None:
        self._socket = bus.sockets.open(zmq.DEALER, immediate=True)
        self._socket.connect(bus.endpoint(LINK))

    async def ask(self, request: bytes, additions: Body) -> bytes:
        token = secrets.token_bytes(8)  # tells this reply from a late one to an earlier query
        try:
            async with asyncio.timeout(PATIENCE):
                await until_ready(self._socket, zmq.POLLOUT)
                frames = token, codec.encode(additions), request
                self._socket.send_multipart(frames, zmq.DONTWAIT, copy=False)
                while True:
                    await until_ready(self._socket, zmq.POLLIN)
                    answered, reply = self._socket.recv(), self._socket.recv()
                    if answered == token:
                        return reply
        except (TimeoutError, zmq.Again):
            raise QueryError("not_ready", "the learner did not answer; ask again") from None


class QueryServer:
    """The learner's end."""

    def __init__(self, bus: Bus) -> None:
        self._socket = bus.sockets.bind(zmq.ROUTER, bus.endpoint(LINK), "learner")

    async def serve(
        self, prepare: Callable[[Query], Callable[[], Body]], catch_up: Callable[[], None]
    ) -> None:
        """Long work from `prepare` is done on a thread of its own, so that learning goes on."""
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(1, "queries") as worker:
            while True:
                await until_ready(self._socket, zmq.POLLIN)
                gateway, token, packed = (self._socket.recv() for _ in range(3))
                additions, request = msgspec.msgpack.decode(packed), self._socket.recv(copy=False)
                catch_up()  # the client may be asking about a track that we have not yet heard of
                try:
                    query = decode_query(request.buffer)
                    work = partial(_reply, prepare(query), additions)
                    reply = work() if query.is_brief else await loop.run_in_executor(worker, work)
                except QueryError as error:
                    reply = failure(error, additions)
                except Exception:  # a query changes nothing, so the learner need not restart
                    structlog.get_logger(part="learner").exception("a query failed")
                    reply = failure(
                        QueryError("internal", "the query failed; see the service's log")
                    )
                self._socket.send_multipart([gateway, token, reply], copy=False)


def _reply(work: Callable[[], Body], additions: Body) -> bytes:
    return success(additions | work())
