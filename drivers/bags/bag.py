"""ROS bags: chooses the frame, then streams the scans with their poses."""

import heapq
from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from trodden.drivers.bags.containers import StoredMessage, Topic
from trodden.drivers.bags.detection_messages import detections_in
from trodden.drivers.bags.inventory import (
    Inventory,
    PoseStream,
    ScanStream,
    frame_of,
    is_sensor,
    is_static,
    samples_of,
    source_of,
    stamp_of,
)
from trodden.drivers.bags.robot import Robot
from trodden.drivers.bags.storage import Storage
from trodden.drivers.cloud_reader import CloudReader
from trodden.drivers.detections import is_person, scan_of_ros
from trodden.drivers.laser_scans import LaserScanReader, has_beams
from trodden.drivers.recordings.recording import FROM_SCANS, BagOptions, Recording
from trodden.drivers.tf import tf
from trodden.drivers.tf.placing import Placer
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan
from trodden.runtime.protocol.sensors import MAX_DETECTIONS, RosDetection

LOOK_AHEAD = 5.0  # s for which a scan waits for the transforms that follow it
REORDER = 1.0  # s by which one scanner's scans may be recorded later than another's


class Bag(Recording):
    def __init__(self, parts: Sequence[Path], options: BagOptions) -> None:
        super().__init__(path := parts[0])
        self._storage, self._offset = Storage(parts, self.note), options.time_offset
        inventory = Inventory(self._storage, options.detections)
        self._require_sensors(inventory, options)
        self._robot = robot = Robot(path, inventory, options, self.note)
        self._scanners = {(x.topic, x.frame): x for x in robot.scanners}
        self._names = {x: robot.name(x) for x in robot.scanners}
        self._read = 0  # messages of those scanners
        first, *_ = robot.scanners
        for scans in robot.scanners:
            if scans.timing.unstamped:
                self.require_clock(scans.timing.first_times)
            scans.timing.follow(first.timing)
        for poses in robot.poses.values():
            poses.timing.follow(first.timing)
        self.own_frame = options.still
        self._frame = robot.origin if options.still else self._choose_frame(options)
        self.frame = (first.frame if self._frame == robot.origin else self._frame) or "laser"
        self._explain()
        if self.drifts and not options.for_calibration:
            self.note(f"it is placed in `{self.frame}` and not in a map; odometry drifts")

    def placed_scans(self) -> Iterator[tuple[Pose, Scan]]:
        placer, count, unplaced, self._read = self._placer(self._frame), 0, 0, 0
        total = sum(stream.timing.count for stream in self._robot.scanners)
        for pose, scan in self._stream(placer):
            self.progress = self._read / total
            count, unplaced = count + 1, unplaced + (not pose.valid)
            yield pose, scan
        if unplaced:
            cause = "the scanner is not level" if placer.tilted else "there is none at their stamps"
            remedy = "; --fixed-frame or --still may place them" if unplaced > count / 10 else ""
            share = f"{unplaced:,} of {count:,} scans"
            self.note(f"{share} have no pose in `{self.frame}`, as {cause}{remedy}")

    def _require_sensors(self, inventory: Inventory, options: BagOptions) -> None:
        usable, asked = (
            {topic for topic, _ in inventory.scans},
            {x.strip("/") for x in options.topics},
        )
        for topic, refusal in self._storage.refusals.items():
            if topic not in usable and (not usable or topic.strip("/") in asked):
                raise TroddenError(f"{self.path}: {refusal}; check the driver that sent it")
        if not (usable or options.detections):
            why = ", as it is cut off, damaged or no bag" if self.notes else ""
            remedy = "give a bag that does"
            if others := ", ".join(sorted(inventory.detection_topics)):
                remedy += f"; or if {others} has people, name that topic with --detections"
            raise TroddenError(f"{self.path} holds no LaserScan or point cloud{why}; {remedy}")

    def _choose_frame(self, options: BagOptions) -> str:
        tree, origin, asked = self._robot.tree, self._robot.origin, options.fixed_frame
        lineage, ascent = tree.lineage(origin), tree.ascent(origin)
        if asked is not None:
            if tree.chain(tf.frame_name(asked), origin):
                return tf.frame_name(asked)
            raise TroddenError(
                f"{self.path}: tf does not connect `{origin}` to `{asked}`; choose "
                f"--fixed-frame from {', '.join(lineage)}, or give --mount or --scanner-frame"
            )
        frames = tree.ground_frames(origin) or lineage[-1:] * any(x.moves for x in ascent)
        if options.for_calibration:  # a localiser would hide a wrong mount in its corrections
            frames.sort(key=tf.is_map)
        for frame in frames:
            if self._has_poses(frame):
                return frame
            self.note(f"tf gives no valid pose in `{frame}` at any scan's stamp")
        self.own_frame = True
        base = self._robot.base(origin)
        if all(stream.kind == "detections" for stream in self._robot.scanners):
            self.note("it has no poses to use, so the detector is taken to stand still")
        elif not frames and base not in lineage and tree.parents(base):
            self.note(
                f"tf does not say where `{origin}` is on the robot, {FROM_SCANS}; to use the "
                "poses give --mount, or --scanner-frame if tf calls it something else"
            )
        else:
            self.note(f"it has no poses to use, {FROM_SCANS}")
        return next((edge.child for edge in ascent if edge.moves), lineage[-1])

    def _has_poses(self, frame: str) -> bool:
        """Scans that are known to be tilted or lost must not pass for ones that lack only poses."""
        if any(stream.disowned for stream in self._pose_streams(frame)):
            return True
        placer = self._placer(frame)
        return any(pose.valid or placer.tilted for pose, _ in self._stream(placer))

    def _explain(self) -> None:
        """Note whatever is unusual about the streams that are used."""
        tree, poses = self._robot.tree, self._pose_streams(self._frame)
        for edge in tree.ascent(self._robot.origin):
            if len(parents := tree.parents(edge.child)) > 1 and not self.own_frame:
                self.note(
                    f"tf gives `{edge.child}` more than one parent ({', '.join(parents)}); "
                    f"the latest is used, or `{edge.parent}` where they come together"
                )
        clocks = [(f"the scans on {name}", x.timing) for x, name in self._names.items()]
        for stream in poses:
            if not stream.is_tf:
                self.note(f"tf does not move the robot, so the odometry on {stream.source} does")
            if not stream.edge.static:
                clocks.append((f"the poses of `{stream.edge.child}`", stream.timing))
        for subject, timing in clocks:
            if timing.unstamped or timing.zeros > 1:  # a simulation's first stamp is zero
                self.note(f"where {subject} lack stamps that run, the bag's own times are used")
            if timing.shift:
                self.note(
                    f"{subject} are stamped by another clock, {abs(timing.shift):,.1f} s "
                    f"{'behind' if timing.shift > 0 else 'ahead of'} the scanner's, so they are "
                    "matched by the bag's own times; synchronise the robot's clocks"
                )
        by_odometry = any(not stream.is_tf for stream in poses) and not tf.is_map(self.frame)
        self.drifts = tf.is_odometry(self.frame) or by_odometry

    def _pose_streams(self, frame: str) -> list[PoseStream]:
        """Those that change, and bear on where the scanners are in `frame`."""
        robot = self._robot
        frames = [robot.origin, *robot.scanners.values()]
        chains = (robot.tree.chain(frame, scanner) for scanner in frames)
        edges = dict.fromkeys(edge for chain in chains if chain for edge in chain.moving)
        above = robot.tree.ancestry([frame, *frames])
        disputed = [edge for edge in above if len(robot.tree.parents(edge.child)) > 1]
        if disputed and not self.own_frame:  # which parent counts depends on the time
            edges |= dict.fromkeys(disputed + [edge for edge in above if edge.moves])
        return [robot.poses[edge.parent, edge.child] for edge in edges]

    def _placer(self, frame: str) -> Placer:
        reorder = REORDER if len(self._scanners) > 1 else 0.0
        return Placer(self._robot.new_tree(), frame, self._robot.origin, LOOK_AHEAD, reorder)

    def _stream(self, placer: Placer) -> Iterator[tuple[Pose, Scan]]:
        poses = {
            (x.source, x.edge.parent, x.edge.child): x for x in self._pose_streams(placer.frame)
        }
        sources = {source for source, _, _ in poses}
        # A file need not be in time order across its topics.
        topics = dict.fromkeys(topic for topic, _ in self._scanners)
        readers = [self._storage.messages(partial(_is_sensor_on, topic)) for topic in topics]
        if sources:
            readers.append(self._storage.messages(lambda topic: source_of(topic) in sources))
        scanners = {x: LaserScanReader(name) for x, name in self._names.items() if x.latest}
        clouds = {x: CloudReader(name) for x, name in self._names.items() if x.clouds}
        for stored in heapq.merge(*readers, key=attrgetter("time")):
            if not (message := self._storage.decode(stored)):
                continue
            if is_sensor(stored.topic):
                yield from self._add_scan(placer, stored, message, scanners, clouds)
                continue
            for sample in samples_of(stored.topic, message):
                if stream := poses.get((source_of(stored.topic), sample.parent, sample.child)):
                    t = stream.timing.time(sample.t, stored.seconds)
                    yield from placer.add_transform(sample._replace(t=t), is_static(stored.topic))
        for source, reader in scanners.items():
            yield from self._place(placer, source, reader.flush())
        yield from placer.flush()

    def _add_scan(
        self,
        placer: Placer,
        stored: StoredMessage,
        message: Any,
        scanners: dict[ScanStream, LaserScanReader],
        clouds: dict[ScanStream, CloudReader],
    ) -> list[tuple[Pose, Scan]]:
        stream = self._scanners.get((stored.topic.name, frame_of(message)))
        if stream is None:
            return []
        t = stream.timing.time(stamp_of(message), stored.seconds) + self._offset
        self._read += 1
        frame = self._robot.scanners[stream]
        if stream in clouds:
            found = clouds[stream].read(t, message, placer.attitude(frame, t))
            return [x for scan, levelled in found for x in placer.add_scan(scan, frame, levelled)]
        if stream not in scanners:
            scan, levelled = scan_of_ros(
                t, self._names[stream], stream.frame, self._detections(stream, message)
            )
            return placer.add_scan(scan, frame, levelled)
        if scanners[stream].is_repeat(message, t):
            return []
        if not has_beams(message):
            self.note("scans with no beams or no angles are skipped")
            return []
        return self._place(placer, stream, scanners[stream].read(message, t, stream.timing.period))

    def _detections(self, stream: ScanStream, message: Any) -> list[RosDetection]:
        if len(rows := detections_in(message)) > MAX_DETECTIONS:
            raise TroddenError(
                f"{self.path}: a message on {stream.topic} has {len(rows):,} people, and may have "
                f"at most {MAX_DETECTIONS:,}; give --detections a topic of people"
            )
        if not all(is_person(label) for *_, label in rows):
            self.note(f"on {stream.topic}, only the classes person, pedestrian, 0 and 1 are used")
        return rows

    def _place(
        self, placer: Placer, stream: ScanStream, scans: list[Scan]
    ) -> list[tuple[Pose, Scan]]:
        frame = self._robot.scanners[stream]
        return [placed for scan in scans for placed in placer.add_scan(scan, frame)]


def _is_sensor_on(name: str, topic: Topic) -> bool:
    return topic.name == name and is_sensor(topic)
