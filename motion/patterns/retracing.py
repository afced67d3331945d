"""Turns another model's route samples back into clusters, which is how the HMM is merged.

States blend all who came by, so no sum of two HMMs could leave out what both have learnt.
Samples carry their origin.
"""

import numpy as np
from numpy.typing import NDArray

from trodden.motion.patterns.spatial_index import STRIDE, Sample
from trodden.motion.points import as_xy
from trodden.motion.records import CLUSTER, SAMPLE_PERIOD, Cluster

RETRACED_ID = np.iinfo(np.int64).min  # no tracker gives it
USUAL_SIGMAS = np.array([0.1, 0.1, 0.25, 0.25])  # m, m, rad, m/s; of a tracked walker's cluster


def in_walking_order(samples: NDArray[Sample]) -> NDArray[Sample]:
    """One stretch after another, the earliest first."""
    samples = samples[np.lexsort((samples["step"], samples["stretch"]))]
    began = samples["serial"][samples["stretch"].searchsorted(samples["stretch"])]
    return samples[began.argsort(kind="stable")]


def retraced(samples: NDArray[Sample]) -> NDArray[Cluster]:
    """For samples in walking order. Each gives a cluster, and those that lie before the next."""
    leads_on = np.append((np.diff(samples["stretch"]) == 0) & (np.diff(samples["step"]) == 1), 0)
    strides = np.diff(samples["position"], append=0) / (STRIDE * SAMPLE_PERIOD)
    velocities = np.where(leads_on, strides, samples["quick"])[:, None]
    ahead = SAMPLE_PERIOD * np.arange(STRIDE)
    clusters = np.zeros((len(samples), STRIDE), CLUSTER)
    clusters["t"] = samples["time"][:, None] + ahead
    clusters["id"], clusters["covariance"] = RETRACED_ID, np.diag(USUAL_SIGMAS**2)
    clusters["position"] = as_xy(samples["position"][:, None] + velocities * ahead)
    mean = clusters["mean"]
    mean[..., :2] = clusters["position"]
    mean[..., 2], mean[..., 3] = np.angle(velocities), abs(velocities)
    clusters["linked"][:, 1:], clusters["linked"][1:, 0] = True, leads_on[:-1]
    return clusters.ravel()
