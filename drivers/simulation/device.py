"""How an LMS 2xx behaves, with no I/O: bytes and the time go in, bytes come out.

Times are seconds on any steady clock.
"""

import bisect
import math
import struct
from collections import deque
from dataclasses import dataclass

import numpy as np

from trodden.drivers.lms2xx import telegrams as wire
from trodden.drivers.lms2xx.scan_data import (
    MIRROR_TURN,
    RANGE_BITS,
    S14_VARIANT,
    UNITS,
    VARIANTS,
    ScanData,
    to_words,
    wire_time,
)
from trodden.drivers.lms2xx.telegrams import Command, Mode, Notice, Parser, Telegram
from trodden.drivers.simulation.playback import World, resample

MODELS = ("LMS291-S05", "LMS291-S14", "LMS200-30106")
FIRMWARE, SERIAL_NUMBER = b"V02.10 ", b"00000291"
FACTORY_SETTINGS = bytes([0, 0, 70, 0, 0, 0, 0, 0, 0, 2, 2]).ljust(32, b"\0") + bytes([2, 0])
HEALTHY = 0x10  # the status byte of a standard device
BAUD_CODES = {9600: 0x8067, 19200: 0x8033, 38400: 0x8019, 500000: 0x8001}
STATUS_BYTES = 152

ACK_DELAY, REPLY_DELAY, MODE_DELAY, WRITE_DELAY = 0.005, 0.02, 0.06, 0.12  # s
BOOT_TIME = 3.0  # s after a reset; a real one may take 60
MAX_CATCH_UP = 10.0  # s; scans from before a longer stall of this program are never sent


@dataclass
class _Burst:
    """Bytes that leave one after another."""

    start: float
    baud: int
    data: bytes
    is_scan: bool = False
    sent: int = 0

    @property
    def end(self) -> float:
        return self.start + wire_time(len(self.data), self.baud)

    def take(self, now: float) -> bytes:
        sizes = range(1, len(self.data) + 1)
        due = bisect.bisect(sizes, now, key=lambda size: self.start + wire_time(size, self.baud))
        taken, self.sent = self.data[self.sent : due], max(self.sent, due)
        return taken


