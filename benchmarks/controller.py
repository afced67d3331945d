"""The CPU time of a controller's queries, from a client's arrays to the reply's bytes."""

import time

import numpy as np

from trodden.actors.learner import Learner
from trodden.client.connection import pack_query
from trodden.client.questions import Questions
from trodden.motion.model import SiteModel
from trodden.motion.records import ESTIMATE
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.runtime.protocol import codec
from trodden.runtime.protocol.messages import Tracks
from trodden.runtime.protocol.queries import decode_query

NOW = 1.8e9
TIMES = 0.05 * np.arange(56)  # s, as Nav2's MPPI controller has them
PATHS = 2_000
RUNS = 9


class Crowded(Questions):
    """People who walk as remembered ones did, within 5 m of the busiest spot."""

    def __init__(self, model: SiteModel, people: int) -> None:
        self._learner, samples = Learner(model), model.hmm.samples.motions()
        cells, counts = np.unique(np.rint(samples[:, :2] / 4) @ (4, 4j), return_counts=True)
        self.robot = cells[counts.argmax()]
        near = samples[abs(samples[:, :2] @ (1, 1j) - self.robot) < 5]
        chosen, rows = np.random.default_rng(0).choice(near, people), np.zeros(people, ESTIMATE)
        rows["id"], rows["seen"], rows["mean"] = np.arange(people), True, chosen
        for ago in np.arange(3.0, -0.1, -0.2):
            rows["t"], rows["position"] = NOW - ago, chosen[:, :2] - ago * chosen[:, 2:]
            self._learner.handle(Tracks(NOW - ago, rows.copy()))
        model.traffic.view = FieldOfView(NOW, self.robot, 0.0, np.pi / 360, np.full(361, 8.0))

    def ask(self, op, **fields) -> float:
        """The median time. The gateway and the learner each decode a query."""
        taken = []
        for _ in range(RUNS):
            started = time.process_time()
            query = decode_query(codec.encode(decode_query(pack_query(op, fields))))
            codec.encode(self._learner.answer(query))
            taken.append(time.process_time() - started)
        return float(np.median(taken))


def fan_of_paths(robot: complex) -> np.ndarray:
    """As (path, time, x and y)."""
    rng = np.random.default_rng(0)
    speeds, turns = rng.uniform(0.2, 1.5, (PATHS, 1)), rng.normal(0, 0.6, (PATHS, 1))
    paths = robot + (speeds * TIMES[1] * np.exp(1j * turns * TIMES)).cumsum(axis=1)
    return np.stack([paths.real, paths.imag], axis=-1)


def cost_of_paths(model: SiteModel, people: int = 10) -> float:
    scene = Crowded(model, people)
    return scene.cost(times=NOW + TIMES, paths=fan_of_paths(scene.robot), per_step=True)
