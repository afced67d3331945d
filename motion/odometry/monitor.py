"""Keeps the map → odom transform, for as long as the poses move as the scans do."""

import math

from trodden.motion.odometry.odometry import Odometry
from trodden.motion.odometry.states import Verdict
from trodden.motion.se2 import SE2

GATE = (0.3, 0.1)  # m and rad by which a pose may differ from where the scans put the robot
CREEP = (0.15, 0.035)  # the same, within one scan or under a pose that has not changed
STAMP_ERROR = 0.12  # s of the robot's motion that is allowed besides
FOLLOWING = (1.0, 5.0)  # s in which a small difference is taken up, and is remembered
SLIP = 0.3  # of the motion that the poses show, which may be taken up beyond the gate
PROBATION = 0.8  # s for which a large difference must hold steady, to be a jump of the localiser
DEAD_RECKONING = 3.0  # s for which the transform outlasts the poses
FORGIVENESS = 0.4  # s of contradiction that each second of agreement makes up for


class PoseMonitor:
    def __init__(self) -> None:
        self.map_from_odom = SE2()
        self.stayed = True  # whether the robot is where it was when its pose last changed
        self.jumps = 0
        self._agreed_at = self._t = -math.inf
        self._contradicted = 0.0  # s, lately
        self._slip = _Slip()
        self._error = SE2()  # that has yet to be taken up
        self._rival: tuple[float, SE2] | None = None  # another transform, and since when

    def is_recent(self, t: float) -> bool:
        """Whether a pose has just agreed with the scans."""
        return 0 <= t - self._agreed_at < STAMP_ERROR

    def restart(self) -> None:
        """Take the next pose as it comes."""
        self._agreed_at, self._rival = -math.inf, None

    def coast(self, t: float) -> Verdict:
        """A scan has no pose."""
        self._t = t
        return self._verdict(agrees=False)

    def check(self, t: float, given: SE2, odometry: Odometry, steady: bool) -> Verdict:
        """Poses that have just jumped are not `steady`."""
        anchor, twist = odometry.anchor, odometry.pose_twist
        dt, self._t = min(max(t - self._t, 0.0), FOLLOWING[0]), t
        slack = STAMP_ERROR * abs(twist.velocity), STAMP_ERROR * abs(twist.turn_rate)
        gate = GATE[0] + slack[0], GATE[1] + slack[1]
        creep = CREEP[0] + slack[0], CREEP[1] + slack[1]
        if self._agreed_at == -math.inf:
            self.map_from_odom = given.compose(anchor.inverse())
        error = self.map_from_odom.compose(anchor).to(given)
        self.stayed = anchor.is_near(odometry.pose, *creep)
        slips = self._slip.is_excessive(given, dt, steady)
        agrees = self.stayed and steady and not slips and error.is_within(*gate)
        if agrees:
            self._agreed_at, self._rival = t, None
            self._take_up(error, anchor, dt, sudden=not self._error.is_near(error, *creep))
        elif self.stayed:
            self._consider_jump(given, anchor, gate)
        change = -FORGIVENESS * dt if agrees else dt
        self._contradicted = min(max(self._contradicted + change, 0.0), DEAD_RECKONING)
        return self._verdict(agrees)

    def _take_up(self, error: SE2, anchor: SE2, dt: float, sudden: bool) -> None:
        """A sudden correction is made at once, or people would seem to walk along with it."""
        taken = error if sudden else error.scaled(-math.expm1(-dt / FOLLOWING[0]))
        self._error, self.jumps = taken.to(error), self.jumps + sudden
        if not sudden:
            self._slip.taken = self._slip.taken.compose(taken)
        if not error.is_within(1e-9, 1e-9):
            robot = self.map_from_odom.compose(anchor).compose(taken)
            self.map_from_odom = robot.compose(anchor.inverse())

    def _consider_jump(self, given: SE2, anchor: SE2, gate: tuple[float, float]) -> None:
        implied = given.compose(anchor.inverse())
        if not (self._rival and self._rival[1].compose(anchor).is_near(given, *gate)):
            self._rival = self._t, implied
        elif self._t - self._rival[0] >= PROBATION:
            self.map_from_odom, self._rival, self.jumps = implied, None, self.jumps + 1

    def _verdict(self, agrees: bool) -> Verdict:
        if max(self._t - self._agreed_at, self._contradicted) >= DEAD_RECKONING:
            return Verdict.FAILED
        if not agrees or self._contradicted >= DEAD_RECKONING / 2:
            return Verdict.UNCONFIRMED
        return Verdict.CONFIRMED if self._contradicted < PROBATION / 2 else Verdict.RECOVERING


class _Slip:
    """Small corrections that keep adding up one way, as under a localiser that is stuck."""

    def __init__(self) -> None:
        self.taken = SE2()  # up, lately
        self._given: SE2 | None = None
        self._driven, self._turned = 0j, 0.0  # lately, by the poses

    def is_excessive(self, given: SE2, dt: float, steady: bool) -> bool:
        kept, step = math.exp(-dt / FOLLOWING[1]), (self._given or given).to(given)
        self._given = given
        self.taken = SE2(kept * self.taken.position, kept * self.taken.heading)
        self._driven = kept * self._driven + steady * step.position
        self._turned = kept * self._turned + steady * abs(step.heading)
        allowed = SLIP * (abs(self._driven) + self._turned)
        return not self.taken.is_within(GATE[0] + allowed, 2 * GATE[1] + allowed)
