"""The regions that a model was told to forget, so that no merge brings their past back."""

import cmath

import numpy as np

from trodden.motion.records import Floats, Points
from trodden.motion.tables import Sheet, Table, Tables

FORGOTTEN = Table(
    "forgotten",
    {"id": int},
    dict.fromkeys(["x", "y", "width", "height", "turn", "until"], float) | {"walks_only": int},
)
NEVER = -np.inf
EVERYWHERE = (-1e12, -1e12, 1e12, 1e12)


class Forgotten:
    def __init__(self, tables: Tables) -> None:
        stored = FORGOTTEN.read(tables)
        self.regions: list[list[float]] = np.column_stack(
            [stored[name] for name in FORGOTTEN.values]
        ).tolist()

    def add(
        self, bounds: tuple[float, float, float, float], until: float, walks_only: bool = False
    ) -> None:
        left, bottom, right, top = bounds
        centre = (left + right) / 2, (bottom + top) / 2
        self.regions.append([*centre, right - left, top - bottom, 0.0, until, walks_only])

    def until(self, centres: Points, side: float = 0.0) -> Floats:
        """The time up to which each point, or square around one, is forgotten; else NEVER."""
        return self._until(centres, side, [region for region in self.regions if not region[-1]])

    def walks_until(self, points: Points) -> Floats:
        """Likewise for walks, which may be erased where the traffic and the walls are kept."""
        return self._until(points, 0.0, self.regions)

    @staticmethod
    def _until(centres: Points, side: float, regions: list[list[float]]) -> Floats:
        latest = np.full(len(centres), NEVER)
        for x, y, width, height, turn, until, _ in regions:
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
        values["walks_only"] = values["walks_only"].astype(np.int64)
        return FORGOTTEN.sheet(id=np.arange(len(self.regions)) + 1, **values)
