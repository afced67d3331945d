"""From returns to the places where a person might be.

Returns are grouped into segments no wider than a body. A detection is one segment, or two that
could be one person's legs. Detections overlap: association decides which of them are real.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Flags, Floats, Ints, Record, layout
from trodden.motion.scans.background import Novelty
from trodden.motion.scans.sweep import JOIN, Sweep, are_joined

STATIC, NEW = -0.45, 0.3  # any less novelty, and a return is background; any more, and it is new
UNLIKE = -1.0  # any less shape, and a segment looks like no part of a person
WIDEST_SEGMENT = 0.62  # m
WIDEST_GROUP = 2.0  # m; anything longer and unbroken is not people
WIDEST_PERSON = 0.95  # m, in full stride
PAIR_REACH = 4  # how many segments on, in the scan, the other leg may be
LEG_WIDTH, BODY_WIDTH = 0.16, 0.32  # m
LEG_SIGMA, BODY_SIGMA = 0.17, 0.07  # m; the error in a person's place, from so much of them
FULL_WIDTH = 0.12  # m of returns that make one unit of size
SLIVER = 0.22  # too small a size to be a second leg, or to count at the edge of a shadow


class Segment(Record):  # type: ignore[misc]
    """Neighbouring returns from one surface."""


SEGMENT = layout(
    Segment,
    [
        ("centre", "<c16"),
        ("width", "<f8"),
        ("range", "<f8"),
        ("novelty", "<f8"),  # the mean over its returns
        ("age", "<f8"),  # likewise
        ("size", "<f8"),  # its returns, as a share of those that a person would surely give
        ("shape", "<f8"),  # the classifier's log-odds; NaN in a scan that it skips
        ("first", "<i8"),  # beam
        ("last", "<i8"),
        ("owner", "<i8"),  # the track that took it, or -1
    ],
    align=True,
)


class Detection(Record):  # type: ignore[misc]
    """One segment or two, taken for a person."""


DETECTION = layout(
    Detection,
    [
        ("centre", "<c16"),
        ("variance", "<f8"),
        ("stride", "<c16"),  # from one segment to the other
        ("novelty", "<f8"),
        ("age", "<f8"),
        ("size", "<f8"),
        ("shape", "<f8"),
        ("clutter", "<f8"),  # of the whole scan; see `_clutter`
        ("static", "?"),  # whether either segment is background
        ("segments", "<i8", (2,)),  # the same one twice, if alone
    ],
    align=True,
)


def segment(sweep: Sweep, novelty: Novelty, on_robot: Flags) -> NDArray[Segment]:
    segments = np.empty(len(on_robot), SEGMENT)
    return segments[: _segment(sweep, novelty, on_robot, segments)]


def pair(segments: NDArray[Segment]) -> NDArray[Detection]:
    detections = np.empty(len(segments) * (PAIR_REACH + 1), DETECTION)
    return detections[: _pair(segments, detections)]


@kernel
def _is_mixed(ranges: Floats, i: int) -> bool:
    """Whether a return hangs in the air between an edge and what lies behind it."""
    if i == 0 or i == len(ranges) - 1:
        return False
    near, far = min(ranges[i - 1], ranges[i + 1]), max(ranges[i - 1], ranges[i + 1])
    return bool(near + JOIN < ranges[i] < far - JOIN)


@kernel
def _is_fringe(segment: Segment, ranges: Floats) -> bool:
    """Whether a segment is a sliver at the edge of a shadow: the smear of that edge, or as good."""
    first, last = segment["first"], segment["last"]
    shaded = first > 0 and ranges[first - 1] < ranges[first]
    shaded |= last < len(ranges) - 1 and ranges[last + 1] < ranges[last]
    return bool(shaded and (first == last or segment["size"] < SLIVER))


@kernel
def _surface_end(sweep: Sweep, beams: Ints, start: int) -> int:
    stop = start + 1
    while stop < len(beams):
        before, spacing = sweep.points[beams[stop - 1]], sweep.ranges[beams[stop - 1]] * sweep.step
        if not are_joined(before, sweep.points[beams[stop]], spacing):
            break
        stop += 1
    return stop


@kernel
def _foreground(sweep: Sweep, novelty: Floats, on_robot: Flags) -> Ints:
    """The beams that are not background, and those on small things that are wholly so."""
    beams, count = np.empty(len(novelty), np.int64), 0
    for i in range(len(beams)):
        beams[count] = i
        count += sweep.ranges[i] < math.inf and not (on_robot[i] or _is_mixed(sweep.ranges, i))
    kept = start = 0
    while start < count:
        stop = _surface_end(sweep, beams[:count], start)
        whole = norm(sweep.points[beams[stop - 1]] - sweep.points[beams[start]]) < WIDEST_SEGMENT
        for i in beams[start:stop]:
            whole &= novelty[i] <= STATIC
        for k in range(start, stop):
            beams[kept] = beams[k]
            kept += (whole and stop - start > 1) or novelty[beams[k]] > STATIC
        start = stop
    return beams[:kept]


@kernel
def _segment(sweep: Sweep, novelty: Novelty, on_robot: Flags, segments: NDArray[Segment]) -> int:
    beams = _foreground(sweep, novelty.score, on_robot)
    count = start = 0
    while start < len(beams):
        stop = _surface_end(sweep, beams, start)
        span = norm(sweep.points[beams[stop - 1]] - sweep.points[beams[start]])
        parts = min(int(span / WIDEST_SEGMENT) + 1, stop - start) if span < WIDEST_GROUP else 0
        for part in range(parts):
            first = start + (stop - start) * part // parts
            after = start + (stop - start) * (part + 1) // parts
            _describe(segments[count], sweep, novelty, beams[first:after])
            count += not _is_fringe(segments[count], sweep.ranges)
        start = stop
    return count


@kernel
def _describe(segment: Segment, sweep: Sweep, novelty: Novelty, beams: Ints) -> None:
    ray, distance, score, age, share = 0j, 0.0, 0.0, 0.0, 1 / len(beams)
    for i in beams:
        ray += (sweep.points[i] - sweep.origin) * share
        distance += sweep.ranges[i] * share
        score, age = score + novelty.score[i] * share, age + novelty.age[i] * share
    spacing = distance * sweep.step
    width = norm(sweep.points[beams[-1]] - sweep.points[beams[0]]) + min(spacing, LEG_WIDTH)
    behind = 0.3 * min(width, BODY_WIDTH)  # a round thing's centre is, from its returns
    segment["centre"] = sweep.origin + ray * (1 + behind / norm(ray))
    segment["width"], segment["range"], segment["shape"] = width, distance, math.nan
    segment["novelty"], segment["age"] = score, age
    segment["size"] = len(beams) / max(FULL_WIDTH / spacing, 1.5)
    segment["first"], segment["last"], segment["owner"] = beams[0], beams[-1], -1


@kernel
def _clutter(segments: NDArray[Segment]) -> float:
    """The share of new things that look like nobody: high in sunlight, or if the pose is off."""
    new = odd = 0
    for segment in segments:
        new += segment["novelty"] > NEW
        odd += segment["novelty"] > NEW and segment["shape"] < UNLIKE
    return odd / (new + 2)


@kernel
def _pair(segments: NDArray[Segment], detections: NDArray[Detection]) -> int:
    count, clutter = 0, _clutter(segments)
    for i in range(len(segments)):
        for ahead in range(min(PAIR_REACH + 1, len(segments))):
            j = (i + ahead) % len(segments)  # a full circle has a seam
            a, b, detection = segments[i], segments[j], detections[count]
            width = norm(a["centre"] - b["centre"]) + (a["width"] + b["width"]) / 2
            if width > WIDEST_PERSON or (ahead and min(a["size"], b["size"]) < SLIVER):
                continue
            whole = min(max((width - LEG_WIDTH) / (BODY_WIDTH - LEG_WIDTH), 0.0), 1.0)
            share = a["size"] / (a["size"] + b["size"])
            detection["centre"] = (a["centre"] + b["centre"]) * 0.5
            detection["stride"] = a["centre"] - b["centre"]
            detection["variance"] = (LEG_SIGMA + whole * (BODY_SIGMA - LEG_SIGMA)) ** 2
            detection["novelty"] = share * a["novelty"] + (1 - share) * b["novelty"]
            detection["shape"] = share * a["shape"] + (1 - share) * b["shape"]
            detection["age"], detection["clutter"] = min(a["age"], b["age"]), clutter
            detection["size"] = min(a["size"] + b["size"] * (ahead > 0), 1.4)
            detection["static"] = min(a["novelty"], b["novelty"]) <= STATIC
            detection["segments"][0], detection["segments"][1] = i, j
            count += 1
    return count
