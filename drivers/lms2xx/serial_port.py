"""The serial port: opening it, and exchanging telegrams over it.

Waits here are in real time whatever the clock, since they allow for this computer's delays too.
"""

import asyncio
import contextlib
import errno
import fcntl
import os
import termios
import time
from array import array
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import cast

import serial
from msgspec import Struct
from serial_asyncio import connection_for_serial

from trodden.drivers.lms2xx import problems
from trodden.drivers.lms2xx.problems import Fault
from trodden.drivers.lms2xx.telegrams import ACK, REPLY, Notice, Parser, Telegram
from trodden.runtime.clock import Clock

FIRST_BYTE = 0.25  # s; the scanner acknowledges within 60 ms, and most replies take under 130
MODE_CHANGE = 3.5  # s; any command but a write takes the scanner at most 3
PACED_BAUD = 500000  # bytes sent back to back at this rate are too close for the scanner
BYTE_GAP = 60e-6  # s
BIG_READ = 1024  # bytes; the most that pyserial-asyncio takes at once
MAX_BACKLOG = 128  # reads of that size
OUTPUT_SPEED = 5  # its place in a list of terminal attributes

# Linux's `struct serial_struct`, as ints: room for all of it, and the places of two fields.
SERIAL_STRUCT_INTS, FLAGS, CUSTOM_DIVISOR = 32, 4, 6
ASYNC_SPD_MASK = 0x1030  # the flags that give 38400 baud another meaning


class Arrival(Struct, frozen=True):
    telegram: Telegram
    time: float  # steady
    telegrams_behind: int  # that were read together with it
    bytes_behind: int  # of a further telegram


class SerialPort(asyncio.Protocol):
    """An open port. Every method raises `Fault` once it has failed."""

    def __init__(self, device: serial.Serial, clock: Clock) -> None:
        self._device, self._clock = device, clock
        self.name = str(device.port)
        self.parser = Parser()
        self.closed = asyncio.Event()
        self._arrivals: deque[Arrival] = deque()
        self._news = asyncio.Event()
        self._on_news: Callable[[], None] = self._news.set
        self._last_byte = b""  # since the last request
        self._alarm: asyncio.TimerHandle | None = None  # that ends a rest

    @property
    def baud(self) -> int:
        return self._device.baudrate

    @property
    def is_acknowledged(self) -> bool:
        return self._last_byte == ACK

    def tune(self, baud: int) -> bool:
        """Change this end's baud, and say whether the adapter could."""
        old = self.baud
        if self._set_baud(baud):
            return True
        self._set_baud(old)
        return False

    def check_still_there(self) -> None:
        """A replugged adapter can take the name over while the old one merely falls silent."""
        with _port_faults(self.name):
            if not os.path.samestat(Path(self.name).stat(), os.fstat(self._device.fileno())):
                raise FileNotFoundError

    async def ask(
        self, request: Telegram, patience: float = MODE_CHANGE, first_byte: float = FIRST_BYTE
    ) -> Telegram | None:
        """Send once, and return the reply or a rejection. A silent line is given up early."""
        self._send(request.frame())
        reply = await self.reply_to(request, first_byte)
        if reply is None and self._last_byte:
            return await self.reply_to(request, patience - first_byte)
        return reply

    async def reply_to(self, request: Telegram, patience: float = MODE_CHANGE) -> Telegram | None:
        deadline = time.monotonic() + patience
        while (left := deadline - time.monotonic()) > 0 or self._arrivals:
            arrival = await self.receive(left)
            if arrival and arrival.telegram.code in (request.code + REPLY, Notice.REJECTED):
                return arrival.telegram
        return None

    async def receive(self, patience: float) -> Arrival | None:
        if not self._arrivals:
            await self._wait(patience)
        return self._arrivals.popleft() if self._arrivals else None

    async def stream(
        self, take: Callable[[Arrival], bool], patience: float, rest: Callable[[], float]
    ) -> None:
        """Call `take` on each arrival, until it raises or has found none of use for so long.

        That costs far less than waking a task for each. After any arrivals, `rest` gives the
        seconds for which the next may be left to queue up.
        """
        deadline, failures = time.monotonic() + patience, list[Exception]()

        def pass_on() -> None:
            nonlocal deadline
            try:
                while self._arrivals and not failures:
                    if take(self._arrivals.popleft()):
                        deadline = time.monotonic() + patience
                self._rest(rest())
            except Exception as error:
                failures.append(error)
                self._news.set()

        self._on_news = pass_on
        try:
            pass_on()
            while not failures and (left := deadline - time.monotonic()) > 0:
                await self._wait(left)
        finally:
            self._on_news = self._news.set
            self._rest(0.0)
        if failures:
            raise failures[0]

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.ReadTransport, transport)

    def data_received(self, data: bytes) -> None:
        if len(data) >= BIG_READ:
            data += self._backlog()
        now, self._last_byte = self._clock.steady(), data[-1:]
        telegrams = self.parser.feed(data)
        for number, telegram in enumerate(telegrams, start=1):
            behind = len(telegrams) - number
            self._arrivals.append(Arrival(telegram, now, behind, self.parser.unfinished))
        if telegrams:
            self._on_news()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        self._news.set()

    async def _wait(self, patience: float) -> None:
        """For news. What came before the port closed is not lost."""
        if not self.closed.is_set():
            self._news.clear()
            alarm = asyncio.get_running_loop().call_later(patience, self._news.set)
            try:
                await self._news.wait()
            finally:
                alarm.cancel()
        if self.closed.is_set() and not self._arrivals:
            raise Fault(problems.of_port(self.name, errno.EIO))

    def _rest(self, seconds: float) -> None:
        """Leave the port unread for so long, or with 0 go back to reading bytes as they come."""
        if self._alarm:
            self._alarm.cancel()
            self._alarm = None
        if seconds:
            self._transport.pause_reading()
            self._alarm = asyncio.get_running_loop().call_later(seconds, self._wake)
        else:
            self._transport.resume_reading()

    def _wake(self) -> None:
        self._alarm = None
        if queued := self._backlog():
            self.data_received(queued)
        if not self._alarm:  # no whole telegram had come
            self._rest(0.0)

    def _set_baud(self, baud: int) -> bool:
        """The rate is read back, since a UART that cannot reach it keeps its old one silently."""
        try:
            self._device.baudrate = baud
            speed = termios.tcgetattr(self._device.fileno())[OUTPUT_SPEED]
        except (OSError, ValueError, termios.error):
            return False
        return bool(speed == getattr(termios, f"B{baud}"))

    def _backlog(self) -> bytes:
        """After a stall, only the whole queue shows how long its first scan has waited."""
        chunks: list[bytes] = []
        with contextlib.suppress(OSError):  # the transport will meet the same error, and close
            while len(chunks) < MAX_BACKLOG and (chunk := self._device.read(BIG_READ)):
                chunks.append(chunk)
        return b"".join(chunks)

    def _send(self, frame: bytes) -> None:
        """Write past the transport, whose queue would hold stale commands and lose the pacing."""
        self._arrivals.clear()
        self.parser, self._last_byte = Parser(), b""
        with _port_faults(self.name), contextlib.suppress(BlockingIOError):
            self._device.reset_output_buffer()
            self._device.reset_input_buffer()
            if self.baud < PACED_BAUD:
                os.write(self._device.fileno(), frame)
                return
            for byte in frame:
                os.write(self._device.fileno(), bytes([byte]))
                time.sleep(BYTE_GAP)  # the event loop could not keep gaps under the 6 ms allowed


