"""How the model's own forecasts have fared, against the truth and against a straight line."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.trail import SMOOTHING, USUAL
from trodden.motion.records import SAMPLE_PERIOD, Floats, Ints, Points, Record, layout

SCORED_STEPS = 75
KNOTS: Ints = np.array([1, 3, 6, 12, 20, 30, 50, SCORED_STEPS]) - 1  # the steps that are scored
KNOT_TIMES: Floats = SAMPLE_PERIOD * (KNOTS + 1.0)
REPORTED = (1, 3, 5, 7)  # of the knots
MEMORY = 2500  # scores; older ones have faded to a third
YOUTH = 50  # scores that are spared the quick fading of a new model's first ones
NO_ERROR = 1e-3  # m


class ScoreTally(Record):  # type: ignore[misc]
    """The fading sums of errors at one knot."""


SCORE_TALLY = layout(
    ScoreTally,
    [
        ("cases", "<i8"),
        ("weight", "<f8"),
        ("error", "<f8"),
        ("within", "<f8"),
        ("line_errors", "<f8", (len(SMOOTHING) + 1,)),  # at each smoothing, and staying put
    ],
)


class Scorecard:
    def __init__(self, tally: NDArray[ScoreTally]) -> None:
        self._tally = tally

    @property
    def scored(self) -> int:
        return int(self._tally["cases"][0])

    def fading(self, knots: int) -> Floats:
        """How much of the evidence so far outlasts one more score. Only scores make it fade."""
        kept: Floats = 1 - 1 / np.minimum(self._tally["cases"][:knots] + YOUTH, MEMORY)
        return kept

    def best_smoothing(self) -> int:
        """Which of SMOOTHING has drawn the best straight lines here."""
        if self._tally["cases"][REPORTED[1]] < YOUTH:
            return USUAL
        return int(self._tally["line_errors"][REPORTED[1], :-1].argmin())

    def add(self, errors: Floats, r90: Floats, velocities: Points, truth: Points) -> None:
        knots = len(truth)
        tally, kept = self._tally[:knots], self.fading(knots)
        lines = KNOT_TIMES[:knots, None] * np.append(velocities, 0)
        tally["cases"] += 1
        tally["weight"] = kept * tally["weight"] + 1
        tally["error"] = kept * tally["error"] + errors
        tally["within"] = kept * tally["within"] + (errors <= r90[:knots])
        tally["line_errors"] = kept[:, None] * tally["line_errors"] + abs(truth[:, None] - lines)

    def record(self) -> dict[str, Any]:
        horizons = [
            {
                "horizon": round(float(KNOT_TIMES[knot]), 1),
                "cases": int(tally["cases"]),
                "error": float(tally["error"] / tally["weight"]),
                "error_ratio": _ratio(tally["error"], tally["line_errors"].min()),
                "within_r90": float(tally["within"] / tally["weight"]),
            }
            for knot in REPORTED
            if (tally := self._tally[knot])["cases"]
        ]
        return {"marked": self.scored, "horizons": horizons}


def _ratio(error: float, baseline: float) -> float:
    return float(max(error, NO_ERROR) / max(baseline, NO_ERROR))
