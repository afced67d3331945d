import numpy as np
import pytest

from trodden.motion.detection.detections import pair
from trodden.motion.detection.network import shipped_weights
from trodden.motion.detection.segments import SEGMENT
from trodden.motion.records import ESTIMATE
from trodden.motion.scans.sweep import Sweep
from trodden.motion.tracking.association import associate, gate
from trodden.motion.tracking.track import BELIEF, FOREGROUND, PAIRED, SCORE, SIZE, TRACK, WIDTH

LEG, FURNITURE = (0.9, 4.0), (-0.9, -6.0)  # foreground, and score
NOTHING = Sweep(0.1, -3 + 0j, 1 + 0j, 0.01, np.full(200, 9.0), np.zeros(200, complex))


def assigned(positions, legs, kind=LEG, ids=None):
    """The legs that each of some walkers takes."""
    tracks, predicted = np.zeros(len(positions), TRACK), np.zeros(len(positions), ESTIMATE)
    tracks["id"], tracks["detected"] = ids or 1, np.subtract(positions, 0.1)
    tracks["pace"], tracks["hits"], tracks["log_odds"] = 1, 30, 5
    tracks["traits"][..., [SCORE, FOREGROUND, PAIRED, SIZE, WIDTH]] = 0.9, 0.9, 0.7, 1.3, 0.8
    tracks["traits"][..., BELIEF] = 1.0
    predicted["predicted_mean"] = [(p.real, p.imag, 1, 0) for p in map(complex, positions)]
    predicted["t"], predicted["predicted_covariance"] = 0.1, np.diag([0.01, 0.01, 0.1, 0.1])
    segments = np.zeros(len(legs), SEGMENT)
    segments["foreground"], segments["score"] = kind
    segments["centre"], segments["owner"], segments["width"], segments["size"] = legs, -1, 0.12, 1
    detections, chosen = pair(segments), np.full(len(tracks), -1)
    matches, inputs = gate(tracks, predicted, detections, NOTHING)
    associate(shipped_weights().association, tracks, matches, inputs, segments, detections, chosen)
    return [sorted(set(detections["segments"][i].tolist())) if i >= 0 else [] for i in chosen]


def test_people_abreast_take_the_legs_that_part_along_their_walk():
    legs = [0.25 - 0.1j, -0.25 + 0.1j, 0.25 + 0.5j, -0.25 + 0.7j]
    assert assigned([0, 0.6j], legs) == [[0, 1], [2, 3]]


def test_nothing_outside_the_gate_is_taken():
    assert assigned([0], [1.5j]) == [[]]


@pytest.mark.parametrize(("ids", "taken"), [([1, 0], [[0], []]), ([0, 1], [[], [0]])])
def test_a_confirmed_track_outranks_a_tentative_one(ids, taken):
    assert assigned([0.1, -0.1], [0], ids=ids) == taken


def test_a_walker_takes_a_leg_but_not_the_furniture():
    assert assigned([0], [0.3], LEG) == [[0]]
    assert assigned([0], [0.3], FURNITURE) == [[]]
