"""Publishes scans, from serial drivers or from other programs, as the robot sees them.

A point cloud or a detector's message goes on as a scan too, with its people.
Where tf localises the robot, it also gives each scan's mount, so the poses come from here too.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec.structs import replace

from trodden.drivers import detections
from trodden.drivers.laser_scans import has_beams
from trodden.drivers.point_clouds import BadCloud, PointCloud, read_cloud, sent_cloud
from trodden.drivers.scanners import Scanner, Scanners, UnknownScanner
from trodden.drivers.tf.live_tf import LASER, LiveTf
from trodden.drivers.tf.placing import MAX_WAITING, Levelled
from trodden.drivers.tf.tf import frame_name, is_ground
from trodden.runtime.config import Config, ScannerConfig
from trodden.runtime.protocol.messages import (
    MAX_NAME_LENGTH,
    Message,
    Pose,
    Problem,
    Received,
    Rejected,
    Report,
    Scan,
    ScannerStatus,
    Tick,
)
from trodden.runtime.protocol.ros import Map, NamedFloor, RosScan, Transforms
from trodden.runtime.protocol.sensors import Cloud, Detections, RosCloud, RosDetections
from trodden.runtime.supervision.handler import Handler

HOLD_TICKS = 4  # for which a scan waits for tf to connect it to the robot: ROS starts in any order
CLOUD_LEADS = 2.0  # s after a cloud, in which a LaserScan in its frame is taken to be cut from it


class Lms(Handler):
    hears = (Received, Tick)

    def __init__(self, config: Config) -> None:
        by_tf = config.localisation.source == "tf"
        self._scanners = Scanners(config.scanners, discover=by_tf)
        self._tf = LiveTf(config.frame, config.localisation.max_pose_age) if by_tf else None
        self._frame = frame_name(config.frame)
        self._takes_clouds = config.takes_clouds
        self._is_at_origin = config.localisation.source == "fixed" and not any(
            config.localisation.pose
        )
        self._ticks = 0
        self._held: deque[tuple[int, Problem, Received]] = deque(maxlen=MAX_WAITING)
        self._on_sensor: dict[type[Message], Callable[[str, Any], Iterator[Message]]] = {
            Scan: self._on_scan,
            RosScan: self._on_ros_scan,
            Cloud: self._on_cloud,
            RosCloud: self._on_ros_cloud,
            Detections: self._on_detections,
            RosDetections: self._on_ros_detections,
        }

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Received(address, content):
                try:
                    yield from self._receive(address, content)
                except UnknownScanner as error:
                    self._refuse(address, _bad_scan(str(error)))
                except BadCloud as error:
                    self._refuse(address, _bad_scan(f"a cloud cannot be used, as {error}"))
            case Tick(t):
                for scanner in self._scanners:
                    scanner.tick(t)
                self._ticks += 1
                while self._held and self._held[0][0] < self._ticks - HOLD_TICKS:
                    _, problem, received = self._held.popleft()
                    self._refuse(received.address, problem)
                yield from self._tf.tick() if self._tf else ()

    def report(self) -> Report:
        report = self._scanners.report()
        return replace(report, problems=report.problems + (self._tf.problems if self._tf else []))

    def warm_up(self) -> None:
        if self._takes_clouds:
            from trodden.drivers.cloud_reader import warm_up

            warm_up()

    def _receive(self, address: str, message: Message) -> Iterable[Message]:
        if on_sensor := self._on_sensor.get(type(message)):
            return on_sensor(address, message)
        match message:
            case Transforms() if self._tf:
                return self._on_transforms(self._tf, message)
            case Map(frame) if frame_name(frame) == self._frame:
                return [message]
            case NamedFloor():
                return [message]
            case ScannerStatus(report):
                self._scanners.at(address)[0].device = report
            case Rejected(reason):
                self._refuse(address, _bad_scan(reason))
        return []

    def _on_scan(self, address: str, scan: Scan) -> Iterator[Message]:
        scanner = self._scanners.find(address, scan.scanner)
        config = scanner.config
        scanner.monitor.accept()
        scan = replace(scan, t=scan.t + config.time_offset, scanner=scanner.name)
        scans = [scan]
        if config.source == "zmq":
            scanner.check_clock(scan.t)
            scans = scanner.assembler.add(replace(scan, ranges=_with_zero_as_no_echo(scan.ranges)))
        for whole in scans:
            yield from self._place(scanner, whole)

    def _on_cloud(self, address: str, cloud: Cloud) -> Iterator[Message]:
        scanner = self._scanners.find(address, cloud.scanner or "")
        scanner.check_clock(t := cloud.t + scanner.config.time_offset)
        frame = self._tf.frame_of(scanner.config) if self._tf else ""
        for scan, levelled in self._reduce(scanner, t, _unless_flat(sent_cloud(cloud)), frame):
            yield from self._place(scanner, scan, levelled)

    def _on_ros_cloud(self, address: str, message: RosCloud) -> Iterator[Message]:
        with suppress(*(BadCloud, UnknownScanner) * message.is_spare):
            yield from self._place_ros_cloud(address, message)

    def _place_ros_cloud(self, address: str, message: RosCloud) -> Iterator[Message]:
        cloud = _unless_flat(read_cloud(message.cdr, is_livox=message.is_livox))
        if is_ground(frame := frame_name(cloud.frame)[:MAX_NAME_LENGTH] or LASER):
            raise BadCloud(f"it is in `{frame}`, and not in its sensor's frame")
        if message.is_spare and (
            not self._scanners.expects(frame) or (self._tf and self._tf.objection(frame))
        ):
            return
        if self._holds(address, message, frame):
            return
        scanner = self._scanners.find(address, frame)
        t = (cloud.stamp or message.heard) + scanner.config.time_offset
        for scan, levelled in self._reduce(scanner, t, cloud, frame):
            yield from self._place_in(frame, scanner, scan, levelled)

    def _reduce(
        self, scanner: Scanner, t: float, cloud: PointCloud, frame: str
    ) -> list[tuple[Scan, Levelled]]:
        scans = scanner.clouds.read(t, cloud, self._tf.attitude(frame, t) if self._tf else None)
        scanner.monitor.accept()
        scanner.cloud_stamp = t
        return scans

    def _on_detections(self, address: str, sent: Detections) -> Iterator[Message]:
        scanner = self._scanners.find(address, sent.scanner or "")
        scanner.monitor.accept()
        scanner.check_clock(t := sent.t + scanner.config.time_offset)
        scan = detections.scan_of(
            sent, t, scanner.name, scanner.config.upside_down and not self._tf
        )
        yield from self._place(scanner, scan, Levelled(heights=np.zeros(len(sent.people))))

    def _on_ros_detections(self, address: str, message: RosDetections) -> Iterator[Message]:
        """A detector goes by its topic, as it may share a frame with a scanner."""
        if self._holds(address, message, frame := frame_name(message.frame) or LASER):
            return
        scanner = self._scanners.find(address, message.source)
        if is_ground(frame) and not (
            self._tf or (self._is_at_origin and not any(scanner.config.mount))
        ):
            cause = f'its people are in `{frame}`, which takes localisation.source = "tf"'
            scanner.monitor.refuse(_bad_scan(cause))
            return
        scanner.monitor.accept()
        t = message.t + scanner.config.time_offset
        yield from self._place_in(
            frame, scanner, *detections.scan_of_ros(t, scanner.name, frame, message.rows)
        )

    def _holds(self, address: str, message: Message, frame: str) -> bool:
        """Keeps a message back, if tf does not yet put its frame on the robot."""
        if problem := self._tf and self._tf.objection(frame):
            self._held.append((self._ticks, problem, Received(address, message)))
        return bool(problem)

    def _place_in(
        self, frame: str, scanner: Scanner, scan: Scan, levelled: Levelled | None = None
    ) -> Iterable[Message]:
        return (
            self._tf.add_scan(scan, frame, levelled)
            if self._tf
            else [_mounted(scan, scanner.config)]
        )

    def _place(
        self, scanner: Scanner, scan: Scan, levelled: Levelled | None = None
    ) -> Iterator[Message]:
        config = scanner.config
        if not self._tf:
            yield _mounted(scan, config)
        elif problem := self._tf.objection(frame := self._tf.frame_of(config)):
            scanner.monitor.complain(problem)
            yield Pose(scan.t, 0.0, 0.0, 0.0, valid=False)
            yield _mounted(scan, config)  # the localiser may need it to begin
        else:
            yield from self._tf.add_scan(scan, frame, levelled)

    def _on_ros_scan(self, address: str, message: RosScan) -> Iterator[Message]:
        if self._holds(address, message, frame := frame_name(message.frame) or LASER):
            return
        scanner = self._scanners.find(address, frame)
        t = message.t + scanner.config.time_offset
        if abs(t - scanner.cloud_stamp) < CLOUD_LEADS:
            return
        if scanner.reader.is_repeat(message, t):  # a paused clock, or one scanner on two topics
            return
        if not has_beams(message):
            scanner.monitor.refuse(_bad_scan("it has no beams or no angles"))
            return
        scanner.monitor.accept()
        scanner.note_stamp(t)
        for scan in scanner.reader.read(message, t, scanner.period):
            yield from self._place_in(frame, scanner, scan)

    def _on_transforms(self, tf: LiveTf, transforms: Transforms) -> Iterator[Message]:
        revision = tf.revision
        yield from tf.add_transforms(transforms)
        if tf.revision > revision:
            held, self._held = self._held, deque(maxlen=MAX_WAITING)
            for _, _, received in held:
                yield from self.handle(received)

    def _refuse(self, address: str, problem: Problem) -> None:
        """Of several scanners, none counts as heard from: the scan may be another's."""
        suspects = self._scanners.at(address) or list(self._scanners)
        for scanner in suspects:
            if len(suspects) == 1 and not scanner.name:
                scanner.monitor.refuse(problem)
            else:
                scanner.monitor.complain(problem)


def _bad_scan(reason: str) -> Problem:
    return Problem("bad_scan", f"refused a scan: {reason}; mend its sender")


def _unless_flat(cloud: PointCloud) -> PointCloud:
    if cloud.is_flat:
        raise BadCloud("it is flat, as a 2D scanner's is, whose scans would do")
    return cloud


def _mounted(scan: Scan, config: ScannerConfig) -> Scan:
    if config.upside_down and scan.people is None:  # a cloud's floor shows which way is up
        scan = replace(scan, angle_min=-scan.angle_min, angle_step=-scan.angle_step)
    return replace(scan, mount=config.mount)


def _with_zero_as_no_echo(packed: bytes) -> bytes:
    ranges = np.frombuffer(packed, "<f4")
    return np.where(ranges == 0, np.inf, ranges).astype("<f4").tobytes()
