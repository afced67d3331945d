"""Chooses each scene's place: a made-up one, or a stretch of a real recording."""

from pathlib import Path

from numpy.random import Generator

from training import recordings
from training.examples import SCANS
from training.rendering import Scans
from training.scenes import TrainingScene, staged
from training.worlds import made_up, open_ground
from trodden.motion.detection.network import Weights

SNAPSHOTS = 16  # that show the same people and things
SHARES = {"made up": 0.43, "drives": 0.42, "empty": 0.1, "legs": 0.05}
SNAPSHOT_SHARES = {"made up": 0.3, "drives": 0.5, "empty": 0.1, "legs": 0.1}


class Sources:
    """Recordings whose names start with any of `without` are left out."""

    def __init__(self, data: Path, without: tuple[str, ...], weights: Weights) -> None:
        def found(*patterns: str) -> list[Path]:
            paths = sorted(path for pattern in patterns for path in data.glob(pattern))
            return [path for path in paths if not path.name.startswith(without)]

        drives = [path for path in found("drives/*.npz") if path.stem != "freiburg_mapped"]
        self._accompanied = [path.stem == "aces" for path in drives]
        self._real = {
            "drives": [recordings.read_drive(path) for path in drives],
            "empty": [recordings.read_empty(path, weights) for path in found("labelled/empty_*")],
            "legs": [
                recordings.read_legs(path)
                for path in found("labelled/legs_?", "scans/legs_three_people.bag")
            ],
        }

    def scene(self, rng: Generator) -> TrainingScene:
        kind = rng.choice(list(SHARES), p=list(SHARES.values()))
        if not (wholes := self._real.get(kind)):
            return staged(rng, made_up(rng, SCANS))
        number, is_drive = rng.integers(len(wholes)), kind == "drives"
        return staged(rng, recordings.stretch_of(rng, wholes[number], SCANS))._replace(
            has_passers_by=is_drive, has_companions=is_drive and self._accompanied[number]
        )

    def snapshots(self, rng: Generator) -> Scans:
        kind = rng.choice(list(SNAPSHOT_SHARES), p=list(SNAPSHOT_SHARES.values()))
        if not (wholes := self._real.get(kind)):
            return open_ground(rng, SNAPSHOTS)
        return recordings.sample_of(rng, wholes[rng.integers(len(wholes))], SNAPSHOTS)
