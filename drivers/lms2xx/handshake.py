"""Takes a scanner from whatever state it is in to streaming as configured."""

from dataclasses import dataclass

from trodden.drivers.lms2xx import problems
from trodden.drivers.lms2xx.problems import Fault
from trodden.drivers.lms2xx.scan_data import RANGE_BITS, S14_VARIANT, UNITS, VARIANTS, Variant
from trodden.drivers.lms2xx.serial_port import FIRST_BYTE, MODE_CHANGE, SerialPort
from trodden.drivers.lms2xx.telegrams import (
    ACCEPTED,
    BAUD_MODES,
    MEASURING_MODE_AT,
    MODE_ACCEPTED,
    PASSWORD,
    UNIT_AT,
    Command,
    Mode,
    Notice,
    Telegram,
)
from trodden.runtime.clock import Clock
from trodden.runtime.config import ScannerConfig
from trodden.runtime.protocol.messages import Problem

STOP = Telegram(Command.MODE, bytes([Mode.SILENT]))
SEARCH_TRIES = 2  # at each baud
TRIES = 4  # once the scanner is found
BAUD_SETTLING = 0.3  # s
WRITE_TIME = 15.0  # s
MAX_FAILED_WRITES = 2  # the scanner's memory survives only thousands


@dataclass(frozen=True)
class Stream:
    """What the scanner is now sending."""

    model: str
    baud: int
    variant: Variant
    unit: str
    measuring_mode: int
    problems: list[Problem]  # where it differs from the configuration


class Handshake:
    """Remembers, from one attempt to the next, what has been tried."""

    def __init__(self, config: ScannerConfig, clock: Clock) -> None:
        self._config, self._clock = config, clock
        self._baud: int = config.baud  # the likeliest
        self._failed_searches = 0
        self._failed_writes = 0

    async def start(self, port: SerialPort) -> Stream:
        await self._find(port)
        await self._change_baud(port)
        model = (await _demand(port, Command.TYPE)).decode("ascii", "replace").strip()
        settings = await self._settle_settings(port)
        measuring_mode = settings[MEASURING_MODE_AT]
        if measuring_mode not in RANGE_BITS:
            raise Fault(problems.no_ranges(measuring_mode))
        if settings[UNIT_AT] >= len(UNITS):
            raise Fault(problems.UNKNOWN_UNIT)
        variant = S14_VARIANT if ";S14" in model else await self._choose_variant(port)
        if not await _set_mode(port, Mode.STREAMING):
            raise Fault(problems.FAILING)

        shortfalls = []
        if port.baud != self._config.baud:
            shortfalls.append(problems.baud_refused(self._config.baud, port.baud))
        if settings != self._wanted(settings):
            shortfalls.append(problems.SETTINGS_REFUSED)
        unit = UNITS[settings[UNIT_AT]]
        return Stream(model, port.baud, variant, unit, measuring_mode, shortfalls)

    async def _find(self, port: SerialPort) -> None:
        """Try each baud. Noise looks like a slow reply, so only every other search waits on it."""
        patience = MODE_CHANGE if self._failed_searches % 2 else FIRST_BYTE
        for baud in dict.fromkeys([self._baud, *BAUD_MODES]):
            for _ in range(SEARCH_TRIES):
                if port.tune(baud) and await _answers(port, patience):
                    self._baud, self._failed_searches = baud, 0
                    return
        self._failed_searches += 1
        raise Fault(problems.silent(port.name))

    async def _change_baud(self, port: SerialPort) -> None:
        """Even if it answered at that baud: a virtual port passes bytes on whatever its baud."""
        old, new = self._baud, self._config.baud
        # Never send the scanner to a baud that the adapter cannot follow.
        possible = port.tune(new)
        port.tune(old)
        if possible and await _set_mode(port, BAUD_MODES[new]):
            port.tune(new)
            self._baud = new
            await self._clock.sleep(BAUD_SETTLING)

    async def _settle_settings(self, port: SerialPort) -> bytes:
        """Read the stored settings, and write them only if the configuration names others."""
        settings = await _read_settings(port)
        while settings != self._wanted(settings) and self._failed_writes < MAX_FAILED_WRITES:
            if not await _set_mode(port, Mode.INSTALLATION, PASSWORD):
                return settings
            self._failed_writes += 1  # until it is read back
            write = Telegram(Command.WRITE_SETTINGS, self._wanted(settings))
            await port.ask(write, WRITE_TIME, first_byte=MODE_CHANGE)
            await _set_mode(port, Mode.SILENT)
            settings = await _read_settings(port)
        if settings == self._wanted(settings):
            self._failed_writes = 0
        return settings

    def _wanted(self, settings: bytes) -> bytes:
        wanted = bytearray(settings)
        if self._config.unit is not None:
            wanted[UNIT_AT] = UNITS.index(self._config.unit)
        if self._config.measuring_mode is not None:
            wanted[MEASURING_MODE_AT] = self._config.measuring_mode
        return bytes(wanted)

    async def _choose_variant(self, port: SerialPort) -> Variant:
        variant = VARIANTS[self._config.field_degrees, self._config.step_degrees]
        if not (await _demand(port, Command.VARIANT, variant.words)).startswith(ACCEPTED):
            raise Fault(problems.VARIANT_REFUSED)
        return variant


async def _answers(port: SerialPort, patience: float) -> bool:
    """Tell the scanner to stop. Silence after an acknowledgement is not noise, so wait it out."""
    if await port.ask(STOP, patience):
        return True
    return port.is_acknowledged and await port.reply_to(STOP) is not None


async def _read_settings(port: SerialPort) -> bytes:
    settings = await _demand(port, Command.READ_SETTINGS)
    if len(settings) <= UNIT_AT:
        raise Fault(problems.FAILING)
    return settings


async def _set_mode(port: SerialPort, mode: int, password: bytes = b"") -> bool:
    return await _demand(port, Command.MODE, bytes([mode]) + password) == MODE_ACCEPTED


async def _demand(port: SerialPort, command: Command, data: bytes = b"") -> bytes:
    """The reply's data without its status byte, or nothing if the command is rejected."""
    for attempt in range(1, TRIES + 1):
        if reply := await port.ask(Telegram(command, data), first_byte=FIRST_BYTE * attempt):
            return b"" if reply.code == Notice.REJECTED else reply.data[:-1]
    raise Fault(problems.silent(port.name))
