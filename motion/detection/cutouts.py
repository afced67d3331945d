"""The ranges about a segment, sampled at the same spacing however far away it is."""

import math

import numpy as np

from trodden.motion.detection.network import Singles
from trodden.motion.detection.segments import Segment
from trodden.motion.jit import kernel
from trodden.motion.scans.sweep import Sweep

SAMPLES, CHANNELS = 48, 6
WIDTH = 1.4  # m across which they are taken
DEPTHS = (0.6, 0.12)  # m; each is clipped twice, to show the surroundings and the surface itself


@kernel
def cut_out(sweep: Sweep, segment: Segment, cutout: Singles) -> None:
    """Fill in `cutout`, as (sample and channel).

    The channels are the range relative to the segment's own at two scales, its change from the
    sample before, whether the sample is on the segment, whether it has no echo, and how far apart
    the beams are there.
    """
    ranges, step, distance = sweep.ranges, sweep.step, segment["range"]
    first, last, circle, before = segment["first"], segment["last"], round(math.tau / step), 0.0
    offsets = np.empty(SAMPLES)  # in beams, and alike on both sides
    for i in range(SAMPLES // 2):
        offsets[i] = math.atan(WIDTH * ((i + 0.5) / SAMPLES - 0.5) / distance) / step
        offsets[SAMPLES - 1 - i] = -offsets[i]
    for i in range(SAMPLES):
        beam = math.floor((first + last + 1) / 2 + offsets[i])
        beam = beam if 0 <= beam < circle else beam % circle
        depth = ranges[beam] - distance if beam < len(ranges) else -math.inf
        at = i * CHANNELS
        cutout[at + 4] = not depth < math.inf
        depth = max(depth, -DEPTHS[0]) if depth < DEPTHS[0] else DEPTHS[0]
        cutout[at], cutout[at + 1] = depth / DEPTHS[0] - 1, _clipped(depth) - 1  # open floor is 0
        cutout[at + 2] = _clipped(depth - before) if i else 0.0
        cutout[at + 3] = first <= beam <= last
        cutout[at + 5] = min(distance * step * SAMPLES / WIDTH, 4.0) / 2 * (depth < DEPTHS[0])
        before = depth


@kernel
def _clipped(depth: float) -> float:
    return min(max(depth / DEPTHS[1], -1.0), 1.0)
