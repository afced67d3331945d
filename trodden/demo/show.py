"""Plays the office to a private service, through emulator, pseudo-terminal, driver and ZeroMQ."""

import asyncio
import secrets
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from trodden.client import AsyncClient
from trodden.client.connection import Body
from trodden.demo import office
from trodden.drivers.simulation.device import Device
from trodden.drivers.simulation.emulator import Emulator
from trodden.drivers.simulation.scene import Scene, Walker
from trodden.motion.records import Floats
from trodden.runtime.clock import FastClock
from trodden.runtime.config import (
    ClientsConfig,
    Config,
    LocalisationConfig,
    ModelConfig,
    ScannerConfig,
)
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.persistence import load_model
from trodden.runtime.supervision.host import Job
from trodden.service import serve

SPEED = 12.0  # times real time
MAX_LEAP = 0.15  # s of the scene; under one scan period, so that no scan overtakes another
AFTERMATH = 8.0  # s of empty office, in which the last track ends and is learnt
PATIENCE = 60.0  # s of real time, for a reply
POLL = 0.1  # s of real time
NEWCOMER_DESK = 2
NEWCOMER_SEEN = np.arange(0.0, 3.7, 0.4)  # s after they leave it
HORIZON, STEP = 6.0, 0.2  # s


@dataclass(frozen=True)
class Outcome:
    status: Body
    states: list[Body]
    transitions: list[Body]
    history: Floats  # rows of t, x, y of the person asked about
    forecast: Body
    walls: Floats = field(default_factory=lambda: np.empty((0, 2)))  # as the scanner saw them


class PatientClock(FastClock):
    """A fast clock that waits whenever the computer stalls, so a busy one only plays slower."""

    def __init__(self, speed: float) -> None:
        self._lock = threading.Lock()
        self._read_at, self._time = time.monotonic(), 0.0
        super().__init__(speed)

    def steady(self) -> float:
        with self._lock:
            before, self._read_at = self._read_at, time.monotonic()
            self._time += min((self._read_at - before) * self.speed, MAX_LEAP)
            return self._time


class Show:
    def __init__(self, scene: Scene) -> None:
        self._clock = PatientClock(SPEED)
        self._device = Device(scene)
        self.duration = office.duration(scene) + AFTERMATH

    def played(self) -> float:
        """The share of the scene that is over."""
        return min(self._device.world_time(self._clock.steady()) / self.duration, 1.0)

    async def run(self, on_first_scan: Callable[[], None], model: Path | None = None) -> Outcome:
        with TemporaryDirectory(prefix="trodden-demo-") as folder:
            config = _private_config(Path(folder, "lms"), model or Path(folder, "model.db"))
            with Emulator(self._device, Path(config.scanners[0].port), self._clock) as emulator:
                watching = self._watch(config, on_first_scan)
                outcome = await _beside(watching, partial(serve, config, self._clock), emulator.run)
            return replace(outcome, walls=load_model(Path(config.model.path)).traffic.walls())

    async def _watch(self, config: Config, on_first_scan: Callable[[], None]) -> Outcome:
        with AsyncClient.from_config(config, timeout=PATIENCE) as client:
            await self._reach(0.0)
            on_first_scan()
            await self._reach(1.0)
            history = _newcomer()
            forecast = await client.predict(history, horizon=HORIZON, step=STEP)
            status = await client.status()
            if not status["states"]:
                causes = "; ".join(problem["message"] for problem in status["problems"])
                raise TroddenError(f"the demo learnt nothing: {causes or 'please report this'}")
            async with aclosing(client.mirror()) as mirrors:
                model = await anext(mirrors)
        states, transitions = list(model.states.values()), list(model.transitions.values())
        return Outcome(status, states, transitions, history, forecast)

    async def _reach(self, share: float) -> None:
        while self._device.epoch is None or self.played() < share:  # noqa: ASYNC110
            await asyncio.sleep(POLL)


async def _beside(work: Coroutine[Any, Any, Outcome], *jobs: Job) -> Outcome:
    """Run endless `jobs` until `work` is done or any fails, then stop them one by one."""
    main = asyncio.create_task(work)
    tasks = [main, *(asyncio.create_task(chore()) for chore in jobs)]
    try:
        await next(asyncio.as_completed(tasks))
    finally:
        for task in tasks:
            task.cancel()
            await asyncio.wait([task])
    return main.result()


def _private_config(port: Path, model: Path) -> Config:
    """Nothing in it can collide with a real service."""
    name = f"ipc://@trodden-demo-{secrets.token_hex(8)}"
    return Config(
        LocalisationConfig(source="fixed", pose=office.SCANNER),
        ScannerConfig(port=str(port)),
        model=ModelConfig(path=str(model)),
        clients=ClientsConfig(publish=f"{name}-publish", query=f"{name}-query"),
    )


def _newcomer() -> Floats:
    """One more person, who has come as far as the aisle: the fork still lies ahead."""
    walker = Walker.along(office.rounded(office.route(NEWCOMER_DESK, office.EAST_WAY)), start=0.0)
    return np.array([(t, *walker.position(t)) for t in NEWCOMER_SEEN])
