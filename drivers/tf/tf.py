"""ROS's tree of frames, from a bag or a live stream, and the chains of edges through it."""

import math
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from trodden.drivers.tf.transform import Transform

HISTORY = 20.0  # s of each moving edge that are kept, for scans that were recorded late
MAX_SAMPLES = 20_000  # per edge, however they are stamped
MAX_EDGES = 2000  # any further ones are ignored
MAX_GAP = 1.5  # s; over a longer one, a robot that moved could have gone any way
MAX_OVERHANG = 0.1  # s for which a sample holds where there is none to interpolate towards
CLOCK_STEP = 5.0  # s; a stamp that goes back further is a new clock, not a late message
STILL_TOLERANCE = 1e-3  # m, and in each part of the quaternion
MAX_BLEND = 0.25  # likewise; a larger correction stays a jump, or it would pass for motion

_stamp = itemgetter(0)


class StampedTransform(NamedTuple):
    t: float
    parent: str
    child: str
    transform: Transform | None  # None if it is not a valid one


def frame_name(name: str) -> str:
    return name.strip().lstrip("/")


def is_odometry(frame: str) -> bool:
    """True of `odom`, `odom_combined`, `robot1/odom` and the like."""
    return "odom" in frame.rpartition("/")[2].split("_")


def is_map(frame: str) -> bool:
    return frame.rpartition("/")[2] == "map"


def is_ground(frame: str) -> bool:
    return is_map(frame) or is_odometry(frame)


@dataclass(eq=False)
class Edge:
    """One frame's place in its parent, over the last few seconds."""

    parent: str
    child: str
    first: Transform | None  # the first valid one
    static: bool  # from tf_static: its stamps mean nothing
    moves: bool = False
    samples: list[tuple[float, Transform | None]] = field(default_factory=list)

    def add(self, t: float, transform: Transform | None) -> None:
        self.first = self.first or transform
        if self.static or self.steps_back(t):
            self.samples.clear()
        insort(self.samples, (t, transform), key=_stamp)
        # The newest of the old ones stays, to bridge a long gap.
        old = bisect_left(self.samples, t - HISTORY, key=_stamp) - 1
        del self.samples[: max(0, old, len(self.samples) - MAX_SAMPLES)]

    def steps_back(self, t: float) -> bool:
        return bool(self.samples) and t < self.samples[-1][0] - CLOCK_STEP

    def is_live_at(self, t: float) -> bool:
        return not self.static and self.has_reached(t - MAX_GAP)

    def has_reached(self, t: float) -> bool:
        return self.static or (bool(self.samples) and self.samples[-1][0] >= t)

    def at(self, t: float) -> Transform | None:
        if self.static or not self.moves:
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
        # A localiser dates its corrections ahead, so the first reaches further back.
        if t1 - t <= min(MAX_GAP if corrects and not index else MAX_OVERHANG, t - t0):
            return after
        # A localiser's correction to odometry stands until the next one, however late that is.
        return before if t - t0 <= MAX_OVERHANG or corrects else None


class Chain:
    """The edges from a common ancestor down to one frame, and down to the one it is placed in."""

    def __init__(self, to_child: list[Edge], to_frame: list[Edge]) -> None:
        self._to_child, self._to_frame = to_child, to_frame
        self.edges = to_child + to_frame
        self.moving = [edge for edge in self.edges if edge.moves]

    def has_reached(self, t: float) -> bool:
        return all(edge.has_reached(t) for edge in self.moving)

    def at(self, t: float) -> Transform | None:
        return self._compose(lambda edge: edge.at(t))

    def first(self) -> Transform | None:
        """With each edge as it began: good for which way up a frame is, at any time."""
        return self._compose(lambda edge: edge.first)

    def _compose(self, value: Callable[[Edge], Transform | None]) -> Transform | None:
        child, frame = (_product(map(value, x)) for x in (self._to_child, self._to_frame))
        return frame.inverse().then(child) if child and frame else None


