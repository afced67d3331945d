"""A parked scanner in an empty room searches fewer scans, and misses nothing by it."""

import math

import numpy as np
import pytest

from tests.actors.test_tracker_silence import FAULTS, with_ranges
from tests.actors.tracking import ROOM, Heard
from trodden.actors.tracker import Tracker
from trodden.drivers.lms2xx.driver import REST
from trodden.drivers.simulation.scene import Scene, Walker, box
from trodden.motion.detection.detector import Detector
from trodden.motion.scans.lull import DEPTH, Lull
from trodden.motion.tracking.front_end import PROCESSING_PERIOD, REPEAT_PERIOD
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Tracks

RATE = 50  # scans a second, of which every fourth is due


@pytest.fixture
def searched(monkeypatch):
    """The stamps of the scans that the detector is given."""
    stamps, detect = [], Detector.detect

    def noting(detector, sweep, *others):
        stamps.append(sweep.t)
        return detect(detector, sweep, *others)

    monkeypatch.setattr(Detector, "detect", noting)
    return stamps


def test_an_empty_room_is_seldom_searched_but_every_scan_says_that_it_is_empty(searched):
    heard = Heard(Scene(ROOM).messages(0, 8, RATE))
    assert len(searched) < 8 / REPEAT_PERIOD + 3
    assert (len(heard.times), len(heard.tracks), heard.codes) == (8 * RATE, 0, [])
    assert sum(view.duration for view in heard.views) > 6


@pytest.mark.parametrize("entry", [4.0, 4.1, 4.2, 4.3])
def test_whoever_walks_in_is_searched_for_at_the_full_rate_from_the_first(searched, entry):
    walker = Walker.along([(4, -4), (4, 4)], entry)
    heard = Heard(Scene(ROOM, walkers=[walker]).messages(0, 6, RATE))
    gaps = np.diff([entry, *(t for t in searched if t >= entry)])
    assert gaps.max() < PROCESSING_PERIOD + 1 / RATE
    assert heard.ids == [1]


def test_scans_may_wait_only_until_the_first_sight_of_someone_and_long_after_the_last():
    walker, tracker = Walker.along([(4, -1), (4, 1)], 2.0), Tracker(TrackerConfig())
    waits, reported = [], []
    for message in Scene(ROOM, walkers=[walker]).messages(0, 12, RATE):
        reported += [x.t for x in tracker.handle(message) if isinstance(x, Tracks) and len(x.rows)]
        waits += [message.t] * tracker.may_wait
    before, after = max(t for t in waits if t < 3), min(t for t in waits if t > 3)
    assert 1.9 < before < min(2 + PROCESSING_PERIOD, reported[0] - REST)
    assert after > reported[-1] + 1


def test_a_robot_that_drives_has_no_lull_though_its_scans_do_not_change(searched):
    Heard(Scene(box(-200, -2, 200, 2), robot=lambda t: (0.2 * t, 0.0, 0.0)).messages(0, 2, 10))
    assert len(searched) == 20


@pytest.mark.parametrize("code", ["blind", "walls_gone", "wrong_unit"])
def test_a_scanner_that_fails_in_a_lull_does_not_go_on_saying_that_nobody_is_there(code):
    heard = Heard(with_ranges(Scene(ROOM).messages(0, 6, RATE), FAULTS[code], 4.1))
    assert heard.codes == [code]
    assert heard.times.max() < 4.1 + PROCESSING_PERIOD


def lull_of(*scans, is_new=False):
    lull = Lull()
    for ranges in scans:
        lull.extend(np.array(ranges, float), np.full(len(ranges), is_new))
    return lull


def test_a_beam_may_flicker_but_a_return_between_its_two_ranges_is_news():
    lull = lull_of([2, 5], [6, 5], [math.inf, 5])
    explained = [lull.explains(np.array([r, 5.0])) for r in (2.05, 6, math.inf, math.nan, 4)]
    assert explained == [True, True, True, True, False]


def test_what_is_new_or_long_ago_or_of_other_beams_explains_nothing():
    ranges = np.array([2.0, 5.0])
    assert not lull_of(ranges, is_new=True).explains(ranges)
    assert not lull_of(ranges, *[[3, 5]] * DEPTH).explains(ranges)
    assert not lull_of(ranges, [2, 5, 5]).explains(ranges)
