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
def linear(layer: Singles, inputs: Singles, shift: int) -> Singles:
    """For each row of `inputs`, the layer's sums over windows that are `shift` values apart.

    Most inputs are zero. So the others are listed, without a branch, and added four at a time.
    """
    window, units = layer.shape[0] - 1, layer.shape[1]
    places = (inputs.shape[1] - window) // shift + 1
    sums = np.empty((len(inputs) * places, units), np.float32)
    rows, values = np.zeros(window + 3, np.uintp), np.empty(window + 3, np.float32)
    for k in range(len(sums)):
        example, start, count = k // places, k % places * shift, 0
        for i in range(window):
            value = inputs[example, np.uintp(start + i)]
            rows[np.uintp(count)], values[np.uintp(count)] = i, value
            count += value != 0
        values[count] = values[count + 1] = values[count + 2] = 0
        for unit in range(units):
            sums[k, unit] = layer[window, unit]
        for n in range(0, count, 4):
            a, b, c, d = values[n], values[n + 1], values[n + 2], values[n + 3]
            p, q, r, s = rows[n], rows[n + 1], rows[n + 2], rows[n + 3]
            for unit in range(units):
                first = a * layer[p, unit] + b * layer[q, unit]
                sums[k, unit] += first + (c * layer[r, unit] + d * layer[s, unit])
    return sums.reshape(len(inputs), places * units)


@kernel
def convolve(layer: Singles, inputs: Singles, shift: int) -> Singles:
    """As `linear`, with rectified units."""
    outputs = linear(layer, inputs, shift)
    for k in range(len(outputs)):
        for unit in range(outputs.shape[1]):
            outputs[k, unit] = max(outputs[k, unit], np.float32(0))
    return outputs


@kernel
def dense(layer: Singles, inputs: Singles) -> Singles:
    """Rectified units that see all of a row."""
    return convolve(layer, inputs, inputs.shape[1])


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
    units, log_odds = dense(weights.second, dense(weights.first, inputs)), np.empty(len(inputs))
    for i in range(len(inputs)):
        log_odds[i] = read_out(weights.log_odds, units[i])
    return log_odds


@kernel
def beside(left: Singles, right: Singles) -> Singles:
    """As `np.hstack`, which is slow to compile and to run."""
    split = left.shape[1]
    both = np.empty((len(left), split + right.shape[1]), np.float32)
    for k in range(len(both)):
        for i in range(both.shape[1]):
            both[k, i] = left[k, i] if i < split else right[k, i - split]
    return both


@kernel
def remember(weights: Lstm, inputs: Singles, hidden: Singles, cell: Singles) -> None:
    """One step, which changes `hidden` and `cell`."""
    encoded, units = dense(weights.encoder, inputs.reshape(1, -1)), len(cell)
    both = beside(encoded, hidden.reshape(1, -1))
    gates = linear(weights.gates, both, both.shape[1])[0]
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
