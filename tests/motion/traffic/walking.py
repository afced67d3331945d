"""People and views made by hand, for traffic to learn from."""

import math
from zoneinfo import ZoneInfo

import numpy as np

from trodden.drivers.simulation.scene import Walker
from trodden.motion.records import CLUSTER, SAMPLE_PERIOD
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tiles import cells_holding
from trodden.motion.traffic.traffic import Traffic

UTC = ZoneInfo("UTC")
NOBODY = np.zeros(0, np.int64)
NO_WALLS = np.zeros((0, 2))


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


def at(traffic, *cells, hour=None):
    return traffic.flows(np.array(cells, complex), hour)


def passers(traffic):
    cells = traffic.cells()
    rates = traffic.flows(cells).people_per_hour.round(3)
    return dict(zip(cells[rates > 0].tolist(), rates[rates > 0].tolist(), strict=True))
