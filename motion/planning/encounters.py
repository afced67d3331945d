"""How many people a robot can expect to come close to along a timed path of t, x, y rows."""

import math
from typing import NamedTuple, Self

import numpy as np

from trodden.motion.forecast.forecaster import Forecast
from trodden.motion.forecast.trail import as_points
from trodden.motion.planning.occupancy import blur, share_below
from trodden.motion.records import Floats, Ints, Points
from trodden.motion.traffic.field_of_view import FieldOfView
from trodden.motion.traffic.flows import COMPASS, Flows
from trodden.motion.traffic.tallies import TALLY
from trodden.motion.traffic.tiles import floor
from trodden.motion.traffic.traffic import Traffic

LIVE_HORIZON = 20.0  # s for which tracked people are forecast
LONGEST_LEG = (0.5, 2.0)  # m and s
RIM: Points = np.exp(1j * math.tau * (np.arange(12) + 0.5) / 12)  # outward, around the robot
WAYS = np.append(COMPASS, 0)  # of walking, and standing


class Legs(NamedTuple):
    """A path in short, straight pieces."""

    t: Floats  # at the middle of each
    middle: Points
    step: Points
    seconds: Floats

    @classmethod
    def of(cls, path: Floats) -> Self:
        t, points = path[:, 0], as_points(path[:, 1:])
        legs = np.maximum(abs(np.diff(points)) / LONGEST_LEG[0], np.diff(t) / LONGEST_LEG[1])
        progress = np.append(0, np.cumsum(legs))
        cuts = np.linspace(0, progress[-1], math.ceil(progress[-1]) + 1)
        t, points = np.interp(cuts, progress, t), np.interp(cuts, progress, points)
        return cls(
            (t[1:] + t[:-1]) / 2, (points[1:] + points[:-1]) / 2, np.diff(points), np.diff(t)
        )


class UsualCost(NamedTuple):
    usual: float  # encounters
    unseen: float  # those of them with people who are not in view now
    against_flow: float  # m
    unknown: float  # m


def usual_cost(
    traffic: Traffic, legs: Legs, radius: float, hours: Ints | None, view: FieldOfView | None
) -> UsualCost:
    """Count the people who cross into the circle around the robot, or are in it at the start."""
    beneath = _flows_at(traffic, legs.middle[:, None], hours)
    rim = legs.middle[:, None] + radius * RIM
    around = _flows_at(traffic, rim, hours)
    # From here on, as (leg, point of the rim, way).
    density = np.nan_to_num(np.column_stack([around.walking, around.standing]))
    density = density.reshape(*rim.shape, len(WAYS))
    velocity = np.nan_to_num(around.speed).reshape(*rim.shape, 1) * WAYS
    closing = legs.step[:, None, None] - velocity * legs.seconds[:, None, None]
    inward = np.maximum((closing * RIM.conj()[:, None]).real, 0)
    met = density * inward * math.tau * radius / len(RIM)
    met[0] += density[0] * math.pi * radius**2 / len(RIM)
    usual = met.sum()
    if view is not None:
        soon = legs.t < view.t + LIVE_HORIZON
        now_at = rim[soon, :, None] - velocity[soon] * (legs.t[soon, None, None] - view.t)
        met[soon] *= view.depth(now_at) <= 0
    against = np.maximum(-(legs.step * np.nan_to_num(beneath.drift).conj()).real, 0)
    unknown = abs(legs.step)[np.isnan(beneath.density)]
    return UsualCost(float(usual), float(met.sum()), float(against.sum()), float(unknown.sum()))


def chance_of_meeting(forecast: Forecast, robot: Points, radius: float) -> float:
    """That one person comes within `radius` of a robot, given its place at each forecast time."""
    apart = as_points(forecast.walks) - robot  # (walk, time)
    steps = np.diff(apart, append=apart[:, -1:])
    along = -(apart * steps.conj()).real / np.maximum(abs(steps) ** 2, np.finfo(float).tiny)
    nearest, sigmas = abs(apart + np.clip(along, 0, 1) * steps), blur(forecast)
    within = share_below((radius - nearest) / sigmas) - share_below((-radius - nearest) / sigmas)
    return float(forecast.weights @ within.max(axis=1))


def _flows_at(traffic: Traffic, points: Points, hours: Ints | None) -> Flows:
    """For (leg, point), flattened. Each cell is read once for each hour."""
    cells, which = np.unique(floor(points).ravel(), return_inverse=True)
    if hours is None:
        return Flows(*(figure[which] for figure in traffic.flows(cells, discount=True)))
    hours = hours.repeat(points.shape[1])
    flows = Flows(np.zeros(points.size), np.zeros((points.size, TALLY)))
    for hour in np.unique(hours).tolist():
        for whole, part in zip(flows, traffic.flows(cells, hour, discount=True), strict=True):
            whole[hours == hour] = part[which[hours == hour]]
    return flows
