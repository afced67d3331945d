"""Fits the network by Adam on the cross-entropy."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from trodden.motion.detection.classifier import CHANNELS, SAMPLES, STRIDE, Network, Singles
from trodden.motion.records import Flags

WINDOWS = (8, 5, 9, 1)  # places that each layer's units look at; the third sees them all
UNITS = (16, 24, 48, 1)
BATCH = 256
RATE = 4e-3
DECAY = 0.02


def fit(rng: Generator, inputs: Singles, labels: Flags, steps: int) -> Network:
    """Half of each batch are people, so the output is a likelihood ratio."""
    layers = []
    for window, before, units in zip(WINDOWS, (CHANNELS, *UNITS), UNITS, strict=False):
        weights = rng.normal(0, math.sqrt(2 / (window * before)), (units, window * before))
        layers.append(np.column_stack([weights, np.zeros(units)]).astype(np.float32))
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    kinds = np.flatnonzero(labels), np.flatnonzero(~labels)
    for step in range(steps):
        batch = np.concatenate([rng.choice(kind, BATCH // 2) for kind in kinds])
        gradients = _gradients(layers, inputs[batch].reshape(-1, SAMPLES, CHANNELS), labels[batch])
        rate = RATE * min(step / 500, 1 - step / steps)
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + DECAY * layer)
    return Network(*layers)


def _gradients(layers: list[Singles], values: Singles, labels: Flags) -> list[Singles]:
    """`values` are (example, place, channel)."""
    trace = []
    for layer, window in zip(layers, WINDOWS, strict=True):
        windows = sliding_window_view(values, window, axis=1)[:, ::STRIDE].swapaxes(2, 3)
        flat = windows.reshape(-1, layer.shape[1] - 1)
        trace.append((values, flat, windows.shape))
        sums = (flat @ layer[:, :-1].T + layer[:, -1]).reshape(*windows.shape[:2], -1)
        values = np.maximum(sums, 0)
    error = ((1 + np.tanh(sums[:, 0] / 2)) / 2 - labels[:, None]) / len(labels)
    gradients: list[Singles] = []
    for layer, (given, flat, shape) in zip(layers[::-1], trace[::-1], strict=True):
        error = error.reshape(len(flat), -1)
        gradients.insert(0, np.column_stack([error.T @ flat, error.sum(axis=0)]))
        if len(gradients) < len(layers):
            by_window, error = (error @ layer[:, :-1]).reshape(shape), np.zeros_like(given)
            for offset in range(shape[2]):
                error[:, offset::STRIDE][:, : shape[1]] += by_window[:, :, offset]
            error *= given > 0
    return gradients
