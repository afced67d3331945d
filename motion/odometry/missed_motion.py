"""A second opinion where walls are few: would a motion of the robot explain all that moves?

The odometry ignores people, and stands until many landmarks say otherwise. So once it has missed
a motion, the furniture passes for people and is ignored too. But furniture moves as one rigid
body, at a steady rate, and legs do not.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.odometry.features import WIDEST_POST, Feature
from trodden.motion.odometry.icp import SIGMA
from trodden.motion.records import Floats, Points
from trodden.motion.scans.beams import LocalScan
from trodden.motion.scans.sweep import JOIN, SLANT
from trodden.motion.se2 import SE2

INTERVAL = 0.3  # s between the scans that are compared
REPEATS = 3  # intervals in a row that must show the same motion
SWEPT = 1.5  # rad, summed over the things that went round, that prove a turn
RIGID = 0.75  # the share of the things in view that a motion must explain
TOP_SPEED = 2.5  # m/s and rad/s
MOST_THINGS = 12  # the nearest


class Things(NamedTuple):
    """The small, separate things in a scan."""

    centres: Points
    spreads: Floats  # m; the standard deviation of each one's returns


class Candidates(NamedTuple):
    """Motions that might take things to where they were before."""

    shifts: Points
    spins: Points  # each turn, as a unit vector


class MissedMotion:
    """One for each scanner."""

    def __init__(self) -> None:
        self._t = -math.inf
        self._before = Things(np.zeros(0, complex), np.zeros(0))  # in the odom frame
        self._run: list[tuple[SE2, float]] = []  # the twist of each interval, and the angle swept

    def is_due(self, t: float) -> bool:
        return not 0 <= t - self._t < INTERVAL

    def find(
        self, t: float, scan: LocalScan, mount: SE2, robot: SE2, walls: NDArray[Feature] | None
    ) -> SE2 | None:
        """The velocity and turn rate that the odometry has steadily lacked, if any.

        With `walls` to hold its heading, the robot can only have slid along them.
        """
        echoed, corridor = scan.ranges < math.inf, None
        points = mount.position + mount.rotation * scan.rays[echoed] * scan.ranges[echoed]
        if walls is not None:
            corridor, offsets = _corridor_of(walls)
            points = points[
                (abs((points / corridor).imag[:, None] - offsets) > 2 * SIGMA).all(axis=1)
            ]
        things = _things_in(points, scan.step, 2 if corridor else 1)
        span, centres = t - self._t, (self._before.centres - robot.position) / robot.rotation
        before, self._t = self._before._replace(centres=centres), t
        self._before = things._replace(centres=robot.position + things.centres * robot.rotation)
        fewest = min(len(things.centres), len(before.centres))
        if not (fewest and 0 < span < REPEATS * INTERVAL):
            return None
        now, then = things.centres, before.centres
        candidates = _slides(now, then, corridor) if corridor else _turns(now, then)
        motion, explained = _best(things, before, candidates, TOP_SPEED * span)
        if explained < RIGID * fewest or motion.is_within(SIGMA / 2, SIGMA / 2):
            self._run = []
            return None
        twist = SE2(motion.position / span, motion.heading / span)
        slack = abs(twist.position) / 4 + abs(twist.heading) / 2 + SIGMA
        is_steady = all(x.is_near(twist, slack, slack) for x, _ in self._run[1 - REPEATS :])
        self._run = self._run[-10 * REPEATS :] if is_steady else []
        self._run.append((twist, explained * motion.heading))
        is_proven = corridor or abs(sum(swept for _, swept in self._run)) > SWEPT
        return twist if is_proven and len(self._run) >= REPEATS else None


def _corridor_of(features: NDArray[Feature]) -> tuple[complex, Floats]:
    """The direction in which most walls run, and how far each of those lies to its left."""
    along = 1j * np.exp(0.5j * np.angle(np.sum(features["normal"] ** 2)))
    is_parallel = abs((features["normal"] / along).imag) > 0.99
    offsets = (features["point"][is_parallel] / along).imag
    company = (abs(offsets[:, None] - offsets) < SIGMA).sum(axis=1)
    return complex(along), offsets[company > 2]  # the side of a pillar is no wall


def _things_in(points: Points, step: float, fewest_returns: int) -> Things:
    """Among returns in the order of their beams, which are `step` apart."""
    cuts = np.flatnonzero(abs(np.diff(points)) > JOIN + SLANT * step * abs(points[1:])) + 1
    parts = [part for part in np.split(points, cuts) if len(part) >= fewest_returns]
    parts = [part for part in parts if abs(part[-1] - part[0]) < WIDEST_POST]
    parts = sorted(parts, key=lambda part: abs(part[0]))[:MOST_THINGS]
    centres = np.array([part.mean() for part in parts], complex)
    return Things(centres, np.array([part.std() for part in parts]))


def _slides(now: Points, then: Points, along: complex) -> Candidates:
    shifts = np.asarray(along * ((then[:, None] - now) / along).real.ravel(), np.complex128)
    return Candidates(shifts, np.ones_like(shifts))


def _turns(now: Points, then: Points) -> Candidates:
    """Those that match two things to two as far apart; or one to one, by a turn on the spot."""
    if min(len(now), len(then)) == 1:
        spins = np.exp(1j * np.angle(then[:, None] * now.conjugate())).ravel()
        return Candidates(np.zeros_like(spins), spins)
    a, b = (now[ends] for ends in np.triu_indices(len(now), 1))
    c, d = (then[ends] for ends in np.nonzero(~np.eye(len(then), dtype=bool)))
    new, old = np.nonzero(abs(abs(b - a)[:, None] - abs(d - c)) < SIGMA)
    spins = np.exp(1j * np.angle((d - c)[old] * (b - a)[new].conjugate()))
    return Candidates(((c + d)[old] - spins * (a + b)[new]) / 2, spins)


def _best(things: Things, before: Things, candidates: Candidates, limit: float) -> tuple[SE2, int]:
    """Of the motions within `limit`, the one that fits best, and how many things it explains."""
    shifts, spins = candidates
    possible = (abs(shifts) < limit) & (abs(np.angle(spins)) < limit)
    shifts, spins = np.append(0j, shifts[possible]), np.append(1, spins[possible])
    moved = shifts[:, None] + spins[:, None] * things.centres
    reshaped = abs(things.spreads[:, None] - before.spreads)
    errors = (abs(moved[..., None] - before.centres) + reshaped).min(axis=2) / (1.5 * SIGMA)
    best = np.minimum(errors, 1).sum(axis=1).argmin()
    return SE2(complex(shifts[best]), float(np.angle(spins[best]))), int((errors[best] < 1).sum())
