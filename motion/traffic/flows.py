"""What the tallies say about some cells, for each second that they were watched."""

import math
from typing import NamedTuple

import numpy as np

from trodden.motion.records import Floats, Points
from trodden.motion.traffic.hours import HOUR
from trodden.motion.traffic.tallies import AT_REST, DIRECTIONS, METRES, PASSES

COMPASS: Points = np.exp(1j * math.tau * np.arange(DIRECTIONS) / DIRECTIONS)
FIGURES = ("people_per_hour", "watched_s", "heading", "one_way", "speed", "density")
BUSY_QUANTILE = 0.95
AMPLE_WATCHING = 300.0  # s; also what the all-day figure is worth, in any one hour


class Flows(NamedTuple):
    """A figure is NaN in a cell that was never watched, or where nobody walked to give it."""

    watched_s: Floats
    rates: Floats  # (cell, tally)

    @property
    def people_per_hour(self) -> Floats:
        return self.rates[:, PASSES] * HOUR

    @property
    def walking(self) -> Floats:
        """People to the square metre, as (cell, direction)."""
        return self.rates[:, :DIRECTIONS]

    @property
    def standing(self) -> Floats:
        return self.rates[:, AT_REST]

    @property
    def density(self) -> Floats:
        return np.asarray(self.walking.sum(axis=1) + self.standing)

    @property
    def speed(self) -> Floats:
        return np.asarray(self.rates[:, METRES] * self._per_walker)

    @property
    def drift(self) -> Points:
        """The mean of the walkers' directions, each of length 1."""
        return np.asarray(self.walking @ COMPASS * self._per_walker)

    @property
    def one_way(self) -> Floats:
        return np.minimum(abs(self.drift), 1)

    @property
    def heading(self) -> Floats:
        """The commonest way, and not the mean, which in a two-way corridor points anywhere."""
        commonest = COMPASS[self.walking.argmax(axis=1)]
        alike = abs(COMPASS - commonest[:, None]) < 1  # it and its two neighbours
        return np.asarray(np.angle((self.walking * alike) @ COMPASS * self._per_walker))

    @property
    def _per_walker(self) -> Floats:
        walkers = self.walking.sum(axis=1)
        return np.asarray(1 / np.where(walkers > 0, walkers, math.nan))


def busy_rate(flows: Flows) -> float:
    """The people per hour at the top of a scale. A few glimpsed or freak cells do not set it."""
    walked = flows.people_per_hour > 0
    if not walked.any():
        return 1.0
    rates, weights = flows.people_per_hour[walked], flows.watched_s[walked]
    weights = np.clip(weights, 1, AMPLE_WATCHING)
    return float(np.quantile(rates, BUSY_QUANTILE, weights=weights, method="inverted_cdf"))
