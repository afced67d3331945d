"""Keeps the map → odom transform, for as long as the poses move as the scans do."""

import math

from trodden.motion.odometry.odometry import Odometry
from trodden.motion.se2 import SE2

GATE = (0.3, 0.1)  # m and rad by which a pose may differ from where the scans put the robot
CREEP = (0.15, 0.035)  # the same, within one scan or under a pose that has not changed
STAMP_ERROR = 0.12  # s of the robot's motion that is allowed besides
FOLLOWING = (1.0, 5.0)  # s in which a small difference is taken up, and is remembered
SLIP = 0.3  # of the motion that the poses show, which it may take up beyond the gate
PROBATION = 0.8  # s for which a large one must hold steady, to be a jump of the localiser
DEAD_RECKONING = 3.0  # s for which the transform outlasts the poses
FORGIVENESS = 0.4  # s of contradiction that each second of agreement makes up for


class PoseMonitor:
    def __init__(self) -> None:
        self.map_from_odom = SE2()  # from the tracker's frame to the map
        self.agrees = False  # whether the latest pose bore the transform out
        self.stayed = True  # where it was when its pose last changed
        self.jumps = 0
        self._agreed_at = self._t = -math.inf
        self._contradicted = 0.0  # s, lately
        self._distrusted = False
        self._given: SE2 | None = None
        self._taken, self._driven, self._turned = SE2(), 0j, 0.0  # lately
        self._error = SE2()  # that the transform has yet to take up
        self._rival: tuple[float, SE2] | None = None  # another, and since when it has held

    @property
    def is_localised(self) -> bool:
        """Whether people may be published in the map."""
        return self._t - self._agreed_at < DEAD_RECKONING and not self._distrusted

    @property
    def is_sure(self) -> bool:
        """Whether they may be learnt from."""
        return self.agrees and self._contradicted < PROBATION / 2

    def is_recent(self, t: float) -> bool:
        """Whether a pose has just borne the transform out."""
        return 0 <= t - self._agreed_at < STAMP_ERROR

    def restart(self) -> None:
        """Take the next pose as it comes."""
        self._agreed_at, self._rival = -math.inf, None

    def coast(self, t: float) -> None:
        """A scan has no pose."""
        self._t, self.agrees = t, False

    def check(self, t: float, given: SE2, odometry: Odometry, steady: bool) -> None:
        """Poses that have just jumped are not `steady`."""
        anchor, robot, motion = odometry.anchor, odometry.pose, odometry.pose_twist
        dt, self._t = min(max(t - self._t, 0.0), FOLLOWING[0]), t
        slack = STAMP_ERROR * abs(motion.velocity), STAMP_ERROR * abs(motion.turn_rate)
        gate = GATE[0] + slack[0], GATE[1] + slack[1]
        creep = CREEP[0] + slack[0], CREEP[1] + slack[1]
        if self._agreed_at == -math.inf:
            self.map_from_odom = given.compose(anchor.inverse())
        placed = self.map_from_odom.compose(anchor)
        error = placed.to(given)
        self.stayed = anchor.is_near(robot, *creep)
        slips = self._has_slipped(given, dt, steady)
        self.agrees = self.stayed and steady and not slips and error.is_within(*gate)
        if self.agrees:
            self._agreed_at, self._rival = t, None
            # A sudden correction is made at once, or people would seem to walk along with it.
            sudden = not self._error.is_near(error, *creep)
            taken = error if sudden else error.scaled(-math.expm1(-dt / FOLLOWING[0]))
            self._error, self.jumps = taken.to(error), self.jumps + sudden
            self._taken = self._taken if sudden else self._taken.compose(taken)
            if not error.is_within(1e-9, 1e-9):
                self.map_from_odom = placed.compose(taken).compose(anchor.inverse())
        elif self.stayed:
            self._consider(given, anchor, gate)
        self._weigh(dt)

    def _has_slipped(self, given: SE2, dt: float, steady: bool) -> bool:
        """Whether small differences keep adding up one way, as under a localiser that is stuck."""
        kept, step = math.exp(-dt / FOLLOWING[1]), (self._given or given).to(given)
        self._given, self._taken = (
            given,
            SE2(kept * self._taken.position, kept * self._taken.heading),
        )
        self._driven = kept * self._driven + steady * step.position
        self._turned = kept * self._turned + steady * abs(step.heading)
        distance = GATE[0] + SLIP * (abs(self._driven) + self._turned)
        return not self._taken.is_within(
            distance, 2 * GATE[1] + SLIP * (self._turned + abs(self._driven))
        )

    def _consider(self, given: SE2, anchor: SE2, gate: tuple[float, float]) -> None:
        map_from_odom = given.compose(anchor.inverse())
        if not (self._rival and self._rival[1].compose(anchor).is_near(given, *gate)):
            self._rival = self._t, map_from_odom
        elif self._t - self._rival[0] >= PROBATION:
            self.map_from_odom, self._rival, self.jumps = map_from_odom, None, self.jumps + 1

    def _weigh(self, dt: float) -> None:
        change = -FORGIVENESS * dt if self.agrees else dt
        self._contradicted = min(max(self._contradicted + change, 0.0), DEAD_RECKONING)
        limit = DEAD_RECKONING / 2 if self._distrusted else DEAD_RECKONING
        self._distrusted = self._contradicted >= limit
