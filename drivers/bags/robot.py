"""Works out the robot in a bag: its scanners, where they are mounted, and what gives its poses."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

from trodden.drivers.bags.inventory import ROBOT, Inventory, PoseStream, ScanStream
from trodden.drivers.bags.merged import is_cut_from, is_merged
from trodden.drivers.recordings.recording import BagOptions
from trodden.drivers.tf import tf
from trodden.drivers.tf.transform import UPSIDE_DOWN, Transform
from trodden.runtime.errors import TroddenError

SAME_PLACE = 0.005  # m, and in each part of the quaternion
WORLD_FRAMES = ("world", "camera_init")  # of clouds that SLAM has placed, besides map and odom
SLOWEST_CLOUDS = 0.7  # s apart; slower ones are a map's, and too few to follow anyone
LEAST_DENSITY = 2  # points of a 3D sensor, for each beam of the scanners beside it


class Robot:
    def __init__(
        self, path: Path, inventory: Inventory, options: BagOptions, note: Callable[[str], None]
    ) -> None:
        self._path, self._inventory, self._note = path, inventory, note
        self._left_out = ""  # why the last stream was that is no sensor's
        streams = self._on_topics(options.topics) + self._detectors(options.detections)
        if not streams:
            raise TroddenError(f"{path}: {self._left_out}; give a bag with a sensor's own clouds")
        first, *_ = streams
        self._namespaces = self._tf_namespaces(first)
        self.poses: dict[tuple[str, str], PoseStream] = {}  # by parent and child
        self.tree = tf.Tree()  # its edges hold no samples
        for stream in inventory.poses.values():
            if stream.source in self._namespaces:
                self._attach(stream)
        self.scanners = {stream: stream.frame for stream in streams}  # the tf frame of each
        if options.scanner_frame:
            self.scanners[first] = tf.frame_name(options.scanner_frame)
        self._attach_odometry(self.scanners[first])
        self._drop_later_echoes()
        if not options.topics:
            self._drop_cuts()
            self._drop_merged()
            self._drop_repeats()
            self._drop_unmounted_clouds(len(options.mounts))
        if options.for_calibration:
            self._mount(((0.0, 0.0, 0.0),) * len(self.scanners))
        elif options.mounts:
            self._mount(options.mounts)
        self._drop_unrelated(chosen=bool(options.topics))

    @property
    def origin(self) -> str:
        """The first scanner's frame; or the robot's, if a detector gives people in the map."""
        frame = next(iter(self.scanners.values()))
        is_on_robot = tf.is_ground(frame) and self.tree.chain(frame, base := self.base(frame))
        return base if is_on_robot else frame

    def base(self, scanner: str) -> str:
        """The frame that the poses move, on which mounts are measured."""
        edges = [
            edge
            for edge in self.tree.edges.values()
            if tf.is_ground(edge.parent) and not tf.is_ground(edge.child)
        ]
        ascent = self.tree.ascent(scanner)
        edges += [edge for edge in reversed(ascent) if edge.moves and not tf.is_ground(edge.child)]
        edges.sort(key=lambda edge: (edge not in ascent, "base" not in edge.child, not edge.moves))
        return edges[0].child if edges else ROBOT

    def name(self, stream: ScanStream) -> str:
        shared = sum(other.topic == stream.topic for other in self._inventory.scans.values()) > 1
        return f"{stream.topic}:{stream.frame}" if shared else stream.topic

    def _on_topics(self, topics: tuple[str, ...]) -> list[ScanStream]:
        streams = [x for x in self._inventory.scans.values() if x.kind != "detections"]
        streams.sort(key=lambda x: (x.topic.rpartition("/")[2] != "scan", x.topic, x.frame))
        # Of a lidar's several clouds, the largest are its whole sweeps.
        streams.sort(
            key=lambda x: x.returns / len(x.timing.stamps) if x.clouds else math.inf, reverse=True
        )
        # A frame that a stray message names is no scanner to lead with.
        most = max((stream.timing.count for stream in streams), default=0)
        streams.sort(key=lambda x: x.timing.count < most / 20)
        chosen = []
        for topic in dict.fromkeys(topic.strip("/") for topic in topics):
            if not (found := [x for x in streams if x.topic.strip("/") == topic]):
                listing = ", ".join(
                    f"{self.name(x)} ({x.timing.count:,} {x.kind})" for x in streams
                )
                raise TroddenError(
                    f"{self._path} has no LaserScan or point cloud on /{topic}; "
                    + (f"choose with --topic from {listing}" if listing else "leave out --topic")
                )
            chosen += found
        return chosen or [x for x in streams if not (x.clouds and self._is_no_sensor(x))]

    def _is_no_sensor(self, stream: ScanStream) -> bool:
        frame, cause = stream.frame, ""
        if tf.is_ground(frame) or frame in WORLD_FRAMES:
            cause = f"its clouds are in `{frame}`, and not in a sensor's frame"
        elif stream.timing.period > SLOWEST_CLOUDS or stream.timing.count < min(
            2, len(self._inventory.scans)
        ):
            cause = "its clouds are too far apart in time"
        elif stream.clouds[-1].is_flat:
            cause = "its clouds are flat, as a 2D scanner's are"
        elif self._is_as_sparse_as_scans(stream):
            cause = "its clouds have hardly more points than the scans, and may be made of them"
        if cause:
            self._left_out = f"{self.name(stream)} is left out, as {cause}"
            self._note(self._left_out)
        return bool(cause)

    def _is_as_sparse_as_scans(self, clouds: ScanStream) -> bool:
        """Several scanners that are merged into a cloud, or a tilted one, do not make it flat."""
        if not (scans := [x for x in self._inventory.scans.values() if x.latest]):
            return False
        parts = max(1.0, clouds.timing.count / max(x.timing.count for x in scans))  # of a sweep
        beams = sum(len(x.latest[-1].ranges) for x in scans)
        return parts * clouds.returns / len(clouds.timing.stamps) < LEAST_DENSITY * beams

    def _detectors(self, topics: tuple[str, ...]) -> list[ScanStream]:
        streams, chosen = [x for x in self._inventory.scans.values() if x.kind == "detections"], []
        for topic in dict.fromkeys(topic.strip("/") for topic in topics):
            if not (found := [x for x in streams if x.topic.strip("/") == topic]):
                others = ", ".join(sorted(self._inventory.detection_topics))
                raise TroddenError(
                    f"{self._path} has no PoseArray, Detection3DArray or People on /{topic}; "
                    + (f"choose --detections from {others}" if others else "leave out --detections")
                )
            chosen += sorted(found, key=lambda x: -x.timing.count)
        return chosen

    def _tf_namespaces(self, scans: ScanStream) -> set[str]:
        """Robots that share a bag may use the same frame names, each on its own tf topics."""
        every = {stream.source for stream in self._inventory.poses.values() if stream.is_tf}
        return {x for x in every if f"/{scans.topic.lstrip('/')}".startswith(x)} or every

    def _attach(self, stream: PoseStream) -> None:
        key = stream.edge.parent, stream.edge.child
        if key not in self.poses:
            self.poses[key] = stream
            self.tree.attach(stream.edge)

    def _attach_odometry(self, scanner: str) -> None:
        """One odometry topic stands in, where tf does not move the robot."""
        ascent, topic = self.tree.ascent(scanner), next(iter(self.scanners)).topic
        if any(edge.moves and tf.is_ground(edge.parent) for edge in ascent):
            return
        lineage = self.tree.lineage(scanner)
        streams = [stream for stream in self._inventory.poses.values() if not stream.is_tf]
        streams.sort(
            key=lambda x: (
                x.edge.child not in lineage,
                not f"/{topic.lstrip('/')}".startswith(x.source.rpartition("/")[0] + "/"),
                not x.source.endswith("/odom"),
                x.source,
            )
        )
        if streams and not any(edge.moves for edge in self.tree.ascent(streams[0].edge.child)):
            self._attach(streams[0])

    def _drop_later_echoes(self) -> None:
        """Of one sweep's echoes, the first has the most returns."""
        kept: list[ScanStream] = []
        for stream in sorted(self.scanners, key=lambda x: -x.returns / len(x.timing.stamps)):
            if not (first := next((x for x in kept if self._is_echo(stream, x)), None)):
                kept.append(stream)
                continue
            self._note(f"{stream.topic} holds several echoes; only `{first.frame}` is used")
            if self.tree.parents(self.scanners[stream]) and not self.tree.parents(first.frame):
                self.scanners[first] = self.scanners[stream]
        self.scanners = {x: frame for x, frame in self.scanners.items() if x in kept}

    def _is_echo(self, stream: ScanStream, other: ScanStream) -> bool:
        stamps = set(stream.timing.stamps)
        together = len(stamps.intersection(other.timing.stamps)) > len(stamps) / 2
        apart = self._between(stream, other) is not None and not self._coincide(stream, other)
        return stream.topic == other.topic and together and not apart

    def _drop_cuts(self) -> None:
        """A cloud shows more than any scan that was cut from it."""
        for cloud, scans in product(list(self.scanners), repeat=2):
            if not (cloud.clouds and scans.latest and scans in self.scanners):
                continue
            place = self._between(scans, cloud) or Transform()
            is_cut = (is_cut_from(scans.latest, x, place) for x in cloud.clouds)
            if self._coincide(scans, cloud) or any(is_cut):
                self._note(f"{self.name(scans)} is left out, as it is cut from {self.name(cloud)}")
                del self.scanners[scans]

    def _drop_merged(self) -> None:
        """The scanners themselves are the better source, for their own times and points of view."""
        for stream in [x for x in self.scanners if x.latest]:
            others = [x for x in self.scanners if x.latest and x is not stream]
            places = {x: self._between(stream, x) for x in others}
            if is_merged(stream.latest, [(x.latest, at) for x, at in places.items() if at]):
                self._note(f"{self.name(stream)} is left out, as it merges the other scanners")
                del self.scanners[stream]

    def _drop_repeats(self) -> None:
        kept: list[ScanStream] = []
        for stream in self.scanners:
            same = (x for x in kept if x.topic != stream.topic and self._coincide(stream, x))
            if stream.kind != "detections" and (first := next(same, None)):
                self._note(f"{stream.topic} is left out, as it is the scanner of {first.topic}")
            else:
                kept.append(stream)
        self.scanners = {stream: self.scanners[stream] for stream in kept}

    def _drop_unmounted_clouds(self, mounts: int) -> None:
        """Mounts for just the 2D scanners choose those."""
        others = {x: frame for x, frame in self.scanners.items() if not x.clouds}
        if mounts == len(others) and any(x.latest for x in others):
            for stream in [x for x in self.scanners if x.clouds]:
                self._note(f"{self.name(stream)} is left out, as it has no --mount")
            self.scanners = others

    def _mount(self, mounts: tuple[tuple[float, float, float], ...]) -> None:
        if len(mounts) != len(self.scanners):
            raise TroddenError(
                f"{self._path}: give --mount once for each of "
                f"{', '.join(map(self.name, self.scanners))}, or choose the scanners with --topic"
            )
        base = self.base(self.origin)
        for (stream, frame), mount in zip(list(self.scanners.items()), mounts, strict=True):
            place, chain = Transform.level(*mount), self.tree.chain(base, frame)
            if chain and (stated := chain.first()) and stated.upright < 0 and stream.latest:
                place = place.then(UPSIDE_DOWN)
            self.scanners[stream] = f"the scanner of {self.name(stream)}"
            self.tree.attach(tf.Edge(base, self.scanners[stream], place, static=True))

    def _drop_unrelated(self, chosen: bool) -> None:
        first, *others = self.scanners
        if not (unrelated := [x for x in others if not self._is_related(first, x)]):
            return
        cause = f"tf does not put {', '.join(map(self.name, unrelated))} on one robot with "
        cause += self.name(first)
        remedy = "give --topic and --mount for each scanner"
        related = {stream.topic for stream in self.scanners if stream not in unrelated}
        if any(x.topic not in related and (chosen or x.kind == "detections") for x in unrelated):
            raise TroddenError(f"{self._path}: {cause}; {remedy}")
        self._note(f"{cause}, so they are not used together; to use them all, {remedy}")
        self.scanners = {x: frame for x, frame in self.scanners.items() if x not in unrelated}

    def _is_related(self, first: ScanStream, other: ScanStream) -> bool:
        """A detector may give its people in any frame that tf reaches, such as the map."""
        if other.kind == "detections":
            return self.tree.chain(self.scanners[first], self.scanners[other]) is not None
        return self._between(first, other) is not None

    def _between(self, stream: ScanStream, other: ScanStream) -> Transform | None:
        """Where one scanner is from another, if they are on one robot."""
        chain = self.tree.chain(self.scanners[stream], self.scanners[other])
        if not chain or any(tf.is_ground(edge.parent) for edge in chain.moving):
            return None
        # Equal names on different tf topics are different frames.
        spaces = self._tf_namespaces(stream) ^ self._tf_namespaces(other)
        elsewhere = {x.edge.child for x in self._inventory.poses.values() if x.source in spaces}
        return None if self.scanners[other] in elsewhere else chain.first()

    def _coincide(self, stream: ScanStream, other: ScanStream) -> bool:
        between = self._between(stream, other)
        return between is not None and math.hypot(*between.shift, *between.turn[:3]) < SAME_PLACE

    def new_tree(self) -> tf.Tree:
        """A copy, to feed with samples."""
        return tf.Tree(replace(edge, samples=[]) for edge in self.tree.edges.values())
