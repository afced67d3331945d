"""Joining scans to their tracks, and keeping them by time."""

import math

import numpy as np
import pytest

from trodden.runtime.protocol.messages import Problem, Scan
from trodden.view.frames import frame_at
from trodden.view.journal import LONGEST_GAP, Journal
from trodden.view.sightings import PERSON, Joiner, Tracked

RANGES = np.array([1.5, np.inf, np.nan], "<f4").tobytes()
BLIND = Problem("blind", "clean the window")


def scan(t, scanner="", mount=(0, 0, 0)):
    return Scan(t, 0.0, 0.1, RANGES, scanner, mount=mount)


def tracked(t, scanner="", pose=(0, 0, 0), ids=(7,)):
    return Tracked(t, scanner, pose, np.array([(i, (t, 0, 1, 0), 0.9, True) for i in ids], PERSON))


def journal_of(*messages, problems=()):
    joiner, journal = Joiner(), Journal()
    for message in messages:
        hear = joiner.hear_scan if isinstance(message, Scan) else joiner.hear_tracks
        for sighting in hear(message):
            journal.add(sighting)
        joiner.hear_problems(problems)
    for sighting in joiner.finish():
        journal.add(sighting)
    return journal


def last_frame(*messages, **options):
    journal = journal_of(*messages, **options)
    return frame_at(journal, journal.end)


@pytest.mark.parametrize("order", [1, -1])
def test_a_scan_is_laid_out_by_its_own_tracks_whichever_comes_first(order):
    pair = [scan(5, mount=(0.5, 0, math.pi / 2)), tracked(5, pose=(2, 3.5, math.pi))]
    frame = last_frame(*pair[::order])
    [laid_out] = frame["scans"]
    assert laid_out["pose"] == (2, 3.5, math.pi)
    assert laid_out["ranges"] == RANGES
    assert frame["robot"] == pytest.approx((2, 3, math.pi / 2))
    assert ([person["id"] for person in frame["people"]], frame["outage"]) == ([7], None)


def test_a_scan_that_was_not_tracked_is_no_empty_room():
    frame = last_frame(scan(0), tracked(0, pose=(4, 0, 0)), scan(0.1), problems=[BLIND])
    assert frame["outage"]
    assert frame["problems"] == [BLIND]
    assert frame["scans"][0]["pose"] == (4, 0, 0)  # where the robot last was
    assert last_frame(scan(0), tracked(0, ids=()))["outage"] is None


def test_a_scan_that_a_sound_tracker_passed_over_is_left_out_but_not_for_long():
    assert last_frame(scan(0), tracked(0), scan(0.1))["outage"] is None
    assert last_frame(scan(0), tracked(0), scan(1.9))["outage"]


def test_a_scan_that_the_tracker_held_back_keeps_its_tracks_and_its_turn():
    messages = scan(0), scan(0.1), scan(0.2), tracked(0.1), tracked(0.2)
    journal = journal_of(*messages, problems=[BLIND])
    frames = [frame_at(journal, journal.scan_time(at + 0.05)) for at in (0, 0.1, 0.2)]
    assert [(each["t"], len(each["people"])) for each in frames] == [(0, 0), (0.1, 1), (0.2, 1)]


def test_a_wild_stamp_that_the_tracker_dropped_makes_no_gap():
    journal = journal_of(scan(0), tracked(0), scan(500), scan(0.2), tracked(0.2))
    assert journal.end == 0.2


def test_one_blind_scanner_of_two_hides_nobody():
    frame = last_frame(scan(0, "front"), tracked(0, "front"), scan(0, "rear"), problems=[BLIND])
    assert [each["tracked"] for each in frame["scans"]] == [True, False]
    assert (len(frame["people"]), frame["outage"]) == (1, None)


def test_every_scan_can_be_stepped_to_whatever_its_stamp():
    stamps = [100, 100.1, 100.1, 100.05, 100.2, 50, 50.1, 9e9]
    journal = journal_of(*(message for t in stamps for message in (scan(t), tracked(t))))
    times = [0.0]
    for _ in stamps[1:]:
        times.append(journal.scan_time(times[-1], step=1))
    assert [frame_at(journal, at)["t"] for at in times] == stamps
    assert journal.end == times[-1] == pytest.approx(0.3 + LONGEST_GAP, abs=0.01)
    assert [journal.scan_time(at, step=-1) for at in times] == [0.0, *times[:-1]]
    assert journal.scan_time(journal.end, step=1) == journal.end


def test_trails_look_back_and_futures_ahead():
    journal = journal_of(*(m for n in range(60) for m in (scan(n / 4), tracked(n / 4))))
    [person] = frame_at(journal, 8.0, horizon=3.0)["people"]
    assert (person["trail"][0], person["trail"][-1]) == ([3.25, 0], [8, 0])
    assert (person["future"][0], person["future"][-1]) == ([8.25, 0], [11, 0])
    assert person["lasts"]
    assert not frame_at(journal, 13.0, horizon=3.0)["people"][0]["lasts"]
    journal.forget(sightings_before=13, all_before=12)
    assert journal.scan_time(12.9) is None
    assert frame_at(journal, 14.0)["people"][0]["trail"][0] == [12, 0]
