import asyncio
import threading

import msgpack
import numpy as np
import pytest

from tests.motion.models import contents
from tests.motion.patterns.crowd import walk
from tests.motion.traffic.walking import walking
from trodden.actors.learner import Learner
from trodden.motion.lock import FairLock
from trodden.motion.model import SiteModel
from trodden.motion.records import ESTIMATE
from trodden.runtime.config import SecurityConfig
from trodden.runtime.protocol import codec, forecast_replies
from trodden.runtime.protocol.messages import Clusters, Tracks, View
from trodden.runtime.protocol.queries import MatchQuery, Predict
from trodden.runtime.transport.bus import Bus
from trodden.runtime.transport.rpc import QueryClient, QueryServer
from trodden.runtime.transport.sockets import Sockets

WALK = Clusters(0, *walking([(0, 0), (6, 0), (6, 6)], range(0, 50, 10)))


def tracks(t, people):
    rows = np.zeros(people, ESTIMATE)
    rows["t"], rows["id"], rows["seen"], rows["mean"][:, 2] = t, np.arange(people), True, 1.25
    return Tracks(t, rows)


def test_learning_goes_on_in_the_middle_of_a_query(monkeypatch):
    model, began, learnt = SiteModel(), threading.Event(), threading.Event()
    learner, describe = Learner(model), forecast_replies.describe

    def stalled(*arguments, **options):
        began.set()
        assert learnt.wait(60)
        return describe(*arguments, **options)

    async def main(bus):
        server = asyncio.create_task(QueryServer(bus).serve(learner.prepare, lambda: None))
        reply = asyncio.create_task(QueryClient(bus).ask(codec.encode(Predict(track="all")), {}))
        await asyncio.to_thread(began.wait, 60)
        learner.handle(WALK)
        learner.handle(tracks(101.0, 0))
        learnt.set()
        await asyncio.wait([reply])
        server.cancel()
        return msgpack.unpackb(reply.result())

    for warming in (other := Learner(SiteModel()), learner):  # so that compiling is not waited for
        warming.handle(tracks(100.0, 2))
    other.handle(WALK)
    for warming in (other, learner):
        warming.answer(Predict(track="all"))
    monkeypatch.setattr(forecast_replies, "describe", stalled)
    with Sockets(SecurityConfig()) as sockets:
        reply = asyncio.run(main(Bus(sockets, None)))
    assert (reply["last_scan"], len(reply["people"])) == (100, 2)
    assert contents(model) == contents(other._model)


def test_whoever_waits_for_the_lock_is_next():
    lock, turns = FairLock(), []

    def learn():
        with lock:
            turns.append("learner")

    learner = threading.Thread(target=learn)
    with lock, lock:
        learner.start()
        while not lock._queue.locked():
            learner.join(0.001)
    with lock:
        turns.append("query")
    assert turns == ["learner", "query"]


def test_a_learner_with_no_map_learns_nothing_and_forecasts_straight_lines():
    learner = Learner(model := SiteModel(), learns=False)
    view = View(99.0, 1.0, 0.0, 0.0, 0.0, 0.01, np.full(99, 9.0), np.ones((9, 2)))
    for message in (WALK, view, tracks(100.0, 1)):
        learner.handle(message)
    forecast = learner.answer(Predict(track=0, horizon=8))
    assert contents(model) == contents(SiteModel())
    assert not forecast["known"]
    assert (forecast["path"][-1]["x"], forecast["path"][-1]["y"]) == pytest.approx((10, 0), abs=0.1)


def follow(learner, clusters):
    """As live: each step is tracked and learnt, and nobody's track ends."""
    for row in np.split(clusters, len(clusters)):
        seen = tracks(float(row["t"][0]), 1)
        seen.rows["id"], seen.rows["position"] = row["id"], row["position"]
        learner.handle(seen)
        learner.handle(Clusters(0, row, np.zeros(0, np.int64)))


@pytest.mark.parametrize(
    "route", [[(12, 0), (0, 0)], [(12, 0), (8, 0)] * 5, [(0, 6), (12, 6)], [(0, 0), (12, 0)]]
)
def test_nobody_is_judged_against_their_own_walk(route):
    """They go against the flow, to and fro, on new ground, or as the others did."""
    model = SiteModel()
    for number in range(6):
        model.learn(
            0, walk([(0, 0), (12, 0)], person=number, start=20.0 * number), np.array([number])
        )
    learner, earlier = Learner(model), Learner(model.copy(), learns=False)
    for each in (learner, earlier):
        follow(each, walk(route, person=7, start=200.0)[:-4])
    (live, foreseen), (expected, to_foresee) = (
        (each.answer(MatchQuery(track=7)), each.answer(Predict(track=7)))
        for each in (learner, earlier)
    )
    assert live["score"] == pytest.approx(expected["score"], abs=0.03)
    assert (live["known"], foreseen["known"]) == (expected["known"], to_foresee["known"])
    assert foreseen["path"][-1]["x"] == pytest.approx(to_foresee["path"][-1]["x"], abs=0.3)


def test_but_whoever_comes_next_is():
    learner = Learner(SiteModel())
    for number in (1, 2):
        follow(learner, walk([(0, 0), (12, 0)], person=number, start=20.0 * number))
        assert learner.answer(MatchQuery(track=number))["known"] == (number == 2)
