"""Cuts ROW rows, sorted by id and time, into stretches that one person walked without a break.

A step is the way from one row to the next, so there is one fewer than there are rows.
"""

import numpy as np
from numpy.typing import NDArray

from trodden.drivers.track_files.columns import TableRow
from trodden.motion.patterns.sampling import LONGEST_GAP, STAMP_TOLERANCE
from trodden.motion.records import Flags, Floats, Ints

MAX_SPEED = 6.0  # m/s; a fast run
MAX_NOISE = 1.0  # m that a position may be out, on top of that


def one_row_per_moment(rows: NDArray[TableRow]) -> NDArray[TableRow]:
    """Sort by id and time. Sightings at one moment that agree to within noise become their mean."""
    if not len(rows):
        return rows
    rows = rows[np.lexsort((rows["y"], rows["x"], ~rows["seen"], rows["t"], rows["id"]))]
    adds_nothing = (step_lengths(rows) == 0) | ~rows["seen"][1:]
    rows = rows[np.append(True, ~(_same_moment(rows) & adds_nothing))]
    starts = np.flatnonzero(np.append(True, ~_same_moment(rows) | is_jump(rows)))
    merged: NDArray[TableRow] = rows[starts]
    counts = np.diff(starts, append=len(rows))
    for name in "xy":
        merged[name] = np.add.reduceat(rows[name], starts) / counts
    return merged


def same_id(rows: NDArray[TableRow]) -> Flags:
    return np.asarray(np.diff(rows["id"]) == 0)


def step_lengths(rows: NDArray[TableRow]) -> Floats:
    return np.asarray(np.hypot(np.diff(rows["x"]), np.diff(rows["y"])))


def is_jump(rows: NDArray[TableRow]) -> Flags:
    return np.asarray(step_lengths(rows) > MAX_NOISE + MAX_SPEED * np.diff(rows["t"]))


def is_gap(rows: NDArray[TableRow]) -> Flags:
    return np.asarray(np.diff(rows["t"]) > LONGEST_GAP + STAMP_TOLERANCE)


def is_break(rows: NDArray[TableRow]) -> Flags:
    return np.asarray(~same_id(rows) | is_jump(rows) | is_gap(rows))


def stretch_ids(rows: NDArray[TableRow], breaks: Flags) -> Ints:
    """Number stretches by their ends, so that neither ids nor row order can affect a model."""
    first, last = rows[np.append(True, breaks)], rows[np.append(breaks, True)]
    order = np.lexsort([ends[name] for ends in (last, first) for name in "yxt"])
    return np.asarray(np.argsort(order)[np.cumsum(np.append(0, breaks))] + 1)


def _same_moment(rows: NDArray[TableRow]) -> Flags:
    return np.asarray(same_id(rows) & (np.diff(rows["t"]) == 0))
