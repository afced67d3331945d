"""Runs the product's commands, and reads what they write."""

import shlex
import subprocess
import time
from pathlib import Path

import numpy as np

from benchmarks.scorers.bags import rows_at, rows_of

STRAY = 1.3  # m from anywhere that people walked


class TrackOutput:
    """What `track` made of a recording. Rows with seen=0 are left out."""

    def __init__(self, out: Path, trajectory: Path | None, seconds: float) -> None:
        rows = rows_of(out)
        self.rows, self.seconds = rows[rows["seen"] == 1], seconds
        self.trajectory = rows_of(trajectory) if trajectory else None

    def at(self, t: float) -> tuple[np.ndarray, np.ndarray]:
        """The ids in one scan, and their places as x + yj."""
        rows = rows_at(self.rows, t)
        return rows["id"], rows["x"] + 1j * rows["y"]

    def from_scanner(self, t: float) -> tuple[np.ndarray, np.ndarray]:
        """The same, in the scanner's own frame."""
        (ids, places), pose = self.at(t), rows_at(self.trajectory, t)[:1]
        if len(ids) and not len(pose):
            raise SystemExit(f"the trajectory has no row at {t}, but the tracks have")
        return ids, (places - pose["x"] - 1j * pose["y"]) * np.exp(-1j * pose["heading"])


class RefusalError(Exception):
    """The product turned an input down, and said why."""


class Product:
    def __init__(self, command: str) -> None:
        self._command = shlex.split(command)

    def run(self, *words: object) -> float:
        """Returns the wall time that it took."""
        start = time.perf_counter()
        done = subprocess.run([*self._command, *map(str, words)], capture_output=True, text=True)
        if done.returncode == 1 and done.stderr and "Traceback" not in done.stderr:
            raise RefusalError(done.stderr)
        if done.returncode:
            raise SystemExit(f"{done.stderr[-2000:]}\n`{words[0]}` failed: {done.returncode}")
        return time.perf_counter() - start

    def track(self, recording: Path, *options: object, trajectory: bool = True) -> TrackOutput:
        out = recording.with_suffix(".csv")
        poses = recording.with_suffix(".poses.csv") if trajectory else None
        options += ("--trajectory", poses) if poses else ()
        return TrackOutput(out, poses, self.run("track", recording, *options, "--out", out))

    def traffic(self, recording: Path) -> tuple[np.ndarray, np.ndarray]:
        """Having learnt a recording: the cells with any traffic, and their people per hour."""
        model, out = recording.with_suffix(".db"), recording.with_suffix(".traffic.csv")
        model.unlink(missing_ok=True)
        self.run("learn", recording, "--model", model)
        self.run("traffic", "--model", model, "--out", out)
        cells = np.atleast_1d(np.genfromtxt(out, delimiter=",", names=True))
        cells = cells[cells["people_per_hour"] > 0]
        return cells["x"] + 1j * cells["y"], cells["people_per_hour"]


def stray_cells(cells: np.ndarray, walked: np.ndarray) -> int:
    return int((abs(cells[:, None] - walked).min(1) > STRAY).sum())
