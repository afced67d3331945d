"""Joins each scan to the people who were tracked in it."""

import cmath
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from trodden.motion.records import Record, layout
from trodden.runtime.protocol.messages import Problem, Scan

Pose: TypeAlias = tuple[float, float, float]  # x, y, heading

MOST_WAITING = 256  # scans, or sets of tracks
LATELY = 1.0  # s


class Person(Record):  # type: ignore[misc]
    """As much of a track as the page shows."""


PERSON = layout(
    Person, [("id", "<i8"), ("mean", "<f8", (4,)), ("confidence", "<f8"), ("seen", "?")]
)


class Tracked(NamedTuple):
    t: float
    scanner: str
    scanner_pose: Pose
    people: NDArray[Person]


class Sighting(Struct, frozen=True, array_like=True):
    t: float
    scanner: str
    scanner_pose: Pose
    robot: Pose
    angle_min: float
    angle_step: float
    ranges: bytes  # float16, which halves an hour's journal and is true to 4 mm at 16 m
    people: bytes | None  # PERSON rows; None if the scan was not tracked
    problems: Sequence[Problem]


class Joiner:
    """A scan and its tracks may come in either order. `patience` is how long a scan waits."""

    def __init__(self, patience: float) -> None:
        self.problems: Sequence[Problem] = ()  # for the sightings that come out next
        self._patience = patience
        self._scans: deque[Scan] = deque()
        self._early: deque[Tracked] = deque(maxlen=MOST_WAITING)
        self._tracked_at: dict[str, float] = {}  # by scanner
        self._robot: Pose = (0.0, 0.0, 0.0)

    def hear_scan(self, scan: Scan) -> Iterator[Sighting]:
        while self._scans and (
            abs(scan.t - self._scans[0].t) >= self._patience or len(self._scans) >= MOST_WAITING
        ):
            yield from self._untracked(self._scans.popleft())
        if tracked := next((each for each in self._early if _are_paired(scan, each)), None):
            self._early = deque((e for e in self._early if e is not tracked), MOST_WAITING)
            yield self._tracked(scan, tracked)
        else:
            self._scans.append(scan)

    def hear_tracks(self, tracked: Tracked) -> Iterator[Sighting]:
        if scan := next((each for each in self._scans if _are_paired(each, tracked)), None):
            self._scans.remove(scan)
            yield self._tracked(scan, tracked)
        else:
            self._early.append(tracked)

    def finish(self) -> Iterator[Sighting]:
        while self._scans:
            yield from self._untracked(self._scans.popleft())

    def _tracked(self, scan: Scan, tracked: Tracked) -> Sighting:
        self._tracked_at[scan.scanner] = scan.t
        self._robot = _compose(tracked.scanner_pose, _inverse(scan.mount))
        return self._sighting(scan, tracked.scanner_pose, tracked.people.tobytes())

    def _untracked(self, scan: Scan) -> Iterator[Sighting]:
        """It lies where the robot last was. One that a sound tracker passed over is left out."""
        since = scan.t - self._tracked_at.get(scan.scanner, -np.inf)
        if self.problems or abs(since) > LATELY + self._patience:
            yield self._sighting(scan, _compose(self._robot, scan.mount), None)

    def _sighting(self, scan: Scan, pose: Pose, people: bytes | None) -> Sighting:
        with np.errstate(over="ignore"):
            ranges = np.frombuffer(scan.ranges, "<f4").astype("<f2").tobytes()
        beams = float(scan.angle_min), float(scan.angle_step), ranges
        return Sighting(
            float(scan.t), scan.scanner, pose, self._robot, *beams, people, self.problems
        )


def _are_paired(scan: Scan, tracked: Tracked) -> bool:
    return scan.t == tracked.t and scan.scanner == tracked.scanner


def _compose(first: Pose, second: Pose) -> Pose:
    place = complex(*first[:2]) + complex(*second[:2]) * cmath.rect(1, first[2])
    return place.real, place.imag, float(first[2] + second[2])


def _inverse(pose: Pose) -> Pose:
    place = -complex(*pose[:2]) * cmath.rect(1, -pose[2])
    return place.real, place.imag, -pose[2]
