"""Plays hours of a driving robot through the real service, as fast as it will go, to find leaks.

The robot has a scanner and a 3D lidar, and its models are at their size limit. Meanwhile a client
mirrors the model and asks every kind of query, the viewer is polled as its page would, and another
robot adds to a fleet folder.

First the robot changes floors after every lap. That replaces its tracker and model, which would
hide a leak in them, so then it stays on one floor. Each stage fails if memory grows in its second
half.
"""

import argparse
import asyncio
import itertools
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks import weighing
from benchmarks.live import memory_mib
from tests.live.rig import PATIENCE, Rig, eventually
from tests.motion.patterns.crowd import clusters_at
from tests.motion.traffic.places import HALL, route
from tests.view.viewing import Served
from training.clouds.people import person
from training.clouds.sensors import Sensor, rings
from training.clouds.solids import BOX, upright
from trodden.drivers.simulation.scene import Scene, Walker
from trodden.motion.model import SiteModel
from trodden.motion.records import SAMPLE_PERIOD
from trodden.motion.se2 import SE2
from trodden.motion.tiles import cells_holding
from trodden.motion.traffic.history import MOST_APART
from trodden.runtime.storage.fleet import Fleet

RATE = 5  # scans per second
SCANS_PER_CLOUD = 3
LAP = 24  # s, of `route`
LAPS = 10  # with people of their own, played in turn
WALK_INTERVAL = 3.0  # s
DOORS = np.array([(-0.5, 1.5), (-0.5, -4), (5, -4.5), (10.5, -1), (10.5, 3), (2, 5.5)])
BOUNDS = (-1, -5, 11, 6)
LIDAR, CEILING = Sensor(rings(16, 15, 360), 0.7), 3.0
FLOORS = "12"
MAX_SAMPLES = 1_000
RIDES, STAY = 80, 240  # laps
LAPS_PER_SHARE = 20
WINDOW = 4  # scans on their way at a time; with more, their poses would be too far ahead
POSE_LEAD = 0.4  # s, so that no pose is overtaken by its scan at this pace
VIEWER_PERIOD = 0.5  # s
VIEWER_PATHS = ["/metrics", "/data/forecasts?horizon=5"]
VIEWER_PATHS += [f"/data/{name}" for name in ("status", "frame", "hmm", "traffic")]
OWN_MEMORY = "RssAnon"  # the kernel may drop the libraries' pages, which would hide a leak
EIGHTHS = 8


class Memory(NamedTuple):
    resident: float  # MiB
    heap: float  # MiB
    objects: float
    viewer: float  # MiB, resident


