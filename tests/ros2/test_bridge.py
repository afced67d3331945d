"""The bridge between a real service and a real rclpy node. `make ros-env` builds what it needs."""

import itertools
import math
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import zmq

from tests.deploy.tools import need
from tests.live.rig import PATIENCE, eventually
from tests.ros2 import drive
from tests.ros2.drive import OLD, RATE, SCENE
from tests.ros2.ros import IS_BUILT, RosRig, make, path, seconds, serialised, stamp

pytestmark = pytest.mark.slow
OK, WARN, ERROR = range(3)
DELETE = 2
LEAD = 0.35  # s by which a bag may run ahead of the tracker, which skips scans if it falls behind


@pytest.fixture
def ros(request):
    need(IS_BUILT, "the ROS of `make ros-env`")
    with RosRig(getattr(request, "param", "")) as rig:
        yield rig


class Player:
    """Plays the drive into ROS, as fast as people come back from the bridge."""

    def __init__(self, ros, start=OLD, has_clock=False):
        self._ros, self.start, self._has_clock = ros, start, has_clock
        self.t, self.people, self.scene = 0.0, [], SCENE
        ros.subscribe("trodden/people")
        for topic, message in drive.fixtures():
            ros.send(topic, message)

    def step(self):
        """Whether people came for this scan."""
        self.t += 1 / RATE
        self.repeat()
        deadline = time.monotonic() + 1 / RATE
        while not (heard := self._ros.heard("trodden/people")) and time.monotonic() < deadline:
            time.sleep(0.005)
        self.people += heard
        return bool(heard)

    def repeat(self):
        if self._has_clock:
            self._ros.send("clock", make("rosgraph_msgs/Clock", stamp(self.start + self.t)))
        for topic, message in drive.moment(self.t, self.start, scene=self.scene):
            self._ros.send(topic, message)

    def play(self, duration):
        for _ in range(round(duration * RATE)):
            self.step()

    def until(self, topic, is_wanted):
        self._ros.heard(topic)
        return eventually(
            lambda: (self.step(), next(filter(is_wanted, self._ros.heard(topic)), None))[1]
        )

    def until_tracked(self):
        eventually(lambda: self.step() and self.people[-1].people)

    def until_ok(self):
        self.until("diagnostics", lambda array: array.status[0].level == OK)

    def truth(self, message):
        return SCENE.people(seconds(message) - self.start).values()

    def errors(self, sightings):
        """From each message and place to the nearest true person: the median, and nine in ten.

        No single one can be judged, as a track lags where these walkers turn on the spot.
        """
        errors = [
            min(math.dist((place.x, place.y), true) for true in self.truth(message))
            for message, place in sightings
        ]
        return np.quantile(errors, [0.5, 0.9])


def cost_at(grid, x, y):
    corner, size = grid.info.origin.position, grid.info.resolution
    row, column = math.floor((y - corner.y) / size), math.floor((x - corner.x) / size)
    is_inside = 0 <= row < grid.info.height and 0 <= column < grid.info.width
    return grid.data[row * grid.info.width + column] if is_inside else -1


