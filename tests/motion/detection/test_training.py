"""What `make weights` does, in small."""

import io

import numpy as np
import pytest

from training.examples import examples_of, joined
from training.scenes import staged
from training.snapshots import shapes_in
from training.worlds import made_up, open_ground
from trodden.motion.detection import detector
from trodden.motion.detection.network import Weights, chance, log_odds_of, shipped_weights
from trodden.motion.detection.segments import SEGMENT

pytestmark = pytest.mark.slow


def examples(count):
    rng = np.random.default_rng(1)
    found = [
        examples_of(rng, staged(rng, made_up(rng, 40)), shipped_weights()) for _ in range(count)
    ]
    return {name: joined([each[name] for each in found]) for name in found[0]}


def scored(weights, inputs):
    segments = np.zeros(len(inputs), SEGMENT)
    detector.score(weights.detector, inputs.astype(np.float32), segments)
    return segments


def test_examples_are_seeded_and_the_shipped_weights_agree_with_their_labels():
    found = examples(20)
    assert np.array_equal(examples(1)["detector"].inputs, examples(1)["detector"].inputs)
    inputs, labels = found["detector"]
    assert (
        np.mean((scored(shipped_weights(), inputs)["score"] > 0) == labels) > 0.7
    )  # the hard ones
    inputs, labels = found["evidence"]
    log_odds = log_odds_of(shipped_weights().evidence, inputs.astype(np.float32))
    assert labels[log_odds > 2].mean() > chance(2.0) > chance(-2.0) > labels[log_odds < -2].mean()


def test_the_kernels_compute_what_was_fitted():
    torch = pytest.importorskip("torch", reason="only `make weights` installs PyTorch")
    from training import fitting

    torch.manual_seed(0)
    rng, found = np.random.default_rng(0), examples(3)
    networks, snapshots = fitting.untrained(), shapes_in(rng, open_ground(rng, 16))
    for name, network in networks.items():
        fitting.fit(network, found[name], 50, snapshots)
    weights = Weights.read(io.BytesIO(fitting.stored(networks)))
    inputs = found["detector"].inputs.astype(np.float32)
    segments, fitted = scored(weights, inputs), networks["detector"].eval()(torch.tensor(inputs))
    assert np.transpose([segments["score"], segments["shape"]]) == pytest.approx(
        fitted.detach().numpy(), abs=0.05
    )
