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
    setting: Singles
    joint: Singles  # of the outline and the setting
    score: Singles


class Perceptron(NamedTuple):
    """Two hidden layers, and one output."""

    first: Singles
    second: Singles
    log_odds: Singles


class Lstm(NamedTuple):
    """A long short-term memory, between a hidden layer and one output."""

    encoder: Singles
    gates: Singles  # from the encoder's units and then its own, to input, forget, cell and output
    log_odds: Singles


class Weights(NamedTuple):
    detector: DetectorWeights
    association: Perceptron
    evidence: Lstm

    @classmethod
    def read(cls, file: IO[bytes]) -> "Weights":
        stored = {name: layer.astype(np.float32) for name, layer in np.load(file).items()}
        return cls(
            DetectorWeights(*(stored[f"detector.{name}"] for name in DetectorWeights._fields)),
            Perceptron(*(stored[f"association.{name}"] for name in Perceptron._fields)),
            Lstm(*(stored[f"evidence.{name}"] for name in Lstm._fields)),
        )


@cache
def shipped_weights() -> Weights:
    with files(__package__).joinpath("weights.npz").open("rb") as file:
        return Weights.read(file)


@kernel
def linear(layer: Singles, inputs: Singles, outputs: Singles) -> None:
    """Most inputs are zero, and cost next to nothing."""
    for unit in range(len(outputs)):
        outputs[unit] = layer[-1, unit]
    for i in range(len(inputs)):
        value = inputs[i]
        if value != 0:
            for unit in range(len(outputs)):
                outputs[unit] += value * layer[i, unit]


@kernel
def dense(layer: Singles, inputs: Singles, outputs: Singles) -> None:
    """Rectified units."""
    linear(layer, inputs, outputs)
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
def remember(weights: Lstm, inputs: Singles, hidden: Singles, cell: Singles) -> None:
    """One step, which changes `hidden` and `cell`."""
    both, units = np.empty(len(weights.gates) - 1, np.float32), len(cell)
    gates = np.empty(4 * units, np.float32)
    dense(weights.encoder, inputs, both[:-units])
    for k in range(units):
        both[k - units] = hidden[k]
    linear(weights.gates, both, gates)
    for k in range(units):
        news = _sigmoid(gates[k]) * _tanh(gates[2 * units + k])
        cell[k] = _sigmoid(gates[units + k]) * cell[k] + news
        hidden[k] = _sigmoid(gates[3 * units + k]) * _tanh(cell[k])


@kernel
def _sigmoid(value: float) -> float:
    return (1 + _tanh(value / 2)) / 2


@kernel
def _tanh(value: float) -> float:
    """Lambert's continued fraction: good to 0.0001, and several times faster than math.tanh."""
    x = min(max(value, -4.97), 4.97)
    square = x * x
    above = 135135 + square * (17325 + square * (378 + square))
    return x * above / (135135 + square * (62370 + square * (3150 + square * 28)))


@kernel
def chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


@kernel
def squashed(log_odds: float) -> float:
    """Within ±2, to be the input of another network."""
    return 2 * math.tanh(log_odds / 8)