@pytest.mark.parametrize(
    ("ros", "topics", "use_sim_time"),
    [("", ("scan",), False), ("/robot", ("scan", "rear_scan"), True)],
    ids=["one scanner", "two scanners in a namespace, on a bag's clock"],
    indirect=["ros"],
)
def test_a_bag_played_into_ros_gives_the_people_that_track_does(ros, topics, use_sim_time):
    moments = (drive.moment(number / RATE, OLD, topics) for number in range(20 * RATE))
    messages = list(itertools.chain(drive.fixtures(topics), *moments))
    bag, out = drive.write_bag(ros.folder / "drive", messages), ros.folder / "tracks.csv"
    tracked = ros.call("track", bag, "--out", out)
    assert tracked.returncode == 0, tracked.stderr
    expected = defaultdict(list)
    for row in np.genfromtxt(out, delimiter=",", names=True):
        expected[round(row["t"] - OLD, 2)].append(complex(row["x"], row["y"]))

    ros.start()
    ros.subscribe("trodden/poses")
    ros.start_bridge(scan_topics=list(topics), use_sim_time=use_sim_time)
    ros.wait_for_listeners("tf", "tf_static", *topics)
    ros.wait_for_diagnostic(ERROR, "no_scans")
    heard = {}

    def has_tracked(t):
        heard.update({round(seconds(x) - OLD, 2): x for x in ros.heard("trodden/poses")})
        return max(heard, default=0) >= t - OLD

    for topic, message in messages:
        ros.send(topic, message)
        if topic in topics:
            ros.send("clock", make("rosgraph_msgs/Clock", message.header.stamp))
            time.sleep(1 / RATE / len(topics) / 3)  # three times as fast as it was recorded
            eventually(partial(has_tracked, seconds(message) - LEAD))
    assert OK in {array.status[0].level for array in ros.heard("diagnostics")}

    expected = {t: places for t, places in expected.items() if t <= max(heard)}
    assert {array.header.frame_id for array in heard.values()} == {"map"}
    matches = [
        abs(place - complex(pose.position.x, pose.position.y)) < 0.1
        for t, places in expected.items()
        for place in places
        for pose in (heard[t].poses if t in heard else [])
    ]
    wanted, given = sum(map(len, expected.values())), sum(len(x.poses) for x in heard.values())
    assert wanted > 100
    assert sum(matches) >= 0.97 * max(wanted, given)


def test_every_output_shows_the_people_and_goes_stale_with_them(ros):
    ros.send("map", drive.ros_map())
    ros.subscribe("people", *(f"trodden/{x}" for x in ("forecasts", "markers", "occupancy")))
    ros.start()
    ros.start_bridge()
    player = Player(ros)
    player.until_tracked()
    player.play(25)

    people = [(message, person) for message in player.people for person in message.people]
    assert len(people) > 100
    assert all(player.errors((message, x.position) for message, x in people) < (0.1, 0.4))
    assert all(x.covariance[0] > 0 and 0 < x.confidence <= 1 for _, x in people)
    social = {x.name for message in ros.heard("people") for x in message.people}
    assert social & {str(x.id) for _, x in people}

    forecasts = [(x, each.steps) for x in ros.heard("trodden/forecasts") for each in x.forecasts]
    assert {len(steps) for _, steps in forecasts} == {12}
    assert all(player.errors((message, steps[0]) for message, steps in forecasts) < (0.7, 1.5))
    weights = [sum(gaussian.weight for gaussian in steps[-1].mixture) for _, steps in forecasts]
    assert weights == pytest.approx([1] * len(weights), abs=1e-3)

    grids = [grid for grid in ros.heard("trodden/occupancy") if grid.data.max() > 0]
    assert {serialised(grid.info) for grid in grids} == {serialised(drive.ros_map().info)}
    assert max(grid.data.max() for grid in grids) == 90
    assert np.median([max(cost_at(x, *place) for place in player.truth(x)) for x in grids]) == 90
    assert {cost_at(grid, -6.5, 0) for grid in grids} == {-1}

    ros.subscribe("trodden/traffic")
    traffic = player.until("trodden/traffic", lambda grid: cost_at(grid, 5, -2.2) > 0)
    assert cost_at(traffic, 7.2, 2.2) == 0
    markers = {}

    def latest_markers():
        for array in ros.heard("trodden/markers"):
            assert all(x.lifetime.sec for x in array.markers if x.action != DELETE)
            markers.update({(x.ns, x.id): x.action for x in array.markers})
        return markers

    kinds = {"people", "ids", "forecasts", "routes"}
    eventually(lambda: player.step() and {kind for kind, _ in latest_markers()} >= kinds)

    player.until("trodden/occupancy", lambda grid: grid.data.max() > 0)
    last = OLD + player.t
    assert "scan" in ros.wait_for_diagnostic(ERROR, "no_ros_scans").message
    blank = ros.wait_for("trodden/occupancy", lambda grid: grid.data.max() == -1)
    assert seconds(blank) <= last + 1e-3
    assert all(seconds(message) <= last + 1e-3 for message in ros.heard("trodden/people"))
    eventually(
        lambda: all(x == DELETE or key[0] == "routes" for key, x in latest_markers().items())
    )


