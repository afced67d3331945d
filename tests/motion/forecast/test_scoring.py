"""What a forecaster learns about its site by scoring its own forecasts."""

import numpy as np
import pytest

from tests.motion.forecast.walkers import MAX_SAMPLES, clusters_of, history_of, taught, until
from tests.motion.models import stored
from trodden.motion.forecast.forecaster import Forecaster
from trodden.motion.records import SAMPLE_PERIOD

SEEN = 7  # steps of history, at least


def wanderers(count, rng, *, whim, noise, start=0):
    """People who cross a hall while their velocity drifts by `whim` m/s at each step."""
    drifts = rng.normal(0, whim, (count, 45, 2)) @ [1, 1j]
    points = ((1.2 + drifts.cumsum(axis=1)) * SAMPLE_PERIOD).cumsum(axis=1)
    jitter = rng.normal(0, noise, (count, 45, 2)) @ [1, 1j]
    return start + 1j * rng.uniform(0, 6, (count, 1)) + points + jitter


def errors_and_radii(forecaster, people, horizon):
    times, errors, radii = until(horizon), [], []
    for number, points in enumerate(people):
        now = SEEN + number % (len(points) - SEEN - len(times))
        forecast = forecaster.forecast(history_of(points[: now + 1]), times)
        errors.append(abs(forecast.positions[-1] @ [1, 1j] - points[now + len(times)]))
        radii.append(forecast.r90[-1])
    return np.array(errors), np.array(radii)


@pytest.mark.parametrize(("whim", "noise"), [(0.01, 0.01), (0.12, 0.01), (0.03, 0.15)])
@pytest.mark.slow
def test_the_radius_holds_nine_in_ten_on_known_and_unknown_ground(whim, noise):
    rng = np.random.default_rng(0)
    forecaster = taught(wanderers(300, rng, whim=whim, noise=noise))
    for start, horizon in (0, 1.2), (0, 12), (500, 4.8):
        people = wanderers(400, rng, whim=whim, noise=noise, start=start)
        errors, radii = errors_and_radii(forecaster, people, horizon)
        assert 0.85 <= (errors <= radii).mean() <= 0.95


def test_a_noisy_site_learns_to_smooth():
    rng = np.random.default_rng(0)
    scored = taught(wanderers(200, rng, whim=0.01, noise=0.15))
    unscored = Forecaster(stored(scored.memory), MAX_SAMPLES)
    for start in 0, 500:
        people = wanderers(150, rng, whim=0.01, noise=0.15, start=start)
        with_scores, without = (errors_and_radii(f, people, 4.8)[0] for f in (scored, unscored))
        assert with_scores.mean() < 0.9 * without.mean()


def test_no_forecast_is_scored_from_a_position_that_knows_the_future():
    clusters = clusters_of(wanderers(5, np.random.default_rng(0), whim=0.01, noise=0.01))
    clusters["hindsight"] = 0.5
    forecaster = Forecaster({}, MAX_SAMPLES)
    forecaster.learn(clusters, np.arange(5))
    assert forecaster.sample_count > 0
    assert forecaster.record()["marked"] == 0
