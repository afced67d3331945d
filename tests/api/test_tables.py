"""Tables and numbers from other libraries, and calls from several threads."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import trodden
from trodden.client.connection import pack_query

HISTORY = [[k / 2, 4 + k / 2, 0] for k in range(8)]


def traffic(table, hour=None, **options):
    model = trodden.Model(time_zone="Asia/Tokyo")
    model.learn(table, **options)
    return model.traffic(hour).tobytes()


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Chicago", None])
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, pa.record_batch])
def test_dates_mean_what_they_do_in_pandas(walks, convert, zone):
    dates = pd.to_datetime(walks["t"], unit="s", utc=True).round("ms")
    dates = dates.tz_convert(zone) if zone else dates.tz_convert("Asia/Tokyo").tz_localize(None)
    table = pd.DataFrame(walks | {"t": dates, "id": [f"p{i}" for i in walks["id"]]})
    assert traffic(convert(table), 7) == traffic(table, 7) == traffic(walks, 7)


def test_a_lazy_table_is_named(walks):
    with pytest.raises(trodden.TroddenError, match=r"LazyFrame.*collect"):
        traffic(pl.LazyFrame(walks))


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_times_may_be_durations(walks, convert):
    seconds = walks["t"] - walks["t"][0]
    durations = [timedelta(seconds=s) for s in seconds]
    assert traffic(convert(walks | {"t": durations})) == traffic(walks | {"t": seconds})


def test_options_may_be_numpys_numbers_or_durations(model, walks):
    half = walks | {"t": 2 * walks["t"]}
    options = {"columns": np.arange(1, 5), "xy_scale": np.int64(1)}
    assert traffic(half, np.int8(7), t_scale=timedelta(seconds=0.5), **options) == traffic(walks, 7)
    assert "0 states" in repr(trodden.Model(max_samples=np.int64(5_000)))
    for horizon, step in (np.int64(4), np.int32(1)), (timedelta(seconds=4), np.timedelta64(1, "s")):
        forecast = model.predict(HISTORY, horizon, step)
        assert forecast.x.tolist() == model.predict(HISTORY, 4.0, 1.0).x.tolist()


def test_a_query_takes_them_too():
    given = {"horizon": timedelta(seconds=4), "track": np.int64(7)}
    assert pack_query("predict", given) == pack_query("predict", {"horizon": 4.0, "track": 7})


def test_learning_from_four_threads_keeps_everything(model, walks):
    table, shared = pd.DataFrame(walks), trodden.Model()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.learn, (table[table.id % 4 == n] for n in range(4))))
    for figure in "people_per_hour", "watched_s":
        assert shared.traffic()[figure] == pytest.approx(model.traffic()[figure], rel=0.01)
