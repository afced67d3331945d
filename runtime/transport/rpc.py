"""The link on which the gateway puts one query at a time to the learner."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Any

import msgspec
import structlog
import zmq

from trodden.runtime.protocol import codec
from trodden.runtime.protocol.queries import PROTOCOL_VERSION, Query, QueryError, decode_query
from trodden.runtime.transport.bus import Bus
from trodden.runtime.transport.sockets import awaitable

LINK = "queries"
PATIENCE = 4.0  # s


def success(body: dict[str, Any]) -> bytes:
    return codec.encode({"ok": True, "version": PROTOCOL_VERSION, **body})


def failure(error: QueryError, body: dict[str, Any] | None = None) -> bytes:
    cause = {"code": error.code, "message": str(error)}
    return codec.encode({"ok": False, "version": PROTOCOL_VERSION, "error": cause, **(body or {})})


class QueryClient:
    """The gateway's end."""

    def __init__(self, bus: Bus) -> None:
        socket = bus.sockets.open(zmq.DEALER, immediate=True)
        socket.connect(bus.endpoint(LINK))
        self._socket = awaitable(socket)

    async def ask(self, request: bytes, additions: dict[str, Any]) -> bytes:
        token = secrets.token_bytes(8)  # tells this reply from a late one to an earlier query
        try:
            async with asyncio.timeout(PATIENCE):
                await self._socket.send_multipart([token, request, codec.encode(additions)])
                while True:
                    answered, reply = await self._socket.recv_multipart()
                    if answered == token:
                        return reply
        except TimeoutError:
            raise QueryError("not_ready", "the learner did not answer; ask again") from None


class QueryServer:
    """The learner's end."""

    def __init__(self, bus: Bus) -> None:
        self._socket = awaitable(bus.sockets.bind(zmq.ROUTER, bus.endpoint(LINK), "learner"))

    async def serve(
        self, answer: Callable[[Query], dict[str, Any]], catch_up: Callable[[], None]
    ) -> None:
        while True:
            gateway, token, request, additions = await self._socket.recv_multipart()
            catch_up()  # the client may be asking about a track that we have not yet heard of
            reply = _reply(answer, request, msgspec.msgpack.decode(additions))
            await self._socket.send_multipart([gateway, token, reply])
            await asyncio.sleep(0)


def _reply(
    answer: Callable[[Query], dict[str, Any]], request: bytes, additions: dict[str, Any]
) -> bytes:
    try:
        return success(additions | answer(decode_query(request)))
    except QueryError as error:
        return failure(error, additions)
    except Exception:  # a query changes nothing, so its failure need not restart the learner
        structlog.get_logger(part="learner").exception("a query failed")
        return failure(QueryError("internal", "the query failed; see the service's log"))
