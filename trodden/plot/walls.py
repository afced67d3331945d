"""The layer for things that stay put."""

from matplotlib.axes import Axes

from trodden.motion.records import Floats

WALL = "#616e7c"


def draw_walls(axes: Axes, points: Floats) -> None:
    """Rows of x, y at which the scanner saw something solid."""
    axes.plot(*points.T, "o", ms=2.5, mew=0, color=WALL, zorder=1)
