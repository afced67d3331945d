"""The layer for one person's forecast."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from trodden.motion.records import Floats
from trodden.plot.canvas import INK

FORECAST = "#0b57d0"
RADII = 3  # circles along the main path
SHOWN_PAST = 12.0  # s
LABEL_GAP = 17  # points


def draw_forecast(axes: Axes, history: Floats, reply: Mapping[str, Any]) -> None:
    """Rows of t, x, y so far, and from a `predict` reply the path, its radii and other routes."""
    history = np.asarray(history, dtype=float)
    seen = history[history[:, 0] >= history[-1, 0] - SHOWN_PAST, 1:3]
    _draw_radii(axes, reply["path"])
    if len(reply["routes"]) > 1:
        _draw_routes(axes, seen[-1], reply["routes"])
    _line(axes, _points(seen[-1], reply["path"]), FORECAST, 3, label="forecast")
    _line(axes, seen, INK, 2.5, label="seen so far")
    axes.plot(*seen[-1], "o", ms=9, color=INK, mec="white", zorder=6)


def _draw_routes(axes: Axes, start: Floats, routes: Sequence[Mapping[str, Any]]) -> None:
    """Each with its probability, written just beyond its end."""
    for number, route in enumerate(routes):
        points = _points(start, route["path"])
        label = "" if number else "possible route"
        _line(axes, points, FORECAST, 1.8, ls=(0, (2, 1.5)), label=label)
        onward = np.angle((points[-1] - points[len(points) // 2]) @ (1, 1j))
        axes.annotate(
            f"{route['probability']:.0%}",
            points[-1],
            (LABEL_GAP * np.cos(onward), LABEL_GAP * np.sin(onward)),
            textcoords="offset points",
            ha="center",
            va="center",
            color=FORECAST,
            fontsize=9,
            weight="bold",
            bbox={"boxstyle": "round,pad=0.2", "fc": "white", "ec": (FORECAST, 0.4), "lw": 0.6},
            zorder=7,
        )


def _draw_radii(axes: Axes, path: Sequence[Mapping[str, float]]) -> None:
    for number, step in enumerate(path[:: -math.ceil(len(path) / RADII)]):
        circle = Circle((step["x"], step["y"]), step["r90"], fc=(FORECAST, 0.035), zorder=4)
        circle.set(ec=(FORECAST, 0.35), lw=0.8, label="" if number else "90% radius")
        axes.add_artist(circle)  # unlike add_patch, this does not widen the picture


def _points(start: Floats, path: Sequence[Mapping[str, float]]) -> Floats:
    return np.array([start, *((step["x"], step["y"]) for step in path)])


def _line(axes: Axes, points: Floats, colour: str, width: float, **options: Any) -> None:
    """On a white band, which sets it apart from the arrows beneath."""
    axes.plot(*points.T, color="white", lw=width + 2.5, zorder=5)
    axes.plot(*points.T, color=colour, lw=width, zorder=5, **options)
