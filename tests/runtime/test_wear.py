import asyncio
from contextlib import ExitStack

import pytest

from benchmarks import wear
from tests.motion.fleet import robot
from tests.motion.models import contents
from trodden.runtime.config import ModelConfig
from trodden.runtime.storage import fleet, pace
from trodden.runtime.storage.change_log import log_of
from trodden.runtime.storage.models import load_model
from trodden.runtime.storage.persistence import SAVE_PERIOD, Persistence


@pytest.mark.parametrize("limits", [pace.TABLES, pace.SHARE])
@pytest.mark.parametrize("size", [1e5, 1e7])
@pytest.mark.parametrize("is_busy", [False, True])
def test_a_weeks_writes_keep_to_the_rate_whatever_their_size(limits, size, is_busy):
    week, limit = 7 * 86_400, limits.busy if is_busy else limits.quiet
    turns, written = pace.Pace(limits, 0, 0), 0
    for now in range(0, week, 60):
        if turns.is_due(now, seen := now * is_busy):
            turns.spend(size, now, seen)
            written += size
    most = min(limit.rate * week, size * week / max(limit.least_wait, 60))
    assert 0.8 * most < written <= most + limit.burst + 2 * size


def test_people_are_saved_at_once_and_reach_the_tables_within_minutes(tmp_path):
    path, now = tmp_path / "m.db", 0.0

    async def serve(persistence):
        nonlocal now
        async with persistence.lend() as model:
            for hour in range(3):
                now += SAVE_PERIOD
                robot(hour, 2, model=model)
                await persistence.save_what_is_due()
                for part in ("hmm", "traffic"):
                    assert contents(getattr(load_model(path), part)) == contents(
                        getattr(model, part)
                    )
            assert log_of(path).exists()
            now += 300
            await persistence.save_what_is_due()
            assert not log_of(path).exists()
            assert contents(load_model(path)) == contents(model)

    with ExitStack() as held:
        asyncio.run(serve(Persistence(ModelConfig(path=str(path)), held, lambda: now)))


@pytest.mark.slow
def test_a_day_in_a_hall_spares_the_flash(tmp_path, monkeypatch):
    monkeypatch.setattr(fleet, "REST", 0)
    _, empty, busy = asyncio.run(wear.measure(tmp_path, [(0, 0.25), (0, 1), (10, 1)]))
    if not busy.total():
        pytest.skip("Linux counts no writes to this file system")
    assert empty.total() < 0.1e9
    assert busy.total() - 23 * pace.SHARE.busy.burst < 1.5e9  # that comes once, not in each hour
