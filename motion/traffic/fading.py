"""Old traffic gives way to new as a cell is watched, and only then."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.motion.records import Floats, Ints, Points
from trodden.motion.tables import find
from trodden.motion.traffic.day_shares import divided, shares_of
from trodden.motion.traffic.hours import BINS, DAY
from trodden.motion.traffic.tallies import (
    PASSED,
    WATCHED,
    Tallies,
    Watched,
    keys_of,
    people_by_day,
    seconds_by_day,
)

# Of watching. So a week halves a closed corridor's figure, and a weekend takes a fifth off.
HALF_LIFE = 6 * DAY
INSTANT = 1e-3  # s


def decay(seconds: ArrayLike) -> Floats:
    return np.asarray(np.exp2(np.divide(seconds, -HALF_LIFE)))


def combined(parts: Sequence[Tallies], meanwhile: Sequence[NDArray[Watched]] = ()) -> Tallies:
    """The sum of several origins' tallies, each faded by what the others have watched since.

    What was watched `meanwhile` fades them too, but is not added.
    """
    observers = [*(part.watched for part in parts), *filter(len, meanwhile)]
    if len(observers) < 2 or not parts:
        return parts[0] if parts else Tallies()
    cells = union([part.watched["cell"] for part in parts])
    keys = union([keys_of(part.passed) for part in parts])
    watched, passed = np.zeros(len(cells), WATCHED), np.zeros(len(keys), PASSED)
    watched["cell"], watched["first"], watched["last"] = cells, np.inf, -np.inf
    seconds, people = np.zeros(watched["days"].shape), np.zeros(passed["days"].shape)
    watchers: list[list[tuple[NDArray[Watched], Ints, Floats]]] = [[] for _ in range(BINS)]
    for part, weights in zip(parts, _weights(parts, observers, cells), strict=True):
        rows = cells.searchsorted(part.watched["cell"])
        watched["seconds"][rows] += part.watched["seconds"]
        watched["by_hour"][rows] += weights[:, None] * part.watched["by_hour"]
        seconds[rows] += seconds_by_day(part.watched)
        for hour in np.flatnonzero(part.watched["by_hour"].any(axis=0)).tolist():
            watchers[hour].append((part.watched, rows, weights))
        watched["first"][rows] = np.minimum(watched["first"][rows], part.watched["first"])
        watched["last"][rows] = np.maximum(watched["last"][rows], part.watched["last"])
        rows = keys.searchsorted(keys_of(part.passed))
        passed["cell"][rows], passed["hour"][rows] = part.passed["cell"], part.passed["hour"]
        passed["tally"][rows] += weights[part.watched_rows, None] * part.passed["tally"]
        people[rows] += weights[part.watched_rows, None] * people_by_day(part.passed)
    watched["days"], passed["days"] = shares_of(seconds), shares_of(people)
    for hour in filter(watchers.__getitem__, range(BINS)):  # all at once, 5 kB a cell would be held
        watching = np.zeros(seconds.shape)
        for own, rows, weights in watchers[hour]:
            watching[rows] += divided(weights * own["by_hour"][:, hour], own["hour_days"][:, hour])
        watched["hour_days"][:, hour] = shares_of(watching)
    return Tallies(watched, passed)


def _weights(
    parts: Sequence[Tallies], observers: Sequence[NDArray[Watched]], cells: Points
) -> list[Floats]:
    """Each observer is taken to have watched a cell evenly, from its first sight to its last."""
    owners = cells.searchsorted(np.concatenate([part.watched["cell"] for part in parts]))
    ends = np.concatenate([part.watched["last"] for part in parts])
    starts = np.concatenate([part.watched["first"] for part in parts])
    recent = np.clip(ends - starts, DAY, 2 * HALF_LIFE)  # shorter watches simply add up
    since, elapsed, concurrent = np.zeros((3, len(ends)))
    for observer in observers:
        rows, found = find(cells, observer["cell"])
        seconds, first, last = np.zeros((3, len(cells)))
        for column, name in ((seconds, "seconds"), (first, "first"), (last, "last")):
            column[rows[found]] = observer[name][found]
        seconds, first, last = seconds[owners], first[owners], last[owners]
        duty_cycle = seconds / np.maximum(last - first, INSTANT)
        since += duty_cycle * np.maximum(last - np.maximum(first, ends), 0)
        elapsed = np.maximum(elapsed, last - ends)
        overlap = np.minimum(last, ends) - np.maximum(first, ends - recent)
        concurrent += duty_cycle * np.maximum(overlap, 0)
    # However many robots watch together, a weekend is only two days.
    weights = decay(np.minimum(since, elapsed)) / np.maximum(concurrent / recent, 1)
    return np.split(weights, np.cumsum([len(part.watched) for part in parts])[:-1])


def union(sorted_runs: list[Points]) -> Points:
    keys = np.sort(np.concatenate(sorted_runs), stable=True)
    return np.asarray(keys[np.diff(keys, prepend=np.nan) != 0])
