"""A small network that tells people from things by the ranges about a segment.

`make weights` trains it. weights.LICENSE has the notice of the recordings that it learns from.
"""

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.segments import Segment
from trodden.motion.jit import kernel
from trodden.motion.records import Floats

Singles: TypeAlias = NDArray[np.float32]

SAMPLES = 48
WIDTH = 1.4  # m across which they are taken
DEPTHS = (0.6, 0.12)  # m; each is clipped twice, to show the surroundings and the surface itself
CHANNELS = 5
STRIDE = 2
BLOCK = 4  # units; a hidden layer has a multiple of this


class Network(NamedTuple):
    """Two convolutions, then two dense layers. Each row is a unit, with its bias last."""

    first: Singles
    second: Singles
    third: Singles
    fourth: Singles


def classify(ranges: Floats, step: float, segments: NDArray[Segment]) -> None:
    """Fill in each segment's `shape`."""
    segments["shape"] = log_odds(_shipped(), cutouts(ranges, step, segments))


@cache
def _shipped() -> Network:
    with files(__package__).joinpath("weights.npz").open("rb") as file:
        stored = np.load(file)
        return Network(*(stored[name].astype(np.float32) for name in Network._fields))


@kernel
def cutouts(ranges: Floats, step: float, segments: NDArray[Segment]) -> Singles:
    """The network's inputs, as (segment, sample and channel).

    The channels are the range relative to the segment's own at two scales, its change from the
    sample before, whether the sample is on the segment, and how far apart the beams are there.
    """
    inputs = np.empty((len(segments), SAMPLES * CHANNELS), np.float32)
    circle = round(math.tau / step)
    for k in range(len(segments)):
        first, last, distance = segments[k]["first"], segments[k]["last"], segments[k]["range"]
        before = 0.0
        for i in range(SAMPLES):
            across = WIDTH * ((i + 0.5) / SAMPLES - 0.5)
            beam = math.floor((first + last + 1) / 2 + math.atan(across / distance) / step) % circle
            depth = ranges[beam] - distance if beam < len(ranges) else -math.inf
            depth = max(depth, -DEPTHS[0]) if depth < DEPTHS[0] else DEPTHS[0]
            at = i * CHANNELS
            inputs[k, at], inputs[k, at + 1] = depth / DEPTHS[0], _clipped(depth)
            inputs[k, at + 2] = _clipped(depth - before) if i else 0.0
            inputs[k, at + 3] = first <= beam <= last
            inputs[k, at + 4] = min(distance * step * SAMPLES / WIDTH, 4.0) / 2 - 0.5
            before = depth
    return inputs


@kernel
def _clipped(depth: float) -> float:
    return min(max(depth / DEPTHS[1], -1.0), 1.0)


@kernel
def log_odds(network: Network, inputs: Singles) -> Singles:
    odds = np.empty(len(inputs), np.float32)
    for k in range(len(inputs)):
        values = _layer(network.first, inputs[k], STRIDE * CHANNELS)
        values = _layer(network.second, values, STRIDE * len(network.first))
        values = _layer(network.third, values, len(values))
        odds[k] = network.fourth[0, -1]
        for i in range(len(values)):
            odds[k] += network.fourth[0, i] * values[i]
    return odds


@kernel
def _layer(weights: Singles, inputs: Singles, shift: int) -> Singles:
    """Apply rectified units to each window of the inputs, `shift` values after the one before."""
    units, window = weights.shape[0], weights.shape[1] - 1
    outputs = np.empty(((len(inputs) - window) // shift + 1) * units, np.float32)
    for place in range(len(outputs) // units):
        values = inputs[place * shift : place * shift + window]
        for unit in range(0, units, BLOCK):
            totals = _four_sums(weights, unit, values)
            for k in range(BLOCK):
                outputs[place * units + unit + k] = max(totals[k], 0)
    return outputs


@numba.njit(fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def _four_sums(weights: Singles, unit: int, values: Singles) -> tuple[np.float32, ...]:
    """Four units share each load. They may add in any order, and so eight at a time."""
    a, b, c, d = weights[unit], weights[unit + 1], weights[unit + 2], weights[unit + 3]
    first, second, third, fourth = a[-1], b[-1], c[-1], d[-1]
    for i in range(len(values)):
        first += a[i] * values[i]
        second += b[i] * values[i]
        third += c[i] * values[i]
        fourth += d[i] * values[i]
    return first, second, third, fourth
