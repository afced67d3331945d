import numpy as np
import pytest

from trodden.motion.detection.segments import SEGMENT, pair
from trodden.motion.scans.sweep import Sweep
from trodden.motion.tracking.evidence import log_odds, observe
from trodden.motion.tracking.life import CONFIRM
from trodden.motion.tracking.track import TRACK

LEG, GLINT, POST = (0.9, 2.0), (0.9, -3.0), (-0.9, -3.0)  # novelty and shape


def odds_among(others, looks):
    """Of a walker 3 m off who shows one leg, with other things in every scan."""
    segments = np.zeros(1 + len(others), SEGMENT)
    segments["novelty"], segments["shape"] = np.transpose([LEG, *others])
    segments["centre"], segments["width"] = 3 + 2j * np.arange(len(segments)), 0.12
    segments["size"] = 1.0
    tracks = np.zeros(1, TRACK)
    tracks["position"], tracks["pace"], tracks["resting_since"] = 3, 1, looks / 10
    for _ in range(looks):
        observe(tracks[0], pair(segments)[0], 0.15)
    sweep = Sweep(looks / 10, 0j, 1 + 0j, 0.01, np.zeros(1), np.zeros(1, complex))
    return log_odds(tracks[0], sweep)


def test_amid_glints_a_new_track_must_last_longer_to_be_believed():
    assert odds_among([GLINT] * 10, looks=3) < CONFIRM < odds_among([], looks=3)
    assert odds_among([GLINT] * 10, looks=30) > CONFIRM


@pytest.mark.parametrize("other", [LEG, POST])
def test_neither_a_crowd_nor_furniture_is_clutter(other):
    assert odds_among([other] * 50, looks=3) == odds_among([], looks=3)
