"""How late a scanner stamps its scans, from when they and the poses show the same turns.

Drivers that stamp a scan on arrival are common, and late by up to half a second.
"""

import math
from collections import deque

import numpy as np

CANDIDATES = np.arange(0.0, 0.61, 0.03)  # s
MEMORY = 60  # turns, each over about 0.2 s
EVIDENCE = 0.012  # rad² by which a latency must beat the present one; a turn gives half at most


class LatencyEstimator:
    def __init__(self) -> None:
        self.latency = 0.0
        self._samples: deque[tuple[float, float, float, float]] = deque(maxlen=16)
        self._costs = np.zeros(len(CANDIDATES))

    def add(self, t: float, by_scans: float, by_poses: float) -> None:
        """Two headings for the scan stamped `t`; the pose was read `latency` before that."""
        samples = self._samples
        if samples and not 0 <= t - samples[-1][0] < 0.5:
            samples.clear()
        if samples and t - samples[-1][0] < 0.15:
            return
        if samples:
            by_poses = samples[-1][3] + math.remainder(by_poses - samples[-1][3], math.tau)
        samples.append((t, by_scans, t - self.latency, by_poses))
        if (
            len(samples) > 6
            and abs(by_scans - samples[-7][1]) + abs(by_scans - samples[-4][1]) > 0.05
        ):
            self._weigh()

    def _weigh(self) -> None:
        """By a turn that is old enough for the poses to cover it at any latency."""
        times, by_scans, read_at, by_poses = np.array(self._samples).T
        last = times.searchsorted(read_at[-1], "right") - 1
        if last > 0 and times[last - 1] - CANDIDATES[-1] >= read_at[0]:
            span = np.interp(times[last - 1 : last + 1, None] - CANDIDATES, read_at, by_poses)
            errors = span[1] - span[0] - (by_scans[last] - by_scans[last - 1])
            self._costs += np.minimum(errors**2, EVIDENCE / 2) - self._costs / MEMORY
            best, present = self._costs.min(), np.interp(self.latency, CANDIDATES, self._costs)
            if present > 1.5 * best + EVIDENCE:
                self.latency = float(CANDIDATES[self._costs.argmin()])
