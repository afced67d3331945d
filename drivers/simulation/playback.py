"""What an emulated scanner looks at: a scene or a recording, over and over."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from trodden.drivers.lms2xx.scan_data import Variant
from trodden.motion.records import Floats
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Message, Pose, Scan

LOOK_BACK = 15.0  # s of a recording kept behind the latest time asked for
MAX_GAP = 5.0  # s; a longer jump in a recording's time, either way, is played as a cut
CUT = 0.1  # s


class World(Protocol):
    """`t` is in seconds from the start of play. The stamps that come back are not used."""

    def pose(self, t: float) -> Pose: ...

    def scan(self, t: float) -> Scan: ...


@dataclass(frozen=True)
class Looped:
    world: World
    duration: float

    def pose(self, t: float) -> Pose:
        return self.world.pose(t % self.duration)

    def scan(self, t: float) -> Scan:
        return self.world.scan(t % self.duration)


class _Shot(NamedTuple):
    t: float
    pose: Pose
    scan: Scan


class RecordedWorld:
    """Shows the recorded scan nearest in time, and its pose. Only a few seconds are in memory."""

    def __init__(self, read: Callable[[], Iterable[Message]]) -> None:
        self._coming = _looped_shots(read)
        self._shots = deque([next(self._coming)])

    def pose(self, t: float) -> Pose:
        return self._nearest(t).pose

    def scan(self, t: float) -> Scan:
        return self._nearest(t).scan

    def _nearest(self, t: float) -> _Shot:
        while self._shots[-1].t < t:
            self._shots.append(next(self._coming))
            while self._shots[0].t < self._shots[-1].t - LOOK_BACK:
                self._shots.popleft()
        nearest = self._shots[-1]
        for shot in reversed(self._shots):
            if abs(shot.t - t) > abs(nearest.t - t):
                break
            nearest = shot
        return nearest


def _looped_shots(read: Callable[[], Iterable[Message]]) -> Iterator[_Shot]:
    """The first scanner's, on a clock that starts at zero and only runs forwards."""
    t = -CUT
    while True:
        pose, latest = Pose(0.0, 0.0, 0.0, 0.0, valid=False), -math.inf
        for message in read():
            if isinstance(message, Pose):
                pose = message
            elif not isinstance(message, Scan) or any(message.mount):
                continue
            elif not -MAX_GAP <= (gap := message.t - latest) <= 0:
                t += gap if 0 < gap <= MAX_GAP else CUT
                latest = message.t
                yield _Shot(t, pose, message)
        if latest == -math.inf:
            raise TroddenError("the recording holds no scans; give one that does")


def resample(scan: Scan, variant: Variant) -> Floats:
    """Give each beam the nearest one of `scan`, or NaN outside its field.

    Interpolating instead would invent returns between a leg and the wall behind it.
    """
    ranges = scan.distances
    step = abs(scan.angle_step)
    angles = variant.angle_min + variant.angle_step * np.arange(variant.beams)
    swept = (angles - scan.angle_min) * math.copysign(1.0, scan.angle_step)
    nearest = ((swept + step / 2) % math.tau // step).astype(np.int64)
    return np.append(ranges, np.nan)[np.minimum(nearest, len(ranges))]
