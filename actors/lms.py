"""Publishes scans, from serial drivers or from other programs, as the robot sees them."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from trodden.runtime.config import ScannerConfig
from trodden.runtime.protocol.messages import (
    Message,
    Problem,
    Received,
    Rejected,
    Report,
    Scan,
    ScannerStatus,
    Tick,
)
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.supervision.input_monitor import InputMonitor

LATE = 2.0  # s
EARLY = 600.0  # s; a simulator may run ahead of the clock, but a wrong time zone is further out
WRONG_TICKS = 3  # in a row, before the sender's clock is blamed: one wild stamp is no fault of it


class Lms(Handler):
    hears = (Received, Tick)

    def __init__(self, configs: Iterable[ScannerConfig]) -> None:
        self._scanners = [Scanner(config) for config in configs]
        self._last_name: str | None = None

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Received(address, content):
                served = [scanner for scanner in self._scanners if scanner.address == address]
                yield from self._route(content, served)
            case Tick(t):
                for scanner in self._scanners:
                    scanner.tick(t)

    def report(self) -> Report:
        reports = {scanner.name: scanner.report() for scanner in self._scanners}
        if "" in reports:
            return reports[""]
        problems = [
            Problem(problem.code, f"scanner {name!r}: {problem.message}", name)
            for name, report in reports.items()
            for problem in report.problems
        ]
        figures = {name: report.figures for name, report in reports.items()}
        return Report(problems, {"scanners": figures})

    def _route(self, message: Message, served: list["Scanner"]) -> Iterator[Scan]:
        """`served` are the scanners at the port or endpoint where `message` came in."""
        match message:
            case Scan():
                found = self._find(message.scanner, served)
                if isinstance(found, Scanner):
                    yield found.accept(message)
                else:
                    yield from self._route(found, served)
            case ScannerStatus(report):
                served[0].device = report
            case Rejected(reason):
                for scanner in served:
                    scanner.refuse(reason, is_own=len(served) == 1)

    def _find(self, name: str, served: list["Scanner"]) -> "Scanner | Rejected":
        if not served[0].name:
            previous, self._last_name = self._last_name, name
            if previous in (None, name):
                return served[0]
            return Rejected(
                f"{previous!r} and {name!r} are two scanners, and each needs a [[scanner]]"
            )
        for scanner in served:
            if name == scanner.name or (not name and len(served) == 1):
                return scanner
        names = " or ".join(repr(scanner.name) for scanner in served)
        return Rejected(f"its `scanner` is {name!r}, and must be {names}")


class Scanner:
    """One scanner's place on the robot, and how its scans are arriving."""

    def __init__(self, config: ScannerConfig) -> None:
        self.name, self.address, self._config = config.name, config.address, config
        self.device = Report()
        silence = Problem("no_scans", f"no scans from {self.address}; check their source")
        self._monitor = InputMonitor(silence)
        self._stamp: float | None = None  # of the last scan sent since the last tick
        self._ages: deque[float] = deque([0.0], WRONG_TICKS)

    def accept(self, scan: Scan) -> Scan:
        self._monitor.accept()
        config, sense = self._config, -1.0 if self._config.upside_down else 1.0
        t = scan.t + config.time_offset
        if config.source == "zmq":
            self._stamp, scan = t, replace(scan, ranges=_with_zero_as_no_echo(scan.ranges))
        angles = {"angle_min": sense * scan.angle_min, "angle_step": sense * scan.angle_step}
        return replace(scan, t=t, scanner=self.name, mount=config.mount, **angles)

    def refuse(self, reason: str, *, is_own: bool) -> None:
        """A bad scan that may be another scanner's is no sign that this one is alive."""
        problem = Problem("bad_scan", f"refused a scan: {reason}; mend its sender")
        self._monitor.refuse(problem) if is_own else self._monitor.complain(problem)

    def tick(self, now: float) -> None:
        self._monitor.tick()
        if self._stamp is None:
            return
        self._ages.append(age := now - self._stamp)
        self._stamp, remedy = None, "check their sender's clock"
        if min(self._ages) > LATE:
            cause = f"scans are stamped {age:,.0f} s in the past"
            self._monitor.complain(Problem("late_scans", f"{cause}; {remedy}"))
        elif max(self._ages) < -EARLY:
            cause = f"scans are stamped {-age:,.0f} s ahead of this computer's clock"
            self._monitor.complain(Problem("early_scans", f"{cause}; {remedy}"))

    def report(self) -> Report:
        counts = {"scans": self._monitor.accepted, "refused": self._monitor.refused}
        return Report(self.device.problems or self._monitor.problems, self.device.figures | counts)


def _with_zero_as_no_echo(packed: bytes) -> bytes:
    ranges = np.frombuffer(packed, "<f4")
    return np.where(ranges == 0, np.inf, ranges).astype("<f4").tobytes()
