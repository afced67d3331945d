"""What the service writes to disk in a 40 × 30 m hall, by /proc/PID/io, in simulated time.

The robot is in a fleet, with another that watches the same hall. Its scanner sees the whole floor.
The hall is empty, busy, and empty again. The last spell still has the crowd's last writes in it.
"""

import argparse
import asyncio
import itertools
import math
import re
import tempfile
from collections import Counter
from collections.abc import Awaitable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from trodden.actors.learner import Learner
from trodden.actors.sampler import Sampler
from trodden.actors.tracker import Tracker
from trodden.drivers.simulation.scene import Beams, Scene, Walker, box
from trodden.motion.model import SiteModel
from trodden.motion.records import POSITION
from trodden.runtime.config import LogConfig, ModelConfig, TrackerConfig
from trodden.runtime.logs import configure_logs
from trodden.runtime.protocol.messages import Message, Positions, Steps
from trodden.runtime.storage import fleet
from trodden.runtime.storage.persistence import SAVE_PERIOD, Persistence
from trodden.runtime.supervision.handler import run_inline

START = 1_750_000_000.0
WIDTH, DEPTH = 40.0, 30.0  # m
SCANNER = (20.3, 15.2, 0.0)
BEAMS = Beams(720, -math.pi, math.tau / 720)
SCAN_RATE = 1.0  # a second; the learner hears of the floor in view no more often than this
POSITION_PERIOD = 0.2  # s


class Hall:
    """People cross it by random routes, and each is followed at once by another.

    The scans give the floor in view. The walks are the true ones, so that nobody is missed.
    """

    def __init__(self) -> None:
        self.now = START
        self._rng, self._ids = np.random.default_rng(0), itertools.count(1)
        self._walkers: dict[int, Walker] = {}
        self._watching = Tracker(TrackerConfig())
        self._following = [Tracker(TrackerConfig()), Sampler()]

    def run(self, seconds: float, people: int) -> list[Message]:
        start, self.now = self.now, self.now + seconds
        self._walkers = {key: each for key, each in self._walkers.items() if each.until > start}
        while len(self._walkers) < people:
            route = self._rng.uniform((1, 1), (WIDTH - 1, DEPTH - 1), (5, 2))
            self._walkers[next(self._ids)] = Walker.along(route, start, self._rng.uniform(1, 1.5))
        walkers = list(self._walkers.values())
        scene = Scene(box(0, 0, WIDTH, DEPTH), walkers=walkers, robot=SCANNER, beams=BEAMS)
        seen = run_inline([self._watching], scene.messages(start, self.now, SCAN_RATE))
        walks = run_inline(self._following, [self._positions(start)] if walkers else [])
        return [*(message for message in seen if not isinstance(message, Steps)), *walks]

    def _positions(self, start: float) -> Positions:
        rows = [
            (t, key, *walker.position(t))
            for t in np.arange(start, self.now - POSITION_PERIOD / 2, POSITION_PERIOD)
            for key, walker in self._walkers.items()
            if t < walker.until
        ]
        positions = np.zeros(len(rows), POSITION)
        for name, column in zip(("t", "id", "x", "y"), np.reshape(rows, (-1, 4)).T, strict=True):
            positions[name] = column
        for axis in "xy":
            positions[axis] += self._rng.normal(0, 0.03, len(rows))
        return Positions(positions)


def bytes_written() -> int:
    (count,) = re.findall(r"^write_bytes: (\d+)", Path("/proc/self/io").read_text(), re.MULTILINE)
    return int(count)


async def measure(folder: Path, spells: list[tuple[int, float]]) -> list[Counter[str]]:
    """For each spell of so many people and hours, the bytes a day for the model and the share."""
    hall, path, results = Hall(), folder / "model.db", []
    with ExitStack() as held:
        persistence = Persistence(ModelConfig(path=str(path)), held, lambda: hall.now)
        persistence.claim()
        async with persistence.lend() as model:
            peer_model = SiteModel()
            ours = fleet.Fleet(folder / "fleet", path, model, lambda: hall.now)
            peer = fleet.Fleet(folder / "fleet", folder / "peer.db", peer_model, lambda: hall.now)
            learner, peer_learner = Learner(model), Learner(peer_model)
            for people, hours in spells:
                written: Counter[str] = Counter()
                for _ in range(round(3600 * hours / SAVE_PERIOD)):
                    messages = hall.run(SAVE_PERIOD, people)
                    _teach(learner, iter(messages))
                    _teach(peer_learner, (each for each in messages if each.topic != "clusters"))
                    await peer.share(is_paced=True)
                    await ours.take(lambda: None)
                    written["model"] += await _cost(persistence.save_what_is_due())
                    written["share"] += await _cost(ours.share(is_paced=True))
                assert not persistence.problems() + ours.problems() + learner.report().problems
                results.append(Counter({part: size * 24 / hours for part, size in written.items()}))
    return results


def _teach(learner: Learner, messages: Iterator[Message]) -> None:
    for _ in run_inline([learner], messages):
        pass


async def _cost(work: Awaitable[None]) -> int:
    before = bytes_written()
    await work
    return bytes_written() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24.0, help="of each spell")
    parser.add_argument("--folder", default=".", help="on a real disk, as tmpfs counts nothing")
    parser.add_argument("--brief", action="store_true")
    arguments = parser.parse_args()
    configure_logs(LogConfig(level="warning"))
    fleet.REST = 0
    hours = 0.05 if arguments.brief else arguments.hours
    spells = [(0, hours), (10, hours), (0, hours)]
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        results = asyncio.run(measure(Path(folder), spells))
        size = Path(folder, "model.db").stat().st_size
    print("people  GB a day: model  share  in all")
    for (people, _), written in zip(spells, results, strict=True):
        model, share = written["model"] / 1e9, written["share"] / 1e9
        print(f"{people:6} {model:16.3f} {share:6.3f} {model + share:7.3f}")
    print(f"The model has come to {size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
