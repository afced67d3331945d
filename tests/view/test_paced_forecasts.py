"""A crowd is forecast seldom, and each answer is shown a part at a time."""

import asyncio
from types import SimpleNamespace

import pytest

from trodden.runtime.protocol.queries import forecast_times
from trodden.view import paced_forecasts
from trodden.view.paced_forecasts import SERVICE_SHARE, PacedForecasts


@pytest.mark.parametrize("horizon", [1, 4, 30])
@pytest.mark.parametrize("took", [0.002, 5 * SERVICE_SHARE])
def test_it_keeps_to_its_share_and_always_reaches_the_horizon(monkeypatch, took, horizon):
    clock, asked = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(paced_forecasts, "time", SimpleNamespace(monotonic=lambda: clock.now))

    async def predict(horizon, step):
        """Of someone whose x is the time."""
        asked.append(clock.now)
        xs = (clock.now + forecast_times(horizon, step)).tolist()
        ones, zeros = [1] * len(xs), [0] * len(xs)
        gaussian = {"weight": ones, "x": xs, "y": zeros, "xx": ones, "xy": zeros, "yy": ones}
        path = [{"x": x, "y": 0} for x in xs]
        person = {"id": 1, "known": True, "path": path, "routes": [], "mixture": [gaussian]}
        return {"at": clock.now, "took": took, "people": [person]}

    async def watch():
        paced = PacedForecasts(predict)
        for tick in range(600):
            clock.now = tick / 10
            shown = await paced.ahead(horizon)
            (person,) = shown["people"]
            assert 0 <= clock.now - shown["at"] + 1e-9 < horizon / 2
            ends = person["path"][-1][0], person["region"][0][0]
            assert ends == pytest.approx([shown["at"] + horizon] * 2, abs=1e-3)

    asyncio.run(watch())
    assert (len(asked) - 2) * took <= SERVICE_SHARE * 60
    assert len(asked) >= min(SERVICE_SHARE / took, 5) * 60 * 0.9
