"""The replies to queries about the model and about live people."""

from typing import Any, TypeAlias

import numpy as np

from trodden.motion.forecast.forecaster import Prediction
from trodden.motion.forecast.live_people import LivePeople
from trodden.motion.forecast.mixture import COLUMNS
from trodden.motion.forecast.routes import NO_ROUTE
from trodden.motion.model import SiteModel
from trodden.motion.records import Floats
from trodden.runtime.protocol.queries import MatchQuery, Predict, QueryError, forecast_times

Reply: TypeAlias = dict[str, Any]

MAX_POINTS = 20_000  # people times steps in one reply


def predict(query: Predict, model: SiteModel, people: LivePeople) -> Reply:
    ahead = forecast_times(query.horizon, query.step)

    def forecast(history: Floats, now: float | None) -> Reply:
        unseen_for = 0.0 if now is None else max(now - history[-1, 0], 0.0)
        times = unseen_for + ahead
        return describe(model.forecast(history, times, query.method), history[-1, 0] + times)

    if query.track is None:
        return forecast(np.array(query.history), None)
    if query.track != "all":
        return forecast(_live_history(people, query.track), people.t)
    if len(people.ids) * len(ahead) > MAX_POINTS:
        raise QueryError("too_large", f"people times steps must be at most {MAX_POINTS}")
    return {"people": [{"id": i, **forecast(people.history(i), people.t)} for i in people.ids]}


def match(query: MatchQuery, model: SiteModel, people: LivePeople) -> Reply:
    history = np.array(query.history) if query.track is None else _live_history(people, query.track)
    found = model.match(history)
    return {
        "log_likelihood": float(found.log_likelihood),
        "states": [int(state) for state in found.states],
        "score": float(found.score),
        "known": bool(found.known),
    }


def _live_history(people: LivePeople, track: int) -> Floats:
    if track not in people.ids:
        raise QueryError("unknown_track", f"nobody with id {track} is being tracked")
    return people.history(track)


def describe(forecast: Prediction, times: Floats) -> Reply:
    columns = np.column_stack(
        [
            times,
            forecast.positions,
            forecast.headings,
            forecast.speeds,
            forecast.r90,
            forecast.confidence,
            forecast.left,
        ]
    )
    gaussians = forecast.mixture.rows().transpose(1, 2, 0).tolist()
    return {
        "known": bool(forecast.known),
        "path": [
            {
                "t": t,
                "x": x,
                "y": y,
                "heading": heading,
                "speed": speed,
                "r90": r90,
                "confidence": confidence,
                "left": left,
            }
            for t, x, y, heading, speed, r90, confidence, left in columns.tolist()
        ],
        "routes": [
            {
                "probability": float(route.probability),
                "path": [
                    {"t": t, "x": x, "y": y}
                    for t, x, y in np.column_stack([times, route.positions]).tolist()
                ],
            }
            for route in forecast.routes
        ],
        "mixture": [
            {
                "route": None if route == NO_ROUTE else route,
                **dict(zip(COLUMNS, lists, strict=True)),
            }
            for route, lists in zip(forecast.labels.tolist(), gaussians, strict=True)
        ],
    }
