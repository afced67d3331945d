"""Single scans, which teach the detector shapes far faster than scenes do.

In a scene each person and thing is seen a hundred times over, so there are few different ones.
"""

import numpy as np
from numpy.random import Generator

from training import figures, shapes
from training.examples import Examples, owners_of
from training.rendering import THING, UNSURE, Scans, draw, weaken
from training.shapes import log_uniform
from trodden.motion.detection.cutouts import cut_out
from trodden.motion.detection.detector import TRAIL
from trodden.motion.detection.network import Singles
from trodden.motion.detection.segments import Segment, segment
from trodden.motion.jit import kernel
from trodden.motion.records import Points
from trodden.motion.scans.sweep import Sweep

WIDE_SHARE = 0.15  # that are kept of the things too wide to be hard


def shapes_in(rng: Generator, scans: Scans) -> Examples:
    """Cutouts of people and things, drawn into each of some unrelated scans at new places."""
    count, rays, height = len(scans.t), scans.rays, figures.height(rng)

    def spots() -> Points:
        beams = rng.integers(rays.shape[1], size=count)
        furthest = np.minimum(scans.ranges[np.arange(count), beams] - 0.2, rng.choice([4, 7, 11]))
        distances = np.where(furthest > 0.6, furthest * rng.uniform(0.3, 1, count), np.nan)
        return scans.places + rays[np.arange(count), beams] * distances

    def turns() -> Points:
        return np.exp(2j * np.pi * rng.random(count))

    drawn = []
    for number in range(3):
        effort = rng.uniform(0.3, 1.2, count) * (rng.random(count) < 0.35)
        gait = figures.Gait(spots(), turns(), effort, rng.random(count))
        drawn.append(figures.body(rng, gait, height, number))
    for kind in (shapes.lookalike, shapes.lookalike, shapes.thing, shapes.thing):
        drawn.append(figures.carried(kind(rng, 0j), spots(), turns()))
    draw(rng, scans, drawn, log_uniform(rng, 0.003, 0.02))
    if rng.random() < 0.3:
        weaken(rng, scans)
    cutouts, labels = [], []
    for ranges, owners, own_rays in zip(
        scans.ranges.round(rng.choice([2, 3])), scans.owners, rays, strict=True
    ):
        sweep = Sweep(0.0, 0j, 1 + 0j, scans.step, ranges, own_rays * np.minimum(ranges, 1e3))
        segments = segment(sweep, np.full(len(ranges), -1.0), np.zeros(len(ranges), bool))
        whose = owners_of(segments, ranges, owners)
        share = np.where(segments["size"] > 0.5, 0.6, 0.25) * np.where(
            segments["width"] > 0.4, WIDE_SHARE, 1
        )
        kept = (whose != UNSURE) & ((whose != THING) | (rng.random(len(whose)) < share))
        cutouts.append(_cut_out(sweep, segments[kept]))
        labels.append(whose[kept] >= 0)
    return Examples(np.concatenate(cutouts).astype(np.float16), np.concatenate(labels))


@kernel
def _cut_out(sweep: Sweep, segments: np.typing.NDArray[Segment]) -> Singles:
    cutouts = np.empty((len(segments), TRAIL), np.float32)
    for k in range(len(segments)):
        cut_out(sweep, segments[k], cutouts[k])
    return cutouts
