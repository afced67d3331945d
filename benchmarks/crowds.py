"""Real tracks, split in time: a model of the earlier people, and the later ones to test it on."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.scorers.walks import read_tracks, write_tracks
from trodden.api.evaluation import LEARNT_SHARE
from trodden.cli.main import main as trodden
from trodden.motion.forecast.live_people import MEMORY
from trodden.motion.model import SiteModel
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
