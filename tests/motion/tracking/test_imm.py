import numpy as np
import pytest

from benchmarks.filterpy_imm import FilterPyImm
from trodden.motion.records import ESTIMATE
from trodden.motion.tracking import imm

SIGMA = 0.05


def walk(dt):
    """Three seconds each of walking straight, turning left and standing."""
    t = np.arange(0, 9, dt)
    velocity = np.where(t < 6, 1.2, 0) * np.exp(1j * np.clip(t - 3, 0, 3))
    place = np.cumsum(velocity) * dt
    return np.column_stack([place.real, place.imag]) + np.random.default_rng(0).normal(
        0, SIGMA, (len(t), 2)
    )


def fixes_for(places, dt):
    measurements = np.zeros(len(places), imm.MEASUREMENT)
    measurements["z"], measurements["dt"], measurements["variance"] = places, dt, SIGMA**2
    measurements["first"][0], measurements["velocity_variance"] = True, 1.0
    return measurements


def filtered(measurements):
    filters, estimates = np.zeros(1, imm.FILTER), np.zeros(len(measurements), ESTIMATE)
    imm.step(filters, measurements, estimates, True, True)
    return filters, estimates


@pytest.mark.parametrize("dt", [1 / 37.5, 0.2, 1.0])
def test_it_agrees_with_filterpy(dt):
    measurements = fixes_for(walk(dt), dt)
    oracle = FilterPyImm(filtered(measurements[:1])[0][0], dt, SIGMA**2)
    filters, estimates = filtered(measurements)
    for fix, estimate in zip(measurements[1:], estimates[1:], strict=True):
        mean, covariance = oracle.predict()
        assert estimate["predicted_mean"] == pytest.approx(mean, abs=1e-8)
        assert estimate["predicted_covariance"] == pytest.approx(covariance, abs=1e-8)
        oracle.imm.update(fix["z"])
        assert estimate["mean"] == pytest.approx(oracle.imm.x, abs=1e-8)
        assert estimate["covariance"] == pytest.approx(oracle.imm.P, abs=1e-8)
    assert filters["mu"][0] == pytest.approx(oracle.imm.mu, abs=1e-8)


@pytest.mark.parametrize(("seconds", "mode"), [(3, 1), (6, 2), (9, 0)])
def test_the_likeliest_mode_is_what_the_person_is_doing(seconds, mode):
    measurements = fixes_for(walk(0.2), 0.2)
    last_second = [filtered(measurements[: 5 * seconds - back])[0]["mu"][0] for back in range(5)]
    assert np.mean(last_second, axis=0).argmax() == mode


def test_predicting_and_updating_apart_is_the_same_as_together():
    measurements = fixes_for(walk(0.2), 0.2)
    filters, estimates = np.zeros(1, imm.FILTER), np.zeros(len(measurements), ESTIMATE)
    for k in range(len(measurements)):
        for halves in ((True, False), (False, True)):
            imm.step(filters, measurements[k : k + 1], estimates[k : k + 1], *halves)
    assert np.array_equal(estimates, filtered(measurements)[1])


def test_a_wild_fix_leaves_the_filter_finite():
    measurements = fixes_for(walk(0.1), 0.1)
    measurements["z"][40] = 1e6
    assert np.isfinite(filtered(measurements)[1]["covariance"]).all()
