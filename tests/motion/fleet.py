"""Small models of one corridor, as robots would learn them."""

import numpy as np

from tests.motion.patterns.crowd import walk
from tests.motion.traffic.walking import at, ground
from trodden.motion.model import SiteModel
from trodden.motion.scans.field_of_view import FieldOfView

MORNING = 1.7e9 // 86400 * 86400 + 8 * 3600
CORRIDOR = [(0, 0.5), (30, 0.5)]


def people(route, start, count, seconds=3600.0, seed=0):
    """Clusters in time order, and their ids."""
    rng = np.random.default_rng(seed)
    starts = start + seconds * np.arange(count) / count
    walks = [
        walk(np.add(route, rng.uniform(-0.2, 0.2, 2)), rng.uniform(1, 1.4), person, t)
        for person, t in enumerate(starts)
    ]
    return np.sort(np.concatenate(walks), order="t"), np.arange(count)


def watch(model, start, seconds, scanner=15 + 0.5j, reach=18.0):
    """One view that lasts so long, all round the scanner."""
    view = FieldOfView(start + seconds, scanner, 0.0, np.pi / 45, np.full(90, reach))
    model.traffic.watch(view, seconds, np.zeros((0, 2)))


def robot(hour=0, count=20, route=CORRIDOR, seed=None, model=None, **settings):
    """It watches the whole corridor for one hour."""
    model, start = model or SiteModel(**settings), MORNING + 3600 * hour
    watch(model, start, 3600.0)
    model.learn(0, *people(route, start, count, seed=hour if seed is None else seed))
    return model


def survey(model, start, seconds, clusters=None):
    """As a track file does."""
    for cells in (np.zeros(0, complex), ground(0, 0, 30, 9)):
        model.traffic.survey(start, start + seconds, cells)
    if clusters:
        model.learn(0, *clusters)
    return model.copy()


def merged(first, *others):
    model = first.copy()
    for other in others:
        list(model.merge(other.copy()).steps)
    return model


def rate(model, cell=3):
    return at(model.traffic, cell).people_per_hour[0]
