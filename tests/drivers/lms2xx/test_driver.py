"""The driver against the emulator, through a pseudo-terminal."""

import asyncio
import contextlib
import fcntl
import functools
import itertools
import math
import os
import termios

import numpy as np
import pytest
import serial

from trodden.drivers.lms2xx import handshake
from trodden.drivers.lms2xx.driver import check_port, read_scanner
from trodden.drivers.lms2xx.serial_port import open_port
from trodden.drivers.lms2xx.telegrams import Command, Mode, Telegram
from trodden.drivers.simulation.device import Device
from trodden.drivers.simulation.emulator import Emulator
from trodden.drivers.simulation.scene import Beams, Scene, box
from trodden.runtime.clock import Clock, FastClock
from trodden.runtime.config import ScannerConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Scan

ROOM = Scene(box(-1, -3, 12, 2), beams=Beams(721, angle_step=math.radians(0.25), noise=0))
CLOCK = FastClock(10)
pytestmark = pytest.mark.timeout(90)


def in_a_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


@contextlib.asynccontextmanager
async def running(coroutine):
    task = asyncio.create_task(coroutine)
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


@contextlib.asynccontextmanager
async def plugged_in(device, port):
    with Emulator(device, port, CLOCK) as emulator:
        async with running(emulator.run()):
            yield emulator


class Driver:
    def __init__(self):
        self.scans, self.reports, self._news = [], [], asyncio.Event()

    def deliver(self, message):
        if isinstance(message, Scan):
            self.scans.append(message)
        else:
            self.reports.append(message.report)
        self._news.set()

    @property
    def problems(self):
        return [problem.code for problem in self.reports[-1].problems] if self.reports else None

    async def until(self, condition):
        while not condition():
            self._news.clear()
            await self._news.wait()

    async def says(self, *codes):
        await self.until(lambda: self.problems == list(codes))

    async def scan(self):
        count = len(self.scans) + 2
        await self.until(lambda: len(self.scans) >= count)
        return self.scans[-1]


@contextlib.asynccontextmanager
async def driving(port, **config):
    driver = Driver()
    async with running(
        read_scanner(ScannerConfig(port=str(port), **config), CLOCK, driver.deliver)
    ):
        yield driver


@pytest.fixture
def port(tmp_path):
    return tmp_path / "lms"


def assert_shows_the_room(scan, beams=361, reach=80):
    layout = Beams(beams, scan.angle_min, scan.angle_step, reach, noise=0)
    assert scan.angle_min == pytest.approx(-scan.angle_step * (beams - 1) / 2)
    expected = Scene(ROOM.walls, beams=layout).scan(0).distances
    np.testing.assert_allclose(scan.distances, expected, atol=0.0051)


@pytest.mark.parametrize(
    ("stored", "baud", "field", "step", "beams"),
    [
        (9600, 38400, 180, 0.5, 361),
        (9600, 9600, 100, 1, 101),
        (38400, 19200, 100, 0.25, 401),
        (19200, 500000, 180, 1, 181),
        (500000, 38400, 100, 0.5, 201),
    ],
)
@in_a_loop
async def test_every_baud_and_variant(port, stored, baud, field, step, beams):
    device = Device(ROOM, stored_baud=stored)
    config = {"baud": baud, "field_degrees": field, "step_degrees": step}
    async with plugged_in(device, port), driving(port, **config) as driver:
        assert_shows_the_room(await driver.scan(), beams)
        assert (device.baud, driver.problems) == (baud, [])
    assert driver.scans[0].beam_period == pytest.approx(37e-6 if step == 1 else 0)
    assert (np.diff([scan.t for scan in driver.scans]) > 0).all()
    assert (device.mode, device.writes) == (Mode.SILENT, 0)


class BehindVirtualPort(Device):
    """As through a serial server: the host's baud makes no difference."""

    def hear(self, data, host_baud, now):
        super().hear(data, self.baud, now)

    def say(self, host_baud, now):
        return super().say(self._bursts[0].baud if self._bursts else self.baud, now)


@in_a_loop
async def test_the_baud_is_set_even_if_the_scanner_seems_to_have_it(port):
    device = BehindVirtualPort(ROOM, stored_baud=9600)
    async with plugged_in(device, port), driving(port, baud=38400) as driver:
        assert_shows_the_room(await driver.scan())
    assert device.baud == 38400


