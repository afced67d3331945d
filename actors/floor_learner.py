"""Passes each message to the learner of its floor, and holds it while that one is being loaded."""

from collections import deque
from collections.abc import Callable, Iterator

from trodden.actors.learner import Learner
from trodden.runtime.protocol.forecast_replies import Reply
from trodden.runtime.protocol.messages import (
    Clusters,
    Floor,
    Lost,
    MapFloor,
    Message,
    Report,
    Tracks,
    View,
    Whereabouts,
)
from trodden.runtime.protocol.queries import Query, QueryError
from trodden.runtime.protocol.ros import Map
from trodden.runtime.supervision.handler import Handler

MOST_WAITING = 5_000  # messages


class FloorLearner(Handler):
    """Its host does the I/O. It makes `floor` the `wanted` one, and settles each `open_map`."""

    hears = Learner.hears

    def __init__(self) -> None:
        self.floor: Floor = None  # whose learner it has, or last had
        self.wanted: Floor = None  # where the tracker is
        self._learner: Learner | None = None
        self._report = Report()
        self._waiting: deque[Message] = deque(maxlen=MOST_WAITING)
        self._is_named = False
        self._map: Map | None = None
        self._given: Map | None = None  # to the present learner
        self._by_map: MapFloor | None = None  # what `_map` shows, once that is settled

    @property
    def open_map(self) -> Map | None:
        """The robot's map, if it is to say which floor this is, and has yet to."""
        return None if self._is_named or self._by_map else self._map

    def settle(self, ground: Map, floor: Floor) -> None:
        if ground is self._map:
            self._by_map = MapFloor(floor)

    def enter(self, floor: Floor, learner: Learner) -> None:
        self.floor, self._learner, self._given = floor, learner, None

    def leave(self) -> None:
        if self._learner:
            self._learner.finish(has_left=self.floor != self.wanted)
            self._report, self._learner = self.report(), None

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Map() if message != self._map:
                self._map, self._by_map = message, None
            case Tracks() | Whereabouts() if message.floor != self.wanted:
                self.wanted = message.floor
        if isinstance(message, Whereabouts):
            self._is_named = message.is_named
            if self._by_map and not self._is_where_the_map_says:
                yield self._by_map
        if not isinstance(message, Map):
            self._waiting.append(message)
        yield from self._pass_on(self._learner) if self._learner else ()

    def prepare(self, query: Query) -> Callable[[], Reply]:
        if not self._learner or self.floor != self.wanted:
            raise QueryError("not_ready", "the robot is changing floors; ask again")
        works, about = [self._learner.prepare(query)], {"floor": self.floor}
        return lambda: works.pop()() | about  # so that a query that is over holds on to no model

    def report(self) -> Report:
        if not self._learner:
            return self._report
        report = self._learner.report()
        return Report(report.problems, report.figures | {"floor": self.floor})

    @property
    def _is_where_the_map_says(self) -> bool:
        return self._is_named or not self._map or self._by_map == MapFloor(self.wanted)

    def _pass_on(self, learner: Learner) -> Iterator[Message]:
        """Once a map has replaced another, what would teach waits until its floor is known."""
        is_settled = self._is_where_the_map_says
        if is_settled and self._map and self._given is not self._map and self.floor == self.wanted:
            self._given = self._map
            yield from learner.handle(self._map)
        kept, may_teach = [], self._is_named or self._given is self._map
        while self._waiting:
            message = self._waiting.popleft()
            floor = getattr(message, "floor", self.floor)
            if floor != self.floor:
                kept += [message] if floor == self.wanted else []
            elif may_teach or not isinstance(message, View | Clusters | Lost):
                yield from learner.handle(message)
            elif self.open_map:
                kept.append(message)
        self._waiting += kept
