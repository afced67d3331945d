"""Publishes scans, from the serial driver or from another program, as the robot sees them."""

import math
from collections.abc import Iterator

from trodden.runtime.config import ScannerConfig
from trodden.runtime.protocol.messages import (
    Message,
    Problem,
    Rejected,
    Report,
    Scan,
    ScannerStatus,
    Tick,
)
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.supervision.input_monitor import InputMonitor

LATE = 2.0  # s


class Lms(Handler):
    hears = (Scan, ScannerStatus, Rejected, Tick)

    def __init__(self, config: ScannerConfig) -> None:
        self._time_offset, self._mount = config.time_offset, config.mount
        self._sense = -1.0 if config.upside_down else 1.0
        self._device = Report()
        self._is_relayed = config.source == "zmq"
        self._now = -math.inf
        source = config.endpoint if config.source == "zmq" else config.port
        self._monitor = InputMonitor(
            Problem("no_scans", f"no scans from {source}; check their source")
        )

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Scan(t, angle_min, angle_step, ranges):
                self._monitor.accept()
                self._check_age(t)
                angles = self._sense * angle_min, self._sense * angle_step
                yield Scan(t + self._time_offset, *angles, ranges, mount=self._mount)
            case ScannerStatus(report):
                self._device = report
            case Rejected(reason):
                self._monitor.refuse(
                    Problem("bad_scan", f"refused a scan: {reason}; mend its sender")
                )
            case Tick(t):
                self._now = t
                self._monitor.tick()

    def report(self) -> Report:
        counts = {"scans": self._monitor.accepted, "refused": self._monitor.refused}
        return Report(
            self._device.problems or self._monitor.problems, self._device.figures | counts
        )

    def _check_age(self, t: float) -> None:
        if self._is_relayed and self._now - t > LATE:
            cause = f"scans are stamped {self._now - t:.0f} s in the past"
            self._monitor.complain(Problem("late_scans", f"{cause}; check their sender's clock"))
