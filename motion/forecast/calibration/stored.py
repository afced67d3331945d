"""The calibration as tables, by horizon and by name, so that knots and terms may change."""

import numpy as np
from numpy.typing import ArrayLike

from trodden.motion.forecast.calibration.calibrator import Calibrator
from trodden.motion.forecast.calibration.regression import Regression
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES
from trodden.motion.patterns.trail import SMOOTHING
from trodden.motion.tables import Sheet, Table, Tables, only, tables_of

HORIZONS = KNOT_TIMES.round(6)
SCORE_SCHEDULE = Table("score_schedule", {"scores": int}, {"wait": int})
SCORES = Table(
    "scores", {"horizon": float}, {"cases": int, "weight": float, "error": float, "within": float}
)
LINE_SCORES = Table("line_scores", {"horizon": float, "smoothing": float}, {"error": float})


class StoredCalibration:
    """Fills a `Calibrator`, and keeps views of the arrays that it works in."""

    def __init__(self, tables: Tables, calibrator: Calibrator) -> None:
        self._calibrator, tally = calibrator, calibrator.scorecard.tally
        lines = np.array([*SMOOTHING, 0.0])  # the last stays put
        self._tallies: list[tuple[Table, dict[str, ArrayLike]]] = [
            (SCORES, {"horizon": HORIZONS} | {name: tally[name] for name in SCORES.values}),
            (
                LINE_SCORES,
                {"horizon": HORIZONS[:, None], "smoothing": lines, "error": tally["line_errors"]},
            ),
        ]
        self._fits = [("corrections", 1, calibrator.correction.regression)]
        for name, fits in ("shapes", calibrator.shapes), ("coverages", calibrator.coverages):
            self._fits += [(name, known, fit) for known, fit in enumerate(fits)]
        self._load(tables)

    def sheets(self) -> list[Sheet]:
        scores, wait = self._calibrator.schedule[:, None]
        sheets = [SCORE_SCHEDULE.sheet(scores=scores, wait=wait)]
        sheets += [table.sheet(**arrays) for table, arrays in self._tallies]
        return sheets + [_sheet(*each) for each in self._fits]

    def merge(self, other: "StoredCalibration") -> bool:
        """Take the other's in place of this one, if it rests on more scores.

        Sums would count twice what both have had, and this gives the same in any order.
        """
        if is_better := other._experience > self._experience:
            self._load(tables_of(other.sheets()))
        return is_better

    @property
    def _experience(self) -> tuple[int, int, float]:
        shapes, first = self._calibrator.shapes, self._calibrator.scorecard.tally[0]
        return sum(int(fit.cases[0]) for fit in shapes), int(first["cases"]), float(first["error"])

    def _load(self, tables: Tables) -> None:
        self._calibrator.schedule[:] = [
            c.max(initial=0) for c in SCORE_SCHEDULE.read(tables).values()
        ]
        for table, arrays in self._tallies:
            table.fill(tables, **arrays)
        for name, known, fit in self._fits:
            _fill(tables, name, known, fit)


def _table(name: str, terms: list[str]) -> Table:
    """The products are columns, since every score changes them all, and a save writes rows."""
    values = dict.fromkeys(["moment", "gain", *(f"product_{term}" for term in terms)], float)
    return Table(
        name, {"known": int, "horizon": float, "output": str, "term": str}, {"cases": int, **values}
    )


def _sheet(name: str, known: int, fit: Regression) -> Sheet:
    products = {f"product_{term}": fit.gram[..., index] for index, term in enumerate(fit.terms)}
    key = {"horizon": HORIZONS[:, None, None], "output": np.c_[fit.outputs], "term": fit.terms}
    sums = {"cases": fit.cases[:, None, None], "moment": fit.moment, "gain": fit.gains}
    return (
        _table(name, fit.terms).sheet(known=known, **key, **sums, **products)._replace(part=known)
    )


def _fill(tables: Tables, name: str, known: int, fit: Regression) -> None:
    """Each knot takes after the nearest that is stored. A term that is not stored starts afresh."""
    terms = [term for term in fit.terms if f"product_{term}" in tables.get(name, ())]
    stored = _table(name, terms).read(tables)
    stored = only(stored, stored["known"] == known)
    if not len(horizons := stored["horizon"]):
        return
    is_kept = np.isin(stored["output"], fit.outputs) & np.isin(stored["term"], terms)
    nearest = horizons[abs(HORIZONS[:, None] - horizons).argmin(axis=1)]
    knots, rows = np.nonzero((nearest[:, None] == horizons) & is_kept)
    at = (
        knots,
        [*map(fit.outputs.index, stored["output"][rows])],
        [*map(fit.terms.index, stored["term"][rows])],
    )
    fit.cases[knots], fit.moment[at], fit.gains[at] = (
        stored[n][rows] for n in ("cases", "moment", "gain")
    )
    for term in terms:
        fit.gram[(*at, fit.terms.index(term))] = stored[f"product_{term}"][rows]
    if set(stored["term"]) != set(fit.terms):
        fit.refit()
