"""The robot's motion in the tracker's own smooth frame: predicted, then refined by the walls."""

import math

from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.odometry.features import Feature
from trodden.motion.odometry.icp import Alignment, PoseTwist, align, place
from trodden.motion.odometry.landmarks import LandmarkMap
from trodden.motion.points import squared
from trodden.motion.records import Flags, Floats, Points
from trodden.motion.se2 import SE2

FINE, COARSE = 3, 6  # iterations
QUORUM = 5.0  # of score, that it takes to overrule a pose or a standstill
POOR_FIT = 0.75  # of the last score; anything less prompts a wider search
SEARCH_TURNS = (0.0, 0.12, -0.12, 0.25, -0.25, 0.4, -0.4, 0.6, -0.6)  # rad
PERSON_RADIUS = 0.5  # m
BASELINE = 0.074  # s; the least over which a velocity is measured
COASTING = 3.0  # s in which a velocity that nothing confirms fades
AT_REST, STOPPING = (0.02, 0.01), 1.0  # m and rad within which it stays, and for how many s
UNCHANGED = (1e-4, 1e-4)  # m and rad; so little is rounding
STIR = (0.01, 0.005)  # m and rad
SURPRISE = (0.05, 0.02)  # m and rad
LONGEST_COAST = 1.0  # s between scans; over a longer gap the last velocity says nothing


