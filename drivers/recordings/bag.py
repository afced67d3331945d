"""ROS bags: chooses the scans and the frame, then places each scan through tf."""

import heapq
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from trodden.drivers.recordings import tf
from trodden.drivers.recordings.containers import Topic
from trodden.drivers.recordings.recording import (
    CLOCK_CHECK_SCANS,
    BagOptions,
    Recording,
    usable_ranges,
)
from trodden.drivers.recordings.storage import LASER_SCAN, TF_MESSAGE, TYPES, Storage
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan

LOOK_AHEAD = 5.0  # s for which a scan waits for the transforms that follow it
MAX_WAITING = 1000  # scans, however they are stamped
MAX_TILT = math.radians(30)


class Stamped(NamedTuple):
    t: float
    scan: Any  # a LaserScan


class Bag(Recording):
    def __init__(self, path: Path, options: BagOptions) -> None:
        super().__init__(path)
        self._storage, self._offset = Storage(path, self.note), options.time_offset
        self._counts: Counter[str] = Counter()  # of scans, by topic
        self._stamps: defaultdict[str, list[float]] = defaultdict(list)  # of the first ones
        self._scanners: dict[str, str] = {}  # the frame of each scan topic
        self._trees: defaultdict[str, tf.Tree] = defaultdict(tf.Tree)  # by namespace
        self._survey()
        self._topic = self._choose_topic(options.topic)
        self.require_clock(self._stamps[self._topic])
        self._scanner = tf.frame_name(options.scanner_frame or self._scanners[self._topic])
        self._namespaces = self._choose_namespaces()
        self._tree = tf.Tree()
        for namespace in self._namespaces:
            self._tree.links |= self._trees[namespace].links
        self.frame = self._scanner if options.still else self._choose_frame(options.fixed_frame)
        self.own_frame |= options.still
        self.drifts = tf.is_odometry(self.frame)
        self.frame = self.frame or "laser"

    def sweeps(self) -> Iterator[tuple[Pose, Scan]]:
        chain = self._tree.chain(self.frame, self._scanner) or tf.Chain([], [])
        total, unplaced = self._counts[self._topic], 0
        for count, (t, scan) in enumerate(self._scans_in_step_with(chain), 1):
            sweep = _place(t, scan, chain)
            self.progress, unplaced = count / total, unplaced + (not sweep[0].valid)
            yield sweep
        if unplaced:
            self.note(
                f"{unplaced:,} of {total:,} scans are left out, as tf has no level pose in "
                f"`{self.frame}` at their stamps; --fixed-frame or --still may place them"
            )

    def _survey(self) -> None:
        """Read the whole bag once, since a localiser may start long after the scanner."""
        for stored in self._storage.messages(lambda topic: topic.type in TYPES):
            name = stored.topic.name
            if TYPES[stored.topic.type] == LASER_SCAN:
                self._counts[name] += 1
                stamps = self._stamps[name]
                if len(stamps) < CLOCK_CHECK_SCANS and (scan := self._storage.decode(stored)):
                    stamps.append(tf.seconds(scan.header.stamp))
                    self._scanners.setdefault(name, scan.header.frame_id)
            elif message := self._storage.decode(stored):
                for sample in tf.samples_of(message):
                    self._trees[_namespace(name)].survey(sample, name.endswith("tf_static"))

    def _choose_topic(self, asked: str | None) -> str:
        if not self._scanners:
            why = ", as it is cut off, damaged or no bag" if self.notes else ""
            raise TroddenError(f"{self.path} holds no LaserScan{why}; give a bag that does")
        found = [x for x in self._scanners if asked is None or x.strip("/") == asked.strip("/")]
        if len(found) == 1:
            return found[0]
        cause = "has several LaserScan topics" if found else f"has no LaserScan on {asked}"
        listing = ", ".join(f"{x} ({self._counts[x]:,} scans)" for x in sorted(self._scanners))
        raise TroddenError(f"{self.path} {cause}; choose with --topic from {listing}")

    def _choose_namespaces(self) -> list[str]:
        """Robots that share a bag may use the same frame names, each on its own tf topics."""
        own = [x for x in self._trees if f"/{self._topic.lstrip('/')}".startswith(x)]
        return sorted(own or self._trees)

    def _choose_frame(self, asked: str | None) -> str:
        lineage = self._tree.lineage(self._scanner)
        others = [x for x in self._tree.frames() if x not in lineage]
        connected = lineage + [x for x in others if self._tree.lineage(x)[-1] == lineage[-1]]
        if asked is not None:
            if tf.frame_name(asked) in connected:
                return tf.frame_name(asked)
            raise TroddenError(
                f"{self.path}: tf does not connect `{self._scanner}` to `{asked}`; choose "
                f"--fixed-frame from {', '.join(lineage)}, or give --scanner-frame"
            )
        if maps := [x for x in connected if x.rpartition("/")[2] == "map"]:
            return "map" if "map" in maps else maps[0]
        if odometry := [x for x in lineage if tf.is_odometry(x)]:
            self.note(f"it has no `map`, so it is placed in `{odometry[-1]}`; odometry drifts")
            return odometry[-1]
        if not any(self._tree.links[x].moves for x in lineage[:-1]):
            self.own_frame = True
            apart = set(others) - set(connected)
            hint = "; if tf calls it something else, give --scanner-frame" if apart else ""
            self.note(
                f"tf does not place `{self._scanner}` in `map` or `odom`, "
                f"so it is taken as still{hint}"
            )
        return lineage[-1]

    def _scans_in_step_with(self, chain: tf.Chain) -> Iterator[Stamped]:
        """Feed `chain` its transforms, and yield each scan once those around it are in."""
        streams = [self._storage.messages(self._is_scan)]
        if chain.moving:
            streams.append(self._storage.messages(self._is_tf))
        waiting: deque[Stamped] = deque()
        for stored in heapq.merge(*streams, key=attrgetter("time")):
            if not (message := self._storage.decode(stored)):
                continue
            if self._is_tf(stored.topic):
                for t, parent, child, transform in tf.samples_of(message):
                    if link := chain.moving.get((parent, child)):
                        while waiting and link.steps_back(t):
                            yield waiting.popleft()
                        link.add(t, transform)
            elif _has_beams(message):
                waiting.append(Stamped(tf.seconds(message.header.stamp) + self._offset, message))
            else:
                self.note("scans with no beams or no angles are skipped")
            while waiting and _is_due(waiting, chain):
                yield waiting.popleft()
        yield from waiting

    def _is_scan(self, topic: Topic) -> bool:
        return topic.name == self._topic and TYPES.get(topic.type) == LASER_SCAN

    def _is_tf(self, topic: Topic) -> bool:
        return TYPES.get(topic.type) == TF_MESSAGE and _namespace(topic.name) in self._namespaces


