"""Filtering for track files, where each id is one unbroken walk."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import (
    ESTIMATE,
    POSITION,
    Estimate,
    Flags,
    Ints,
    Position,
    Record,
    layout,
)
from trodden.motion.tracking import imm
from trodden.motion.tracking.imm import Measurement

POSITION_SIGMA = 0.08  # m
LOOK_AHEAD = 0.39  # s of hindsight that give a walk its first velocity
FIRST_VELOCITY_SIGMA = 0.4  # m/s


class Followed(Record):  # type: ignore[misc]
    """Someone whose walk has not ended."""


FOLLOWED = layout(Followed, [("name", "<i8"), ("id", "<i8"), ("t", "<f8")])


class KnownTracks:
    """Turns batches of POSITION rows into ESTIMATE rows, under ids drawn from `ids`."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._people = np.zeros(0, FOLLOWED)  # in order of the file's own `name` for each
        self._filters = np.zeros(0, imm.FILTER)
        self._waiting = np.zeros(0, POSITION)  # walks too young to have a velocity

    def follow(self, batch: NDArray[Position]) -> tuple[NDArray[Estimate], Ints]:
        """The estimates in time order, and the ids that have ended."""
        rows = np.concatenate([self._waiting, batch], dtype=POSITION)
        arrival = np.argsort(rows["id"], kind="stable")
        rows = rows[arrival]
        slots = self._admit(rows["id"], arrival)
        measurements = self._measurements(rows, slots)
        ready = _guess_first_velocities(measurements, rows)
        self._waiting = rows[~ready][np.argsort(arrival[~ready])]
        rows, measurements, slots = rows[ready], measurements[ready], slots[ready]
        self._people["t"][slots] = rows["t"]

        order = np.lexsort((self._people["id"][slots], rows["t"]))
        estimates = self._filter(rows[order], measurements[order])
        return estimates, self._release(slots[rows["last"]])

    def finish(self) -> tuple[NDArray[Estimate], Ints]:
        """End everyone."""
        self._waiting["last"] = True
        estimates, ended = self.follow(np.zeros(0, POSITION))
        return estimates, np.append(ended, self._release(np.arange(len(self._people))))

    def _admit(self, names: Ints, arrival: Ints) -> Ints:
        """Give newcomers a filter, and ids in order of arrival. Returns each row's filter."""
        unique, first = np.unique(names, return_index=True)
        new = ~np.isin(unique, self._people["name"])
        people = np.zeros(new.sum(), FOLLOWED)
        people["name"], people["t"] = unique[new], -np.inf
        people["id"][np.argsort(arrival[first[new]])] = np.fromiter(self._ids, int, len(people))
        places = np.searchsorted(self._people["name"], people["name"])
        self._people = np.insert(self._people, places, people)
        self._filters = np.insert(self._filters, places, np.zeros(1, imm.FILTER))
        return np.searchsorted(self._people["name"], names)

    def _measurements(self, rows: NDArray[Position], slots: Ints) -> NDArray[Measurement]:
        opens = np.diff(slots, prepend=-1) != 0
        dt = rows["t"] - np.where(opens, self._people["t"][slots], np.roll(rows["t"], 1))
        measurements = np.zeros(len(rows), imm.MEASUREMENT)
        measurements["filter"], measurements["dt"], measurements["variance"] = (
            slots,
            dt,
            POSITION_SIGMA**2,
        )
        measurements["z"] = np.column_stack([rows["x"], rows["y"]])
        measurements["first"] = np.isinf(dt)
        measurements["velocity_variance"] = FIRST_VELOCITY_SIGMA**2
        return measurements

    def _filter(
        self, rows: NDArray[Position], measurements: NDArray[Measurement]
    ) -> NDArray[Estimate]:
        estimates = np.zeros(len(rows), ESTIMATE)
        imm.step(self._filters, measurements, estimates, True, True)
        estimates["t"], estimates["id"] = rows["t"], self._people["id"][measurements["filter"]]
        estimates["position"], estimates["linked"] = measurements["z"], ~measurements["first"]
        estimates["seen"], estimates["confidence"] = True, 1.0
        return estimates

    def _release(self, slots: Ints) -> Ints:
        ended = np.unique(self._people["id"][slots])
        self._people = np.delete(self._people, slots)
        self._filters = np.delete(self._filters, slots)
        return ended


def _guess_first_velocities(measurements: NDArray[Measurement], rows: NDArray[Position]) -> Flags:
    """Look a little ahead in each new walk. Returns which rows need not wait for more."""
    t, slots, z = rows["t"], measurements["filter"], measurements["z"]
    ready = np.ones(len(rows), bool)
    stops = np.flatnonzero(
        np.append(measurements["first"] | (np.diff(slots, prepend=-1) != 0), True)
    )
    for start in np.flatnonzero(measurements["first"]):
        stop = stops[np.searchsorted(stops, start, "right")]
        ahead = min(start + np.searchsorted(t[start:stop], t[start] + LOOK_AHEAD), stop - 1)
        span = t[ahead] - t[start]
        goes_on = not rows["last"][stop - 1] and (stop == len(rows) or slots[stop] != slots[start])
        if span < LOOK_AHEAD and goes_on:
            ready[start:stop] = False
        elif span > 0:
            measurements["velocity"][start] = (z[ahead] - z[start]) / max(span, LOOK_AHEAD)
    return ready
