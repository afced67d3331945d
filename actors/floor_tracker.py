"""Gives each visit to a floor a tracker of its own, so that no id or wall passes between them."""

import math
import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from trodden.actors.tracker import Tracker
from trodden.runtime.protocol.messages import (
    FLOOR_NAME,
    Floor,
    MapFloor,
    Message,
    Pose,
    Problem,
    Report,
    Scan,
    Steps,
    Surroundings,
    Tick,
    Tracks,
    View,
    Whereabouts,
)
from trodden.runtime.protocol.ros import NamedFloor
from trodden.runtime.supervision.handler import Handler

LONGEST_LAG = 1.5  # s by which a scan may be older than a pose that came before it


class FloorTracker(Handler):
    """A name in the poses outranks one from ROS, and that outranks what the map shows."""

    hears = (*Tracker.hears, NamedFloor, MapFloor)

    def __init__(self, new_tracker: Callable[[], Tracker]) -> None:
        self._new_tracker = new_tracker
        self._visit = _Visit(new_tracker(), None)
        self._ending: _Visit | None = None  # which gets the scans stamped before `_since`
        self._since = -math.inf
        self._pose: Pose | None = None
        self._by_poses: Floor = None
        self._by_ros: Floor = None
        self._by_map: Floor = None
        self._refused_name = ""

    def handle(self, message: Message) -> list[Message]:
        is_routine = isinstance(message, Scan) and not self._ending
        said = self._visit.handle(message) if is_routine else list(self._handle(message))
        if self._refused_name and not self._by_poses:
            return [each for each in said if not isinstance(each, Steps | View)]
        return said

    @property
    def may_wait(self) -> bool:
        return self._visit.tracker.may_wait

    def report(self) -> Report:
        report = self._visit.tracker.report()
        if not self._refused_name or self._by_poses:
            return report
        message = (
            f"{self._refused_name!r} cannot name a floor, so nothing is learnt; "
            "use up to 64 letters, digits, `-` and `_`"
        )
        return replace(report, problems=[*report.problems, Problem("bad_floor", message)])

    def _handle(self, message: Message) -> Iterable[Message]:
        match message:
            case Pose():
                if message.valid or message.floor:
                    self._by_poses = message.floor
                self._pose = None
                yield from self._follow_floor(since=message.t)
                self._pose = message
            case NamedFloor(name):
                is_valid = not name or re.fullmatch(FLOOR_NAME, name)
                self._refused_name = "" if is_valid else name
                self._by_ros = (name or None) if is_valid else self._by_ros
                yield from self._follow_floor()
            case MapFloor(floor):
                self._by_map = floor
                yield from self._follow_floor()
            case Scan(t) if self._ending and 0 < self._since - t < LONGEST_LAG:
                yield from self._ending.handle(message)
                return
            case Scan():
                yield from self._end_last_visit()
            case Tick():
                yield from self._end_last_visit()
                yield self._whereabouts()
            case Surroundings() if message.floor != self._visit.floor:
                return
        yield from self._visit.handle(message)

    def _follow_floor(self, since: float = -math.inf) -> Iterable[Message]:
        floor = self._by_poses or self._by_ros or self._by_map
        if floor != self._visit.floor:
            yield from self._end_last_visit()
            self._ending, self._since = self._visit, since
            self._visit = _Visit(self._new_tracker(), floor)
            if self._pose:
                self._visit.handle(self._pose)

    def _end_last_visit(self) -> list[Message]:
        ending, self._ending = self._ending, None
        return ending.labelled(ending.tracker.finish()) if ending else []

    def _whereabouts(self) -> Whereabouts:
        is_named, visit = bool(self._by_poses or self._by_ros), self._visit
        return Whereabouts(visit.floor, is_named, bool(visit.tracker.mount_fault))


class _Visit:
    def __init__(self, tracker: Tracker, floor: Floor) -> None:
        self.tracker, self.floor = tracker, floor

    def handle(self, message: Message) -> list[Message]:
        return self.labelled(self.tracker.handle(message))

    def labelled(self, said: Iterable[Message]) -> list[Message]:
        if self.floor is None:
            return list(said)
        return [
            replace(each, floor=self.floor) if isinstance(each, Tracks | Steps | View) else each
            for each in said
        ]
