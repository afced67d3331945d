"""One method for each query. The answer is a reply, or for the async client an awaitable one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.motion.traffic.hours import Day

Answer = TypeVar("Answer")
TimedPath: TypeAlias = Sequence[Sequence[float]] | NDArray[Any]  # rows of t, x, y
Bounds: TypeAlias = Sequence[float] | NDArray[Any]  # least x and y, greatest x and y


def as_array(grid: Mapping[str, Any]) -> NDArray[Any]:
    """A packed array from a reply. The last two axes of a grid are y and x."""
    dtype = np.dtype(grid["dtype"]).newbyteorder("<")
    return np.frombuffer(grid["data"], dtype).reshape(grid["shape"])


class Questions(ABC, Generic[Answer]):
    @abstractmethod
    def ask(self, op: str, **fields: Any) -> Answer:
        """Any query. Raises ServiceError unless the reply is `ok`."""

    def status(self) -> Answer:
        return self.ask("status")

    def snapshot(self, cursor: str | None = None) -> Answer:
        """One page of the model. `mirror` gathers them all."""
        return self.ask("snapshot", cursor=cursor)

    def predict(
        self,
        history: TimedPath | None = None,
        *,
        track: int | Literal["all"] | None = None,
        horizon: float | None = None,
        step: float | None = None,
        method: Literal["routes", "transitions"] | None = None,
    ) -> Answer:
        return self.ask(
            "predict", history=history, track=track, horizon=horizon, step=step, method=method
        )

    def match(self, history: TimedPath | None = None, *, track: int | None = None) -> Answer:
        return self.ask("match", history=history, track=track)

    def traffic(
        self, bounds: Bounds | None = None, *, hour: int | None = None, day: Day | None = None
    ) -> Answer:
        return self.ask("traffic", bounds=bounds, hour=hour, day=day)

    def week(self, bounds: Bounds | None = None) -> Answer:
        return self.ask("week", bounds=bounds)

    def place(self, bounds: Bounds) -> Answer:
        return self.ask("place", bounds=bounds)

    def occupancy(
        self,
        bounds: Bounds | None = None,
        *,
        resolution: float | None = None,
        horizon: float | None = None,
        step: float | None = None,
    ) -> Answer:
        return self.ask(
            "occupancy", bounds=bounds, resolution=resolution, horizon=horizon, step=step
        )

    def cost(
        self,
        path: TimedPath | None = None,
        *,
        times: Sequence[float] | NDArray[Any] | None = None,
        paths: ArrayLike | None = None,
        radius: float | None = None,
        hour: int | Literal["all"] | None = None,
        day: Day | Literal["all"] | None = None,
        live: bool | None = None,
        per_step: bool | None = None,
    ) -> Answer:
        """Of one `path`, or of `paths` as (path, time, x and y) that share their `times`."""
        options = {"radius": radius, "hour": hour, "day": day, "live": live, "per_step": per_step}
        many = None if paths is None else packed(np.asarray(paths, "<f8"))
        return self.ask("cost", path=path, times=times, paths=many, **options)


def packed(values: NDArray[Any]) -> dict[str, Any]:
    return {"dtype": values.dtype.name, "shape": values.shape, "data": values.tobytes()}
