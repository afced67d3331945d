"""Scores each segment of a scan by its shape, its motion and its place."""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.cutouts import CHANNELS, SAMPLES, cut_out
from trodden.motion.detection.network import (
    DetectorWeights,
    Singles,
    beside,
    convolve,
    dense,
    read_out,
)
from trodden.motion.detection.place import PLACE_INPUTS, Place, describe_place, fit_of
from trodden.motion.detection.segments import SEGMENT, Segment, segment
from trodden.motion.detection.trails import TRAIL_INPUTS, Mark, Trails, draw_trail, trail_of
from trodden.motion.jit import kernel
from trodden.motion.records import Flags
from trodden.motion.scans.background import VOTES, Foreground
from trodden.motion.scans.sweep import Sweep

# Where each kind of input starts, and how many there are in all.
TRAIL = SAMPLES * CHANNELS
HISTORY = TRAIL + TRAIL_INPUTS
PLACE = HISTORY + VOTES + 4
MEASURES = PLACE + PLACE_INPUTS
INPUTS = MEASURES + 4

STRIDES = (3, 3)  # of the two convolutions


class Detector:
    """For one scanner. `segments` and their `inputs` are those of its latest scan."""

    def __init__(self, weights: DetectorWeights) -> None:
        self._weights, self._trails = weights, Trails()
        self.segments, self.inputs = np.zeros(0, SEGMENT), np.zeros((0, INPUTS), np.float32)

    def clear(self) -> None:
        self._trails.clear()

    def detect(
        self, sweep: Sweep, foreground: Foreground, on_robot: Flags, place: Place
    ) -> NDArray[Segment]:
        self.segments = segment(sweep, foreground.score, on_robot)
        marks = self._trails.follow(sweep, self.segments)
        self.inputs = _describe(sweep, foreground, marks, place, self.segments)
        score(self._weights, self.inputs, self.segments)
        return self.segments


@kernel
def _describe(
    sweep: Sweep,
    foreground: Foreground,
    marks: NDArray[Mark],
    place: Place,
    segments: NDArray[Segment],
) -> Singles:
    inputs = np.zeros((len(segments), INPUTS), np.float32)
    fit, trail = fit_of(place, sweep, foreground.score), trail_of(marks, sweep.t)
    for k, each in enumerate(segments):
        cut_out(sweep, each, inputs[k, :TRAIL])
        draw_trail(sweep, trail, each, inputs[k, TRAIL:HISTORY])
        _describe_history(sweep, foreground, each, inputs[k, HISTORY:PLACE])
        describe_place(place, fit, sweep, each, inputs[k, PLACE:MEASURES])
        inputs[k, MEASURES] = math.log(each["range"] / 3)
        inputs[k, MEASURES + 1] = 3 * each["width"]
        inputs[k, MEASURES + 2] = math.log(each["size"])
        inputs[k, MEASURES + 3] = math.log(len(segments) / 20) / 2
    return inputs


@kernel
def _describe_history(
    sweep: Sweep, foreground: Foreground, segment: Segment, inputs: Singles
) -> None:
    """The votes of earlier scans on its returns, and how far those scans go back."""
    count = 0
    for i in range(segment["first"], segment["last"] + 1):
        if abs(sweep.ranges[i] - segment["range"]) <= segment["width"] + 0.05:
            count += 1
            for k in range(VOTES):
                inputs[k] += foreground.votes[i, k]
    for k in range(VOTES):
        inputs[k] = math.log1p(inputs[k] / max(count, 1))
    inputs[VOTES], inputs[VOTES + 1] = segment["foreground"], max(segment["foreground"], 0.0)
    inputs[VOTES + 2] = min(math.log1p(foreground.span), 3.0) / 2
    inputs[VOTES + 3] = foreground.moved


@kernel
def score(weights: DetectorWeights, inputs: Singles, segments: NDArray[Segment]) -> None:
    """Fill in each segment's `shape` and `score`."""
    narrow = convolve(weights.narrow, inputs[:, :TRAIL], STRIDES[0] * CHANNELS)
    wide = convolve(weights.wide, narrow, STRIDES[1] * weights.narrow.shape[1])
    outline = dense(weights.outline, wide)
    setting = dense(weights.setting, dense(weights.context, inputs[:, TRAIL:]))
    joint = dense(weights.joint, beside(outline, setting))
    for k in range(len(inputs)):
        segments[k]["shape"] = read_out(weights.shape, outline[k])
        segments[k]["score"] = read_out(weights.score, joint[k])
