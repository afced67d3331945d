"""Keeps the model of the robot's floor in memory, saved and shared, and no other."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import structlog

from trodden.actors.checked_map import ground_of
from trodden.actors.floor_learner import FloorLearner
from trodden.actors.learner import Learner, Merged
from trodden.drivers.ros_map import read_map
from trodden.drivers.site_map import SiteMap, fingerprint_of
from trodden.motion.map.floor_map import FloorMap, MapHistory
from trodden.motion.map.place_check import Placing
from trodden.motion.model import SiteModel
from trodden.runtime.clock import next_multiple
from trodden.runtime.config import Config
from trodden.runtime.errors import TroddenError
from trodden.runtime.memory import release_freed_memory
from trodden.runtime.protocol.messages import Floor, Problem
from trodden.runtime.protocol.ros import Map
from trodden.runtime.storage.fleet import SHARE_PERIOD, Fleet
from trodden.runtime.storage.floors import copies_of, floors_of, path_of_floor, stored_maps
from trodden.runtime.storage.models import load_model
from trodden.runtime.storage.persistence import Persistence, to_the_end
from trodden.runtime.supervision.host import Host, Job
from trodden.runtime.supervision.supervisor import in_daemon_thread
from trodden.service.part import ID_BITS

LOOK_PERIOD = 0.1  # s
RETRY_PERIOD = 5.0  # s, for a floor whose file cannot be opened


class OpenFloor:
    """A floor's file, under its lock, and its configured map. Raises TroddenError."""

    def __init__(self, config: Config, floor: Floor) -> None:
        self.floor, self.site = floor, None
        if config.model.map:
            path = path_of_floor(Path(config.model.map), floor)
            if floor is None or path.exists():
                self.site = SiteMap(path, read_map(path)[0])
        with ExitStack() as held:
            self._held = held.enter_context(ExitStack())
            self.persistence = Persistence(config.model, self._held, floor=floor)
            held.pop_all()

    def close(self) -> None:
        self._held.close()