class Odometry:
    def __init__(self) -> None:
        self.landmarks = LandmarkMap()
        self.pose_twist = PoseTwist(0j, 0.0, 0j, 0.0)
        self.pose = SE2()  # the same, without the twist
        self.anchor = SE2()  # where the robot was when its given pose last changed
        self.constraint = 0.0  # how firmly the walls fixed the last match
        self.is_resting = True
        self._given: SE2 | None = None
        self._by_poses: SE2 | None = None  # the two predictions for the latest scan
        self._coasted, self._pose_changed = SE2(), False
        self._follows_poses = True  # unless the walls have overruled them
        self._t = self._measured_at = -math.inf
        self._measured_from = SE2()
        self._paused = SE2(), -math.inf  # where it has lately stayed, and since when
        self._velocity, self._turn_rate = 0j, 0.0  # in the robot's frame
        self.score = self._mileage = 0.0

    @property
    def is_pinned(self) -> bool:
        """Whether the poses say that the robot stands."""
        return self._by_poses is not None and not self._pose_changed

    @property
    def is_still(self) -> bool:
        """Whether it was at rest at the last match, and has not stirred since."""
        return self.is_resting and self._measured_from.is_near(self.pose, *STIR)

    @property
    def _is_parked(self) -> bool:
        """Whether every prediction puts it, at rest, where the poses have pinned it."""
        is_placed = self.pose == self._by_poses == self._coasted == self.anchor
        return is_placed and self.is_pinned and self.pose_twist[2:] == (0, 0) == self._twist

    @property
    def _twist(self) -> tuple[complex, float]:
        return self._velocity, self._turn_rate

    def predict(self, t: float, given: SE2 | None, jumped: bool) -> bool:
        """Move on to a scan, by the robot's `given` pose if it has one, else by its velocity.

        Returns whether the two differ so much that the walls must decide.
        """
        dt, self._t = t - self._t, t
        if given == self._given and not jumped and self._is_parked:
            return False  # all that follows would change nothing
        self._coasted = self._by_velocity(
            min(dt, LONGEST_COAST / 2) if abs(dt) < LONGEST_COAST else 0.0
        )
        change = self._given.to(given) if given and self._given and not jumped else None
        self._pose_changed = not (change and change.is_within(*UNCHANGED))
        self._by_poses = change and self.anchor
        if self._pose_changed:
            self._given, self._by_poses = given, change and self.anchor.compose(change)
        self._settle(
            self._with_twist(self._by_poses or self._coasted) if self._follows_poses else None
        )
        return not self._coasted.is_near(self.pose, *SURPRISE)

    def follow(self, t: float, given: SE2 | None, jumped: bool) -> None:
        """Move on by the poses alone, where there is nothing to match."""
        self._follows_poses, self.constraint = True, 0.0
        self.predict(t, given, jumped)
        self._measure_velocity(resting=self.is_pinned)

    def refine(self, features: NDArray[Feature], people: Points) -> None:
        """Match the scan's features, but for those on `people`, to the landmarks."""
        _ignore_people(features, self.pose_twist, people)
        index, by_poses = self.landmarks.index, self._by_poses
        still = self.is_pinned if by_poses else self.is_resting
        guess = self._with_twist(by_poses or self._coasted)
        if still:
            guess = guess._replace(velocity=0j, turn_rate=0.0)
        expected = align(features, index, guess, 0 if still else FINE, 0.0)
        needed = expected.score + (QUORUM if still else QUORUM / 2)
        best = self._search(features, guess, needed) or expected
        overruled = best.score > needed
        fit = best if overruled else expected
        self._follows_poses = not (still and overruled)
        self.score, self.constraint = fit.score, fit.constraint
        self._settle(fit.pose_twist)
        self._measure_velocity(resting=still and not overruled)

    def add_twist(self, twist: SE2) -> None:
        """The robot moves faster than was thought, by so much in a second."""
        self._velocity += twist.position
        self._turn_rate += twist.heading
        self.is_resting, self._measured_from, self._measured_at = False, self.pose, self._t
        self._paused = self.pose, self._t

    def reversal_gain(self, features: NDArray[Feature], delays: Floats) -> float:
        """How much better the features just matched fit if the sweep ran the other way in time."""
        first, last = float(delays[0]), float(delays[-1])
        if abs(self._turn_rate * (last - first)) < SURPRISE[1]:
            return 0.0
        at, index, backwards = self.pose_twist, self.landmarks.index, features.copy()
        backwards["delay"] = first + last - features["delay"]
        heading = at.heading + (at.turn_rate - self._turn_rate) * (first + last) / 2
        turning = at._replace(heading=heading, turn_rate=self._turn_rate)
        other, own = (align(x, index, turning, COARSE, 1e3).score for x in (backwards, features))
        return other - own

    def remember(self, features: NDArray[Feature], static: Flags, dt: float) -> None:
        """After `refine` and the landmarks' `compare`. `features` are used up."""
        _to_tracker_frame(features, self.pose_twist)
        self.landmarks.update(features, static, dt, self._mileage)

    def _search(
        self, features: NDArray[Feature], guess: PoseTwist, needed: float
    ) -> Alignment | None:
        """The best fit from any plausible start, unless none could score what is `needed`."""
        index, total = self.landmarks.index, float(features["weight"].sum())
        if needed > total:
            return None
        coasted = self._with_twist(self._coasted)
        fits = [align(features, index, start, COARSE, 0.0) for start in {guess: 0, coasted: 0}]
        if max(fit.score for fit in fits) < max(POOR_FIT * self.score, total / 3):
            for turn in SEARCH_TURNS:
                start = self._with_twist(self._measured_from.compose(SE2(0j, turn)))
                fit = align(features, index, start, COARSE, 0.0)
                fits.append(fit._replace(score=POOR_FIT * fit.score))
        return max(fits, key=lambda fit: fit.score)

    def _by_velocity(self, dt: float) -> SE2:
        turn = self._turn_rate * dt
        return self.pose.compose(SE2(self._velocity * dt * SE2(0j, turn / 2).rotation, turn))

    def _with_twist(self, pose: SE2) -> PoseTwist:
        return PoseTwist(*pose, self._velocity * pose.rotation, self._turn_rate)

    def _settle(self, pose_twist: PoseTwist | None) -> None:
        self.pose_twist = pose_twist or self._with_twist(self._coasted)
        self.pose = SE2(self.pose_twist.position, self.pose_twist.heading)
        if self._pose_changed:
            self.anchor = self.pose

    def _measure_velocity(self, resting: bool) -> None:
        span = self._t - self._measured_at
        if 0 <= span < BASELINE:
            return
        moved = self._measured_from.to(self.pose)
        self._measured_from, self._measured_at = self.pose, self._t
        self._mileage += abs(moved.position)
        if resting or not 0 < span < LONGEST_COAST:
            self._velocity, self._turn_rate, self.is_resting = 0j, 0.0, resting
            return
        kept = math.exp(-span / COASTING) / span
        self._velocity = moved.position * SE2(0j, -moved.heading / 2).rotation * kept
        self._turn_rate = moved.heading * kept
        # One slow step is no stop: among few walls, it could never be shown to have gone on.
        if not self._paused[0].is_near(self.pose, *AT_REST):
            self._paused = self.pose, self._t
        self.is_resting = not 0 <= self._t - self._paused[1] < STOPPING


@kernel
def _ignore_people(features: NDArray[Feature], at: PoseTwist, people: Points) -> None:
    for feature in features:
        point, _ = place(feature, at)
        for person in people:
            if squared(point - person) < PERSON_RADIUS * PERSON_RADIUS:
                feature["weight"] = 0.0


@kernel
def _to_tracker_frame(features: NDArray[Feature], at: PoseTwist) -> None:
    for feature in features:
        feature["point"], feature["normal"] = place(feature, at)
