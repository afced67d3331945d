"""A ROS map as a picture for the page."""

import io
import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from trodden.drivers.ros_map import OCCUPIED, UNKNOWN, RosMap

LONGEST_SIDE = 4_096  # pixels; a larger map is coarsened
FREE_SHADE, WALL_SHADE = 42, 165
TINT = (0.62, 0.77, 1.0)


class MapImage(NamedTuple):
    png: bytes  # clear where the map knows nothing
    resolution: float
    origin: tuple[float, float]  # of the bottom left corner
    known: list[tuple[float, float]]  # two opposite corners of what it knows, if anything


def map_image(ground: RosMap) -> MapImage:
    shade_of = np.interp(np.arange(UNKNOWN + 1), [0, OCCUPIED], [FREE_SHADE, WALL_SHADE])
    shade_of[UNKNOWN] = 0
    shades = shade_of.astype(np.uint8)[ground.values]
    stride = math.ceil(max(shades.shape) / LONGEST_SIDE)
    for axis, size in enumerate(shades.shape):  # by the maximum, which keeps thin walls
        shades = np.maximum.reduceat(shades, np.arange(0, size, stride), axis)
    png = io.BytesIO()
    image = Image.fromarray(shades[::-1])
    image.putpalette(np.outer(np.arange(256), TINT).astype(np.uint8).tobytes())
    image.save(png, "PNG", transparency=0)
    resolution, (x, y) = stride * ground.resolution, ground.origin
    columns, rows = (np.flatnonzero(shades.any(axis)).tolist() for axis in (0, 1))
    corners = [(columns[0], rows[0]), (columns[-1] + 1, rows[-1] + 1)] if rows else []
    known = [(x + resolution * column, y + resolution * row) for column, row in corners]
    return MapImage(png.getvalue(), resolution, ground.origin, known)
