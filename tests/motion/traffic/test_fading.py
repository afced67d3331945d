"""A corridor that carried 360 people an hour is closed."""

import numpy as np
import pytest

from tests.motion.fleet import MORNING, merged, rate, watch
from tests.motion.traffic.walking import at, stepping
from trodden.api.traffic import traffic_mask
from trodden.drivers.ros_map import open_floor
from trodden.motion.model import SiteModel
from trodden.motion.tiles import cells_holding
from trodden.motion.traffic import grid
from trodden.motion.traffic.hours import ANY_TIME, DAY, HOUR

DAYS = 60  # as good as a year, by then


def passers(start, seconds, per_hour=360):
    """Only where they enter one cell."""
    count = round(per_hour * seconds / HOUR)
    clusters = stepping(np.tile([(3.5, 0.5), (9.5, 0.5)], (count, 1)))
    clusters["t"], clusters["linked"] = start + np.arange(2 * count) * seconds / count / 2, False
    return clusters, np.array([0])


def scan(model, start, days, per_hour=0):
    for begins in start + 6 * HOUR * np.arange(round(4 * days)):
        watch(model, begins, 6 * HOUR, reach=14.0)
        if per_hour:
            model.traffic.learn(*passers(begins, 6 * HOUR, per_hour))
    return model


def file(model, start, days, per_hour=0):
    for cells in (np.zeros(0, complex), cells_holding((0, 0, 9, 1)).ravel()):
        model.traffic.survey(start, start + days * DAY, cells)
    if per_hour:
        model.traffic.learn(*passers(start, days * DAY, per_hour))
    return model.copy()


@pytest.mark.parametrize("learn", [scan, file, lambda *given: scan(*given).copy()])
def test_a_week_halves_it_a_weekend_does_not_and_time_unwatched_fades_nothing(learn):
    model = learn(SiteModel(), MORNING, DAYS, 360)
    rates, now = [rate(model)], MORNING + 2 * DAYS * DAY
    for days in (2.5, 4.5, 7, 14):
        model, now = learn(model, now, days), now + days * DAY
        rates.append(rate(model))
    before, weekend, week, fortnight, month = np.divide(rates, 360)
    assert before == pytest.approx(1, abs=0.01)
    assert weekend > 2 / 3
    assert week < 1 / 2
    assert month < fortnight / 3 < week / 6
    assert at(model.traffic, 3).watched_s == (DAYS + 28) * DAY


def test_it_follows_within_one_track_file():
    model = SiteModel()
    for cells in (np.zeros(0, complex), np.array([3 + 0j])):
        model.traffic.survey(MORNING, MORNING + (DAYS + 7) * DAY, cells)
    model.traffic.learn(*passers(MORNING, DAYS * DAY, 36))
    assert 0.4 < rate(model) / 36 < 0.5


def test_many_robots_watching_one_weekend_fade_it_once():
    weekend = [scan(SiteModel(), MORNING + DAYS * DAY, 2) for _ in range(5)]
    assert rate(merged(scan(SiteModel(), MORNING, DAYS, 36), *weekend)) > 36 * 2 / 3


def test_files_whose_times_are_no_dates_follow_one_another():
    assert rate(file(file(SiteModel(), 0.0, DAYS, 36), 0.0, 7)) < 18


def test_a_run_whose_clock_was_years_ahead_still_gives_way():
    model = scan(SiteModel(), MORNING + 9_000 * DAY, DAYS, 36).copy()
    model.traffic.go_live()
    assert rate(scan(model, MORNING, 7.5)) < 18


def test_one_person_in_a_glimpse_costs_little():
    model = SiteModel()
    watch(model, MORNING, 5.0)
    model.traffic.learn(*passers(MORNING + 1, 5.0, 720))
    mask, _ = traffic_mask(model.traffic, open_floor((0, 0, 9, 1)), ANY_TIME, None, 70)
    assert rate(model) == 720
    assert mask.values.max() == 1


def test_empty_ground_gives_way_to_walked_ground(monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 25)
    model = file(SiteModel(), MORNING, 1, 36)
    model.traffic.survey(MORNING + DAY, MORNING + 2 * DAY, 100j + np.arange(20))
    model = model.copy()
    assert (len(model.traffic.cells()), rate(model)) == (25, pytest.approx(36, rel=0.001))