@in_a_loop
async def test_the_first_search_waits_for_a_stop_that_was_acknowledged(port, monkeypatch):
    monkeypatch.setattr("trodden.drivers.simulation.device.MODE_DELAY", 0.6 * CLOCK.speed)
    device = Device(ROOM, stored_baud=38400)
    async with plugged_in(device, port), open_port(str(port), CLOCK) as opened:
        await handshake.Handshake(ScannerConfig(), CLOCK).start(opened)
    assert device.mode == Mode.STREAMING


@in_a_loop
async def test_the_s14_has_its_own_geometry(port):
    async with plugged_in(Device(ROOM, "LMS291-S14", 38400), port), driving(port) as driver:
        scan = await driver.scan()
    assert scan.angle_min == pytest.approx(-math.pi / 4)
    assert scan.beam_period == pytest.approx(18.5e-6)
    assert_shows_the_room(scan, 181)


@in_a_loop
async def test_a_scanner_that_already_streams_with_its_own_settings(port):
    device = Device(ROOM, stored_baud=19200)
    device.settings[4:7] = 2, 0, 1  # indices; 13 bits of millimetres
    device.hear(Telegram(0x20, b"\x24").frame(), 19200, CLOCK.steady())
    async with plugged_in(device, port), driving(port) as driver:
        assert_shows_the_room(await driver.scan(), reach=8.182)
        assert driver.reports[-1].figures["reach"] == 8.182
    assert device.writes == 0


@pytest.mark.parametrize("size", [32, 34])
@in_a_loop
async def test_settings_are_written_once_and_the_rest_preserved(port, size):
    device = Device(ROOM, stored_baud=38400)
    device.settings = bytearray([9, 9, 9, 9, 0, 0, 0, *range(7, size)])
    async with plugged_in(device, port):
        for _ in range(2):
            async with driving(port, unit="mm", measuring_mode=4) as driver:
                assert_shows_the_room(await driver.scan())
    assert device.writes == 1
    assert list(device.settings) == [9, 9, 9, 9, 0, 4, 1, *range(7, size)]


class Awkward(Device):
    """Passes each request through `twist`, which may change it or return None to miss it."""

    def __init__(self, twist, stored_baud=38400):
        super().__init__(ROOM, stored_baud=stored_baud)
        self._twist = twist

    def _obey(self, request, now):
        if request := self._twist(request):
            super()._obey(request, now)


@in_a_loop
async def test_settings_that_do_not_stick_do_not_wear_the_memory_out(port):
    def unchanged(request):
        write = request.code == Command.WRITE_SETTINGS
        return Telegram(request.code, bytes(device.settings)) if write else request

    device = Awkward(unchanged)
    async with plugged_in(device, port), driving(port, unit="mm") as driver:
        await driver.says("scanner_settings")
        device.power_cycle(CLOCK.steady(), 0)
        await driver.says("scanner_silent")
        assert_shows_the_room(await driver.scan())
    assert device.writes == handshake.MAX_FAILED_WRITES


@in_a_loop
async def test_a_refused_baud_is_reported_and_scans_still_come(port):
    device = Awkward(lambda r: Telegram(0x20, b"\x7f") if r.data == b"\x48" else r, 9600)
    async with plugged_in(device, port), driving(port, baud=500000) as driver:
        await driver.says("scanner_baud")
        assert_shows_the_room(await driver.scan())


@in_a_loop
async def test_missed_requests_are_repeated(port):
    device, turns = Device(ROOM, stored_baud=38400), itertools.count()
    hear = device.hear
    device.hear = lambda *request: next(turns) % 2 and hear(*request)
    async with plugged_in(device, port), driving(port) as driver:
        assert_shows_the_room(await driver.scan())


@in_a_loop
async def test_a_scanner_that_is_slow_to_change_mode(port, monkeypatch):
    monkeypatch.setattr("trodden.drivers.simulation.device.MODE_DELAY", 0.7 * CLOCK.speed)
    async with plugged_in(Device(ROOM), port), driving(port) as driver:
        assert_shows_the_room(await driver.scan())


@in_a_loop
async def test_reflectivities_are_never_taken_for_ranges(port):
    device = Device(ROOM, stored_baud=38400)
    device.settings[5] = 0x3F
    async with plugged_in(device, port), driving(port) as driver:
        await driver.says("scanner_mode")
    assert driver.scans == []


