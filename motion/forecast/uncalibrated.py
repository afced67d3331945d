"""All that a person's trail and their neighbours say of them, before calibration."""

from typing import NamedTuple

import numpy as np

from trodden.motion.forecast.bundles import Bundles, bundles_of
from trodden.motion.forecast.ensemble import Ensemble, by_step, share_left
from trodden.motion.forecast.mixture import median_path
from trodden.motion.jit import kernel
from trodden.motion.patterns.trail import QUICK, USUAL, times_of, velocities_of
from trodden.motion.points import norm, scaled, squared
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

AT_REST = 1e-6  # m/s
HALTED = 0.3  # m/s, at this moment
ROUGHEST = 1.0  # m/s; anything rougher is real movement
SPARSE_SUPPORT = 3.0  # neighbours
MEDIAN_SOFTNESS = 0.05  # m


class Uncalibrated(NamedTuple):
    """Paths are relative to where the person is."""

    trail: Points
    velocities: Points
    heading: complex  # of length 1
    swerve: float  # m/s, the change of velocity along the trail
    roughness: float  # m/s, its mean change from step to step: mostly noise
    halted: float  # from 0, while walking, to 1
    support: float  # the neighbours that vouch for the paths; 0 on unknown ground
    sparsity: float  # from 0, with many of those, to 1
    centre: Points  # the median of the paths
    bundles: Bundles
    left: Floats

    @property
    def known(self) -> bool:
        return self.support > 0


def uncalibrated_of(
    trail: Points, ensemble: Ensemble | None, steps: int, smoothing: int
) -> Uncalibrated:
    """With no ensemble, the one path is a straight line at that smoothing."""
    if ensemble:
        return _summed_up(trail, ensemble, float(ensemble.weights.sum()))
    line = velocities_of(trail)[smoothing] * times_of(steps)
    return _summed_up(trail, Ensemble(line[None], np.ones(1), np.array([steps])), 0.0)


@kernel
def _summed_up(trail: Points, ensemble: Ensemble, support: float) -> Uncalibrated:
    velocities, bends = velocities_of(trail), 0.0
    quick, usual, slowest = velocities[QUICK], velocities[USUAL], velocities[-1]
    for index in range(1, len(trail) - 1):
        bends += norm(trail[index + 1] - 2 * trail[index] + trail[index - 1])
    paths, presence = by_step(ensemble)
    centre = median_path(paths, presence, np.full(paths.shape, MEDIAN_SOFTNESS**2))
    return Uncalibrated(
        trail=trail,
        velocities=velocities,
        heading=scaled(usual, 1 / norm(usual)) if norm(usual) > AT_REST else 1 + 0j,
        swerve=norm(quick - slowest),
        roughness=min(max(bends / (len(trail) - 2) / SAMPLE_PERIOD, AT_REST), ROUGHEST),
        halted=1 / (1 + squared(quick) / HALTED**2),
        support=support,
        sparsity=1 / (1 + support / SPARSE_SUPPORT),
        centre=centre,
        bundles=bundles_of(paths, presence, centre),
        left=share_left(ensemble),
    )
