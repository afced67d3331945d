"""The ROS map to draw for each floor."""

from collections.abc import Callable
from pathlib import Path

from trodden.drivers.ros_map import RosMap, read_map
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Floor
from trodden.view.map_image import MapImage, map_image


class FloorMaps:
    """As for the service, `map.yaml` is the unnamed floor's, and `map.2.yaml` that of floor 2.

    One that `is_chosen` by the user also serves for the floor that is shown first.
    """

    def __init__(
        self, path: Path, ground: RosMap, is_chosen: bool, warn: Callable[[str], None]
    ) -> None:
        self._path, self._is_chosen, self._warn = path, is_chosen, warn
        self._images: dict[Floor, MapImage | None] = {None: map_image(ground)}

    def of(self, floor: Floor) -> MapImage | None:
        if floor not in self._images:
            chosen = self._images[None] if self._is_chosen else None
            self._images[floor] = self._read(floor) or chosen
        self._is_chosen = False
        return self._images[floor]

    def _read(self, floor: Floor) -> MapImage | None:
        from trodden.runtime.storage.floors import path_of_floor  # which loads numba

        try:
            path = path_of_floor(self._path, floor)
            return map_image(read_map(path)[0]) if path.exists() else None
        except (TroddenError, OSError) as error:
            self._warn(str(error))
            return None
