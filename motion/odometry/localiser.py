"""Where the robot is, by its scans and its poses together, and whether that can be trusted."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict

from numpy.typing import NDArray

from trodden.motion.odometry.features import Feature
from trodden.motion.odometry.landmarks import LandmarkMap
from trodden.motion.odometry.latency import LatencyEstimator
from trodden.motion.odometry.missed_motion import MissedMotion
from trodden.motion.odometry.monitor import GATE, PoseMonitor
from trodden.motion.odometry.mount_check import MountCheck
from trodden.motion.odometry.odometry import QUORUM, SURPRISE, Odometry
from trodden.motion.odometry.poses import PoseReading
from trodden.motion.odometry.states import TRANSITIONS, Trust, Verdict
from trodden.motion.records import Floats
from trodden.motion.scans.background import SURE_REACH
from trodden.motion.scans.beams import LocalScan
from trodden.motion.scans.sweep import Sweep
from trodden.motion.se2 import SE2

FIRM = 0.7  # features' worth of constraint, that fix a pose in every direction
SETTLING = 1.0  # s for which a firm match, a lost heading or the robot's last motion still counts
DOUBT = 30.0  # s for which odometry that has missed a motion may well miss more


class Localiser(ABC):
    """Each scan calls `predict`; `has_slipped` and `review` if it is matched; and `judge`."""

    def __init__(self, trust: Trust) -> None:
        self.trust, self.odometry = trust, Odometry()
        self.latencies: defaultdict[str, LatencyEstimator] = defaultdict(LatencyEstimator)
        self.mount = MountCheck()
        self.scene_problems: dict[str, str | None] = {}  # by scanner
        self.has_moved = False  # from where it started
        self.breaks = 0  # how often a frame with no poses has lost its place
        self._is_fixed = False  # whether its pose is

    @property
    @abstractmethod
    def map_from_odom(self) -> SE2: ...

    @property
    def jumps(self) -> int:
        """How often `map_from_odom` has changed at a stroke."""
        return 0

    @property
    def may_slide(self) -> bool:
        """Whether the robot is taken to stand, though the walls would not show it if it moved."""
        return self.odometry.is_resting and self.odometry.constraint < 3 * FIRM

    @abstractmethod
    def predict(self, t: float, given: PoseReading) -> bool:
        """Move on to a scan. Returns whether it must be matched."""

    @abstractmethod
    def judge(self, name: str, t: float, given: PoseReading, is_matched: bool) -> str | None:
        """Update `trust` with a scan's pose. Returns the problem if it cannot be put in the map."""

    @abstractmethod
    def restart(self) -> None:
        """The robot may have gone anywhere, and the clock may have stepped."""

    def follow_poses(self, name: str, t: float, given: PoseReading) -> str | None:
        """In place of all the other calls, for a sensor that sees no walls."""
        self.odometry.follow(t, given.pose, given.jumped)
        return self.judge(name, t, given, is_matched=True)

    def has_slipped(
        self, name: str, t: float, scan: LocalScan, mount: SE2, features: NDArray[Feature]
    ) -> bool:
        """Whether the scans so far were placed wrongly, so that furniture has passed for people."""
        return False

    def review(
        self, name: str, sweep: Sweep, features: NDArray[Feature], foreground: Floats, reach: float
    ) -> bool:
        """Hold a matched scan against the landmarks. Returns whether they were given up."""
        odometry, was_blind = self.odometry, self.scene_problems.get(name) == "walls_gone"
        in_reach = reach if odometry.is_resting else SURE_REACH * reach
        present, gone = odometry.landmarks.compare(sweep, in_reach)
        strange = float(features["weight"].sum()) - odometry.score
        lost = min(gone, strange) > max(present, QUORUM * 1.5)
        self.scene_problems[name] = None
        solid = float(features["weight"].sum(where=features["weight"] >= 1))  # not mere specks
        # Four quorums are about 6 m of wall, which does not all go dark at once.
        if solid < max(QUORUM, gone / 5) and (was_blind or gone > 4 * QUORUM):
            self.scene_problems[name] = "walls_gone"
        elif lost and present > gone / 8 and _only_reveals(features, foreground):
            pass  # a shutter has opened, or a lorry has left
        elif lost and self._is_fixed:  # a robot that stands may have been in a lift
            self.scene_problems[name] = "scanner_displaced"
        elif lost:
            self._give_up_landmarks()
            return True
        return False

    def _give_up_landmarks(self) -> None:
        self.odometry.landmarks, self.has_moved = LandmarkMap(), True

    def _apply(self, verdict: Verdict) -> None:
        self.trust = TRANSITIONS[self.trust].get(verdict, self.trust)


