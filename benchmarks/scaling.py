"""What the model's work costs on one mall, and on ten copies of it side by side."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from trodden.actors.sampler import Sampler
from trodden.actors.tracker import Tracker
from trodden.drivers.track_files.track_file import TrackFile
from trodden.motion.model import SiteModel
from trodden.motion.records import Cluster, Floats, Ints
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Clusters
from trodden.runtime.protocol.queries import forecast_times
from trodden.runtime.supervision.handler import run_inline

T = TypeVar("T")

COPIES = 10
APART = 200.0  # m between copies
LEARNT = 150_000  # clusters for each copy
HELD_OUT = 20_000
PEOPLE = 10  # clusters to a message, as in the live service
HISTORY = 9  # clusters: 3.2 s
THIRTY_SECONDS = forecast_times(30, 0.4)
NOBODY = np.zeros(0, np.int64)


def clusters_of(tracks: Path) -> NDArray[Cluster]:
    said = run_inline([Tracker(TrackerConfig()), Sampler()], TrackFile(tracks).messages())
    return np.concatenate([message.rows for message in said if isinstance(message, Clusters)])


def histories_in(clusters: NDArray[Cluster], count: int = 500) -> list[Floats]:
    """The last 3.2 s of the first half of each walk."""
    walks = (clusters[clusters["id"] == person] for person in np.unique(clusters["id"])[:count])
    halves = (walk[: len(walk) // 2][-HISTORY:] for walk in walks if len(walk) > 2 * HISTORY)
    return [np.column_stack([half["t"], half["position"]]) for half in halves]


def forecast_cost(model: SiteModel, histories: list[Floats]) -> float:
    return _each(lambda history: model.forecast(history, THIRTY_SECONDS), histories)


def costs(clusters: NDArray[Cluster], copies: int) -> dict[str, float]:
    """CPU seconds for each kind of work, with the later people spread over all the copies."""
    learnt = min(LEARNT, int(0.85 * len(clusters)))
    past, later = clusters[:learnt], clusters[learnt : learnt + HELD_OUT]
    model = SiteModel(max_samples=COPIES * LEARNT)
    for copy in range(copies):
        model.learn(copy, _shifted(past, copy), np.unique(past["id"]))
    later = _shifted(later, later["id"] % copies)
    histories = histories_in(later)

    def learn(rows: NDArray[Cluster]) -> None:
        model.learn(copies, rows, NOBODY)
        model.hmm.take_changes()

    return {
        "Matching": _each(model.hmm.match, histories),
        "Forecasting": forecast_cost(model, histories),
        "Learning a cluster": _each(learn, np.array_split(later, len(later) // PEOPLE)) / PEOPLE,
    }


def _shifted(clusters: NDArray[Cluster], copy: int | Ints) -> NDArray[Cluster]:
    shifted = clusters.copy()
    for field in ("mean", "position"):
        shifted[field][:, 1] += APART * copy
    return shifted


def _each(work: Callable[[T], object], cases: Sequence[T]) -> float:
    work(cases[0])
    started = time.process_time()
    for case in cases[1:] or cases:
        work(case)
    return (time.process_time() - started) / max(len(cases) - 1, 1)
