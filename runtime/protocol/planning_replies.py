"""The replies to a planner's queries: traffic, its week, the place, occupancy and a path's cost."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.place import CELL, FREE, FULL
from trodden.motion.forecast.live_people import LivePeople
from trodden.motion.model import SiteModel
from trodden.motion.planning import occupancy as occupancies
from trodden.motion.planning.encounters import meetings, resampled
from trodden.motion.planning.occupancy import Grid
from trodden.motion.planning.people import (
    NOWHERE,
    current_view,
    distance_to,
    forecast_at,
    in_reach,
    live_bounds,
    mixture_at,
    times_ahead,
)
from trodden.motion.planning.usual_cost import legs_of, measure, usual_cost
from trodden.motion.records import Floats, Points
from trodden.motion.tiles import CENTRE, Bounds, bounds_of
from trodden.motion.traffic.flows import FIGURES
from trodden.motion.traffic.hours import When
from trodden.motion.traffic.week import week_of
from trodden.runtime.protocol.forecast_replies import Reply
from trodden.runtime.protocol.queries import (
    Cost,
    Occupancy,
    PlaceQuery,
    QueryError,
    TrafficQuery,
    WeekQuery,
    forecast_times,
)

MAX_TRAFFIC_CELLS = 40_000
MAX_WALLS = 100_000  # points in a reply
MAX_PLACE_SIDE = 1_000  # cells
MAX_OCCUPANCY_VALUES = 1_000_000  # cells times steps
MAX_PATH_LENGTH = 1_000.0  # m
MAX_PATH_DURATION = 3_600.0  # s
MAX_LEGS = 100_000  # in all the paths of a query
MAX_PEOPLE_IN_REACH = 500


def traffic(query: TrafficQuery, model: SiteModel) -> Reply:
    grid = Grid.over(query.bounds or _watched_bounds(model), 1.0)
    if math.prod(grid.shape) > MAX_TRAFFIC_CELLS:
        raise _too_large(grid, f"it may have at most {MAX_TRAFFIC_CELLS}; give smaller `bounds`")
    flows = model.traffic.flows(grid.cells.ravel(), When(query.day, query.hour))
    figures = {name: packed(getattr(flows, name).reshape(grid.shape), "<f4") for name in FIGURES}
    walls = model.traffic.walls()
    cells = np.floor(walls) - (grid.corner.real, grid.corner.imag)
    inside = ((cells >= 0) & (cells < grid.shape[::-1])).all(axis=1)
    about = {"time_zone": model.time_zone, "walls": packed(walls[inside][:MAX_WALLS], "<f8")}
    return _describe(grid) | figures | about


def week(query: WeekQuery, model: SiteModel) -> Reply:
    cells = model.traffic.cells(query.bounds)
    if len(cells) > MAX_TRAFFIC_CELLS:
        limit = f"at most {MAX_TRAFFIC_CELLS} may be; give smaller `bounds`"
        raise QueryError("too_large", f"{len(cells)} cells there were watched, and {limit}")
    figures = week_of(model.traffic, cells)._asdict()
    return {"time_zone": model.time_zone} | {n: packed(each, "<f4") for n, each in figures.items()}


def place(query: PlaceQuery, model: SiteModel) -> Reply:
    grid = Grid.over(query.bounds, CELL)
    rows, columns = grid.shape
    if max(rows, columns) > MAX_PLACE_SIDE:
        raise _too_large(grid, f"a side may have at most {MAX_PLACE_SIDE}; give smaller `bounds`")
    middle, reach = grid.corner + complex(columns, rows) / 2, max(rows, columns) / 2 + 1
    with model.lock:
        corner, counts = model.traffic.wall_grid.occupancy.around(CELL * middle, CELL * reach)
    row, column = round((grid.corner - corner).imag), round((grid.corner - corner).real)
    counts = counts[:, row : row + rows, column : column + columns]
    return _describe(grid) | {
        "free": packed(counts[FREE], "u1"),
        "full": packed(counts[FULL], "u1"),
    }


def occupancy(query: Occupancy, model: SiteModel, people: LivePeople) -> Reply:
    assert people.t is not None
    view = current_view(model, people.t)
    times = people.t + forecast_times(query.horizon, query.step)
    near = _limited(in_reach(people, times, lambda at: distance_to(query.bounds, at)))
    if query.bounds:
        bounds, mixtures = query.bounds, (mixture_at(model, history, times) for history in near)
    else:
        forecasts = [forecast_at(model, history, times) for history in near]
        bounds, mixtures = live_bounds(forecasts, view), (each.mixture for each in forecasts)
    grid = Grid.over(bounds, query.resolution)
    remedy = "give smaller `bounds`, or a larger `resolution` or `step`"
    if math.prod(grid.shape) * len(times) > MAX_OCCUPANCY_VALUES:
        raise _too_large(grid, f"cells times steps may be at most {MAX_OCCUPANCY_VALUES}; {remedy}")
    unseen = view.depth(grid.centres) <= 0 if view else np.ones(grid.shape)
    return _describe(grid) | {
        "times": times.tolist(),
        "probability": packed(occupancies.occupancy(mixtures, grid, len(times)), "<f4"),
        "unseen": packed(unseen, "u1"),
    }


def cost(query: Cost, model: SiteModel, people: LivePeople) -> Reply:
    return {
        name: None
        if values is None
        else values[0].tolist()
        if query.path
        else packed(values, "<f4")
        for name, values in cost_figures(query, model, people).items()
    }


def cost_figures(query: Cost, model: SiteModel, people: LivePeople) -> dict[str, Floats | None]:
    """Each has a row for each path."""
    times, paths = query.timed_paths()
    lengths, progress = measure(times, paths)
    if lengths.max() > MAX_PATH_LENGTH or np.ptp(times) > MAX_PATH_DURATION:
        limits = f"{MAX_PATH_LENGTH:g} m and {MAX_PATH_DURATION:g} s"
        raise QueryError("too_large", f"a path may span at most {limits}")
    if progress[:, -1].sum() > MAX_LEGS:
        limits = f"{MAX_LEGS} legs of 0.5 m or 2 s"
        raise QueryError("too_large", f"the paths may have at most {limits}; send fewer at once")
    view = current_view(model, people.t) if query.live else None
    legs = legs_of(times, paths, progress)
    usual = usual_cost(model.traffic, legs, query.radius, query.hour, view, query.day)
    live = _live_encounters(times, paths, query.radius, model, people) if query.live else None
    so_far = usual.unseen if live is None else usual.unseen + live
    figures = {
        "encounters": so_far[:, -1],
        "live": None if live is None else live[:, -1],
        "usual": usual.usual,
        "against_flow": usual.against_flow,
        "unknown": usual.unknown,
        "length": lengths,
    }
    if query.per_step:
        figures["per_step"] = steps = np.empty_like(so_far)
        np.subtract(so_far.ravel()[1:], so_far.ravel()[:-1], out=steps.ravel()[1:])
        steps[:, 0] = so_far[:, 0]
    return figures


def _live_encounters(
    times: Floats, paths: Points, radius: float, model: SiteModel, people: LivePeople
) -> Floats:
    """Those so far, as (path, time)."""
    now = people.t
    assert now is not None
    if times[-1] <= now:
        raise QueryError(
            "bad_request",
            f"the path is over by the last scan, at {now:.1f}; give its times in Unix seconds, "
            "or set `live` to false",
        )
    soon = times_ahead(times, now)
    if not len(soon):
        return np.zeros(paths.shape)
    robots = resampled(paths, times, soon)
    middles = robots.mean(axis=0)
    spans = abs(robots - middles).max(axis=0) + radius
    near = _limited(in_reach(people, soon, lambda at: abs(middles - at) - spans))
    met = meetings((mixture_at(model, history, soon) for history in near), robots, radius)
    so_far: Floats = resampled(met, soon, times)
    so_far[:, times < soon[0]] = 0
    return so_far


def _limited(near: list[Floats]) -> list[Floats]:
    if len(near) > MAX_PEOPLE_IN_REACH:
        raise QueryError(
            "too_large",
            f"{len(near)} people are within reach, and at most {MAX_PEOPLE_IN_REACH} may be; "
            "ask about less ground or a shorter time",
        )
    return near


def _watched_bounds(model: SiteModel) -> Bounds:
    cells = model.traffic.cells()
    return bounds_of(cells + CENTRE) if len(cells) else NOWHERE


def _describe(grid: Grid) -> Reply:
    first = (grid.corner + CENTRE) * grid.resolution
    return {"x": first.real, "y": first.imag, "resolution": grid.resolution}


def packed(values: NDArray[Any], dtype: str) -> Reply:
    values = values.astype(dtype)
    return {"dtype": values.dtype.name, "shape": list(values.shape), "data": values.tobytes()}


def _too_large(grid: Grid, limit: str) -> QueryError:
    (rows, columns), corner = grid.shape, grid.corner * grid.resolution
    size = f"{columns} by {rows} cells from ({corner.real:.1f}, {corner.imag:.1f})"
    return QueryError("too_large", f"the grid would be {size}: {limit}")