class PoseLocaliser(Localiser):
    """The poses say where the robot is in the map, for as long as the scans bear them out."""

    def __init__(self) -> None:
        super().__init__(Trust.LOST)
        self._monitor = PoseMonitor()
        self._stopped_at = 0.0, SE2()  # when and where it was last seen to move
        self._jumped_at = -math.inf  # when the poses last did

    @property
    def map_from_odom(self) -> SE2:
        return self._monitor.map_from_odom

    @property
    def jumps(self) -> int:
        return self._monitor.jumps

    def predict(self, t: float, given: PoseReading) -> bool:
        self._is_fixed = given.fixed
        return self.odometry.predict(t, given.pose, given.jumped)

    def judge(self, name: str, t: float, given: PoseReading, is_matched: bool) -> str | None:
        if given.jumped:
            self._jumped_at = t
        elif given.pose and not is_matched and self._is_settled(t):
            return None  # between matches the odometry only repeats the poses
        self._apply(self._check(name, t, given.pose) if given.pose else self._monitor.coast(t))
        if self.mount.proven or self.trust is Trust.MISMOUNTED:
            self._apply(Verdict.MOUNT_WRONG if self.mount.proven else Verdict.MOUNT_RIGHT)
        if not self._stopped_at[1].is_near(self.odometry.pose, *SURPRISE):
            self._stopped_at = t, self.odometry.pose
        return self._problem(t, given)

    def restart(self) -> None:
        self._jumped_at = -math.inf
        self._monitor.restart()
        self.mount.interrupt()

    def _is_settled(self, t: float) -> bool:
        return self.trust is Trust.LOCALISED and self._monitor.is_recent(t)

    def _check(self, name: str, t: float, given: SE2) -> Verdict:
        odometry, steady = self.odometry, t - self._jumped_at >= SETTLING / 2
        if not steady or odometry.constraint < FIRM:
            self.mount.interrupt()
        elif not odometry.is_pinned:
            self.mount.add(odometry.pose, given)
        if steady and not odometry.is_pinned:
            self.latencies[name].add(t, odometry.pose.heading, given.heading)
        verdict = self._monitor.check(t, given, odometry, steady)
        is_doubtful = verdict is Verdict.CONFIRMED and self.mount.suspected
        return Verdict.RECOVERING if is_doubtful else verdict

    def _problem(self, t: float, given: PoseReading) -> str | None:
        if self.trust is not Trust.LOST:
            return self.mount.proven
        if given.pose is None:
            return given.missing
        if abs(t - self._stopped_at[0]) > SETTLING and not self._monitor.stayed:
            return "scanner_displaced"
        return "scanner_moving" if given.fixed else "pose_wrong"

    def _give_up_landmarks(self) -> None:
        super()._give_up_landmarks()
        self.mount.interrupt()


class ScanLocaliser(Localiser):
    """There is no map: the first pose only says where the robot starts."""

    def __init__(self) -> None:
        super().__init__(Trust.COASTING)
        self._start: SE2 | None = None
        self._missed: defaultdict[str, MissedMotion] = defaultdict(MissedMotion)  # by scanner
        self._firm_at = self._slipped_at = self._doubted_until = -math.inf

    @property
    def map_from_odom(self) -> SE2:
        return self._start or SE2()

    def predict(self, t: float, given: PoseReading) -> bool:
        return self.odometry.predict(t, None, jumped=False)

    def follow_poses(self, name: str, t: float, given: PoseReading) -> str | None:
        """With neither poses nor walls, a sensor that has never moved is taken to stand."""
        self._firm_at = self._firm_at if self.has_moved else t
        return self.judge(name, t, given, is_matched=True)

    def has_slipped(
        self, name: str, t: float, scan: LocalScan, mount: SE2, features: NDArray[Feature]
    ) -> bool:
        odometry, missed = self.odometry, self._missed[name]
        has_walls = odometry.score > QUORUM
        if (has_walls and odometry.constraint > FIRM) or not missed.is_due(t):
            return False
        if not (
            twist := missed.find(t, scan, mount, odometry.pose, features if has_walls else None)
        ):
            return False
        if has_walls:  # a distant walker can look the same, though not for long
            self._doubted_until = min(max(self._doubted_until, t) + DOUBT / 10, t + DOUBT)
            return False
        self._slipped_at, self._doubted_until = t, t + DOUBT
        self._missed.clear()
        self._give_up_landmarks()
        odometry.add_twist(twist)
        return True

    def judge(self, name: str, t: float, given: PoseReading, is_matched: bool) -> str | None:
        odometry, self._start = self.odometry, self._start or given.pose or SE2()
        self.has_moved |= not odometry.pose.is_within(*GATE)
        # A few walls show that it stands; to follow it they must fix every direction.
        if odometry.constraint > FIRM or (odometry.score > QUORUM and not self.has_moved):
            self._firm_at = t
        if t - self._slipped_at < SETTLING:
            self._apply(Verdict.FAILED)
            return "heading_lost"
        is_firm = t - self._firm_at < SETTLING and t > self._doubted_until
        self._apply(Verdict.CONFIRMED if is_firm else Verdict.RECOVERING)
        return None

    def restart(self) -> None:
        self._firm_at = self._slipped_at = self._doubted_until = -math.inf
        self.breaks += not self.odometry.is_resting

    def _give_up_landmarks(self) -> None:
        super()._give_up_landmarks()
        self.breaks += 1


def _only_reveals(features: NDArray[Feature], foreground: Floats) -> bool:
    """Whether some of the view is as it was, and none of it stands where the floor was empty."""
    scores = foreground[features["beam"]]
    return bool(scores.min(initial=0) < -0.5 and features["weight"] @ (scores > 0.5) < QUORUM)
