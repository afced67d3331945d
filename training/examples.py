"""Runs the tracker through a scene, and labels the inputs that each of its networks was given."""

import itertools
from collections import defaultdict
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from training.recordings import SOMEONE
from training.rendering import THING, UNSURE
from training.scenes import TrainingScene
from trodden.motion.detection.detections import Detection
from trodden.motion.detection.network import Singles, Weights
from trodden.motion.detection.place import Place
from trodden.motion.detection.segments import Segment
from trodden.motion.jit import kernel
from trodden.motion.map.occupancy_grid import CELL
from trodden.motion.odometry.poses import PoseHistory
from trodden.motion.points import as_points
from trodden.motion.records import Flags, Floats, Ints, Points
from trodden.motion.scans.beams import RawScan
from trodden.motion.se2 import SE2
from trodden.motion.tracking.people import Workings
from trodden.motion.tracking.pipeline import Pipeline
from trodden.motion.tracking.track import FOREGROUND, SCORE, SHORT, Track

MATCH = 0.75  # m within which a track is on its person
LAPSE = 2  # scans for which it may take something else, and still be theirs
SAME_THING = 0.3  # m
HINDSIGHT = (1.0, 3.0)  # m that a likely track on a real scan walks, to be in doubt, or a person
SCANS = 100  # of a longer scene, only so many count; for the evidence, three times as many
EASY_SHARE = 0.06  # of the things that the detector already gets right, which are kept


class Examples(NamedTuple):
    inputs: NDArray[np.float16]
    labels: Flags


class Sequences(NamedTuple):
    """Whole tracks, one after another."""

    inputs: NDArray[np.float16]
    labels: Flags
    known: Flags  # whether each label counts
    lengths: Ints


class Lessons(NamedTuple):
    """What one scene has for each network."""

    detector: Examples
    association: Examples
    evidence: Sequences


Kind = TypeVar("Kind", Examples, Sequences)


class TrackedScan(NamedTuple):
    scan: int
    segments: NDArray[Segment]
    owners: Ints  # of the segments
    segment_inputs: Singles
    tracks: NDArray[Track]
    workings: Workings
    places: Points  # of the tracks, in the scene's own frame


class LastTaken(NamedTuple):
    """What a track took last."""

    owner: int
    place: complex


def examples_of(rng: Generator, scene: TrainingScene, weights: Weights) -> Lessons | None:
    """None if no scan could be tracked."""
    if not (moments := _tracked(scene, weights)):
        return None
    real = _real_people(moments, scene.has_companions) if scene.has_passers_by else {}
    followed: dict[int, LastTaken] = defaultdict(lambda: LastTaken(UNSURE, 0j))  # by serial
    on_someone_at: dict[int, float] = defaultdict(lambda: -np.inf)  # the latest such scan
    detector, association, steps = [], [], []

    def known(labels: Ints, scans: int = SCANS) -> Flags:
        return (labels != UNSURE) & (rng.random(len(labels)) * len(moments) < scans)

    def examples(inputs: Singles, labels: Ints) -> Examples:
        kept = known(labels)
        return Examples(inputs[kept].astype(np.float16), labels[kept] >= 0)

    for scan, segments, owners, segment_inputs, tracks, workings, places in moments:
        serials, taken = tracks["serial"].tolist(), np.flatnonzero(segments["owner"] >= 0)
        for k in taken[owners[taken] == THING] if real else ():
            owners[k] = real.get(serials[segments["owner"][k]], THING)
        share = EASY_SHARE + 4 / (1 + np.exp(-segments["score"].clip(-30, 0)))
        is_spared = (owners == THING) & (rng.random(len(owners)) > share)
        detector.append(examples(segment_inputs, np.where(is_spared, UNSURE, owners)))
        whose = np.array([followed[serial].owner for serial in serials], np.int64)
        last = np.array([followed[serial].place for serial in serials], complex)
        labels = _match_labels(workings.matches, workings.detections, owners, whose, last)
        association.append(examples(workings.match_inputs, labels))
        for k in taken[np.argsort(2 * (owners >= 0)[taken] + segments["size"][taken].clip(0, 1.5))]:
            row = segments["owner"][k]
            followed[serials[row]] = LastTaken(owners[k], tracks["position"][row])
            whose[row] = owners[k]
        for row in np.flatnonzero(whose >= 0):
            on_someone_at[serials[row]] = scan
        eligible = np.array([scan - on_someone_at[x] <= LAPSE for x in serials], bool)
        people = scene.people[:, scan].astype(complex)
        labels = _track_labels(whose, eligible, tracks["seen_by"] != 0, places, people)
        steps.append((tracks["serial"], workings.track_inputs, labels))
    serial, inputs, labels = map(np.concatenate, zip(*steps, strict=True))
    order, lengths = serial.argsort(kind="stable"), np.unique(serial, return_counts=True)[1]
    inputs, labels = inputs[order].astype(np.float16), labels[order]
    evidence = Sequences(inputs, labels >= 0, known(labels, 3 * SCANS), lengths)
    return Lessons(joined(detector), joined(association), evidence)


