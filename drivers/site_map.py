"""A user's ROS map, as walls for a model's forecasts, unless it is plainly of another place."""

import math
from functools import cached_property
from pathlib import Path

import numpy as np

from trodden.drivers.ros_map import FREE, OCCUPIED, RosMap
from trodden.motion.forecast.obstacles import FloorPlan
from trodden.motion.map.fingerprint import FEWEST, Fingerprint
from trodden.motion.map.walls import CELL
from trodden.motion.model import SiteModel
from trodden.motion.records import Ints, Points
from trodden.motion.tiles import floor
from trodden.runtime.errors import TroddenError

FLOOR_PROBES = 4  # along each side of a 1 m cell
MOST_STRIDES = 5_000  # that are held against the map
STRIDE_PROBES = np.linspace(0, 1, 24)
FEWEST_SQUARES = 12  # m² of walked ground that count as evidence; one closed door is none
MOST_OFF_FLOOR = 0.4  # of the strides that the map covers
MOST_THROUGH_WALLS = 0.15
BEYOND = np.int64(-1)
REMEDY = "give this place's map, or move the model onto it with `trodden model align`"


class SiteMap:
    def __init__(self, name: object, ground: RosMap) -> None:
        self._name, self._ground = name, ground

    @cached_property
    def plan(self) -> FloorPlan:
        values, resolution, origin, _ = self._ground
        try:
            return FloorPlan.of(values == OCCUPIED, resolution, complex(*origin), values == FREE)
        except ValueError as error:
            raise TroddenError(
                f"{self._name}: {error}; crop it, or correct its resolution"
            ) from None

    def check(self, model: SiteModel) -> None:
        """Raises if the model's walls, or else its people's walks, rule the map out."""
        seen = model.traffic.wall_grid.fingerprint()
        if len(seen.walls) >= FEWEST:
            agreement = self._fingerprint.agreement(seen)
            if agreement.confirms:
                return
            if agreement.contradicts:
                raise self._refusal("its walls are not where the scanners saw them")
        samples = model.hmm.samples.rows
        slots = np.flatnonzero((samples["serial"] != 0) & (samples["next"] >= 0))
        starts = samples[slots[:: len(slots) // MOST_STRIDES + 1]]
        strides = samples["position"][starts["next"]] - starts["position"]
        values = self._values_at(starts["position"][:, None] + strides[:, None] * STRIDE_PROBES)
        covered = values[:, 0] != BEYOND  # a map may show only a part of the place
        off_floor, crossing = covered & (values[:, 0] >= OCCUPIED), (values == OCCUPIED).any(axis=1)
        for wrong, most, cause in (
            (~covered, len(covered) - 1, "lies beyond its edges"),
            (off_floor, MOST_OFF_FLOOR * covered.sum(), "is largely off its floor"),
            (
                covered & crossing,
                MOST_THROUGH_WALLS * covered.sum(),
                "often crosses its walls",
            ),
        ):
            squares = len(np.unique(floor(starts["position"][wrong])))
            if squares >= FEWEST_SQUARES and wrong.sum() > most:
                raise self._refusal(f"the walking that was learnt {cause}")

    @cached_property
    def _fingerprint(self) -> Fingerprint:
        return fingerprint_of(self._ground)

    def _values_at(self, points: Points) -> Ints:
        values, resolution, origin, _ = self._ground
        pixels = floor((points - complex(*origin)) / resolution)
        rows, columns = (
            pixels.imag.clip(0, len(values) - 1),
            pixels.real.clip(0, values.shape[1] - 1),
        )
        inside = pixels == columns + 1j * rows
        return np.where(inside, values[rows.astype(int), columns.astype(int)], BEYOND)

    def _refusal(self, cause: str) -> TroddenError:
        return TroddenError(f"{self._name} is not a map of the model's place: {cause}; {REMEDY}")


def give_map(model: SiteModel, path: Path, ground: RosMap) -> None:
    site = SiteMap(path, ground)
    site.check(model)
    model.floor_plan = site.plan


def fingerprint_of(ground: RosMap) -> Fingerprint:
    """Only the faces of its walls, which is all that a scanner sees, as thinly as a model has."""
    solid, free = ground.values == OCCUPIED, ground.values == FREE
    around = np.pad(~solid, 1)
    faces = solid & (around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:])
    points = _centres(ground, *np.nonzero(faces))
    _, cells, counts = np.unique(floor(points / CELL), return_inverse=True, return_counts=True)
    walls = np.zeros(len(counts), complex)
    np.add.at(walls, cells, points / counts[cells])

    stride = max(math.floor(1 / (FLOOR_PROBES * ground.resolution)), 1)
    rows, columns = np.nonzero(free[::stride, ::stride])
    probes = floor(_centres(ground, stride * rows, stride * columns))
    corners, counts = np.unique(probes, return_counts=True)
    return Fingerprint(walls, corners[counts * (stride * ground.resolution) ** 2 >= 0.5])


def _centres(ground: RosMap, rows: Ints, columns: Ints) -> Points:
    pixels = columns + 0.5 + 1j * (rows + 0.5)
    return np.asarray(complex(*ground.origin) + pixels * ground.resolution)
