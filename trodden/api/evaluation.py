"""Scores forecasts on a user's own people: the earlier are learnt, and the later are forecast."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trodden.api.learning import Learning
from trodden.api.tables import open_tracks
from trodden.drivers.track_files.columns import TableOptions
from trodden.motion.forecast.calibration.scorecard import KNOT_TIMES, REPORTED, error_ratio
from trodden.motion.forecast.mixture import COVERAGE
from trodden.motion.model import SiteModel
from trodden.motion.patterns.sampling import LONGEST_GAP, STAMP_TOLERANCE
from trodden.motion.patterns.trail import SMOOTHING, STANDING, times_of
from trodden.motion.points import as_points
from trodden.motion.records import SAMPLE_PERIOD, Floats, Points

LEARNT_SHARE = 0.7  # of the people, by when they arrive
HISTORY = 3.2  # s
EARLY = 0.25  # s by which the first history may fall short
FEWEST_ROWS = 3  # in a history
SPACING = 4.8  # s between one person's cases
HORIZONS = [round(float(KNOT_TIMES[knot]), 1) for knot in REPORTED]
ROWS = [*((horizon, True) for horizon in HORIZONS), (4.8, False)]  # and whether of those who walk
FEWEST_CASES = 10


class Case(NamedTuple):
    history: Floats  # rows of t, x, y
    future: Points  # at each SAMPLE_PERIOD, for as long as the person was seen

    @property
    def is_walking(self) -> bool:
        seconds, *move = self.history[-1] - self.history[0]
        return bool(np.hypot(*move) > STANDING * seconds)


class Score(NamedTuple):
    """An error is the mean over the steps up to the horizon. The rest is at the horizon."""

    horizon: float
    walking: bool
    cases: int
    error: float  # m
    baseline_error: float  # of constant velocity
    error_ratio: float
    within_r90: float
    within_region: float
    area: float  # m², of the 90% region
    baseline_area: float  # of the circle about constant velocity that holds nine in ten
    area_ratio: float


def split(people: Sequence[Floats], share: float) -> tuple[list[Floats], list[Floats]]:
    """Each person is rows of t, x, y."""
    arriving, count = sorted(people, key=lambda rows: rows[0, 0]), int(share * len(people))
    return arriving[:count], arriving[count:]


def model_of(people: Sequence[Floats], max_samples: int | None = None) -> SiteModel:
    t, x, y = np.concatenate(people).T
    ids = np.repeat(np.arange(len(people)), [len(rows) for rows in people])
    order = t.argsort(stable=True)
    table = {"t": t[order], "id": ids[order], "x": x[order], "y": y[order]}
    learning = Learning(SiteModel(max_samples=max_samples), is_new=True)
    list(learning.run([open_tracks(table, TableOptions(t_scale=1.0, xy_scale=1.0))]))
    return learning.model


def cases_of(people: Sequence[Floats], most: int) -> list[Case]:
    """In a shuffled order that is always the same."""
    cases = [
        case
        for rows in people
        for part in np.split(
            rows, 1 + np.flatnonzero(np.diff(rows[:, 0]) > LONGEST_GAP + STAMP_TOLERANCE)
        )
        for case in _cases_along(part)
    ]
    return [cases[i] for i in np.random.default_rng(0).permutation(len(cases))[:most]]


def _cases_along(rows: Floats) -> Iterator[Case]:
    times, points = rows[:, 0], as_points(rows[:, 1:])
    last = times.searchsorted(times[0] + HISTORY - EARLY)
    while last < len(rows):
        now = times[last]
        steps = int(min(HORIZONS[-1], times[-1] - now) / SAMPLE_PERIOD + 1e-6)
        history = rows[times.searchsorted(now - HISTORY - 1e-3) : last + 1]
        if steps and len(history) >= FEWEST_ROWS:
            yield Case(history, np.interp(now + times_of(steps), times, points))
            last = times.searchsorted(now + SPACING)
        else:
            last += 1


def scores_of(model: SiteModel, cases: Sequence[Case], done: Callable[[], None]) -> list[Score]:
    """One for each of ROWS that has enough cases. `done` is called after each case."""
    times = times_of(round(HORIZONS[-1] / SAMPLE_PERIOD))
    outcomes: dict[tuple[float, bool], list[Floats]] = {row: [] for row in ROWS}
    for case in cases:
        forecast, future = model.forecast(case.history, times), case.future
        paths = np.vstack([as_points(forecast.positions), straight_lines(case.history, times)])
        misses = abs(paths[:, : len(future)] - future)
        for (horizon, walking), outcome in outcomes.items():
            steps = round(horizon / SAMPLE_PERIOD)
            if walking == case.is_walking and steps <= len(future):
                end = slice(steps - 1, steps)
                region = forecast.mixture.at(end)
                held = (
                    misses[0, end] <= forecast.r90[end],
                    region.holds(future[end]),
                    region.areas(),
                )
                outcome.append(np.hstack([*held, misses[:, :steps].mean(axis=1), *misses[:, end]]))
        done()
    enough = {row: each for row, each in outcomes.items() if len(each) >= FEWEST_CASES}
    return [_score(*row, np.array(each)) for row, each in enough.items()]


def straight_lines(history: Floats, times: Floats) -> Points:
    """Constant velocity at each of SMOOTHING, and then staying put, as (line, time)."""
    points, ages = as_points(history[:, 1:]), history[-1, 0] - history[1:, 0]
    weights = np.exp(-ages / np.array(SMOOTHING)[:, None])
    velocities = weights @ np.diff(points) / (weights @ np.diff(history[:, 0]) + 1e-12)
    return np.asarray(points[-1] + np.append(velocities, 0)[:, None] * times)


def _score(horizon: float, walking: bool, outcomes: Floats) -> Score:
    """The baseline is whichever line suits these very cases best."""
    within_r90, within_region, area = outcomes[:, :3].mean(axis=0).tolist()
    along_the_way, at_the_end = np.hsplit(outcomes[:, 3:], 2)
    error, *line_errors = along_the_way.mean(axis=0).tolist()
    best = int(np.argmin(line_errors))
    circle = float(np.pi * np.quantile(at_the_end[:, 1 + best], COVERAGE) ** 2)
    errors = error, line_errors[best], error_ratio(error, line_errors[best])
    areas = area, circle, error_ratio(area, circle)
    return Score(horizon, walking, len(outcomes), *errors, within_r90, within_region, *areas)
