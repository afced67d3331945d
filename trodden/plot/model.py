"""Layers for what has been learnt. States and transitions are as a snapshot lists them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, PolyCollection
from matplotlib.colors import to_rgba

from trodden.motion.records import Floats, Ints
from trodden.plot.canvas import INK, MUTED, draw_compass, heading_colours

Items = Iterable[Mapping[str, Any]]

STANDING = 0.3  # m/s; slower states have no heading, and are grey
FULL_WIDTH = 0.16  # m, of an edge whose probability is 1
HAIRLINE = 0.012  # m, of one whose probability is 0
UNLIKELY = 0.01  # edges below this probability are not drawn
CLEAR_LAYERS = 2.5  # states to a square metre that can be told apart; more are drawn fainter


def draw_model(axes: Axes, states: Items, transitions: Items, compass: bool = True) -> None:
    """One-sigma ellipses, joined by arrows as wide as their probability, coloured by heading.

    Where states lie many deep, ellipses and little-used arrows fade so that the main flows show.
    """
    states = list(states)
    if not states:
        return
    means = np.array([state["mean"] for state in states])
    counts = np.array([state["count"] for state in states])
    colours = heading_colours(means[:, 2])
    colours[means[:, 3] < STANDING] = to_rgba(MUTED)
    depth = len(states) / len(np.unique(np.floor(means[:, :2]), axis=0))
    colours[:, 3] = _prominence(counts, depth)
    spreads = np.array([state["covariance"] for state in states])[:, :2, :2]
    thinned = colours * (1, 1, 1, min(CLEAR_LAYERS / depth, 1))
    _draw_ellipses(axes, means[:, :2], spreads, thinned)

    sources, targets, shares = _ways_out(states, transitions)
    order = np.argsort(colours[sources, 3] * shares)
    order = order[shares[order] >= UNLIKELY]
    arrows = _arrows(means[sources[order], :2], means[targets[order], :2], shares[order])
    axes.add_collection(PolyCollection(list(arrows), fc=colours[sources[order]], lw=0, zorder=3))
    if compass:
        draw_compass(axes)


def draw_samples(axes: Axes, samples: Floats) -> None:
    """The sample set, from rows that begin with x and y."""
    alpha = float(np.clip(60 / np.sqrt(len(samples) + 1), 0.08, 0.6))
    axes.plot(*samples[:, :2].T, ".", ms=2, mew=0, color=INK, alpha=alpha, zorder=1.5)


def _ways_out(states: Items, transitions: Items) -> tuple[Ints, Ints, Floats]:
    """The source and target of each edge between two states, and its probability on leaving."""
    row = {state["id"]: index for index, state in enumerate(states)}
    edges = [edge for edge in transitions if edge["source"] != edge["target"]]
    sources = np.array([row[edge["source"]] for edge in edges], np.int64)
    targets = np.array([row[edge["target"]] for edge in edges], np.int64)
    chances = np.array([edge["probability"] for edge in edges])
    return sources, targets, chances / np.bincount(sources, chances)[sources]


def _prominence(counts: Floats, depth: float) -> Floats:
    """From 0 to 1: a state's count beside the others', counting for more the deeper they lie."""
    usage = np.minimum(counts / np.quantile(counts, 0.95), 1)
    return np.asarray(usage ** np.clip(depth / CLEAR_LAYERS - 0.5, 0, 0.8))


def _draw_ellipses(axes: Axes, centres: Floats, covariances: Floats, colours: Floats) -> None:
    variances, directions = np.linalg.eigh(covariances)
    short, long = 2 * np.sqrt(variances.T)
    ellipses = EllipseCollection(
        long,
        short,
        np.degrees(np.arctan2(directions[:, 1, 1], directions[:, 0, 1])),
        units="xy",
        offsets=centres,
        offset_transform=axes.transData,
        facecolors=colours * (1, 1, 1, 0.08),
        edgecolors=colours * (1, 1, 1, 0.45),
        linewidths=0.6,
        zorder=2,
    )
    axes.add_collection(ellipses, autolim=False)
    axes.update_datalim(centres)


def _arrows(starts: Floats, ends: Floats, probabilities: Floats) -> Floats:
    """The outline of each arrow, as (arrow, corner, xy)."""
    start, end = starts @ (1, 1j), ends @ (1, 1j)
    length = abs(end - start)
    half = (HAIRLINE + (FULL_WIDTH - HAIRLINE) * probabilities) / 2
    barb = 1.8 * half + 2 * HAIRLINE
    neck = np.maximum(length - 2.4 * barb, 0)
    side = [1j * half, neck + 1j * half, neck + 1j * barb]
    outline = np.array([*side, length, *np.conj(side[::-1])])
    corners = (start + outline * np.exp(1j * np.angle(end - start))).T
    return np.stack([corners.real, corners.imag], axis=-1)
