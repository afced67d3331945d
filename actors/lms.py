"""Publishes scans, from serial drivers or from other programs, as the robot sees them.

Where tf localises the robot, it also gives each scan's mount, so the poses come from here too.
"""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from trodden.drivers.laser_scans import has_beams
from trodden.drivers.scanners import Scanner, Scanners, UnknownScanner
from trodden.drivers.tf.live_tf import LASER, LiveTf
from trodden.drivers.tf.placing import MAX_WAITING
from trodden.drivers.tf.tf import frame_name
from trodden.runtime.config import Config, ScannerConfig
from trodden.runtime.protocol.messages import (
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
from trodden.runtime.protocol.ros import Map, RosScan, Transforms
from trodden.runtime.supervision.handler import Handler

HOLD_TICKS = 4  # for which a scan waits for tf to connect it to the robot: ROS starts in any order


class Lms(Handler):
    hears = (Received, Tick)

    def __init__(self, config: Config) -> None:
        by_tf = config.localisation.source == "tf"
        self._scanners = Scanners(config.scanners, discover=by_tf)
        self._tf = LiveTf(config.frame, config.localisation.max_pose_age) if by_tf else None
        self._frame = frame_name(config.frame)
        self._ticks = 0
        self._held: deque[tuple[int, Problem, Received]] = deque(maxlen=MAX_WAITING)

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Received(address, content):
                try:
                    yield from self._receive(address, content)
                except UnknownScanner as error:
                    self._refuse(address, _bad_scan(str(error)))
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

    def _receive(self, address: str, message: Message) -> Iterable[Message]:
        match message:
            case Scan():
                return self._on_scan(address, message)
            case RosScan():
                return self._on_ros_scan(address, message)
            case Transforms() if self._tf:
                return self._on_transforms(self._tf, message)
            case Map(frame) if frame_name(frame) == self._frame:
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

    def _place(self, scanner: Scanner, scan: Scan) -> Iterator[Message]:
        config = scanner.config
        if not self._tf:
            yield _mounted(scan, config)
        elif problem := self._tf.objection(frame := self._tf.frame_of(config)):
            scanner.monitor.complain(problem)
            yield Pose(scan.t, 0.0, 0.0, 0.0, valid=False)
            yield _mounted(scan, config)  # the localiser may need it to begin
        else:
            yield from self._tf.add_scan(scan, frame)

    def _on_ros_scan(self, address: str, message: RosScan) -> Iterator[Message]:
        frame = frame_name(message.frame) or LASER
        if self._tf and (problem := self._tf.objection(frame)):
            self._held.append((self._ticks, problem, Received(address, message)))
            return
        scanner = self._scanners.find(address, frame)
        t = message.t + scanner.config.time_offset
        if scanner.reader.is_repeat(message, t):  # a paused clock, or one scanner on two topics
            return
        if not has_beams(message):
            scanner.monitor.refuse(_bad_scan("it has no beams or no angles"))
            return
        scanner.monitor.accept()
        scanner.note_stamp(t)
        for scan in scanner.reader.read(message, t, scanner.period):
            if self._tf:
                yield from self._tf.add_scan(scan, frame)
            else:
                yield _mounted(scan, scanner.config)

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


def _mounted(scan: Scan, config: ScannerConfig) -> Scan:
    if config.upside_down:
        scan = replace(scan, angle_min=-scan.angle_min, angle_step=-scan.angle_step)
    return replace(scan, mount=config.mount)


def _with_zero_as_no_echo(packed: bytes) -> bytes:
    ranges = np.frombuffer(packed, "<f4")
    return np.where(ranges == 0, np.inf, ranges).astype("<f4").tobytes()
