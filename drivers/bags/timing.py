"""The clock that one stream in a bag keeps."""

import math
from functools import cached_property

import numpy as np

from trodden.drivers.recordings.recording import CLOCK_CHECK_SCANS, MAX_SCANS_PER_STAMP

MAX_LAGS = 256  # kept of each stream, spread evenly over it
OTHER_CLOCK = 3.0  # s; more than a localiser dates ahead, or a driver lags
COARSEST = 0.5  # s between distinct stamps; if they come faster, messages only share them


class Timing:
    """A stream's stamps, against the times at which they were recorded. `add` them all first."""

    def __init__(self) -> None:
        self.count = self.zeros = 0  # of messages, and of those with no stamp
        self.shift = 0.0  # s that bring it onto the first scanner's clock
        self.stamps: list[float] = []  # the first ones
        self._recorded: list[float] = []  # of the same messages
        self._end, self._latest, self._ticks = 0.0, math.nan, 0
        self._lags: list[float] = []
        self._stride = 1

    def add(self, stamp: float, recorded: float) -> None:
        if self.count < CLOCK_CHECK_SCANS:
            self.stamps.append(stamp)
            self._recorded.append(recorded)
        if stamp and (self.count - self.zeros) % self._stride == 0:
            self._lags.append(recorded - stamp)
            if len(self._lags) == MAX_LAGS:
                self._lags, self._stride = self._lags[::2], 2 * self._stride
        self.count, self.zeros = self.count + 1, self.zeros + (not stamp)
        self._ticks += bool(stamp) and stamp != self._latest
        self._end, self._latest = recorded, stamp

    @cached_property
    def unstamped(self) -> bool:
        """Whether its stamps are too few to tell its messages apart."""
        coarse = self._ticks <= 1 or self._end - self._recorded[0] > COARSEST * self._ticks
        return coarse and self.count > MAX_SCANS_PER_STAMP * self._ticks

    @property
    def first_times(self) -> list[float]:
        return [self.time(*pair) for pair in zip(self.stamps, self._recorded, strict=True)]

    @cached_property
    def period(self) -> float:
        steps = np.diff(np.unique(self.first_times))
        return float(np.median(steps)) if len(steps) else 0.0

    def time(self, stamp: float, recorded: float) -> float:
        return (stamp if stamp and not self.unstamped else recorded - self._lag[1]) + self.shift

    def follow(self, other: "Timing") -> None:
        """Shift onto the clock of `other`, if the times of recording show that it is another."""
        (low, lag, high), (other_low, other_lag, other_high) = self._lag, other._lag
        apart = max(low - other_high, other_low - high) > OTHER_CLOCK
        # Messages that were only recorded late line up better by their stamps.
        if apart and self._overlap(other, 0.0) > self._overlap(other, lag - other_lag):
            # A short lag is a real delay, on the recorder's own clock.
            self.shift = lag * (abs(lag) > OTHER_CLOCK) - other_lag * (abs(other_lag) > OTHER_CLOCK)

    @cached_property
    def _lag(self) -> list[float]:
        """From stamp to recording: low, usual and high."""
        lags = [0.0] if self.unstamped else self._lags
        return [float(lag) for lag in np.percentile(lags, [10, 50, 90], method="nearest")]

    def _overlap(self, other: "Timing", earlier: float) -> float:
        start = max(self._recorded[0] - earlier, other._recorded[0])
        return min(self._end - earlier, other._end) - start
