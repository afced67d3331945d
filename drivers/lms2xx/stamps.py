"""Works out when each scan was measured, from when its bytes arrived.

The mirror keeps a steady beat, and adapters and schedulers can only make bytes late. So the
recent scan that came earliest against the beat is the best guide to where the beat lies.
"""

import math
from collections import deque

from trodden.drivers.lms2xx.scan_data import BITS_PER_BYTE, Variant, wire_time
from trodden.runtime.clock import Clock

MEMORY = 0.5  # s; short, so that a mirror a little off its nominal speed is followed
MIN_MEMORY = 3  # scans
USUAL_LATENESS = 0.025  # s; a USB adapter's 16 ms batch, and the gap between two scans
MISSED = 0.75  # a scan later than this share of a period follows one that was lost
MIN_SPACING = 0.8  # share of a period
TICK = 1e-4  # s; the least step between stamps, whatever happens
CLOCK_STEP = 1e-3  # s; a smaller change between the two clocks is noise
INDEX_MODULUS = 256


class Stamper:
    """Stamps the scans of one unbroken stream."""

    def __init__(self, variant: Variant, baud: int, clock: Clock) -> None:
        self._variant, self._baud, self._clock = variant, baud, clock
        self._period = variant.period(baud)
        self._phases: deque[float] = deque(maxlen=max(MIN_MEMORY, round(MEMORY / self._period)))
        self._phase, self._beat = math.inf, 0  # the earliest of those, and a count
        self._index: int | None = None
        self._last = -math.inf
        self._offset = -math.inf

    def stamp(
        self, arrival: float, size: int, scans_behind: int, bytes_behind: int, index: int | None
    ) -> float:
        """The Unix time of mid-sweep, for a frame of `size` bytes read at steady time `arrival`.

        What was read behind it, whole scans and then loose bytes, shows that it had been waiting.
        `index` is the scanner's count of telegrams, if it sends one.
        """
        waited = scans_behind * self._period + bytes_behind * BITS_PER_BYTE / self._baud
        latest = arrival - waited - wire_time(size, self._baud) - self._variant.delay
        self._beat += self._beats_by_index(index)
        self._beat += self._beats_missed(latest)
        self._phases.append(latest - self._beat * self._period)
        self._phase = min(self._phases)
        spaced = min(self._last + MIN_SPACING * self._period, arrival)
        self._last = max(self._on_the_beat(), spaced, self._last + TICK)
        return self._last + self._unix_offset()

    def _on_the_beat(self) -> float:
        return self._phase + self._beat * self._period

    def _beats_by_index(self, index: int | None) -> int:
        previous, self._index = self._index, index
        if index is None or previous is None:
            return 1
        return (index - previous) % INDEX_MODULUS or 1

    def _beats_missed(self, latest: float) -> int:
        lateness = latest - self._on_the_beat()
        if lateness <= USUAL_LATENESS:
            return 0
        return math.floor(lateness / self._period + 1 - MISSED)

    def _unix_offset(self) -> float:
        """Unix time less steady time. It changes only when the system's clock steps."""
        before, now, after = self._clock.steady(), self._clock.now(), self._clock.steady()
        if not now - after - CLOCK_STEP <= self._offset <= now - before + CLOCK_STEP:
            self._offset = now - (before + after) / 2
        return self._offset
