"""What the ROS bridge forwards. Decoding checks each field, since any program can send these."""

import zlib
from typing import Annotated

import numpy as np
from msgspec import Meta, field
from numpy.typing import NDArray

from trodden.runtime.protocol.messages import MAX_BEAMS, Angle, Message, Name
from trodden.runtime.protocol.queries import Coordinate, Time

MAX_MAP_CELLS = 64_000_000
OCCUPIED = 65  # and above, as ROS's map server has it


class RosScan(Message, frozen=True):
    """A LaserScan. Its stamp is on ROS's clock, which may be a simulator's or a bag's."""

    topic = "laser_scan"
    t: Time
    frame: Name
    angle_min: Angle
    angle_increment: Angle
    range_min: float
    range_max: float
    packed: Annotated[bytes, Meta(max_length=4 * MAX_BEAMS)] = field(name="ranges")
    time_increment: float = 0.0

    def __post_init__(self) -> None:
        if len(self.packed) % 4:
            raise ValueError("`ranges` must be float32, four bytes to a beam")

    @property
    def ranges(self) -> NDArray[np.float32]:
        return np.frombuffer(self.packed, "<f4")


class Transforms(Message, frozen=True):
    """Each row is a stamp, a parent, a child, a translation and a quaternion."""

    topic = "tf"
    rows: list[
        tuple[Time, Name, Name, tuple[float, float, float], tuple[float, float, float, float]]
    ]
    static: bool = False


class NamedFloor(Message, frozen=True):
    """What was last said on `trodden/floor`. An empty name is none."""

    topic = "floor"
    name: Name


class Map(Message, frozen=True):
    """An OccupancyGrid. Its rows run along x from the corner (`x`, `y`), and go up y."""

    topic = "map"
    frame: Name
    x: Coordinate
    y: Coordinate
    resolution: Annotated[float, Meta(ge=0.001, le=10)]
    width: Annotated[int, Meta(ge=1)]
    cells: bytes  # zlib of int8: -1 for unknown, else 0 for free to 100 for occupied

    def values(self) -> NDArray[np.int8]:
        """By row and column. Raises ValueError if `cells` is damaged or past the limit."""
        unpacker = zlib.decompressobj()
        try:
            unpacked = unpacker.decompress(self.cells, MAX_MAP_CELLS + 1)
        except zlib.error:
            raise ValueError("`cells` must be compressed with zlib") from None
        if not (unpacker.eof and 0 < len(unpacked) <= MAX_MAP_CELLS) or len(unpacked) % self.width:
            raise ValueError(f"`cells` must be whole rows, and at most {MAX_MAP_CELLS:,}")
        return np.frombuffer(unpacked, np.int8).reshape(-1, self.width)

    def occupied(self) -> NDArray[np.bool_]:
        return self.values() >= OCCUPIED
