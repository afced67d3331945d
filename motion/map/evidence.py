"""What one view says for and against the walls that are known."""

from enum import Enum, auto

import numpy as np

from trodden.motion.map.fingerprint import (
    APART,
    FEWEST,
    ONE_WAY,
    SAME,
    Agreement,
    Fingerprint,
    buckets_of,
    nearest,
)
from trodden.motion.map.walls import CELL, is_seen_through
from trodden.motion.records import Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tables import find
from trodden.motion.tiles import CENTRE, floor

REACH = 15.0  # m; further off, a slight error of heading parts a wall from itself
CRAMPED = 3.0  # m, within which nine beams in ten end in a lift's car
FEWEST_MISSING = 25  # wall points, 0.1 m apart; a door has under 20
FEWEST_NEW = 50  # likewise, of walls that only hide the known ones
SLIGHT = 0.2  # conflicts for each point that agrees, that furniture and doors explain
SNUG = 0.75  # of the points near a wall, those on it; among clutter, half are so by chance
SURFACE = (0.25, 1.5)  # m: the widest gap in a wall's echoes, and the least length of a wall
CORNERS = APART * np.array([[1 + 1j], [1 - 1j], [-1 + 1j], [-1 - 1j]])


class Evidence(Enum):
    FOR = auto()
    NONE = auto()  # as on new ground
    MIXED = auto()
    AGAINST = auto()


def evidence_of(view: FieldOfView, fixtures: Points, known: Fingerprint) -> Evidence:
    """A crowd or a lift's car may hide the known walls, but never lets a beam through them."""
    agreement = agreement_of(view, fixtures, known)
    matched, extra, confirmed, missing = agreement
    if missing >= FEWEST_MISSING and (missing > confirmed or agreement.contradicts):
        return Evidence.AGAINST
    too_many = max(FEWEST_NEW, ONE_WAY * matched)
    if extra > too_many and len(known.walls) >= FEWEST and not is_cramped(view):
        surfaces = _cells(_on_surfaces(_echoes(view)), view)
        if _count_extra(surfaces, known) > too_many:
            return Evidence.AGAINST
    if missing > max(FEWEST / 2, SLIGHT * confirmed):
        return Evidence.MIXED
    near = np.isfinite(known.distances(_cells(fixtures, view))).sum()
    fits = agreement.shared >= max(FEWEST, extra) and matched >= SNUG * near
    return Evidence.FOR if fits else Evidence.NONE


def agreement_of(view: FieldOfView, fixtures: Points, known: Fingerprint) -> Agreement:
    """A wall is `missing` only where beams run through it to an echo: a dark one gives none."""
    walls = known.walls[abs(known.walls - view.scanner) < REACH]
    gaps = nearest(buckets_of(np.concatenate([_echoes(view), fixtures]), APART), walls)[1]
    missing = is_seen_through(walls[gaps > APART], _with_echoes_only(view))
    cells = _cells(fixtures, view)
    matched, confirmed = (known.distances(cells) <= SAME).sum(), (gaps <= SAME).sum()
    return Agreement(int(matched), _count_extra(cells, known), int(confirmed), int(missing.sum()))


def fingerprint_of_view(view: FieldOfView, fixtures: Points) -> Fingerprint:
    return Fingerprint(_cells(fixtures, view), _with_echoes_only(view).watched_cells())


def is_cramped(view: FieldOfView) -> bool:
    clear = view.clear[view.clear > 0]
    return 10 * int((clear > CRAMPED).sum()) < len(clear)


def _count_extra(points: Points, known: Fingerprint) -> int:
    """Those well within open floor, since its 1 m cells overlap the walls at its edge."""
    apart = points[known.distances(points) > APART]
    return int(find(known.floor, floor(apart + CORNERS))[1].all(axis=0).sum())


def _with_echoes_only(view: FieldOfView) -> FieldOfView:
    return view._replace(clear=np.where(view.clear < view.clear.max(initial=0), view.clear, 0))


def _echoes(view: FieldOfView) -> Points:
    beams = np.flatnonzero(_with_echoes_only(view).clear)
    rays = np.exp(1j * (view.angle_min + view.angle_step * beams))
    return np.asarray(view.scanner + (view.clear[beams] + CELL) * rays)


def _cells(points: Points, view: FieldOfView) -> Points:
    near = points[abs(points - view.scanner) < REACH]
    return np.asarray((np.unique(floor(near / CELL)) + CENTRE) * CELL)


def _on_surfaces(echoes: Points) -> Points:
    """Those in unbroken runs that are too long to be people."""
    runs = np.split(echoes, 1 + np.flatnonzero(abs(np.diff(echoes)) > SURFACE[0]))
    long = [run for run in runs if abs(run - run[:1]).max(initial=0) > SURFACE[1]]
    return np.concatenate([echoes[:0], *long])
