import math

import numpy as np
import pytest

from trodden.drivers.partial_scans import ScanAssembler
from trodden.runtime.protocol.messages import Scan

STEP = math.radians(1)


def part(t, first, count):
    """Each range is one more than its beam's angle in degrees."""
    return Scan(t, first * STEP, STEP, (np.arange(count, dtype="<f4") + first + 1).tobytes())


def turns(firsts, count, repeats=5):
    """A beam takes 1 ms, and a part is stamped at its middle."""
    return [
        part(0.4 * turn + (n * count + (count - 1) / 2) / 1000, first, count)
        for turn in range(repeats)
        for n, first in enumerate(firsts)
    ]


def assembled(parts):
    assembler = ScanAssembler()
    return [scan for each in parts for scan in assembler.add(each)]


@pytest.mark.parametrize("skipped", [0, 1, 2])
@pytest.mark.parametrize(
    ("firsts", "count"),
    [(range(0, 360, 30), 30), (range(330, -1, -30), 30), ((0, 180), 180), ((0, 90, 180), 90)],
)
def test_a_turn_is_whole_as_soon_as_its_last_part_is_in(firsts, count, skipped):
    last, beams = assembled(turns(firsts, count)[skipped:])[-1], count * len(firsts)
    angles = last.angle_min + last.angle_step * np.arange(beams)
    assert last.distances == pytest.approx(np.degrees(angles) + 1)
    assert (last.t, last.beam_period) == pytest.approx((1.6 + (beams - 1) / 2000, 0.001))
    assert (last.angle_step > 0) == (firsts[1] > firsts[0])


@pytest.mark.parametrize("lost", [0, 5, 11])
def test_a_lost_part_costs_only_its_own_beams(lost):
    parts = turns(range(0, 360, 30), 30)
    del parts[24 + lost]
    counts = [np.isfinite(scan.distances).sum() for scan in assembled(parts)]
    assert counts[2:] == [360, 330, 360, 360]


@pytest.mark.parametrize(("firsts", "count"), [((0,), 60), ((0, 1, 359.5, 2), 360), ((0, 30), 90)])
def test_scans_that_overlap_are_passed_on_at_once(firsts, count):
    scans = turns(firsts, count)
    assert assembled(scans) == scans
