"""A table of another program's detections, as a recording from a detector that stands still."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trodden.drivers.detections import packed_people
from trodden.drivers.recordings.recording import Recording
from trodden.motion.records import Floats
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan
from trodden.runtime.protocol.sensors import MAX_DETECTIONS


class DetectionTable(Recording):
    """The rows are t, x, y, sigma and score, in any order. Those of one time are one message."""

    def __init__(self, name: str, rows: Floats) -> None:
        super().__init__(Path(name))
        self._rows = rows[rows[:, 0].argsort(kind="stable")]
        times, counts = np.unique(rows[:, 0], return_counts=True)
        self._starts = np.cumsum(counts)[:-1]
        if counts.max(initial=0) > MAX_DETECTIONS:
            raise TroddenError(
                f"{name} has {counts.max():,} rows at t = {times[counts.argmax()]:.15g}, and may "
                f"have at most {MAX_DETECTIONS:,}; give each detection its own time, in seconds"
            )

    def placed_scans(self) -> Iterator[tuple[Pose, Scan]]:
        if not len(self._rows):
            return
        # Nothing says where the detector is. Near them, float32 keeps their places precise.
        x, y = self._rows[:, 1:3].min(axis=0).tolist()
        for rows in np.split(self._rows, self._starts):
            t, people = float(rows[0, 0]), packed_people(*(rows[:, 1:] - [x, y, 0, 0]).T)
            yield Pose(t, x, y, 0.0, fixed=True), Scan(t, 0.0, 0.0, b"", people=people)
