"""How the model's own forecasts have fared, against the truth and against a straight line."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.patterns.trail import SMOOTHING, USUAL
from trodden.motion.points import norm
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


@kernel
def fading(cases: int) -> float:
    """How much of the evidence so far outlasts one more score. Only scores make it fade."""
    return 1 - 1 / min(3 * cases + YOUTH, MEMORY)


@kernel
def interpolated(by_knot: Floats, step: int, column: int) -> float:
    """Between the knots on each side of a step; beyond the last, it is that one's."""
    knot = 1
    while knot < len(KNOTS) - 1 and KNOTS[knot] < step:
        knot += 1
    onward = min((step - KNOTS[knot - 1]) / (KNOTS[knot] - KNOTS[knot - 1]), 1.0)
    before, after = by_knot[knot - 1, column], by_knot[knot, column]
    return float(before + onward * (after - before))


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
        _add_score(self.tally[: len(within)], path, within, np.append(velocities, 0), future)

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


@kernel
def _add_score(
    tallies: NDArray[ScoreTally], path: Points, within: Floats, velocities: Points, future: Points
) -> None:
    error, line_errors, step = 0.0, np.zeros(len(velocities)), 0
    for knot, tally in enumerate(tallies):
        while step <= KNOTS[knot]:
            error += norm(path[step] - future[step])
            for line, velocity in enumerate(velocities):
                line_errors[line] += norm(velocity * (SAMPLE_PERIOD * (step + 1)) - future[step])
            step += 1
        kept = fading(tally["cases"])
        tally["cases"] += 1
        tally["weight"] = kept * tally["weight"] + 1
        tally["error"] = kept * tally["error"] + error / step
        tally["within"] = kept * tally["within"] + within[knot]
        for line, total in enumerate(line_errors):
            tally["line_errors"][line] = kept * tally["line_errors"][line] + total / step


def error_ratio(error: float, baseline: float) -> float:
    return float(max(error, NO_ERROR) / max(baseline, NO_ERROR))
