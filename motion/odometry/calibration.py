"""Hand-eye calibration: the mount and time offset under which scans and poses move alike.

Over a short interval the robot shifts by `a` and turns by θ, and its scanner shifts by `b`, each
in its own frame at the start. With the scanner at `m` and facing φ, in complex numbers:

    a = exp(iφ) b - (exp(iθ) - 1) m

Wheels misjudge distances and turns, so a scale for each is fitted too.
"""

import math
from typing import NamedTuple

import numpy as np

from trodden.motion.records import Floats

SPAN = 1.0  # s; of each interval: long beside the noise of a match, short beside drift
SPACING = 0.2  # s between the starts of intervals, at the least
LEAST_MOTION = 0.05  # m or rad in an interval; standing tells nothing
FEWEST_INTERVALS = 15
GAP = 3.5  # usual steps of a trajectory; no interval spans a longer one
OFFSETS = np.linspace(-2, 2, 201)  # s; those that are searched
NUDGE = 0.1  # s either way, over which a rate of change is measured
LEAST_NOISE = np.array([0.002, 0.002, 0.001])  # m, m and rad in an interval
MAX_MISFIT = 0.5  # of the motion; beyond it the two do not describe one drive
CAUCHY = 3.0  # standard deviations at which an interval's weight is halved
ITERATIONS = 30

X, Y, HEADING, OFFSET, DISTANCE_SCALE, TURN_SCALE = range(6)
PRIOR_SIGMA = np.array([2.0, 2.0, math.pi, 2.0, 0.05, 0.1])


class Mounting(NamedTuple):
    values: Floats  # x, y and heading of the mount, and the seconds to add to the scans' stamps
    margins: Floats  # two standard deviations of each
    mirrored: bool  # the scans turn against the poses, so the scanner is upside down


class Trajectory:
    """Rows of t, x, y and heading, in any order."""

    def __init__(self, rows: Floats) -> None:
        self.t, first = np.unique(rows[:, 0], return_index=True)
        self._position = rows[first, 1] + 1j * rows[first, 2]
        self._heading = np.unwrap(rows[first, 3])
        steps = np.diff(self.t)
        self._gaps_before = np.append(0, np.cumsum(steps > GAP * np.median(steps)))

    def motion(self, starts: Floats) -> Floats:
        """x, y and turn in the interval from each start, or NaN where it meets a gap."""
        ends = np.array([starts, starts + SPAN])
        start, end = np.interp(ends, self.t, self._position)
        heading, last_heading = np.interp(ends, self.t, self._heading)
        gaps, last_gaps = np.interp(ends, self.t, self._gaps_before, math.nan, math.nan)
        shift = (end - start) * np.exp(-1j * heading)
        motion = np.column_stack([shift.real, shift.imag, last_heading - heading])
        return np.where((gaps == last_gaps)[:, None], motion, math.nan)


def calibrate(scanner: Floats, robot: Floats) -> Mounting | None:
    """From rows of t, x, y and heading: the scanner's by its scans alone, and the robot's poses.

    None if the two have too little motion in common.
    """
    if min(len(np.unique(rows[:, 0])) for rows in (scanner, robot)) < FEWEST_INTERVALS:
        return None
    poses = Trajectory(robot)
    upright, mirrored = (_Problem(Trajectory(scanner * [1, 1, x, x]), poses) for x in (1, -1))
    (misfit, guess), (mirrored_misfit, mirrored_guess) = upright.search(), mirrored.search()
    is_mirrored = mirrored_misfit < misfit / 2  # a drive with no turns fits both ways
    if is_mirrored:
        misfit, guess = mirrored_misfit, mirrored_guess
    if misfit > MAX_MISFIT:
        return None
    values, covariance = (mirrored if is_mirrored else upright).refine(guess)
    values[HEADING] = math.remainder(values[HEADING], math.tau)
    shown = slice(OFFSET + 1)
    return Mounting(values[shown], 2 * np.sqrt(np.diag(covariance))[shown], is_mirrored)


