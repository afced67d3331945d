"""A sampling controller with the defaults of Nav2's MPPI in Jazzy.

It is a differential drive, and sees only a costmap. The terms of its score are named after Nav2's
critics. The one for the heading at the goal is left out.
"""

import math

import numba
import numpy as np

from trodden.motion.points import squared

PATHS, STEPS, TICK = 1000, 56, 0.05
SPEEDS, TURN_RATE = (-0.35, 0.5), 1.9  # m/s and rad/s
SPREADS = np.array([0.2, 0.4], np.float32)  # of the speeds and turn rates that are tried
CHANGES = np.array([3.0, 3.5], np.float32) * np.float32(TICK)  # the most in one tick
TEMPERATURE, GAMMA = 0.3, 0.015
CELL, CELLS = 0.05, 60  # the local costmap
BLOCKED, LETHAL = 253, 254
PLAN_POINTS = 34  # a cell apart, to the distance at which the plan is pruned
COLLISION = 1e6

_NOISE = np.random.default_rng(0).standard_normal((64, 2, STEPS, PATHS), np.float32)
_NOISE *= SPREADS[:, None, None]
_compiled = numba.njit(cache=True, fastmath=True, error_model="numpy")


class SamplingController:
    def __init__(self, place: complex, heading: complex, rng: np.random.Generator) -> None:
        self.place, self._heading, self._rng = place, heading, rng
        self._twist, self._controls = np.zeros(2, np.float32), np.zeros((2, STEPS), np.float32)

    def drive(self, costmap: np.ndarray, corner: complex, plan: np.ndarray, goal: complex) -> None:
        """For one tick. It stops if every path collides."""
        plan = plan[abs(plan - self.place).argmin() :][:PLAN_POINTS] - corner
        for _ in range(2):
            noise, here = _NOISE[self._rng.integers(len(_NOISE))], self.place - corner
            tried, x, y, facings = _roll_out(
                self._controls, noise, self._twist, here, self._heading
            )
            scores = _obstacle_scores(x, y, costmap, abs(goal - self.place))
            if scores.min() < COLLISION:
                pose = here, self._heading
                scores += _plan_scores(x, y, facings, costmap, plan, pose, goal - corner)
                self._follow_the_best(tried, scores + _control_scores(tried, self._controls))
                break
            self._controls[:] = 0
        self._controls[:, :-1] = self._controls[:, 1:]
        self._twist += np.clip(self._controls[:, 0] - self._twist, -CHANGES, CHANGES)
        self.place += self._heading * float(self._twist[0]) * TICK
        self._heading *= np.exp(1j * float(self._twist[1]) * TICK)

    def _follow_the_best(self, tried: np.ndarray, scores: np.ndarray) -> None:
        # Floored, since the weights of paths that collide would be slow, subnormal numbers.
        weights = np.exp(np.maximum((scores.min() - scores) / TEMPERATURE, -40), dtype=np.float32)
        speeds, turn_rates = tried @ (weights / weights.sum())
        self._controls[:] = speeds.clip(*SPEEDS), turn_rates.clip(-TURN_RATE, TURN_RATE)


@_compiled
def _roll_out(controls, noise, twist, place, heading):
    """The controls that are tried as (control, step, path), their places, and last headings."""
    tried = np.empty((2, STEPS, PATHS), np.float32)
    for control in range(2):
        before, most = np.full(PATHS, twist[control]), CHANGES[control]
        for step in range(STEPS):
            wanted = controls[control, step]
            for path in range(PATHS):
                change = wanted + noise[control, step, path] - before[path]
                before[path] += min(max(change, -most), most)
                tried[control, step, path] = before[path]
    x, y = np.empty((STEPS, PATHS), np.float32), np.empty((STEPS, PATHS), np.float32)
    x[0], y[0] = (place + heading * twist[0] * TICK).real, (place + heading * twist[0] * TICK).imag
    facing = heading * np.exp(1j * twist[1] * TICK)
    cos, sin = np.full(PATHS, facing.real, np.float32), np.full(PATHS, facing.imag, np.float32)
    tick, one, half = np.float32(TICK), np.float32(1), np.float32(0.5)  # to stay in SIMD
    for step in range(1, STEPS):
        for path in range(PATHS):
            length, turn = tried[0, step - 1, path] * tick, tried[1, step - 1, path] * tick
            x[step, path] = x[step - 1, path] + length * cos[path]
            y[step, path] = y[step - 1, path] + length * sin[path]
            kept = one - half * turn * turn
            cos[path], sin[path] = (
                kept * cos[path] - turn * sin[path],
                kept * sin[path] + turn * cos[path],
            )
    return tried, x, y, cos + 1j * sin


