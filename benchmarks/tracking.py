"""The tracker beside FilterPy and Stone Soup. Each pair is CPU seconds: ours, then the other's."""

import itertools
import math
import time
from datetime import datetime, timedelta

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.types.track import Track
from stonesoup.updater.kalman import KalmanUpdater

from benchmarks.filterpy_imm import FilterPyImm
from trodden.actors.tracker import Tracker
from trodden.drivers.simulation.scene import Beams, Scene, Walker, box
from trodden.motion.detection.network import shipped_weights
from trodden.motion.detection.segments import SEGMENT
from trodden.motion.records import ESTIMATE
from trodden.motion.scans.beams import RawScan, clean
from trodden.motion.scans.sweep import deskew
from trodden.motion.se2 import SE2
from trodden.motion.tracking import imm
from trodden.motion.tracking.people import People
from trodden.motion.tracking.reidentification import NO_ROUTES
from trodden.runtime.config import TrackerConfig

PEOPLE = 10
DT = 1 / 37.5  # s
SIGMA = 0.07  # m
STEPS = 100
REPEATS = 3


def imm_step() -> tuple[float, float]:
    """Predict and update, for each of ten people. FilterPy runs three of our four modes."""
    places = _places()
    filters, estimates = np.zeros(PEOPLE, imm.FILTER), np.zeros(PEOPLE, ESTIMATE)
    measurements = np.zeros(PEOPLE, imm.MEASUREMENT)
    measurements["filter"], measurements["dt"], measurements["variance"] = (
        range(PEOPLE),
        DT,
        SIGMA**2,
    )

    def begin():
        measurements["z"], measurements["first"], measurements["velocity_variance"] = (
            places[0],
            True,
            1.0,
        )
        imm.step(filters, measurements, estimates, True, True)
        measurements["first"] = False

    def ours():
        begin()
        for measurements["z"] in places:
            imm.step(filters, measurements, estimates, True, True)

    def theirs():
        begin()
        peers = [FilterPyImm(state, DT, SIGMA**2, modes=3).imm for state in filters]
        for everyone in places:
            for peer, place in zip(peers, everyone, strict=True):
                peer.predict()
                peer.update(place)

    return _least(ours) / STEPS / PEOPLE, _least(theirs) / STEPS / PEOPLE


def association() -> tuple[float, float]:
    """Association and filtering of ten detections. Only ours also starts and ends tracks."""
    places = _places()
    return _least(lambda: _follow(places)) / STEPS, _least(lambda: _stone_soup(places)) / STEPS


def crowd_scaling() -> tuple[float, float]:
    """A whole scan with 100 people in it, and with 10."""
    return _scan_cost(100), _scan_cost(10)


def _least(work):
    def seconds():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(seconds() for _ in range(REPEATS))


def _places():
    """(step, person, 2): people who walk side by side, 1.5 m apart."""
    x, y = np.meshgrid(1.2 * DT * np.arange(STEPS), 1.5 * np.arange(PEOPLE), indexing="ij")
    return np.dstack([x + 3, y]) + np.random.default_rng(0).normal(0, SIGMA, (STEPS, PEOPLE, 2))


def _follow(places):
    people = People(itertools.count(1), shipped_weights())
    sweep = deskew(clean(RawScan(0.0, -1.5, 0.01, np.full(301, 25.0)), (), 30), 0.0, SE2(), 0j, 0.0)
    segments = np.zeros(PEOPLE, SEGMENT)
    segments["width"], segments["foreground"], segments["size"] = 0.4, 0.9, 1.4
    segments["shape"], segments["score"] = 2.0, 5.0
    for step, centres in enumerate(places @ [1, 1j]):
        segments["centre"], segments["owner"] = centres, -1
        people.follow(sweep._replace(t=step * DT), segments, SE2(), True, 1, NO_ROUTES)
    assert len(people.reported(step * DT, SE2())) == PEOPLE


def _stone_soup(places):
    sensor = LinearGaussian(4, (0, 2), SIGMA**2 * np.eye(2))
    motion = CombinedLinearGaussianTransitionModel([ConstantVelocity(0.5)] * 2)
    updater = KalmanUpdater(sensor)
    associator = GNNWith2DAssignment(
        DistanceHypothesiser(KalmanPredictor(motion), updater, Mahalanobis(), missed_distance=4)
    )
    now = datetime(2000, 1, 1)
    spread = np.diag([SIGMA**2, 1, SIGMA**2, 1])
    tracks = {Track([GaussianState([x, 0, y, 0], spread, now)]) for x, y in places[0]}
    for everyone in places:
        now += timedelta(seconds=DT)
        detections = {Detection(z, timestamp=now, measurement_model=sensor) for z in everyone}
        for track, guess in associator.associate(tracks, detections, now).items():
            track.append(updater.update(guess) if guess else guess.prediction)


def _scan_cost(count):
    """People spread evenly round the scanner walk outwards, so that none hides another."""
    rays = np.exp(1j * math.tau * np.arange(count) / count)[:, None] * [15, 20]
    walkers = [Walker.along(np.column_stack([ray.real, ray.imag]), 1.0) for ray in rays]
    beams = Beams(1440, -math.pi, math.tau / 1440)
    scene = Scene(box(-21, -21, 21, 21), walkers=walkers, beams=beams)
    settling, timed = (list(scene.messages(*span, 1 / DT)) for span in ((0, 3), (3, 5)))
    costs = []
    for _ in range(REPEATS):
        tracker = Tracker(TrackerConfig())
        for message in settling:
            tracker.handle(message)
        start = time.process_time()
        for message in timed:
            tracker.handle(message)
        costs.append((time.process_time() - start) / (len(timed) / 2))
        assert tracker.report().figures["people"] == count
    return min(costs)


if __name__ == "__main__":
    for pair in (imm_step, association, crowd_scaling):
        ours, other = pair()
        print(f"{pair.__name__}: {ours * 1e6:.1f} µs beside {other * 1e6:.1f} µs")
