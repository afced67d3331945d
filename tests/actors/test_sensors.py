"""Clouds and detections, from the wire through the lms actor to the tracker."""

import math

import msgpack
import numpy as np
import pytest

import trodden
from tests.drivers.recordings.builders import BagBuilder
from tests.drivers.recordings.test_clouds import POINTS, rows_of
from training.clouds.people import person
from training.clouds.sensors import Sensor, rings
from training.clouds.solids import BOX, upright
from trodden.actors.lms import Lms
from trodden.actors.tracker import Tracker
from trodden.drivers.bags.storage import Storage
from trodden.drivers.simulation.scene import Beams, Scene, Walker, box
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.se2 import SE2
from trodden.runtime.config import Config, LocalisationConfig, ScannerConfig, TrackerConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Received, Scan, Steps, Tick, Tracks, View
from trodden.runtime.protocol.ros import Transforms
from trodden.runtime.protocol.sensors import MAX_POINTS, Cloud, Detections, RosCloud
from trodden.runtime.transport.inlet import decode_sent

ENDPOINT = ScannerConfig().endpoint
WALLS = [upright(BOX, 6.1 * way, (0, 3), 0.1 + 7j, way) for way in (1, 1j, -1, -1j)]
TIMES = np.arange(0, 5, 0.1).tolist()


class StillRobot:
    def __init__(self, *scanners, tracker=None):
        scanners = tuple(ScannerConfig(source="zmq", **each) for each in scanners or [{}])
        self.lms = Lms(Config(LocalisationConfig(source="fixed"), scanners))
        self.tracker, self.said = Tracker(tracker or TrackerConfig()), []
        self.tracker.handle(Pose(0.0, 0.0, 0.0, 0.0, fixed=True))

    def send(self, topic, **body):
        sent = decode_sent([Scan, Cloud, Detections], [topic.encode(), msgpack.packb(body)])
        for scan in self.lms.handle(Received(ENDPOINT, sent)):
            self.said += self.tracker.handle(scan)

    def detect(self, t, places, **fields):
        people = [{"x": place.real, "y": place.imag} for place in places]
        self.send("detections", t=t, people=people, **fields)

    def all(self, kind):
        return [message for message in self.said if isinstance(message, kind)]

    def paths(self):
        """Each id's places, by time."""
        paths = {}
        for tracks in self.all(Tracks):
            for row in tracks.rows[tracks.rows["seen"]]:
                paths.setdefault(row["id"], {})[tracks.t] = complex(*row["mean"][:2])
        return list(paths.values())

    def watches(self, place):
        view = self.all(View)[-1]
        field = FieldOfView(
            view.t, complex(view.x, view.y), view.angle_min, view.angle_step, view.clear
        )
        return field.depth(np.array([place]))[0] > 0


def walk(t):
    return complex(4, t - 2.5)


def send_scan(robot, scan):
    beams = {name: getattr(scan, name) for name in ("t", "angle_min", "angle_step", "ranges")}
    robot.send("scan", scanner="laser", **beams)


def error_of(path):
    return np.median([abs(place - walk(t)) for t, place in path.items()])


def test_a_walker_in_clouds_is_tracked_and_learnt_from_and_the_walls_are_seen():
    robot, sensor = StillRobot(), Sensor(rings(16, 15, 720), 0.8, roll=math.pi)
    for k, t in enumerate(TIMES):
        solids = np.array(WALLS + person(1, walk(t), 1j, walked=t))
        points, delays, _ = sensor.measure(solids, 3.0, t, (SE2(), SE2()), k)
        robot.send(
            "cloud",
            t=t,
            points=points.astype("<f4").tobytes(),
            delays=delays.astype("<f4").tobytes(),
        )
    (path,) = robot.paths()
    assert len(path) >= len(TIMES) - 3
    assert error_of(path) < 0.15
    assert sum(len(steps.rows) for steps in robot.all(Steps)) > 30
    assert robot.watches(-3 + 3j)
    assert np.median(abs(robot.all(View)[-1].walls).max(axis=1)) == pytest.approx(6, abs=0.1)


def send_clouds(robot, sensor, solids_at):
    for k, t in enumerate(TIMES):
        points, *_ = sensor.measure(np.array(WALLS + solids_at(t)), 2.6, t, (SE2(), SE2()), k)
        robot.send("cloud", t=t, points=points.astype("<f4").tobytes())


