"""The layer for a ROS map."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.transforms import Affine2D

from trodden.drivers.ros_map import OCCUPIED, UNKNOWN, RosMap
from trodden.plot.canvas import INK

LONGEST_SIDE = 1_200  # pixels; a larger map is coarsened, keeping its thin walls
UNKNOWN_OPACITY = 0.08


def draw_map(axes: Axes, ground: RosMap) -> None:
    """Free floor is clear, so that traffic shows through."""
    opacities = np.minimum(np.arange(UNKNOWN + 1) / OCCUPIED, 1)
    opacities[UNKNOWN] = UNKNOWN_OPACITY
    darkness = (255 * opacities).astype(np.uint8)[ground.values]
    stride = math.ceil(max(darkness.shape) / LONGEST_SIDE)
    for axis, size in enumerate(ground.values.shape):
        darkness = np.maximum.reduceat(darkness, np.arange(0, size, stride), axis)
    placed = Affine2D().scale(stride * ground.resolution).translate(*ground.origin)
    rows, columns = darkness.shape
    image = AxesImage(axes, origin="lower", extent=(0, columns, 0, rows), zorder=1)
    image.set(data=to_rgba_array(INK, np.linspace(0, 1, 256))[darkness])
    image.set_transform(placed + axes.transData)
    axes.add_image(image)
    axes.update_datalim(placed.transform([(0, 0), (columns, 0), (0, rows), (columns, rows)]))
