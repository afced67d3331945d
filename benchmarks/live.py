"""The real service at the scanner's full rate: its CPU, latency, memory and start-up."""

import asyncio
import itertools
import math
import os
import shutil
import subprocess
import sys
import time
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.live.rig import Rig
from trodden.client import AsyncClient, ServiceError
from trodden.drivers.lms2xx.scan_data import ScanData
from trodden.drivers.lms2xx.telegrams import Parser
from trodden.drivers.simulation.device import Device
from trodden.drivers.simulation.emulator import Emulator
from trodden.drivers.simulation.playback import RecordedWorld
from trodden.drivers.simulation.scene import Beams, Scene, Walker, box
from trodden.runtime.clock import Clock

PEOPLE = 10
RATE = 75.0  # scans per second
SETTLE, MEASURE = 6.0, 30.0  # s
FORECASTS_PER_SECOND = 10
SCANNER = (-12.0, -2.0, math.pi / 2)  # in the middle of the ATC mall's main hall

ONE_KERNEL = """
import msgpack, numba, numpy, zmq

@numba.njit(cache=True)
def total(values):
    return values.sum()

total(numpy.ones(3))
"""

PEST = """
import contextlib, sys
from trodden.client import Client, ServiceError

with Client(*sys.argv[1:]) as client:
    while True:
        next(client.mirror())
        client.traffic()
        with contextlib.suppress(ServiceError):  # until scans come
            client.predict(track="all", horizon=120)
            client.occupancy(horizon=5, step=1)
"""


@dataclass
class Load:
    core_share: float
    latencies: np.ndarray  # s from a scan's last byte to its `tracks` at a subscriber
    scans_lost: int
    people: float  # tracked, on average
    peak_mib: float


class TimedEmulator(Emulator):
    """Notes when the last byte of each scan is written."""

    def __init__(self, device: Device, link: Path) -> None:
        super().__init__(device, link, Clock())
        self._parser = Parser()
        self.finished: list[float] = []

    def write(self, data: bytes) -> None:
        scans = sum(ScanData.read(telegram) is not None for telegram in self._parser.feed(data))
        self.finished += [time.perf_counter()] * scans
        super().write(data)


def under_load(
    model: Path, *, people: int = PEOPLE, pestered: bool = False, seconds: float = MEASURE
) -> Load:
    """If `pestered`, another process fetches whole snapshots and asks heavy queries meanwhile."""
    shots = list(crowd(people).messages(0, SETTLE + seconds + 5, RATE))
    with Rig() as rig, TimedEmulator(Device(RecordedWorld(lambda: shots)), rig.port) as emulator:
        shutil.copy(model, rig.model)
        rig.configure(scanner={"baud": 500000, "step_degrees": 1}, localisation={"pose": SCANNER})
        service = rig.start()
        if pestered:
            pest = rig.spawn(rig.query, rig.publish, program=(sys.executable, "-c", PEST))
        load = asyncio.run(_measure(rig, emulator, service.pid, seconds))
        if pestered and pest.poll() is not None:
            raise RuntimeError("the heavy client failed")
        return load


def start_up(model: Path, repeats: int = 4) -> tuple[float, float]:
    """Seconds until the service is ready, and for Python to load one cached kernel."""
    with Rig() as rig:
        shutil.copy(model, rig.model)
        script = rig.folder / "one_kernel.py"
        script.write_text(ONE_KERNEL)
        ours, peers = [], []
        for _ in range(repeats):
            started = time.perf_counter()
            service = rig.start()
            ours.append(time.perf_counter() - started)
            service.terminate()
            service.wait()
            started = time.perf_counter()
            subprocess.run([sys.executable, script], check=True)
            peers.append(time.perf_counter() - started)
    return min(ours), min(peers)


def memory_mib(pid: int, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


async def _measure(rig: Rig, emulator: TimedEmulator, pid: int, seconds: float) -> Load:
    arrivals: list[float] = []
    crowds: list[list[int]] = []

    async def subscribe(client: AsyncClient) -> None:
        async with aclosing(client.subscribe("tracks", "model")) as messages:
            async for topic, message in messages:
                if topic == "tracks":
                    arrivals.append(time.perf_counter())
                    crowds.append([track["id"] for track in message["tracks"]])

    async def forecast(client: AsyncClient) -> None:
        for turn in itertools.count():
            await asyncio.sleep(-time.monotonic() % (1 / FORECASTS_PER_SECOND))
            if crowds[-1]:
                try:
                    await client.predict(track=crowds[-1][turn % len(crowds[-1])], horizon=30)
                except ServiceError as error:
                    if error.code != "unknown_track":  # which has ended since it was heard
                        raise

    with AsyncClient(rig.query, rig.publish) as client:
        listening = asyncio.create_task(subscribe(client))
        scanning = asyncio.create_task(emulator.run())
        await asyncio.sleep(SETTLE)
        asking = asyncio.create_task(forecast(client))
        cpu, first = cpu_seconds(pid), len(emulator.finished)
        await asyncio.sleep(seconds)
        cpu = cpu_seconds(pid) - cpu
        if asking.done():
            asking.result()
        asking.cancel()
        scanning.cancel()
        await asyncio.sleep(0.5)
        listening.cancel()
    finished, heard = emulator.finished[first:], arrivals[first:]
    return Load(
        core_share=cpu / seconds,
        latencies=np.subtract(heard, finished[: len(heard)]),
        scans_lost=len(emulator.finished) - len(arrivals),
        people=float(np.mean([len(crowd) for crowd in crowds[first:]])),
        peak_mib=memory_mib(pid, "VmHWM"),
    )


def crowd(people: int = PEOPLE) -> Scene:
    """People who walk round and round in front of the scanner."""
    x, y, _ = SCANNER
    turns = np.linspace(0, 12 * math.tau, 600)
    walkers = []
    for number in range(people):
        angles, width = (turns + 2.4 * number) * (-1) ** number, 2.0 + 0.6 * number
        route = np.column_stack([x + width * np.cos(angles), y + 6 + 0.6 * width * np.sin(angles)])
        walkers.append(Walker.along(route, start=1.0))
    walls = box(x - 10, y - 1, x + 10, y + 13)
    return Scene(walls, [], walkers, SCANNER, Beams(181, angle_step=math.radians(1)))


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