ALLOWED_GROWTH = Memory(resident=2.0, heap=0.5, objects=2_000, viewer=2.0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rides", type=int, default=RIDES)
    parser.add_argument("--stay", type=int, default=STAY, metavar="LAPS")
    parser.add_argument("--brief", action="store_true", help="only see that it runs")
    arguments = parser.parse_args()
    with Rig() as rig:
        soak = Soak(rig, arguments.brief)
        if arguments.brief:
            print(*map(soak.lap, FLOORS))
            return 0
        rides = list(itertools.islice(itertools.cycle(FLOORS), arguments.rides))
        stages = {"rides": rides, "stay": rides[-1:] * arguments.stay}
        verdicts = [_is_flat(name, floors, soak) for name, floors in stages.items()]
    return int(not all(verdicts))


def _is_flat(stage: str, floors: list[str], soak: "Soak") -> bool:
    """By the least in its fifth and last eighths, which leaves out any query, save or merge."""
    print(f"{stage:5} resident MiB  heap MiB   objects  viewer MiB  states  samples  dropped")
    least, laps = [], 0
    for part in np.array_split(floors, EIGHTHS):
        memory = Memory(*np.min([soak.lap(floor) for floor in part.tolist()], axis=0))
        least.append(memory)
        laps += len(part)
        row = "{:5} {:12.1f} {:9.2f} {:9.0f} {:11.1f} {:7} {:8} {:8}"
        print(row.format(laps, *memory, *soak.figures()), flush=True)
    growth = Memory(*np.subtract(least[-1], least[EIGHTHS // 2]))
    print("grew  {:12.1f} {:9.2f} {:9.0f} {:11.1f}\n".format(*growth))
    return bool(np.less_equal(growth, ALLOWED_GROWTH).all())


class Soak:
    def __init__(self, rig: Rig, is_brief: bool) -> None:
        rig.configure(
            log={"level": "warning"},
            scanner=[{"name": name, "source": "zmq"} for name in ("scanner", "lidar")],
            localisation={"source": "zmq"},
            model={"max_samples": MAX_SAMPLES},
            fleet={"folder": str(rig.folder / "fleet")},
        )
        self._rig, self._laps = rig, 0
        self._readings = itertools.cycle(_readings(1 if is_brief else LAPS))
        # The peers' runs fill the models at once: with samples, and with each run's traffic.
        self._peers = {floor: _peer(rig, floor, 1 if is_brief else MOST_APART) for floor in FLOORS}
        for peer in self._peers.values():
            next(peer)
        self._service = rig.start(program=weighing.PROGRAM, stdout=subprocess.PIPE)
        self._send_reading, self._send_pose = rig.sender(rig.scans), rig.sender(rig.poses)
        self._tracks = rig.client.subscribe("tracks", timeout=PATIENCE)
        self._start = self._tracked_until = time.time()
        rig.callback(self._tracks.close)
        rig.wait_for_every_part()
        threading.Thread(target=_mirror, args=(rig,), daemon=True).start()
        self._viewer, is_over = Served(rig, "--config", rig.config), threading.Event()
        self._watching = threading.Thread(target=_watch, args=(self._viewer, is_over))
        self._watching.start()
        rig.callback(self._watching.join)
        rig.callback(is_over.set)

    def lap(self, floor: str) -> Memory:
        self._drive(floor)
        self._ask(floor)
        self._laps += 1
        if self._laps % LAPS_PER_SHARE < len(FLOORS):
            next(self._peers[floor])
        if not self._watching.is_alive():
            sys.exit("the viewer failed")
        self._service.send_signal(signal.SIGUSR1)
        heap, objects = map(int, self._service.stdout.readline().split())
        resident, viewer = (
            memory_mib(process.pid, OWN_MEMORY) for process in (self._service, self._viewer.process)
        )
        return Memory(resident, heap / 2**20, objects, viewer)

    def figures(self) -> tuple[int, int, int]:
        """The model's states and samples, and the messages dropped so far."""
        status = self._rig.client.status()
        actors = status["actors"]
        if faults := [each for each in status["problems"] if each["actor"] == "learner"]:
            sys.exit(faults[0]["message"])
        if any(actor["restarts"] for actor in actors.values()):
            sys.exit("a part failed")
        model = actors["learner"]["figures"]
        dropped = sum(sum(actor["dropped"].values()) for actor in actors.values())
        return model["states"], model["samples"], dropped

    def _drive(self, floor: str) -> None:
        first = self._laps * LAP * RATE
        for number in range(first, first + LAP * RATE):
            t = self._start + number / RATE
            x, y, heading = route(number / RATE + POSE_LEAD)
            pose = {"t": t + POSE_LEAD, "x": x, "y": y, "heading": heading, "floor": floor}
            self._send_pose("pose", pose)
            for topic, body in next(self._readings):
                self._send_reading(topic, body | {"t": t})
            self._wait_until_tracked(t - WINDOW / RATE)
        self._wait_until_tracked(t)  # or the next floor's poses would overtake these scans

    def _wait_until_tracked(self, t: float) -> None:
        while self._tracked_until < t - 0.5 / RATE:
            self._tracked_until = next(self._tracks)[1]["t"]

    def _ask(self, floor: str) -> None:
        client = self._rig.client
        eventually(lambda: client.week(BOUNDS)["floor"] == floor)
        path = [[self._tracked_until + t, *route(t)[:2]] for t in range(LAP)]
        client.traffic()
        client.place(BOUNDS)
        client.match(path)
        client.predict(path, horizon=30)
        # These are refused as stale if the change of floors was slow.
        self._rig.refusal(client.predict, track="all", horizon=10)
        self._rig.refusal(client.occupancy)
        self._rig.refusal(client.cost, path=path)


def _walkers(seed: int, seconds: float) -> list[Walker]:
    """Each goes from one door to another, by way of the middle of the hall."""
    rng = np.random.default_rng(seed)
    walkers = []
    for start in np.arange(0, seconds - LAP / 2, WALK_INTERVAL):
        first, last = rng.choice(DOORS, 2, replace=False)
        middle = rng.normal((4, 0), (1.5, 0.5))
        walkers.append(Walker.along([first, middle, last], start, rng.uniform(1.0, 1.4)))
    return walkers


def _readings(laps: int) -> Iterator[list[tuple[str, dict]]]:
    """For each scan, the topics and bodies to send."""
    scene = Scene(HALL, walkers=_walkers(0, laps * LAP), robot=route)
    for number in range(laps * LAP * RATE):
        t = number / RATE
        sent = [("scan", msgspec.structs.asdict(scene.scan(t)) | {"scanner": "scanner"})]
        if number % SCANS_PER_CLOUD == 0:
            sent.append(("cloud", {"scanner": "lidar", "points": _cloud(scene, t, number)}))
        yield sent


def _cloud(scene: Scene, t: float, seed: int) -> bytes:
    solids = [
        upright(BOX, (a + b) / 2, (0, CEILING), abs(b - a) / 2 + 0.01j, (b - a) / abs(b - a))
        for a, b in scene.segments(t).astype(float).view(complex)
    ]
    for who, place in scene.people(t).items():
        solids += person(who, complex(*place), 1 + 0j, walked=t)
    x, y, heading = route(t)
    robot = SE2(complex(x, y), heading)
    points, _, _ = LIDAR.measure(np.array(solids), CEILING, t, (robot, robot), seed)
    return points.astype("<f4").tobytes()


def _peer(rig: Rig, floor: str, earlier_runs: int) -> Iterator[None]:
    """A robot that stays on that floor, and shares what it has at each step."""
    period, model = LAPS_PER_SHARE * LAP, SiteModel(max_samples=MAX_SAMPLES)
    starts = itertools.count(time.time() - earlier_runs * period, period)
    for start in itertools.islice(starts, earlier_runs):
        _learn_walks(model, start, start + period)
        model = model.copy()
    fleet = Fleet(rig.folder / "fleet", rig.folder / f"peer.{floor}.db", model, floor=floor)
    for start in starts:
        _learn_walks(model, start, start + period)
        asyncio.run(fleet.share())
        yield


def _learn_walks(model: SiteModel, start: float, end: float) -> None:
    model.traffic.survey(start, end, cells_holding(BOUNDS).ravel())
    for walker in _walkers(model.origins.current, 2 * LAP):
        times = np.arange(walker.since, walker.until, SAMPLE_PERIOD)
        places = np.array([complex(*walker.position(t)) for t in times])
        rows = clusters_at(places, np.gradient(places) / SAMPLE_PERIOD, 1, start + times[0])
        model.learn(0, rows, rows["id"][:1])


def _watch(viewer: Served, is_over: threading.Event) -> None:
    while not is_over.wait(VIEWER_PERIOD):
        for path in VIEWER_PATHS:
            if viewer.request(path).status != HTTPStatus.OK:
                return


def _mirror(rig: Rig) -> None:
    for _ in rig.another_client(timeout=30).mirror():
        pass


if __name__ == "__main__":
    sys.exit(main())
