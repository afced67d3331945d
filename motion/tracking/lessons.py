"""Which of the tracker's estimates may teach the model.

Every track's steps are held for a while, and handed over once it has really walked.
"""

import math
from collections import deque

import numpy as np

from trodden.motion.records import ESTIMATE, Ints, Rows

STEP_PERIOD = 0.095  # s; steps are thinned to this
SHORTEST_BREAK = 0.45  # s between steps
BREAK_IN_SCANS = 3.5  # a slow scanner's steps are not broken by a missed scan or two
PERIOD_SMOOTHING = 0.1
LONGEST_HOLD = 10.0  # s
LONGEST_LESSON_AT_REST = 90.0  # s; a chair that was wheeled here must not teach for ever
SETTLING = 0.8  # s before a new track's own velocity can be trusted


class Lessons:
    def __init__(self) -> None:
        self.begun = False  # whether anyone has ever taught
        self._held: deque[tuple[float, list[int], Rows]] = deque()  # t, serials, their steps
        self._teachers: set[int] = set()  # serials
        self._last_step: dict[int, float] = {}  # of each id that has taught and not ended
        self._breaks: deque[float] = deque(maxlen=round(LONGEST_HOLD / STEP_PERIOD))
        self._noted_at = -math.inf
        self._scan_period = 0.0
        self._ready = bytearray()  # ESTIMATE rows; numpy is slow to join records
        self._ended: list[int] = []

    def note(self, t: float, dt: float, tracks: Rows, estimates: Rows, release: bool) -> None:
        """Take a step from everyone in sight, if one is due. Without `release` all are held."""
        self._scan_period += PERIOD_SMOOTHING * (dt - self._scan_period)
        if t - self._noted_at < STEP_PERIOD:
            return
        self._noted_at = t
        self._end(self._last_step.keys() - tracks["id"].tolist())
        teaching = tracks["walked"] & (tracks["born"] < t - SETTLING) & release
        self._admit(tracks["serial"][teaching].tolist(), tracks["id"][teaching].tolist())
        fit = estimates["seen"] & (tracks["resting_since"] > t - LONGEST_LESSON_AT_REST)
        self._hand_over(estimates.compress(fit & teaching))
        fit &= ~teaching
        self._held.append((t, tracks["serial"][fit].tolist(), estimates.compress(fit)))
        while self._held[0][0] < t - LONGEST_HOLD:
            self._held.popleft()

    def interrupt(self) -> None:
        """Link no step so far to a later one."""
        if self._noted_at not in self._breaks:
            self._breaks.append(self._noted_at)

    def end_everyone(self) -> None:
        self._end(set(self._last_step))
        self._held.clear()
        self._breaks.clear()
        self._noted_at = -math.inf

    def take(self) -> tuple[Rows, Ints]:
        """The steps since the last call, and the ids that will have no more."""
        steps, ended = np.frombuffer(self._ready, ESTIMATE), np.array(self._ended, np.int64)
        self._ready, self._ended = bytearray(), []
        return steps, ended

    def _end(self, people: set[int]) -> None:
        for person in sorted(people):
            del self._last_step[person]
            self._ended.append(person)

    def _admit(self, serials: list[int], people: list[int]) -> None:
        """Hand over the earlier steps of those who have just begun to teach."""
        for serial, person in zip(serials, people, strict=True):
            if serial not in self._teachers:
                found = [rows[held.index(serial)] for _, held, rows in self._held if serial in held]
                steps = _settled(np.array(found, ESTIMATE))
                steps["id"], self.begun = person, True
                self._hand_over(steps[steps["t"] > self._last_step.setdefault(person, -math.inf)])
        self._teachers = set(serials)

    def _hand_over(self, steps: Rows) -> None:
        longest_gap, linked = max(SHORTEST_BREAK, BREAK_IN_SCANS * self._scan_period), []
        for person, t in zip(steps["id"].tolist(), steps["t"].tolist(), strict=True):
            last, self._last_step[person] = self._last_step[person], t
            lost = bool(self._breaks) and self._breaks[-1] >= last
            lost = lost and any(last <= at < t for at in self._breaks)
            linked.append(t - last < longest_gap and not lost)
        steps["linked"] = linked
        self._ready += steps.tobytes()


def _settled(steps: Rows) -> Rows:
    """A filter starts from rest. In hindsight, its first steps get the velocity that they show."""
    young = steps[: np.count_nonzero(steps["t"] < steps["t"][:1] + SETTLING) + 1]
    if len(young) > 1:
        shown = (young["position"][-1] - young["position"][0]) / (young["t"][-1] - young["t"][0])
        young["mean"][:, 2:] = young["predicted_mean"][:, 2:] = shown
    return steps
