"""The sheet that every layer draws on, and the colours they share."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.text import OffsetFrom

from trodden.motion.records import Floats

INK = "#1f2933"
MUTED = "#7b8794"
FAINT = "#e9ecef"
# East, north, west, south and east again: equally dark, so that no direction stands out.
HEADINGS = LinearSegmentedColormap.from_list(
    "headings", ["#e4572e", "#b5a000", "#00a3a3", "#7b5ce0", "#e4572e"]
)

MARGIN = 1.0  # m around what is drawn
INCHES_PER_METRE = 0.3
LONG_SIDE = (8.0, 18.0)  # inches, least and most
SHORTEST_SIDE = 2.0  # inches
DOTS_PER_INCH = 130


class Picture(Figure):
    """A figure that a notebook shows by itself, though pyplot knows nothing of it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """With the legend and the compass, which lie outside the figure's own frame."""
        options.setdefault("bbox_inches", "tight")
        super().savefig(*arguments, **options)

    def png(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=DOTS_PER_INCH)
        return png.getvalue()

    _repr_png_ = png


def new_axes(title: str = "") -> Axes:
    """A map in metres, on a figure of its own."""
    axes = Picture().add_subplot()
    style(axes, title)
    return axes


def style(axes: Axes, title: str = "") -> None:
    axes.set_aspect("equal")
    axes.set_title(title, loc="left", color=INK, fontsize=11)
    axes.set_xlabel("x (m)", color=MUTED, fontsize=9)
    axes.set_ylabel("y (m)", color=MUTED, fontsize=9)
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.tick_params(length=0, labelcolor=MUTED, labelsize=8)
    axes.grid(color=FAINT, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)


def save(axes: Axes, path: Path) -> None:
    path.write_bytes(finish(axes).png())


def finish(axes: Axes) -> Picture:
    """Frame all that was drawn, and add a legend if any layer has a label."""
    figure = axes.figure
    assert isinstance(figure, Picture)
    drawn = np.nan_to_num(np.array(axes.dataLim.extents), posinf=0, neginf=0)
    least, greatest = drawn[:2] - MARGIN, drawn[2:] + MARGIN
    axes.set(xlim=(least[0], greatest[0]), ylim=(least[1], greatest[1]))
    size = greatest - least
    inches = size / size.max() * np.clip(size.max() * INCHES_PER_METRE, *LONG_SIDE)
    figure.set_size_inches(*np.maximum(inches, SHORTEST_SIDE))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower left", bbox_to_anchor=(1.0, 0.0), frameon=False, fontsize=9)
    return figure


def heading_colours(headings: Floats) -> Floats:
    """Rows of red, green, blue and alpha."""
    return np.asarray(HEADINGS(headings / math.tau % 1))


def draw_compass(axes: Axes) -> None:
    """The key to `heading_colours`, beside the top right corner."""
    points = OffsetFrom(axes, (1, 1))
    centre = np.array([38, -28])
    headings = np.linspace(0, math.tau, 8, endpoint=False)
    for heading, colour in zip(headings, heading_colours(headings), strict=True):
        ray = np.array([math.cos(heading), math.sin(heading)])
        tip, tail = tuple(centre + 26 * ray), tuple(centre + 4 * ray)
        arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 1.5}
        axes.annotate("", tip, tail, points, points, arrow, annotation_clip=False)
    axes.annotate("heading", (38, -66), xycoords=points, ha="center", color=MUTED, fontsize=9)
