"""How an amount is divided between the days of the week, in a byte for each.

Seven more numbers beside each one would make a model several times as large. A day's share is in
proportion to the square of its byte, so equal days are exact, a typical one is true to 0.5%, and a
mere glimpse is still told from nothing.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Floats, Ints
from trodden.motion.traffic.hours import NO_DAY, WEEK

Shares: TypeAlias = NDArray[np.uint8]  # the last axis runs from Monday to NO_DAY

LARGEST = 255


def shares_of(by_day: NDArray[Any]) -> Shares:
    most = by_day.max(axis=-1, keepdims=True)
    levels = LARGEST * np.sqrt(by_day / np.where(most > 0, most, 1))
    return np.asarray(np.maximum(np.rint(levels), by_day > 0).astype(np.uint8))


def divided(amounts: NDArray[Any], shares: Shares) -> Floats:
    """The amounts with a further axis, of days."""
    squares = np.square(shares, dtype=float)
    squares *= (amounts / np.maximum(squares.sum(axis=-1), 1))[..., None]
    return squares


def days_later(by_day: NDArray[Any], days: Ints) -> NDArray[Any]:
    """What was on Monday goes to that many `days` later. They broadcast against the other axes."""
    sources = (np.arange(WEEK) - days[..., None]) % WEEK
    moved = np.take_along_axis(by_day, np.broadcast_to(sources, (*by_day.shape[:-1], WEEK)), -1)
    return np.concatenate([moved, by_day[..., NO_DAY:]], axis=-1)


def as_words(shares: Shares) -> Ints:
    """Each set of bytes as one integer, with Monday's the most significant."""
    return np.ascontiguousarray(shares).view(">i8")[..., 0].astype(np.int64)


def from_words(words: Ints) -> Shares:
    return np.ascontiguousarray(words, ">i8")[..., None].view(np.uint8)


def without_repeats(words: Ints) -> Ints:
    """Of (cell, hour). A 0 takes no room in a file, and most are like the last one watched."""
    return np.where(np.diff(with_repeats(words), prepend=0) == 0, 0, words)


def with_repeats(words: Ints) -> Ints:
    latest = np.maximum.accumulate((words != 0) * np.arange(words.shape[1]), axis=1)
    return np.take_along_axis(words, latest, axis=1)
