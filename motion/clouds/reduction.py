"""Reduces one sensor's clouds to what the tracker needs: a virtual scan, and the people."""

import math
from typing import NamedTuple

import numpy as np

from trodden.motion.clouds.bodies import find_people, shipped_body_weights
from trodden.motion.clouds.floor import FloorFinder, StatedMount
from trodden.motion.clouds.relief import BEAMS, FURTHEST, ReliefMaker
from trodden.motion.detection.network import Singles
from trodden.motion.odometry.features import extract
from trodden.motion.odometry.odometry import LONGEST_COAST, Odometry
from trodden.motion.records import Floats
from trodden.motion.scans.beams import RawScan, clean
from trodden.motion.scans.sweep import deskew
from trodden.motion.se2 import SE2

STEP = math.tau / BEAMS
SURE = 1.0  # log-odds
NARROWEST_GAP = BEAMS // 12  # beams that never had a return, and so are outside the sensor's field


class Reduction(NamedTuple):
    """In a level frame beneath the sensor."""

    axes: Floats  # of that frame, as rows in the sensor's
    first: float  # rad; the direction of the first beam
    ranges: Singles
    people: Singles  # rows of x, y, sigma and log-odds
    delay: float  # s from the stamp to the moment that it shows
    turned_over: bool  # the earlier ones were levelled on something else than the floor


class CloudReducer:
    """A sweep must be straight before it is searched, and so before the tracker has placed it.

    So the sensor's motion is taken from an odometry of its own, where points have times.
    """

    def __init__(self) -> None:
        self._floor, self._reliefs = FloorFinder(self._shows_people), ReliefMaker()
        self._odometry, self._t = Odometry(), -math.inf
        self._has_echoed = np.zeros(BEAMS, bool)
        self._latest: tuple[bytes, Reduction] | None = None  # and some of the points that gave it

    def reduce(
        self, t: float, points: Singles, delays: Singles, stated: StatedMount | None = None
    ) -> Reduction:
        """`delays` are seconds from `t`, for every point or for none."""
        sample = points[::7].tobytes()
        if not self._latest or sample != self._latest[0]:
            reduction = self._reduce(t, points, delays, stated)
        else:
            reduction = self._latest[1]._replace(turned_over=False)
            if self._floor.is_exact(points):  # a still simulation must not pass for a frozen driver
                reduction = reduction._replace(ranges=_nudged(reduction.ranges))
        self._latest = sample, reduction
        return reduction

    def _shows_people(self, points: Singles, axes: Floats, height: float) -> bool:
        relief = self._reliefs.make(points, np.zeros(0, np.float32), axes, height, SE2())
        return bool((find_people(relief, shipped_body_weights())[:, 3] > SURE).any())

    def _reduce(
        self, t: float, points: Singles, delays: Singles, stated: StatedMount | None
    ) -> Reduction:
        axes, height = self._floor.find(points, stated)
        if self._floor.has_turned_over:
            self._odometry, self._has_echoed = Odometry(), np.zeros(BEAMS, bool)
        middle = float(delays.min() + delays.max()) / 2 if len(delays) else 0.0
        twist = self._predict(t + middle) if len(delays) else SE2()
        relief = self._reliefs.make(points, delays - np.float32(middle), axes, height, twist)
        people = find_people(relief, shipped_body_weights())
        first, ranges = self._in_field(relief.ranges)
        if len(delays):
            self._match(RawScan(t + middle, first, STEP, ranges.astype(np.float64)), people)
        return Reduction(axes, first, ranges, people, middle, self._floor.has_turned_over)

    def _in_field(self, ranges: Singles) -> tuple[float, Singles]:
        self._has_echoed |= ~np.isnan(ranges)
        beams = np.flatnonzero(self._has_echoed)
        gaps = np.diff(beams, prepend=beams[-1:] - BEAMS)
        if gaps.max(initial=0) < NARROWEST_GAP or len(beams) < 2:
            return -math.pi, ranges
        first = int(beams[gaps.argmax()])
        return first * STEP - math.pi, np.roll(ranges, -first)[: BEAMS + 1 - gaps.max()]

    def _predict(self, t: float) -> SE2:
        self._odometry.predict(t, None, jumped=False)
        _, _, velocity, turn_rate = self._odometry.pose_twist
        return SE2(velocity / self._odometry.pose.rotation, turn_rate)

    def _match(self, raw: RawScan, people: Singles) -> None:
        odometry, scan = self._odometry, clean(raw, (), FURTHEST)
        since, self._t = min(abs(raw.t - self._t), LONGEST_COAST), raw.t
        features = extract(scan, SE2(), np.zeros(len(scan.ranges), bool))
        places = (people[people[:, 3] > 0, :2] @ [1, 1j]).astype(np.complex128)
        odometry.refine(features, odometry.pose.position + places * odometry.pose.rotation)
        odometry.landmarks.compare(deskew(scan, raw.t, odometry.pose, 0j, 0.0), FURTHEST)
        odometry.remember(features, np.ones(len(scan.ranges), bool), since)


def _nudged(ranges: Singles) -> Singles:
    """With the last bit of each flipped."""
    return np.asarray(ranges.view(np.uint32) ^ np.isfinite(ranges), np.uint32).view(np.float32)
