"""Whether the robot is in the place that a model's walls show. docs/floors.md has the method."""

import cmath
from collections.abc import Sequence
from enum import Enum, auto
from itertools import permutations

import numpy as np

from trodden.motion.map.displacement import Displacement
from trodden.motion.map.evidence import (
    REACH,
    Evidence,
    evidence_of,
    fingerprint_of_view,
    is_cramped,
)
from trodden.motion.map.fingerprint import FEWEST, Move
from trodden.motion.map.walls import Walls
from trodden.motion.records import Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tiles import bounds_of

# In views, which come once a second.
PROOF = 3  # that settle a doubt either way
AFTER_A_LIFT = 15  # that must fit, since floors are most alike by their lifts
AFTER_A_CONTRADICTION = 60  # likewise, if the robot cannot have changed floors since
PATIENCE = 30  # that settle nothing, after which the place is taken to have changed or grown
SHORTEST_RIDE, LONGEST_RIDE = 8, 300  # in a lift

STILL = 0.3  # m, of a point 2 m ahead of the scanner or of the scanner itself
TOP_SPEED = 5.0  # m/s
LONGEST_GAP = 10.0  # s without a view, in which no robot changes floors
DRIFT_FREE = (20.0, 50.0)  # m that poses hold for: from a start among known walls, and otherwise


class Placing(Enum):
    """How views are placed, which decides what a contradiction can mean."""

    FIXED = auto()  # once it is found in place, the tracker notices any move
    LOCALISED = auto()
    DRIFTING = auto()  # as a recording's poses may be; far into an unbroken drive, it is that


class Standing(Enum):
    RIGHT = auto()
    IN_DOUBT = auto()
    WRONG = auto()


