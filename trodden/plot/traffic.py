"""The layers for traffic and flow."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.transforms import ScaledTranslation

from trodden.motion.points import as_xy
from trodden.motion.records import Points
from trodden.motion.tiles import CENTRE
from trodden.motion.traffic.flows import Flows
from trodden.plot.canvas import INK, MUTED

RATES = LinearSegmentedColormap.from_list("rates", ["#eef0f2", "#fde3a7", "#f7a35c", "#e2543e"])
UNWATCHED: dict[str, Any] = {"facecolor": "white", "edgecolor": "#b8c0c8", "hatch": "////", "lw": 0}
SQUARE = np.array([0, 1, 1 + 1j, 1j])
ONE_WAY = 1 / 3  # from here on, two in three walk the same way
QUIET = 0.05  # of the busy rate; a quieter cell gets no arrow
STROKE = np.array([-0.38 - 0.03j, 0.38 - 0.03j, 0.38 + 0.03j, -0.38 + 0.03j])  # m
HALF_ARROW = np.array([-0.42 + 0.04j, 0.1 + 0.04j, 0.1 + 0.17j])
ARROW = np.array([*HALF_ARROW, 0.45, *HALF_ARROW[::-1].conj()])


def draw_traffic(axes: Axes, cells: Points, flows: Flows, busy: float) -> None:
    """Each watched cell, coloured by its people per hour. Unknown ground stays white."""
    outlines, watched = as_xy(cells[:, None] + SQUARE), flows.watched_s > 0
    if not watched.all():
        axes.add_collection(PolyCollection(list(outlines[~watched]), zorder=0.6, **UNWATCHED))
        axes.fill([], [], label="not watched then", **UNWATCHED)
    squares = PolyCollection(
        list(outlines[watched]),
        array=flows.people_per_hour[watched],
        cmap=RATES,
        norm=PowerNorm(0.5, 0, busy),
        lw=0,
        antialiased=False,
        zorder=0.6,
    )
    axes.add_collection(squares)
    draw_scale(axes, squares, "max")


def draw_scale(axes: Axes, colours: ScalarMappable, extend: str) -> None:
    beside = axes.transAxes + ScaledTranslation(0.2, 0, axes.figure.dpi_scale_trans)
    scale = axes.inset_axes((1, 0.5, 0.02, 0.5), transform=beside)
    bar = axes.figure.colorbar(colours, scale, extend=extend)
    bar.set_label("people per hour", color=MUTED, fontsize=9)
    scale.tick_params(length=0, labelcolor=MUTED, labelsize=8)
    scale.spines[:].set_visible(False)


def draw_flow(axes: Axes, cells: Points, flows: Flows, busy: float) -> None:
    """An arrow where most walk one way, and a stroke along the commonest line where not."""
    walked = (flows.people_per_hour > QUIET * busy) & np.isfinite(flows.heading)
    walked &= flows.watched_s > 0
    centres, ways = cells[walked] + CENTRE, np.exp(1j * flows.heading[walked])
    one_way = flows.one_way[walked] > ONE_WAY
    for chosen, shape, alpha, marker, label in (
        (one_way, ARROW, 0.85, r"$\rightarrow$", "mostly one way"),
        (~one_way, STROKE, 0.45, "_", "both ways"),
    ):
        outlines = as_xy(centres[chosen, None] + ways[chosen, None] * shape)
        axes.add_collection(PolyCollection(list(outlines), fc=(INK, alpha), lw=0, zorder=2))
        axes.plot([], [], ls="", marker=marker, ms=11, color=INK, alpha=alpha, label=label)
