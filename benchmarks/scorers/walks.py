"""Track files of t, id, x, y, as one array of t, x, y for each person."""

from pathlib import Path

import numpy as np


def read_tracks(path: Path) -> list[np.ndarray]:
    """In order of arrival."""
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    rows = rows[np.lexsort((rows[:, 0], rows[:, 1]))]
    tracks = np.split(rows[:, [0, 2, 3]], np.flatnonzero(np.diff(rows[:, 1])) + 1)
    return sorted(tracks, key=lambda track: track[0, 0])


def write_tracks(path: Path, tracks: list[np.ndarray]) -> None:
    rows = np.concatenate([np.insert(t, 1, i, axis=1) for i, t in enumerate(tracks)])
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    np.savetxt(path, rows, fmt="%.3f,%d,%.3f,%.3f", header="t,id,x,y", comments="")