class PlaceCheck:
    """The caller teaches `walls` only the views that prove right, and those from before them."""

    def __init__(self, walls: Walls, placing: Placing, ends: Sequence[float] = ()) -> None:
        """`ends` are the times at which the runs that taught `walls` ended."""
        self.walls, self._placing, self._ends = walls, placing, ends
        earlier = walls.fingerprint()
        # Until views have fitted these, what is learnt on new ground may be of another place.
        self._earlier = earlier if len(earlier.walls) >= FEWEST else None
        self.standing = Standing.IN_DOUBT if self._earlier else Standing.RIGHT
        self.has_moved = False
        self.has_fitted = False  # the earlier walls
        self._displacement = Displacement(walls)
        self._stood_at: tuple[complex, complex] | None = None
        self._last: tuple[FieldOfView, Points] | None = None
        self._drift_free = DRIFT_FREE[self._earlier is None]
        self._enclosed = self._anchoring = 0
        self._sees_walls = False  # a detector of people does not
        self._is_recovering = False  # from being wrong
        self._carries_on = False  # from one of those runs, and nothing has spoken against that
        self._needed, self._for, self._against, self._waited = PROOF, 0, 0, 0.0

    @property
    def is_anchored(self) -> bool:
        """Whether the views have fitted the walls from before this run, if there were any."""
        return self._earlier is None

    @property
    def is_suspect(self) -> bool:
        """Whether the views that are in doubt are better left out, if no more come."""
        return self._is_recovering or self._against > 0

    @property
    def is_after_a_lift(self) -> bool:
        """Whether the doubt is one of which floor the robot has come out on."""
        has_come_out = self._needed == AFTER_A_LIFT and not self._enclosed
        return self.standing is Standing.IN_DOUBT and has_come_out

    @property
    def correction(self) -> Move | None:
        """What would make the views of a scanner that has not moved fit, if just one move would."""
        moves = self._displacement.moves
        return moves[0] if len(moves) == 1 and not self.has_moved else None

    def observe(self, view: FieldOfView, fixtures: Points) -> None:
        if self._placing is Placing.FIXED and self.standing is Standing.RIGHT:
            return
        if self._last is None and self._placing is Placing.DRIFTING:
            self._carries_on = any(abs(view.t - end) < LONGEST_GAP for end in self._ends)
        self._follow(view, fixtures)
        self._sees_walls |= bool(len(fixtures))
        evidence = self._evidence(view, fixtures) if self._sees_walls else Evidence.NONE
        self._last = view, fixtures
        if self.standing is Standing.RIGHT:
            if self._enclosed >= SHORTEST_RIDE:
                self._doubt(AFTER_A_LIFT)
            elif evidence in (Evidence.MIXED, Evidence.AGAINST):
                self._doubt(PROOF)
        if self.standing is not Standing.RIGHT:
            self._weigh(evidence)
        self._carries_on &= evidence is not Evidence.AGAINST
        has_carried_on = self._carries_on and self._drift_free < 0
        if self.standing is Standing.RIGHT and (self._anchoring >= PROOF or has_carried_on):
            self._earlier, self.has_fitted = None, True

    def _follow(self, view: FieldOfView, fixtures: Points) -> None:
        """Note how the robot has moved, and whether it can have changed floors."""
        pose = view.scanner, view.scanner + cmath.rect(2, view.angle_min)
        stood_at = self._stood_at = self._stood_at or pose
        if any(abs(now - then) > STILL for now, then in zip(pose, stood_at, strict=True)):
            self._stood_at, self.has_moved, self._enclosed = pose, True, 0
        self._enclosed = self._enclosed + 1 if is_cramped(view) and self.has_moved else 0
        if self._last and (
            self._placing is Placing.DRIFTING or self.standing is not Standing.RIGHT
        ):
            self._drift_free -= abs(view.scanner - self._last[0].scanner)
            if self._enclosed >= SHORTEST_RIDE or _is_broken(*self._last, view, fixtures):
                self._drift_free = DRIFT_FREE[1]
                if self._enclosed or (self._is_recovering and self.has_moved):
                    self._needed, self._for = AFTER_A_LIFT, 0

    def _evidence(self, view: FieldOfView, fixtures: Points) -> Evidence:
        if self._earlier:
            evidence = evidence_of(view, fixtures, self._earlier)
            if not self.has_moved and self.standing is not Standing.RIGHT:
                self._displacement.observe(view, fixtures)
                evidence = Evidence.AGAINST if self._displacement.moves else evidence
            self._anchoring += evidence is Evidence.FOR
            if evidence is not Evidence.NONE:
                return evidence
        may_have_drifted = self._placing is Placing.DRIFTING and self._drift_free < 0
        if may_have_drifted and self.standing is Standing.RIGHT:
            return Evidence.NONE
        around = bounds_of(np.array([view.scanner]), REACH)
        return evidence_of(view, fixtures, self.walls.fingerprint(around))

    def _doubt(self, needed: int) -> None:
        self.standing = Standing.IN_DOUBT
        self._needed, self._for, self._against, self._waited = needed, 0, 0, 0.0

    def _weigh(self, evidence: Evidence) -> None:
        if evidence is Evidence.AGAINST:
            self._for, self._against, self._anchoring = 0, self._against + 1, 0
        elif evidence is Evidence.FOR and not (self._enclosed and self._needed > PROOF):
            self._for += 1
            if self._is_recovering:  # or it might never recover, where few views settle anything
                self._waited = 0.0
        else:
            self._waited += PATIENCE / LONGEST_RIDE if self._enclosed else 1
        has_waited = self._waited >= PATIENCE and evidence is not Evidence.AGAINST
        if self._against >= PROOF or (self._is_recovering and (self._against or has_waited)):
            if not (self._is_recovering and self._against == 0):
                self._needed = AFTER_A_CONTRADICTION if self.has_moved else PROOF
            self._doubt(self._needed)
            self.standing, self._is_recovering = Standing.WRONG, True
        elif self._for >= self._needed or has_waited:
            self.standing, self._is_recovering, self._against = Standing.RIGHT, False, 0
        elif self._for >= PROOF:
            self.standing = Standing.IN_DOUBT


def _is_broken(last: FieldOfView, walls: Points, view: FieldOfView, fixtures: Points) -> bool:
    """Whether a view does not follow on from the last: either may see through the other's walls."""
    pause = abs(view.t - last.t)
    if pause > LONGEST_GAP or abs(view.scanner - last.scanner) > TOP_SPEED * max(pause, 1):
        return True
    pairs = permutations([(last, walls), (view, fixtures)])
    return any(evidence_of(*a, fingerprint_of_view(*b)) is Evidence.AGAINST for a, b in pairs)
