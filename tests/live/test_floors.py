"""A real service, on a robot that takes the lift."""

import signal
import zlib

import msgspec
import numpy as np
import pytest

from tests.live.rig import codes, eventually
from tests.motion.fleet import robot
from tests.motion.models import contents
from tests.motion.traffic.places import HALL, UPSTAIRS, map_of, route
from trodden.drivers.ros_map import OCCUPIED
from trodden.drivers.simulation.scene import Scene, Walker
from trodden.runtime.storage.models import load_model, save_model

pytestmark = pytest.mark.slow
RATE = 10


class Ride:
    """Sends each pose and scan, and waits for its tracks."""

    def __init__(self, rig, **changes):
        rig.configure(scanner={"source": "zmq"}, localisation={"source": "zmq"}, **changes)
        self.rig, self.t, self.service = rig, 0.0, rig.start()
        self.to_scanner, self._to_poses = rig.sender(rig.scans), rig.sender(rig.poses)
        self._tracks, self._poses = rig.listen("tracks"), rig.listen("pose")
        rig.wait_for_every_part()

    def drive(self, walls, seconds, floor=None, lane=1.5):
        """Returns the `tracks` of each scan."""
        starts = self.t + np.arange(0, seconds, 4)
        walkers = [Walker.along([(0, lane), (10, lane)], start) for start in starts]
        scene, heard = Scene(walls, walkers=walkers, robot=route), []
        for _ in range(seconds * RATE):
            self.t += 1 / RATE
            self._to_poses("pose", msgspec.structs.asdict(scene.pose(self.t)) | {"floor": floor})
            next(self._poses)
            self.to_scanner("scan", msgspec.structs.asdict(scene.scan(self.t)))
            heard.append(next(self._tracks)[1])
            assert heard[-1]["t"] == self.t
        return heard

    def load(self, walls, **move):
        values, resolution, (x, y), _ = map_of(walls, **move)
        cells = zlib.compress((100 * (values == OCCUPIED)).astype(np.int8).tobytes())
        grid = {"x": x, "y": y, "resolution": resolution, "width": values.shape[1], "cells": cells}
        self.to_scanner("map", grid | {"frame": "map"})

    def wait_for(self, floor):
        eventually(lambda: self.rig.client.status()["floor"] == floor)
        eventually(lambda: self.rig.client.snapshot()["floor"] == floor)

    def stop(self):
        self.service.terminate()
        assert self.service.wait() == 0


def ids(heard):
    return {person["id"] for tracks in heard for person in tracks["tracks"]}


def lanes(path):
    sides = np.sign(load_model(path).hmm.samples.motions()[:, 1])
    return {side for side in (-1, 1) if np.mean(sides == side) > 0.1}


def test_two_floors_with_the_same_walls_stay_apart_even_through_a_kill(rig):
    ride, mirrors = Ride(rig), rig.another_client(timeout=30).mirror()
    first = ride.drive(HALL, 16, "1")
    assert next(mirror for mirror in mirrors if mirror.states).floor == "1"
    second = ride.drive(HALL, 16, "2", lane=-1.5)
    assert [{tracks["floor"] for tracks in heard} for heard in (first, second)] == [{"1"}, {"2"}]
    assert not ids(first) & ids(second)
    mirror = next(mirror for mirror in mirrors if mirror.floor == "2" and mirror.states)
    assert np.mean([state["mean"][1] < 0 for state in mirror.states.values()]) > 0.8
    saved = contents(load_model(rig.folder / "model.1.db"))

    ride.drive(HALL, 1, "3")
    ride.wait_for("3")
    assert "model.2.db" in rig.call("doctor", "--config", rig.config).stdout
    assert "floor 3" in rig.call("status", "--config", rig.config).stdout
    ride.drive(HALL, 1, "4")
    ride.service.send_signal(signal.SIGKILL)
    ride.service.wait()
    assert contents(load_model(rig.folder / "model.1.db")) == saved
    assert [lanes(rig.folder / f"model.{floor}.db") for floor in "12"] == [{1}, {-1}]
    assert load_model(rig.model).is_empty


def test_a_floor_that_is_not_named_is_tracked_and_not_learnt(rig):
    ride = Ride(rig)
    ride.drive(HALL, 24)
    assert ids(ride.drive(UPSTAIRS, 20, lane=-1.5))
    eventually(lambda: "wrong_place" in codes(rig.client.status()))
    ride.stop()
    assert lanes(rig.model) == {1}
    assert load_model(rig.model).traffic.walls()[:, 0].max() < 12


def test_maps_tell_floors_apart_unless_there_is_a_name(rig):
    ride = Ride(rig)
    ride.load(HALL)
    ride.drive(HALL, 16)
    eventually(lambda: load_model(rig.model).floor_map)
    ride.load(UPSTAIRS)
    ride.wait_for("map1")
    assert ride.drive(UPSTAIRS, 16, lane=-1.5)[-1]["floor"] == "map1"
    assert "new floor" in rig.log.read_text()
    ride.load(HALL, shift=3 + 2j, turn=0.7)
    ride.wait_for(None)
    eventually(lambda: "wrong_map" in codes(rig.client.status()))
    ride.to_scanner("floor", {"name": "roof"})
    ride.wait_for("roof")
    ride.to_scanner("floor", {"name": "../roof"})
    eventually(lambda: "bad_floor" in codes(rig.client.status()))
    ride.stop()
    assert [lanes(rig.folder / name) for name in ("model.db", "model.map1.db")] == [{1}, {-1}]

    again = Ride(rig)
    again.load(UPSTAIRS)
    again.wait_for("map1")


def test_a_floor_is_shared_while_the_robot_is_elsewhere(rig):
    save_model(robot(), rig.folder / "model.2.db")
    (rig.folder / "model.3.db").write_text("not a model")
    (folder := rig.folder / "fleet/4").mkdir(parents=True)
    save_model(robot(), folder / "other.db")
    ride = Ride(rig, fleet={"folder": str(folder.parent)})
    eventually(lambda: list(rig.folder.glob("fleet/2/[!.]*.db")))
    assert not rig.client.snapshot()["states"]
    ride.drive(HALL, 1, "3")
    eventually(lambda: "no_model" in codes(rig.client.status()))
    ride.drive(HALL, 1, "4")
    eventually(lambda: rig.client.snapshot()["states"])
    eventually(lambda: "no_model" not in codes(rig.client.status()))