def test_a_lidar_upside_down_in_a_bare_room_is_righted_by_the_first_walker():
    robot, sensor = StillRobot(), Sensor(rings(16, 20, 720), 1.2, roll=math.pi)
    send_clouds(robot, sensor, lambda t: person(1, walk(t), 1j, walked=t) * (t > 1))
    (path,) = robot.paths()
    assert min(path) < 3
    assert error_of(path) < 0.15
    assert robot.tracker.report().problems == []


@pytest.mark.parametrize(("noise", "problems"), [(0.015, ["frozen"]), (0.0, [])])
def test_a_cloud_that_repeats_is_frozen_unless_it_has_no_noise(noise, problems):
    robot, sensor = StillRobot(), Sensor(rings(16, 15, 720), 0.8, noise=noise)
    points, *_ = sensor.measure(np.array(WALLS), 2.6, 0.0, (SE2(), SE2()), 0)
    for t in TIMES[:20]:
        robot.send("cloud", t=t, points=points.astype("<f4").tobytes())
    assert [problem.code for problem in robot.tracker.report().problems] == problems


def test_detections_alone_are_tracked_through_their_mount_and_learnt_from():
    robot = StillRobot({"mount": (1.0, 0.0, math.pi / 2)})
    for k, t in enumerate(TIMES):
        stray = [2 + 2j] * (k == 20)
        robot.detect(t, [(walk(t) - 1) / 1j] * (k % 7 != 6) + stray)
    (path,) = robot.paths()
    assert error_of(path) < 0.05
    assert [tracks.t for tracks in robot.all(Tracks)] == TIMES
    assert sum(len(steps.rows) for steps in robot.all(Steps)) > 30


def test_a_few_scattered_detections_are_nobody():
    robot = StillRobot()
    for k, t in enumerate(TIMES[:15]):
        robot.detect(t, [3 + 0j] * (k in (1, 6, 7)), field=2.0, reach=8.0)
    assert robot.paths() == []


@pytest.mark.parametrize(
    ("stated", "watched"),
    [
        ({}, [3 + 0j]),
        ({"reach": 9.0}, [3 + 0j, 8 + 0j]),
        ({"field": 3.0, "reach": 9.0}, [3 + 0j, 8 + 0j, 1 + 5j]),
    ],
)
def test_time_is_watched_in_the_stated_field_or_else_where_people_were_detected(stated, watched):
    robot = StillRobot()
    for t in TIMES:
        robot.detect(t, [walk(t)], **stated)
    assert list(filter(robot.watches, [3 + 0j, 8 + 0j, 1 + 5j, -3 + 0j])) == watched


def test_a_silent_detector_is_a_problem_even_beside_a_scanner():
    robot = StillRobot({"name": "laser"}, {"name": "camera"})
    for t in TIMES[:20]:
        robot.send("scan", t=t, angle_min=0, angle_step=0.1, ranges=bytes(40), scanner="laser")
        list(robot.lms.handle(Tick(t)))
    assert [(x.code, x.scanner) for x in robot.lms.report().problems] == [("no_scans", "camera")]


def test_a_late_and_noisy_camera_adds_no_id_to_a_scanners_and_vouches_for_a_stander():
    robot, random = StillRobot({"name": "laser"}, {"name": "camera"}), np.random.default_rng(0)
    walker, stander = Walker.along(np.array([(4, -2.5), (4, 3)]), 0.0, speed=1.0), 3 - 3.5j
    post = box(stander.real - 0.1, stander.imag - 0.1, stander.real + 0.1, stander.imag + 0.1)
    scene = Scene([*box(-1, -6, 7, 6), *post], [], [walker], (0, 0, 0), Beams())
    for t in TIMES:
        send_scan(robot, scene.scan(t))
        places = np.array([walk(t - 0.3), stander]) * random.normal(1, 0.08, 2)
        robot.detect(t - 0.3, places.tolist(), scanner="camera")
    assert [tracks.t for tracks in robot.all(Tracks)] == TIMES
    stood, walked = sorted(robot.paths(), key=error_of, reverse=True)
    assert error_of(walked) < 0.12
    assert stood[TIMES[-1]] == pytest.approx(stander, abs=0.25)


