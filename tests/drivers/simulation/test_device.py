"""The emulated scanner's logic, on a made-up clock."""

import math

import numpy as np
import pytest

from trodden.drivers.lms2xx.scan_data import VARIANTS, ScanData
from trodden.drivers.lms2xx.telegrams import Parser, Telegram
from trodden.drivers.simulation.device import Device
from trodden.drivers.simulation.playback import RecordedWorld, resample
from trodden.drivers.simulation.scene import Beams, Scene, Wall, box
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan

START, STOP = Telegram(0x20, b"\x24"), Telegram(0x20, b"\x25")
ACCEPTED = bytes.fromhex("06 02 80 03 00 A0 00 10 16 0A")
REJECTED = bytes.fromhex("06 02 80 02 00 92 10 7F 33")
ROOM = Scene(box(-1, -3, 5, 2), beams=Beams(noise=0))


class Host:
    def __init__(self, baud=9600, world=ROOM, **options):
        self.device, self.baud, self.now = Device(world, stored_baud=baud, **options), baud, 0.0

    def wait(self, seconds):
        self.now += seconds
        return self.device.say(self.baud, self.now)

    def send(self, request, wait=0.075):
        frame = request.frame() if isinstance(request, Telegram) else request
        self.device.hear(frame, self.baud, self.now)
        return self.wait(wait)

    def ask(self, code, data=b""):
        (reply,) = Parser().feed(self.send(Telegram(code, data), wait=1))
        return bytes([reply.code]) + reply.data


@pytest.mark.parametrize(
    ("baud", "rate"), [(9600, 1.3), (19200, 2.5), (38400, 4.7), (500000, 37.5)]
)
def test_it_keeps_the_pace_of_its_baud(baud, rate):
    host = Host(baud)
    host.send(START)
    chunks = [host.wait(0.01) for _ in range(500)]
    assert len(Parser().feed(b"".join(chunks))) == pytest.approx(5 * rate, abs=1)
    assert max(map(len, chunks)) <= baud / 10 * 0.01 + 1


def test_a_scan_shows_the_world_as_it_was_before_the_bytes_set_out():
    receding = Wall(lambda t: (2 + t, -9), lambda t: (2 + t, 9))
    host = Host(38400, Scene([receding], beams=Beams(noise=0)))
    host.send(START)
    parser, ages = Parser(), []
    while len(ages) < 4:
        for scan in parser.feed(host.wait(0.001)):
            ages.append(host.now - host.device.epoch - (ScanData.read(scan).metres(13)[180] - 2))
    assert ages == pytest.approx([0.1906 + 0.0167] * 4, abs=0.006)


def test_a_command_cuts_off_a_scan_and_a_fresh_one_follows():
    host = Host()
    host.send(START)
    stump, rest = host.wait(0.3), host.send(Telegram(0x3A), wait=1.0)
    assert stump.startswith(b"\x02\x80\xd6\x02\xb0")
    assert len(stump) < 732
    assert rest.startswith(b"\x06\x02\x80\x14\x00\xbaLMS291;S05")
    assert [telegram.code for telegram in Parser().feed(stump + rest)] == [0xBA, 0xB0]


def test_a_baud_is_confirmed_at_the_old_one_and_streaming_goes_on():
    host = Host()
    host.send(START)
    assert host.send(Telegram(0x20, b"\x40")) == ACCEPTED
    noise = host.send(STOP, wait=2)
    assert len(noise) > 500
    assert Parser().feed(noise) == []
    host.baud = 38400
    assert len(Parser().feed(host.wait(1))) >= 3


@pytest.mark.parametrize(
    ("frame", "answer"),
    [
        (STOP.frame(), ACCEPTED),
        (STOP.frame()[:-1] + b"\x00", b"\x15"),
        (bytes.fromhex("02 05 02 00 20 25 65 58"), b""),
        (Telegram(0x55).frame(), REJECTED),
        (Telegram(0x77, bytes(34)).frame(), REJECTED),
        (Telegram(0x20, b"\x00PASSWORD").frame(), bytes.fromhex("06 02 80 03 00 A0 01 10 14 0B")),
        (Telegram(0x32).frame(), bytes.fromhex("06 02 80 02 00 B2 10 3F 13")),
    ],
)
def test_the_handshake(frame, answer):
    assert Host().send(frame, wait=1) == answer


def test_variants():
    host = Host(38400)
    assert host.ask(0x3B, b"\xb4\x00\x19\x00")[:2] == b"\xbb\x00"
    assert host.ask(0x3B, b"\x64\x00\x19\x00") == b"\xbb\x01\x64\x00\x19\x00\x10"
    assert len(host.ask(0x30, b"\x01")) == 2 * 401 + 4
    assert Host(model="LMS291-S14").ask(0x3B, b"\xb4\x00\x32\x00") == b"\x92\x10"


def test_a_reset_keeps_only_the_stored_settings():
    host = Host()
    settings = bytearray(host.ask(0x74)[1:-1])
    settings[5:7] = 4, 1
    host.ask(0x20, b"\x00SICK_LMS")
    assert host.ask(0x77, bytes(settings)) == b"\xf7\x01" + settings + b"\x10"
    host.ask(0x3B, b"\x64\x00\x19\x00")
    assert host.ask(0x10) == b"\x91\x10"
    assert host.send(STOP) == b""
    assert [telegram.code for telegram in Parser().feed(host.wait(60))] == [0x90]
    status = host.ask(0x31)
    assert (len(status), status[8], status[102], status[122]) == (154, 0x25, 4, 1)
    assert status[107:111] + status[116:118] == b"\xb4\x00\x32\x00\x67\x80"


def scan_of(t, ranges, angle_min=0.0, angle_step=1.0):
    return Scan(t, angle_min, angle_step, np.array(ranges, "<f4").tobytes())


@pytest.mark.parametrize(("first", "step"), [(-180, 0.3), (0, 1), (135, -0.25), (90, -1)])
def test_resampling_keeps_a_leg_in_its_place_and_invents_nothing(first, step):
    degrees = (first + step * np.arange(round(360 / abs(step))) + 180) % 360 - 180
    ranges = np.where(abs(degrees + 30) < 2.2, 1.0, 9.0)
    found = resample(scan_of(0, ranges, *np.radians([first, step])), VARIANTS[180, 1])
    assert set(found) == {1.0, 9.0}
    assert (np.flatnonzero(found == 1) - 90).tolist() == [-32, -31, -30, -29, -28]


def test_beams_outside_a_narrow_recording_are_not_distances():
    found = resample(scan_of(0, [4] * 61, -math.pi / 6, math.radians(1)), VARIANTS[180, 1])
    np.testing.assert_array_equal(found, [np.nan] * 60 + [4] * 61 + [np.nan] * 60)


def test_a_replay_loops_and_rides_over_a_bad_clock():
    def read():
        for number, t in enumerate([100.0, 100.1, 100.05, 100.2, 7.0, 7.1]):
            yield from (Pose(t, number, 0, 0), scan_of(t, [number]))

    replay = RecordedWorld(read)
    shown = [(replay.scan(t).distances[0], replay.pose(t).x) for t in np.arange(7) / 10]
    assert shown == [(number, number) for number in (0, 1, 3, 4, 5, 0, 1)]


def test_a_recording_without_scans_is_refused():
    with pytest.raises(TroddenError, match="no scans"):
        RecordedWorld(list)
