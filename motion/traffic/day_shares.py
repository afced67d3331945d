"""How an amount is divided between the days of the week, in a byte for each.

Seven more numbers beside each one would make a model several times as large. A day's share is in
proportion to the square of its byte, so equal days are exact, a typical one is true to 0.5%, and a
mere glimpse is still told from nothing.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints
from trodden.motion.traffic.hours import DAY_BINS, NO_DAY, WEEK

Shares: TypeAlias = NDArray[np.uint8]  # the last axis runs from Monday to NO_DAY

LARGEST = 255


def shares_of(by_day: NDArray[Any]) -> Shares:
    return _shares_of(np.array(by_day, float, order="C").reshape(-1, DAY_BINS)).reshape(
        by_day.shape
    )


def divided(amounts: NDArray[Any], shares: Shares) -> Floats:
    """The amounts with a further axis, of days."""
    rows = np.array(shares, order="C").reshape(-1, DAY_BINS)
    return _divided(np.array(amounts, float, order="C").ravel(), rows).reshape(shares.shape)


@kernel
def _shares_of(by_day: Floats) -> Shares:
    shares = np.zeros(by_day.shape, np.uint8)
    for row in range(len(by_day)):
        most = 0.0
        for day in range(DAY_BINS):
            most = max(most, by_day[row, day])
        for day in range(DAY_BINS if most > 0 else 0):
            if by_day[row, day] > 0:
                shares[row, day] = max(np.rint(LARGEST * np.sqrt(by_day[row, day] / most)), 1.0)
    return shares


@kernel
def _divided(amounts: Floats, shares: Shares) -> Floats:
    by_day = np.zeros(shares.shape)
    for row, amount in enumerate(amounts):
        if amount:
            total = 0.0
            for day in range(DAY_BINS):
                total += float(shares[row, day]) ** 2
            for day in range(DAY_BINS):
                by_day[row, day] = float(shares[row, day]) ** 2 * (amount / max(total, 1.0))
    return by_day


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
