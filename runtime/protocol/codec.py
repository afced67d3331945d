"""Messages between actors as msgpack. An array travels as [name of its dtype, shape, bytes]."""

from functools import cache
from typing import Any

import msgspec
import numpy as np

from trodden.motion.records import CLUSTER, ESTIMATE, POSITION
from trodden.runtime.protocol.messages import Message

DTYPES: dict[str, np.dtype[Any]] = {
    "float": np.dtype("<f8"),
    "int": np.dtype("<i8"),
    "byte": np.dtype("u1"),
    "position": POSITION,
    "estimate": ESTIMATE,
    "cluster": CLUSTER,
}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _NAMES[value.dtype], value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))


def _unpack_array(_: type, packed: Any) -> Any:
    name, shape, data = packed
    # Writable, because numba would compile every kernel again for a read-only array.
    return np.frombuffer(bytearray(data), DTYPES[name]).reshape(shape)


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def decode(kind: type[Message], payload: bytes | memoryview) -> Message:
    return _decoder(kind).decode(payload)


@cache
def _decoder(kind: type[Message]) -> msgspec.msgpack.Decoder[Message]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack_array)