@in_a_loop
async def test_a_unit_of_ten_centimetres_is_refused_with_a_cure_that_works(port):
    device = Device(ROOM, stored_baud=38400)
    device.settings[6] = 2
    async with plugged_in(device, port):
        async with driving(port) as driver:
            await driver.says("scanner_unit")
        async with driving(port, unit="cm") as driver:
            assert_shows_the_room(await driver.scan())


@in_a_loop
async def test_a_uart_that_silently_keeps_its_rate_does_not_lose_the_scanner(port, monkeypatch):
    def slow_uart(descriptor, when, attributes, real=termios.tcsetattr):
        if termios.B500000 not in attributes[4:6]:
            real(descriptor, when, attributes)

    monkeypatch.setattr(termios, "tcsetattr", slow_uart)
    device = Device(ROOM, stored_baud=38400)
    async with plugged_in(device, port), driving(port, baud=500000) as driver:
        assert_shows_the_room(await driver.scan())
        assert (device.baud, driver.problems) == (38400, ["scanner_baud"])


@in_a_loop
async def test_a_custom_divisor_that_another_driver_left_is_cleared(port, monkeypatch):
    adapter = {4: 0x2030, 6: 48}  # its flags, low latency among them, and its divisor

    def ftdi(descriptor, request, argument, real=fcntl.ioctl):
        if request == termios.TIOCGSERIAL:
            argument[4], argument[6] = adapter.values()
        elif request == termios.TIOCSSERIAL:
            adapter.update({4: argument[4], 6: argument[6]})
        else:
            real(descriptor, request, argument)

    monkeypatch.setattr(fcntl, "ioctl", ftdi)
    async with plugged_in(Device(ROOM), port), open_port(str(port), CLOCK):
        assert adapter == {4: 0x2000, 6: 0}


@in_a_loop
async def test_missing_then_plugged_in_then_replugged(port):
    check_port(ScannerConfig(port=str(port)))
    async with driving(port) as driver:
        for _ in range(2):
            await driver.says("scanner_unplugged")
            async with plugged_in(Device(ROOM, stored_baud=38400), port):
                assert_shows_the_room(await driver.scan())
                assert driver.problems == []


@in_a_loop
async def test_a_power_cycle_with_a_minute_of_silence_is_one_problem(port):
    device = Device(ROOM)
    async with plugged_in(device, port), driving(port, step_degrees=1) as driver:
        await driver.scan()
        before, cut = len(driver.reports), CLOCK.now()
        device.power_cycle(CLOCK.steady(), 60)
        await driver.says("scanner_silent")
        scan = await driver.scan()
    assert_shows_the_room(scan, 181)
    assert scan.t > cut + 60
    assert len(driver.reports) == before + 2


@in_a_loop
async def test_corrupt_bytes_cost_only_the_scans_they_hit(port):
    device, rng = Device(ROOM, stored_baud=38400), np.random.default_rng(0)
    say = device.say

    def noisy(*when):
        data = np.frombuffer(say(*when), np.uint8)
        return (data ^ (rng.random(len(data)) < 0.001) * np.uint8(0x24)).tobytes()

    async with plugged_in(device, port) as emulator, driving(port) as driver:
        await driver.scan()
        device.say = noisy
        await driver.says("scanner_corrupt")
        device.say = say
        emulator.write(rng.bytes(3000))
        await driver.says()
    assert driver.reports[-1].figures["damaged_frames"] >= 5
    for scan in driver.scans:
        assert_shows_the_room(scan)


