"""Everyone who is being followed, and one scan's work on them."""

import cmath
from collections.abc import Callable, Iterator

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import ESTIMATE, Floats, Points, Rows
from trodden.motion.tracking import imm
from trodden.motion.tracking.association import CLAIM, associate
from trodden.motion.tracking.sweep import Flags, Place, Sweep
from trodden.motion.tracking.tracks import SURE_SCORE, TRACK, move, prepare, review, start, weigh
from trodden.motion.tracking.vacancy import vacancies

MOST_TRACKS = 1024
FAINTLY_NOVEL = 0.15  # enough to keep someone who has walked out of the background
PLAINLY_NOVEL = 0.65  # the same for anything else
UNKNOWN = -0.2  # the least novelty of a return that is not yet background
BODY_RADIUS = 0.35  # m
LONGEST_REST = 600.0  # s, after which someone who has walked fades into the background
LONGEST_FIRST_REST = 60.0  # s; the same for something that has never been seen to move
LEFT_AFTER = 6.0  # s at rest, after which furniture is no longer reported


class People:
    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._tracks = np.zeros(MOST_TRACKS, TRACK)
        self._estimates = np.zeros(MOST_TRACKS, ESTIMATE)
        self._filters = np.zeros(MOST_TRACKS, imm.FILTER)
        self._fixes = np.zeros(MOST_TRACKS, imm.FIX)
        self._claims = np.zeros(MOST_TRACKS, CLAIM)
        self._serial = 0
        self.clear()

    def clear(self) -> None:
        self.tracks, self.estimates = self._tracks[:0], self._estimates[:0]

    def move(self, motion: Place) -> None:
        move(self.tracks, self._filters, motion.position, cmath.rect(1, motion.heading))

    def follow(self, sweep: Sweep, dt: float, pieces: Rows, candidates: Rows) -> None:
        """Predict, associate, start new tracks, update, and review."""
        t, fixes, filters = sweep.t, self._fixes, self._filters
        old = prepare(self.tracks, filters, fixes, self._claims, t, dt)
        predicted = self._estimates[:old]
        imm.step(filters, fixes[:old], predicted, True, False)
        chosen = associate(predicted, self._claims, pieces, candidates)
        vacant = vacancies(sweep, self._tracks, predicted, chosen)
        weigh(self._tracks, fixes, chosen, candidates, vacant, t)
        count = start(self._tracks, fixes, old, self._serial, pieces, candidates, t)
        self._serial += count - old
        self.tracks, self.estimates = self._tracks[:count], self._estimates[:count]
        imm.step(filters, fixes[:count], self.estimates, False, True)
        if review(self.tracks, self.estimates, fixes, t, sweep.place.position, sweep.facing):
            for index in np.flatnonzero(self.tracks["confirmed"] & (self.tracks["id"] == 0)):
                self.tracks["id"][index] = self.estimates["id"][index] = next(self._ids)

    def vet(self, t: float, was_fixture: Callable[[complex, float], bool]) -> None:
        """Ask once of each who walks or settles whether it began as a fixture, as a chair does."""
        while (index := _next_to_vet(self.tracks, t)) >= 0:
            track = self.tracks[index]
            track["vetted"], track["furniture"] = True, was_fixture(track["origin"], track["born"])
            track["walked"] &= not track["furniture"]

    def reported(self, t: float) -> Rows:
        """The ESTIMATE rows of those who have an id, but for furniture that has been left."""
        shown = np.empty(len(self.tracks), bool)
        _choose_shown(self.tracks, t, shown)
        return self.estimates.compress(shown)

    def returns_on(self, sweep: Sweep, novelty: Floats, pieces: Rows) -> Flags:
        """Which returns of the sweep just followed are surely not background."""
        flags = np.zeros(len(novelty), bool)
        _flag(self.tracks, pieces, sweep.t, sweep.points, novelty, flags)
        return flags


@kernel
def _is_left(track: Rows, t: float) -> bool:
    return bool(not track["walked"] and t - track["resting_since"] > LEFT_AFTER)


@kernel
def _next_to_vet(tracks: Rows, t: float) -> int:
    for i, track in enumerate(tracks):
        if track["confirmed"] and not track["vetted"] and (track["walked"] or _is_left(track, t)):
            return i
    return -1


@kernel
def _choose_shown(tracks: Rows, t: float, shown: Flags) -> None:
    for i, track in enumerate(tracks):
        left = track["furniture"] and _is_left(track, t)
        shown[i] = track["confirmed"] and not (track["over"] or left)


@kernel
def _is_foreground(track: Rows, novelty: float, t: float) -> bool:
    rest = t - track["resting_since"]
    if track["walked"]:
        return bool(novelty > FAINTLY_NOVEL and rest < LONGEST_REST)
    sure = track["confirmed"] or track["score"] > SURE_SCORE
    return bool(sure and novelty > PLAINLY_NOVEL and rest < LONGEST_FIRST_REST)


@kernel
def _flag(
    tracks: Rows, pieces: Rows, t: float, points: Points, novelty: Floats, flags: Flags
) -> None:
    for piece in pieces:
        if piece["owner"] < 0:
            continue
        track = tracks[piece["owner"]]
        if not _is_foreground(track, piece["novelty"], t):
            continue
        # A leg that comes out of the other's shadow is not novel, yet is just as much theirs.
        first, last = piece["first"], piece["last"]
        beside = 2 * (last - first + 1) if track["walked"] else 0
        for beam in range(max(first - beside, 0), min(last + beside + 1, len(flags))):
            near = abs(points[beam] - track["place"]) < BODY_RADIUS and novelty[beam] > UNKNOWN
            flags[beam] |= near or first <= beam <= last
