"""The Brier score of the occupancy forecast, beside constant velocity with a Gaussian spread.

The baseline is given the smoothing and the spread that suit each horizon best on the test moments
themselves. People who arrive after a forecast count against both alike.
"""

import argparse
import itertools
import math
from pathlib import Path

import numpy as np
from scipy.special import erf

from benchmarks.crowds import Crowd, history_until, learn_and_hold_out, places
from trodden.motion.planning.occupancy import Grid, occupancy
from trodden.motion.points import as_points
from trodden.motion.tiles import bounds_of

PLACES = ("thor_magni", "atc")
HORIZONS = np.array([2.0, 5.0])  # s
MOMENTS = 400
SMOOTHINGS = (0.3, 0.6, 1.2, 2.4)  # s
SIGMAS = np.geomspace(0.2, 2.4, 14)  # m


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path, help="the folder with atc.csv and the others")
    parser.add_argument("--places", nargs="+", default=PLACES)
    parser.add_argument("--resolution", type=float, default=0.5, metavar="METRES")
    parser.add_argument("--moments", type=int, default=MOMENTS, help="forecasts to score")
    arguments = parser.parse_args()
    print("Brier scores, times 1,000")
    print("place          horizon  Trodden  constant velocity (sigma)  always empty  gain")
    for place in arguments.places:
        _compare(arguments.tracks / f"{place}.csv", arguments.resolution, arguments.moments)


def _compare(tracks: Path, resolution: float, moments: int) -> None:
    model, crowd = learn_and_hold_out(tracks)
    rows = np.concatenate(crowd.tracks)
    grid = Grid.over(bounds_of(as_points(rows[:, 1:]), resolution), resolution)
    times = rows[rows[:, 0] < rows[:, 0].max() - HORIZONS.max(), 0]
    rivals = list(itertools.product(SMOOTHINGS, SIGMAS))
    scores = []  # by moment, forecaster and horizon
    for now in np.random.default_rng(0).choice(times, moments):
        histories = [history_until(track, now) for track in crowd.during(now, now)]
        forecasts = [model.forecast(past, now + HORIZONS - past[-1, 0]) for past in histories]
        guesses = [occupancy((each.mixture for each in forecasts), grid, len(HORIZONS)), 0.0]
        guesses += [_constant_velocity(histories, now, grid, *rival) for rival in rivals]
        truth = _truth(crowd, now, grid)
        scores.append([1e3 * ((guess - truth) ** 2).mean(axis=(1, 2)) for guess in guesses])
    for horizon, (ours, empty, *others) in zip(HORIZONS, np.transpose(scores), strict=True):
        best = np.argmin(np.mean(others, axis=1))
        gains = others[best] - ours
        print(
            f"{tracks.stem:14} {horizon:7g} {ours.mean():8.4f} {others[best].mean():18.4f} "
            f"({rivals[best][1]:.2f} m) {empty.mean():12.4f}  "
            f"{gains.mean():.4f} ± {2 * gains.std() / moments**0.5:.4f}"
        )


def _truth(crowd: Crowd, now: float, grid: Grid) -> np.ndarray:
    truth = np.zeros((len(HORIZONS), *grid.shape))
    for occupied, t in zip(truth, now + HORIZONS, strict=True):
        for track in crowd.during(t, t):
            cell = places(track, t) / grid.resolution - grid.corner
            occupied[int(cell.imag), int(cell.real)] = 1
    return truth


def _constant_velocity(histories, now: float, grid: Grid, smoothing: float, sigma: float):
    empty = np.ones((len(HORIZONS), *grid.shape))
    for past in histories:
        moves, weights = np.diff(past, axis=0), np.exp((past[1:, 0] - past[-1, 0]) / smoothing)
        velocity = weights @ as_points(moves[:, 1:]) / (weights @ moves[:, 0]) if len(moves) else 0
        ends = as_points(past[-1, 1:]) + velocity * (now + HORIZONS - past[-1, 0])
        for layer, end in zip(empty, ends / grid.resolution - grid.corner, strict=True):
            rows, in_row = _normal_shares(end.imag, sigma / grid.resolution, grid.shape[0])
            columns, in_column = _normal_shares(end.real, sigma / grid.resolution, grid.shape[1])
            layer[rows, columns] *= 1 - np.outer(in_row, in_column)
    return 1 - empty


def _normal_shares(mean: float, sigma: float, cells: int) -> tuple[slice, np.ndarray]:
    first, last = (min(max(round(mean + side * (4 * sigma + 1)), 0), cells) for side in (-1, 1))
    edges = (np.arange(first, last + 1) - mean) / (sigma * math.sqrt(2))
    return slice(first, last), np.diff(erf(edges)) / 2


if __name__ == "__main__":
    main()
