"""What NaN from a ROS driver means."""

import math

import numpy as np
import pytest

from trodden.drivers.laser_scans import LaserScanReader
from trodden.runtime.protocol.ros import RosScan

NAN, INF = math.nan, math.inf
WALLS, PASSER_BY, NOTHING = [4] * 9 + [NAN], [4] + [NAN] * 9, [NAN] * 10


def last_of(*scans, range_min=0.1):
    reader = LaserScanReader("")
    for t, ranges in enumerate(scans):
        message = RosScan(t, "", 0.0, 0.1, range_min, 9.0, np.array(ranges, "<f4").tobytes())
        [scan] = reader.read(message, t, 1.0)
    return scan.distances


@pytest.mark.parametrize(
    "scans",
    [[WALLS], [PASSER_BY], [WALLS, PASSER_BY, NOTHING], [PASSER_BY, [0.25] + [NAN] * 9]],
)
def test_nan_is_no_echo(scans):
    assert last_of(*scans).tolist() == np.nan_to_num(scans[-1], nan=INF).tolist()


@pytest.mark.parametrize(
    "scans",
    [
        [NOTHING],
        [WALLS, NOTHING, NOTHING],
        [PASSER_BY, [0.2] * 4 + [NAN] * 6],
        [PASSER_BY, [-INF, 0.05] * 2 + [NAN] * 6],
    ],
)
def test_nan_is_a_fault_where_the_scanner_may_be_covered(scans):
    assert np.isnan(last_of(*scans)[4:]).all()


def test_an_error_code_is_no_echo_but_something_too_near_is_a_fault():
    assert last_of([4, 0.007], range_min=0.02)[1] == INF
    assert math.isnan(last_of([4, 0.3], range_min=0.45)[1])


def turns(ranges_beside, count=40):
    """Of 720 beams. Those from 600 round to 60 are NaN, and the rest are as the function says."""
    reader = LaserScanReader("")

    def read(t, ranges):
        angles = -math.pi, math.tau / len(ranges)
        message = RosScan(t, "", *angles, 0.1, 9.0, np.array(ranges, "<f4").tobytes())
        return reader.read(message, t, 1.0)[0].distances

    for t in range(count):
        ranges = np.full(720, NAN)
        ranges[60:600] = ranges_beside(t)
        ranges[300] = NAN if t else 4
        last = read(t, ranges)
    return last, read


def test_a_sector_that_stays_nan_while_the_view_beside_it_changes_is_masked():
    last, _ = turns(lambda t: 1 + 0.1 * t)
    assert np.isnan(last[:60]).all()
    assert np.isnan(last[600:]).all()
    assert last[300] == INF


def test_an_opening_whose_edges_flicker_is_not_masked():
    last, _ = turns(lambda t: [2.0, 2.3, 6.0][t % 3])
    assert not np.isnan(last).any()


def test_an_echo_unmasks_its_direction():
    _, read = turns(lambda t: 1 + 0.1 * t)
    ranges = np.full(720, NAN)
    ranges[20:600] = 4
    read(40, ranges)
    ranges[20:60] = NAN
    assert (read(41, ranges)[30:60] == INF).all()
