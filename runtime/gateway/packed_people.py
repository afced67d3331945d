"""The people of a `tracks` message as msgpack, without a Python object for each number.

Every person packs to the same length. So one is packed in the ordinary way, with a mark in each
field, and the bytes of the real rows are gathered to where the marks went.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.msgpack import encode
from numpy.typing import NDArray

from trodden.motion.records import ESTIMATE, Estimate, Floats, Ints

WORD = 8  # bytes of each number
MARK = 0x4041424344454600  # plus the word's index; as int or float, it packs to a whole word
SEEN_MARK = 0x7F  # the largest integer that packs to one byte


def packed_people(rows: NDArray[Estimate]) -> Raw:
    constants, order = _plan(len(rows))
    return Raw(np.frombuffer(constants + rows.tobytes(), np.uint8).take(order).tobytes())


@lru_cache(maxsize=8)
def _plan(count: int) -> tuple[bytes, Ints]:
    """Bytes to put before so many rows, and which of them all to take, in order."""
    header = encode([None] * count).removesuffix(encode(None) * count)
    constants = header + _MARKED
    rows = len(constants) + ESTIMATE.itemsize * np.arange(count)[:, None]
    people = np.where(_SOURCES < 0, len(header) + np.arange(len(_MARKED)), rows + _SOURCES)
    return constants, np.append(np.arange(len(header)), people)


def _person(row: Estimate) -> dict[str, Any]:
    return _belief(row["mean"], row["covariance"]) | {
        "id": int(row["id"]),
        "seen": SEEN_MARK,
        "confidence": float(row["confidence"]),
        "prediction": _belief(row["predicted_mean"], row["predicted_covariance"]),
    }


def _belief(mean: Floats, covariance: Floats) -> dict[str, Any]:
    x, y, vx, vy = mean.tolist()
    return {"x": x, "y": y, "vx": vx, "vy": vy, "covariance": covariance.tolist()}


def _marked_person() -> tuple[bytes, Ints]:
    """Packed; and for each of its bytes, the byte of a row that goes there, or -1."""
    marks = MARK + np.arange(ESTIMATE.itemsize // WORD, dtype="<i8")
    packed = encode(_person(marks.view(ESTIMATE)[0]))
    sources = np.full(len(packed), -1)
    sources[packed.index(SEEN_MARK)] = dict(ESTIMATE.fields or {})["seen"][1]
    for word, mark in enumerate(marks.tolist()):
        if (start := packed.find(mark.to_bytes(WORD, "big"))) >= 0:  # a row is little-endian
            sources[start : start + WORD] = word * WORD + np.arange(WORD)[::-1]
    return packed, sources


_MARKED, _SOURCES = _marked_person()
