"""The regions that a model was told to forget, so that no merge brings their past back."""

import cmath

import numpy as np

from trodden.motion.records import Floats, Points
from trodden.motion.tables import Sheet, Table, Tables

FORGOTTEN = Table(
    "forgotten",
    {"id": int},
    {"x": float, "y": float, "width": float, "height": float, "turn": float, "until": float},
)
NEVER = -np.inf


class Forgotten:
    def __init__(self, tables: Tables) -> None:
        stored = FORGOTTEN.read(tables)
        self.regions: list[list[float]] = np.column_stack(
            [stored[name] for name in FORGOTTEN.values]
        ).tolist()

    def add(self, bounds: tuple[float, float, float, float], until: float) -> None:
        left, bottom, right, top = bounds
        centre = (left + right) / 2, (bottom + top) / 2
        self.regions.append([*centre, right - left, top - bottom, 0.0, until])

    def until(self, centres: Points, side: float = 0.0) -> Floats:
        """The time up to which each point, or square around one, is forgotten; else NEVER."""
        latest = np.full(len(centres), NEVER)
        for x, y, width, height, turn, until in self.regions:
            offsets = 2 * (centres - complex(x, y)) * cmath.rect(1, -turn)
            inside = (abs(offsets.real) < width + side) & (abs(offsets.imag) < height + side)
            latest[inside] = np.maximum(latest[inside], until)
        return latest

    def move(self, x: float, y: float, turn: float) -> None:
        for region in self.regions:
            centre = complex(*region[:2]) * cmath.rect(1, turn) + complex(x, y)
            region[:2], region[4] = (centre.real, centre.imag), region[4] + turn

    def sheet(self) -> Sheet:
        columns = np.reshape(self.regions, (-1, len(FORGOTTEN.values))).T
        values = dict(zip(FORGOTTEN.values, columns, strict=True))
        return FORGOTTEN.sheet(id=np.arange(len(self.regions)) + 1, **values)
