"""Binds ZeroMQ sockets: local unless CURVE guards them, and never over a live one."""

import fcntl
import ipaddress
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import zmq
from zmq.auth.thread import ThreadAuthenticator

from trodden.runtime.config import SecurityConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.transport.keys import KeyList, read_key_pair


class Sockets:
    """One process's ZeroMQ context, and the locks and keys that go with its sockets."""

    def __init__(self, security: SecurityConfig) -> None:
        self._keys = read_key_pair(Path(security.secret_key)) if security.secret_key else None
        allowed = KeyList(self._keys.public, security.allowed_keys) if self._keys else None
        self._held = ExitStack()
        self.context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self.context.setsockopt(zmq.LINGER, 0)
        self._held.callback(self.context.destroy)
        if allowed:
            # It starts before any socket and stops after them: without it CURVE admits anyone.
            authenticator = ThreadAuthenticator(self.context)
            authenticator.start()
            authenticator.configure_curve_callback(credentials_provider=allowed)
            self._held.callback(authenticator.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def open(self, kind: int, **options: Any) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = self._held.enter_context(self.context.socket(kind))
        for name, value in options.items():
            setattr(socket, name, value)
        return socket

    def bind(self, kind: int, endpoint: str, purpose: str, **options: Any) -> zmq.Socket[bytes]:
        """`purpose` names the socket in errors: by its configuration key, if it has one."""
        socket = self.open(kind, **options)
        endpoint = endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:")
        if endpoint.startswith("tcp://"):
            self._guard(socket, endpoint, purpose)
        try:
            if endpoint.startswith("ipc://") and not endpoint.startswith("ipc://@"):
                self._lock(Path(endpoint.removeprefix("ipc://") + ".lock"))
            socket.bind(endpoint)
        except (zmq.ZMQError, OSError) as error:
            raise _refusal(endpoint, purpose, error.errno or 0) from None
        return socket

    def _guard(self, socket: zmq.Socket[bytes], endpoint: str, purpose: str) -> None:
        socket.ipv6 = endpoint.startswith("tcp://[")
        if self._keys:
            socket.curve_publickey, socket.curve_secretkey = self._keys
            socket.curve_server = True
        elif not _is_loopback(endpoint):
            raise TroddenError(
                f"{purpose} = {endpoint!r} is open to other machines; use 127.0.0.1, or make keys "
                "with `trodden keygen` and set security.secret_key and security.allowed_keys"
            )

    def _lock(self, path: Path) -> None:
        """ZeroMQ lets a second bind take over a live ipc path, so a lock has to refuse it."""
        fcntl.flock(self._held.enter_context(path.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)


def _is_loopback(endpoint: str) -> bool:
    host = endpoint.removeprefix("tcp://").rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _refusal(endpoint: str, purpose: str, errno: int) -> TroddenError:
    if errno in (zmq.EADDRINUSE, zmq.EAGAIN):
        return TroddenError(
            f"{endpoint} ({purpose}) is in use, perhaps by another Trodden; "
            "stop that program, or configure another endpoint"
        )
    return TroddenError(
        f"cannot bind {endpoint} ({purpose}): {os.strerror(errno)}; correct the endpoint"
    )
