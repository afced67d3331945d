"""What is kept for each scanner."""

import math

import numpy as np

from trodden.motion.detection.detector import Detector
from trodden.motion.detection.network import DetectorWeights
from trodden.motion.odometry.odometry import QUORUM
from trodden.motion.records import Floats
from trodden.motion.scans.background import Background
from trodden.motion.scans.beams import RawScan
from trodden.motion.scans.body import BodyGrid
from trodden.motion.scans.faults import FaultDetector
from trodden.motion.scans.lull import Lull
from trodden.motion.scans.sweep import Sweep
from trodden.motion.tracking.testimony import MOST_SCANNERS
from trodden.motion.tracking.witness import MISSED_BY_CLOUD, Witness

PROCESSING_PERIOD = 0.075  # s; scans are read, matched and searched no more often than this
REPEAT_PERIOD = 0.4  # s; the same, for scans that repeat the last or show nothing new


class FrontEnd:
    def __init__(self, number: int, weights: DetectorWeights) -> None:
        self.bit = 1 << number % MOST_SCANNERS
        self.faults, self.body, self.background = FaultDetector(), BodyGrid(), Background()
        self.detector, self.lull = Detector(weights), Lull()
        self.witness = Witness(number, MISSED_BY_CLOUD)  # for a cloud, which brings its own people
        self.sweep: Sweep | None = None  # the latest that was processed, while the scans are sound
        self.foreground: Floats = np.zeros(0)  # the score of each of its returns
        self._processed_at = self._read_at = -math.inf
        self.is_idle = False  # whether its lull explained the last scan that was read
        self._backwards = 0.0  # evidence that the last beam is measured first

    def in_true_order(self, raw: RawScan) -> RawScan:
        """Many spinning scanners, RPLIDARs among them, turn against their stated beam times."""
        return raw.reversed_in_time() if self._backwards > QUORUM else raw

    def weigh_order(self, gain: float) -> None:
        """`gain` is how much better the latest scan would fit in the other order."""
        self._backwards += -gain if self._backwards > QUORUM else gain
        self._backwards = min(max(self._backwards, -4 * QUORUM), 6 * QUORUM)

    def is_due(self, t: float) -> bool:
        """Whether a scan is to be read at all."""
        return t - self._read_at >= PROCESSING_PERIOD

    def process(self, t: float, ranges: Floats, is_still: bool) -> float | None:
        """If a scan that was read is also to be searched, the time since the last that was."""
        since = t - self._processed_at
        if since < REPEAT_PERIOD and self._processed_at >= self.faults.changed_at:
            return None
        self._read_at = t
        self.is_idle = self.sweep is not None and is_still and self.lull.explains(ranges)
        if since < REPEAT_PERIOD and self.sweep and self.is_idle:
            # The background keeps its pace, or whoever came next would stand out less against it.
            self.background.remember(self.sweep._replace(t=t), np.zeros(len(ranges), bool))
            return None
        self._processed_at = t
        return since

    def forget_scene(self) -> None:
        self.background.clear()
        self.detector.clear()
        self.lull.end()

    def distrust(self) -> None:
        """The last scan no longer says what is in view."""
        self.sweep, self._processed_at, self._read_at = None, -math.inf, -math.inf
        self.is_idle = False