class Floors:
    """It outlives a learner that fails, which then goes back to its floor's last save."""

    def __init__(self, config: Config, host: Host) -> None:
        self._config, self._host, self._path = config, host, Path(config.model.path)
        self._open: OpenFloor | None = OpenFloor(config, None)
        self.learner, self._maps = FloorLearner(), MapHistory()
        self._fleet: Fleet | None = None
        self._faults: dict[tuple[Floor, str], Problem] = {}  # of floors that are not open
        self._unshared: set[Floor] = set()
        if config.fleet.folder:
            self._unshared = set(floors_of(self._path)) - copies_of(self._path)
        self._to_store: tuple[Floor, SiteMap, FloorMap] | None = None
        self._log = structlog.get_logger(part="learner")

    def claim(self) -> None:
        if self._open:
            self._open.persistence.claim()

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None

    def problems(self) -> list[Problem]:
        found = self._open.persistence.problems() if self._open else []
        return [*found, *self._faults.values(), *(self._fleet.problems() if self._fleet else [])]

    def catch_up(self) -> None:
        self._host.catch_up()
        self._host.deliver(Merged())  # a snapshot must not run ahead of the updates, as in a merge

    async def run(self, serve: Callable[..., Coroutine[Any, Any, None]]) -> None:
        """`serve` runs the host with some jobs. It must not begin before there is a model."""
        sharing = [self._share_other_floors] if self._config.fleet.folder else []
        self._serve = partial(serve, self._follow_maps, *sharing)
        self._serving: asyncio.Task[None] | None = None
        try:
            while True:
                await self._visit(self.learner.wanted)
        finally:
            if self._serving:
                self._serving.cancel()
                await asyncio.gather(self._serving, return_exceptions=True)

    async def _visit(self, floor: Floor) -> None:
        if self._open and self._open.floor != floor:
            self.close()
        try:
            self._open = opened = self._open or await to_the_end(partial(self._load, floor))
        except TroddenError as error:
            await self._go_without(floor, error)
            return
        self._faults.pop((floor, "no_model"), None)
        self._faults.pop((floor, "not_saved"), None)
        async with opened.persistence.lend() as model:
            await self._learn(opened, model)
        self._faults |= {(floor, x.code): x for x in opened.persistence.problems()}

    def _load(self, floor: Floor) -> OpenFloor:
        release_freed_memory()
        opened = OpenFloor(self._config, floor)
        opened.persistence.claim()
        release_freed_memory()
        return opened

    async def _learn(self, opened: OpenFloor, model: SiteModel) -> None:
        floor, localisation = opened.floor, self._config.localisation
        model.traffic.go_live()
        learner = Learner(model, secrets.randbits(ID_BITS), site=opened.site, floor=floor)
        if localisation.source == "fixed":
            learner.guard(Placing.FIXED, localisation.pose)
        else:
            learner.guard(Placing.LOCALISED)
        jobs: list[Job] = [opened.persistence.keep_saved]
        if self._config.fleet.folder:
            fleet = self._fleet = self._fleet_of(floor, model)
            jobs += fleet.keep_sharing, partial(fleet.keep_taking, self.catch_up)
        try:
            await self._stay(floor, learner, model, jobs)
        finally:
            if self._fleet:
                self._unshared -= {floor}
                self._unshared |= set() if self._fleet.is_up_to_date else {floor}
            self._fleet = None

    async def _go_without(self, floor: Floor, error: TroddenError) -> None:
        """People are still forecast, as on a floor of which nothing is known."""
        problem = Problem("no_model", f"nothing is learnt or known on this floor: {error}")
        self._faults[floor, problem.code] = problem
        model = SiteModel(time_zone=self._config.model.time_zone, frame=self._config.frame)
        learner = Learner(model, secrets.randbits(ID_BITS), learns=False, floor=floor)
        with suppress(TimeoutError):
            async with asyncio.timeout(RETRY_PERIOD):
                await self._stay(floor, learner, model, [])
        if self.learner.wanted != floor:
            del self._faults[floor, problem.code]

    async def _stay(
        self, floor: Floor, learner: Learner, model: SiteModel, jobs: list[Job]
    ) -> None:
        """Until the robot is on another floor. Raises if the host fails."""
        if floor != self.learner.floor:
            self._log.info(
                "changed floors", floor=floor, model=str(path_of_floor(self._path, floor))
            )
        self.learner.enter(floor, learner)
        self._host.beat_soon()
        serving = self._serving = self._serving or asyncio.create_task(self._serve())
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job()) for job in jobs]
            try:
                while self.learner.wanted == floor:
                    self._store_map(floor, model)
                    await next_multiple(LOOK_PERIOD)
                    if serving.done():
                        serving.result()
                self._host.catch_up()  # the floor's last steps come by way of the sampler
            finally:
                self.learner.leave()
            for task in tasks:
                task.cancel()

    async def _follow_maps(self) -> None:
        while True:
            if ground := self.learner.open_map:
                current = self.learner.wanted
                floor = await in_daemon_thread(partial(self._floor_of, ground, current))
                self.learner.settle(ground, floor)
            await next_multiple(LOOK_PERIOD)

    def _floor_of(self, message: Map, current: Floor) -> Floor:
        ground = ground_of(message)
        faces = fingerprint_of(ground)
        new = FloorMap(faces.walls, faces.floor)
        floor = self._maps.floor_of(new, current, partial(stored_maps, self._path))
        if floor != current and floor not in floors_of(self._path):
            self._log.info("the map is of a new floor", floor=floor)
        self._to_store = (floor, SiteMap(floor, ground), new) if new else None
        return floor

    def _store_map(self, floor: Floor, model: SiteModel) -> None:
        if self._to_store and self._to_store[0] == floor:
            (_, site, ground), self._to_store = self._to_store, None
            with suppress(TroddenError):  # which the learner reports
                site.check(model)
                model.keep_map(ground)

    async def _share_other_floors(self) -> None:
        """Those that were learnt before this start, or left while the folder was out of reach."""
        while True:
            await asyncio.sleep(RETRY_PERIOD)
            for floor in self._unshared - {self.learner.floor, self.learner.wanted}:
                if await self._share(floor):
                    self._unshared.discard(floor)
                else:
                    await asyncio.sleep(6 * SHARE_PERIOD)
                release_freed_memory()

    async def _share(self, floor: Floor) -> bool:
        """Returns false if it is worth trying again."""
        try:
            model = await in_daemon_thread(partial(load_model, path_of_floor(self._path, floor)))
        except TroddenError:
            return True
        await (fleet := self._fleet_of(floor, model)).share()
        return fleet.is_up_to_date

    def _fleet_of(self, floor: Floor, model: SiteModel) -> Fleet:
        folder = Path(self._config.fleet.folder or "")
        return Fleet(folder, path_of_floor(self._path, floor), model, floor=floor)
