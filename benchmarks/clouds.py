"""What point clouds cost: in the service, in the ROS bridge, and in `trodden track`."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgpack
import zmq

from benchmarks.live import cpu_seconds, memory_mib
from benchmarks.score import TRODDEN
from benchmarks.scorers.clouds import write_drive
from tests.live.rig import Rig
from tests.ros2.drive import OLD
from tests.ros2.ros import IS_BUILT, RosRig, transform
from tests.ros2.sensing import point_cloud
from training.clouds.scenes import FurnishedHall
from training.clouds.sensors import PERIOD, SENSORS, Sensor, rings

SETTLE, MEASURE = 3.0, 20.0  # s
DENSE = Sensor(rings(128, 22, 1050), 0.7, reach=100)  # about 130,000 points
CYCLE = 20  # clouds, that are sent over and over


@dataclass
class CloudLoad:
    points: int
    lost: int  # clouds
    service_share: float  # of a core
    bridge_share: float = 0.0


def _sweeps() -> list[tuple]:
    """From a robot that stands in a furnished hall."""
    hall = FurnishedHall(0, 30, lanes=True)
    at, times = (hall.robot(12.0),) * 2, [12 + k * PERIOD for k in range(CYCLE)]
    return [DENSE.measure(hall.solids(t), 3.0, t, at, k)[:2] for k, t in enumerate(times)]


def _load(rig: Rig, send: Callable[[int], float], pids: list[int], seconds: float) -> tuple:
    """`send` returns its cloud's stamp. Gives the clouds lost, and each process's share."""
    tracks, sent, heard = rig.socket(zmq.SUB, rig.publish, subscribe=b"tracks"), set(), set()
    settled, start = round(SETTLE / PERIOD), time.monotonic()
    for number in range(settled + round(seconds / PERIOD)):
        time.sleep(max(start + number * PERIOD - time.monotonic(), 0))
        if number == settled:
            sent, before, began = set(), list(map(cpu_seconds, pids)), time.monotonic()
        sent.add(round(send(number), 2))
    taken = time.monotonic() - began + PERIOD
    shares = [(cpu_seconds(pid) - cpu) / taken for pid, cpu in zip(pids, before, strict=True)]
    while tracks.poll(1000):
        heard.add(round(msgpack.unpackb(tracks.recv_multipart()[1])["t"], 2))
    return len(sent - heard), *shares


def directly(seconds: float) -> CloudLoad:
    sweeps = [[part.astype("<f4").tobytes() for part in sweep] for sweep in _sweeps()]
    with Rig() as rig:
        rig.configure(scanner={"source": "zmq"})
        service, sender, start = rig.start(), rig.sender(rig.scans), time.time()

        def send(number: int) -> float:
            t, (points, delays) = start + number * PERIOD, sweeps[number % CYCLE]
            sender("cloud", {"t": t, "points": points, "delays": delays})
            return t

        return CloudLoad(len(sweeps[0][1]) // 4, *_load(rig, send, [service.pid], seconds))


def through_ros(seconds: float) -> CloudLoad:
    """In an Ouster's layout, of 48 bytes to a point."""
    sweeps = _sweeps()
    with RosRig(checks_types=False) as ros:
        pids = [ros.start().pid, ros.start_bridge().pid]
        ros.subscribe("trodden/people")
        ros.wait_for_listeners("ouster/points", "tf", "tf_static")
        ros.send("tf_static", transform(0, "base_link", "lidar"))

        def send(number: int) -> float:
            ros.send("tf", transform(t := OLD + number * PERIOD, "map", "base_link"))
            ros.send("ouster/points", point_cloud(t, *sweeps[number % CYCLE]))
            return t

        return CloudLoad(len(sweeps[0][1]), *_load(ros, send, pids, seconds))


def tracking_a_bag(seconds: float) -> tuple[float, float]:
    """Of a drive with 30,000 rays to a cloud: the seconds that `track` takes, and its peak MiB."""
    with tempfile.TemporaryDirectory() as scratch:
        bag, hall = Path(scratch, "drive.bag"), FurnishedHall(0, seconds + 5, lanes=True)
        hall.ceiling = 3.0
        write_drive(bag, hall, SENSORS["rings_16"], seconds)
        command, started = [TRODDEN, "track", bag, "--out", f"{bag}.csv"], time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(IndexError):  # it has just ended
                    peak = memory_mib(process.pid, "VmHWM")
                time.sleep(0.05)
        if process.returncode:
            raise RuntimeError("`track` failed")
        return time.perf_counter() - started, peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brief", action="store_true", help="only see that it runs")
    brief = parser.parse_args().brief
    for measure in [directly] + [through_ros] * (IS_BUILT and not brief):
        print(measure.__name__, measure(0.5 if brief else MEASURE))
    for length in [1] if brief else [60, 180]:
        print("{} s of clouds: {:.1f} s, {:.0f} MiB".format(length, *tracking_a_bag(length)))
