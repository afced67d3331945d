"""Groups a scan's returns into segments no wider than a body, and leaves out the walls."""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Flags, Floats, Ints, Record, layout
from trodden.motion.scans.sweep import JOIN, Sweep, are_joined

STATIC = -0.45  # a return with a lower foreground score is background
WIDEST_SEGMENT = 0.62  # m
WIDEST_GROUP = 2.0  # m; anything longer and unbroken is not people
LEG_WIDTH, BODY_WIDTH = 0.16, 0.32  # m
FULL_WIDTH = 0.12  # m of returns that make one unit of size
SLIVER = 0.22  # too small a size to be a second leg, or to count at the edge of a shadow


class Segment(Record):  # type: ignore[misc]
    """Neighbouring returns from one surface."""


SEGMENT = layout(
    Segment,
    [
        ("face", "<c16"),  # the mean of its returns
        ("centre", "<c16"),  # of a round thing with that face
        ("width", "<f8"),
        ("range", "<f8"),
        ("size", "<f8"),  # its returns, as a share of those that a person would surely give
        ("foreground", "<f8"),  # the mean score of its returns
        ("open", "<f8"),  # towards 1 on floor that earlier visits saw free, and -1 by a fixture
        ("shape", "<f8"),  # the log-odds that it is part of a person, by its outline alone
        ("score", "<f8"),  # the same, by all that is known
        ("first", "<i8"),  # beam
        ("last", "<i8"),
        ("owner", "<i8"),  # the track that took it, or -1
    ],
    align=True,
)


def segment(sweep: Sweep, foreground: Floats, on_robot: Flags) -> NDArray[Segment]:
    segments = np.zeros(len(on_robot), SEGMENT)
    return segments[: _segment(sweep, foreground, on_robot, segments)]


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
def _span(sweep: Sweep, beams: Ints) -> float:
    """From end to end; or to the middle, as the walls of a closed room end where they began."""
    first = sweep.points[beams[0]]
    return max(
        norm(sweep.points[beams[-1]] - first), norm(sweep.points[beams[len(beams) // 2]] - first)
    )


@kernel
def _candidates(sweep: Sweep, foreground: Floats, on_robot: Flags) -> Ints:
    """The beams that are not background, and those on small things with nothing new beside them."""
    beams, count = np.empty(len(foreground), np.int64), 0
    for i in range(len(beams)):
        beams[count] = i
        count += sweep.ranges[i] < math.inf and not (on_robot[i] or _is_mixed(sweep.ranges, i))
    kept = start = 0
    while start < count:
        stop = _surface_end(sweep, beams[:count], start)
        span = _span(sweep, beams[start:stop])
        newest = -1.0
        for i in beams[start:stop]:
            newest = max(newest, foreground[i])
        whole = span < LEG_WIDTH or (span < WIDEST_SEGMENT and newest < -STATIC)
        for k in range(start, stop):
            beams[kept] = beams[k]
            kept += whole or foreground[beams[k]] > STATIC
        start = stop
    return beams[:kept]


@kernel
def _segment(sweep: Sweep, foreground: Floats, on_robot: Flags, segments: NDArray[Segment]) -> int:
    beams = _candidates(sweep, foreground, on_robot)
    count = start = 0
    while start < len(beams):
        stop = _surface_end(sweep, beams, start)
        span = _span(sweep, beams[start:stop])
        parts = min(int(span / WIDEST_SEGMENT) + 1, stop - start) if span < WIDEST_GROUP else 0
        for part in range(parts):
            first = start + (stop - start) * part // parts
            after = start + (stop - start) * (part + 1) // parts
            _measure(segments[count], sweep, foreground, beams[first:after])
            count += not _is_fringe(segments[count], sweep.ranges)
        start = stop
    return count


@kernel
def _measure(segment: Segment, sweep: Sweep, foreground: Floats, beams: Ints) -> None:
    ray, distance, score, share = 0j, 0.0, 0.0, 1 / len(beams)
    for i in beams:
        ray += (sweep.points[i] - sweep.origin) * share
        distance += sweep.ranges[i] * share
        score += foreground[i] * share
    spacing = distance * sweep.step
    width = norm(sweep.points[beams[-1]] - sweep.points[beams[0]]) + min(spacing, LEG_WIDTH)
    behind = 0.3 * min(width, BODY_WIDTH)
    segment["face"] = sweep.origin + ray
    segment["centre"] = sweep.origin + ray * (1 + behind / norm(ray))
    segment["width"], segment["range"], segment["foreground"] = width, distance, score
    segment["size"] = len(beams) / max(FULL_WIDTH / spacing, 1.5)
    segment["first"], segment["last"], segment["owner"] = beams[0], beams[-1], -1
