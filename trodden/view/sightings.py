"""Joins each scan to the people who were tracked in it."""

import cmath
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from trodden.motion.records import Record, layout
from trodden.runtime.protocol.messages import Problem, Scan

Pose: TypeAlias = tuple[float, float, float]  # x, y, heading

MOST_WAITING = 256  # scans, or sets of tracks
PATIENCE = 0.9  # s of later scans, for which one waits for its tracks
LATELY = 1.0  # s


class Sighted(Record):  # type: ignore[misc]
    """As much of a track as the page shows."""


PERSON = layout(
    Sighted, [("id", "<i8"), ("mean", "<f8", (4,)), ("confidence", "<f8"), ("seen", "?")]
)


class Tracked(NamedTuple):
    t: float
    scanner: str
    scanner_pose: Pose
    people: NDArray[Sighted]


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


@dataclass(eq=False)
class Waiting:
    scan: Scan
    problems: Sequence[Problem] = ()


class Joiner:
    """A scan and its tracks may come in either order, and other scans may come between them."""

    def __init__(self) -> None:
        self._waiting: deque[Waiting] = deque()
        self._early: deque[Tracked] = deque(maxlen=MOST_WAITING)
        self._tracked_at: dict[str, float] = {}  # by scanner
        self._robot: Pose = (0.0, 0.0, 0.0)

    def hear_scan(self, scan: Scan) -> Iterator[Sighting]:
        waiting = self._waiting
        while len(waiting) > 1 and (  # after a jump in time the tracker itself waits for one scan
            abs(scan.t - waiting[0].scan.t) > PATIENCE or len(waiting) > MOST_WAITING
        ):
            yield from self._untracked(waiting.popleft())
        waiting.append(Waiting(scan))
        if tracked := next((each for each in self._early if _are_paired(scan, each)), None):
            self._early = deque((e for e in self._early if e is not tracked), MOST_WAITING)
            yield from self.hear_tracks(tracked)

    def hear_problems(self, problems: Sequence[Problem]) -> None:
        """Those that the tracker has after the latest scan."""
        if self._waiting:
            self._waiting[-1].problems = problems

    def hear_tracks(self, tracked: Tracked) -> Iterator[Sighting]:
        if not any(_are_paired(each.scan, tracked) for each in self._waiting):
            self._early.append(tracked)
            return
        for each in [each for each in self._waiting if each.scan.scanner == tracked.scanner]:
            self._waiting.remove(each)
            if _are_paired(each.scan, tracked):
                self._tracked_at[tracked.scanner] = tracked.t
                self._robot = _compose(tracked.scanner_pose, _inverse(each.scan.mount))
                yield self._sighting(each, tracked.scanner_pose, tracked.people.tobytes())
                return
            if each.problems:
                yield from self._untracked(each)

    def finish(self) -> Iterator[Sighting]:
        while self._waiting:
            yield from self._untracked(self._waiting.popleft())

    def _untracked(self, waiting: Waiting) -> Iterator[Sighting]:
        """It lies where the robot last was. One that a sound tracker passed over is left out.

        So is a detector's message, which beside a scanner only feeds that one's tracks.
        """
        scan = waiting.scan
        since = scan.t - self._tracked_at.get(scan.scanner, -np.inf)
        if scan.ranges and (waiting.problems or abs(since) > LATELY):
            yield self._sighting(waiting, _compose(self._robot, scan.mount), None)

    def _sighting(self, waiting: Waiting, pose: Pose, people: bytes | None) -> Sighting:
        scan = waiting.scan
        with np.errstate(over="ignore"):
            ranges = np.frombuffer(scan.ranges, "<f4").astype("<f2").tobytes()
        beams = float(scan.angle_min), float(scan.angle_step), ranges
        return Sighting(
            float(scan.t), scan.scanner, pose, self._robot, *beams, people, waiting.problems
        )


def _are_paired(scan: Scan, tracked: Tracked) -> bool:
    return scan.t == tracked.t and scan.scanner == tracked.scanner


def _compose(first: Pose, second: Pose) -> Pose:
    place = complex(*first[:2]) + complex(*second[:2]) * cmath.rect(1, first[2])
    return place.real, place.imag, float(first[2] + second[2])


def _inverse(pose: Pose) -> Pose:
    place = -complex(*pose[:2]) * cmath.rect(1, -pose[2])
    return place.real, place.imag, -pose[2]