@pytest.mark.parametrize("resting", [range(0), range(20, 70)])
@in_a_loop
async def test_usb_batches_and_rests_at_the_full_rate_lose_no_scan(port, resting):
    class Counter(Scene):
        def scan(self, t):
            return Scan(t, -2.0, 1.0, np.full(5, next(metres), "<f4").tobytes())

    device, metres, driver = (
        Device(Counter(), stored_baud=500000),
        itertools.count(1, 0.01),
        Driver(),
    )
    say = device.say
    device.say = lambda baud, now: say(baud, now // 0.016 * 0.016)
    config = ScannerConfig(port=str(port), baud=500000, step_degrees=1)
    batch_ends = []

    def may_wait():
        batch_ends.append(len(driver.scans))
        return len(driver.scans) in resting

    with Emulator(device, port, Clock()) as emulator:
        reading = read_scanner(config, Clock(), driver.deliver, may_wait)
        async with running(emulator.run()), running(reading):
            await driver.until(lambda: len(driver.scans) >= 100)
    assert not resting or sum(end in resting for end in batch_ends) < len(resting)
    np.testing.assert_allclose(np.diff([scan.distances[0] for scan in driver.scans]), 0.01, 0.01)
    assert (np.diff([scan.t for scan in driver.scans]) > 0).all()


@in_a_loop
async def test_a_scanner_that_is_unplugged_during_a_rest_is_missed_and_found_again(port):
    config, driver = ScannerConfig(port=str(port), baud=500000, step_degrees=1), Driver()
    async with running(read_scanner(config, CLOCK, driver.deliver, lambda: True)):
        for _ in range(2):
            async with plugged_in(Device(ROOM, stored_baud=500000), port):
                await driver.scan()
            await driver.says("scanner_unplugged")


@in_a_loop
async def test_the_status_byte_is_reported(port):
    device = Device(ROOM, stored_baud=38400)
    async with plugged_in(device, port), driving(port) as driver:
        device.status = 0x11  # mere information
        await driver.says()
        device.status = 0x92
        await driver.says("scanner_dirty")
        await driver.scan()
        device.status = 0x14
        await driver.says("scanner_error")
        before, device.status = len(driver.scans), 0x54
        await driver.says("scanner_error", "scanner_implausible")
    assert len(driver.scans) == before  # none is passed on after a fatal error


@in_a_loop
async def test_a_port_in_use_is_refused_and_left_alone(port):
    async with plugged_in(Device(ROOM, stored_baud=38400), port), contextlib.AsyncExitStack() as on:
        with serial.Serial(str(port), 19200, exclusive=True):
            with pytest.raises(TroddenError, match="in use by another program"):
                check_port(ScannerConfig(port=str(port)))
            driver = await on.enter_async_context(driving(port))
            await driver.says("scanner_busy")
        await driver.scan()
        with pytest.raises(TroddenError, match="in use"):
            check_port(ScannerConfig(port=str(port)))


@in_a_loop
async def test_a_port_without_permission(port, monkeypatch):
    async with plugged_in(Device(ROOM), port):
        port.chmod(0)
        if os.access(port, os.W_OK):  # nothing is forbidden to root

            def denied(*_):
                raise PermissionError(13, "Permission denied")

            monkeypatch.setattr(os, "open", denied)
        with pytest.raises(TroddenError, match=r"no permission.*dialout"):
            check_port(ScannerConfig(port=str(port)))
        async with driving(port) as driver:
            await driver.says("scanner_permission")


def test_a_file_is_not_a_port(port):
    port.write_text("precious")
    with pytest.raises(TroddenError, match="not a serial port"):
        check_port(ScannerConfig(port=str(port)))
    assert port.read_text() == "precious"


@in_a_loop
async def test_stopping_does_not_wait_for_a_scanner_that_has_stopped_reading(port):
    with Emulator(Device(ROOM, stored_baud=38400), port, CLOCK) as emulator:
        async with driving(port) as driver:
            async with running(emulator.run()):
                await driver.scan()
            jam = os.open(port, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
            with contextlib.suppress(BlockingIOError):
                while True:
                    os.write(jam, bytes(1024))
            os.close(jam)
        check_port(ScannerConfig(port=str(port)))
    assert len(asyncio.all_tasks()) == 1


@in_a_loop
async def test_poses_agree_with_the_scans_of_a_turning_robot(port):
    world = Scene(ROOM.walls, robot=lambda t: (0.1 * t, 0, 0.05 * t))
    device, poses = Device(world, stored_baud=38400), []
    with Emulator(device, port, CLOCK) as emulator:
        async with running(emulator.run(poses.append)), driving(port) as driver:
            await driver.until(lambda: len(driver.scans) >= 10)
    since = device.epoch + CLOCK.now() - CLOCK.steady()
    moving = np.array([(pose.t - since, pose.x) for pose in poses if pose.t > since + 0.3])
    assert (np.diff([pose.t for pose in poses]) > 0).all()
    assert np.median(abs(moving[:, 1] - 0.1 * moving[:, 0])) < 0.001


def test_the_emulator_replaces_only_stale_links(port):
    port.symlink_to(port.parent / "gone")
    with Emulator(Device(ROOM), port, CLOCK):
        assert port.is_char_device()
    assert not port.is_symlink()
    port.write_text("precious")
    with pytest.raises(TroddenError, match="already exists"), Emulator(Device(ROOM), port, CLOCK):
        pass
    assert port.read_text() == "precious"
