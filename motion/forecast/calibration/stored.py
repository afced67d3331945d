"""The calibration as tables, by horizon in seconds, so that its knots may change."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.motion.forecast.calibration.calibrator import COVERAGE_RIDGE, Calibrator
from trodden.motion.forecast.calibration.regression import Regression
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES
from trodden.motion.forecast.calibration.shape import TRAITS
from trodden.motion.forecast.stretches import SCHEDULE
from trodden.motion.patterns.trail import SMOOTHING
from trodden.motion.tables import Sheet, Table, Tables

HORIZONS = KNOT_TIMES.round(6)
STAYING_PUT = 0.0  # in place of a line's smoothing

SCORE_SCHEDULE = Table("score_schedule", {"scores": int}, {"wait": int})
SCORES = Table(
    "scores", {"horizon": float}, {"cases": int, "weight": float, "error": float, "within": float}
)
LINE_SCORES = Table("line_scores", {"horizon": float, "smoothing": float}, {"error": float})
_TERM: dict[str, type] = {"horizon": float, "axis": int, "term": int}
CORRECTIONS = Table("corrections", _TERM, {"moment": float, "gain": float})
CORRECTION_GRAM = Table("correction_gram", _TERM | {"other_term": int}, {"product": float})


def _fit_table(name: str, traits: int) -> Table:
    """The products are columns, since every score changes them all, and a save writes rows."""
    key: dict[str, type] = {"known": int, "horizon": float, "output": int, "trait": int}
    products: dict[str, type] = {f"product_{trait}": float for trait in range(traits)}
    return Table(name, key, {"moment": float, "gain": float} | products)


SHAPES, COVERAGES = _fit_table("shapes", TRAITS), _fit_table("coverages", len(COVERAGE_RIDGE))
SHAPE_CASES = Table("shape_cases", {"known": int, "horizon": float}, {"cases": int})


class StoredCalibration:
    """Fills a `Calibrator`, and keeps views of the arrays that it works in."""

    def __init__(self, tables: Tables, calibration: Calibrator) -> None:
        self.schedule, self._calibration = np.zeros(1, SCHEDULE), calibration
        for name, column in SCORE_SCHEDULE.read(tables).items():
            self.schedule[name] = column.max(initial=0)
        self._labelled = list(_labelled(calibration))
        for table, arrays in self._labelled:
            table.fill(tables, **arrays)

    def sheets(self) -> list[Sheet]:
        schedule = SCORE_SCHEDULE.sheet(scores=self.schedule["scores"], wait=self.schedule["wait"])
        sheets = [table.sheet(**arrays) for table, arrays in self._labelled]
        return [schedule, *(sheet._replace(part=part) for part, sheet in enumerate(sheets))]

    def merge(self, other: "StoredCalibration") -> bool:
        """Take the other's in place of this one, if it rests on more scores.

        Sums would count twice what both have had, and this gives the same in any order.
        """
        if other._experience <= self._experience:
            return False
        self.schedule[:] = other.schedule
        for (table, ours), (_, theirs) in zip(self._labelled, other._labelled, strict=True):
            for name in table.values:
                np.copyto(np.asarray(ours[name]), theirs[name])
        return True

    @property
    def _experience(self) -> tuple[int, int, float]:
        grounds, (first, *_) = self._calibration.grounds, self._calibration.scorecard.tally
        shaped = sum(int(ground.cases[0]) for ground in grounds)
        return shaped, int(first["cases"]), float(first["error"])


def _labelled(calibration: Calibrator) -> Iterator[tuple[Table, dict[str, ArrayLike]]]:
    tally, fit = calibration.scorecard.tally, calibration.correction.regression
    yield SCORES, _labels(horizon=HORIZONS) | {name: tally[name] for name in SCORES.values}
    lines = _labels(horizon=HORIZONS, smoothing=np.array([*SMOOTHING, STAYING_PUT]))
    yield LINE_SCORES, lines | {"error": tally["line_errors"]}
    terms = np.arange(fit.gains.shape[-1])
    axes: dict[str, Any] = {"horizon": HORIZONS, "axis": np.arange(2), "term": terms}
    yield CORRECTIONS, _labels(**axes) | {"moment": fit.moment, "gain": fit.gains}
    yield CORRECTION_GRAM, _labels(**axes, other_term=terms) | {"product": fit.gram}
    for known, ground in enumerate(calibration.grounds):
        yield SHAPE_CASES, {"known": known, "horizon": HORIZONS, "cases": ground.cases}
        yield SHAPES, _fit_columns(ground.shape) | {"known": known}
        yield COVERAGES, _fit_columns(ground.coverage) | {"known": known}


def _fit_columns(fit: Regression) -> dict[str, ArrayLike]:
    _, outputs, traits = fit.gains.shape
    labels = _labels(horizon=HORIZONS, output=np.arange(outputs), trait=np.arange(traits))
    products = {f"product_{trait}": fit.gram[..., trait] for trait in range(traits)}
    return labels | products | {"moment": fit.moment, "gain": fit.gains}


def _labels(**axes: NDArray[np.number]) -> dict[str, ArrayLike]:
    return dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij", sparse=True), strict=True))
