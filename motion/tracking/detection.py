"""From returns to the places where a person might be.

Returns are grouped into pieces no wider than a body. A candidate is one piece, or two that could
be one person's legs. Candidates overlap: association decides which of them are real.
"""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints, Points, Rows
from trodden.motion.tracking.sweep import Flags, Sweep

LEAST_NOVELTY = -0.45  # any less, and a return is background
PULSE_LENGTH = 1.6  # m; a beam that clips an edge reads between two surfaces no further apart
JOIN = 0.13  # m between neighbouring returns of one piece, beyond the beams' own spacing
SLANT = 1.5  # how much a slanting surface stretches that spacing
WIDEST_PIECE = 0.62  # m
WIDEST_GROUP = 2.0  # m; anything longer and unbroken is not people
NARROWEST_PANEL = 0.62  # m; anything longer and flat is a door, a wall or the side of a trolley
FLATNESS = 0.03  # m; the root mean square distance of its returns from a line
FEWEST_ON_PANEL = 6  # returns
LONGEST_STRIDE = 0.8  # m between two legs
WIDEST_PERSON = 0.95  # m
PAIR_REACH = 4  # how many pieces on, in the scan, the other leg may be
LEG_WIDTH = 0.16  # m
BODY_WIDTH = 0.32  # m
WHOLE_SIGMA = 0.07  # m; the error of a fix on a whole person
PART_SIGMA = 0.17  # m; on one leg, or a glimpse
FULL_WIDTH = 0.12  # m of returns that make one unit of bulk
FEWEST_RETURNS = 1.5  # that do, however far apart the beams are
MOST_BULK = 1.4
SCRAP = 0.2  # too little bulk to be a second leg
FRINGE = 0.25  # too little to count at the edge of a shadow
DEPTH_PER_WIDTH = 0.3  # how far a round thing's centre lies behind its returns

PIECE = np.dtype(
    [
        ("centre", "<c16"),
        ("width", "<f8"),
        ("novelty", "<f8"),  # the mean over its returns
        ("bulk", "<f8"),  # its returns, as a share of those that a person would surely give
        ("first", "<i8"),  # beam
        ("last", "<i8"),
        ("span", "<f8"),  # m; the length of the surface that it is part of
        ("panel", "?"),  # whether that surface is long and flat
        ("owner", "<i8"),  # the track that took it, or -1
    ],
    align=True,
)
CANDIDATE = np.dtype(
    [
        ("centre", "<c16"),
        ("variance", "<f8"),
        ("stride", "<c16"),  # from one piece to the other
        ("novelty", "<f8"),
        ("bulk", "<f8"),
        ("pieces", "<i8", (2,)),  # the same one twice, if alone
        ("panel", "?"),
    ],
    align=True,
)


def detect(sweep: Sweep, novelty: Floats, riding: Flags) -> tuple[Rows, Rows]:
    """The PIECE rows of a scan, and its CANDIDATE rows."""
    pieces = np.empty(len(novelty), PIECE)
    returns = sweep.points, sweep.ranges, novelty, riding
    pieces = pieces[: _cut(*returns, sweep.place.position, sweep.step, pieces)]
    candidates = np.empty(len(pieces) * (PAIR_REACH + 1), CANDIDATE)
    return pieces, candidates[: _pair(pieces, candidates)]


@kernel
def _is_mixed(ranges: Floats, i: int) -> bool:
    """Whether a return hangs in the air between an edge and what lies behind it."""
    if i == 0 or i == len(ranges) - 1:
        return False
    near, far = min(ranges[i - 1], ranges[i + 1]), max(ranges[i - 1], ranges[i + 1])
    return bool(near + JOIN < ranges[i] < far - JOIN and far - near < PULSE_LENGTH)


@kernel
def _is_fringe(piece: Rows, ranges: Floats) -> bool:
    """Whether a piece is a sliver at the edge of a shadow: the smear of that edge, or as good."""
    first, last = piece["first"], piece["last"]
    shaded = first > 0 and ranges[first - 1] < ranges[first]
    shaded |= last < len(ranges) - 1 and ranges[last + 1] < ranges[last]
    return bool(shaded and piece["bulk"] < FRINGE)


