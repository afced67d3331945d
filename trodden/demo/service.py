"""A private service on an emulated scanner: pseudo-terminal, driver, ZeroMQ and all."""

import asyncio
import secrets
import threading
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from trodden.demo import office
from trodden.drivers.simulation.device import Device
from trodden.drivers.simulation.emulator import Emulator
from trodden.runtime.clock import Clock, FastClock
from trodden.runtime.config import (
    ClientsConfig,
    Config,
    LocalisationConfig,
    ModelConfig,
    ScannerConfig,
)
from trodden.service import serve

Result = TypeVar("Result")

MAX_LEAP = 0.15  # s of the scene; under one scan period, so that no scan overtakes another
PATIENCE = 60.0  # s of real time, for a reply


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


@contextmanager
def private_config(model: Path | None) -> Iterator[Config]:
    """Nothing in it can collide with a real service."""
    name = f"ipc://@trodden-demo-{secrets.token_hex(8)}"
    with TemporaryDirectory(prefix="trodden-demo-") as folder:
        yield Config(
            LocalisationConfig(source="fixed", pose=office.SCANNER),
            ScannerConfig(port=str(Path(folder, "lms"))),
            model=ModelConfig(path=str(model or Path(folder, "model.db"))),
            clients=ClientsConfig(publish=f"{name}-publish", query=f"{name}-query"),
        )


async def beside_service(
    work: Coroutine[Any, Any, Result], config: Config, device: Device, clock: Clock
) -> Result:
    """Run the service and its scanner until `work` is done or any fails, then stop each in turn."""
    with Emulator(device, Path(config.scanners[0].port), clock) as emulator:
        main = asyncio.create_task(work)
        tasks = [main, *map(asyncio.create_task, (serve(config, clock), emulator.run()))]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()
                await asyncio.wait([task])
    return main.result()