class Tree:
    """Which frame hangs from which.

    As in tf2, a frame takes the parent that it was given last, and an edge is static or not as
    its last sample was. Where two live parents keep taking turns, tf2 would flip between them;
    here the frame takes the one that places it.
    """

    def __init__(self, edges: Iterable[Edge] = ()) -> None:
        self.edges: dict[tuple[str, str], Edge] = {}  # by parent and child
        self.revision = 0  # counts the changes to its shape
        self._above: dict[str, list[Edge]] = {}  # by child; only those in force
        self._chains: dict[tuple[str, str], Chain] = {}
        for edge in edges:
            self.attach(edge)

    def attach(self, edge: Edge) -> None:
        if len(self.edges) < MAX_EDGES:
            self.edges[edge.parent, edge.child] = edge
            self._hang(edge.child, [*self._above.get(edge.child, []), edge])

    def add(self, sample: StampedTransform, static: bool = False) -> None:
        """An edge that is not known yet is taken to move, unless it is static."""
        key = sample.parent, sample.child
        if key not in self.edges:
            self.attach(Edge(*key, sample.transform, static, moves=not static))
        if not (edge := self.edges.get(key)):
            return
        if edge not in self._above[edge.child] or self.would_replace(sample, static):
            rivals = self._rivals(sample, static)
            if edge.static != static:
                edge.static, edge.moves, edge.samples = static, edge.moves or not static, []
            self._hang(edge.child, [*rivals, edge])
        edge.add(sample.t, sample.transform)

    def would_replace(self, sample: StampedTransform, static: bool) -> bool:
        """Whether `sample` ends an edge that is in force: one of another parent or kind."""
        above = self._above.get(sample.child, ())
        if len(above) == 1 and above[0].parent == sample.parent:  # as it nearly always is
            return above[0].static != static
        return any(
            x.static != static
            if x.parent == sample.parent
            else x not in self._rivals(sample, static)
            for x in above
        )

    def parents(self, frame: str) -> list[str]:
        return [edge.parent for edge in self._above.get(frame, [])]

    def ancestry(self, frames: Iterable[str]) -> list[Edge]:
        """Every edge above `frames`, through all their parents."""
        edges, seen = [], list(dict.fromkeys(frames))
        for frame in seen:
            edges += (above := self._above.get(frame, []))
            seen += [edge.parent for edge in above if edge.parent not in seen]
        return edges

    def ascent(self, frame: str) -> list[Edge]:
        """The edges from `frame` up to its root."""
        edges, seen = [], {frame}
        while options := [x for x in self._above.get(frame, []) if x.parent not in seen]:
            edges.append(max(options, key=self._merit) if options[1:] else options[0])
            seen.add(frame := edges[-1].parent)
        return edges

    def lineage(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        return [frame, *(edge.parent for edge in self.ascent(frame))]

    def chain(self, frame: str, child: str) -> Chain | None:
        """What places `child` in `frame`, or None if the two are not connected."""
        if (frame, child) not in self._chains:
            if self.lineage(child)[-1] != self.lineage(frame)[-1]:
                return None
            to_child, to_frame = self.ascent(child)[::-1], self.ascent(frame)[::-1]
            shared = set(to_child) & set(to_frame)
            self._chains[frame, child] = Chain(
                [x for x in to_child if x not in shared], [x for x in to_frame if x not in shared]
            )
        return self._chains[frame, child]

    def ground_frames(self, frame: str) -> list[str]:
        """The maps that `frame` can be placed in, then the odometry frames. The best is first."""
        lineage = self.lineage(frame)
        maps = sorted({name for key in self.edges for name in key if is_map(name)})
        maps.sort(key=lambda name: name != "map")
        connected = [name for name in maps if self.lineage(name)[-1] == lineage[-1]]
        return connected + [name for name in reversed(lineage) if is_odometry(name)]

    def _hang(self, child: str, edges: list[Edge]) -> None:
        self._above[child] = edges
        self._chains.clear()
        self.revision += 1

    def _rivals(self, sample: StampedTransform, static: bool) -> list[Edge]:
        """The live edges from other parents that are being sent alongside that of `sample`."""
        edge = self.edges.get((sample.parent, sample.child))
        if static or not (edge and edge.is_live_at(sample.t)):
            return []
        return [x for x in self._above[sample.child] if x is not edge and x.is_live_at(sample.t)]

    def _merit(self, edge: Edge) -> tuple[bool, bool, bool]:
        """Whether the way up from `edge` moves, and whether it reaches the ground, and a map."""
        edges, frames = [edge], {edge.child}
        for step in edges:
            if step.parent not in frames:
                frames.add(step.parent)
                edges += self._above.get(step.parent, [])
        moves = any(step.moves for step in edges)
        return moves, any(map(is_ground, frames)), any(map(is_map, frames))


def _product(parts: Iterable[Transform | None]) -> Transform | None:
    whole = Transform()
    for part in parts:
        if part is None:
            return None
        whole = whole.then(part)
    return whole
