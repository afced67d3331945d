"""Replays the example planner's paths, and the shortest ones, against people it has never seen."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.crowds import Crowd, learn_and_hold_out, places
from examples.planner import RADIUS, Planner
from trodden.actors.learner import Learner
from trodden.runtime.protocol.queries import Cost, TrafficQuery

PLACES = ("atc", "grand_central", "edinburgh", "thor_magni")
TRIPS = 100
DEPARTURES = 30  # for each trip
SHORTEST_TRIP = 10.0  # m, as the crow flies
TICK = 0.1  # s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path, help="the folder with atc.csv and the others")
    parser.add_argument("--places", nargs="+", default=PLACES)
    parser.add_argument("--detours", nargs="+", type=float, default=[10.0], metavar="METRES")
    parser.add_argument("--trips", type=int, default=TRIPS)
    arguments = parser.parse_args()
    print("place          detour  length m  extra  people met  fewer       `cost` expected")
    for place in arguments.places:
        _compare(arguments.tracks / f"{place}.csv", [0.0, *arguments.detours], arguments.trips)


def _compare(tracks: Path, detours: list[float], trips: int) -> None:
    model, crowd = learn_and_hold_out(tracks)
    learner, rng = Learner(model), np.random.default_rng(0)
    planner = Planner(learner.answer(TrafficQuery()))
    results = []  # by trip and detour: length, met, expected
    while len(results) < trips:
        start, goal = planner.first + rng.choice(np.argwhere(planner.floor), 2)
        if np.hypot(*(goal - start)) < SHORTEST_TRIP:
            continue
        paths = [planner.plan(start, goal, detour) for detour in detours]
        if paths[0] is not None:
            latest = crowd.starts.max() - max(path[-1, 0] for path in paths)
            departures = rng.uniform(crowd.starts.min(), latest, DEPARTURES)
            results.append([_drive(path, departures, crowd, learner) for path in paths])
    lengths, met, expected = np.transpose(results)
    for i, detour in enumerate(detours):
        saved = (met[0] - met[i]) / met[0].mean()
        print(
            f"{tracks.stem:14} {detour:6g} {lengths[i].mean():9.1f} "
            f"{lengths[i].sum() / lengths[0].sum() - 1:6.1%} {met[i].mean():11.2f} "
            f"{saved.mean():6.0%} ± {2 * saved.std() / trips**0.5:3.0%} {expected[i].mean():15.2f}"
        )


def _drive(path, departures, crowd: Crowd, learner: Learner) -> tuple[float, float, float]:
    ticks = np.arange(0, path[-1, 0], TICK)
    robot = places(path, ticks)
    met = sum(
        (abs(places(track, departure + ticks) - robot) < RADIUS).any()
        for departure in departures
        for track in crowd.during(departure, departure + ticks[-1])
    )
    cost = learner.answer(Cost(path=path.tolist(), radius=RADIUS, hour="all", live=False))
    return cost["length"], met / len(departures), cost["usual"]


if __name__ == "__main__":
    main()
