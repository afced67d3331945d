"""Someone who stands is forecast to stay, unless they or many like them show otherwise."""

import numpy as np
import pytest

from tests.motion.forecast.walkers import arriving, history_of, taught, until
from trodden.motion.model import SiteModel
from trodden.motion.records import SAMPLE_PERIOD

SWAYING = history_of(np.array([0, 0.02, 0.1, 0.12, 0.1, 0.15, 0.24, 0.27, 0.33]) + 0j)
STILL = arriving(0, velocity=0)


def pausing(count):
    """People who stop briefly at the origin, and then walk north."""
    rng = np.random.default_rng(0)
    points = np.append(np.zeros(8), 1j * SAMPLE_PERIOD * np.arange(30))
    return points + rng.normal(0, 0.01, (count, len(points), 2)) @ [1, 1j]


def distance_after(model, history, horizon):
    return np.hypot(*(model.forecast(history, until(horizon)).positions[-1] - history[-1, 1:]))


def test_swaying_is_not_carried_on():
    assert distance_after(SiteModel(), SWAYING, 10) < 0.1


def test_slow_but_even_progress_is_carried_on():
    creeping = arriving(0, velocity=0.2)
    assert distance_after(SiteModel(), creeping, 10) == pytest.approx(2, abs=0.05)


def test_setting_off_is_carried_on():
    starting = history_of(np.array([0, 0, 0, 0, 0, 0, 0, 0.25, 0.7]) + 0j)
    assert distance_after(SiteModel(), starting, 4) > 1


def test_it_takes_many_who_moved_on_to_move_someone_standing():
    after_one, after_many = (distance_after(taught(pausing(n)), STILL, 4) for n in (1, 40))
    assert after_one < 1.5 < after_many
