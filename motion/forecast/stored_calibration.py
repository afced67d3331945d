"""The calibration as tables, by horizon in seconds, so that its knots and windows may change."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.motion.forecast.correction import REGRESSION, TERMS
from trodden.motion.forecast.radius import CALIBRATION, KINDS, WINDOW
from trodden.motion.forecast.scorecard import KNOT_TIMES, KNOTS, SCORE_TALLY
from trodden.motion.forecast.stretches import SCHEDULE
from trodden.motion.forecast.trail import SMOOTHING
from trodden.motion.tables import Sheet, Table, Tables, only

SCORE_SCHEDULE = Table("score_schedule", {"scores": int}, {"wait": int})
SCORES = Table(
    "scores", {"horizon": float}, {"cases": int, "weight": float, "error": float, "within": float}
)
LINE_SCORES = Table("line_scores", {"horizon": float, "smoothing": float}, {"error": float})
_TERM: dict[str, type] = {"horizon": float, "axis": int, "term": int}
CORRECTIONS = Table("corrections", _TERM, {"moment": float, "gain": float})
CORRECTION_GRAM = Table("correction_gram", _TERM | {"other_term": int}, {"product": float})
_KIND: dict[str, type] = {"known": int, "standing": int, "horizon": float}
RADII = Table("radii", _KIND, {"cases": int, "margins": float})
RADIUS_CASES = Table("radius_cases", _KIND | {"number": int}, {"needed": float})

STAYING_PUT = 0.0  # in place of a line's smoothing


class StoredCalibration:
    """The arrays that a `Calibration` works in."""

    def __init__(self, tables: Tables) -> None:
        self.schedule = np.zeros(1, SCHEDULE)
        self.regression = np.zeros(len(KNOTS), REGRESSION)
        self.radius = np.zeros((*KINDS, len(KNOTS)), CALIBRATION)
        self.tally = np.zeros(len(KNOTS), SCORE_TALLY)
        for name, column in SCORE_SCHEDULE.read(tables).items():
            self.schedule[name] = column.max(initial=0)
        for table, arrays in self._labelled():
            table.fill(tables, **arrays)
        self._fill_windows(tables)

    def sheets(self) -> list[Sheet]:
        cases = self.radius["cases"][..., None]
        numbers = cases - 1 - (cases - 1 - np.arange(WINDOW)) % WINDOW
        kinds = _labels(**_kind_axes(), number=np.arange(WINDOW)) | {"number": numbers}
        return [
            SCORE_SCHEDULE.sheet(scores=self.schedule["scores"], wait=self.schedule["wait"]),
            RADIUS_CASES.sheet(numbers >= 0, **kinds, needed=self.radius["needed"]),
            *(table.sheet(**arrays) for table, arrays in self._labelled()),
        ]

    def merge(self, other: "StoredCalibration") -> bool:
        """Take the other's in place of this one, if it rests on more scores.

        Sums would count twice what both have had, and this gives the same in any order.
        """
        if other._experience <= self._experience:
            return False
        for name, array in vars(self).items():
            array[...] = getattr(other, name)
        return True

    @property
    def _experience(self) -> tuple[int, float]:
        return int(self.tally["cases"][0]), float(self.tally["error"][0])

    def _labelled(self) -> list[tuple[Table, dict[str, ArrayLike]]]:
        horizon, tally, regression = KNOT_TIMES.round(6), self.tally, self.regression
        lines = _labels(horizon=horizon, smoothing=np.array([*SMOOTHING, STAYING_PUT]))
        axes = {"horizon": horizon, "axis": np.arange(2), "term": np.arange(TERMS)}
        gram = _labels(**axes, other_term=np.arange(TERMS))
        gains = {"moment": regression["moment"], "gain": regression["gains"]}
        return [
            (SCORES, _labels(horizon=horizon) | {name: tally[name] for name in SCORES.values}),
            (LINE_SCORES, lines | {"error": tally["line_errors"]}),
            (CORRECTIONS, _labels(**axes) | gains),
            (CORRECTION_GRAM, gram | {"product": regression["gram"]}),
            (RADII, _labels(**_kind_axes()) | {name: self.radius[name] for name in RADII.values}),
        ]

    def _fill_windows(self, tables: Tables) -> None:
        """A window that has been widened repeats the cases that were kept."""
        stored, horizons = RADIUS_CASES.read(tables), np.unique(RADII.read(tables)["horizon"])
        for known, standing, knot in np.argwhere(self.radius["cases"]).tolist():
            horizon = horizons[abs(horizons - KNOT_TIMES[knot]).argmin()]
            kind = (stored["known"] == known) & (stored["standing"] == standing)
            latest = only(stored, kind & (stored["horizon"] == horizon))["needed"][::-1]
            row = self.radius[known, standing, knot]
            ages = np.arange(min(row["cases"], WINDOW))
            row["needed"][(row["cases"] - 1 - ages) % WINDOW] = np.resize(latest, len(ages))


def _kind_axes() -> dict[str, NDArray[np.number]]:
    return {"known": np.arange(2), "standing": np.arange(2), "horizon": KNOT_TIMES.round(6)}


def _labels(**axes: NDArray[np.number]) -> dict[str, ArrayLike]:
    return dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij", sparse=True), strict=True))
