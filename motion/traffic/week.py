"""How many people pass through a place in each hour of the week."""

from typing import NamedTuple

import numpy as np

from trodden.motion.records import Floats, Points
from trodden.motion.traffic.flows import COMPASS
from trodden.motion.traffic.hours import ANY_TIME, HOURS, WEEK
from trodden.motion.traffic.tallies import PASSES
from trodden.motion.traffic.traffic import Traffic

ALONG_AXES = abs(np.column_stack([COMPASS.real, COMPASS.imag]))  # (direction, x or y)
EMPTY_CELL = 1e-9  # people per hour; what ground where nobody walks weighs in the time watched


class Week(NamedTuple):
    """As (day, hour), from midnight on Monday."""

    people_per_hour: Floats  # NaN where that hour was never watched
    watched_s: Floats  # the cells' mean, each weighted by its traffic


def week_of(traffic: Traffic, cells: Points) -> Week:
    """Of watched cells: those who cross the busiest column or row of them, or the busiest cell.

    So a corridor has one figure, however much of its length and of the ground beside it is taken.
    """
    lines = [np.unique(axis, return_inverse=True) for axis in (cells.real, cells.imag)]
    crossing = [np.zeros((len(places), WEEK, HOURS)) for places, _ in lines]
    busiest, watched = np.zeros((2, WEEK, HOURS))
    done, weight = 0, 0.0
    for reading in traffic.readings(cells):
        rates, seconds = map(np.nan_to_num, reading.week())
        flows, some = reading.hourly_flows(), slice(done, done + len(rates))
        # A metre walked along x is one crossing of a column, but nobody counts twice in a cell.
        metres = flows.walking @ ALONG_AXES * flows.speed[:, None]
        shares = np.minimum(np.nan_to_num(metres / np.maximum(flows.rates[:, [PASSES]], 1e-300)), 1)
        for sums, (_, numbers), share in zip(crossing, lines, shares.T, strict=True):
            np.add.at(sums, numbers[some], rates * share.reshape(-1, 1, HOURS))
        busiest = np.maximum(busiest, rates.max(axis=0, initial=0))
        weights = np.nan_to_num(reading.flows(ANY_TIME).people_per_hour)
        watched += np.tensordot(weights + EMPTY_CELL, seconds, 1)
        done, weight = some.stop, weight + (weights + EMPTY_CELL).sum()
    people = np.concatenate([busiest[None], *crossing]).max(axis=0)
    watched = np.round(watched / max(weight, EMPTY_CELL), 2)
    return Week(np.where(watched > 0, people, np.nan), watched)
