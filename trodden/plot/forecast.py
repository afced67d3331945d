"""The layer for one person's forecast."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from trodden.motion.forecast.mixture import COLUMNS, Mixture
from trodden.motion.records import Floats
from trodden.plot.canvas import INK

FORECAST = "#0b57d0"
REGIONS = 3  # along the main path
CONTOUR_POINTS = 240  # each way
SHOWN_PAST = 12.0  # s
LABEL_GAP = 17  # points


def draw_forecast(axes: Axes, history: Floats, reply: Mapping[str, Any]) -> None:
    """Rows of t, x, y so far, and from a `predict` reply the path, its regions and other routes."""
    history = np.asarray(history, dtype=float)
    seen = history[history[:, 0] >= history[-1, 0] - SHOWN_PAST, 1:3]
    _draw_regions(axes, reply["mixture"], seen[-1])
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


def _draw_regions(axes: Axes, gaussians: Sequence[Mapping[str, Any]], start: Floats) -> None:
    rows = np.array([[each[name] for name in COLUMNS] for each in gaussians], float).transpose(
        2, 0, 1
    )
    mixture = Mixture.of(rows[:: -math.ceil(len(rows) / REGIONS)].copy())
    drawn = Bbox(axes.dataLim.get_points().copy())
    for step, (weights, means, variances, _) in enumerate(zip(*mixture, strict=True)):
        edge = mixture.edges()[step]
        reaches = np.sqrt(2 * variances * np.log(np.maximum(weights / variances / edge, 1)))
        corners = (means + np.outer((-1 - 1j, 1 + 1j), reaches))[:, reaches > 0]
        x, y = (np.linspace(c.min(), c.max(), CONTOUR_POINTS) for c in (corners.real, corners.imag))
        densities = mixture.densities(step, x + 1j * y[:, None])
        axes.contourf(x, y, densities, [edge, np.inf], colors=[(FORECAST, 0.1)], zorder=4)
        axes.contour(x, y, densities, [edge], colors=[(FORECAST, 0.45)], linewidths=0.8, zorder=4)
    axes.dataLim = drawn  # the regions do not widen the picture
    axes.fill(*start, fc=(FORECAST, 0.1), ec=(FORECAST, 0.45), lw=0.8, label="90% region")


def _points(start: Floats, path: Sequence[Mapping[str, float]]) -> Floats:
    return np.array([start, *((step["x"], step["y"]) for step in path)])


def _line(axes: Axes, points: Floats, colour: str, width: float, **options: Any) -> None:
    """On a white band, which sets it apart from the arrows beneath."""
    axes.plot(*points.T, color="white", lw=width + 2.5, zorder=5)
    axes.plot(*points.T, color=colour, lw=width, zorder=5, **options)
