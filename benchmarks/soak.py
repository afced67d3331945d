"""Plays a day of recorded time through the real service, as fast as it will go.

The scans and poses arrive over ZeroMQ while a client mirrors the model and asks for forecasts, the
viewer is polled as its page would, and another robot adds to its share of a fleet folder each hour.
It fails if the service's memory grows in the second half of the day.
"""

import argparse
import asyncio
import itertools
import math
import sys
import threading
import time
from collections.abc import Iterator
from http import HTTPStatus

import msgspec
import numpy as np

from benchmarks.live import memory_mib
from tests.live.rig import Rig
from tests.motion.patterns.crowd import clusters_at
from tests.view.viewing import Served
from trodden.demo.office import duration, office
from trodden.motion.model import SiteModel
from trodden.motion.records import SAMPLE_PERIOD
from trodden.motion.tiles import cells_holding
from trodden.runtime.protocol.messages import Pose, Scan
from trodden.runtime.storage.fleet import Fleet

RATE = 4.7  # scans per second, as at 38400 baud
OFFICES = 12  # differently seeded evenings, played in turn
WINDOW = 20  # scans on their way at a time
SCANS_PER_FORECAST = 50
VIEWER_PERIOD = 0.5  # s
VIEWER_PATHS = ["/metrics", "/data/forecasts?horizon=5"]
VIEWER_PATHS += [f"/data/{name}" for name in ("status", "frame", "hmm", "traffic")]
ALLOWED_GROWTH = 5.0  # MiB
OWN_MEMORY = "RssAnon"  # the kernel may drop the libraries' pages, which would hide a leak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--brief", action="store_true", help="take a few seconds for an hour")
    arguments = parser.parse_args()
    hours, hour_length = (1, 10.0) if arguments.brief else (arguments.hours, 3600.0)
    with Rig() as rig:
        rig.configure(
            scanner={"source": "zmq"},
            localisation={"source": "zmq"},
            fleet={"folder": str(rig.folder / "fleet")},
        )
        peer = _peer(rig)
        service = rig.start()
        threading.Thread(target=_mirror, args=(rig,), daemon=True).start()
        viewer, is_over = Served(rig, "--config", rig.config), threading.Event()
        watching = threading.Thread(target=_watch, args=(viewer, is_over))
        watching.start()
        rig.callback(watching.join)
        rig.callback(is_over.set)
        memory = []
        print("hour  memory MiB  viewer MiB  file MB  states  samples  dropped")
        for hour, _ in zip(range(1, hours + 1), _play_hours(rig, hour_length), strict=False):
            memory.append(memory_mib(service.pid, OWN_MEMORY))
            next(peer)
            status = rig.client.status()
            actors = status["actors"]
            if faults := [each for each in status["problems"] if each["actor"] == "learner"]:
                sys.exit(faults[0]["message"])
            if not watching.is_alive():
                sys.exit("the viewer failed")
            model = actors["learner"]["figures"]
            dropped = sum(sum(actor["dropped"].values()) for actor in actors.values())
            print(
                f"{hour:4} {memory[-1]:11.1f} {memory_mib(viewer.process.pid, OWN_MEMORY):11.1f} "
                f"{rig.model.stat().st_size / 1e6:8.1f} "
                f"{model['states']:7} {model['samples']:8} {dropped:8}",
                flush=True,
            )
    growth = memory[-1] - memory[(hours - 1) // 2]
    print(f"memory grew by {growth:.1f} MiB in the second half")
    return int(growth > ALLOWED_GROWTH)


def _play_hours(rig: Rig, hour_length: float) -> Iterator[None]:
    send_scan, send_pose = rig.sender(rig.scans), rig.sender(rig.poses)
    tracks, start = rig.listen("tracks"), time.time()
    for number, (pose, scan) in enumerate(itertools.cycle(_shots()), start=1):
        t = start + number / RATE
        # Poses lead by a second, so that none is overtaken by its scan at this pace.
        send_pose("pose", {"t": t + 1, "x": pose.x, "y": pose.y, "heading": pose.heading})
        send_scan("scan", msgspec.structs.asdict(scan) | {"t": t})
        while number > WINDOW and next(tracks)[1]["t"] < t - (WINDOW + 0.5) / RATE:
            pass
        if number % SCANS_PER_FORECAST == 0:
            rig.client.predict(track="all", horizon=10)
        if number % math.ceil(hour_length * RATE) == 0:
            yield


def _shots() -> Iterator[tuple[Pose, Scan]]:
    scenes = [office(seed=seed) for seed in range(OFFICES)]
    return (
        (scene.pose(t), scene.scan(t))
        for scene in scenes
        for t in np.arange(0, duration(scene) + 5, 1 / RATE).tolist()
    )


def _peer(rig: Rig) -> Iterator[None]:
    """A robot that sees the same office's people, and shares what it has at each step."""
    model = SiteModel()
    fleet = Fleet(rig.folder / "fleet", rig.folder / "peer.db", model)
    for hour in itertools.count():
        start = time.time() + 3600 * hour
        for walker in office(seed=OFFICES + hour).walkers:
            times = np.arange(walker.since, walker.until, SAMPLE_PERIOD)
            places = np.array([complex(*walker.position(t)) for t in times])
            rows = clusters_at(places, np.gradient(places) / SAMPLE_PERIOD, 1, start + times[0])
            model.learn(0, rows, rows["id"][:1])
        model.traffic.survey(start, start + 3600, cells_holding((-20, -20, 20, 20)).ravel())
        asyncio.run(fleet.share())
        yield


def _watch(viewer: Served, is_over: threading.Event) -> None:
    while not is_over.wait(VIEWER_PERIOD):
        for path in VIEWER_PATHS:
            if viewer.request(path).status != HTTPStatus.OK:
                return


def _mirror(rig: Rig) -> None:
    for _ in rig.another_client().mirror():
        pass


if __name__ == "__main__":
    sys.exit(main())
