"""The traffic that track files give, however their time is laid out."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import trodden

START = 1_700_000_000.0
DAY = 86_400.0


def stream(start=START, people=60, y=0.5, period=1.0):
    """A person every 10 s, who walks 10 m east."""
    steps = np.arange(0, 10.1, period)
    return [(start + 10 * i + s, f"{start}-{i}", s, y) for i in range(people) for s in steps]


def cell(*inputs, y=0.5, **settings):
    model = trodden.Model(**settings)
    model.learn(*inputs)
    cells = model.traffic()
    [found] = cells[(cells["x"] == 5.5) & (cells["y"] == y)]
    return found


def rate(*inputs, **options):
    return pytest.approx(cell(*inputs, **options)["people_per_hour"], rel=0.02)


def test_a_row_stamped_zero_is_left_out():
    with pytest.warns(trodden.TroddenWarning, match="t = 0, are left out: 1"):
        assert rate([*stream(), (0, "lost", 5.5, 0.5)]) == 360


def test_a_week_between_recordings_was_not_watched_but_a_weekend_was():
    assert rate(stream() + stream(START + 7 * DAY)) == 360
    assert cell(stream() + stream(START + 3 * DAY))["watched_s"] == pytest.approx(3 * DAY + 600)


@pytest.mark.parametrize(("start", "expected"), [(START, 360), (0.0, 182)])
def test_files_share_their_time_only_on_a_common_clock(start, expected):
    rows = stream(start)
    odd, even = ([row for row in rows if int(row[1][-1]) % 2 == side] for side in (0, 1))
    assert rate(odd, even) == expected


def test_files_of_other_times_or_other_ground_keep_their_own():
    assert rate(stream(), stream(START + DAY)) == 360
    elsewhere = stream(START + 300, y=20.5)
    assert rate(stream(), elsewhere, y=20.5) == 360


@pytest.mark.parametrize("period", [3.5, 5.0])
def test_sparse_rows_are_learnt(period):
    model = trodden.Model()
    model.learn([(20 * i + period * k, i, period * k, 1) for i in range(20) for k in range(8)])
    assert "and 0 transitions" not in repr(model)
    forecast = model.predict([[0, 0, 1], [period, period, 1], [2 * period, 2 * period, 1]], 4, 4)
    assert forecast.known
    assert forecast.x[0] == pytest.approx(2 * period + 4, abs=0.5)


def test_dates_across_the_autumn_change_need_their_zone():
    berlin = ZoneInfo("Europe/Berlin")
    rows = stream(datetime(2024, 10, 27, 2, 55, tzinfo=berlin).timestamp())
    zoned = [(datetime.fromtimestamp(t, berlin).isoformat(), *rest) for t, *rest in rows]
    assert rate(zoned, time_zone=berlin.key) == 360
    assert rate(zoned) == 360
    with pytest.raises(trodden.TroddenError, match=r"row \d+: t is 2024-10-27 02:.*ambiguous"):
        cell([(t[:19], *rest) for t, *rest in zoned], time_zone=berlin.key)


def night(day, zone):
    """A person a minute for four hours from midnight, dated by that zone's clocks."""
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).timestamp()
    rows = [(start + 60 * i + s, i, s, 0.5) for i in range(240) for s in range(11)]
    return sorted(
        (datetime.fromtimestamp(t, ZoneInfo(zone)).isoformat()[:19], *r) for t, *r in rows
    )


def test_dates_with_no_zone_in_a_utc_model_are_taken_as_written():
    assert rate(night("2024-03-31", "Europe/Berlin")) == 240 / 5


def test_a_named_zone_bridges_the_hour_that_spring_skips():
    assert rate(night("2024-03-31", "Europe/Berlin"), time_zone="Europe/Berlin") == 60


def test_every_walked_cell_of_a_campus_is_kept():
    along = np.arange(0, 2000, 4.0)
    paths = [(1 + 1j) * along, along + 1j * (2000 - along), along + 700.5j, 300.5 + 1j * along]
    rows = [
        (START + 4 * k, i, place.real, place.imag)
        for i, path in enumerate(paths)
        for k, place in enumerate(path + 0.3)
    ]
    model = trodden.Model()
    model.learn(rows)
    cells = model.traffic()
    walked = {complex(x, y) for x, y in cells[cells["people_per_hour"] > 0][["x", "y"]].tolist()}
    between = np.concatenate([0.6 * path[:-1] + 0.4 * path[1:] + 0.3 for path in paths])
    assert set(np.floor(between.real) + 1j * np.floor(between.imag) + 0.5 + 0.5j) <= walked
