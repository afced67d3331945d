"""Real tracks, split in time: a model of the earlier people, and the later ones to test it on."""

import tempfile
from pathlib import Path

import numpy as np

from trodden.api.evaluation import LEARNT_SHARE
from trodden.cli.main import main as trodden
from trodden.motion.forecast.live_people import MEMORY
from trodden.motion.model import Model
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


def learn_and_hold_out(path: Path) -> tuple[Model, Crowd]:
    """The model sees no row from after the first of the later people arrives."""
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    by_id = rows[np.lexsort((rows[:, 0], rows[:, 1]))]
    tracks = np.split(by_id[:, [0, 2, 3]], np.flatnonzero(np.diff(by_id[:, 1])) + 1)
    tracks.sort(key=lambda track: track[0, 0])
    later = tracks[int(LEARNT_SHARE * len(tracks)) :]
    with tempfile.TemporaryDirectory() as folder:
        past, model = Path(folder, path.name), Path(folder, "model.db")
        earlier = rows[rows[:, 0] < later[0][0, 0]]
        np.savetxt(past, earlier, "%.3f,%d,%.3f,%.3f", header="t,id,x,y", comments="")
        if trodden(["learn", str(past), "--model", str(model)]):
            raise SystemExit(1)
        return load_model(model), Crowd(later)
