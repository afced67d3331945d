"""The area that a track file stands for."""

from collections.abc import Iterator

import numpy as np

from trodden.motion.records import Floats
from trodden.motion.traffic.tiles import Bounds

APART = 100.0  # m; nobody watched an empty strip this wide
LARGEST_AREA = 60_000.0  # m²


def surveyed_areas(x: Floats, y: Floats) -> Iterator[Bounds]:
    """The rectangle around some positions; or several that share no cell, where one would be vast.

    So a stray row far away, or a long street that runs askew, claims little ground.
    """
    groups = [np.floor([x, y])]
    while groups:
        cells = groups.pop()
        if parts := _split_at_gaps(cells) or _halve_if_vast(cells):
            groups += parts
        else:
            (left, bottom), (right, top) = cells.min(axis=1).tolist(), cells.max(axis=1).tolist()
            yield left, bottom, right, top


def _split_at_gaps(cells: Floats) -> list[Floats]:
    for along in cells:
        if np.ptp(along) > APART:
            order = np.argsort(along)
            gaps = np.flatnonzero(np.diff(along[order]) > APART)
            if len(gaps):
                return np.split(cells[:, order], gaps + 1, axis=1)
    return []


def _halve_if_vast(cells: Floats) -> list[Floats]:
    sides = np.ptp(cells, axis=1) + 1
    if sides.prod() <= LARGEST_AREA:
        return []
    along = cells[sides.argmax()]
    lower = along < along.min() + sides.max() // 2
    return [cells[:, lower], cells[:, ~lower]]
