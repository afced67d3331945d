"""What the two clients share: where the service is, and how messages are packed."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Any, Self, TypeAlias

import msgpack
import zmq

from trodden.runtime.config import ClientsConfig, Config
from trodden.runtime.errors import TroddenError
from trodden.runtime.transport.keys import read_key_pair, read_public_key

Body: TypeAlias = dict[str, Any]

DEFAULTS = ClientsConfig()
LINK_TIMEOUT = 5.0  # s of silence after which a connection is made again


class ServiceError(TroddenError):
    """A refused query, or with the code `timeout` an unanswered one."""

    def __init__(self, code: str, message: str, reply: Body | None = None) -> None:
        super().__init__(message)
        self.code, self.reply = code, reply or {}


class Connection:
    """`secret_key` and `server_key` name key files, for a service that has `[security]`."""

    def __init__(
        self,
        query: str = DEFAULTS.query,
        publish: str = DEFAULTS.publish,
        *,
        timeout: float = 5.0,
        secret_key: str | Path | None = None,
        server_key: str | Path | None = None,
    ) -> None:
        if (secret_key is None) != (server_key is None):
            raise TroddenError("a client needs both secret_key and server_key, or neither")
        self.query_endpoint, self.publish_endpoint, self.timeout = query, publish, timeout
        self._keys = None
        if secret_key and server_key:
            self._keys = (*read_key_pair(Path(secret_key)), read_public_key(Path(server_key)))
        self._asker = self._connect(
            zmq.REQ,
            query,
            req_relaxed=True,  # with the next, this lets it survive an unanswered query
            req_correlate=True,
            heartbeat_ivl=int(1000 * LINK_TIMEOUT / 5),
            heartbeat_timeout=int(1000 * LINK_TIMEOUT),
            connect_timeout=int(1000 * LINK_TIMEOUT),
            handshake_ivl=int(1000 * LINK_TIMEOUT),
        )

    @classmethod
    def from_config(cls, config: Config, *, timeout: float = 5.0) -> Self:
        """A client on the service's own machine, with the service's own key."""
        endpoints = (config.clients.query, config.clients.publish)
        query, publish = (re.sub(r"//(\*|0\.0\.0\.0):", "//127.0.0.1:", e) for e in endpoints)
        key = config.security.secret_key
        return cls(query, publish, timeout=timeout, secret_key=key, server_key=key)

    def close(self) -> None:
        self._asker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, kind: int, endpoint: str, **options: Any) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        for name, value in (options | {"linger": 0, "ipv6": "[" in endpoint}).items():
            setattr(socket, name, value)
        if self._keys and endpoint.startswith("tcp://"):
            socket.curve_publickey, socket.curve_secretkey, socket.curve_serverkey = self._keys
        try:
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            socket.close()
            raise TroddenError(
                f"cannot connect to {endpoint!r}: {error.strerror}; write it as {DEFAULTS.query}"
            ) from None
        return socket


def pack_query(op: str, fields: Body) -> bytes:
    given = {name: value for name, value in fields.items() if value is not None}
    return bytes(msgpack.packb({"op": op, **given}, default=_plain))


def _plain(value: Any) -> object:
    """A duration in seconds, or NumPy's array or number as Python's."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.tolist()


def unpack_reply(payload: bytes) -> Body:
    reply: Body = msgpack.unpackb(payload)
    if not reply["ok"]:
        raise ServiceError(reply["error"]["code"], reply["error"]["message"], reply)
    return reply


def unpack_published(frames: list[bytes]) -> tuple[str, Body]:
    return frames[0].decode(), msgpack.unpackb(frames[1])


def silence(endpoint: str) -> ServiceError:
    return ServiceError(
        "timeout", f"nothing came from {endpoint}; check that the service runs there, and its keys"
    )
