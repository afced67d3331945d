"""Real tracks, split in time: a model of the earlier people, and the later ones to test it on."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.scorers.walks import read_tracks, write_tracks
from trodden.api.evaluation import LEARNT_SHARE, cases_of, straight_lines
from trodden.cli.main import main as trodden
from trodden.motion.forecast.live_people import MEMORY
from trodden.motion.forecast.mixture import R90_IN_SIGMAS, Mixture
from trodden.motion.model import SiteModel
from trodden.motion.patterns.trail import times_of
from trodden.runtime.storage.models import load_model


class Crowd:
    """People who are each rows of t, x, y."""

    def __init__(self, tracks: list[np.ndarray]) -> None:
        self.tracks = tracks
        self.starts, self.ends = np.array([track[[0, -1], 0] for track in tracks]).T

    def during(self, start: float, end: float) -> list[np.ndarray]:
        return [self.tracks[i] for i in np.flatnonzero((self.starts <= end) & (self.ends >= start))]


def places(track: np.ndarray, times) -> np.ndarray:
    """As x + iy, and NaN outside the track's time."""
    return np.interp(times, track[:, 0], track[:, 1:] @ (1, 1j), np.nan, np.nan)


def history_until(track: np.ndarray, now: float) -> np.ndarray:
    past = track[track[:, 0] <= now]
    return past[past[:, 0] > past[-1, 0] - MEMORY]


def learn_and_hold_out(path: Path) -> tuple[SiteModel, Crowd]:
    """The model sees no row from after the first of the later people arrives."""
    tracks = read_tracks(path)
    later = tracks[int(LEARNT_SHARE * len(tracks)) :]
    with tempfile.TemporaryDirectory() as folder:
        past, model = Path(folder, path.name), Path(folder, "model.db")
        write_tracks(past, [track[track[:, 0] < later[0][0, 0]] for track in tracks])
        if trodden(["learn", str(past), "--model", str(model)]):
            raise SystemExit(1)
        return load_model(model), Crowd(later)


def constant_velocity(crowd: Crowd, steps: int = 12):
    """A forecaster with the smoothing that suits these people best, and a spread that fits them."""
    grid = times_of(steps)
    cases = [case for case in cases_of(crowd.tracks, 3000) if len(case.future) >= len(grid)]
    misses = np.array([abs(straight_lines(c.history, grid) - c.future[: len(grid)]) for c in cases])
    best = misses.mean(axis=(0, 2)).argmin()
    sigmas = np.quantile(misses[:, best], 0.9, axis=0) / R90_IN_SIGMAS

    def forecast(history: np.ndarray, times: np.ndarray) -> Mixture:
        ahead = (times - history[-1, 0])[:, None]
        means = straight_lines(history, ahead[:, 0])[best, :, None].copy()
        variances = 2 * np.interp(ahead, grid, sigmas) ** 2
        return Mixture(np.ones_like(ahead), means, variances, np.zeros_like(means))

    return forecast
