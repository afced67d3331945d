"""The map that the learner's forecasts heed, for as long as it fits what is learnt."""

from contextlib import suppress

import numpy as np

from trodden.drivers.ros_map import FREE, OCCUPIED, UNKNOWN, RosMap
from trodden.drivers.site_map import SiteMap
from trodden.motion.model import SiteModel
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol import ros
from trodden.runtime.protocol.messages import Problem

LEAST_NEWS = 50  # samples and changes to the walls, before the map is checked again


def ground_of(message: ros.Map) -> RosMap:
    given = message.values()
    values = np.where(given >= ros.OCCUPIED, np.uint8(OCCUPIED), np.uint8(FREE))
    values[given < 0] = UNKNOWN
    return RosMap(values, message.resolution, (message.x, message.y))


class CheckedMap:
    """A map in the configuration outranks one from ROS."""

    def __init__(self, model: SiteModel, configured: SiteMap | None) -> None:
        self.problems: list[Problem] = []
        self._model, self._map, self._is_configured = model, configured, configured is not None
        self._due = 0

    def hear(self, message: ros.Map) -> None:
        if self._is_configured:
            return
        with suppress(ValueError):  # a damaged map leaves the last one in force
            self._map, self._due = SiteMap("the map from ROS", ground_of(message)), 0

    def review(self) -> None:
        """A young model rules out no map, so check again whenever it has doubled."""
        model = self._model
        learnt = model.hmm.samples.count + model.traffic.wall_grid.version
        if self._map is None or learnt < self._due:
            return
        self._due = 2 * learnt + LEAST_NEWS
        try:
            self._map.check(model)
            model.floor_plan, self.problems = self._map.plan, []
        except TroddenError as error:
            model.floor_plan, self.problems = None, [Problem("wrong_map", str(error))]
