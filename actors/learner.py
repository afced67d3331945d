"""The model's only writer. It also answers the queries that need the model."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from trodden.motion.forecast.live_people import LivePeople
from trodden.motion.model import Model
from trodden.motion.traffic.field_of_view import FieldOfView
from trodden.runtime.protocol import forecast_replies, planning_replies
from trodden.runtime.protocol.forecast_replies import Reply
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
from trodden.runtime.storage.input_digest import InputDigest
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

    def __init__(self, model: Model, epoch: int | None = None, learns: bool = True) -> None:
        self._model, self._learns = model, learns
        self._epoch, self._seq = epoch, 0
        self._people = LivePeople()

    def handle(self, message: Message) -> list[Message]:
        with self._model.lock:
            return list(self._handle(message))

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

    def _handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Tracks(t, rows):
                self._people.update(t, rows)
            case View(t, duration, x, y, angle_min, angle_step, clear, walls):
                view = FieldOfView(t, complex(x, y), angle_min, angle_step, clear)
                if self._learns:
                    self._model.traffic.watch(view, duration, walls)
                else:
                    self._model.traffic.view = view
            case Clusters(timebase, rows, ended) if self._learns:
                self._model.learn(timebase, rows, ended)
                yield from self._update()
            case Survey(start, end, cells):
                self._model.traffic.survey(start, end, cells)
            case Lost(Clusters.topic):
                self._model.end_tracks()
                yield from self._update()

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


def _answer(query: Query, model: Model, people: LivePeople) -> Reply:
    match query:
        case Predict():
            reply = forecast_replies.predict(query, model, people)
        case Match():
            reply = forecast_replies.match(query, model, people)
        case Traffic():
            reply = planning_replies.traffic(query, model)
        case Occupancy():
            reply = planning_replies.occupancy(query, model, people)
        case Cost():
            reply = planning_replies.cost(query, model, people)
    return reply | {"last_scan": people.t} if query.is_live else reply


def learn_input(
    model: Model, messages: Iterable[Message], name: str, check_walls: bool = True
) -> bool:
    """Learn all that one input, its tracker and its sampler say, or nothing if that fails.

    Returns False, with the model as it was, if the input is one that it has had.
    """
    outcome, digest = model.tables(), InputDigest()
    try:
        for message in run_inline([Learner(model)], messages):
            digest.add(message)
        if is_new := digest.uid not in model.origins:
            model.end_tracks()
            model.origins.identify(digest.uid, name)
            outcome = model.tables()
    finally:
        model.replace(outcome)  # so that it answers just as it will when saved and loaded
    return is_new
