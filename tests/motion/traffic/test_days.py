"""Traffic by day of the week."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.motion.fleet import merged, watch
from tests.motion.models import contents
from tests.motion.traffic.walking import MONDAY, WORKING_WEEK, at, ground, weeks_of
from trodden.motion.model import SiteModel
from trodden.motion.traffic import day_shares
from trodden.motion.traffic.hours import DAY, DAYS, HOUR, days_and_hours
from trodden.motion.traffic.week import week_of
from trodden.motion.traffic.weekly import day_factors

ALL_WEEK = np.ones((7, 24))


def by_day(model, hour=None, cell=1):
    return np.array([at(model.traffic, cell, hour=hour, day=d).people_per_hour[0] for d in DAYS])


def week(model, *bounds):
    return week_of(model.traffic, model.traffic.cells(bounds or None))


@pytest.fixture(scope="module")
def fortnight():
    return weeks_of(WORKING_WEEK, days=14)


@pytest.mark.parametrize("hour", [None, 0, 11, 23])
def test_a_corridor_is_busy_on_working_days_alone(fortnight, hour):
    assert by_day(fortnight, hour) == pytest.approx([60] * 5 + [0] * 2, abs=1)
    assert 30 < at(fortnight.traffic, 1, hour=hour).people_per_hour < 45
    for day in DAYS:
        seconds = at(fortnight.traffic, 1, hour=hour, day=day).watched_s
        assert seconds == pytest.approx(2 * (DAY if hour is None else HOUR), rel=0.01)


def test_a_scanner_and_a_restart_each_night_give_the_same():
    model = SiteModel()
    for day in range(14):
        weeks_of(WORKING_WEEK / 4, days=1, first_day=day, model=model, scanned=True)
        model = model.copy() if day > 6 else model
    assert by_day(model, 9) == pytest.approx([15] * 5 + [0] * 2, abs=0.5)
    assert week(model).watched_s.sum(axis=1) == pytest.approx(2 * DAY, rel=0.01)


def test_a_file_keeps_the_days_exactly(fortnight):
    assert contents(fortnight.copy().copy()) == contents(fortnight)
    assert by_day(fortnight.copy(), 9).tolist() == by_day(fortnight, 9).tolist()


def test_a_day_that_was_not_watched_leans_on_like_days_and_then_on_all():
    model = weeks_of(WORKING_WEEK, days=2, first_day=3)
    assert by_day(model, 9) == pytest.approx([60] * 7, abs=1)
    assert at(model.traffic, 1, hour=9, day="sat").watched_s == 0
    watch(model := model.copy(), MONDAY + 5 * DAY + 9 * HOUR, 30)
    assert by_day(model, 9) == pytest.approx([60] * 7, abs=1)
    watch(model, MONDAY + 5 * DAY + 9 * HOUR + 30, 2 * HOUR)
    assert by_day(model, 15) == pytest.approx([60] * 5 + [0] * 2, abs=2)


def test_robots_that_worked_on_different_days_share_them():
    robots = weeks_of(WORKING_WEEK, days=2, first_day=3), weeks_of(WORKING_WEEK, 2, first_day=5)
    assert by_day(merged(*robots), 9) == pytest.approx([60] * 5 + [0] * 2, abs=1)


def test_the_day_is_that_of_the_time_zone_and_follows_a_change_of_it():
    late = datetime(2023, 3, 26, 23, 30, tzinfo=ZoneInfo("America/Denver")).timestamp()
    found = days_and_hours(np.array([late, late + HOUR, 5.0]), ZoneInfo("America/Denver"))
    assert np.array(found).T.tolist() == [[6, 23], [0, 0], [7, 24]]
    model = weeks_of(WORKING_WEEK, days=2, first_day=4)
    before, after = week(model), week(SiteModel(model.tables(), time_zone="Asia/Tokyo"))
    assert after.watched_s == pytest.approx(np.roll(before.watched_s, 9), rel=0.15)
    rates = after.people_per_hour
    assert rates[5, :9].min() > 40
    assert rates[5, 9:].max() < 6


def test_a_place_has_one_figure_however_much_of_it_is_taken():
    model = weeks_of(ALL_WEEK * 60, days=1, lanes=(0.5, 1.5, 2.5))
    for bounds, expected in {(1, 0, 2, 1): 20, (0, 0, 3, 2): 40, (-50, -50, 50, 50): 60}.items():
        rates, seconds = week(model, *bounds)
        assert rates[0] == pytest.approx(expected, rel=0.02)
        assert seconds[0] == pytest.approx(HOUR)
        assert np.isnan(rates[1:]).all()
        assert not seconds[1:].any()
    assert week(model, 0, 3, 3, 4).people_per_hour[0].tolist() == [0] * 24
    assert np.isnan(week(model, 90, 90, 91, 91).people_per_hour).all()


def test_an_hour_in_which_only_an_empty_corner_was_watched_is_unknown():
    model = weeks_of(ALL_WEEK * 60, days=1).copy()
    model.traffic.survey(MONDAY + DAY, MONDAY + 2 * DAY, ground(0, 3, 3, 3))
    assert np.isnan(week(model).people_per_hour[1]).all()


def errors(truth, group=1, swing=0.0):
    """Of the hour's rate over all days, and with the day's factors: 200 cells, for two weeks."""
    rng, (people, seconds) = np.random.default_rng(0), np.zeros((2, 200, 8, 25))
    luck = rng.lognormal(-(swing**2) / 2, swing, (2, 200, 7, 1)).sum(axis=0)
    people[:, :7, :24] = group * rng.poisson(luck * truth / group)
    seconds[:, :7, :24] = 2 * HOUR
    pooled = people[:, :7, :24].mean(axis=1, keepdims=True) / 2
    return [
        np.sqrt(np.mean((e - truth) ** 2)) for e in (pooled, pooled * day_factors(people, seconds))
    ]


RUSH_HOUR = ALL_WEEK * (5 + 80 * np.exp(-((np.arange(24) - 8) ** 2) / 3))


@pytest.mark.parametrize("group", [1, 4])
@pytest.mark.parametrize("truth", [ALL_WEEK, 60 * ALL_WEEK, RUSH_HOUR])
def test_a_place_with_no_weekly_pattern_is_forecast_no_worse(truth, group):
    without, with_days = errors(truth, group)
    assert with_days < 1.01 * without


@pytest.mark.parametrize("swing", [0.15, 0.3])
@pytest.mark.parametrize("truth", [60 * ALL_WEEK, 600 * ALL_WEEK, RUSH_HOUR])
def test_days_that_swing_at_random_do_not_pass_for_habits(truth, swing):
    without, with_days = errors(truth, swing=swing)
    assert with_days < 1.05 * without


def test_a_weekend_shows_through_days_that_swing():
    without, with_days = errors(WORKING_WEEK, swing=0.3)
    assert with_days < without / 4


def test_factors_follow_the_counts_though_they_were_asked_for_before():
    model = weeks_of(WORKING_WEEK, days=2, first_day=3, scanned=True)
    assert by_day(model, 9)[5] == pytest.approx(60, abs=1)
    weeks_of(WORKING_WEEK, days=1, first_day=5, model=model, scanned=True)
    assert by_day(model, 9)[5] == pytest.approx(0, abs=1)


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        pytest.param(np.s_[2], 120, id="a market day"),
        pytest.param(np.s_[4:6], 0, id="a weekend of Friday and Saturday"),
        pytest.param(np.s_[5:], 15, id="no rush at weekends"),
        pytest.param(np.s_[1, 14], 200, id="a weekly meeting"),
    ],
)
def test_other_patterns_are_found(times, rate):
    truth = RUSH_HOUR.copy()
    truth[times] = rate
    without, with_days = errors(truth)
    assert with_days < without / 3


def test_random_arrivals_on_working_days_read_true_in_every_hour():
    assert errors(WORKING_WEEK)[1] < 1


def test_shares_are_close_and_keep_a_glimpse():
    amounts = np.random.default_rng(0).uniform(1e3, 1e4, (100, 8))
    amounts[:, :2] = 0, 1e-3
    shares = day_shares.from_words(day_shares.as_words(day_shares.shares_of(amounts)))
    kept = day_shares.divided(amounts.sum(axis=1), shares)
    assert kept[:, 2:] == pytest.approx(amounts[:, 2:], rel=0.015)
    assert np.sign(kept[:, :2]).tolist() == [[0, 1]] * 100


def test_a_checkpoint_gives_what_a_file_would():
    model = weeks_of(WORKING_WEEK, days=1).copy()
    weeks_of(WORKING_WEEK, days=2, first_day=4, model=model)
    reload, loaded = model.checkpoint(), model.copy()
    weeks_of(WORKING_WEEK, days=1, first_day=7, model=model).traffic.forget((0, 0, 1, 1))
    reload()
    assert contents(model) == contents(loaded)
    np.testing.assert_array_equal(week(model), week(loaded))