@_compiled
def _cost_at(costmap, x, y):
    row, column = np.int32(y * np.float32(1 / CELL)), np.int32(x * np.float32(1 / CELL))
    return costmap[min(max(row, 0), CELLS - 1), min(max(column, 0), CELLS - 1)]


@_compiled
def _obstacle_scores(x, y, costmap, to_goal):
    """CostCritic."""
    scores, weight = np.zeros(PATHS), 3.81 / LETHAL / (STEPS // 2) if to_goal > 1.0 else 0.0
    for step in range(0, STEPS, 2):
        for path in range(PATHS):
            cost = _cost_at(costmap, x[step, path], y[step, path])
            scores[path] += COLLISION if cost >= BLOCKED else weight * cost
    return scores


@_compiled
def _control_scores(tried, controls):
    """ConstraintCritic, PreferForwardCritic, and MPPI's own price on changing its mind."""
    scores = np.zeros(PATHS)
    for step in range(STEPS):
        pulls = GAMMA * controls[:, step] / SPREADS**2
        for path in range(PATHS):
            speed, turn_rate = tried[0, step, path], tried[1, step, path]
            excess = max(speed - SPEEDS[1], 0) + max(SPEEDS[0] - speed, 0)
            scores[path] += (4.0 * excess + 5.0 * max(-speed, 0)) * TICK
            scores[path] += pulls[0] * speed + pulls[1] * turn_rate
    return scores


@_compiled
def _plan_scores(x, y, facings, costmap, plan, pose, goal):
    """GoalCritic near the goal, and else PathFollowCritic; PathAngleCritic; PathAlignCritic."""
    place, heading = pose
    scores, to_goal, ends = np.zeros(PATHS), abs(goal - place), x[-1] + 1j * y[-1]
    is_open = np.array([_cost_at(costmap, point.real, point.imag) < BLOCKED for point in plan])
    furthest, last = 0, len(plan) - 1
    for end in ends:
        while furthest < last and squared(end - plan[furthest + 1]) < squared(end - plan[furthest]):
            furthest += 1
    if to_goal < 1.4:
        scores += 5.0 * np.sqrt((x - goal.real) ** 2 + (y - goal.imag) ** 2).sum(axis=0) / STEPS
    else:
        target = min(furthest + 5, last)
        while target < last - 1 and not is_open[target]:
            target += 1
        scores += 5.0 * np.abs(ends - plan[target])
    ahead = plan[min(furthest + 4, last)]
    if to_goal > 0.5 and abs(np.angle((ahead - place) * np.conj(heading))) > 1.0:
        scores += 2.0 * np.abs(np.angle((ahead - ends) * np.conj(facings)))
    if furthest >= 20 and (~is_open[:furthest]).sum() <= 2:
        scores += 14.0 * _strayed(x[::4], y[::4], plan[:furthest], is_open)
    return scores


@_compiled
def _strayed(x, y, plan, is_open):
    """Each path's mean distance from the open points that are as far along the plan."""
    driven, gaps, counts = np.zeros((3, PATHS))
    for step in range(1, len(x)):
        for path in range(PATHS):
            here_x, here_y = x[step, path], y[step, path]
            moved = (here_x - x[step - 1, path]) ** 2 + (here_y - y[step - 1, path]) ** 2
            driven[path] += math.sqrt(moved)
            point = min(int(driven[path] / CELL + 0.5), len(plan) - 1)
            if is_open[point]:
                gap = (here_x - plan[point].real) ** 2 + (here_y - plan[point].imag) ** 2
                gaps[path] += math.sqrt(gap)
                counts[path] += 1
    return gaps / np.maximum(counts, 1)
