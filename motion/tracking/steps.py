"""Which of the tracker's estimates the model may learn from.

Every track's steps are held for a while, and handed over once it has really walked.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.motion.points import as_points
from trodden.motion.records import ESTIMATE, Estimate, Ints, Points
from trodden.motion.se2 import SE2
from trodden.motion.tracking.frames import transformed
from trodden.motion.tracking.reflections import LEAST_WAY
from trodden.motion.tracking.reidentification import PACE_HITS
from trodden.motion.tracking.track import Track

STEP_PERIOD = 0.095  # s; steps are thinned to this
BREAK = (0.45, 3.5)  # s between steps, or scans if that is longer, that unlink them
LONGEST_HOLD = 10.0  # s
LONGEST_REST = 3600.0  # s; a chair that was wheeled here must not be learnt for ever
SETTLING = 0.8  # s before a new track's own velocity can be trusted

Mirrors: TypeAlias = Callable[[Points, Points], bool]  # whether a path is the image of another


class Moment(NamedTuple):
    t: float
    rows: dict[int, int]  # by serial
    estimates: NDArray[Estimate]
    robot: complex


class StepSelector:
    def __init__(self) -> None:
        self._held: deque[Moment] = deque()
        self._released: set[int] = set()  # serials
        self._reflections: dict[int, float] = {}  # when each id was last found to be one
        self._last_step: dict[int, float] = {}  # of each id that was released and has not ended
        self._breaks: deque[float] = deque(maxlen=round(LONGEST_HOLD / STEP_PERIOD))
        self._noted_at = -math.inf
        self._ready = bytearray()  # estimates; numpy is slow to join records
        self._ended: list[int] = []
        self.scan_period = 0.0
        self.has_released = False

    @property
    def _longest_gap(self) -> float:
        return max(BREAK[0], BREAK[1] * self.scan_period)

    def is_due(self, t: float) -> bool:
        return t - self._noted_at >= STEP_PERIOD

    def hold(
        self, t: float, tracks: NDArray[Track], estimates: NDArray[Estimate], robot: complex
    ) -> None:
        """Take a step from everyone in sight."""
        self._noted_at = t
        fit = estimates["seen"] & (tracks["resting_since"] > t - LONGEST_REST)
        fit &= tracks["gap"] < self._longest_gap  # one sighting after a break may be someone else's
        rows = {serial: row for row, serial in enumerate(tracks["serial"][fit].tolist())}
        self._held.append(Moment(t, rows, estimates.compress(fit), robot))
        while self._held[0].t < t - LONGEST_HOLD:
            self._held.popleft()

    def release(self, tracks: NDArray[Track], map_from_odom: SE2, mirrors: Mirrors) -> None:
        """Hand over the step just held, and the earlier ones of those who have now walked.

        Tracks that prove to be reflections are marked instead.
        """
        now = self._held[-1]
        has_pace = (tracks["born"] < now.t - SETTLING) & (tracks["hits"] >= PACE_HITS)
        walks = tracks["walked"] & has_pace
        ids = dict(zip(tracks["serial"][walks].tolist(), tracks["id"][walks].tolist(), strict=True))
        people = set(tracks["id"].tolist())
        self._released &= ids.keys()
        self._reflections = {key: t for key, t in self._reflections.items() if key in people}
        rows = [now.rows[x] for x in ids if x in self._released and x in now.rows]
        self._hand_over(now.estimates.take(rows), map_from_odom)
        for serial, person in ids.items():
            if serial not in self._released and not self._is_reflection(serial, person, mirrors):
                self._released.add(serial)
                self.has_released = True
                found = [m.estimates[m.rows[serial]] for m in self._held if serial in m.rows]
                steps = _settled(np.array(found, ESTIMATE))
                steps["id"] = person
                new = steps["t"] > self._last_step.setdefault(person, -math.inf)
                self._hand_over(steps[new], map_from_odom)
        for row in np.flatnonzero(tracks["walked"]) if self._reflections else ():
            track = tracks[row]
            track["mirrored"] = (
                track["id"] in self._reflections and track["serial"] not in self._released
            )

    def end_absent(self, tracks: NDArray[Track]) -> None:
        self._end(self._last_step.keys() - tracks["id"].tolist())

    def interrupt(self) -> None:
        """Link no step so far to a later one."""
        if self._noted_at not in self._breaks:
            self._breaks.append(self._noted_at)

    def discard(self) -> None:
        """The steps that are held may be wrong."""
        self._held.clear()
        self.interrupt()

    def end_everyone(self) -> None:
        self._end(set(self._last_step))
        self._held.clear()
        self._breaks.clear()
        self._released.clear()
        self._noted_at = -math.inf

    def take(self) -> tuple[NDArray[Estimate], Ints]:
        """The steps since the last call, and the ids that will have no more."""
        steps, ended = np.frombuffer(self._ready, ESTIMATE), np.array(self._ended, np.int64)
        self._ready, self._ended = bytearray(), []
        return steps, ended

    def _is_reflection(self, serial: int, person: int, mirrors: Mirrors) -> bool:
        """People who mirror each other by chance soon stop, so it is asked again each second."""
        t = self._held[-1].t
        if t - self._reflections.get(person, -math.inf) < 1.0:
            return True
        own = [(m, as_points(m.estimates["position"])) for m in self._held if serial in m.rows]
        pairs = [[(places[m.rows[serial]], m.robot) for m, places in own]]
        path = np.array([place for place, _ in pairs[0]])
        if person in self._reflections and abs(path - path[:1]).max(initial=0) < 2 * LEAST_WAY:
            return True  # it was hidden, and has not gone far enough since to be cleared
        for other in {key for m, _ in own for key in m.rows} - {serial}:
            both = [(m.rows, places) for m, places in own if other in m.rows]
            pairs.append([(places[rows[serial]], places[rows[other]]) for rows, places in both])
        if any(pair and mirrors(*np.array(pair).T) for pair in pairs):
            self._reflections[person] = t
            return True
        return False

    def _end(self, people: set[int]) -> None:
        for person in sorted(people):
            del self._last_step[person]
            self._ended.append(person)

    def _hand_over(self, steps: NDArray[Estimate], map_from_odom: SE2) -> None:
        if not len(steps):
            return
        longest_gap, linked = self._longest_gap, []
        for person, t in zip(steps["id"].tolist(), steps["t"].tolist(), strict=True):
            last, self._last_step[person] = self._last_step[person], t
            lost = bool(self._breaks) and self._breaks[-1] >= last
            lost = lost and any(last <= at < t for at in self._breaks)
            linked.append(t - last < longest_gap and not lost)
        steps["linked"] = linked
        self._ready += transformed(steps, map_from_odom).tobytes()


def _settled(steps: NDArray[Estimate]) -> NDArray[Estimate]:
    """A filter starts from rest. In hindsight, its first steps get the velocity that they show."""
    young = steps[: np.count_nonzero(steps["t"] < steps["t"][:1] + SETTLING) + 1]
    if len(young) > 1:
        shown = (young["position"][-1] - young["position"][0]) / (young["t"][-1] - young["t"][0])
        young["mean"][:, 2:] = young["predicted_mean"][:, 2:] = shown
    return steps
