"""Old traffic gives way to new as a cell is watched, and only then."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.motion.records import Floats, Points
from trodden.motion.tables import find
from trodden.motion.traffic.hours import DAY
from trodden.motion.traffic.tallies import PASSED, WATCHED, Tallies, Watched, keys_of

# Of watching. So a week halves a closed corridor's figure, and a weekend takes a fifth off.
HALF_LIFE = 6 * DAY
INSTANT = 1e-3  # s


def left_after(seconds: ArrayLike) -> Floats:
    return np.asarray(np.exp2(np.divide(seconds, -HALF_LIFE)))


def combined(parts: Sequence[Tallies], meanwhile: Sequence[NDArray[Watched]] = ()) -> Tallies:
    """The sum of several origins' tallies, each faded by what the others have watched since.

    What was watched `meanwhile` fades them too, but is not added.
    """
    witnesses = [*(part.watched for part in parts), *filter(len, meanwhile)]
    if len(witnesses) < 2 or not parts:
        return parts[0] if parts else Tallies()
    cells = _union([part.watched["cell"] for part in parts])
    keys = _union([keys_of(part.passed) for part in parts])
    watched, passed = np.zeros(len(cells), WATCHED), np.zeros(len(keys), PASSED)
    watched["cell"], watched["first"], watched["last"] = cells, np.inf, -np.inf
    for part, weights in zip(parts, _weights(parts, witnesses, cells), strict=True):
        rows = cells.searchsorted(part.watched["cell"])
        watched["seconds"][rows] += part.watched["seconds"]
        watched["by_hour"][rows] += weights[:, None] * part.watched["by_hour"]
        watched["first"][rows] = np.minimum(watched["first"][rows], part.watched["first"])
        watched["last"][rows] = np.maximum(watched["last"][rows], part.watched["last"])
        rows = keys.searchsorted(keys_of(part.passed))
        passed["cell"][rows], passed["hour"][rows] = part.passed["cell"], part.passed["hour"]
        passed["tally"][rows] += weights[part.watched_rows, None] * part.passed["tally"]
    return Tallies(watched, passed)


def _weights(
    parts: Sequence[Tallies], witnesses: Sequence[NDArray[Watched]], cells: Points
) -> list[Floats]:
    """Each witness is taken to have watched a cell evenly, from its first sight to its last."""
    owners = cells.searchsorted(np.concatenate([part.watched["cell"] for part in parts]))
    ends = np.concatenate([part.watched["last"] for part in parts])
    since, elapsed = np.zeros((2, len(ends)))
    for witness in witnesses:
        rows, found = find(cells, witness["cell"])
        seconds, span, last = np.full((3, len(cells)), [[0.0], [1.0], [-np.inf]])
        seconds[rows[found]], last[rows[found]] = witness["seconds"][found], witness["last"][found]
        span[rows[found]] = np.maximum(witness["last"] - witness["first"], INSTANT)[found]
        later = np.maximum(last[owners] - ends, 0)
        since += seconds[owners] * np.minimum(later / span[owners], 1)
        elapsed = np.maximum(elapsed, later)
    # However many robots watch together, a weekend is only two days.
    weights = left_after(np.minimum(since, elapsed))
    return np.split(weights, np.cumsum([len(part.watched) for part in parts])[:-1])


def _union(sorted_runs: list[Points]) -> Points:
    keys = np.sort(np.concatenate(sorted_runs), stable=True)
    return np.asarray(keys[np.diff(keys, prepend=np.nan) != 0])
