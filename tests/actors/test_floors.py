"""A robot that changes floors, as its tracker and its learner see it."""

import asyncio
import gc
import itertools
import weakref

import numpy as np
import pytest
from msgspec.structs import replace

from tests.motion.models import contents
from tests.motion.traffic.places import CAR, HALL, UPSTAIRS, drive, route, views
from tests.motion.traffic.walking import MONDAY, walking
from trodden.actors.floor_tracker import FloorTracker
from trodden.actors.learner import Learner
from trodden.actors.tracker import Tracker
from trodden.drivers.simulation.scene import Scene
from trodden.motion.map.place_check import Placing
from trodden.motion.model import SiteModel
from trodden.runtime.config import Config, LocalisationConfig, ModelConfig, TrackerConfig
from trodden.runtime.protocol.messages import (
    Clusters,
    MapFloor,
    Pose,
    Tick,
    Tracks,
    Whereabouts,
)
from trodden.runtime.protocol.ros import NamedFloor
from trodden.runtime.storage.floors import floors_of
from trodden.runtime.storage.models import load_model
from trodden.runtime.supervision.handler import run_inline
from trodden.service import floors as service

BUILDING = {None: (HALL, 1.5, 2), "2": (HALL, -1.5, 4), "roof": (UPSTAIRS, 0.5, 3)}  # lane, people


def new_tracker():
    return FloorTracker(lambda: Tracker(TrackerConfig()))


def test_no_scan_is_lost_though_poses_run_ahead_of_scans():
    tracker, scene, said = new_tracker(), Scene(HALL, robot=route), []
    for n in range(20):
        said += tracker.handle(replace(scene.pose(n / 10), floor="1" if n < 10 else "2"))
        said += tracker.handle(scene.scan((n - 1) / 10)) if n else []
    assert [each.floor for each in said if isinstance(each, Tracks)] == ["1"] * 10 + ["2"] * 9


def test_a_name_outranks_a_map_and_a_lost_robot_keeps_its_floor():
    tracker, heard = new_tracker(), []
    lost, named = Pose(0.0, 0, 0, 0, valid=False), Pose(0.0, 0, 0, 0, floor="3")
    for message in (MapFloor("map1"), NamedFloor("2"), NamedFloor("a b"), named, lost):
        tracker.handle(message)
        heard += tracker.handle(Tick(0.0))
    floors = [(each.floor, each.is_named) for each in heard]
    assert floors == [("map1", False), ("2", True), ("2", True), ("3", True), ("3", True)]


def test_what_was_learnt_with_a_turned_mount_is_undone_by_the_first_drive():
    scene = Scene(HALL, robot=lambda t: (max(t - 8, 0) / 2, 0, 0))
    learner, tracker, walls = Learner(model := SiteModel()), new_tracker(), []
    learner.guard(Placing.LOCALISED)
    for t in np.arange(0, 14, 0.2).tolist():
        given = scene.pose(t), replace(scene.scan(t), mount=(0, 0, 1.0)), Tick(t)
        list(run_inline([tracker, learner], given))
        walls.append(len(model.traffic.walls()))
    assert max(walls) > 100
    assert (walls[-1], model.is_empty) == (0, True)


def visit(floor, start):
    walls, lane, people = BUILDING[floor]
    rows, ids = walking([(1, lane), (6, lane)], start + 2 + 3 * np.arange(people))
    seen = [*drive(walls, start), *views(CAR, (0.5, 0, 0), 9, start + 24)]
    taught = [*seen[:20], Clusters(int(start), rows, ids), *seen[20:]]
    return [replace(message, floor=floor) for message in taught]


class IdleHost:
    def catch_up(self):
        pass

    beat_soon = catch_up


@pytest.mark.parametrize("days", [2, pytest.param(30, marks=pytest.mark.slow)])
def test_each_floor_ends_as_if_the_robot_had_never_left_it(tmp_path, monkeypatch, days):
    path, stayers = tmp_path / "site.db", {floor: SiteModel() for floor in BUILDING}
    floors = service.Floors(
        Config(localisation=LocalisationConfig(source="zmq"), model=ModelConfig(path=str(path))),
        IdleHost(),
    )
    models, entered = weakref.WeakSet(), asyncio.Event()

    def watched_learner(model, *arguments, **settings):
        assert not set(models) - {model}, "two floors are in memory"
        models.add(model)
        entered.set()
        return Learner(model, *arguments, **settings)

    async def ride():
        running = asyncio.create_task(floors.run(lambda *_: asyncio.Event().wait()))
        for day, (hour, floor) in itertools.product(range(days), enumerate(BUILDING)):
            messages = visit(floor, MONDAY + 86_400 * day + 3_600 * hour)
            for message in [Whereabouts(floor, True, False), *messages]:  # most come during a load
                list(floors.learner.handle(message))
            await asyncio.wait(
                [running, asyncio.create_task(entered.wait())], return_when="FIRST_COMPLETED"
            )
            assert not running.done(), running.result()
            entered.clear()
            list(floors.learner.handle(Whereabouts(floor, True, False)))
            assert not floors.problems() + floors.learner.report().problems
            for message in messages:
                Learner(stayers[floor]).handle(message)
        running.cancel()
        await asyncio.wait([running])

    monkeypatch.setattr(service, "Learner", watched_learner)
    gc.disable()  # the service freezes what it has at the start, so counting references must do
    try:
        asyncio.run(ride())
    finally:
        gc.enable()
        floors.close()

    assert floors_of(path).keys() == BUILDING.keys()
    for floor, file in floors_of(path).items():
        rider, stayer = load_model(file), stayers[floor]
        assert (
            contents(rider.traffic.wall_grid)["walls"]
            == contents(stayer.traffic.wall_grid)["walls"]
        )
        routes = [np.unique(model.hmm.samples.motions(), axis=0) for model in (rider, stayer)]
        assert routes[0] == pytest.approx(routes[1], abs=1e-4)
        assert rider.hmm.samples.count == stayer.hmm.samples.count
        assert rider.hmm.state_count == stayer.hmm.state_count
        rates = [x.traffic.flows(stayer.traffic.cells()).people_per_hour for x in (rider, stayer)]
        assert rates[0].max() > 100
        assert rates[0] == pytest.approx(rates[1], rel=0.01)
