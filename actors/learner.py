"""The model's only writer. It also answers the queries that need the model."""

from collections.abc import Callable, Iterator
from functools import partial

from trodden.actors.checked_map import CheckedMap
from trodden.actors.guide import Guide
from trodden.actors.probation import Probation, Trial, field_of_view
from trodden.drivers.site_map import SiteMap
from trodden.motion.forecast.live_people import LivePeople
from trodden.motion.map.place_check import Placing, Standing
from trodden.motion.model import SiteModel
from trodden.runtime.config import Placement
from trodden.runtime.protocol import forecast_replies, planning_replies
from trodden.runtime.protocol.forecast_replies import Reply
from trodden.runtime.protocol.messages import (
    Clusters,
    Floor,
    Lost,
    Message,
    ModelUpdate,
    Problem,
    Report,
    Tracks,
    View,
    Whereabouts,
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

    hears = (Clusters, Tracks, View, Lost, Merged, Map, Whereabouts)

    def __init__(
        self,
        model: SiteModel,
        epoch: int | None = None,
        learns: bool = True,
        site: SiteMap | None = None,
        floor: Floor = None,
    ) -> None:
        self._model, self._learns, self._floor = model, learns, floor
        self._epoch, self._seq = epoch, 0
        self._people, self._map = LivePeople(), CheckedMap(model, site)
        self._map.review()
        self._guide = None if epoch is None else Guide(model, floor=floor)
        self.probation: Probation | None = None
        self._trial: Trial | None = None

    def guard(self, placing: Placing, pose: Placement | None = None) -> Probation:
        """Learn only while the views fit the model's walls. `pose` is the one set, if fixed."""
        self.probation = Probation(self._model, placing, pose)
        if placing is Placing.LOCALISED:
            self._trial = Trial(self._model, self.probation.check)
        return self.probation

    def finish(self, has_left: bool = False) -> None:
        """No more messages will come, and nobody will hear of what was still held back."""
        with self._model.lock:
            for message in self.probation.finish(has_left) if self.probation else ():
                list(self._learn(message))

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
        problems += self.probation.problems() if self.probation else []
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
            case View() | Clusters() | Lost(Clusters.topic) if self.probation:
                yield from self._admit(message, self.probation)
            case View() | Clusters() | Lost() if self._learns:
                yield from self._learn(message)
            case Whereabouts(is_mismounted=True) if self.probation:
                self.probation.drop()
                if self._trial and self._trial.has_begun:
                    self._start_again(self._trial, self.probation)
            case Merged():
                yield from self._update()
            case Map():
                self._map.hear(message)

    def _admit(self, message: View | Clusters | Lost, probation: Probation) -> Iterator[Message]:
        admitted, trial = probation.admit(message), self._trial
        if trial and isinstance(message, View) and probation.check.standing is Standing.WRONG:
            if trial.is_superseded_by(message):
                self._start_again(trial, probation)
            elif probation.is_refuted and not trial.is_relocalised(message):
                self._undo(trial)
        for each in admitted:
            yield from self._learn(each)

    def _learn(self, message: Message) -> Iterator[Message]:
        if self._trial and self._trial.is_passed:
            self._trial = None
        if self._trial and not isinstance(message, Lost):
            self._trial.note(message)
        match message:
            case View():
                self._model.traffic.watch(field_of_view(message), message.duration, message.walls)
            case Clusters(timebase, rows, ended):
                self._model.learn(timebase, rows, ended)
                yield from self._update()
            case Lost(Clusters.topic):
                self._model.end_tracks()
                yield from self._update()

    def _undo(self, trial: Trial) -> None:
        if not (trial.has_begun and self.probation):
            return
        trial.undo()
        self.probation.check.walls = self._model.traffic.wall_grid
        if self._epoch is not None:
            self._epoch, self._seq = self._epoch + 1, 0  # so that mirrors start afresh

    def _start_again(self, trial: Trial, probation: Probation) -> None:
        self._undo(trial)
        self.guard(probation.placing)

    def _update(self) -> Iterator[ModelUpdate]:
        if self._epoch is None:
            return
        states, transitions, removed = self._model.hmm.take_changes()
        if states or transitions or any(removed.values()):
            self._seq += 1
            yield ModelUpdate(self._epoch, self._seq, states, transitions, removed, self._floor)

    def _snapshot(self, cursor: str | None) -> Reply:
        """Every page carries the first one's `seq`: the updates after it mend whatever changed."""
        epoch, seq, slot = map(int, cursor.split(":")) if cursor else (self._epoch, self._seq, 0)
        if epoch != self._epoch:
            raise QueryError("old_cursor", "the model was replaced; ask for a new snapshot")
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
