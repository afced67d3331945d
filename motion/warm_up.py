"""Runs a scratch model through everything that a real one does, so that its kernels compile."""

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.obstacles import FloorPlan
from trodden.motion.forecast.routes import is_trodden, steps_to_obstacle
from trodden.motion.map.fingerprint import Fingerprint
from trodden.motion.map.registration import best_fits
from trodden.motion.model import SiteModel
from trodden.motion.planning.encounters import meetings, resampled
from trodden.motion.planning.occupancy import Grid, occupancy
from trodden.motion.planning.usual_cost import legs_of, measure, usual_cost
from trodden.motion.records import CLUSTER, SAMPLE_PERIOD, Cluster

SMALLEST_MODEL = 400  # samples; the walkers below overfill it, so that thinning runs too
WALKERS = 10
STEPS = 40


def warm_up_model() -> None:
    model = SiteModel(max_samples=SMALLEST_MODEL)
    model.traffic.survey(0.0, 60.0 * WALKERS, np.arange(STEPS).astype(complex))
    for walker in range(WALKERS):
        clusters = _straight_walk(walker)
        model.learn(0, clusters, np.array([walker]))
        model.hmm.take_changes()
    history = np.column_stack([clusters["t"], clusters["position"]])[: STEPS // 4]
    times = SAMPLE_PERIOD * np.arange(1.0, STEPS)
    model = model.copy()
    model.check()
    list(SiteModel().merge(model).steps)
    walls = Fingerprint(np.linspace(0, 3, 30).astype(complex), np.zeros(0, complex))
    best_fits(walls, walls)
    for rows in (history, history[:1].copy(), history + 1e3):
        model.forecast(rows, times, "routes")
        model.forecast(rows, times, "transitions")
        model.match(rows)
    model.floor_plan = FloorPlan.of(np.eye(STEPS, dtype=bool), 1.0, 0j)
    mixture, paths = model.forecast(history, times).mixture, np.outer((1, 1j), times)
    is_trodden(model.hmm.graph, 0j, paths[0])
    steps_to_obstacle(model.hmm.graph, 0j, paths[0], paths.T.copy())
    occupancy([mixture], Grid(0j, 1.0, (2, 2)), len(times))
    resampled(meetings([mixture], resampled(paths, times, times), 1.0), times, times)
    usual_cost(model.traffic, legs_of(times, paths, measure(times, paths)[1]), 1.0, None, None)


def _straight_walk(walker: int) -> NDArray[Cluster]:
    clusters = np.zeros(STEPS, CLUSTER)
    walked = SAMPLE_PERIOD * np.arange(STEPS)
    clusters["t"], clusters["id"], clusters["linked"] = 60.0 * walker + walked, walker, walked > 0
    clusters["position"] = np.column_stack([walked, np.full(STEPS, 3.0 * (walker // 2))])
    clusters["mean"][:, :2], clusters["mean"][:, 3] = clusters["position"], 1.0
    clusters["covariance"] = 0.01 * np.eye(4)
    return clusters