def test_a_scanner_and_a_cloud_give_a_walker_one_id():
    robot = StillRobot({"name": "laser"}, {"name": "lidar"})
    walker = Walker.along(np.array([(4, -2.5), (4, 3)]), 0.0, speed=1.0)
    scene, sensor = (
        Scene(box(-6, -6, 6, 6), [], [walker], (0, 0, 0), Beams()),
        Sensor(rings(16, 15, 720), 0.8),
    )
    for k, t in enumerate(TIMES):
        send_scan(robot, scene.scan(t))
        solids = np.array(WALLS + person(1, walk(t), 1j, walked=t))
        points, *_ = sensor.measure(solids, 3.0, t, (SE2(), SE2()), k)
        robot.send("cloud", t=t, scanner="lidar", points=points.astype("<f4").tobytes())
    (path,) = robot.paths()
    assert error_of(path) < 0.12
    assert {tracks.scanner for tracks in robot.all(Tracks)} == {"laser", "lidar"}


def test_a_detector_goes_on_when_its_scanner_falls_silent():
    robot = StillRobot({"name": "laser"}, {"name": "camera"})
    scene = Scene(box(-1, -6, 7, 6), [], [], (0, 0, 0), Beams())
    for t in TIMES:
        if t < 2:
            send_scan(robot, scene.scan(t))
        robot.detect(t, [walk(t)], scanner="camera")
    (path,) = robot.paths()
    assert path[TIMES[-1]] == pytest.approx(walk(TIMES[-1]), abs=0.1)


def test_nobody_is_tracked_on_the_robots_own_body():
    robot = StillRobot(tracker=TrackerConfig(body=((-2, -1), (1, -1), (1, 1), (-2, 1))))
    for t in TIMES[:10]:
        robot.detect(t, [-1.5 + 0j, 1.5 + 0j])
    assert [path[TIMES[9]] for path in robot.paths()] == [pytest.approx(1.5)]


@pytest.mark.parametrize(
    ("topic", "body", "cause"),
    [
        ("cloud", {"points": bytes(13)}, "twelve bytes to a point"),
        ("cloud", {"points": bytes(12 * MAX_POINTS + 12)}, "at most 2,000,000 points"),
        ("cloud", {"points": bytes(24), "delays": bytes(4)}, "one for each point"),
        ("cloud", {"points": bytes(12), "delays": np.float32(90).tobytes()}, "in seconds"),
        ("cloud", {"points": np.float32([1, 2, 0, 3, 1, 0]).tobytes()}, "it is flat"),
        ("detections", {"people": [{"x": math.nan, "y": 0}]}, "people[0].x"),
        ("detections", {"people": [{"x": 1, "y": 0, "score": 90}]}, "score"),
        ("detections", {"people": [], "field": 90}, "radians"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_its_cause(topic, body, cause):
    robot = StillRobot()
    robot.send(topic, t=0.0, **body)
    (problem,) = robot.lms.report().problems
    assert (problem.code, cause in problem.message, robot.said) == ("bad_scan", True, [])


@pytest.mark.parametrize("shift", [0j, 5e5 + 6e6j])
def test_python_tracks_a_table_of_detections_in_any_order(shift):
    rows = [(t, at.real, at.imag) for t in TIMES for at in (shift + walk(t), shift - walk(t))]
    tracks = trodden.track(rows[::-1])
    assert len(set(tracks["id"])) == 2
    last = tracks[tracks["t"] == TIMES[-1]]
    assert sorted(abs(last["x"] + 1j * last["y"] - shift - walk(TIMES[-1])))[0] < 0.05
    t, x, y = np.array(rows).T
    assert not len(trodden.track({"t": t, "x": x, "y": y, "score": np.full(len(t), 0.01)}))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"t": [0], "x": [0]}, "no column y"),
        ({"t": [0], "x": [0], "y": [0], "score": [80]}, "from 0 to 1"),
    ],
)
def test_a_bad_table_is_refused(table, cause):
    with pytest.raises(TroddenError, match=cause):
        trodden.track(table)


def test_a_spare_cloud_that_is_flat_does_not_become_a_silent_scanner(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.cloud(0, rows_of(POINTS * [1, 1, 0]), frame="base_link")
    cdr = bytes(next(Storage([bag.path], print).messages(lambda _: True)).data)
    lms = Lms(Config(LocalisationConfig(source="tf"), (ScannerConfig(source="zmq"),)))
    rows = [(0.0, "map", "base_link", (0, 0, 0), (0, 0, 0, 1))]
    list(lms.handle(Received(ENDPOINT, Transforms(rows, static=True))))
    for t in TIMES[:20]:
        scan = Scan(t, 0.0, 0.1, bytes(40), "laser")
        for message in scan, RosCloud(t, cdr, is_spare=True):
            list(lms.handle(Received(ENDPOINT, message)))
        list(lms.handle(Tick(t)))
    assert list(lms.report().figures["scanners"]) == ["laser"]
    assert lms.report().problems == []
