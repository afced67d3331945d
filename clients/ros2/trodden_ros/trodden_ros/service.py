"""The sockets to a Trodden service."""

import threading
from typing import Any

import msgpack
import zmq
import zmq.auth

Body = dict[str, Any]

QUERY_TIMEOUT = 3.0  # s


class Refusal(Exception):
    """The service gave no answer, for the reason in the message."""

    def __init__(self, message: str, reply: Body | None = None) -> None:
        super().__init__(message)
        self.reply = reply or {}


class Service:
    """Any thread may ask. Every socket waits for the service, and finds it again if it restarts."""

    def __init__(self, query: str, server_key: str, secret_key: str) -> None:
        self._query, self._context, self._own = query, zmq.Context(), threading.local()
        self._keys = {}
        if bool(server_key) != bool(secret_key):
            raise ValueError("server_key and secret_key must be set together")
        if server_key:
            public, secret = zmq.auth.load_certificate(secret_key)
            server, _ = zmq.auth.load_certificate(server_key)
            self._keys = {
                "curve_serverkey": server,
                "curve_publickey": public,
                "curve_secretkey": secret,
            }

    def connect(self, kind: int, endpoint: str, **options: Any) -> zmq.Socket:
        socket = self._context.socket(kind)
        for name, value in {"linger": 0, "ipv6": "[" in endpoint, **self._keys, **options}.items():
            setattr(socket, name, value)
        socket.connect(endpoint)
        return socket

    def ask(self, op: str, **fields: Any) -> Body:
        if not hasattr(self._own, "socket"):
            wait = int(1000 * QUERY_TIMEOUT)
            options = {"req_relaxed": 1, "req_correlate": 1, "sndtimeo": wait, "rcvtimeo": wait}
            self._own.socket = self.connect(zmq.REQ, self._query, immediate=1, **options)
        try:
            self._own.socket.send(msgpack.packb({"op": op, **fields}))
            reply = msgpack.unpackb(self._own.socket.recv())
        except zmq.Again:
            raise Refusal(
                f"no Trodden service answers at {self._query}; start it, "
                "or correct the bridge's parameter `query`"
            ) from None
        if not reply["ok"]:
            raise Refusal(reply["error"]["message"], reply)
        return reply
