"""Where the robot is, by its scans and its poses together, and whether that can be trusted."""

import math
from collections import defaultdict

from numpy.typing import NDArray

from trodden.motion.odometry.features import Feature
from trodden.motion.odometry.landmarks import LandmarkMap
from trodden.motion.odometry.latency import LatencyEstimator
from trodden.motion.odometry.monitor import GATE, PoseMonitor
from trodden.motion.odometry.odometry import QUORUM, SURPRISE, Odometry
from trodden.motion.odometry.poses import PoseReading
from trodden.motion.records import Floats
from trodden.motion.scans.background import SURE_REACH
from trodden.motion.scans.sweep import Sweep
from trodden.motion.se2 import SE2

MANY_WALLS = 20.0  # landmarks, or about 6 m, which do not all go dark at once
FIRM = 0.7  # features' worth of constraint, that fix a pose in every direction


class Localiser:
    def __init__(self, own_frame: bool) -> None:
        self._uses_poses = not own_frame
        self.odometry, self._monitor = Odometry(), PoseMonitor()
        self.latencies: defaultdict[str, LatencyEstimator] = defaultdict(LatencyEstimator)
        self.has_moved = False  # from where it started
        self.breaks = 0  # how often a frame with no poses has lost its place
        self.has_jumped = False  # whether the last scan changed the transform at a stroke
        self.is_sure = False  # whether the last scan is valid for learning
        self.scene_problems: dict[str, str | None] = {}  # by scanner
        self._stopped_at = 0.0, SE2()  # when and where it was last seen to move
        self._start: SE2 | None = None
        self._unsteady_until = self._firm_at = -math.inf

    @property
    def map_from_odom(self) -> SE2:
        """From the tracker's frame to the map."""
        return self._monitor.map_from_odom if self._uses_poses else self._start or SE2()

    @property
    def jumps(self) -> int:
        return self._monitor.jumps

    @property
    def may_slide(self) -> bool:
        """Whether the robot is taken to stand, though the walls would not show it if it moved."""
        return self.odometry.is_resting and self.odometry.constraint < 3 * FIRM

    def restart(self) -> None:
        """The robot may have gone anywhere, and the clock may have stepped."""
        self._unsteady_until = self._firm_at = -math.inf
        self._monitor.restart()
        self.breaks += not (self._uses_poses or self.odometry.is_resting)

    def predict(self, t: float, given: PoseReading) -> bool:
        """Move on to a scan. Returns whether it must be matched."""
        return self.odometry.predict(t, given.pose if self._uses_poses else None, given.jumped)

    def review(
        self, name: str, sweep: Sweep, features: NDArray[Feature], novelty: Floats, reach: float
    ) -> bool:
        """Hold a matched scan against the landmarks. Returns whether they were given up."""
        odometry, was_blind = self.odometry, self.scene_problems.get(name) == "walls_gone"
        in_reach = reach if odometry.is_resting else SURE_REACH * reach
        present, gone = odometry.landmarks.compare(sweep, in_reach)
        shown = float(features["weight"].sum())
        strange = shown - odometry.score
        lost = min(gone, strange) > max(present, QUORUM * 1.5)
        self.scene_problems[name] = None
        solid = float(features["weight"].sum(where=features["weight"] >= 1))  # not mere specks
        if solid < max(QUORUM, gone / 5) and (was_blind or gone > MANY_WALLS):
            self.scene_problems[name] = "walls_gone"
        elif lost and present > gone / 8 and _only_reveals(features, novelty):
            pass  # a shutter has opened, or a lorry has left
        elif lost and odometry.is_pinned:
            self.scene_problems[name] = "scanner_displaced"
        elif lost:
            odometry.landmarks, self.has_moved = LandmarkMap(), True
            self.breaks += not self._uses_poses
            return True
        return False

    def check_pose(self, name: str, t: float, given: PoseReading, is_processed: bool) -> str | None:
        """Check a scan's pose. Returns the code of the problem if it cannot be put in the map."""
        odometry, monitor = self.odometry, self._monitor
        if not self._uses_poses:
            self._start = self._start or given.pose or SE2()
            self.has_moved |= not odometry.pose.is_within(*GATE)
            # A few walls show that it stands; to follow it they must fix every direction.
            if odometry.constraint > FIRM or (odometry.score > QUORUM and not self.has_moved):
                self._firm_at = t
            self.is_sure = t - self._firm_at < 1.0
            return None
        if (
            not is_processed
            and self.is_sure
            and given.pose
            and not given.jumped
            and monitor.is_recent(t)
        ):
            self.has_jumped = False
            return None  # between processed scans the odometry only repeats the poses
        jumps = monitor.jumps
        self._unsteady_until = t + 0.5 if given.jumped else self._unsteady_until
        if given.pose is None:
            monitor.coast(t)
        else:
            steady = t >= self._unsteady_until
            if steady and not odometry.is_pinned:
                self.latencies[name].add(t, odometry.pose.heading, given.pose.heading)
            monitor.check(t, given.pose, odometry, steady)
        self.is_sure, self.has_jumped = monitor.is_sure, monitor.jumps != jumps
        if not self._stopped_at[1].is_near(odometry.pose, *SURPRISE):
            self._stopped_at = t, odometry.pose
        if monitor.is_localised:
            return None
        if given.pose is None:
            return given.missing
        if abs(t - self._stopped_at[0]) > 1 and not monitor.stayed:
            return "scanner_displaced"
        return "scanner_moving" if given.fixed else "pose_wrong"


def _only_reveals(features: NDArray[Feature], novelty: Floats) -> bool:
    """Whether some of the view is as it was, and none of it stands where the floor was empty."""
    scores = novelty[features["beam"]]
    return bool(scores.min(initial=0) < -0.5 and features["weight"] @ (scores > 0.5) < QUORUM)
