"""What a robot's path costs in encounters with the usual traffic."""

from typing import Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from trodden.api.options import plain_number
from trodden.motion.forecast.live_people import LivePeople
from trodden.motion.model import SiteModel
from trodden.motion.records import Floats
from trodden.motion.traffic.hours import Day
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.planning_replies import cost_figures, packed
from trodden.runtime.protocol.queries import MAX_PATHS, Cost, QueryError


class PathCost(NamedTuple):
    """They mean what they do in a `cost` reply. Of many paths, each is an array by path."""

    encounters: float | Floats
    usual: float | Floats
    against_flow: float | Floats
    unknown: float | Floats
    length: float | Floats
    per_step: Floats  # the encounters between each row of a path and the row before


def path_cost(
    model: SiteModel,
    given: dict[str, ArrayLike | None],
    radius: float,
    hour: int | Literal["all"] | None,
    day: Day | Literal["all"] | None,
) -> PathCost:
    """What is `given` is one `path`, or `times` and `paths`."""
    asked = {"radius": plain_number(radius), "hour": plain_number(hour), "day": day}
    try:
        for name, rows in given.items():
            asked[name] = None if rows is None else _as_field(np.asarray(rows, float))
        query = msgspec.convert(asked | {"live": False, "per_step": True}, Cost)
        figures = cost_figures(query, model, LivePeople())
    except (ValueError, TypeError, msgspec.ValidationError, QueryError) as error:
        raise TroddenError(f"{error}; see `cost` in docs/protocol.md") from None
    which = 0 if query.path else slice(None)
    return PathCost(**{name: each[which] for name, each in figures.items() if each is not None})


def _as_field(values: Floats) -> object:
    """As lists, many paths would take far longer to check than to price."""
    are_paths = values.ndim == 3 and values.size and len(values) <= MAX_PATHS
    return packed(values, "<f8") if are_paths else values.tolist()
