"""Bytes reach the stamper on a made-up clock, so the true time of every sweep is known."""

import numpy as np
import pytest

from trodden.drivers.lms2xx.driver import REST
from trodden.drivers.lms2xx.scan_data import VARIANTS, ScanData, wire_time
from trodden.drivers.lms2xx.stamps import Stamper
from trodden.drivers.lms2xx.telegrams import Parser
from trodden.runtime.clock import Clock

EPOCH = 1.8e9
FAST, SLOW = (VARIANTS[180, 1], 500000), (VARIANTS[180, 0.5], 38400)


class ManualClock(Clock):
    time, offset = 0.0, EPOCH

    def steady(self):
        return self.time

    def now(self):
        return self.time + self.offset


def play(variant, baud, delay, *, lost=(), pace=1.0, indices=False, step=0.0):
    """`delay` turns the times at which bytes are sent into those at which they are read."""
    clock, parser = ManualClock(), Parser()
    stamper = Stamper(variant, baud, clock)
    numbers = np.setdiff1d(np.arange(60), lost)
    truth = 1 + numbers * variant.period(baud) * pace
    words = np.full(variant.beams, 500, np.uint16)
    frames = [
        ScanData(words, "cm", 0, bytes([0, n][: 2 * indices])).telegram().frame() for n in numbers
    ]
    size, data = len(frames[0]), b"".join(frames)
    sent = truth[:, None] + variant.delay + [wire_time(n + 1, baud) for n in range(size)]
    reads, firsts = np.unique(delay(sent.ravel()), return_index=True)
    stamps = []
    for clock.time, first, end in zip(reads, firsts, [*firsts[1:], len(data)], strict=True):
        clock.offset = EPOCH + step * (len(stamps) >= 30)
        telegrams = parser.feed(data[first:end])
        for behind, telegram in reversed(list(enumerate(reversed(telegrams)))):
            index = telegram.data[-2] if indices else None
            stamps.append(stamper.stamp(clock.time, size, behind, parser.unfinished, index))
    return np.array(stamps) - EPOCH, truth


def singly(sent):
    return sent


def batched(sent):
    return np.ceil(sent / 0.016) * 0.016


@pytest.mark.parametrize("stream", [FAST, (VARIANTS[100, 0.25], 9600)])
def test_bytes_that_come_singly_give_the_middle_of_the_sweep(stream):
    stamps, truth = play(*stream, singly)
    np.testing.assert_allclose(stamps, truth, atol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS.values())
@pytest.mark.parametrize("baud", [38400, 500000])
def test_usb_batches_leave_stamps_evenly_spaced(variant, baud):
    stamps, truth = play(variant, baud, batched)
    np.testing.assert_allclose(stamps, truth, atol=0.016)
    np.testing.assert_allclose(np.diff(stamps), variant.period(baud), rtol=0.21)


def test_a_port_that_is_read_only_after_each_rest_keeps_its_stamps():
    stamps, truth = play(*FAST, lambda sent: np.ceil(batched(sent) / REST) * REST)
    np.testing.assert_allclose(stamps, truth, atol=0.02)
    assert np.diff(stamps).min() > 0.01


@pytest.mark.parametrize("stream", [FAST, SLOW])
def test_scans_that_waited_through_a_stall_keep_their_own_times(stream):
    def stalled(sent):
        start, end = sent[len(sent) // 3], sent[2 * len(sent) // 3 + 100]
        return batched(np.where((sent > start) & (sent < end), end, sent))

    stamps, truth = play(*stream, stalled)
    np.testing.assert_allclose(stamps, truth, atol=0.025)
    assert (np.diff(stamps) > 0.01).all()


@pytest.mark.parametrize(("stream", "indices"), [(SLOW, False), (FAST, True)])
def test_lost_scans_leave_a_gap(stream, indices):
    stamps, truth = play(*stream, batched, lost=[20, 30, 31, 32], indices=indices)
    np.testing.assert_allclose(stamps[10:], truth[10:], atol=0.016 if stream == SLOW else 0.004)


@pytest.mark.parametrize("pace", [0.98, 1.02])
def test_a_mirror_off_its_speed_is_followed(pace):
    stamps, truth = play(*SLOW, batched, pace=pace)
    np.testing.assert_allclose(stamps, truth, atol=0.016)


@pytest.mark.parametrize("step", [7200.0, -7200.0])
def test_stamps_follow_a_step_of_the_clock(step):
    stamps, truth = play(*SLOW, batched, step=step)
    np.testing.assert_allclose(stamps - truth, [0] * 30 + [step] * 30, atol=0.016, rtol=0)
