"""A bag's tree of frames, and the chain of links in it that places the scanner."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from trodden.drivers.recordings.transform import Transform

HISTORY = 20.0  # s of each moving link that are kept, for scans that were recorded late
MAX_SAMPLES = 20_000  # per link, however they are stamped
MAX_GAP = 1.5  # s; over a longer one, a robot that moved could have gone any way
MAX_OVERHANG = 0.1  # s for which a sample holds where there is none to interpolate towards
CLOCK_STEP = 5.0  # s; a stamp that goes back further is a new clock, not a late message
STILL_TOLERANCE = 1e-3  # m, and in each part of the quaternion
MAX_BLEND = 0.25  # likewise; a larger correction stays a jump, or it would pass for motion

_stamp = itemgetter(0)


class Sample(NamedTuple):
    t: float
    parent: str
    child: str
    transform: Transform | None  # None if it is not a valid one


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def frame_name(name: str) -> str:
    return name.strip().lstrip("/")


def is_odometry(frame: str) -> bool:
    """True of `odom`, `odom_combined`, `robot1/odom` and the like."""
    return "odom" in frame.rpartition("/")[2].split("_")


def samples_of(message: Any) -> Iterator[Sample]:
    for entry in message.transforms:
        v, q = entry.transform.translation, entry.transform.rotation
        norm, transform = math.hypot(q.x, q.y, q.z, q.w), None
        if norm > 0 and math.isfinite(norm + v.x + v.y + v.z):
            transform = Transform((v.x, v.y, v.z), (q.x / norm, q.y / norm, q.z / norm, q.w / norm))
        parent, child = frame_name(entry.header.frame_id), frame_name(entry.child_frame_id)
        yield Sample(seconds(entry.header.stamp), parent, child, transform)


@dataclass
class Edge:
    """One frame's place in its parent, over the last few seconds."""

    parent: str
    child: str
    first: Transform | None
    latched: bool  # from tf_static: its stamps mean nothing
    moves: bool = False
    samples: list[tuple[float, Transform | None]] = field(default_factory=list)

    def add(self, t: float, transform: Transform | None) -> None:
        if self.latched or self.steps_back(t):
            self.samples.clear()
        insort(self.samples, (t, transform), key=_stamp)
        # The newest of the old ones stays, to bridge a long gap.
        old = bisect_left(self.samples, t - HISTORY, key=_stamp) - 1
        del self.samples[: max(0, old, len(self.samples) - MAX_SAMPLES)]

    def steps_back(self, t: float) -> bool:
        return bool(self.samples) and t < self.samples[-1][0] - CLOCK_STEP

    def has_reached(self, t: float) -> bool:
        return self.latched or (bool(self.samples) and self.samples[-1][0] >= t)

    def at(self, t: float) -> Transform | None:
        if self.latched or not self.moves:
            return self.samples[-1][1] if self.samples else self.first
        index = bisect_left(self.samples, t, key=_stamp)
        t0, before = self.samples[index - 1] if index else (-math.inf, None)
        t1, after = self.samples[index] if index < len(self.samples) else (math.inf, None)
        corrects = is_odometry(self.child)
        if before and after:
            change = math.dist(before.shift + before.turn, after.shift + after.turn)
            if corrects and change > MAX_BLEND and t < t1:
                return before
            if t1 - t0 <= MAX_GAP or change < STILL_TOLERANCE:
                return before.towards(after, (t - t0) / (t1 - t0))
        if t1 - t <= min(MAX_OVERHANG, t - t0):
            return after
        # A localiser's correction to odometry stands until the next one, however late that is.
        return before if t - t0 <= MAX_OVERHANG or corrects else None


class Chain:
    """The links from a common ancestor down to the scanner, and down to the fixed frame."""

    def __init__(self, to_scanner: list[Edge], to_frame: list[Edge]) -> None:
        self._to_scanner, self._to_frame = to_scanner, to_frame
        self.moving = {(x.parent, x.child): x for x in to_scanner + to_frame if x.moves}

    def has_reached(self, t: float) -> bool:
        return all(link.has_reached(t) for link in self.moving.values())

    def at(self, t: float) -> Transform | None:
        scanner, frame = _compose(self._to_scanner, t), _compose(self._to_frame, t)
        return frame.inverse().then(scanner) if scanner and frame else None


class Tree:
    """Which frame hangs from which, and whether it ever moves."""

    def __init__(self) -> None:
        self.links: dict[str, Edge] = {}  # by child

    def survey(self, sample: Sample, latched: bool) -> None:
        link = self.links.get(sample.child)
        if link is None:
            self.links[sample.child] = Edge(sample.parent, sample.child, sample.transform, latched)
        elif link.parent == sample.parent:
            link.moves |= sample.transform != link.first
            link.latched &= latched

    def lineage(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        frames = {frame: None}
        while frame in self.links and self.links[frame].parent not in frames:
            frame = self.links[frame].parent
            frames[frame] = None
        return list(frames)

    def frames(self) -> list[str]:
        return sorted({*self.links, *(link.parent for link in self.links.values())})

    def chain(self, frame: str, scanner: str) -> Chain | None:
        """A chain with no samples yet, or None if the two frames are not connected."""
        above_scanner, above_frame = self.lineage(scanner), self.lineage(frame)
        if above_scanner[-1] != above_frame[-1]:
            return None
        shared = set(above_scanner) & set(above_frame)

        def descent(lineage: list[str]) -> list[Edge]:
            links = (self.links[name] for name in reversed(lineage) if name not in shared)
            return [Edge(x.parent, x.child, x.first, x.latched, x.moves) for x in links]

        return Chain(descent(above_scanner), descent(above_frame))


def _compose(links: list[Edge], t: float) -> Transform | None:
    whole = Transform()
    for link in links:
        if (part := link.at(t)) is None:
            return None
        whole = whole.then(part)
    return whole
