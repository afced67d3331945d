"""Drives the example planner among recorded people, with forecasts and with constant velocity.

The people were never learnt, and do not step aside. Constant velocity gets the smoothing that
suits those very people best, and a Gaussian that holds nine in ten of them at each step.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.crowds import Crowd, constant_velocity, history_until, learn_and_hold_out, places
from examples.planner import AHEAD, ARRIVED, CYCLE, PATIENCE, PERSONAL_SPACE, SPEED, Planner
from trodden.actors.learner import Learner
from trodden.motion.planning.encounters import meetings, resampled
from trodden.motion.planning.people import mixture_at, times_ahead
from trodden.runtime.protocol.queries import TrafficQuery

PLACES = ("atc", "thor_magni")
TRIP = (10.0, 20.0)  # m, as the crow flies
HEEDED = 8.0  # m; anyone further off cannot be met within a path
TICK = 0.1  # s
LATEST = 3.0  # times a trip's time on an empty floor, after which it is given up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path, help="the folder with atc.csv and the others")
    parser.add_argument("--places", nargs="+", default=PLACES)
    parser.add_argument("--trips", type=int, default=120)
    parser.add_argument("--patience", type=float, default=PATIENCE, metavar="SECONDS")
    arguments = parser.parse_args()
    print("Heeding nobody, with constant velocity, with forecasts; then the last two's difference")
    for place in arguments.places:
        _compare(arguments.tracks / f"{place}.csv", arguments.trips, arguments.patience)


def _compare(tracks: Path, trips: int, patience: float) -> None:
    model, crowd = learn_and_hold_out(tracks)
    planner, rng = Planner(Learner(model).answer(TrafficQuery())), np.random.default_rng(0)
    rivals = None, constant_velocity(crowd), partial(mixture_at, model)
    results = []  # by trip and rival: close passes, seconds
    while len(results) < trips:
        start, goal = planner.first + rng.choice(np.argwhere(planner.floor), 2)
        if TRIP[0] < np.hypot(*(goal - start)) < TRIP[1]:
            way, departure = planner.plan(start, goal), rng.choice(crowd.starts)
            if way is not None:
                steer = partial(planner.steer, patience=patience)
                results.append([_drive(steer, way, departure, crowd, rival) for rival in rivals])
    for name, figures in zip(("close passes", "seconds"), np.transpose(results), strict=True):
        means, gaps = " ".join(f"{mean:6.2f}" for mean in figures.mean(1)), figures[2] - figures[1]
        gap = f"{gaps.mean():+.2f} ± {2 * gaps.std() / trips**0.5:.2f}"
        print(f"{tracks.stem:14} {name:13} {means}  {gap}", flush=True)


def _drive(steer, way, departure: float, crowd: Crowd, forecaster) -> tuple[int, float]:
    def close_passes(paths: np.ndarray) -> np.ndarray:
        times = times_ahead(now + AHEAD, now)
        tracks = crowd.during(now, now) if forecaster else ()
        histories = (history_until(track, now) for track in tracks)
        near = (rows for rows in histories if abs(rows[-1, 1:] @ (1, 1j) - here) < HEEDED)
        robots = resampled(paths, now + AHEAD, times)
        return meetings((forecaster(rows, times) for rows in near), robots, PERSONAL_SPACE)[:, -1]

    (here, goal), now = way[[0, -1], 1:] @ (1, 1j), departure
    driven = [(now, here.real, here.imag)]
    while abs(goal - here) > ARRIVED and now < departure + LATEST * way[-1, 0] / SPEED:
        here, now = here + steer(here, way, close_passes) * CYCLE, now + CYCLE
        driven.append((now, here.real, here.imag))
    ticks = np.arange(departure, now, TICK)
    robot, around = places(np.array(driven), ticks), crowd.during(departure, now)
    passes = sum((abs(places(track, ticks) - robot) < PERSONAL_SPACE).any() for track in around)
    return passes, now - departure


if __name__ == "__main__":
    main()