class Device:
    """A scanner that looks at `world`, whose time starts at the first request for scans."""

    def __init__(self, world: World, model: str = MODELS[0], stored_baud: int = 9600) -> None:
        self.world, self.model, self.stored_baud = world, model, stored_baud
        self.settings = bytearray(FACTORY_SETTINGS)
        self.settings[wire.UNIT_AT] = UNITS.index("mm" if model.startswith("LMS200") else "cm")
        self.status = HEALTHY
        self.writes = 0  # to its memory, which wears out
        self.epoch: float | None = None
        self._parser = Parser(wire.FROM_HOST)
        self._noise = np.random.default_rng(0)
        self._bursts: deque[_Burst] = deque()
        self._scans_sent = 0
        self._awake_from = -math.inf
        self._forget()

    def power_cycle(self, now: float, boot_time: float = BOOT_TIME) -> None:
        self._bursts.clear()
        self._boot(now + boot_time)

    def hear(self, data: bytes, host_baud: int, now: float) -> None:
        """Call `say` first, for what was on the wire before a command could cut it off."""
        if host_baud != self.baud or now < self._awake_from:
            return
        self._parser.damaged = 0
        requests = self._parser.feed(data)
        if self._parser.damaged:
            self._acknowledge(wire.NAK, now)
        for request in requests:
            self._acknowledge(wire.ACK, now)
            self._obey(request, now)
        if (requests or self._parser.damaged) and self.mode == Mode.STREAMING:
            self.next_sweep = self._fresh_sweep(now)

    def abandon_request(self) -> None:
        """The host has paused too long between bytes."""
        self._parser = Parser(wire.FROM_HOST)

    def say(self, host_baud: int, now: float) -> bytes:
        """What has reached the host by `now`."""
        if now - self.next_sweep > MAX_CATCH_UP:
            self.next_sweep = self._fresh_sweep(now)
        while self.next_sweep + self.variant.delay <= now:
            self._send_scan(self.next_sweep)
            self.next_sweep += self.variant.period(self.baud)
        heard = b""
        while self._bursts:
            burst = self._bursts[0]
            data = burst.take(now)
            if burst.baud != host_baud:
                data = self._noise.bytes(math.ceil(len(data) * min(2, host_baud / burst.baud)))
            heard += data
            if burst.sent < len(burst.data):
                break
            self._bursts.popleft()
        return heard

    def next_burst(self) -> tuple[float, float]:
        """When the current or next run of bytes starts, and a time by which to ask again."""
        if self._bursts:
            return self._bursts[0].start, self._bursts[0].end
        start = self.next_sweep + self.variant.delay
        return start, start + wire_time(2 * self.variant.beams, self.baud)

    def world_time(self, now: float) -> float:
        return 0.0 if self.epoch is None else max(0.0, now - self.epoch)

    def _forget(self) -> None:
        self.baud, self.mode = self.stored_baud, Mode.SILENT
        self.variant = S14_VARIANT if self.model.endswith("S14") else VARIANTS[180, 0.5]
        self.next_sweep = math.inf  # the middle of the sweep that will be sent next

    def _boot(self, until: float) -> None:
        self._forget()
        self._awake_from = until
        self._reply(Notice.POWERED_ON, self._type(), until)

    def _obey(self, request: Telegram, now: float) -> None:
        code, data, soon = request.code + wire.REPLY, request.data, now + REPLY_DELAY
        match request.code, len(data):
            case Command.RESET, 0:
                self._reply(Notice.RESETTING, b"", soon)
                self._boot(now + BOOT_TIME)
            case Command.MODE, size if size:
                self._change_mode(data, now)
            case Command.SCAN, 1 if data == b"\x01":
                self._start_world(now)
                self._send_scan(self._fresh_sweep(now))
            case Command.STATUS, 0:
                self._reply(code, self._status_block(), soon)
            case Command.ERRORS, 0:
                self._reply(code, b"", soon)
            case Command.TYPE, 0:
                self._reply(code, self._type(), soon)
            case Command.VARIANT, 4 if self.variant != S14_VARIANT:
                self._reply(code, self._change_variant(data) + self.variant.words, soon)
            case Command.READ_SETTINGS, 0:
                self._reply(code, bytes(self.settings), soon)
            case Command.WRITE_SETTINGS, _ if self.mode == Mode.INSTALLATION:
                self._reply(code, self._store(data) + self.settings, now + WRITE_DELAY)
            case _:
                self._reply(Notice.REJECTED, b"", soon)

    def _change_mode(self, data: bytes, now: float) -> None:
        mode, password = data[0], data[1:]
        bauds = {code: baud for baud, code in wire.BAUD_MODES.items()}
        known = mode in bauds or mode in list(Mode)
        accepted = known and password == (wire.PASSWORD if mode == Mode.INSTALLATION else b"")
        verdict = wire.MODE_ACCEPTED if accepted else wire.MODE_REFUSED
        self._reply(Command.MODE + wire.REPLY, verdict, now + MODE_DELAY)  # at the old baud
        if accepted and mode in bauds:
            self.baud = bauds[mode]
        elif accepted:
            self.mode, self.next_sweep = Mode(mode), math.inf
            if self.mode == Mode.STREAMING:
                self._start_world(now)

    def _change_variant(self, words: bytes) -> bytes:
        for variant in VARIANTS.values():
            if variant.words == words:
                self.variant = variant
                return wire.ACCEPTED
        return wire.REFUSED

    def _store(self, settings: bytes) -> bytes:
        if (
            len(settings) != len(self.settings)
            or settings[wire.MEASURING_MODE_AT] not in RANGE_BITS
            or settings[wire.UNIT_AT] >= len(UNITS)
        ):
            return wire.REFUSED
        self.settings[:] = settings
        self.writes += 1
        return wire.ACCEPTED

    def _start_world(self, now: float) -> None:
        if self.epoch is None:
            self.epoch = self._fresh_sweep(now)

    def _fresh_sweep(self, now: float) -> float:
        """The middle of a sweep that starts once the line is free."""
        return self._line_free(now) + self.variant.turns * MIRROR_TURN - self.variant.delay

    def _send_scan(self, middle: float) -> None:
        ranges = resample(self.world.scan(self.world_time(middle)), self.variant)
        unit = UNITS[self.settings[wire.UNIT_AT]]
        words = to_words(ranges, unit, RANGE_BITS[self.settings[wire.MEASURING_MODE_AT]])
        self._scans_sent += 1
        indices = b""
        if self.settings[wire.AVAILABILITY_AT] & wire.SEND_INDICES:
            turns = round(self.world_time(middle) / MIRROR_TURN)
            indices = bytes([turns % 256, self._scans_sent % 256])
        frame = ScanData(words, unit, self.status, indices).telegram().frame()
        self._bursts.append(_Burst(middle + self.variant.delay, self.baud, frame, is_scan=True))

    def _acknowledge(self, byte: bytes, now: float) -> None:
        self._bursts = deque(burst for burst in self._bursts if not burst.is_scan)
        self._bursts.append(_Burst(self._line_free(now + ACK_DELAY), self.baud, byte))

    def _reply(self, code: int, data: bytes, earliest: float) -> None:
        frame = Telegram(code, data + bytes([self.status])).frame()
        self._bursts.append(_Burst(self._line_free(earliest), self.baud, frame))

    def _line_free(self, earliest: float) -> float:
        return max(earliest, self._bursts[-1].end) if self._bursts else earliest

    def _type(self) -> bytes:
        return self.model.replace("-", ";").encode() + b";" + FIRMWARE

    def _status_block(self) -> bytes:
        block = bytearray(1 + STATUS_BYTES)  # SICK's offsets count the command byte
        for offset, value in {
            1: FIRMWARE + bytes([self.mode, 0]) + SERIAL_NUMBER,
            67: struct.pack("<H", round(MIRROR_TURN / 90 * 1e6)),
            102: bytes([self.settings[wire.MEASURING_MODE_AT]]),
            107: self.variant.words,
            116: struct.pack("<H", BAUD_CODES[self.baud]),
            119: bytes([self.stored_baud != 9600]),
            122: bytes([self.settings[wire.UNIT_AT]]),
        }.items():
            block[offset : offset + len(value)] = value
        return bytes(block[1:])