def test_people_cost_is_a_window_about_the_robot_that_needs_no_map(ros):
    ros.subscribe("trodden/people_cost")
    ros.start_bridge(robot_speed=1.0)
    assert ros.wait_for("trodden/people_cost").data.tolist() == [-1]
    ros.start()
    player = Player(ros)
    player.until_tracked()
    grids = [player.until("trodden/people_cost", lambda x: x.data.max() > 0) for _ in range(15)]

    assert {(grid.header.frame_id, len(grid.data) < 7_000) for grid in grids} == {("map", True)}
    assert max(grid.data.max() for grid in grids) == 98
    assert np.median([max(cost_at(x, *place) for place in player.truth(x)) for x in grids]) > 90
    blank = ros.wait_for("trodden/people_cost", lambda grid: grid.data.max() == -1)
    assert seconds(blank) <= OLD + player.t + 1e-3


def test_people_cost_is_centred_on_the_robot_and_not_on_its_scanner(ros):
    ros.subscribe("trodden/people_cost")
    ros.start()
    ros.start_bridge(robot_frame="cart")
    ros.wait_for_listeners("tf_static")
    ros.send("tf_static", drive.transform(0, "odom", "shelf", 10, 20, math.pi / 2))
    ros.send("tf_static", drive.transform(0, "shelf", "cart", 3, 0))
    wanted = np.add((10, 23), drive.MAP_TO_ODOM)

    def is_centred(grid):
        corner, half = grid.info.origin.position, grid.info.resolution / 2
        middle = corner.x + half * grid.info.width, corner.y + half * grid.info.height
        return math.dist(middle, wanted) < 0.2

    assert Player(ros).until("trodden/people_cost", is_centred).data.max() == -1  # out of view


def test_traffic_belongs_to_its_floor(ros):
    ros.send("map", drive.ros_map())
    ros.subscribe("trodden/traffic")
    ros.start()
    ros.start_bridge()
    player = Player(ros)

    def is_walked(grid):
        return cost_at(grid, 5, -2.2) > 0

    player.until("trodden/traffic", is_walked)
    player.scene = replace(SCENE, walkers=[])
    player.play(5)
    ros.send("trodden/floor", make("std_msgs/String", "2"))
    player.until("trodden/traffic", lambda grid: not is_walked(grid))
    eventually(lambda: player.step() and ros.client.status()["floor"] == "2")


def test_the_services_answer_or_say_why_not(ros):
    ros.start()
    ros.start_bridge(scan_topics="scan")
    everyone = 0, path([]), 2.0, 0.5
    plan = path([(0, x, -2.0) for x in (-4, -4, 0, 5)])  # as Nav2's, with no times
    assert "unknown" in ros.request("Predict", *everyone).message
    (forecast,) = ros.request("Predict", 0, path([(5, 0, 0), (6, 1, 0)]), 2.0, 0.5).forecasts
    assert (forecast.steps[-1].stamp.sec, round(forecast.steps[-1].x)) == (8, 3)
    assert "`odom`" in ros.request("Cost", path([(0, 0, 0)], "odom"), 0.5, 1.0, False).message
    assert not ros.request("Cost", path([]), 0.5, 1.0, False).success
    assert ros.request("Cost", plan, 0.5, 1.0, False).unknown == pytest.approx(9)

    hurried = path([(5, -4, -2), (5.000001, 5, -2)])  # each pose stamped as it was made
    assert ros.request("Cost", hurried, 0.5, 1.0, False).success

    player = Player(ros)
    player.until_tracked()

    def answer(*request):
        return eventually(lambda: player.step() and (x := ros.request(*request)).success and x)

    cost = answer("Cost", plan, 0.5, 1.0, True)
    assert (cost.length, cost.live >= 0) == (pytest.approx(9), True)
    forecasts = eventually(lambda: answer("Predict", *everyone).forecasts)
    player.play(1)
    assert {x.id for x in forecasts} <= {x.id for each in player.people for x in each.people}


