"""Where the robot is, by its scans and its poses together, and whether that can be trusted."""

import math

from numpy.typing import NDArray

from trodden.motion.odometry.features import Feature
from trodden.motion.odometry.landmarks import LandmarkMap
from trodden.motion.odometry.latency import LatencyEstimator
from trodden.motion.odometry.monitor import GATE, PoseMonitor
from trodden.motion.odometry.odometry import QUORUM, Odometry
from trodden.motion.odometry.poses import PoseReading
from trodden.motion.scans.background import SURE_REACH
from trodden.motion.scans.sweep import Sweep
from trodden.motion.se2 import SE2

MANY_WALLS = 20.0  # landmarks, or about 6 m, which do not all go dark at once
FIRM = 0.7  # features' worth of constraint, that fix a pose in every direction


class Localiser:
    def __init__(self, own_frame: bool) -> None:
        self._uses_poses = not own_frame
        self.odometry, self._monitor = Odometry(), PoseMonitor()
        self.latency = LatencyEstimator()
        self.has_moved = False  # from where it started
        self.has_jumped = False  # whether the last scan changed the tie at a stroke
        self.is_sure = False  # whether the last scan may teach
        self.scene_problems: dict[str, str | None] = {}  # by scanner
        self._start: SE2 | None = None
        self._unsteady_until = self._firm_at = -math.inf

    @property
    def tie(self) -> SE2:
        """From the tracker's frame to the map."""
        return self._monitor.tie if self._uses_poses else self._start or SE2()

    @property
    def jumps(self) -> int:
        return self._monitor.jumps

    def restart(self) -> None:
        """The robot may have gone anywhere, and the clock may have stepped."""
        self._unsteady_until = self._firm_at = -math.inf
        self._monitor.restart()

    def predict(self, t: float, given: PoseReading) -> bool:
        """Move on to a scan. Returns whether it must be matched."""
        return self.odometry.predict(t, given.pose if self._uses_poses else None, given.jumped)

    def review(self, name: str, sweep: Sweep, features: NDArray[Feature], reach: float) -> bool:
        """Hold a matched scan against the landmarks. Returns whether they were given up."""
        odometry, was_blind = self.odometry, self.scene_problems.get(name) == "walls_gone"
        in_reach = math.inf if odometry.is_resting else SURE_REACH * reach
        present, gone = odometry.landmarks.compare(sweep, in_reach)
        shown = float(features["weight"].sum())
        strange = shown - odometry.score
        lost = min(gone, strange) > max(present, QUORUM * 1.5)
        self.scene_problems[name] = None
        if shown < max(QUORUM, gone / 5) and (was_blind or gone > MANY_WALLS):
            self.scene_problems[name] = "walls_gone"
        elif lost and odometry.is_pinned:
            self.scene_problems[name] = "scanner_displaced"
        elif lost:
            odometry.landmarks, self.has_moved = LandmarkMap(), True
            return True
        return False

    def tie_in(self, t: float, given: PoseReading) -> str | None:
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
        jumps = monitor.jumps
        self._unsteady_until = t + 0.5 if given.jumped else self._unsteady_until
        if given.pose is None:
            monitor.coast(t)
        else:
            steady = t >= self._unsteady_until
            if steady and not odometry.is_pinned:
                self.latency.add(t, odometry.pose.heading, given.pose.heading)
            monitor.check(t, given.pose, odometry, steady)
        self.is_sure, self.has_jumped = monitor.is_sure, monitor.jumps != jumps
        if monitor.is_tied:
            return None
        if given.pose is None:
            return given.missing
        if odometry.is_resting and not monitor.stayed:
            return "scanner_displaced"
        return "scanner_moving" if given.fixed else "pose_wrong"
