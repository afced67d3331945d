import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trodden.drivers.lms2xx.scan_data import S14_VARIANT, VARIANTS, ScanData, to_words
from trodden.drivers.lms2xx.telegrams import FROM_HOST, Parser, Telegram, crc

ACCEPTED = bytes.fromhex("02 80 03 00 A0 00 10 16 0A")
replies = st.builds(Telegram, st.integers(0x80, 0xFF), st.binary(min_size=1, max_size=807))
# Plain random bytes would hardly ever hold a header.
noise = st.lists(st.sampled_from([2, 2, 0x80, 0x81, 0, 1, 3, 6, 0x15]) | st.integers(0, 255)).map(
    bytes
)


def parse(data, size):
    parser = Parser()
    return [t for at in range(0, len(data), size) for t in parser.feed(data[at : at + size])]


def register_crc(data):
    """The checksum as SICK words it."""
    register = previous = 0
    for byte in data:
        register = (register << 1 & 0xFFFF) ^ (0x8005 if register & 0x8000 else 0)
        register ^= byte | previous << 8
        previous = byte
    return register


@given(st.binary(min_size=1, max_size=812))
def test_crc_equals_the_shift_register(data):
    assert crc(data) == register_crc(data)


@pytest.mark.parametrize(
    ("telegram", "frame"),
    [
        (Telegram(0x10), "02 00 01 00 10 34 12"),
        (Telegram(0x20, b"\x00SICK_LMS"), "02 00 0A 00 20 00 53 49 43 4B 5F 4C 4D 53 BE C5"),
        (Telegram(0x3B, VARIANTS[100, 0.25].words), "02 00 05 00 3B 64 00 19 00 E7 72"),
    ],
)
def test_requests_match_the_manual(telegram, frame):
    assert telegram.frame() == bytes.fromhex(frame)
    assert Parser(FROM_HOST).feed(bytes.fromhex(frame)) == [telegram]


def test_address_81_is_tolerated():
    assert Parser().feed(bytes.fromhex("06 02 81 03 00 A0 00 10 36 1A")) == Parser().feed(ACCEPTED)


@given(st.lists(st.tuples(noise, replies, st.integers(0, 813)), max_size=5), st.integers(1, 900))
def test_every_whole_frame_is_found_among_noise_and_stumps(parts, size):
    data = b"".join(junk + t.frame()[:-2][:cut] + t.frame() for junk, t, cut in parts)
    found = parse(data, size)
    assert found == Parser().feed(data)
    remaining = iter(found)
    assert all(telegram in remaining for _, telegram, _ in parts)


@given(replies, st.integers(4, 812), st.integers(1, 255))
def test_a_damaged_byte_loses_only_its_frame(telegram, at, flip):
    damaged = bytearray(telegram.frame())
    damaged[4 + at % (len(damaged) - 4)] ^= flip
    parser = Parser()
    assert parser.feed(damaged + ACCEPTED) == [Telegram(0xA0, b"\x00\x10")]
    assert parser.damaged >= 1


@given(noise)
def test_the_parser_never_holds_more_than_a_frame(junk):
    parser = Parser()
    parser.feed((b"\x02\x80\x28\x03" + junk) * 30)
    assert parser.unfinished < 814


def test_a_reply_inside_a_cut_scan_comes_with_its_own_last_byte():
    scan = ScanData(np.full(361, 500, np.uint16), "cm", 0x10).telegram().frame()
    parser = Parser()
    assert parser.feed(scan[:101] + b"\x06" + ACCEPTED[:-1]) == []
    assert [telegram.code for telegram in parser.feed(ACCEPTED[-1:])] == [0xA0]
    assert parser.unfinished == 0


def test_a_scan_whose_ranges_spell_a_reply_is_not_lost():
    words = np.frombuffer(ACCEPTED.ljust(362, b"\x01"), "<u2")
    scan = ScanData(words, "cm", 0x10).telegram()
    assert parse(scan.frame(), 1)[-1] == scan


@pytest.mark.parametrize("size", [1, 62, 10**6])
@pytest.mark.parametrize(
    ("name", "frames", "scans", "first", "total"),
    [
        ("start_to_stop", 62, 51, [365, 365, 373], 37342763),
        ("already_streaming", 238, 227, [989, 986, 991], 192759050),
        ("long", 176, 165, [234, 235, 231], 168040352),
        ("scan_cut_by_reply_a", 1, 0, [], 0),
        ("scan_cut_by_reply_b", 1, 0, [], 0),
        ("wrong_baud_19200_noise", 0, 0, [], 0),
        ("wrong_baud_9600_false_header", 0, 0, [], 0),
    ],
)
def test_bytes_from_a_real_scanner(shared, name, frames, scans, first, total, size):
    telegrams = parse((shared / f"data/lms/{name}.bin").read_bytes(), size)
    sweeps = list(filter(None, map(ScanData.read, telegrams)))
    millimetres = np.rint([sweep.metres(14).astype(float) * 1000 for sweep in sweeps])
    assert (len(telegrams), len(sweeps)) == (frames, scans)
    assert millimetres.ravel()[:3].tolist() == first
    assert millimetres[np.isfinite(millimetres)].sum() == total


@pytest.mark.parametrize("bits", [13, 14, 15])
def test_codes_and_flags_never_become_distances(bits):
    top, flags = (1 << bits) - 1, 0xFFFF << bits & 0xFFFF
    words = np.array([250, *range(top - 9, top + 1)], np.uint16) | flags
    expected = [2.5, (top - 9) / 100, np.inf, *[np.nan] * 7, np.inf]
    np.testing.assert_allclose(ScanData(words, "cm", 0).metres(bits), expected, rtol=1e-6)


def test_a_distance_too_great_to_send_is_no_echo():
    words = to_words(np.array([8.182, 8.19, 9.0, np.inf, np.nan]), "mm", 13)
    expected = [8.182, np.inf, np.inf, np.inf, np.nan]
    np.testing.assert_allclose(ScanData(words, "mm", 0).metres(13), expected, rtol=1e-6)


@pytest.mark.parametrize("count", [3 | 0x2000, 3 | 0x8000, 4, 1])
def test_partial_scans_unknown_units_and_false_counts_are_refused(count):
    assert ScanData.read(Telegram(0xB0, struct.pack("<4HB", count, 1, 2, 3, 0x10))) is None


@pytest.mark.parametrize(
    ("variant", "rates"),
    [
        (VARIANTS[180, 1], [2.5, 5.0, 9.4, 75]),
        (VARIANTS[180, 0.5], [1.3, 2.5, 4.7, 37.5]),
        (VARIANTS[100, 0.25], [1.2, 2.3, 4.7, 18.8]),
        (VARIANTS[100, 0.5], [2.2, 4.2, 7.5, 37.5]),
        (VARIANTS[100, 1], [4.4, 8.3, 15, 75]),
        (S14_VARIANT, [2.5, 5.0, 9.4, 75]),
    ],
)
def test_scan_rates_match_the_manual(variant, rates):
    found = [1 / variant.period(baud) for baud in (9600, 19200, 38400, 500000)]
    assert found == pytest.approx(rates, abs=0.08)
