"""The layers of the tracker's three small networks, and the weights that ship.

`make weights` fits them. weights.LICENSE has the notices of the recordings that they learn from.
"""

import math
from functools import cache
from importlib.resources import files
from typing import IO, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.records import Floats

Singles: TypeAlias = NDArray[np.float32]


class DetectorWeights(NamedTuple):
    """Each layer has a row for each input, and then one of biases."""

    narrow: Singles  # convolutions along the cutout
    wide: Singles
    outline: Singles
    shape: Singles  # the log-odds from the outline alone
    context: Singles
    joint: Singles  # of the outline and the context
    score: Singles


class Perceptron(NamedTuple):
    """Two hidden layers, and one output."""

    first: Singles
    second: Singles
    log_odds: Singles


class Weights(NamedTuple):
    detector: DetectorWeights
    association: Perceptron
    evidence: Perceptron

    @classmethod
    def read(cls, file: IO[bytes]) -> "Weights":
        stored = {name: layer.astype(np.float32) for name, layer in np.load(file).items()}
        return cls(
            DetectorWeights(*(stored[f"detector.{name}"] for name in DetectorWeights._fields)),
            Perceptron(*(stored[f"association.{name}"] for name in Perceptron._fields)),
            Perceptron(*(stored[f"evidence.{name}"] for name in Perceptron._fields)),
        )


@cache
def shipped_weights() -> Weights:
    with files(__package__).joinpath("weights.npz").open("rb") as file:
        return Weights.read(file)


@kernel
def dense(layer: Singles, inputs: Singles, outputs: Singles) -> None:
    """Rectified units. Most inputs are zero, and cost next to nothing."""
    for unit in range(len(outputs)):
        outputs[unit] = layer[-1, unit]
    for i in range(len(inputs)):
        value = inputs[i]
        if value != 0:
            for unit in range(len(outputs)):
                outputs[unit] += value * layer[i, unit]
    for unit in range(len(outputs)):
        outputs[unit] = max(outputs[unit], 0)


@kernel
def convolve(layer: Singles, inputs: Singles, shift: int, outputs: Singles) -> None:
    """Apply `dense` to each window of the inputs, `shift` values after the one before."""
    window, units = layer.shape[0] - 1, layer.shape[1]
    for place in range(len(outputs) // units):
        values = inputs[place * shift : place * shift + window]
        dense(layer, values, outputs[place * units : (place + 1) * units])


@kernel
def read_out(layer: Singles, inputs: Singles) -> float:
    """One linear unit."""
    total = layer[-1, 0]
    for i in range(len(inputs)):
        total += inputs[i] * layer[i, 0]
    return float(total)


@kernel
def log_odds_of(weights: Perceptron, inputs: Singles) -> Floats:
    """For each row of `inputs`."""
    first = np.empty(weights.first.shape[1], np.float32)
    second, log_odds = np.empty(weights.second.shape[1], np.float32), np.empty(len(inputs))
    for i in range(len(inputs)):
        dense(weights.first, inputs[i], first)
        dense(weights.second, first, second)
        log_odds[i] = read_out(weights.log_odds, second)
    return log_odds


@kernel
def chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


@kernel
def squashed(log_odds: float) -> float:
    """Within ±2, to be the input of another network."""
    return 2 * math.tanh(log_odds / 8)
