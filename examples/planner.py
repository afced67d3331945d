"""Plan a way that meets few people, from a running service's traffic.

    python examples/planner.py X Y GOAL_X GOAL_Y [--drive]

It has no map, so it keeps to ground on which people have walked. With --drive, a make-believe
robot then follows the way, and gives room to the people whom the service is tracking.
"""

import argparse
import heapq
import math
import sys
import time

import numpy as np

from trodden.client import Client, ServiceError, as_array

SPEED = 1.0  # m/s
RADIUS = 1.0  # m between centres that makes an encounter
DETOUR = 10.0  # m that it is worth going to meet one person fewer
FEWEST_PASSERS = 3  # who show that a cell is floor
MOVES = [(dx, dy) for dx in range(-2, 3) for dy in range(-2, 3) if math.gcd(dx, dy) == 1]

CYCLE = 0.4  # s between decisions
AHEAD = 0.06 * np.arange(56)  # s; the times of each path that is tried
PERSONAL_SPACE = 0.6  # m between centres that makes a close pass
PATIENCE = 8.0  # s that it is worth losing to avoid one
LOOKAHEAD = 4.0  # m along the way, to the point that it makes for
OFF_FLOOR = 20.0  # s that a path counts as losing, if all of it is on untrodden ground
ARRIVED = 0.5  # m
# Straight on, and to each side at three speeds; each soon turns back towards that point.
VELOCITIES = np.append(0, np.outer((1, 0.6, 0.3), np.exp(1j * np.radians(range(-120, 121, 15)))))
SWERVES = (0.8, 1.8, AHEAD[-1])  # s for which a velocity is kept


class Planner:
    """Dijkstra's search over the cells of a `traffic` reply. A cell is (column, row)."""

    def __init__(self, traffic: dict) -> None:
        self.first = np.array([traffic["x"], traffic["y"]])
        names = ("people_per_hour", "watched_s", "density", "heading", "speed", "one_way")
        rate, watched, *flow = (np.nan_to_num(as_array(traffic[name])).T for name in names)
        self.floor = rate * watched / 3600 > FEWEST_PASSERS - 0.5
        self._met = {move: _met_per_metre(move, *flow) for move in MOVES}

    def plan(self, start, goal, detour: float = DETOUR) -> np.ndarray | None:
        """Rows of t, x, y from t = 0, if there is a way. With no detour it is the shortest."""
        start, goal = (tuple(np.rint(end - self.first).astype(int)) for end in (start, goal))
        before, queue = {}, [(0.0, start, start)] if self._is_floor(start, start) else []
        while queue and goal not in before:
            cost, cell, previous = heapq.heappop(queue)
            if cell in before:
                continue
            before[cell] = previous
            for move, met in self._met.items():
                onward = cell[0] + move[0], cell[1] + move[1]
                if onward not in before and self._is_floor(cell, onward):
                    price = math.hypot(*move) * (1 + detour * (met[cell] + met[onward]) / 2)
                    heapq.heappush(queue, (cost + price, onward, cell))
        if goal not in before:
            return None
        cells = [goal]
        while cells[-1] != start:
            cells.append(before[cells[-1]])
        places = self.first + cells[::-1]
        walked = np.append(0, np.cumsum(np.hypot(*np.diff(places, axis=0).T)))
        return np.column_stack([walked / SPEED, places])

    def steer(self, here: complex, way: np.ndarray, close_passes, patience=PATIENCE) -> complex:
        """The velocity that loses least time, where each close pass counts as `patience`.

        `close_passes` gives the expected number along each path of x + iy at the times AHEAD.
        """
        points, walked = way[:, 1:] @ (1, 1j), way[:, 0] * SPEED
        target = np.interp(walked[abs(points - here).argmin()] + LOOKAHEAD, walked, points)
        velocities = SPEED * VELOCITIES * np.exp(1j * np.angle(target - here))
        swerving = np.minimum(AHEAD, np.array(SWERVES)[:, None, None])
        turned = here + velocities[:, None] * swerving
        onward = np.minimum(SPEED * (AHEAD - swerving), abs(target - turned))
        paths = (turned + onward * np.exp(1j * np.angle(target - turned))).reshape(-1, len(AHEAD))
        cells = np.rint(as_xy(paths) - self.first).astype(int) + 1
        cells = cells.clip(0, np.add(self.floor.shape, 1))
        astray = ~np.pad(self.floor, 1)[cells[..., 0], cells[..., 1]]
        lateness = 2 * abs(target - paths).mean(axis=1) / SPEED
        losses = lateness + patience * close_passes(paths) + OFF_FLOOR * astray.mean(axis=1)
        return velocities[losses.argmin() % len(velocities)]

    def _is_floor(self, one, other) -> bool:
        """Whether the whole rectangle between two cells is."""
        (left, right), (bottom, top) = (sorted(pair) for pair in zip(one, other, strict=True))
        columns, rows = self.floor.shape
        inside = left >= 0 and bottom >= 0 and right < columns and top < rows
        return inside and bool(self.floor[left : right + 1, bottom : top + 1].all())


def as_xy(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def _met_per_metre(move, density, heading, speed, one_way) -> np.ndarray:
    """The robot sweeps a strip through the crowd, at its speed relative to theirs."""
    robot, walkers = SPEED * complex(*move) / math.hypot(*move), speed * np.exp(1j * heading)
    relative = ((1 + one_way) * abs(robot - walkers) + (1 - one_way) * abs(robot + walkers)) / 2
    met = np.pad(2 * RADIUS * density * relative / SPEED, 1)
    met = (met[:-2] + 2 * met[1:-1] + met[2:]) / 4  # the strip takes in half of each neighbour
    return (met[:, :-2] + 2 * met[:, 1:-1] + met[:, 2:]) / 4


def drive(trodden: Client, planner: Planner, way: np.ndarray) -> None:
    def close_passes(paths: np.ndarray) -> np.ndarray:
        times = (trodden.status()["last_scan"] or 0) + AHEAD
        return as_array(
            trodden.cost(times=times, paths=as_xy(paths), radius=PERSONAL_SPACE)["live"]
        )

    here, goal = way[[0, -1], 1:] @ (1, 1j)
    while abs(goal - here) > ARRIVED:
        here += planner.steer(here, way, close_passes) * CYCLE
        print(f"{here.real:.2f} {here.imag:.2f}", flush=True)
        time.sleep(CYCLE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ends", type=float, nargs=4, metavar="METRES", help="x y goal_x goal_y")
    parser.add_argument("--query", default="tcp://127.0.0.1:7471", metavar="ENDPOINT")
    parser.add_argument("--drive", action="store_true", help="among the people there now")
    arguments = parser.parse_args()
    start, goal = np.reshape(arguments.ends, (2, 2))
    with Client(arguments.query) as trodden:
        planner = Planner(trodden.traffic())
        for name, detour in (("shortest", 0.0), ("planned", DETOUR)):
            path = planner.plan(start, goal, detour)
            if path is None:
                sys.exit("no trodden ground joins those places")
            cost = trodden.cost(path + np.array([time.time(), 0, 0]), radius=RADIUS, live=False)
            print(f"{name}: {cost['length']:.1f} m, {cost['encounters']:.2f} encounters expected")
        if arguments.drive:
            drive(trodden, planner, path)
        else:
            print(*(f"{x:g} {y:g}" for _, x, y in path), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except ServiceError as error:
        sys.exit(str(error))
