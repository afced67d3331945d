"""Stretches of real scans, varied. Only those whose licence allows it are used.

The drives are from the Radish collection (CC BY 3.0), and `legs_*` and `empty_*` are by Leigh,
Pineau, Olmedo and Zhang (BSD).
"""

import itertools
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from training.rendering import THING, UNSURE, Scans
from trodden.drivers.recordings import open_recording
from trodden.motion.detection.network import Weights
from trodden.motion.odometry.poses import PoseHistory
from trodden.motion.records import Floats, Ints
from trodden.motion.scans.beams import RawScan
from trodden.motion.tracking.pipeline import Pipeline
from trodden.runtime.protocol.messages import Scan

SOMEONE = 1000  # the owner of the beams on real people, who are not told apart


def read_drive(path: Path) -> Scans:
    stored = np.load(path)
    x, y, headings = stored["pose"].T
    scans = _still(
        stored["t"], stored["angle_min"], stored["angle_step"], stored["centimetres"] / 100
    )
    return replace(scans, places=x + 1j * y, headings=np.unwrap(headings), reach=30.0)


def read_empty(folder: Path, weights: Weights) -> Scans:
    """These have no poses, so scan matching finds them."""
    stored = np.load(folder / "scans.npz")
    scans = _still(stored["t"], stored["angle_min"], stored["angle_step"], stored["ranges"])
    pipeline, poses = Pipeline(itertools.count(1), (), scans.reach, True, weights), PoseHistory(1)
    for k, (t, ranges) in enumerate(zip(scans.t, scans.ranges, strict=True)):
        pipeline.observe("", RawScan(t, scans.first, scans.step, ranges), t, poses.read(t))
        scans.places[k], scans.headings[k] = pipeline.localiser.odometry.pose
    return replace(scans, headings=np.unwrap(scans.headings))


def read_legs(path: Path) -> Scans:
    """From a still scanner, model-labelled: what is well in front of the usual view is a person."""
    if path.is_dir():
        stored = np.load(path / "scans.npz")
        scans = _still(stored["t"], stored["angle_min"], stored["angle_step"], stored["ranges"])
        walked = abs(np.angle(scans.rays[0])) < math.radians(
            20
        )  # where the authors had people walk
    else:
        found = [m for m in open_recording(path).messages() if isinstance(m, Scan)]
        t, ranges = np.array([m.t for m in found]), np.array([m.distances for m in found])
        scans = _still(t, found[0].angle_min, found[0].angle_step, ranges)
        walked = np.ones(ranges.shape[1], bool)
    known = np.minimum(scans.ranges, 50.0)
    usual = np.median(known, axis=0)
    for ranges, owners in zip(scans.ranges, scans.owners, strict=True):
        is_rare = (abs(known - ranges) < 0.15).mean(axis=0) < 0.2
        owners[:] = np.where(
            walked & is_rare & (ranges < np.minimum(usual - 0.4, 7)), SOMEONE, UNSURE
        )
        owners[(abs(known - ranges) < 0.05).mean(axis=0) > 0.8] = THING
    return scans


def sample_of(rng: Generator, whole: Scans, scan_count: int) -> Scans:
    """Scans from anywhere in it."""
    return _varied(
        rng, whole, rng.integers(len(whole.t), size=scan_count), np.arange(scan_count) / 10
    )


def stretch_of(rng: Generator, whole: Scans, scan_count: int) -> Scans:
    return _varied(rng, whole, *_paced(rng, whole, scan_count))


def _varied(rng: Generator, whole: Scans, kept: Ints, t: Floats) -> Scans:
    """Perhaps mirrored, scaled, coarser, narrower, or by a scanner of shorter sight."""
    stride = rng.choice([1, 1, 2, 3]) if whole.step < 0.007 else 1
    count, scale = whole.ranges.shape[1], rng.uniform(0.85, 1.15)
    width = int(rng.uniform(1, 1.6) / whole.step) if rng.random() < 0.12 else count - stride
    beams = slice(start := rng.integers(count - width + 1), start + width, stride)
    first, step = whole.first + beams.start * whole.step, whole.step * stride
    ranges, owners = scale * whole.ranges[kept, beams], whole.owners[kept, beams]
    places, headings = scale * whole.places[kept], whole.headings[kept]
    if rng.random() < 0.5:
        first, ranges, owners = (
            -first - step * (ranges.shape[1] - 1),
            ranges[:, ::-1],
            owners[:, ::-1],
        )
        places, headings = places.conj(), -headings
    reach = float(rng.choice([5.6, 8, 11, 11, 16, 30]))
    ranges = np.where(
        ranges < reach, ranges + rng.normal(0, rng.choice([0, 0, 0.005]), ranges.shape), np.inf
    )
    return Scans(t, first, step, reach, ranges, owners.copy(), places, headings)


def _paced(rng: Generator, whole: Scans, scan_count: int) -> tuple[Ints, Floats]:
    """Which scans to keep, and their times. Most drives are played faster, and some backwards."""
    moved = abs(np.diff(whole.places)) + 1.2 * abs(np.diff(whole.headings))
    effort = np.concatenate([[0], np.cumsum(moved)])
    rate = rng.choice([5, 7.5, 10, 12.5])
    if effort[-1] < 1 or rng.random() < 0.3:
        usual = float(np.median(np.diff(whole.t)))
        kept = np.arange(0, len(effort), math.ceil(0.078 / usual))
        period = float(np.clip(usual * kept[1], 0.08, 0.25))
    else:
        spacing = rng.uniform(0.4, 1.5) / rate
        kept = np.unique((effort // spacing), return_index=True)[1]
        period = max(1 / rate, float(np.median(np.diff(effort[kept]))) / rng.uniform(0.9, 1.6))
    start = rng.integers(max(len(kept) - scan_count, 1))
    kept = kept[start : start + scan_count][:: rng.choice([1, 1, -1])]
    return kept, period * np.arange(len(kept))


def _still(t: Floats, first: float, step: float, ranges: Floats) -> Scans:
    ranges = np.where(ranges > 0.05, ranges, np.inf).astype(float)
    owners, places = np.full(ranges.shape, THING), np.zeros(len(t), complex)
    return Scans(
        t - t[0], float(first), float(step), 11.0, ranges, owners, places, np.zeros(len(t))
    )
