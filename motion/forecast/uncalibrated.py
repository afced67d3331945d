"""All that the history and the memory say about a person, before the site's scores have a say."""

from typing import NamedTuple

import numpy as np

from trodden.motion.forecast.bundles import Bundles, bundles_of
from trodden.motion.forecast.calibration.correction import terms_of
from trodden.motion.forecast.ensemble import Ensemble
from trodden.motion.forecast.mixture import median_path
from trodden.motion.patterns.trail import USUAL, roughness_of, times_of, velocities_of
from trodden.motion.records import Floats, Points

AT_REST = 1e-6  # m/s
SPARSE_SUPPORT = 3.0  # neighbours
MEDIAN_SOFTNESS = 0.05  # m


class Uncalibrated(NamedTuple):
    """Paths are relative to where the person is."""

    trail: Points
    velocities: Points
    roughness: float
    heading: complex  # of length 1
    support: float  # the neighbours that vouch for the walks; 0 on unknown ground
    sparsity: float  # from 0, with many of those, to 1
    centre: Points  # the median of the walks
    bundles: Bundles
    left: Floats
    terms: Points  # of the correction, in the person's own frame

    @property
    def known(self) -> bool:
        return self.support > 0


def uncalibrated_of(
    trail: Points, ensemble: Ensemble | None, steps: int, smoothing: int
) -> Uncalibrated:
    """With no ensemble, the one walk is a straight line at that smoothing."""
    velocities, support = velocities_of(trail), float(ensemble.weights.sum()) if ensemble else 0.0
    if ensemble is None:
        line = velocities[smoothing] * times_of(steps)
        ensemble = Ensemble(line[None], np.ones(1), np.array([steps]))
    usual, sparsity = complex(velocities[USUAL]), 1 / (1 + support / SPARSE_SUPPORT)
    heading = usual / abs(usual) if abs(usual) > AT_REST else 1 + 0j
    walks, presence = ensemble.walks.T.copy(), ensemble.presence()
    centre = median_path(walks, presence, np.full(walks.shape, MEDIAN_SOFTNESS**2))
    return Uncalibrated(
        trail=trail.copy(),
        velocities=velocities,
        roughness=roughness_of(trail),
        heading=heading,
        support=support,
        sparsity=sparsity,
        centre=centre,
        bundles=bundles_of(walks, presence, centre),
        left=ensemble.left(),
        terms=terms_of(trail, velocities, centre, sparsity) / heading,
    )
