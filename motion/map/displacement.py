"""Whether another pose would explain a view far better than the one that it was given."""

import numpy as np

from trodden.motion.map.evidence import agreement_of, fingerprint_of_view
from trodden.motion.map.fingerprint import FEWEST, SAME, Fingerprint, Move
from trodden.motion.map.registration import best_fits
from trodden.motion.map.walls import Walls
from trodden.motion.records import Points
from trodden.motion.scans.field_of_view import FieldOfView

PLAIN = 0.7  # the share of the walls in view that, if known, leave no need to search
MARGIN = 10.0  # m around the view, within which another pose is sought
WORK = 2e7  # of that search
GAIN = 1.5  # how many times more of the walls another pose must explain
SLIGHT = 1.0  # m; a scanner that is carried further sees through walls


class Displacement:
    """For a scanner that stands. One that is turned a little sees through no wall."""

    def __init__(self, stored: Walls) -> None:
        self.moves: list[Move] = []  # that would make the last view fit
        self._stored = stored
        self._searched: Fingerprint | None = None

    def observe(self, view: FieldOfView, fixtures: Points) -> None:
        seen = fingerprint_of_view(view, fixtures)
        if len(seen.walls) < FEWEST or (self._searched and _share(seen, self._searched) > PLAIN):
            return
        left, bottom, right, top = view.bounds
        around = left - MARGIN, bottom - MARGIN, right + MARGIN, top + MARGIN
        self._searched, stored = seen, self._stored.fingerprint(around)
        known = _share(seen, stored)
        fits = best_fits(seen, stored, WORK) if known <= PLAIN else []
        fits = [fit for fit in fits if fit.is_clear and fit.share > GAIN * known]
        if agreement_of(view, fixtures, stored).missing < FEWEST:  # it may be a room like another
            spot = np.array(view.scanner)
            fits = [x for x in fits if x.share > PLAIN and abs(x.move.of(spot) - spot) < SLIGHT]
        self.moves = [fit.move for fit in fits]


def _share(seen: Fingerprint, known: Fingerprint) -> float:
    return float(np.mean(known.distances(seen.walls) <= SAME))
