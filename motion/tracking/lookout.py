"""The whole of scan tracking: one placed sweep after another, and the people in them."""

from collections.abc import Iterator

import numpy as np

from trodden.motion.records import Floats, Rows
from trodden.motion.tracking.alignment import Alignment
from trodden.motion.tracking.background import FIXTURE, Background
from trodden.motion.tracking.detection import detect
from trodden.motion.tracking.drift import Drift
from trodden.motion.tracking.lessons import Lessons
from trodden.motion.tracking.load import Load
from trodden.motion.tracking.people import People
from trodden.motion.tracking.riders import Riders
from trodden.motion.tracking.station import Standing, Station
from trodden.motion.tracking.sweep import Flags, Place, Sweep
from trodden.motion.tracking.trust import Trust

NARROWEST_PERSON = 0.24  # m; two legs. Where beams are further apart, people slip between them
WALL_MARGIN = 0.1  # m


class Lookout:
    """With `own_frame` there is no map: positions are relative to wherever the scanner stands."""

    def __init__(self, ids: Iterator[int], own_frame: bool) -> None:
        self._own_frame = own_frame
        self._station, self._stationed_at = Station(), Place()
        self.lessons = Lessons()
        self.upsets = 0  # how often the scans have contradicted the poses
        self._people, self._riders, self._load = People(ids), Riders(), Load()
        self._alignment, self._background = Alignment(), Background()
        self._novelty: Floats = np.zeros(0)
        self._on_people: Flags = np.zeros(0, bool)
        self._t: float | None = None
        self.restart()

    @property
    def displaced(self) -> bool:
        """Whether the scanner has come to rest somewhere else, though its pose is unchanged."""
        at_rest = self._trust.holds and not self._drift.noticed
        return at_rest and self._station.standing is Standing.DISPLACED

    def observe(self, sweep: Sweep, fixed: bool) -> Rows | None:
        """The ESTIMATE rows of everyone known, or None while the poses cannot be trusted."""
        dt = 0.0 if self._t is None else sweep.t - self._t
        self._t = sweep.t
        self._check_pose(sweep, dt, fixed)
        self._check_station(sweep)
        riding = self._riders.find(sweep, self._on_people)
        masked = riding.copy()  # a wall alongside may pass for a load, yet is still a good anchor
        self._load.mark(sweep, self._people.tracks, masked)
        self._novelty = self._background.novelty(sweep)
        pieces, candidates = detect(sweep, self._novelty, masked)
        self._people.follow(sweep, dt, pieces, candidates)
        self._people.vet(sweep.t, lambda origin, born: self._background.lost(origin, born, sweep))
        self._on_people = self._people.returns_on(sweep, self._novelty, pieces)
        self._background.remember(sweep, self._on_people)
        self._alignment.remember(sweep, self._novelty, self._on_people | riding)
        self._check_drift(sweep)
        if not self._trust.holds or self._drift.noticed:
            return None
        if self._station.standing is not Standing.IN_PLACE:
            return self._people.reported(sweep.t) if self._own_frame and self.displaced else None
        tracks, estimates = self._people.tracks, self._people.estimates
        self.lessons.note(sweep.t, dt, tracks, estimates, self._trust.is_calm(sweep.t))
        return self._people.reported(sweep.t)

    def view(self, sweep: Sweep) -> tuple[Floats, Floats]:
        """For the sweep just observed: how far each beam is clear, and the x, y of fixtures."""
        limit = min(self._background.reach, NARROWEST_PERSON / sweep.step)
        clear = np.nan_to_num(np.clip(sweep.ranges - WALL_MARGIN, 0, limit))
        walls = sweep.points[self._novelty < FIXTURE]
        return clear, np.column_stack([walls.real, walls.imag])

    def restart(self) -> None:
        """Forget the scene and the time."""
        self._trust, self._drift = Trust(), Drift()
        self._t = None
        self._station.suspect()
        self._forget_scene()

    def _check_pose(self, sweep: Sweep, dt: float, fixed: bool) -> None:
        """Follow a small slip of the walls; after a large one, start afresh."""
        slip = self._alignment.slip(sweep)
        if not self._trust.accepts(sweep, dt, slip, fixed):
            self.upsets += 1
            self._station.shake()
            self._forget_scene()
        elif slip and (motion := self._trust.to_follow(slip, sweep.place.position)):
            self._background.move(motion)
            self._people.move(motion)

    def _check_station(self, sweep: Sweep) -> None:
        """Compare the view with the usual one, for as long as the pose stays the same."""
        if sweep.place != self._stationed_at:
            self._station, self._stationed_at = Station(), sweep.place
            return
        before = self._station.standing
        self._station.watch(sweep)
        if self._station.standing is not before:
            self._people.clear()
            self.lessons.end_everyone()
        if self.displaced and self._own_frame and not self.lessons.begun:
            self._station.adopt()  # it was only being set up

    def _check_drift(self, sweep: Sweep) -> None:
        """Drop the tracks that turn out to be scenery, sliding by under a still pose."""
        before = self._drift.noticed
        if self._trust.still or before:
            self._drift.watch(sweep, self._novelty, self._people.tracks, self._background)
        if self._drift.noticed != before:
            self._station.shake()
            self._people.clear()
            self.lessons.end_everyone()

    def _forget_scene(self) -> None:
        self._alignment = Alignment()
        self._background.clear()
        self._people.clear()
        self.lessons.end_everyone()
