"""A forecast as plain arrays."""

from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from trodden.api.options import Seconds, plain_number
from trodden.motion.forecast.mixture import COLUMNS
from trodden.motion.model import Method, SiteModel
from trodden.motion.records import Floats, Record, layout
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.queries import MAX_ROWS, forecast_times


class MixturePart(Record):  # type: ignore[misc]
    """One part of a mixture at one step. Its `route` is an index into the routes, or -1."""


GAUSSIAN = layout(MixturePart, [*((name, "<f8") for name in COLUMNS), ("route", "<i8")])


class Route(NamedTuple):
    probability: float
    x: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class Forecast:
    """Each array has a value for every step. They mean what they do in a `predict` reply."""

    t: Floats  # on the history's clock
    x: Floats
    y: Floats
    r90: Floats  # the radius that holds the person nine times in ten
    heading: Floats
    speed: Floats
    confidence: Floats
    left: Floats  # the chance of having left the mapped area
    routes: list[Route]  # the likeliest first
    mixture: NDArray[MixturePart]  # (step, Gaussian)
    known: bool  # false: this is only the person's own motion, carried on

    def table(self) -> dict[str, Floats]:
        """The plain arrays by name, as `pandas.DataFrame` takes them."""
        return {name: part for name, part in vars(self).items() if _is_column(part)}


def _is_column(part: object) -> bool:
    return isinstance(part, np.ndarray) and part.ndim == 1


class Outlook:
    """What is asked of each forecast."""

    def __init__(self, horizon: Seconds, step: Seconds, method: Method = "routes") -> None:
        try:
            self.times = forecast_times(plain_number(horizon), plain_number(step))
        except ValueError as error:
            raise TroddenError(f"{error}; change the horizon or the step") from None
        if method not in get_args(Method):
            raise TroddenError(f"there is no method {method!r}; use one of {get_args(Method)}")
        self.method = method

    def forecast(self, model: SiteModel, history: Floats) -> Forecast:
        made = model.forecast(history[-MAX_ROWS:], self.times, self.method)
        mixture = np.zeros(made.mixture.weights.shape, GAUSSIAN)
        for name, column in zip(COLUMNS, np.moveaxis(made.mixture.rows(), -1, 0), strict=True):
            mixture[name] = column
        mixture["route"] = made.labels
        return Forecast(
            t=history[-1, 0] + self.times,
            x=made.positions[:, 0],
            y=made.positions[:, 1],
            r90=made.r90,
            heading=made.headings,
            speed=made.speeds,
            confidence=made.confidence,
            left=made.left,
            routes=[Route(float(route.probability), *route.positions.T) for route in made.routes],
            mixture=mixture,
            known=bool(made.known),
        )
