"""Replies of the protocol, cut down to what the page draws. page/types.js describes the fields."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from trodden.client import as_array
from trodden.client.connection import Body
from trodden.view.regions import Gaussian, axes, region

DIGITS = 3
FORECAST_STEPS = 16
ALL_STEPS = slice(None)
TOP_OF_SCALE = 0.95  # the quantile of traffic that gets the hottest colour
TRAFFIC_TABLES = ("people_per_hour", "heading", "one_way", "watched_s", "walls")
FREE_COLOUR, FULL_COLOUR = (42, 110, 150), (255, 236, 179)  # as in the legend, in style.css


def describe_forecasts(
    people: list[Body], at: float, horizon: float, steps: slice = ALL_STEPS
) -> Body:
    return {"at": at, "horizon": horizon, "people": [describe_forecast(p, steps) for p in people]}


def describe_forecast(forecast: Body, steps: slice = ALL_STEPS) -> Body:
    at_horizon = (
        Gaussian(*(each[name][steps][-1] for name in Gaussian._fields))
        for each in forecast["mixture"]
    )
    return {
        "id": forecast.get("id"),
        "known": forecast["known"],
        "path": _places(forecast["path"][steps]),
        "routes": [
            {
                "probability": round(route["probability"], DIGITS),
                "path": _places(route["path"][steps]),
            }
            for route in forecast["routes"]
        ],
        "region": region(at_horizon),
    }


def describe_hmm(states: Iterable[Body], transitions: Iterable[Body]) -> Body:
    """Tables of float64. A transition names its states by their rows."""
    row_of, rows = {}, []
    for row, state in enumerate(states):
        (xx, xy, *_), (_, yy, *_), *_ = state["covariance"]
        row_of[state["id"]] = row
        rows.append((*state["mean"][:3], *axes(xx, xy, yy), state["count"]))
    links = [
        (row_of[each["source"]], row_of[each["target"]], each["probability"], each["count"])
        for each in transitions
        if each["source"] in row_of and each["target"] in row_of
    ]
    return {
        "states": np.array(rows, "<f8").tobytes(),
        "transitions": np.array(links, "<f8").tobytes(),
    }


def describe_traffic(traffic: Body, all_day: Body) -> Body:
    """The whole week sets the top of the scale, so that days and hours can be compared."""
    rates = as_array(all_day["people_per_hour"])
    rates = rates[rates > 0]
    return {
        **{name: traffic[name] for name in ("x", "y", "resolution", "time_zone")},
        **{name: traffic[name]["data"] for name in TRAFFIC_TABLES},
        "columns": traffic["people_per_hour"]["shape"][1],
        "watched": bool(as_array(traffic["watched_s"]).any()),
        "busy": float(np.quantile(rates, TOP_OF_SCALE)) if len(rates) else 0.0,
    }


def describe_week(week: Body) -> Body:
    """An hour that was never watched is NaN, which JSON makes null."""
    rates = as_array(week["people_per_hour"]).astype(float).round(1)
    return {"people_per_hour": rates.ravel().tolist()}


def describe_place(place: Body) -> Body:
    """A picture whose colour runs from free to full, and is fainter where little has been seen."""
    free, full = (as_array(place[name])[::-1].astype(np.float32) for name in ("free", "full"))
    seen = free + full
    shares = (full / np.maximum(seen, 1))[..., None]
    colours = FREE_COLOUR + shares * np.subtract(FULL_COLOUR, FREE_COLOUR, dtype=np.float32)
    png = io.BytesIO()
    pixels = np.dstack([colours, 255 * seen / (seen + 1)]).astype(np.uint8)
    Image.fromarray(pixels).save(png, "PNG", compress_level=1)
    resolution = place["resolution"]
    origin = [place[axis] - resolution / 2 for axis in "xy"]
    return {
        "resolution": resolution,
        "origin": origin,
        "png": png.getvalue(),
        "known": bool(seen.any()),
    }


def _places(path: list[Body]) -> list[tuple[float, float]]:
    return [(round(step["x"], DIGITS), round(step["y"], DIGITS)) for step in path]
