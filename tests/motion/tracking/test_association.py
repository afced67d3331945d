import numpy as np
import pytest

from trodden.motion.detection.segments import SEGMENT, pair
from trodden.motion.records import ESTIMATE
from trodden.motion.tracking.association import associate
from trodden.motion.tracking.track import TRACK


def assigned(positions, legs, novelty=0.9, velocity=(1, 0), ids=None, hidden_for=0.0):
    """The legs that each track takes."""
    tracks, predicted = np.zeros(len(positions), TRACK), np.zeros(len(positions), ESTIMATE)
    tracks["id"], tracks["position"], tracks["novelty"] = ids or 1, positions, 0.9
    tracks["hidden_for"] = hidden_for
    predicted["predicted_mean"] = [(p.real, p.imag, *velocity) for p in map(complex, positions)]
    predicted["predicted_covariance"] = 0.01 * np.eye(4)
    segments = np.zeros(len(legs), SEGMENT)
    segments["centre"], segments["novelty"], segments["owner"] = legs, novelty, -1
    segments["width"], segments["size"] = 0.12, 1.0
    detections = pair(segments)
    chosen = associate(tracks, predicted, segments, detections)
    return [sorted(set(detections["segments"][i].tolist())) if i >= 0 else [] for i in chosen]


def test_people_abreast_take_the_legs_that_part_along_their_walk():
    legs = [0.25 - 0.1j, -0.25 + 0.1j, 0.25 + 0.5j, -0.25 + 0.7j]
    assert assigned([0, 0.6j], legs) == [[0, 1], [2, 3]]


def test_nothing_outside_the_gate_is_taken():
    assert assigned([0], [1.5j]) == [[]]


@pytest.mark.parametrize(("ids", "taken"), [([1, 0], [[0], []]), ([0, 1], [[], [0]])])
def test_a_confirmed_track_outranks_a_tentative_one(ids, taken):
    assert assigned([0.1, -0.1], [0], ids=ids) == taken


def test_a_walker_takes_neither_furniture_nor_while_hidden_a_scrap():
    assert assigned([0], [0.1], novelty=-0.9) == [[]]
    assert assigned([0], [0.1], novelty=0.1, hidden_for=0.3) == [[]]
    assert assigned([0], [0.1], novelty=0.1) == [[0]]
