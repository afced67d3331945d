"""Joins the parts of a turn, for drivers that send each sector as soon as it is measured."""

import math
from collections import deque

import numpy as np
from msgspec.structs import replace

from trodden.runtime.protocol.messages import MAX_BEAMS, Scan

MAX_SWEEP = 1.0  # s
SEAM = 2.5  # beams, at most, from the last of one part to the first of the next


class ScanAssembler:
    """One for each scanner. Scans pass straight through until one begins where the last ended.

    Beams of a part that was lost are given the range `missing`.
    """

    def __init__(self, missing: float = math.nan) -> None:
        self._missing = missing
        self._last: Scan | None = None
        self._way = 0  # 1 if parts come in the order of their beams, -1 if against it
        self._parts: list[Scan] = []
        self._furthest = math.nan  # rad; where those end
        self._ends: deque[float] = deque(maxlen=4)  # where the last turns did that were waited out

    def add(self, scan: Scan) -> list[Scan]:
        """The whole scans that are ready."""
        last, self._last = self._last, scan
        if last and self._way <= 0:
            self._way = 1 if _abuts(last, scan) else -1 if _abuts(scan, last) else self._way
        if not self._way:
            return [scan]
        part, ready = scan if self._way > 0 else _reversed(scan), []
        if self._begins_turn(part):
            self._ends.append(self._furthest)
            ready = self.flush()
        self._parts.append(part)
        self._furthest = _last_angle(part)
        beams_to_come = [(end - self._furthest) / part.angle_step for end in self._ends]
        is_complete = abs(max(beams_to_come, default=math.inf)) < 1
        return ready + self.flush() if is_complete else ready

    def flush(self) -> list[Scan]:
        """What there is of the present turn."""
        parts, self._parts = self._parts, []
        return [_joined(parts, self._missing)] if parts[1:] else parts

    def _begins_turn(self, part: Scan) -> bool:
        """Whether `part` cannot belong to the turn that is held."""
        if not self._parts:
            return False
        first = self._parts[0]
        beams = (_last_angle(part) - first.angle_min) / first.angle_step
        return not (
            first.angle_step * part.angle_step > 0
            and (part.angle_min - self._furthest) / first.angle_step > -SEAM
            and 0 < beams < min(math.tau / abs(first.angle_step) + SEAM, MAX_BEAMS - 1)
            and abs(part.t - first.t) < MAX_SWEEP
        )


def _last_angle(scan: Scan) -> float:
    return scan.angle_min + scan.angle_step * (len(scan.ranges) // 4 - 1)


def _abuts(scan: Scan, following: Scan) -> bool:
    seam = SEAM * abs(scan.angle_step)
    is_beside = abs(following.angle_min - _last_angle(scan)) < seam
    is_further = abs(following.angle_min - scan.angle_min) > seam
    return (
        is_beside and is_further and abs(_last_angle(following) - scan.angle_min) < math.tau + seam
    )


def _reversed(scan: Scan) -> Scan:
    ranges = np.frombuffer(scan.ranges, "<f4")[::-1].tobytes()
    return replace(scan, angle_min=_last_angle(scan), angle_step=-scan.angle_step, ranges=ranges)


def _joined(parts: list[Scan], missing: float) -> Scan:
    """On the first part's step, as the step of a spinning scanner varies with its speed."""
    first, last = parts[0], parts[-1]

    def beam_at(angle: float) -> int:
        return round((angle - first.angle_min) / first.angle_step)

    ranges = np.full(beam_at(_last_angle(last)) + 1, missing, "<f4")
    for part in parts:
        own = np.frombuffer(part.ranges, "<f4")
        beams = ranges[max(beam_at(part.angle_min), 0) : beam_at(_last_angle(part)) + 1]
        beams[:] = own[np.linspace(0, len(own) - 1, len(beams)).round().astype(int)]
    period = first.beam_period or max(last.t - first.t, 0) / max(beam_at(last.angle_min), 1)
    later_beams = len(ranges) - len(first.ranges) // 4
    t = first.t if first.stamped_at_start else first.t + period * later_beams / 2
    return replace(first, t=t, ranges=ranges.tobytes(), beam_period=period)
