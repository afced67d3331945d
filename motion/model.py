"""Everything that Trodden has learnt about one place."""

from typing import Literal, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.forecaster import Forecast, Forecaster
from trodden.motion.hmm.model import Hmm
from trodden.motion.records import (
    CLUSTER,
    DEFAULT_MAX_SAMPLES,
    SAMPLE_PERIOD,
    Arrays,
    Cluster,
    Floats,
    Ints,
    Record,
    layout,
)
from trodden.motion.traffic.traffic import Traffic

Method: TypeAlias = Literal["routes", "transitions"]

SAMPLES_PER_STATE = 10  # how one size limit is shared between the route memory and the HMM


class Settings(Record):  # type: ignore[misc]
    """What a model keeps besides what it has learnt."""


SETTINGS = layout(
    Settings,
    [
        ("clock", "<f8"),  # s for which the model has been learning; ΔT is measured on it
        ("max_samples", "<i8"),
        ("time_zone", "S64"),
    ],
)


class Model:
    """The HMM, the route memory and the traffic, fed with the same clusters.

    A setting that is not given keeps its stored value.
    """

    def __init__(
        self,
        arrays: Arrays | None = None,
        max_samples: int | None = None,
        time_zone: str | None = None,
        frame: str = "map",
    ) -> None:
        arrays, self.frame = arrays or {}, frame
        fresh = np.array([(0.0, DEFAULT_MAX_SAMPLES, b"UTC")], SETTINGS)
        self._settings = (arrays["settings"] if arrays else fresh).copy()
        self._settings["max_samples"] = max_samples or self.max_samples
        self.hmm = Hmm(_part(arrays, "hmm"), self.max_samples // SAMPLES_PER_STATE)
        self.forecaster = Forecaster(_part(arrays, "routes"), self.max_samples)
        self.traffic = Traffic(_part(arrays, "traffic"), ZoneInfo(self.time_zone))
        if time_zone:
            self.traffic.change_zone(ZoneInfo(time_zone))
            self._settings["time_zone"] = time_zone.encode()
        self._parts: dict[str, Hmm | Forecaster | Traffic] = {
            "hmm": self.hmm,
            "routes": self.forecaster,
            "traffic": self.traffic,
        }
        self._timebase: int | None = None
        self._clock_offset = 0.0
        self._open_ids: set[int] = set()

    @property
    def max_samples(self) -> int:
        return int(self._settings["max_samples"][0])

    @property
    def time_zone(self) -> str:
        return bytes(self._settings["time_zone"][0]).decode()

    @property
    def is_empty(self) -> bool:
        return not (self.hmm.state_count or len(self.traffic.cells()))

    def copy(self) -> "Model":
        return Model(
            {name: array.copy() for name, array in self.arrays().items()}, frame=self.frame
        )

    def learn(self, timebase: int, clusters: NDArray[Cluster], ended: Ints) -> None:
        if len(clusters):
            self._keep_time(timebase, clusters["t"])
        self._open_ids.update(np.unique(clusters["id"]).tolist())
        self._open_ids.difference_update(ended.tolist())
        self.hmm.learn(clusters, ended, self._clock_offset)
        self.forecaster.learn(clusters, ended)
        self.traffic.learn(clusters, ended)

    def end_tracks(self) -> None:
        """Make sure that nothing learnt later is joined to anything learnt so far."""
        if self._open_ids:
            self.learn(0, np.zeros(0, CLUSTER), np.array(sorted(self._open_ids), np.int64))

    def forecast(self, history: Floats, times: Floats, method: Method = "routes") -> Forecast:
        """Where the person with these rows of t, x, y will be, `times` after the last row."""
        if method == "routes":
            return self.forecaster.forecast(history, times)
        steps = int(np.ceil(times[-1] / SAMPLE_PERIOD))
        walks = self.hmm.walks(history, steps, np.random.default_rng(0))
        return self.forecaster.forecast(
            history, times, np.zeros((0, steps, 2)) if walks is None else walks
        )

    def move(self, x: float, y: float, turn: float) -> None:
        for part in self._parts.values():
            part.move(x, y, turn)

    def forget(self, bounds: tuple[float, float, float, float]) -> None:
        for part in self._parts.values():
            part.forget(bounds)

    def check(self) -> None:
        for part in self._parts.values():
            part.check()

    def arrays(self) -> Arrays:
        return {"settings": self._settings} | {
            f"{prefix}/{name}": array
            for prefix, part in self._parts.items()
            for name, array in part.arrays().items()
        }

    def _keep_time(self, timebase: int, times: Floats) -> None:
        """Run the model's clock on from where it stopped, whatever the system's clock has done."""
        clock = float(self._settings["clock"][0])
        if timebase != self._timebase:
            self.end_tracks()
            self._timebase, self._clock_offset = timebase, clock - float(times.min())
        self._settings["clock"] = max(clock, times.max() + self._clock_offset)


def _part(arrays: Arrays, prefix: str) -> Arrays:
    folder = f"{prefix}/"
    return {n.removeprefix(folder): array for n, array in arrays.items() if n.startswith(folder)}
