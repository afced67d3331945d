"""Where the robot was when a scan was taken."""

import bisect
from typing import NamedTuple

from trodden.motion.se2 import SE2

LONGEST_LEAD = 1.5  # s by which the newest pose may be ahead of a scan: no scan takes so long
MOST_POSES = 4096
BASELINE = 0.15  # s; the least time over which a velocity is measured
STAMP_SLACK = 0.25  # s by which stamps may be out of order
JUMP = (0.25, 0.07)  # m and rad off the expected pose
TOP_ACCELERATION = (3.0, 8.0)  # m/s² and rad/s²


class PoseReading(NamedTuple):
    """What the poses say about one scan."""

    pose: SE2 | None
    missing: str = "no_pose"  # the code of the cause, if there is none
    fixed: bool = False
    jumped: bool = False  # since the last scan


class PoseHistory:
    """The last few seconds of poses. It never reaches back across a jump."""

    def __init__(self, max_age: float) -> None:
        self._max_age = max_age
        self._times: list[float] = []
        self._poses: list[SE2] = []
        self.fixed = False
        self._jumped = False

    def clear(self) -> None:
        self._times, self._poses, self.fixed = [], [], False

    def fix(self, pose: SE2) -> None:
        """Take `pose` to hold at all times."""
        self._jumped |= bool(self._poses) and self._poses[-1] != pose
        self._times, self._poses, self.fixed = [0.0], [pose], True

    def add(self, t: float, pose: SE2) -> None:
        if self.fixed or (self._times and t < self._times[-1] - LONGEST_LEAD):
            self.clear()
        if self._times and self._has_jumped(t, pose):
            self._jumped = True
            self.clear()
        at = bisect.bisect_left(self._times, t)
        same = slice(at, bisect.bisect_right(self._times, t))
        self._times[same], self._poses[same] = [t], [pose]
        old = bisect.bisect_left(self._times, t - LONGEST_LEAD - 2 * self._max_age)
        old = max(old, len(self._times) - MOST_POSES)
        del self._times[:old], self._poses[:old]

    def age(self, t: float) -> float:
        """How long before `t` the newest pose was stamped."""
        return t - self._times[-1] if self._times and not self.fixed else 0.0

    def read(self, t: float) -> PoseReading:
        found, jumped, self._jumped = self._at(t), self._jumped, False
        if isinstance(found, str):
            return PoseReading(None, found, self.fixed, jumped)
        return PoseReading(found, fixed=self.fixed, jumped=jumped)

    def _at(self, t: float) -> SE2 | str:
        times = self._times
        if not times:
            return "no_pose"
        if self.fixed:
            return self._poses[0]
        if self.age(t) > self._max_age:
            return "pose_stale"
        if self.age(t) < -LONGEST_LEAD:
            return "pose_ahead"
        after = bisect.bisect_left(times, t)
        if after == len(times):
            return self._extrapolate(t)
        if times[after] == t:
            return self._poses[after]
        if after == 0 or min(t - times[after - 1], times[after] - t) > self._max_age:
            return "no_pose"
        return self._along(after - 1, after, t)

    def _earlier(self) -> int:
        """The pose from which the present velocity is measured."""
        return max(bisect.bisect_right(self._times, self._times[-1] - BASELINE) - 1, 0)

    def _extrapolate(self, t: float) -> SE2:
        earlier = self._earlier()
        if self._times[-1] - self._times[earlier] < min(BASELINE, t - self._times[-1]) / 2:
            return self._poses[-1]
        return self._along(earlier, -1, t)

    def _along(self, i: int, j: int, t: float) -> SE2:
        """The pose at `t` on the arc through two poses."""
        start, end = self._poses[i], self._poses[j]
        share = (t - self._times[i]) / (self._times[j] - self._times[i])
        return start.compose(start.to(end).scaled(share))

    def _has_jumped(self, t: float, pose: SE2) -> bool:
        """Whether no robot could have got to `pose`, given how it has been moving."""
        earlier, last = self._earlier(), self._poses[-1]
        span, dt = self._times[-1] - self._times[earlier], abs(t - self._times[-1])
        if span < BASELINE:
            return False
        before, reach = self._poses[earlier].to(last), (dt + STAMP_SLACK) / span
        distance = JUMP[0] + abs(before.position) * reach + TOP_ACCELERATION[0] * dt * dt
        turn = JUMP[1] + abs(before.heading) * reach + TOP_ACCELERATION[1] * dt * dt
        return not last.is_near(pose, distance, turn)
