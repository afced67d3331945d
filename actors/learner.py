"""The model's only writer. It also answers the queries that need the model."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from trodden.actors.checked_map import CheckedMap
from trodden.actors.guide import Guide
from trodden.drivers.site_map import SiteMap
from trodden.motion.forecast.live_people import LivePeople
from trodden.motion.map.fingerprint import Move
from trodden.motion.map.start_check import StartCheck, StartVerdict
from trodden.motion.model import SiteModel
from trodden.motion.points import as_points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.runtime.config import Placement
from trodden.runtime.protocol import forecast_replies, planning_replies
from trodden.runtime.protocol.forecast_replies import Reply
from trodden.runtime.protocol.messages import (
    Clusters,
    Lost,
    Message,
    ModelUpdate,
    Problem,
    Report,
    Tracks,
    View,
)
from trodden.runtime.protocol.queries import (
    Cost,
    MatchQuery,
    Occupancy,
    PlaceQuery,
    Predict,
    Query,
    QueryError,
    Snapshot,
    TrafficQuery,
    WeekQuery,
)
from trodden.runtime.protocol.ros import Map
from trodden.runtime.supervision.handler import Handler

PAGE_SIZE = 500
MOST_HELD = 5_000  # messages
TRAFFIC_FULL = Problem(
    "traffic_full",
    "the traffic covers as much ground as it can, so new ground stays unknown; "
    "free some with `trodden model forget`",
)


class Merged(Message, frozen=True):
    """The model has taken in another robot's share. The learner's own host hands this over."""

    topic = "merged"


class Learner(Handler):
    """With no `epoch` nobody can mirror the model, so no updates are made.

    Nor is the tracker then told of its surroundings, as whoever runs it in line does that.
    """

    hears = (Clusters, Tracks, View, Lost, Merged, Map)

    def __init__(
        self,
        model: SiteModel,
        epoch: int | None = None,
        learns: bool = True,
        site: SiteMap | None = None,
    ) -> None:
        self._model, self._learns = model, learns
        self._epoch, self._seq = epoch, 0
        self._people, self._map = LivePeople(), CheckedMap(model, site)
        self._map.review()
        self._guide = None if epoch is None else Guide(model)
        self._check: StartCheck | None = None
        self._pose: Placement | None = None
        self._held: deque[Message] = deque(maxlen=MOST_HELD)

    def check_start(self, pose: Placement | None) -> None:
        """Learn nothing until the views fit the stored walls. `pose` is the one set, if fixed."""
        check = StartCheck(self._model.traffic.wall_grid)
        self._check, self._pose = check if check.verdict is StartVerdict.PENDING else None, pose

    def handle(self, message: Message) -> list[Message]:
        with self._model.lock:
            said = list(self._handle(message))
            self._map.review()
            return said

    def answer(self, query: Query) -> Reply:
        return self.prepare(query)()

    def prepare(self, query: Query) -> Callable[[], Reply]:
        """The work of answering, which another thread may do while learning goes on."""
        if isinstance(query, Snapshot):
            return self._snapshot(query.cursor).copy
        if query.is_live and self._people.t is None:
            raise QueryError("stale", "the learner has heard no tracks yet; ask again")
        return partial(_answer, query, self._model, self._people.frozen())

    def report(self) -> Report:
        model = self._model
        problems = [TRAFFIC_FULL] if model.traffic.is_full else []
        if self._check and self._check.verdict is StartVerdict.DISPLACED:
            problems.append(_displaced(self._check.correction, self._pose))
        return Report(
            problems=problems + self._map.problems,
            figures={
                "epoch": self._epoch,
                "seq": self._seq,
                "states": model.hmm.state_count,
                "transitions": model.hmm.transition_count,
                "samples": model.hmm.samples.count,
                "forecasts": model.forecaster.record(),
            },
        )

    def _handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Tracks(t, rows):
                self._people.update(t, rows)
                yield from self._guide.hear(message) if self._guide else ()
            case View() if not self._learns:
                self._model.traffic.view = field_of_view(message)
            case View() | Clusters() | Lost() if self._check:
                yield from self._hold(message, self._check)
            case View():
                self._model.traffic.watch(field_of_view(message), message.duration, message.walls)
            case Clusters(timebase, rows, ended) if self._learns:
                self._model.learn(timebase, rows, ended)
                yield from self._update()
            case Merged():
                yield from self._update()
            case Map():
                self._map.hear(message)
            case Lost(Clusters.topic):
                self._model.end_tracks()
                yield from self._update()

    def _hold(self, message: Message, check: StartCheck) -> Iterator[Message]:
        """Keep what would teach the model until the scanner is known to be in its place."""
        self._held.append(message)
        if isinstance(message, View):
            view = self._model.traffic.view = field_of_view(message)
            check.observe(view, as_points(message.walls))
        if check.verdict is StartVerdict.DISPLACED:
            self._held.clear()
        elif check.verdict is StartVerdict.IN_PLACE:
            self._check = None
            while self._held:
                yield from self._handle(self._held.popleft())

    def _update(self) -> Iterator[ModelUpdate]:
        if self._epoch is None:
            return
        states, transitions, removed = self._model.hmm.take_changes()
        if states or transitions or any(removed.values()):
            self._seq += 1
            yield ModelUpdate(self._epoch, self._seq, states, transitions, removed)

    def _snapshot(self, cursor: str | None) -> Reply:
        """Every page carries the first one's `seq`: the updates after it mend whatever changed."""
        epoch, seq, slot = map(int, cursor.split(":")) if cursor else (self._epoch, self._seq, 0)
        if epoch != self._epoch:
            raise QueryError("old_cursor", "the learner has restarted; ask for a new snapshot")
        states, transitions, following = self._model.hmm.page(slot or 0, PAGE_SIZE)
        reply: Reply = {"epoch": epoch, "seq": seq, "frame": self._model.frame}
        reply |= {"states": states, "transitions": transitions}
        return reply if following is None else reply | {"cursor": f"{epoch}:{seq}:{following}"}


def _answer(query: Query, model: SiteModel, people: LivePeople) -> Reply:
    match query:
        case Predict():
            reply = forecast_replies.predict(query, model, people)
        case MatchQuery():
            reply = forecast_replies.match(query, model, people)
        case TrafficQuery():
            reply = planning_replies.traffic(query, model)
        case WeekQuery():
            reply = planning_replies.week(query, model)
        case PlaceQuery():
            reply = planning_replies.place(query, model)
        case Occupancy():
            reply = planning_replies.occupancy(query, model, people)
        case Cost():
            reply = planning_replies.cost(query, model, people)
    return reply | {"last_scan": people.t} if query.is_live else reply


def field_of_view(view: View) -> FieldOfView:
    return FieldOfView(view.t, complex(view.x, view.y), view.angle_min, view.angle_step, view.clear)


def _displaced(correction: Move | None, pose: Placement | None) -> Problem:
    remedy = "put it back or correct its pose, or if the place was rebuilt, `trodden model forget`"
    if correction and pose:
        (position,) = correction.of(np.array([complex(*pose[:2])]))
        heading = math.remainder(pose[2] + correction.turn, math.tau)
        fitting = f"[{position.real:z.2f}, {position.imag:z.2f}, {heading:z.3f}]"
        remedy = f"put it back, or set localisation.pose = {fitting} and restart"
    elif correction:
        turn = math.degrees(correction.turn)
        remedy = f"correct the localiser or the mount: they would fit if turned {turn:.0f}°"
    cause = "the walls in view are not where the model has them, so the scanner has been moved"
    return Problem("scanner_displaced", f"{cause} and nothing is learnt; {remedy}")
