"""Keeps scans coming from an LMS 2xx, through whatever happens to it."""

import asyncio
import contextlib
import math
from collections import deque
from collections.abc import Callable
from typing import Any

from trodden.drivers.lms2xx import problems
from trodden.drivers.lms2xx.handshake import STOP, Handshake, Stream
from trodden.drivers.lms2xx.problems import Fault
from trodden.drivers.lms2xx.scan_data import RANGE_BITS, ScanData, has_unknown_unit, reach
from trodden.drivers.lms2xx.serial_port import Arrival, SerialPort, open_port, probe
from trodden.drivers.lms2xx.stamps import Stamper
from trodden.drivers.lms2xx.telegrams import CRC_BYTES, HEADER_BYTES, Notice
from trodden.runtime.clock import Clock
from trodden.runtime.config import ScannerConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Message, Problem, Report, Scan, ScannerStatus

RETRY_PAUSE = 0.5  # s
SILENCE = 1.0  # s without a scan, on top of SILENT_PERIODS, before starting again
SILENT_PERIODS = 3
# Nobody is reported before a second search, 75 ms after the first. So this delays no report.
REST = 0.07  # s between batches
STOP_TRIES, STOP_WAIT = 2, 0.7  # s for each
COMPLAINT_LIFE = 3.0  # s; so that a flag which flickers is one problem, not many
MANY_DAMAGED, DAMAGE_SPAN = 5, 10.0  # frames within these seconds

# The status byte.
SEVERITY, ERROR, FATAL = 0x07, 3, 4
IMPLAUSIBLE, DIRTY = 0x40, 0x80


def check_port(config: ScannerConfig) -> None:
    """Refuse a port that waiting will not mend. One that is missing may yet be plugged in."""
    try:
        probe(config.port)
    except Fault as fault:
        if fault.problem != problems.of_port(config.port, None):
            raise TroddenError(fault.problem.message) from None


async def read_scanner(
    config: ScannerConfig,
    clock: Clock,
    deliver: Callable[[Message], None],
    may_wait: Callable[[], bool] = lambda: False,
) -> None:
    """Deliver `Scan` and `ScannerStatus` until cancelled, then tell the scanner to stop.

    While they `may_wait`, a fast scanner's scans are delivered in batches, to save wake-ups.
    """
    await _Driver(config, clock, deliver, may_wait).run()


class _Driver:
    def __init__(
        self,
        config: ScannerConfig,
        clock: Clock,
        deliver: Callable[[Message], None],
        may_wait: Callable[[], bool],
    ) -> None:
        self._name, self._clock = config.port, clock
        self._deliver, self._may_wait = deliver, may_wait
        self._handshake = Handshake(config, clock)
        self._report: Report | None = None
        self._complaints: dict[Problem, float] = {}  # when each lapses
        self._damage: deque[float] = deque([-math.inf] * MANY_DAMAGED, MANY_DAMAGED)
        self._damaged = 0

    async def run(self) -> None:
        self._say([problems.STARTING], {})
        while True:
            try:
                async with open_port(self._name, self._clock) as port:
                    await self._use(port)
            except Fault as fault:
                self._say([fault.problem], {})
            await asyncio.sleep(RETRY_PAUSE)

    async def _use(self, port: SerialPort) -> None:
        """Hold the port, and with it the lock, for as long as it works."""
        try:
            while True:
                try:
                    await self._relay(port, await self._handshake.start(port))
                except Fault as fault:
                    port.check_still_there()
                    self._say([fault.problem], {})
                await self._clock.sleep(RETRY_PAUSE)
        except asyncio.CancelledError:
            await _stop(port)
            raise

    async def _relay(self, port: SerialPort, stream: Stream) -> None:
        """Pass scans on until they cease."""
        stamper = Stamper(stream.variant, stream.baud, self._clock)
        figures = _figures(stream)
        period = stream.variant.period(stream.baud)
        patience = SILENCE + SILENT_PERIODS * period / self._clock.speed

        def rest() -> float:
            return REST / self._clock.speed if 2 * period < REST and self._may_wait() else 0.0

        def ceased() -> Fault:
            garbled = port.parser.damaged >= SILENT_PERIODS
            return Fault(problems.CORRUPT if garbled else problems.silent(self._name))

        def take(arrival: Arrival) -> bool:
            if arrival.telegram.code == Notice.POWERED_ON:
                raise ceased()
            data = ScanData.read(arrival.telegram)
            if data is None and has_unknown_unit(arrival.telegram):
                raise Fault(problems.UNKNOWN_UNIT)
            if data is None or len(data.words) != stream.variant.beams:
                return False
            self._note_damage(port, arrival.time)
            complaints = stream.problems + self._complain(data.status, arrival.time)
            self._say(complaints, figures | {"damaged_frames": self._damaged})
            if data.status & SEVERITY < FATAL:
                self._deliver(_scan(data, arrival, stream, stamper))
            return True

        port.parser.damaged = 0
        await port.stream(take, patience, rest)
        raise ceased()

    def _note_damage(self, port: SerialPort, now: float) -> None:
        damaged, port.parser.damaged = port.parser.damaged, 0
        self._damaged += damaged
        self._damage.extend([now] * damaged)
        if damaged and now - self._damage[0] < DAMAGE_SPAN:
            self._complaints[problems.CORRUPT] = now + COMPLAINT_LIFE

    def _complain(self, status: int, now: float) -> list[Problem]:
        for raised, problem in (
            (status & DIRTY, problems.DIRTY),
            (status & IMPLAUSIBLE, problems.IMPLAUSIBLE),
            (status & SEVERITY >= (FATAL if status & DIRTY else ERROR), problems.FAILING),
        ):
            if raised:
                self._complaints[problem] = now + COMPLAINT_LIFE
        return [problem for problem, lapses in self._complaints.items() if now < lapses]

    def _say(self, wrong: list[Problem], figures: dict[str, Any]) -> None:
        if (report := Report(wrong, figures)) != self._report:
            self._report = report
            self._deliver(ScannerStatus(report))


def _scan(data: ScanData, arrival: Arrival, stream: Stream, stamper: Stamper) -> Scan:
    t = stamper.stamp(
        arrival.time,
        size=HEADER_BYTES + 1 + len(arrival.telegram.data) + CRC_BYTES,
        scans_behind=arrival.telegrams_behind,
        bytes_behind=arrival.bytes_behind,
        index=data.indices[-1] if data.indices else None,
    )
    ranges = data.metres(RANGE_BITS[stream.measuring_mode])
    angles = stream.variant.angle_min, stream.variant.angle_step
    return Scan(t, *angles, ranges.tobytes(), beam_period=stream.variant.beam_period)


def _figures(stream: Stream) -> dict[str, Any]:
    return {
        "model": stream.model,
        "baud": stream.baud,
        "beams": stream.variant.beams,
        "unit": stream.unit,
        "measuring_mode": stream.measuring_mode,
        "reach": reach(stream.unit, RANGE_BITS[stream.measuring_mode]),
    }


async def _stop(port: SerialPort) -> None:
    with contextlib.suppress(Fault):
        for _ in range(STOP_TRIES):
            if await port.ask(STOP, STOP_WAIT):
                return
