"""The floor that the scanner could see at one moment."""

import math
from typing import NamedTuple, Self

import numpy as np

from trodden.motion.records import Flags, Floats, Ints, Points
from trodden.motion.tiles import Bounds, bounds_of, cells_holding

# Nine points in a cell, no two in line along x or y, since walls often are.
PROBES = np.array([complex(n + 0.5, (4 * n + 6) % 9 + 0.5) / 9 for n in range(9)])
ENOUGH_PROBES = 4
NEAR = 2.0  # m, within which a remembered obstacle's few centimetres of error cast a wide shadow
SAME_OBSTACLE = 0.25  # m
BODY_RADIUS = 0.6  # m about a tracked position, within which an echo is the person's


class FieldOfView(NamedTuple):
    t: float
    scanner: complex
    angle_min: float  # in the map frame
    angle_step: float  # above zero
    clear: Floats  # how far along each beam a person would have been seen

    @property
    def bounds(self) -> Bounds:
        return bounds_of(self.scanner + np.append(self._ends, 0))

    @property
    def _ends(self) -> Points:
        """Of the beams, from the scanner."""
        angles = self.angle_min + self.angle_step * np.arange(len(self.clear))
        return np.asarray(self.clear * np.exp(1j * angles))

    def depth(self, points: Points) -> Floats:
        """How far the view runs on behind each point: above zero if the point is in view."""
        rays = points - self.scanner
        return np.asarray(np.append(self.clear, 0).take(self._beams(rays), mode="clip") - abs(rays))

    def stopped_by(self, obstacles: Points, radius: float) -> Self:
        """End the beams that had no echo, and so run furthest, at obstacles known to be there.

        A dark or glossy wall often gives no echo, but hides what is behind it all the same.
        Something near that does echo is left to this view, which shows its edges better.
        """
        rays, echoed = obstacles - self.scanner, self.clear < self.clear.max()
        near, echoes = np.flatnonzero(abs(rays) < NEAR), self._ends[echoed & (self.clear < NEAR)]
        is_seen = (abs(rays[near, None] - echoes) < SAME_OBSTACLE).any(axis=1)
        rays = np.delete(rays, near[is_seen])
        subtended = radius / np.maximum(abs(rays), radius) / self.angle_step
        half_widths = np.minimum(subtended, len(self.clear)).astype(int) + 1
        widths = 2 * half_widths + 1
        firsts = self._beams(rays) - half_widths
        beams = np.arange(widths.sum()) + np.repeat(firsts + widths - widths.cumsum(), widths)
        stopped = np.append(self.clear, 0)  # the last stands for all that are outside the field
        np.minimum.at(stopped, beams.clip(-1, len(self.clear)), abs(rays).repeat(widths))
        return self._replace(clear=np.where(echoed, self.clear, stopped[:-1]))

    def watched_cells(self) -> Points:
        """The 1 m cells of which about half or more is in view.

        Such a cell counts in full: the rest of it is usually wall, or else a shadow that hides
        only part of each pass, so the people counted there do not fall with the share in view.
        """
        cells = cells_holding(self.bounds).ravel()
        cells = cells[abs(cells - self.scanner) < self.clear.max() + math.sqrt(2)]
        in_view = np.count_nonzero(self.depth(cells + PROBES[:, None]) > 0, axis=0)
        return np.asarray(cells[in_view >= ENOUGH_PROBES])

    def would_watch_without(self, cells: Points, people: Points) -> Flags:
        """Whether each cell would be watched, but for the shadow of the corresponding person."""
        probes = cells + PROBES[:, None]
        depths = self.depth(probes)
        echoes = probes + depths * np.exp(1j * np.angle(probes - self.scanner))
        in_view = (depths > 0) | (abs(echoes - people) < BODY_RADIUS)
        return np.asarray(np.count_nonzero(in_view, axis=0) >= ENOUGH_PROBES)

    def _beams(self, rays: Points) -> Ints:
        """The nearest beam to each, counting on past the last for those outside the field."""
        turns = (np.angle(rays) - self.angle_min + self.angle_step / 2) / math.tau
        return np.asarray((turns - np.floor(turns)) * (math.tau / self.angle_step)).astype(np.int64)