def test_each_starts_first_and_survives_the_others_restart(ros):
    ros.send("map", drive.ros_map())
    bridge, player = ros.start_bridge(), Player(ros)
    assert "start it" in ros.wait_for_diagnostic(ERROR, "service_away").message
    ros.subscribe("trodden/traffic", "trodden/occupancy")
    assert ros.wait_for("trodden/traffic").data.max() == -1
    assert ros.wait_for("trodden/occupancy").data.max() == -1
    service = ros.start()
    player.until_tracked()

    service.kill()
    service.wait()
    ros.wait_for_diagnostic(ERROR, "service_away")
    with zmq.Context() as context, context.socket(zmq.SUB) as inlet:  # in the service's place
        inlet.rcvtimeo = 1000 * PATIENCE
        inlet.bind(ros.scans)
        for topic in ("tf", "map"):
            inlet.subscribe(topic)
            assert inlet.recv_multipart()[0].decode() == topic
            inlet.unsubscribe(topic)
    ros.start()
    player.until_tracked()

    bridge.terminate()
    assert bridge.wait() == 0
    ros.start_bridge()
    ros.heard("trodden/people")
    player.until_tracked()
    player.until_ok()


def test_a_paused_or_rewound_clock_teaches_nothing_false(ros):
    ros.start()
    ros.start_bridge(use_sim_time=True)
    player = Player(ros, start=0.0, has_clock=True)
    player.until_tracked()
    player.play(10)
    player.until_ok()

    eventually(lambda: player.repeat() or ros.refusal(ros.client.predict, track="all"))
    ros.wait_for_diagnostic(ERROR)
    assert all(seconds(message) <= player.t + 1e-3 for message in ros.heard("trodden/people"))
    played = player.t
    for rewound in (player.t - 3, 0.0):
        player.t = rewound
        player.play(12)
        played += 12
    player.until_ok()

    routes = np.array([place for t in range(3, 600) for place in SCENE.people(t / 10).values()])
    model = ros.client.snapshot()
    assert model["states"]
    for state in model["states"]:
        assert np.hypot(*(routes - state["mean"][:2]).T).min() < 0.7
        assert state["mean"][3] < 2
    assert all(0 <= transition["delta_t"] <= played for transition in model["transitions"])


def test_the_services_own_scanner_is_published_and_not_sent_back(ros):
    ros.configure(scanner={"upside_down": True}, localisation={"source": "tf"})
    ros.spawn("emulate", "--link", ros.port)
    ros.start()
    ros.start_bridge()
    ros.subscribe("scan")
    scan = ros.wait_for("scan")
    assert (scan.header.frame_id, len(scan.ranges)) == ("laser", 361)
    assert (scan.angle_min, scan.angle_max) == pytest.approx((-math.pi / 2, math.pi / 2))
    assert abs(seconds(scan) - time.time()) < 60
    assert "localiser" in ros.wait_for_diagnostic(ERROR, "no_transform").message

    ros.send("tf_static", drive.transform(0, "map", "base_link", 1, 2))
    ros.wait_for_diagnostic(OK)
    assert ros.client.status()["actors"]["lms"]["figures"]["refused"] == 0


def test_a_wrong_parameter_is_refused_in_one_line(ros):
    assert ros.start_bridge(horizon="far").wait() == 1
    (line,) = ros.log.read_text().splitlines()
    assert "horizon" in line
