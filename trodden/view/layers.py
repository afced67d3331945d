"""Replies of the protocol, cut down to what the page draws. page/types.js describes the fields."""

from collections.abc import Iterable

import numpy as np

from trodden.client import as_array
from trodden.client.connection import Body
from trodden.view.regions import Gaussian, axes, region

DIGITS = 3
TOP_OF_SCALE = 0.95  # the quantile of traffic that gets the hottest colour
TRAFFIC_TABLES = ("people_per_hour", "heading", "one_way", "walls")


def describe_forecast(forecast: Body) -> Body:
    at_horizon = (
        Gaussian(*(each[name][-1] for name in Gaussian._fields)) for each in forecast["mixture"]
    )
    return {
        "id": forecast.get("id"),
        "known": forecast["known"],
        "path": _places(forecast["path"]),
        "routes": [
            {"probability": round(route["probability"], DIGITS), "path": _places(route["path"])}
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
    """The whole day sets the top of the scale, so that hours can be compared."""
    rates = as_array(all_day["people_per_hour"])
    rates = rates[rates > 0]
    return {
        **{name: traffic[name] for name in ("x", "y", "resolution", "time_zone")},
        **{name: traffic[name]["data"] for name in TRAFFIC_TABLES},
        "columns": traffic["people_per_hour"]["shape"][1],
        "watched": bool(as_array(traffic["watched_s"]).any()),
        "busy": float(np.quantile(rates, TOP_OF_SCALE)) if len(rates) else 0.0,
    }


def _places(path: list[Body]) -> list[tuple[float, float]]:
    return [(round(step["x"], DIGITS), round(step["y"], DIGITS)) for step in path]
