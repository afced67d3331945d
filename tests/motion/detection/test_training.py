"""What `make weights` does, in small."""

import io
from functools import partial

import numpy as np
import pytest

from training.examples import Lessons, examples_of, joined
from training.scenes import staged
from training.snapshots import shapes_in
from training.worlds import made_up, open_ground
from trodden.motion.detection import detector
from trodden.motion.detection.network import Weights, chance, log_odds_of, shipped_weights
from trodden.motion.detection.segments import SEGMENT
from trodden.motion.tracking import evidence
from trodden.motion.tracking.track import TRACK

pytestmark = pytest.mark.slow


def lessons(count):
    rng = np.random.default_rng(1)
    found = [
        examples_of(rng, staged(rng, made_up(rng, 40)), shipped_weights()) for _ in range(count)
    ]
    return Lessons(*(joined(list(parts)) for parts in zip(*filter(None, found), strict=True)))


def scored(weights, inputs):
    segments = np.zeros(len(inputs), SEGMENT)
    detector.score(weights.detector, inputs.astype(np.float32), segments)
    return segments


def weighed(weights, sequences):
    log_odds, inputs = [], iter(sequences.inputs.astype(np.float32))
    for length in sequences.lengths:
        track = np.zeros(1, TRACK)
        for _ in range(length):
            evidence.weigh(weights.evidence, track, np.zeros(1, np.int64), next(inputs)[None])
            log_odds.append(track["log_odds"][0])
    return np.array(log_odds)


def test_examples_are_seeded_and_the_shipped_weights_agree_with_their_labels():
    (inputs, labels), _, tracks = lessons(20)
    assert np.array_equal(lessons(2).detector.inputs, lessons(2).detector.inputs)
    is_right = (scored(shipped_weights(), inputs)["score"] > 0) == labels
    assert is_right.mean() > 0.7  # of the hard ones
    log_odds, labels = weighed(shipped_weights(), tracks)[tracks.known], tracks.labels[tracks.known]
    assert labels[log_odds > 2].mean() > chance(2.0) > chance(-2.0) > labels[log_odds < -2].mean()


def test_the_kernels_compute_what_was_fitted():
    torch = pytest.importorskip("torch", reason="only `make weights` installs PyTorch")
    from training.fitting import fit, stored
    from training.networks import AssociationNetwork, DetectorNetwork, EvidenceNetwork

    def fitted(network, *examples):
        fit(network, partial(network.loss, *examples), 30)
        return network.eval().requires_grad_(False)

    def close_to(outputs):
        return pytest.approx(outputs.numpy().ravel(), abs=0.05)

    torch.manual_seed(0)
    rng, (segments, matches, tracks) = np.random.default_rng(0), lessons(3)
    networks = {
        "detector": fitted(DetectorNetwork(), segments, shapes_in(rng, open_ground(rng, 16))),
        "association": fitted(AssociationNetwork(), matches),
        "evidence": fitted(EvidenceNetwork(), tracks),
    }
    weights = Weights.read(io.BytesIO(stored(networks)))

    score, shape = networks["detector"](torch.tensor(segments.inputs).float())
    assert scored(weights, segments.inputs)["score"] == close_to(score)
    assert scored(weights, segments.inputs)["shape"] == close_to(shape)
    inputs = matches.inputs.astype(np.float32)
    log_odds = log_odds_of(weights.association, inputs) - inputs[:, 0]
    assert log_odds == close_to(networks["association"](torch.tensor(inputs)))
    each = torch.tensor(tracks.inputs).float().split(tracks.lengths.tolist())
    log_odds = torch.cat([networks["evidence"](track[None])[0] for track in each])
    assert weighed(weights, tracks) == close_to(log_odds)