def _namespace(topic: str) -> str:
    return f"/{topic.lstrip('/')}".rpartition("/")[0] + "/"


def _has_beams(scan: Any) -> bool:
    step = scan.angle_increment
    return len(scan.ranges) > 0 and step != 0 and math.isfinite(scan.angle_min + step)


def _is_due(waiting: deque[Stamped], chain: tf.Chain) -> bool:
    first, last = waiting[0].t, waiting[-1].t
    return chain.has_reached(first) or abs(last - first) > LOOK_AHEAD or len(waiting) > MAX_WAITING


def _place(t: float, scan: Any, chain: tf.Chain) -> tuple[Pose, Scan]:
    pose, sense = Pose(t, 0.0, 0.0, 0.0, valid=False), 1.0
    if place := chain.at(t):
        forward, upright = place.rotate((1, 0, 0)), place.rotate((0, 0, 1))[2]
        if abs(upright) > math.cos(MAX_TILT):
            heading = math.atan2(forward[1], forward[0])
            pose = Pose(t, place.shift[0], place.shift[1], heading, fixed=not chain.moving)
            sense = math.copysign(1, upright)
    greatest = scan.range_max if scan.range_max > 0 else math.inf
    ranges = usable_ranges(scan.ranges, max(0, scan.range_min), greatest)
    return pose, Scan(t, sense * scan.angle_min, sense * scan.angle_increment, ranges)
