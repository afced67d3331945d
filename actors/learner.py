"""The model's only writer. It also answers the queries that need the model."""

from collections import deque
from collections.abc import Iterable, Iterator

from trodden.motion.forecast.live_people import LivePeople
from trodden.motion.model import Model
from trodden.motion.traffic.field_of_view import FieldOfView
from trodden.runtime.protocol import forecast_replies, planning_replies
from trodden.runtime.protocol.messages import (
    Clusters,
    Lost,
    Message,
    ModelUpdate,
    Problem,
    Report,
    Survey,
    Tracks,
    View,
)
from trodden.runtime.protocol.queries import (
    Cost,
    Match,
    Occupancy,
    Predict,
    Query,
    QueryError,
    Snapshot,
    Traffic,
)
from trodden.runtime.supervision.handler import Handler, run_inline

PAGE_SIZE = 500
TRAFFIC_FULL = Problem(
    "traffic_full",
    "the traffic covers as much ground as it can, so new ground stays unknown; "
    "free some with `trodden model forget`",
)


class Learner(Handler):
    """With no `epoch` nobody can mirror the model, so no updates are made."""

    hears = (Clusters, Tracks, View, Survey, Lost)

    def __init__(self, model: Model, frame: str = "map", epoch: int | None = None) -> None:
        self._model, self._frame = model, frame
        self._epoch, self._seq = epoch, 0
        self._people = LivePeople()

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Tracks(t, rows):
                self._people.update(t, rows)
            case Clusters(timebase, rows, ended):
                self._model.learn(timebase, rows, ended)
                yield from self._update()
            case View(t, duration, x, y, angle_min, angle_step, clear, walls):
                view = FieldOfView(t, complex(x, y), angle_min, angle_step, clear)
                self._model.traffic.watch(view, duration, walls)
            case Survey(start, end, cells):
                self._model.traffic.survey(start, end, cells)
            case Lost(Clusters.topic):
                self._model.end_tracks()
                yield from self._update()

    def answer(self, query: Query) -> forecast_replies.Reply:
        if query.is_live and self._people.t is None:
            raise QueryError("stale", "the learner has heard no tracks yet; ask again")
        match query:
            case Snapshot(cursor=cursor):
                return self._snapshot(cursor)
            case Predict():
                reply = forecast_replies.predict(query, self._model, self._people)
            case Match():
                reply = forecast_replies.match(query, self._model, self._people)
            case Traffic():
                reply = planning_replies.traffic(query, self._model)
            case Occupancy():
                reply = planning_replies.occupancy(query, self._model, self._people)
            case Cost():
                reply = planning_replies.cost(query, self._model, self._people)
        return reply | {"last_scan": self._people.t} if query.is_live else reply

    def report(self) -> Report:
        model = self._model
        return Report(
            problems=[TRAFFIC_FULL] if model.traffic.is_full else [],
            figures={
                "epoch": self._epoch,
                "seq": self._seq,
                "states": model.hmm.state_count,
                "transitions": model.hmm.transition_count,
                "samples": model.forecaster.sample_count,
                "forecasts": model.forecaster.record(),
            },
        )

    def _update(self) -> Iterator[ModelUpdate]:
        if self._epoch is None:
            return
        states, transitions, removed = self._model.hmm.take_changes()
        if states or transitions or any(removed.values()):
            self._seq += 1
            yield ModelUpdate(self._epoch, self._seq, states, transitions, removed)

    def _snapshot(self, cursor: str | None) -> forecast_replies.Reply:
        """Every page carries the first one's `seq`: the updates after it mend whatever changed."""
        epoch, seq, place = map(int, cursor.split(":")) if cursor else (self._epoch, self._seq, 0)
        if epoch != self._epoch:
            raise QueryError("old_cursor", "the learner has restarted; ask for a new snapshot")
        states, transitions, following = self._model.hmm.page(place or 0, PAGE_SIZE)
        reply: forecast_replies.Reply = {"epoch": epoch, "seq": seq, "frame": self._frame}
        reply |= {"states": states, "transitions": transitions}
        return reply if following is None else reply | {"cursor": f"{epoch}:{seq}:{following}"}


def learn_input(
    model: Model, messages: Iterable[Message], name: str, check_walls: bool = True
) -> bool:
    """Learn from all that one input, its tracker and its sampler say."""
    deque(run_inline([Learner(model, model.frame)], messages), maxlen=0)
    return True
