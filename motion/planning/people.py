"""What the people who are tracked now mean for a planner."""

import math
from collections.abc import Callable

import numpy as np

from trodden.motion.forecast.forecaster import Prediction
from trodden.motion.forecast.live_people import LivePeople
from trodden.motion.forecast.mixture import Mixture
from trodden.motion.model import SiteModel
from trodden.motion.planning.encounters import LIVE_HORIZON
from trodden.motion.points import as_points
from trodden.motion.records import SAMPLE_PERIOD, Floats
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tiles import Bounds, bounds_of

FASTEST_PERSON = 2.5  # m/s
REACH_AT_ONCE = 2.0  # m; allows for the uncertainty in a forecast
OLDEST_VIEW = 2.5  # s
SOONEST = 0.01  # s; how far ahead a time that has passed is forecast
NOWHERE = (0.0, 0.0, 0.0, 0.0)  # bounds that give a grid of one cell


def in_reach(
    people: LivePeople, times: Floats, distance: Callable[[complex], Floats | float]
) -> list[Floats]:
    """The histories of those who could cover the `distance` from their place by one of `times`."""
    near, reaches = [], REACH_AT_ONCE + FASTEST_PERSON * times
    for history in map(people.history, people.ids):
        t, x, y = history[-1].tolist()
        if (reaches - distance(complex(x, y))).max() > FASTEST_PERSON * t:
            near.append(history)
    return near


def distance_to(bounds: Bounds | None, place: complex) -> float:
    if bounds is None:
        return 0.0
    x, y = np.clip((place.real, place.imag), bounds[:2], bounds[2:])
    return abs(place - complex(x, y))


def forecast_at(model: SiteModel, history: Floats, times: Floats) -> Prediction:
    """For times on the history's own clock."""
    return model.forecast(history, _ahead_of(history, times))


def mixture_at(model: SiteModel, history: Floats, times: Floats) -> Mixture:
    return model.mixture(history, _ahead_of(history, times))


def _ahead_of(history: Floats, times: Floats) -> Floats:
    return np.asarray(np.maximum(times - history[-1, 0], SOONEST))


def times_ahead(times: Floats, now: float) -> Floats:
    """The times of a path for which people are forecast, if any."""
    first, last = max(times[0], now), min(times[-1], now + LIVE_HORIZON)
    return np.linspace(
        first, last, math.ceil((last - first) / SAMPLE_PERIOD) + 1 if first < last else 0
    )


def current_view(model: SiteModel, now: float | None) -> FieldOfView | None:
    view = model.traffic.view
    return view if view and now is not None and abs(now - view.t) < OLDEST_VIEW else None


def live_bounds(forecasts: list[Prediction], view: FieldOfView | None) -> Bounds:
    """Around all that is in view, and everywhere that people are likely to be."""
    parts = [bounds_of(as_points(each.positions), each.r90.max()) for each in forecasts]
    parts += [view.bounds] if view else []
    return bounds_of(as_points(np.reshape(parts or [NOWHERE], (-1, 2))))
