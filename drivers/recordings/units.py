"""Tells from how people move that a table is not in seconds and metres."""

import numpy as np
from numpy.typing import NDArray

from trodden.drivers.recordings import stretches
from trodden.drivers.recordings.columns import Row, TableOptions
from trodden.motion.patterns.sampling import LONGEST_GAP
from trodden.motion.records import Flags, Floats, Ints
from trodden.motion.traffic.hours import EARLIEST_DATE

PLAINLY = 0.75  # the share of impossible steps at which the units must be wrong
OFTEN = 1 / 3  # of one person's steps
MIN_EVIDENCE = 3  # impossible steps, or people
TRAVEL = 2.0  # m; whoever stays within this may be standing, and shows nothing
PACE_PERIOD = 3.0  # s over which a speed is measured, so that noise does not count
SLOWEST, FASTEST = 0.25, 8.0  # m/s that the typical person reaches
BRISK = 3.0  # m/s; beyond this, whole numbers in t are taken for video frames
FAR = 100.0  # m; few real walks are longer, but most that are measured in pixels seem so
DEGREES_PER_SECOND = (1e-6, 2e-4)  # of someone who walks
REMEDY = "give seconds and metres, or multiply into them with --t-scale and --xy-scale"


def unit_fault(rows: NDArray[Row], options: TableOptions) -> str | None:
    """The cause and the remedy, if any. The rows are sightings, sorted by id and time."""
    steps = stretches.same_id(rows)
    if not steps.any():
        return None
    periods, lengths = np.diff(rows["t"])[steps], stretches.step_lengths(rows)[steps]
    if _plainly(stretches.is_gap(rows)[steps]):
        return (
            f"an id's rows are typically {np.median(periods):g} apart in t, as if in frames or "
            f"milliseconds, where {LONGEST_GAP:g} s is the most; {REMEDY}"
        )
    moves, jumps = lengths > 0, stretches.is_jump(rows)[steps]
    if _plainly(jumps[moves]) or _most_keep_jumping(rows["id"][1:][steps], jumps):
        return (
            f"people typically move {np.median(lengths[moves]):g} in {np.median(periods):g} s, as "
            f"if in millimetres, centimetres or pixels, or as if they shared ids; {REMEDY}"
        )
    paces = _paces(rows)
    if not len(paces) and _is_in_degrees(rows, periods[moves], lengths[moves]):
        return (
            "nobody walks at a person's speed, as if x and y were longitude and latitude; "
            "project them into metres, such as UTM's"
        )
    return _pace_fault(rows, paces, options) if len(paces) >= MIN_EVIDENCE else None


def _pace_fault(rows: NDArray[Row], paces: Floats, options: TableOptions) -> str | None:
    pace, t = np.median(paces), rows["t"]
    cause = f"people do not walk at a person's speed, but typically reach {pace:.2g} m/s"
    if not SLOWEST <= pace <= FASTEST:
        return f"{cause}, as if in frames or pixels; {REMEDY}"
    may_be_frames = options.t_scale is None and t.max() < EARLIEST_DATE and not (t % 1).any()
    if may_be_frames and pace > BRISK:
        return f"{cause}, as if in frames and pixels; {REMEDY} (--t-scale 1 if they do run)"
    if may_be_frames and _is_in_pixels(rows):
        return (
            f"people typically keep up a person's speed for over {FAR:g} m, in whole or half "
            f"units, as if in frames and pixels; {REMEDY} (--t-scale 1 if they are)"
        )
    return None


def _is_in_pixels(rows: NDArray[Row]) -> bool:
    """A pixel or two a frame passes for a walk, but for its rounding and its length."""
    if (rows["x"] % 0.5).any() or (rows["y"] % 0.5).any():
        return False
    steps = stretches.same_id(rows)
    is_uneven = len(np.unique(stretches.step_lengths(rows)[steps])) > 2  # unlike a drawn path
    is_every_frame = np.median(np.diff(rows["t"])[steps]) == 1
    extents = _extents(rows, np.flatnonzero(np.append(True, ~steps)))
    return bool(is_uneven and is_every_frame and np.median(extents) > FAR)


def _extents(rows: NDArray[Row], starts: Ints) -> Floats:
    """The diagonal of the box around the rows from each start to the next."""
    sides = [
        np.maximum.reduceat(rows[name], starts) - np.minimum.reduceat(rows[name], starts)
        for name in "xy"
    ]
    return np.asarray(np.hypot(*sides))


def _paces(rows: NDArray[Row]) -> Floats:
    """The top speed in each stretch that gets somewhere."""
    breaks = stretches.is_break(rows)
    starts, stretch = np.flatnonzero(np.append(True, breaks)), np.cumsum(np.append(0, breaks))
    extents = _extents(rows, starts)
    period = (rows["t"] - rows["t"][starts][stretch]) // PACE_PERIOD
    kept = np.append(True, breaks | (np.diff(period) != 0)) | np.append(breaks, True)
    rows, stretch = rows[kept], stretch[kept]
    periods = np.diff(rows["t"])
    timed = (np.diff(stretch) == 0) & (periods >= PACE_PERIOD / 2)
    paces = np.zeros(len(starts))
    np.maximum.at(paces, stretch[1:][timed], stretches.step_lengths(rows)[timed] / periods[timed])
    return np.asarray(paces[(paces > 0) & (extents >= TRAVEL)])


def _most_keep_jumping(ids: Ints, jumps: Flags) -> bool:
    """Person by person, since a few who stand for long can have most of a file's steps."""
    steps, jumped = np.bincount(ids), np.bincount(ids, jumps)
    jumpers = np.count_nonzero(jumped >= np.maximum(MIN_EVIDENCE, OFTEN * steps))
    return bool(jumpers >= max(MIN_EVIDENCE, np.count_nonzero(steps >= MIN_EVIDENCE) / 2))


def _is_in_degrees(rows: NDArray[Row], periods: Floats, lengths: Floats) -> bool:
    least, most = DEGREES_PER_SECOND
    on_the_globe = max(abs(rows[name]).max() for name in "xy") <= 360
    return on_the_globe and _plainly((least * periods < lengths) & (lengths < most * periods))


def _plainly(impossible: Flags) -> bool:
    return bool(np.count_nonzero(impossible) >= max(MIN_EVIDENCE, PLAINLY * len(impossible)))
