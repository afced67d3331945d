"""Puts an emulated scanner on a pseudo-terminal, and sends the poses that go with its scans."""

import asyncio
import contextlib
import math
import os
import termios
import time
import tty
from collections.abc import Callable, Iterator
from pathlib import Path

from trodden.drivers.lms2xx.serial_port import OUTPUT_SPEED
from trodden.drivers.lms2xx.telegrams import BAUD_MODES
from trodden.drivers.simulation.device import Device
from trodden.runtime.clock import Clock
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose

SPEEDS = {baud: getattr(termios, f"B{baud}") for baud in BAUD_MODES}
OTHER_BAUD = 4800  # stands for any rate that the scanner does not have
INPUT_SPEED = 4  # its place in a list of terminal attributes
WRITE_INTERVAL = 0.008  # s of real time between the parts of one frame
MAX_REQUEST_GAP = 0.03  # s of real time; a real scanner allows 6 ms, which a busy computer misses
READ_BYTES = 256
POSE_INTERVAL = 0.03  # s, at most


class Emulator:
    """The port exists, at `link`, inside a `with` block. It answers while `run` runs."""

    def __init__(self, device: Device, link: Path, clock: Clock) -> None:
        self.device, self._link, self._clock = device, link, clock
        self._last_request = -math.inf

    def __enter__(self) -> "Emulator":
        with contextlib.ExitStack() as stack:
            # Holding the host's end open too lets hosts come and go.
            self._own_end, self._host_end = os.openpty()
            stack.callback(os.close, self._own_end)
            stack.callback(os.close, self._host_end)
            os.set_blocking(self._own_end, False)
            tty.setraw(self._host_end)
            attributes = termios.tcgetattr(self._host_end)
            attributes[INPUT_SPEED] = attributes[OUTPUT_SPEED] = SPEEDS[self.device.baud]
            termios.tcsetattr(self._host_end, termios.TCSANOW, attributes)
            stack.enter_context(_linked(self._link, Path(os.ttyname(self._host_end))))
            self._undo = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    async def run(self, send_pose: Callable[[Pose], None] = lambda pose: None) -> None:
        """Until cancelled."""
        poses = asyncio.create_task(self._send_poses(send_pose))
        loop, called = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._own_end, called.set)
        poses.add_done_callback(lambda _: called.set())
        try:
            while not poses.done():
                called.clear()
                self._exchange()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._idle_time()):
                        await called.wait()
            poses.result()
        finally:
            loop.remove_reader(self._own_end)
            poses.cancel()

    def write(self, data: bytes) -> None:
        """As on a wire, bytes that nobody takes are lost."""
        with contextlib.suppress(BlockingIOError):
            os.write(self._own_end, data)

    def _exchange(self) -> None:
        request = b""
        with contextlib.suppress(BlockingIOError):
            request = os.read(self._own_end, READ_BYTES)
        # Only now, or a request that follows a change of baud could be heard at the old one.
        speed = termios.tcgetattr(self._host_end)[OUTPUT_SPEED]
        baud = next((baud for baud, code in SPEEDS.items() if code == speed), OTHER_BAUD)
        now = self._clock.steady()
        if said := self.device.say(baud, now):
            self.write(said)
        if request:
            self._last_request = time.monotonic()
            self.device.hear(request, baud, now)
        elif time.monotonic() - self._last_request > MAX_REQUEST_GAP:
            self.device.abandon_request()

    def _idle_time(self) -> float:
        now = self._clock.steady()
        start, end = ((t - now) / self._clock.speed for t in self.device.next_burst())
        return min(max(start, 0.0) + WRITE_INTERVAL, end, MAX_REQUEST_GAP)

    async def _send_poses(self, send: Callable[[Pose], None]) -> None:
        """One falls on the middle of every sweep, so a held recording and its poses agree."""
        last = self._clock.steady()
        while True:
            period = self.device.variant.period(self.device.baud)
            interval = period / math.ceil(period / (POSE_INTERVAL * self._clock.speed))
            sweep = self.device.next_sweep if math.isfinite(self.device.next_sweep) else last
            last = sweep + (round((last - sweep) / interval) + 1) * interval
            await self._clock.sleep(last - self._clock.steady())
            last = max(last, self._clock.steady() - self._clock.speed)  # after a long stall
            before = sweep + math.floor((last - sweep) / period) * period
            first, second = (
                self.device.world.pose(self.device.world_time(t)) for t in (before, before + period)
            )
            stamp = last + self._clock.now() - self._clock.steady()
            send(_between(first, second, (last - before) / period, stamp))


def _between(first: Pose, second: Pose, share: float, t: float) -> Pose:
    turn = math.remainder(second.heading - first.heading, math.tau)
    return Pose(
        t,
        first.x + share * (second.x - first.x),
        first.y + share * (second.y - first.y),
        math.remainder(first.heading + share * turn, math.tau),
        valid=first.valid and second.valid,
    )


@contextlib.contextmanager
def _linked(link: Path, terminal: Path) -> Iterator[None]:
    """Replace only what a killed emulator leaves: a link to a pseudo-terminal, or to nothing."""
    if link.is_symlink() and (link.readlink().parent == terminal.parent or not link.exists()):
        link.unlink()
    try:
        link.symlink_to(terminal)
    except FileExistsError:
        raise TroddenError(f"{link} already exists; choose another path for the link") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(link)) from None
    try:
        yield
    finally:
        if link.is_symlink() and link.readlink() == terminal:
            link.unlink()
