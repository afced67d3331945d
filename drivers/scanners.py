"""A live robot's scanners: which one took a scan, and how each one's scans are arriving."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from trodden.drivers.laser_scans import LaserScanReader
from trodden.drivers.partial_scans import ScanAssembler
from trodden.runtime.config import MAX_SCANNERS, ScannerConfig
from trodden.runtime.protocol.messages import Problem, Report
from trodden.runtime.supervision.input_monitor import InputMonitor

if TYPE_CHECKING:
    from trodden.drivers.cloud_reader import CloudReader

LATE = 2.0  # s
EARLY = 600.0  # s; a simulator may run ahead of the clock, but a wrong time zone is further out
WRONG_TICKS = 3  # in a row, before the sender's clock is blamed: one wild stamp is no fault of it
PERIOD_SCANS = 16


class UnknownScanner(Exception):
    """A scan names no scanner that could have taken it."""


class Scanner:
    def __init__(self, config: ScannerConfig) -> None:
        self.name, self.config = config.name, config
        self.device = Report()
        self.assembler = ScanAssembler()  # of `scan` messages
        self.reader = LaserScanReader(config.name)  # of the ROS bridge's
        silence = Problem("no_scans", f"no scans from {config.address}; check their source")
        self.monitor = InputMonitor(silence)
        self.cloud_stamp = -math.inf  # of its latest cloud
        self._stamps: deque[float] = deque(maxlen=PERIOD_SCANS)
        self._to_check: float | None = None
        self._ages: deque[float] = deque([0.0], WRONG_TICKS)

    @cached_property
    def clouds(self) -> "CloudReader":
        from trodden.drivers.cloud_reader import CloudReader  # only now, as it brings in numba

        return CloudReader(self.name)

    @property
    def period(self) -> float:
        """The recent time between the stamps given to `note_stamp`; 0 while that is unknown."""
        return (self._stamps[-1] - self._stamps[0]) / max(len(self._stamps) - 1, 1)

    def note_stamp(self, stamp: float) -> None:
        if not self._stamps or stamp != self._stamps[-1]:
            self._stamps.append(stamp)

    def check_clock(self, stamp: float) -> None:
        """Compare a stamp with this computer's clock, at the next tick."""
        self._to_check = stamp

    def tick(self, now: float) -> None:
        self.monitor.tick()
        if self._to_check is None:
            return
        self._ages.append(age := now - self._to_check)
        self._to_check, remedy = None, "check their sender's clock"
        if min(self._ages) > LATE:
            cause = f"scans are stamped {age:,.0f} s in the past"
            self.monitor.complain(Problem("late_scans", f"{cause}; {remedy}"))
        elif max(self._ages) < -EARLY:
            cause = f"scans are stamped {-age:,.0f} s ahead of this computer's clock"
            self.monitor.complain(Problem("early_scans", f"{cause}; {remedy}"))

    def report(self) -> Report:
        counts = {"scans": self.monitor.accepted, "refused": self.monitor.refused}
        return Report(self.device.problems or self.monitor.problems, self.device.figures | counts)


class Scanners:
    """With `discover`, a `[scanner]` with no name stands for every scanner that sends to it."""

    def __init__(self, configs: Iterable[ScannerConfig], *, discover: bool) -> None:
        self._all = [Scanner(config) for config in configs]
        first = self._all[0].config
        self._pattern = first if discover and first.source == "zmq" and not first.name else None
        self._last_name: str | None = None

    def __iter__(self) -> Iterator[Scanner]:
        return iter(self._all)

    def at(self, address: str) -> list[Scanner]:
        return [scanner for scanner in self._all if scanner.config.address == address]

    def expects(self, name: str) -> bool:
        """Whether there is room for a scanner of this name, beside any other."""
        return self._pattern is not None or any(scanner.name == name for scanner in self._all)

    def find(self, address: str, name: str) -> Scanner:
        """The one that took a scan that came in at `address` under `name`."""
        served = self.at(address)
        for scanner in served:
            if scanner.name and (name == scanner.name or (not name and len(served) == 1)):
                return scanner
        if self._pattern and name:
            return self._discover(replace(self._pattern, name=name))
        if not served:
            raise UnknownScanner(f'no scanner has source = "zmq", so {name!r} is not expected')
        if served[0].name:
            names = " or ".join(repr(scanner.name) for scanner in served)
            raise UnknownScanner(f"its `scanner` is {name!r}, and must be {names}")
        previous, self._last_name = self._last_name, name
        if previous not in (None, name):
            raise UnknownScanner(f"{previous!r} and {name!r} each need a [[scanner]]")
        return served[0]

    def report(self) -> Report:
        reports = {scanner.name: scanner.report() for scanner in self._all}
        if "" in reports:
            return reports[""]
        problems = [
            Problem(problem.code, f"scanner {name!r}: {problem.message}", name)
            for name, report in reports.items()
            for problem in report.problems
        ]
        figures = {name: report.figures for name, report in reports.items()}
        return Report(problems, {"scanners": figures})

    def _discover(self, config: ScannerConfig) -> Scanner:
        if len(self._all) == MAX_SCANNERS:
            raise UnknownScanner(f"{config.name!r} is one more than {MAX_SCANNERS} scanners")
        self._all = [*(scanner for scanner in self._all if scanner.name), Scanner(config)]
        return self._all[-1]
