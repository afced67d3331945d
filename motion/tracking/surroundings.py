"""What the latest scans have shown in all, which sets the odds of any one thing being a person.

A pair of legs is likelier to be furniture where much else looks like legs, and nobody walks.
"""

import math

from numpy.typing import NDArray

from trodden.motion.detection.network import Singles, chance
from trodden.motion.detection.segments import STATIC, Segment
from trodden.motion.jit import kernel
from trodden.motion.records import Floats
from trodden.motion.tracking.track import Track

MEMORY = 80  # scans
NEARBY = 7.0  # m
# The least of each mean that is given. Few training scenes are barer, and those are odd ones.
FEWEST = (7.0, 2.0, 0.7, 0.0, 0.0)
AVERAGES = 6  # how many numbers are kept: the count of scans, and then the running means
INPUTS = AVERAGES + 1


@kernel
def describe_surroundings(
    tracks: NDArray[Track], segments: NDArray[Segment], averages: Floats, inputs: Singles
) -> None:
    """Add this scan to the `averages`, and give them to each track's row of `inputs`."""
    fixtures = by_shape = by_score = walkers = 0.0
    for segment in segments:
        if segment["foreground"] < 0 and segment["range"] < NEARBY:
            fixtures += 1
            by_shape += chance(segment["shape"])
            by_score += chance(segment["score"])
    for track in tracks:
        if track["seen_by"] and track["furthest"] > 1:
            walkers += chance(track["log_odds"])
    clutter = _clutter_of(segments)
    averages[0] = min(averages[0] + 1, MEMORY)
    inputs[:, 0], inputs[:, AVERAGES] = averages[0] / MEMORY, clutter
    for k, count in enumerate((fixtures, by_shape, by_score, walkers, 3 * clutter)):
        averages[k + 1] += (count - averages[k + 1]) / averages[0]
        inputs[:, k + 1] = math.log1p(max(averages[k + 1], FEWEST[k]))


@kernel
def _clutter_of(segments: NDArray[Segment]) -> float:
    """The share of new things that look like nobody: high in sunlight, or if the pose is off."""
    new = odd = 0.0
    for segment in segments:
        if segment["foreground"] > -STATIC:
            new, odd = new + 1, odd + chance(-segment["score"])
    return odd / (new + 2)