@kernel
def _is_flat(points: Points, beams: Ints) -> bool:
    mean, square, spread, share = 0j, 0j, 0.0, 1 / len(beams)
    for i in beams:
        mean += points[i] * share
    for i in beams:
        offset = points[i] - mean
        square += offset * offset * share
        spread += (offset * offset.conjugate()).real * share
    thinnest = (spread - abs(square)) / 2  # the variance across the best line
    return len(beams) >= FEWEST_ON_PANEL and thinnest < FLATNESS * FLATNESS


@kernel
def _cut(
    points: Points,
    ranges: Floats,
    novelty: Floats,
    riding: Flags,
    scanner: complex,
    step: float,
    pieces: Rows,
) -> int:
    beams, usable = np.empty(len(points), np.int64), 0
    for i in range(len(points)):
        if (
            ranges[i] < math.inf
            and novelty[i] > LEAST_NOVELTY
            and not riding[i]
            and not _is_mixed(ranges, i)
        ):
            beams[usable] = i
            usable += 1
    count = start = 0
    for stop in range(1, usable + 1):
        last = beams[stop - 1]
        spacing = ranges[last] * step
        if stop < usable and abs(points[beams[stop]] - points[last]) < JOIN + SLANT * spacing:
            continue
        span = abs(points[last] - points[beams[start]])
        panel = span > NARROWEST_PANEL and _is_flat(points, beams[start:stop])
        parts = min(int(span / WIDEST_PIECE) + 1, stop - start) if span < WIDEST_GROUP else 0
        for part in range(parts):
            first = start + (stop - start) * part // parts
            after = start + (stop - start) * (part + 1) // parts
            _describe(pieces[count], points, novelty, beams[first:after], scanner, spacing)
            pieces[count]["span"], pieces[count]["panel"] = span, panel
            count += not _is_fringe(pieces[count], ranges)
        start = stop
    return count


@kernel
def _describe(
    piece: Rows, points: Points, novelty: Floats, beams: Ints, scanner: complex, spacing: float
) -> None:
    ray, novel, share = 0j, 0.0, 1 / len(beams)
    for i in beams:
        ray += (points[i] - scanner) * share
        novel += novelty[i] * share
    width = abs(points[beams[-1]] - points[beams[0]]) + min(spacing, LEG_WIDTH)
    piece["centre"] = scanner + ray * (1 + DEPTH_PER_WIDTH * min(width, BODY_WIDTH) / abs(ray))
    piece["width"], piece["novelty"] = width, novel
    piece["bulk"] = len(beams) / max(FULL_WIDTH / spacing, FEWEST_RETURNS)
    piece["first"], piece["last"], piece["owner"] = beams[0], beams[-1], -1


@kernel
def _pair(pieces: Rows, candidates: Rows) -> int:
    count = 0
    for i in range(len(pieces)):
        for ahead in range(min(PAIR_REACH + 1, len(pieces))):
            j = (i + ahead) % len(pieces)  # a full circle has a seam
            a, b, candidate = pieces[i], pieces[j], candidates[count]
            apart = abs(a["centre"] - b["centre"])
            width = apart + (a["width"] + b["width"]) / 2
            if apart > LONGEST_STRIDE or width > WIDEST_PERSON:
                continue
            if ahead and min(a["bulk"], b["bulk"]) < SCRAP:
                continue
            whole = min(max((width - LEG_WIDTH) / (BODY_WIDTH - LEG_WIDTH), 0.0), 1.0)
            sigma = PART_SIGMA + whole * (WHOLE_SIGMA - PART_SIGMA)
            candidate["centre"] = (a["centre"] + b["centre"]) * 0.5
            candidate["stride"] = a["centre"] - b["centre"]
            candidate["variance"] = sigma * sigma
            bulk = a["bulk"] + b["bulk"]
            candidate["novelty"] = (a["novelty"] * a["bulk"] + b["novelty"] * b["bulk"]) / bulk
            candidate["bulk"] = min(bulk if ahead else a["bulk"], MOST_BULK)
            candidate["pieces"][0], candidate["pieces"][1] = i, j
            candidate["panel"] = a["panel"] or b["panel"]
            count += 1
    return count
