"""Evidence from absence: floor on which somebody was expected, and that is plainly empty."""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints, Rows
from trodden.motion.tracking.sweep import Flags, Sweep

RADIUS = 0.35  # m about a place, which must be clear
WIDEST_SPACING = 0.12  # m between beams, or legs could slip between them


def vacancies(sweep: Sweep, tracks: Rows, estimates: Rows, chosen: Ints) -> Flags:
    """Whether an unseen track is not where it should be, or a seen one has left where it began."""
    vacant = np.empty(len(chosen), bool)
    beams = sweep.ranges, sweep.place.position, sweep.facing, sweep.step
    _check(tracks, estimates, chosen, *beams, vacant)
    return vacant


@kernel
def _is_vacant(seen: complex, ranges: Floats, step: float) -> bool:
    distance, beam = abs(seen), math.atan2(seen.imag, seen.real) / step + len(ranges) / 2
    low, high = beam - RADIUS / (distance * step), beam + RADIUS / (distance * step)
    if not (distance * step < WIDEST_SPACING and low >= 0 and high < len(ranges)):
        return False
    vacant = True
    for i in range(int(low), int(high) + 1):
        vacant &= distance + RADIUS < ranges[i] < math.inf
    return vacant


@kernel
def _check(
    tracks: Rows,
    estimates: Rows,
    chosen: Ints,
    ranges: Floats,
    scanner: complex,
    facing: complex,
    step: float,
    vacant: Flags,
) -> None:
    for i in range(len(chosen)):
        mean = estimates[i]["predicted_mean"]
        place = complex(mean[0], mean[1]) if chosen[i] < 0 else tracks[i]["origin"]
        matters = tracks[i]["confirmed"] == (chosen[i] < 0)
        vacant[i] = matters and _is_vacant((place - scanner) * facing.conjugate(), ranges, step)
