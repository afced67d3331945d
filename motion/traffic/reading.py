"""The figures of some cells, for any part of the week, from what the grids hold of them."""

import math
from functools import cached_property

import numpy as np

from trodden.motion.records import Floats
from trodden.motion.traffic.flows import AMPLE_WATCHING, Flows
from trodden.motion.traffic.grid import Held
from trodden.motion.traffic.hours import BINS, DAY_BINS, DAYS, HOUR, HOURS, WEEK, When
from trodden.motion.traffic.tallies import (
    PASSES,
    TALLY,
    people_by_day,
    seconds_by_day,
    unfaded,
    watching_by_day,
)
from trodden.motion.traffic.weekly import day_factors, usual_hours


class Reading:
    def __init__(self, count: int, held: list[Held]) -> None:
        self._count, self._held = count, held
        self._seconds, self._by_hour = np.zeros(count), np.zeros((count, BINS))
        self._tallies = np.zeros((count, BINS, TALLY))
        for watched, watched_cells, passed, passed_cells in held:
            self._seconds[watched_cells] += watched["seconds"]
            self._by_hour[watched_cells] += watched["by_hour"]
            self._tallies[passed_cells, passed["hour"]] += passed["tally"]
        in_all = self._by_hour.sum(axis=1)
        self._all_day = self._tallies.sum(axis=1) / np.where(in_all > 0, in_all, math.nan)[:, None]
        self._unfading = self._seconds / np.where(in_all > 0, in_all, 1)

    def flows(self, when: When, discount: bool = False) -> Flows:
        """A day changes how many come. Which way they go is that of the hour, over all days."""
        hour = when.hour
        seconds, rates = self._seconds, self._all_day
        if hour is not None:
            seconds, rates = self._by_hour[:, hour] * self._unfading, self._hourly([hour])[:, 0]
        if when.day is not None:
            seconds, factors = self._of_day(DAYS.index(when.day), hour)
            rates = rates * factors[:, None]
        if discount:
            rates = rates * np.minimum(self._seconds / AMPLE_WATCHING, 1)[:, None]
        return Flows(seconds, rates)

    def week(self) -> tuple[Floats, Floats]:
        """The people per hour and the seconds watched, as (cell, day, hour)."""
        rates = self._hourly(slice(HOURS))[:, None, :, PASSES] * self._factors
        return HOUR * rates, self._watched[:, :WEEK, :HOURS]

    def hourly_flows(self) -> Flows:
        """With a row for each hour of each cell."""
        seconds = self._by_hour[:, :HOURS] * self._unfading[:, None]
        return Flows(seconds.ravel(), self._hourly(slice(HOURS)).reshape(-1, TALLY))

    def _hourly(self, hours: list[int] | slice) -> Floats:
        """As (cell, hour, tally). An hour leans on the whole day as far as it lacks watching."""
        tallies = self._tallies[:, hours] + AMPLE_WATCHING * self._all_day[:, None]
        return np.asarray(tallies / (self._by_hour[:, hours, None] + AMPLE_WATCHING))

    def _of_day(self, day: int, hour: int | None) -> tuple[Floats, Floats]:
        """The seconds watched, and the day's rate over that of all days."""
        if hour is not None:
            return self._watched[:, day, hour], self._factors[:, day, hour]
        hourly = np.nan_to_num(self._hourly(slice(HOURS))[..., PASSES])
        own = (usual_hours(self._watching, day) * self._factors[:, day] * hourly).sum(axis=1)
        usual = (usual_hours(self._watching, None) * hourly).sum(axis=1)
        factors = np.divide(own, usual, out=np.ones(self._count), where=usual > 0)
        return self._watched[:, day].sum(axis=1), factors

    @cached_property
    def _watching(self) -> Floats:
        """Faded seconds, as (cell, day, hour)."""
        watching = np.zeros((self._count, BINS, DAY_BINS))
        for watched, cells, _, _ in self._held:
            watching[cells] += watching_by_day(watched)
        return watching.swapaxes(1, 2)

    @cached_property
    def _watched(self) -> Floats:
        """Likewise, but not faded."""
        seconds = np.zeros((self._count, DAY_BINS))
        for watched, cells, _, _ in self._held:
            seconds[cells] += seconds_by_day(watched)
        return unfaded(self._watching.swapaxes(1, 2), seconds).swapaxes(1, 2)

    @cached_property
    def _factors(self) -> Floats:
        people = np.zeros((self._count, BINS, DAY_BINS))
        for _, _, passed, cells in self._held:
            people[cells, passed["hour"]] += people_by_day(passed)
        return day_factors(people.swapaxes(1, 2), self._watching)
