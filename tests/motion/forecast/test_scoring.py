"""What a model learns about its site by scoring its own forecasts."""

import numpy as np
import pytest

from tests.motion.forecast.walkers import clusters_of, history_of, taught, until
from trodden.motion.forecast.calibration import correction, shape
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES, KNOTS
from trodden.motion.model import SiteModel
from trodden.motion.patterns.graph import NOBODY
from trodden.motion.records import SAMPLE_PERIOD

SEEN = 7  # steps of history, at least


def wanderers(count, rng, *, whim, noise, start=0):
    """People who cross a hall while their velocity drifts by `whim` m/s at each step."""
    drifts = rng.normal(0, whim, (count, 45, 2)) @ [1, 1j]
    points = ((1.2 + drifts.cumsum(axis=1)) * SAMPLE_PERIOD).cumsum(axis=1)
    jitter = rng.normal(0, noise, (count, 45, 2)) @ [1, 1j]
    return start + 1j * rng.uniform(0, 6, (count, 1)) + points + jitter


def errors_and_radii(model, people, horizon):
    times, errors, radii = until(horizon), [], []
    for number, points in enumerate(people):
        now = SEEN + number % (len(points) - SEEN - len(times))
        forecast = model.forecast(history_of(points[: now + 1]), times)
        errors.append(abs(forecast.positions[-1] @ [1, 1j] - points[now + len(times)]))
        radii.append(forecast.r90[-1])
    return np.array(errors), np.array(radii)


@pytest.mark.parametrize(("whim", "noise"), [(0.01, 0.01), (0.12, 0.01), (0.03, 0.15)])
@pytest.mark.slow
def test_the_radius_holds_nine_in_ten_on_known_and_unknown_ground(whim, noise):
    rng = np.random.default_rng(0)
    model = taught(wanderers(300, rng, whim=whim, noise=noise))
    for start, horizon in (0, 1.2), (0, 12), (500, 4.8):
        people = wanderers(400, rng, whim=whim, noise=noise, start=start)
        errors, radii = errors_and_radii(model, people, horizon)
        assert 0.85 <= (errors <= radii).mean() <= 0.95


def test_a_noisy_site_learns_to_smooth():
    rng = np.random.default_rng(0)
    scored = taught(wanderers(200, rng, whim=0.01, noise=0.15))
    taught_by_scores = {sheet.table.name for sheet in scored.forecaster.calibration.sheets()}
    unscored = SiteModel({n: t for n, t in scored.tables().items() if n not in taught_by_scores})
    for start in 0, 500:
        people = wanderers(150, rng, whim=0.01, noise=0.15, start=start)
        with_scores, without = (errors_and_radii(f, people, 4.8)[0] for f in (scored, unscored))
        assert with_scores.mean() < 0.92 * without.mean()


def test_no_forecast_is_scored_from_a_position_that_knows_the_future():
    clusters = clusters_of(wanderers(5, np.random.default_rng(0), whim=0.01, noise=0.01))
    clusters["hindsight"] = 0.5
    model = SiteModel()
    model.learn(0, clusters, np.arange(5))
    assert model.hmm.samples.count > 0
    assert model.forecaster.record()["marked"] == 0


def test_stored_gains_go_by_name_so_a_new_term_takes_no_neighbours(monkeypatch):
    tables = taught(wanderers(20, np.random.default_rng(0), whim=0.03, noise=0.05)).tables()
    before = SiteModel(tables).forecaster._calibrator.correction.regression
    monkeypatch.setattr(correction, "RIDGES", {"newcomer": 6.0} | correction.RIDGES)
    after = SiteModel(tables).forecaster._calibrator.correction.regression
    before.refit()
    assert before.gains.any()
    assert not after.gains[..., 0].any()
    assert after.gains[..., 1:] == pytest.approx(before.gains)


def test_the_shapes_slopes_are_those_of_its_log_likelihood():
    people = wanderers(21, np.random.default_rng(0), whim=0.05, noise=0.02)
    raw = taught(people[1:]).forecaster._uncalibrated(people[0, :8].copy(), NOBODY, 75, False)
    knot, truth, nudge = 2, (people[0, 8:] - people[0, 7])[KNOTS[:3]], 1e-4

    plain = shape.shaped(raw, raw.centre, np.ones((75, 7)))

    def density(logs):
        mixture = shape.shaped(raw, raw.centre, np.tile(np.exp(logs), (75, 1))).mixture
        return (
            np.pi
            * mixture._replace(means=plain.mixture.means).densities(KNOTS[knot], truth[knot:])[0]
        )

    outliers = shape.OUTLIERS / (KNOT_TIMES[knot] + 0.5) ** 2
    rises = [
        np.log((density(logs) + outliers) / (density(0 * logs) + outliers))
        for logs in nudge * np.eye(7)
    ]
    slopes = shape.slopes_of(plain, truth)[knot]
    assert slopes == pytest.approx(np.divide(rises, nudge), abs=1e-3)
