"""Plays the office once, quickly, and asks for a forecast."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from trodden.client import AsyncClient
from trodden.client.connection import Body
from trodden.demo import office
from trodden.demo.service import PATIENCE, PatientClock, beside_service, private_config
from trodden.drivers.simulation.device import Device
from trodden.drivers.simulation.scene import Scene, Walker
from trodden.motion.records import Floats
from trodden.runtime.config import (
    Config,
)
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.models import load_model

SPEED = 12.0  # times real time
AFTERMATH = 8.0  # s of empty office, in which the last track ends and is learnt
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


class Show:
    def __init__(self, scene: Scene) -> None:
        self._clock = PatientClock(SPEED)
        self._device = Device(scene)
        self.duration = office.duration(scene) + AFTERMATH

    def played(self) -> float:
        """The share of the scene that is over."""
        return min(self._device.world_time(self._clock.steady()) / self.duration, 1.0)

    async def run(self, on_first_scan: Callable[[], None], model: Path | None = None) -> Outcome:
        with private_config(model) as config:
            watching = self._watch(config, on_first_scan)
            outcome = await beside_service(watching, config, self._device, self._clock)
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


def _newcomer() -> Floats:
    """One more person, who has come as far as the aisle: the fork still lies ahead."""
    walker = Walker.along(office.rounded(office.route(NEWCOMER_DESK, office.EAST_WAY)), start=0.0)
    return np.array([(t, *walker.position(t)) for t in NEWCOMER_SEEN])