def joined(parts: list[Kind]) -> Kind:
    return type(parts[0])(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _tracked(scene: TrainingScene, weights: Weights) -> list[TrackedScan]:
    scans, poses, moments = scene.scans, PoseHistory(1.0), []
    pipeline = Pipeline(itertools.count(1), (), 30.0, scene.poses is None, weights)
    if scene.grid:
        middle = scans.places.mean()
        corner, counts = scene.grid.around(middle, abs(scans.places - middle).max() + 13)
        pipeline.place = Place(np.ascontiguousarray(counts), -corner * CELL, 1 + 0j)
    for k, t in enumerate(scans.t.tolist()):
        if scene.poses:
            poses.add(t, SE2(complex(scene.poses[0][k]), float(scene.poses[1][k])))
        raw = RawScan(t, scans.first, scans.step, np.ascontiguousarray(scans.ranges[k]))
        pipeline.observe("", raw, t, poses.read(t))
        front, people = pipeline.front_ends[""], pipeline.people
        if not (front.sweep and front.sweep.t == t and people.workings):
            continue
        robot = SE2(scans.places[k], scans.headings[k])
        truth = robot.compose(pipeline.localiser.odometry.pose.inverse())
        places = truth.position + truth.rotation * as_points(people.estimates["position"])
        segments, inputs = front.detector.segments, front.detector.inputs
        owners, tracks = owners_of(segments, scans.ranges[k], scans.owners[k]), people.tracks.copy()
        moments.append(TrackedScan(k, segments, owners, inputs, tracks, people.workings, places))
    return moments


def _real_people(moments: list[TrackedScan], has_companions: bool) -> dict[int, int]:
    """In hindsight, whatever went on to walk far was a person from its first scan. By serial."""
    seen: dict[int, list[tuple[complex, float, float, float]]] = defaultdict(list)
    on_drawn_people: set[int] = set()
    for moment in moments:
        rows = moment.segments["owner"][moment.owners >= 0]
        on_drawn_people.update(moment.tracks["serial"][rows[rows >= 0]].tolist())
        for row in np.flatnonzero(moment.tracks["seen_by"]):
            track = moment.tracks[row]
            score, foreground = track["traits"][SHORT, [SCORE, FOREGROUND]]
            sighting = moment.places[row], score, foreground, track["mileage"]
            seen[int(track["serial"])].append(sighting)
    owners = {}
    for serial in seen.keys() - on_drawn_people:
        places, *others = np.array(seen[serial]).T
        walked, (scores, foreground, mileage) = abs(places - places[0]).max(), np.real(others)
        has_left = mileage.max() > 1 and walked > 2 * HINDSIGHT[0]
        if np.median(scores) > -0.1 and walked > HINDSIGHT[0]:
            owners[serial] = SOMEONE if walked > HINDSIGHT[1] else UNSURE
        elif has_left or (has_companions and foreground.max() > 0.4):
            owners[serial] = UNSURE
    return owners


@kernel
def owners_of(segments: NDArray[Segment], ranges: Floats, owners: Ints) -> Ints:
    """Whose each segment is, by most of its returns."""
    found = np.full(len(segments), UNSURE)
    for k, segment in enumerate(segments):
        people = things = count = 0
        for i in range(segment["first"], segment["last"] + 1):
            if abs(ranges[i] - segment["range"]) < 0.35:
                count, things = count + 1, things + (owners[i] == THING)
                if owners[i] >= 0:
                    people, found[k] = people + 1, owners[i]
        if people < 0.5 * count:
            found[k] = THING if things > 0.75 * count else UNSURE
    return found


@kernel
def _track_labels(
    whose: Ints, eligible: Flags, seen: Flags, places: Points, people: Points
) -> Ints:
    """Each person has one of the `eligible` tracks: the oldest that is near, and in sight first.

    In a crowd it need not be the one that took their legs.
    """
    labels, taken = np.where(whose == UNSURE, UNSURE, THING), np.zeros(len(people), np.bool_)
    for in_sight in (True, False):
        for i in np.flatnonzero(seen == in_sight):
            if whose[i] == SOMEONE:
                labels[i] = SOMEONE if in_sight and not _has_elder(i, whose, places) else UNSURE
            elif eligible[i] and len(people):
                gaps = np.where(taken | np.isnan(people), np.inf, np.abs(people - places[i]))
                if gaps.min() < MATCH:
                    labels[i], taken[gaps.argmin()] = gaps.argmin(), True
    return labels


@kernel
def _has_elder(i: int, whose: Ints, places: Points) -> bool:
    return bool(((whose[:i] == SOMEONE) & (np.abs(places[:i] - places[i]) < MATCH)).any())


@kernel
def _match_labels(
    matches: Ints, detections: NDArray[Detection], owners: Ints, whose: Ints, last: Points
) -> Ints:
    """A person's track matches their own segments, and a thing's whatever is where it was."""
    labels = np.empty(len(matches), np.int64)
    for k, (track, found) in enumerate(matches):
        parts, own = detections[found]["segments"], whose[track]
        a, b = owners[parts[0]], owners[parts[1]]
        stays = own >= 0 or abs(detections[found]["centre"] - last[track]) < SAME_THING
        is_unknown = own in (UNSURE, SOMEONE) or a == UNSURE or b == UNSURE
        labels[k] = UNSURE if is_unknown else 0 if a == b == own and stays else THING
    return labels
