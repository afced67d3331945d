"""Tells from how people move that a table is not in seconds and metres."""

import numpy as np
from numpy.typing import NDArray

from trodden.drivers.track_files import stretches
from trodden.drivers.track_files.columns import TableOptions, TableRow
from trodden.motion.patterns.sampling import LONGEST_GAP
from trodden.motion.records import Flags, Floats, Ints, Points
from trodden.motion.traffic.hours import EARLIEST_DATE

PLAINLY = 0.75  # the share of impossible steps at which the units must be wrong
OFTEN = 1 / 3  # of one person's steps
MIN_EVIDENCE = 3  # impossible steps, or people
TRAVEL = 2.0  # m; whoever stays within this may be standing, and shows nothing
PACE_PERIOD = 3.0  # s over which a speed is measured, so that noise does not count
SLOWEST, WALKING, FASTEST = 0.3, 2.5, 8.0  # m/s that the median person reaches
FOOT = 0.3048  # m
PERSISTENT = 0.5  # the correlation of successive seconds' steps that noise does not give
LEAST_STRIDES = 4  # of a second each, that can show it
FAR = 100.0  # m; few real walks are longer, but most that are measured in pixels seem so
DEGREES_PER_SECOND = (1e-6, 2e-4)  # of someone who walks
REMEDY = "give seconds and metres, or multiply into them with --t-scale and --xy-scale"


def unit_fault(rows: NDArray[TableRow], options: TableOptions) -> str | None:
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


def learning_fault(rows: NDArray[TableRow], options: TableOptions) -> str | None:
    """Likewise, of rows that can be forecast from, but would make a wrong model."""
    paces = _paces(rows)
    if len(paces) >= MIN_EVIDENCE:
        pace = np.median(paces).round(2)
        if pace > WALKING and options.xy_scale is None:
            return (
                f"people typically reach {pace:.2g} m/s, too fast for a walk, as if in feet; give "
                f"--xy-scale {FOOT} if they are, or --xy-scale 1 if these are runners"
            )
        for name in "xy":
            if not rows[name].any():
                return f"{name} is always 0, as if it were the height; choose it with --columns"
    if creeping := _creeping(rows, 1 if options.xy_scale else MIN_EVIDENCE):
        cause = f"people keep their course, but at only {creeping:.2g} m/s, as if"
        if options.xy_scale and options.xy_scale < 1:
            return f"{cause} --xy-scale {options.xy_scale:g} were too small; metres need none"
        return f"{cause} in larger units than metres; {REMEDY}"
    return None


def _pace_fault(rows: NDArray[TableRow], paces: Floats, options: TableOptions) -> str | None:
    pace, t = np.median(paces).round(2), rows["t"]
    cause = f"people do not walk at a person's speed, but typically reach {pace:.2g} m/s"
    if not SLOWEST <= pace <= FASTEST:
        return f"{cause}, as if in frames or pixels; {REMEDY}"
    may_be_frames = options.t_scale is None and t.max() < EARLIEST_DATE and not (t % 1).any()
    if may_be_frames and pace > WALKING:
        return f"{cause}, as if in frames and pixels; {REMEDY} (--t-scale 1 if they do run)"
    if may_be_frames and _is_in_pixels(rows):
        return (
            f"people typically keep up a person's speed for over {FAR:g} m, in whole or half "
            f"units, as if in frames and pixels; {REMEDY} (--t-scale 1 if they are)"
        )
    return None


def _is_in_pixels(rows: NDArray[TableRow]) -> bool:
    """A pixel or two a frame passes for a walk, but for its rounding and its length."""
    if (rows["x"] % 0.5).any() or (rows["y"] % 0.5).any():
        return False
    steps = stretches.same_id(rows)
    is_uneven = len(np.unique(stretches.step_lengths(rows)[steps])) > 2  # unlike a drawn path
    is_every_frame = np.median(np.diff(rows["t"])[steps]) == 1
    extents = _extents(rows, np.flatnonzero(np.append(True, ~steps)))
    return bool(is_uneven and is_every_frame and np.median(extents) > FAR)


def _extents(rows: NDArray[TableRow], starts: Ints) -> Floats:
    """The diagonal of the box around the rows from each start to the next."""
    sides = [
        np.maximum.reduceat(rows[name], starts) - np.minimum.reduceat(rows[name], starts)
        for name in "xy"
    ]
    return np.asarray(np.hypot(*sides))


def _strides(rows: NDArray[TableRow], period: float) -> tuple[Ints, Points, Floats]:
    """Each stretch's velocities over about that period, with its number; and each one's extent."""
    breaks = stretches.is_break(rows)
    starts, stretch = np.flatnonzero(np.append(True, breaks)), np.cumsum(np.append(0, breaks))
    extents = _extents(rows, starts)
    count = (rows["t"] - rows["t"][starts][stretch]) // period
    kept = np.append(True, breaks | (np.diff(count) != 0)) | np.append(breaks, True)
    rows, stretch = rows[kept], stretch[kept]
    periods, steps = np.diff(rows["t"]), np.diff(rows["x"] + 1j * rows["y"])
    timed = (np.diff(stretch) == 0) & (periods >= period / 2)
    return stretch[1:][timed], steps[timed] / periods[timed], extents


def _paces(rows: NDArray[TableRow]) -> Floats:
    """The top speed in each stretch that gets somewhere."""
    stretch, velocities, extents = _strides(rows, PACE_PERIOD)
    paces = np.zeros(len(extents))
    np.maximum.at(paces, stretch, abs(velocities))
    return np.asarray(paces[(paces > 0) & (extents >= TRAVEL)])


def _creeping(rows: NDArray[TableRow], fewest: int) -> float:
    """The median speed, if most keep a course as walkers do, yet hardly any at that pace; or 0."""
    stretch, velocities, _ = _strides(rows, 1.0)
    strides, power = np.bincount(stretch), np.bincount(stretch, abs(velocities) ** 2)
    alike = (velocities[1:] * velocities[:-1].conj()).real * (np.diff(stretch) == 0)
    moves = (strides >= LEAST_STRIDES) & (power > 0)
    walks = moves & (np.bincount(stretch[1:], alike, len(power)) > PERSISTENT * power)
    if walks.sum() < max(fewest, moves.sum() / 2):
        return 0.0
    median, top = np.quantile(np.sqrt(power[walks] / strides[walks]), [0.5, 0.95])
    return float(median) if round(top, 2) < SLOWEST else 0.0


def _most_keep_jumping(ids: Ints, jumps: Flags) -> bool:
    """Person by person, since a few who stand for long can have most of a file's steps."""
    steps, jumped = np.bincount(ids), np.bincount(ids, jumps)
    jumpers = np.count_nonzero(jumped >= np.maximum(MIN_EVIDENCE, OFTEN * steps))
    return bool(jumpers >= max(MIN_EVIDENCE, np.count_nonzero(steps >= MIN_EVIDENCE) / 2))


def _is_in_degrees(rows: NDArray[TableRow], periods: Floats, lengths: Floats) -> bool:
    least, most = DEGREES_PER_SECOND
    on_the_globe = max(abs(rows[name]).max() for name in "xy") <= 360
    return on_the_globe and _plainly((least * periods < lengths) & (lengths < most * periods))


def _plainly(impossible: Flags) -> bool:
    return bool(np.count_nonzero(impossible) >= max(MIN_EVIDENCE, PLAINLY * len(impossible)))
