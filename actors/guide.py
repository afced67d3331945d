"""Tells the tracker what a model knows of the robot's surroundings."""

import math

import numpy as np

from trodden.motion.detection.place import CELL, FREE, FULL
from trodden.motion.forecast.obstacles import FloorPlan
from trodden.motion.model import SiteModel
from trodden.motion.tiles import bounds_of
from trodden.runtime.protocol.messages import Floor, Surroundings, Tracks

REACH = 15.0  # m each way
RENEWAL = (3.0, 5.0)  # m that the robot may go, and s, before it is told again
MAP_SIGHTINGS = 4  # that a cell of the user's map counts for


class Guide:
    """A `plan` serves while the model has no map of its own."""

    def __init__(
        self, model: SiteModel, plan: FloorPlan | None = None, floor: Floor = None
    ) -> None:
        self._model, self._plan, self._floor = model, plan, floor
        self._told_at, self._told_t = 0j, -math.inf

    def hear(self, tracks: Tracks) -> list[Surroundings]:
        at, model = complex(*tracks.scanner_pose[:2]), self._model
        if abs(at - self._told_at) < RENEWAL[0] and abs(tracks.t - self._told_t) < RENEWAL[1]:
            return []
        self._told_at, self._told_t = at, tracks.t
        with model.lock:
            corner, counts = model.traffic.wall_grid.occupancy.around(at, REACH)
            hmm = model.hmm.around(bounds_of(np.array([at]), REACH))
        if plan := model.floor_plan or self._plan:
            for kind, cells in ((FREE, plan.free), (FULL, plan.occupied)):
                drawn = np.zeros(counts.shape[1:], bool)
                plan._replace(occupied=cells).draw(drawn, corner)
                counts[kind, drawn] += MAP_SIGHTINGS
        x, y = CELL * corner.real, CELL * corner.imag
        counts = counts if counts.any() else counts[:, :0, :0].copy()
        routes = hmm.means, hmm.successors, hmm.probabilities
        return [Surroundings(x, y, counts, *routes, self._floor)]
