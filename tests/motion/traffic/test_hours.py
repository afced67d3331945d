import math
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.motion.models import contents
from tests.motion.traffic.walking import NO_WALLS, UTC, at, facing_east, ground, walking
from trodden.motion.model import SiteModel
from trodden.motion.traffic.hours import DAY, DAYS, HOUR, ZoneChangeError, seconds_by_hour
from trodden.motion.traffic.traffic import Traffic

BERLIN = ZoneInfo("Europe/Berlin")
WAY_IN = [(-2.5, 0.5), (3.5, 0.5)]
MIDNIGHT = 1.7e9 // DAY * DAY
RUSH = 60  # people in an hour


def moment(day, hour, zone):
    """Europe's clocks went forward on 26 March 2023."""
    return datetime(2023, 3, day, hour, tzinfo=zone).timestamp()


def week(zone):
    rng, traffic = np.random.default_rng(0), Traffic({}, zone)
    traffic.survey(moment(23, 0, zone), moment(30, 0, zone), ground(-3.0, 0.0, 3.0, 0.0))
    for day in range(23, 30):
        for hour, route in ((8, WAY_IN), (17, WAY_IN[::-1])):
            traffic.learn(*walking(route, moment(day, hour, zone) + rng.uniform(0, 3590, RUSH)))
    return traffic


@pytest.mark.parametrize("zone", [BERLIN, ZoneInfo("Asia/Kathmandu")])
def test_a_week_reports_the_morning_flow_in_and_the_evening_flow_out(zone):
    traffic = week(zone)
    rates = np.array([at(traffic, 0, hour=hour).people_per_hour[0] for hour in range(24)])
    assert rates[[8, 17]] == pytest.approx(RUSH, rel=0.02)
    assert np.delete(rates, [8, 17]).max() < 0.1
    morning, evening, all_day = (at(traffic, 0, hour=hour) for hour in (8, 17, None))
    assert (morning.heading, abs(evening.heading)) == pytest.approx((0, math.pi), abs=0.01)
    assert min(morning.one_way, evening.one_way) > 0.99
    assert all_day.one_way < 0.01
    assert all_day.people_per_hour == pytest.approx(2 * RUSH / 24, rel=0.01)


def test_an_hour_with_little_evidence_leans_on_the_whole_day():
    traffic, cell = Traffic({}, UTC), ground(0.0, 0.0, 0.0, 0.0)
    traffic.survey(MIDNIGHT, MIDNIGHT + HOUR, cell)
    traffic.learn(*walking(WAY_IN, MIDNIGHT + np.arange(100)))
    traffic.survey(MIDNIGHT + 5 * HOUR, MIDNIGHT + 5 * HOUR + 20, cell)
    all_day, glimpsed, never = (at(traffic, 0, hour=hour) for hour in (None, 5, 12))
    assert never.people_per_hour == pytest.approx(all_day.people_per_hour)
    assert 0.9 * all_day.people_per_hour < glimpsed.people_per_hour < all_day.people_per_hour
    assert (glimpsed.watched_s, never.watched_s) == (20, 0)


def test_the_hour_that_the_clocks_skip_is_not_watched():
    seconds = seconds_by_hour(moment(26, 0, BERLIN) + 600, moment(26, 5, BERLIN), BERLIN)
    assert seconds[:6, DAYS.index("sun")].tolist() == [3000, HOUR, 0, HOUR, HOUR, 0]


@pytest.mark.parametrize(("start", "end"), [(0.0, 1.7e9), (-1e11, 1e12), (5.0, 5.0)])
def test_any_span_is_shared_out_whole(start, end):
    assert seconds_by_hour(start, end, BERLIN).sum() == pytest.approx(end - start)


def test_a_new_time_zone_renumbers_the_hours():
    model = SiteModel({})
    model.traffic.survey(MIDNIGHT, MIDNIGHT + DAY, ground(0.0, 0.0, 0.0, 0.0))
    model.traffic.learn(*walking(WAY_IN, MIDNIGHT + 23 * HOUR + np.arange(50.0)))
    model = SiteModel(model.tables(), time_zone="Asia/Tokyo").copy()
    assert model.time_zone == "Asia/Tokyo"
    assert at(model.traffic, 0, hour=8).people_per_hour > 45
    assert at(model.traffic, 0, hour=23).people_per_hour < 1


@pytest.mark.parametrize(("old", "new"), [(BERLIN, UTC), (UTC, ZoneInfo("Asia/Kolkata"))])
def test_a_time_zone_whose_hours_do_not_match_is_refused(old, new):
    traffic = week(old)
    before = contents(traffic)
    with pytest.raises(ZoneChangeError, match=old.key):
        traffic.change_zone(new)
    assert (contents(traffic), traffic.zone) == (before, old)
    Traffic({}, old).change_zone(new)


def boot_in_1970(model, then):
    """Ten people pass in 100 s before the clock is set, and nobody in the 100 s after."""
    model.traffic.go_live()
    model.traffic.watch(facing_east(120.0, 5), 100.0, NO_WALLS)
    model.traffic.learn(*walking(WAY_IN, 30 + np.arange(10.0)))
    model.traffic.watch(facing_east(then + 100, 5), 100.0, NO_WALLS)
    return model.copy()


def test_a_clock_that_was_not_set_counts_in_the_day_but_in_no_hour():
    model = boot_in_1970(boot_in_1970(SiteModel(), MIDNIGHT + HOUR), MIDNIGHT + DAY + HOUR)
    assert model.traffic.latest == MIDNIGHT + DAY + HOUR + 100
    model = SiteModel(model.tables(), time_zone=BERLIN.key)
    hours = [at(model.traffic, 2, hour=hour).watched_s[0] for hour in range(24)]
    assert hours == pytest.approx([0, 0, 200] + [0] * 21, rel=1e-3)
    all_day = at(model.traffic, 2)
    assert (all_day.watched_s, all_day.people_per_hour) == pytest.approx((400, 180), rel=1e-3)