class _Problem:
    def __init__(self, scanner: Trajectory, robot: Trajectory) -> None:
        self._scanner, self._robot = scanner, robot
        _, spaced = np.unique(scanner.t // SPACING, return_index=True)
        starts = scanner.t[spaced]
        # Overlapping intervals share their errors, so each counts as a part of one.
        self._share = min(np.median(np.diff(starts)) / SPAN, 1.0) if len(starts) > 1 else 1.0
        self._starts = starts[np.linalg.norm(scanner.motion(starts), axis=1) > LEAST_MOTION]

    def search(self) -> tuple[float, Floats]:
        """The best of OFFSETS with its mount, and the share of the motion that it leaves over."""
        best, seen = (math.inf, np.zeros(6)), self._scanner.motion(self._starts)
        for offset in sorted(OFFSETS, key=abs):
            given = self._robot.motion(self._starts + offset)
            both = np.isfinite(given[:, 0])
            if both.sum() < FEWEST_INTERVALS:
                continue
            guess = np.array([*_linear_mount(seen[both], given[both]), offset, 1.0, 1.0])
            errors = given[both] - _robot_motion(seen[both], guess)
            left, whole = (np.linalg.norm(x, axis=1) for x in (errors, seen[both]))
            misfit = float(np.minimum(left, whole).sum() / whole.sum())  # a jump counts as one miss
            # A drive that repeats itself fits again further off, but not clearly better.
            if misfit < best[0] * (1 - min(abs(offset - best[1][OFFSET]), 1) / 5):
                best = misfit, guess
        return best

    def refine(self, guess: Floats) -> tuple[Floats, Floats]:
        """Robust Gauss-Newton. Returns the values and their covariance."""
        values, prior = guess.copy(), np.diag(PRIOR_SIGMA**-2)
        for _ in range(ITERATIONS):
            errors, slopes, twin_slopes = self._linearise(values)
            information = slopes.T @ slopes + prior
            values -= np.linalg.solve(information, slopes.T @ errors + prior @ (values - guess))
        # Noise alone gives slopes, and a long enough drive would seem to settle everything.
        # Only what the scans and the poses both show is real.
        real = np.linalg.pinv(twin_slopes.T @ slopes + prior)
        return values, real @ information @ real.T

    def _linearise(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Weighted errors and their slopes; then the slopes as the other trajectory gives them."""
        nudges = -NUDGE, 0.0, NUDGE
        seen = np.array([self._scanner.motion(self._starts + x) for x in nudges])
        given = np.array([self._robot.motion(self._starts + values[OFFSET] + x) for x in nudges])
        both = np.isfinite(seen + given).all(axis=(0, 2))
        if not both.any():
            return np.empty(0), np.empty((0, 6)), np.empty((0, 6))
        given = np.array([_rescaled(motion, values) for motion in given[:, both]])
        expected = np.array([_robot_motion(motion, values) for motion in seen[:, both]])
        errors = given[1] - expected[1]
        noise = np.maximum(1.4826 * np.median(abs(errors), axis=0), LEAST_NOISE)
        outlying = ((errors / noise) ** 2).sum(axis=1, keepdims=True) / CAUCHY**2
        weights = np.sqrt(self._share / (1 + outlying)) / noise
        slopes, twins = (_slopes(x, values) * weights[..., None] for x in (given, expected))
        return (errors * weights).ravel(), slopes.reshape(-1, 6), twins.reshape(-1, 6)


def _robot_motion(seen: Floats, values: Floats) -> Floats:
    swing = (np.exp(1j * seen[:, 2]) - 1) * complex(values[X], values[Y])
    shift = np.exp(1j * values[HEADING]) * (seen[:, 0] + 1j * seen[:, 1]) - swing
    return np.column_stack([shift.real, shift.imag, seen[:, 2]])


def _rescaled(given: Floats, values: Floats) -> Floats:
    """A sharper turn also bends the chord of its arc, by half as much."""
    bend = np.exp(0.5j * (values[TURN_SCALE] - 1) * given[:, 2])
    shift = values[DISTANCE_SCALE] * bend * (given[:, 0] + 1j * given[:, 1])
    return np.column_stack([shift.real, shift.imag, values[TURN_SCALE] * given[:, 2]])


def _linear_mount(seen: Floats, given: Floats) -> tuple[float, float, float]:
    """The equation is linear in m and exp(iφ), if the latter may have any length."""
    swing, shift = np.exp(1j * seen[:, 2]) - 1, seen[:, 0] + 1j * seen[:, 1]
    moved = given[:, 0] + 1j * given[:, 1]
    weights = 1 / np.maximum(abs(moved) - abs(shift), 1) ** 2  # so that a jump does not rule

    def lever(rest: Floats) -> complex:
        return complex(np.vdot(swing, weights * rest) / (np.vdot(swing, weights * swing) + 0.01))

    beyond_swing = shift - swing * lever(shift)
    heading = float(np.angle(np.vdot(beyond_swing, weights * moved)))
    mount = lever(np.exp(1j * heading) * shift - moved)
    return mount.real, mount.imag, heading


def _slopes(motions: Floats, values: Floats) -> Floats:
    """Of each error by each value, from the robot's motion just before, at and after the start."""
    before, motion, after = motions
    shift, swing = motion[:, 0] + 1j * motion[:, 1], np.exp(1j * motion[:, 2]) - 1
    of_shift = {
        X: swing,
        Y: 1j * swing,
        HEADING: -1j * (shift + swing * complex(values[X], values[Y])),
        DISTANCE_SCALE: shift,
        TURN_SCALE: 0.5j * shift * motion[:, 2],
    }
    slopes = np.zeros((len(motion), 3, 6))
    for column, slope in of_shift.items():
        slopes[:, 0, column], slopes[:, 1, column] = slope.real, slope.imag
    slopes[:, :, OFFSET] = (after - before) / (2 * NUDGE)
    slopes[:, 2, TURN_SCALE] = motion[:, 2]
    return slopes
