"""The radius that holds a person nine times in ten, kept honest by scored forecasts.

A radius is a first guess plus a number of margins: as many as would have been enough for nine in
ten of the latest scored forecasts of its kind, at its knot.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.ensemble import COVERAGE
from trodden.motion.forecast.scorecard import KNOT_TIMES
from trodden.motion.forecast.trail import QUICK, STANDING
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points, Record, layout

LEAST_SHARE = 0.1  # of a first guess

# How far people stray from a straight line, before a site has had its say.
STRAYING = KNOT_TIMES**1.25  # m for each m/s below
POSITION_NOISE = 0.05  # m
WALKING_STRAY = 0.22  # m/s
STANDING_STRAY = 0.15  # m/s
SWERVE_SHARE = 0.8  # of the change in velocity along the trail
ROUGHNESS_SHARE = 0.3

ROUTE_STRAY = 0.03  # m/s, from even a well-known route
MARGIN = 0.5  # of an ensemble's spread, or of a line's first guess

TOP_WALKING_SPEED = 1.8  # m/s; all that is known after one row
GLIMPSE_NOISE = 0.15  # m
FULL_HISTORY = 1.6  # s

WINDOW = 500  # scores
FIRST_WINDOW = 150  # a young model improves fast, so it heeds only the last third of its scores
PRIOR_CASES = 10  # that need no margin


class Margins(Record):  # type: ignore[misc]
    """The margins that the latest forecasts of one kind needed, at one knot."""


CALIBRATION = layout(Margins, [("cases", "<i8"), ("needed", "<f4", (WINDOW,)), ("margins", "<f8")])
KINDS = (2, 2)  # on known ground or not; standing or not


class Uncertainty(NamedTuple):
    known: bool
    standing: bool
    guess: Floats  # m, at each knot
    margin: Floats  # by which the guess is widened
    slack: Floats  # and narrowed

    @property
    def kind(self) -> tuple[int, int]:
        return int(self.known), int(self.standing)


def uncertainty_of_line(velocities: Points, roughness: float) -> Uncertainty:
    standing = bool(abs(velocities[-1]) < STANDING)
    swerve = SWERVE_SHARE * abs(velocities[QUICK] - velocities[-1])
    stray = swerve + (STANDING_STRAY if standing else WALKING_STRAY)
    guess = POSITION_NOISE + ROUGHNESS_SHARE * roughness * KNOT_TIMES + stray * STRAYING
    return Uncertainty(False, standing, guess, MARGIN * guess, MARGIN * guess)


def uncertainty_of_ensemble(line: Uncertainty, spread: Floats, scantness: float) -> Uncertainty:
    """A few walks that agree prove little, so scant support keeps some of a line's uncertainty."""
    unseen = ROUTE_STRAY * KNOT_TIMES + scantness * line.margin
    return Uncertainty(True, line.standing, spread + unseen, MARGIN * spread + unseen, unseen)


def uncertainty_of_velocity(span: float) -> float:
    """The further uncertainty, in m/s, of a history that lasts only `span` seconds."""
    shortfall = 1 / max(span, SAMPLE_PERIOD / 10) - 1 / FULL_HISTORY
    return min(max(GLIMPSE_NOISE * shortfall, 0.0), TOP_WALKING_SPEED)


class Radius:
    def __init__(self, calibration: NDArray[Margins]) -> None:
        self._cases, self._needed = calibration["cases"], calibration["needed"]
        self._margins = calibration["margins"]

    def of(self, uncertainty: Uncertainty) -> Floats:
        margins = self._margins[uncertainty.kind]
        radii = uncertainty.guess + margins * np.where(
            margins > 0, uncertainty.margin, uncertainty.slack
        )
        return np.asarray(np.maximum(radii, LEAST_SHARE * uncertainty.guess))

    def learn(self, uncertainty: Uncertainty, errors: Floats) -> None:
        knots = len(errors)
        cases = self._cases[uncertainty.kind][:knots]
        excess = errors - uncertainty.guess[:knots]
        needed = excess / np.where(
            excess > 0, uncertainty.margin[:knots], uncertainty.slack[:knots]
        )
        self._needed[uncertainty.kind][np.arange(knots), cases % WINDOW] = needed
        cases += 1

    def refit(self) -> None:
        cases = self._cases[..., None]
        counts = np.clip(cases // 3, np.minimum(cases, FIRST_WINDOW), WINDOW)
        ages = (cases - 1 - np.arange(WINDOW)) % WINDOW
        ranked = np.sort(np.where(ages < counts, self._needed, np.inf))
        enough = np.take_along_axis(ranked, (COVERAGE * counts).astype(int), axis=-1)[..., 0]
        trust = self._cases / (self._cases + PRIOR_CASES)
        self._margins[:] = np.where(self._cases > 0, enough, 0) * trust
