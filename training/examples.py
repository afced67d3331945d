"""Labelled inputs for the network, cut from scans just as the tracker cuts them.

The only recordings used are `legs_*` and `empty_*`, whose BSD licence allows it.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from training.simulation import random_scan, with_people
from trodden.drivers.recordings import open_recording
from trodden.motion.detection.classifier import Singles, cutouts
from trodden.motion.detection.segments import segment
from trodden.motion.records import Flags, Floats
from trodden.motion.scans.background import Novelty
from trodden.motion.scans.sweep import Sweep
from trodden.runtime.protocol.messages import Scan

Examples = tuple[Singles, Flags]
PERSON, THING, UNSURE = 1.0, 0.0, math.nan  # the label of a beam


def simulated(rng: Generator, scans: int) -> Iterator[Examples]:
    for _ in range(scans):
        ranges, step, on_people = random_scan(rng)
        yield _cut(rng, ranges, step, on_people.astype(float))


def empty_rooms(rng: Generator, folder: Path) -> Iterator[Examples]:
    """Each scan as it is, and with simulated people in it."""
    stored = np.load(folder / "scans.npz")
    step = float(stored["angle_step"])
    for ranges in _usable(stored["ranges"]):
        for _ in range(3):
            yield _varied(rng, ranges, step, np.zeros(len(ranges)))
            drawn, on_people = with_people(rng, ranges, step)
            yield _varied(rng, drawn, step, on_people.astype(float))


def real_legs(rng: Generator, path: Path) -> Iterator[Examples]:
    """From a still scanner, model-labelled: what is well in front of the usual view is a person."""
    if path.is_dir():
        stored = np.load(path / "scans.npz")
        scans, step = _usable(stored["ranges"]), float(stored["angle_step"])
        angles = float(stored["angle_min"]) + step * np.arange(scans.shape[1])
        walked = abs(angles) < math.radians(20)  # where the authors had people walk
    else:
        found = [m for m in open_recording(path).messages() if isinstance(m, Scan)]
        scans, step = _usable(np.array([scan.distances for scan in found])), found[0].angle_step
        walked = np.ones(scans.shape[1], bool)
    known = np.nan_to_num(scans, nan=50.0, posinf=50.0)
    usual = np.median(known, axis=0)
    for ranges in scans:
        rare = (abs(known - ranges) < 0.15).mean(axis=0) < 0.2
        labels = np.where(walked & rare & (ranges < np.minimum(usual - 0.4, 7)), PERSON, UNSURE)
        if rng.random() < 0.1:  # the same furniture is in every scan
            labels[abs(ranges - usual) < 0.05] = THING
        for _ in range(3):
            yield _varied(rng, ranges, step, labels, fewest=3)


def _usable(ranges: Floats) -> Floats:
    return np.where(ranges > 0.05, ranges, math.nan).astype(float)


def _varied(
    rng: Generator, ranges: Floats, step: float, labels: Floats, fewest: int = 1
) -> Examples:
    """As a coarser or noisier scanner would see a slightly larger or smaller scene."""
    stride = rng.choice([1, 1, 1, 2, 3])
    beams = slice(rng.integers(stride), None, stride)
    noise = rng.normal(0, rng.choice([0, 0, 0.005, 0.01]), len(ranges))
    scaled = ranges * rng.uniform(0.85, 1.15) + noise
    way = slice(None, None, rng.choice([1, -1]))
    return _cut(rng, scaled[beams][way], step * stride, labels[beams][way], -(-fewest // stride))


def _cut(rng: Generator, ranges: Floats, step: float, labels: Floats, fewest: int = 1) -> Examples:
    ranges, novelty = np.ascontiguousarray(ranges), np.zeros(len(ranges))
    if rng.random() < 0.5:  # the background is known, but for patches that pass for new
        patches = np.repeat(rng.random(len(ranges)) < 0.25, rng.integers(2, 20))[: len(ranges)]
        novelty = np.where(patches | (labels == PERSON), 1.0, -1.0)
    with np.errstate(invalid="ignore"):
        points = ranges * np.exp(1j * step * np.arange(len(ranges)))
    sweep = Sweep(0.0, 0j, 1 + 0j, step, ranges, points)
    segments = segment(sweep, Novelty(novelty, novelty), np.zeros(len(ranges), bool))
    shares = np.array([_share(ranges, labels, each, fewest) for each in segments])
    sure = abs(shares - 0.5) > 0.25
    return cutouts(ranges, step, segments[sure]), shares[sure] > 0.5


def _share(ranges: Floats, labels: Floats, each: np.void, fewest: int) -> float:
    """Of a segment's returns, those that are on a person."""
    beams = slice(each["first"], each["last"] + 1)
    own = labels[beams][abs(ranges[beams] - each["range"]) < 0.3]
    known = own[~np.isnan(own)]
    return float(known.mean()) if len(known) >= max(fewest, 0.7 * len(own)) else UNSURE
