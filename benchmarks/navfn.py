"""A planner that weighs a costmap as Nav2's NavFn does. A point is x + iy, in cells."""

import math

import numba
import numpy as np

from benchmarks.mppi import BLOCKED

NEUTRAL, FACTOR = 50.0, 0.8  # a cell's price is the first, plus the second times its cost
BARRED = 5e3  # the price of a blocked cell; finite, so that a robot in one still gets a plan
UNREACHED = 1e9
STRIDE = 0.5  # cells between the points of a plan


@numba.njit(cache=True, fastmath=True)
def spread(potential, costmap):
    """Lower each inner cell to the price of the cheapest way from it, by fast sweeping."""
    rows, columns = potential.shape
    for sweep in range(8):
        for row in range(1, rows - 1) if sweep & 1 else range(rows - 2, 0, -1):
            for column in range(1, columns - 1) if sweep & 2 else range(columns - 2, 0, -1):
                cost = costmap[row, column]
                price = BARRED if cost >= BLOCKED else NEUTRAL + FACTOR * cost
                one = min(potential[row - 1, column], potential[row + 1, column])
                other = min(potential[row, column - 1], potential[row, column + 1])
                if abs(one - other) >= price:
                    found = min(one, other) + price
                else:
                    found = (one + other + math.sqrt(2 * price**2 - (one - other) ** 2)) / 2
                potential[row, column] = min(potential[row, column], found)


@numba.njit(cache=True, fastmath=True)
def descend(potential, start, goal, points):
    """The first points of the way down."""
    plan = [start]
    while len(plan) < points and abs(plan[-1] - goal) > 2:
        slope, corner = 0j, plan[-1] - (0.5 + 0.5j)
        for row in range(int(corner.imag), int(corner.imag) + 2):
            for column in range(int(corner.real), int(corner.real) + 2):
                along = potential[row, column + 1] - potential[row, column - 1]
                rise = complex(along, potential[row + 1, column] - potential[row - 1, column])
                share = (1 - abs(corner.real - column)) * (1 - abs(corner.imag - row))
                slope += share * rise / (abs(rise) + 1e-9)
        plan.append(plan[-1] - STRIDE * slope / (abs(slope) + 1e-9))
    if len(plan) < points:
        plan.append(goal)
    return np.array(plan)
