"""Whether a scanner that has not moved since the start is where the stored walls say it is."""

import cmath
from enum import Enum, auto

import numpy as np

from trodden.motion.map.fingerprint import FEWEST, SAME, Fingerprint, Move
from trodden.motion.map.registration import best_fits
from trodden.motion.map.walls import Walls
from trodden.motion.records import Points
from trodden.motion.scans.field_of_view import FieldOfView

VIEWS_PER_LOOK = 3
PATIENCE = 10  # looks that settle nothing, as behind a crowd, after which the pose is believed
PLAIN = 0.7  # the share of the walls in view that, if known, leave no need to search
MARGIN = 10.0  # m around the view, within which another pose is sought
WORK = 2e7  # of that search
GAIN = 1.5  # how many times more of the walls another pose must explain
SLIGHT = 1.0  # m; a scanner that is carried further sees through walls
STILL = 0.3  # m, of a point 2 m ahead of the scanner or of the scanner itself


class StartVerdict(Enum):
    PENDING = auto()
    IN_PLACE = auto()
    DISPLACED = auto()


class StartCheck:
    """Once the scanner is found in place, or moves, it is the tracker that watches over it."""

    def __init__(self, stored: Walls) -> None:
        self.verdict = (
            StartVerdict.PENDING if len(stored.points()) >= FEWEST else StartVerdict.IN_PLACE
        )
        self.correction: Move | None = None  # that would make the views fit, if just one would
        self._stored, self._seen, self._views = stored, Walls({}), 0
        self._began: tuple[complex, complex] | None = None
        self._refused: Fingerprint | None = None

    def observe(self, view: FieldOfView, returns: Points) -> None:
        pose = view.scanner, view.scanner + cmath.rect(2, view.angle_min)
        self._began = self._began or pose
        if any(abs(now - then) > STILL for now, then in zip(pose, self._began, strict=True)):
            self.verdict = StartVerdict.IN_PLACE
            return
        self._seen.observe(view, returns)
        self._views += 1
        if self._views % VIEWS_PER_LOOK == 0:
            seen, self._seen = self._seen.fingerprint(), Walls({})
            if not (self._refused and _share_known(seen, self._refused) > PLAIN):
                left, bottom, right, top = view.bounds
                around = left - MARGIN, bottom - MARGIN, right + MARGIN, top + MARGIN
                self._judge(seen, self._stored.fingerprint(around))
        if self.verdict is StartVerdict.PENDING and self._views >= PATIENCE * VIEWS_PER_LOOK:
            self.verdict = StartVerdict.IN_PLACE

    def _judge(self, seen: Fingerprint, stored: Fingerprint) -> None:
        """A crowd or furniture may hide the walls, but cannot be seen through them."""
        if len(seen.walls) < FEWEST:
            return
        agreement, known = stored.agreement(seen), _share_known(seen, stored)
        fits = best_fits(seen, stored, WORK) if known <= PLAIN else []
        fits = [fit for fit in fits if fit.is_clear and fit.share > GAIN * known]
        if agreement.missing < FEWEST:
            fits = [fit for fit in fits if fit.share > PLAIN and self._is_on_the_spot(fit.move)]
        if fits or agreement.missing > max(agreement.confirmed, FEWEST):
            self.verdict, self._refused = StartVerdict.DISPLACED, seen
            self.correction = fits[0].move if len(fits) == 1 else None
        elif known > PLAIN or (agreement.confirms and self._views > VIEWS_PER_LOOK):
            self.verdict = StartVerdict.IN_PLACE

    def _is_on_the_spot(self, move: Move) -> bool:
        assert self._began
        return bool(abs(move.of(np.array(self._began[0])) - self._began[0]) < SLIGHT)


def _share_known(seen: Fingerprint, known: Fingerprint) -> float:
    return float((known.distances(seen.walls) <= SAME).sum() / max(len(seen.walls), 1))
