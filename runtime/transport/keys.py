"""CURVE keys, in ZeroMQ's certificate files."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import zmq.auth

from trodden.runtime.errors import TroddenError

KEY_LENGTH = 40  # characters of Z85


class KeyPair(NamedTuple):
    public: bytes
    secret: bytes


class KeyList:
    """The clients that may connect. The service's own key is one, for `trodden status`."""

    def __init__(self, own: bytes, paths: Iterable[str]) -> None:
        self._allowed = {own} | {read_public_key(Path(path)) for path in paths}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._allowed


def read_public_key(path: Path) -> bytes:
    return _read(path)[0]


def read_key_pair(path: Path) -> KeyPair:
    public, secret = _read(path)
    if secret is None:
        raise TroddenError(f"{path} holds no secret key; name the .key_secret file")
    return KeyPair(public, secret)


def _read(path: Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = zmq.auth.load_certificate(path)
        if len(public) != KEY_LENGTH or len(secret or public) != KEY_LENGTH:
            raise ValueError("a key has the wrong length")
    except (OSError, ValueError, IndexError) as error:
        raise TroddenError(
            f"cannot read a key from {path} ({error}); name a file made by `trodden keygen`"
        ) from None
    return public, secret
