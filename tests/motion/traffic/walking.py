"""People and views made by hand, for traffic to learn from."""

import math
from zoneinfo import ZoneInfo

import numpy as np

from trodden.drivers.simulation.scene import Walker
from trodden.motion.model import SiteModel
from trodden.motion.records import CLUSTER, SAMPLE_PERIOD
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tiles import cells_holding
from trodden.motion.traffic.hours import DAY, HOUR, When
from trodden.motion.traffic.traffic import Traffic

UTC = ZoneInfo("UTC")
NOBODY = np.zeros(0, np.int64)
NO_WALLS = np.zeros((0, 2))
MONDAY = 1_699_833_600.0  # at midnight
WORKING_WEEK = np.outer([60] * 5 + [0] * 2, np.ones(24))  # people per hour, by day and hour


def stepping(points, start=0.0, person=0):
    clusters = np.zeros(len(points), CLUSTER)
    clusters["t"] = start + SAMPLE_PERIOD * np.arange(len(points))
    clusters["id"], clusters["position"], clusters["linked"][1:] = person, points, True
    clusters["mean"][:, :2], clusters["covariance"] = points, 0.01 * np.eye(4)
    return clusters


def walking(route, starts=(0.0,), speed=1.25):
    """The clusters of one person for each start, in time order, and their ids."""
    walker = Walker.along(route, 0.0, speed)
    points = [walker.position(t) for t in np.arange(0, walker.until + 1e-6, SAMPLE_PERIOD)]
    rows = np.concatenate([stepping(points, start, n) for n, start in enumerate(starts)])
    return rows[np.argsort(rows["t"], kind="stable")], np.arange(len(starts))


def ground(*bounds):
    return cells_holding(bounds).ravel()


def surveyed(bounds=(-10.0, -10.0, 10.0, 10.0), seconds=3600.0):
    """After an hour's survey, people per hour are simply people."""
    traffic = Traffic({}, UTC)
    traffic.survey(0.0, seconds, ground(*bounds))
    return traffic


def facing_east(t, reach, scanner=0j):
    return FieldOfView(t, scanner, -math.pi / 2, math.pi / 360, np.full(361, float(reach)))


def weeks_of(rates, days, first_day=0, model=None, scanned=False, lanes=(0.5,)):
    """People walk east from x = 0 to 3, evenly at these rates, and take each lane in turn."""
    model, start = model or SiteModel(), MONDAY + first_day * DAY
    for cells in () if scanned else (np.zeros(0, complex), ground(0, 0, 3, 3)):
        model.traffic.survey(start, start + days * DAY, cells)
    for hour in range(24 * first_day, 24 * (first_day + days)):
        start, count = MONDAY + HOUR * hour, round(rates.flat[hour % rates.size])
        if scanned:
            model.traffic.watch(facing_east(start + HOUR, 5, -1 + 0.5j), HOUR, NO_WALLS)
        clusters = np.tile(stepping(np.outer(np.arange(0.25, 3, 0.5), (1, 0))), (count, 1))
        people = np.arange(count)
        clusters["id"], clusters["position"][..., 1] = people[:, None], np.resize(lanes, (count, 1))
        clusters["t"] += start + 1 + HOUR * people[:, None] / max(count, 1)
        model.traffic.learn(clusters.ravel(), people)
    return model


def at(traffic, *cells, hour=None, day=None):
    return traffic.flows(np.array(cells, complex), When(day, hour))


def passers(traffic):
    cells = traffic.cells()
    rates = traffic.flows(cells).people_per_hour.round(3)
    return dict(zip(cells[rates > 0].tolist(), rates[rates > 0].tolist(), strict=True))
