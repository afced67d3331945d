"""How the model's own forecasts have fared, against the truth and against a straight line."""

from typing import Any

import numpy as np

from trodden.motion.patterns.trail import SMOOTHING, USUAL, times_of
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


def fading(cases: Ints) -> Floats:
    """How much of the evidence so far outlasts one more score. Only scores make it fade."""
    return np.asarray(1 - 1 / np.minimum(3 * cases + YOUTH, MEMORY))


class Scorecard:
    """Of people who walk. An error is the mean over the steps up to a knot."""

    def __init__(self) -> None:
        self.tally = np.zeros(len(KNOTS), SCORE_TALLY)

    @property
    def scored(self) -> int:
        return int(self.tally["cases"][0])

    def best_smoothing(self) -> int:
        """Which of SMOOTHING has drawn the best straight lines here."""
        if self.tally["cases"][REPORTED[1]] < YOUTH:
            return USUAL
        return int(self.tally["line_errors"][REPORTED[1], :-1].argmin())

    def add(self, path: Points, within: Floats, velocities: Points, future: Points) -> None:
        tally, knots = self.tally[: len(within)], KNOTS[: len(within)]
        lines = times_of(len(future))[:, None] * np.append(velocities, 0)
        misses = abs(np.column_stack([path[: len(future)], lines]) - future[:, None])
        errors, kept = misses.cumsum(axis=0)[knots] / (knots[:, None] + 1), fading(tally["cases"])
        tally["cases"] += 1
        tally["weight"] = kept * tally["weight"] + 1
        tally["error"] = kept * tally["error"] + errors[:, 0]
        tally["within"] = kept * tally["within"] + within
        tally["line_errors"] = kept[:, None] * tally["line_errors"] + errors[:, 1:]

    def record(self) -> dict[str, Any]:
        horizons = [
            {
                "horizon": round(float(KNOT_TIMES[knot]), 1),
                "cases": int(tally["cases"]),
                "error": float(tally["error"] / tally["weight"]),
                "error_ratio": error_ratio(tally["error"], tally["line_errors"].min()),
                "within_r90": float(tally["within"] / tally["weight"]),
            }
            for knot in REPORTED
            if (tally := self.tally[knot])["cases"]
        ]
        return {"marked": self.scored, "horizons": horizons}


def error_ratio(error: float, baseline: float) -> float:
    return float(max(error, NO_ERROR) / max(baseline, NO_ERROR))
