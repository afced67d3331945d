"""Learns routes from people's clusters, and forecasts from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.calibration import Calibration
from trodden.motion.forecast.correction import REGRESSION
from trodden.motion.forecast.ensemble import Ensemble
from trodden.motion.forecast.memory import RouteMemory
from trodden.motion.forecast.radius import CALIBRATION, KINDS
from trodden.motion.forecast.result import Forecast, Route, forecast_of, steps_until
from trodden.motion.forecast.scorecard import KNOTS, SCORE_TALLY, SCORED_STEPS
from trodden.motion.forecast.spatial_index import NONE, SAMPLE, STRIDE
from trodden.motion.forecast.steering import sketch_of
from trodden.motion.forecast.stretches import SCHEDULE, Stretch, Stretches, Task
from trodden.motion.forecast.trail import TRAIL_LENGTH, as_points, as_xy, trail_of
from trodden.motion.records import Cluster, Floats, Ints, Rows

__all__ = ["Forecast", "Forecaster", "Route"]


class Forecaster:
    def __init__(self, arrays: dict[str, NDArray[Any]], max_samples: int) -> None:
        self._arrays = _laid_out(arrays)
        self._memory = RouteMemory(self._arrays.pop("samples"), max_samples)
        self._stretches = Stretches(self._arrays["schedule"])
        self._calibration = Calibration(
            *(self._arrays[name] for name in ("regression", "radius", "tally"))
        )

    def learn(self, clusters: NDArray[Cluster], ended: Ints) -> None:
        for _, task, stretch, length in self._stretches.take(clusters, ended):
            if task is Task.SCORE:
                self._forecast_to_score(stretch, length)
            else:
                self._remember(stretch, length, over=task is Task.END)
                self._score(stretch, length, over=task is Task.END)

    def forecast(self, history: Floats, times: Floats, walks: Floats | None = None) -> Forecast:
        """Forecast from rows of t, x, y, for `times` seconds after the last.

        `walks` of shape (walk, step, 2), if given, stand in for the route memory's own.
        """
        trail, asked = trail_of(history), steps_until(times[-1])
        origin, steps = complex(trail[-1]), max(asked, SCORED_STEPS)
        draft = self._calibration.draft(trail, self._memory.recall(trail, steps), steps)
        if walks is not None:
            given = Ensemble.of(as_points(walks) - origin, steps)
            draft = self._calibration.draft(trail, given, steps).widened_from(draft)
        sketch = sketch_of(draft, asked, lambda at: self._memory.ways_to_trodden(origin + at))
        span = history[-1, 0] - history[0, 0]
        return forecast_of(draft, sketch, origin, np.array(times, float), span)

    def record(self) -> dict[str, Any]:
        return self._calibration.scorecard.record()

    @property
    def sample_count(self) -> int:
        return self._memory.count

    def samples(self) -> Floats:
        """Rows of x, y, vx, vy."""
        kept = self._memory.samples[self._memory.used]
        return np.hstack([as_xy(kept["position"]), as_xy(kept["steady"].astype(complex))])

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"samples": self._memory.samples, **self._arrays}

    def check(self) -> None:
        self._memory.check()
        for name, array in self._arrays.items():
            if not all(np.isfinite(array[field]).all() for field in array.dtype.names or ()):
                raise ValueError(f"the forecaster's {name} is not finite")

    def move(self, x: float, y: float, turn: float) -> None:
        self._memory.move(complex(x, y), np.exp(1j * turn))

    def forget(self, bounds: tuple[float, float, float, float]) -> None:
        self._memory.forget(bounds)

    def _remember(self, stretch: Stretch, length: int, over: bool) -> None:
        if length > max(stretch.remembered, STRIDE):
            stretch.passer = stretch.passer or self._memory.new_passer()
            stretch.end = self._memory.add(stretch.passer, stretch.end, stretch.take_leg(length))
        if over:
            self._memory.link(stretch.passer, stretch.end, NONE)

    def _forecast_to_score(self, stretch: Stretch, length: int) -> None:
        trail = stretch.between(length - TRAIL_LENGTH, length)
        ensemble = self._memory.recall(trail, SCORED_STEPS)
        stretch.pending.append((length, self._calibration.draft(trail, ensemble, SCORED_STEPS)))

    def _score(self, stretch: Stretch, length: int, over: bool) -> None:
        while stretch.pending and (over or stretch.pending[0][0] + SCORED_STEPS <= length):
            made, draft = stretch.pending.popleft()
            points = stretch.between(made - 1, length)
            self._calibration.score(draft, points[1:] - points[0])


def _laid_out(arrays: dict[str, NDArray[Any]]) -> dict[str, Rows]:
    """The arrays of an empty model, or those given if they are of the same form."""
    empty = {
        "samples": np.zeros(np.size(arrays.get("samples", ())), SAMPLE),
        "schedule": np.zeros(1, SCHEDULE),
        "regression": np.zeros(len(KNOTS), REGRESSION),
        "radius": np.zeros((*KINDS, len(KNOTS)), CALIBRATION),
        "tally": np.zeros(len(KNOTS), SCORE_TALLY),
    }
    if not arrays:
        return empty
    for name, blank in empty.items():
        given = arrays.get(name)
        if given is None or given.dtype != blank.dtype or given.shape != blank.shape:
            raise ValueError(f"the forecaster's {name} is missing or of the wrong form")
    return dict(arrays)