@contextlib.asynccontextmanager
async def open_port(name: str, clock: Clock) -> AsyncIterator[SerialPort]:
    device = await asyncio.to_thread(_open, name)
    loop = asyncio.get_running_loop()
    transport, port = await connection_for_serial(loop, lambda: SerialPort(device, clock), device)
    try:
        yield port
    finally:
        if not transport.is_closing():
            with contextlib.suppress(OSError, termios.error):
                device.reset_output_buffer()  # or closing would wait for a deaf scanner
            transport.abort()
        await port.closed.wait()


def probe(name: str) -> None:
    """Raise `Fault` unless the port is there, permitted and free. Its settings are not touched."""
    with _port_faults(name):
        descriptor = os.open(name, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            termios.tcgetattr(descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        finally:
            os.close(descriptor)


def _open(name: str) -> serial.Serial:
    probe(name)  # pyserial's own errors do not always keep their cause
    with _port_faults(name):
        device = serial.Serial(name, timeout=0, exclusive=True)
    _clear_speed_alias(device.fileno())
    return device


def _clear_speed_alias(descriptor: int) -> None:
    """Older drivers reach 500000 baud by making 38400 stand for it, which outlasts them."""
    settings = array("i", [0] * SERIAL_STRUCT_INTS)
    with contextlib.suppress(OSError):  # many ports have no such settings
        fcntl.ioctl(descriptor, termios.TIOCGSERIAL, settings)
        if settings[FLAGS] & ASYNC_SPD_MASK:
            settings[FLAGS] &= ~ASYNC_SPD_MASK
            settings[CUSTOM_DIVISOR] = 0
            fcntl.ioctl(descriptor, termios.TIOCSSERIAL, settings)


@contextlib.contextmanager
def _port_faults(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Fault(problems.of_port(name, error.errno)) from error
    except termios.error as error:
        raise Fault(problems.of_port(name, error.args[0])) from error
