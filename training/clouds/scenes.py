"""Furnished halls with people in them, and a lane for a robot."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np

from training.clouds.furniture import SEAT, THINGS, any_way, chair, desk
from training.clouds.people import person
from training.clouds.solids import BOX, Solid, upright
from trodden.motion.records import Floats, Points
from trodden.motion.se2 import SE2

LANE = 1.0  # m to either side of y = 0, in which the robot weaves along x
SPEED = 1.0  # m/s


@dataclass
class Occupant:
    seed: int
    start: complex
    facing: complex
    speed: float = 0.0
    seat: float = 0.0

    def place(self, t: float) -> complex:
        return self.start + self.facing * self.speed * t

    def solids(self, t: float, owner: int) -> list[Solid]:
        walked = self.speed * t + self.seed % 97 if self.speed else None
        parts = person(self.seed, self.place(t), self.facing, walked, self.seat)
        return [(part[0], owner, *part[2:]) for part in parts]


class FurnishedHall:
    """It runs from x = 0 to `length`. With `lanes`, walkers keep to clear ones beside the robot's.

    Otherwise they are anywhere, and the scene is good only at t = 0.
    """

    def __init__(self, seed: int, length: float, *, lanes: bool) -> None:
        self._random = random = Random(seed)
        self.length, self._clear = length, LANE + 1.2 if lanes else 0.0
        self._sides = [side * (self._clear + random.uniform(1, 7)) for side in (-1, 1)]
        self.ceiling = random.choice([random.uniform(2.3, 3.2), random.uniform(2.6, 6), math.inf])
        self._taken: list[tuple[complex, float]] = []
        self.figures: list[Occupant] = []
        area = length * (self._sides[1] - self._sides[0] - 2 * self._clear)
        fixed = list(self._walls())
        for _ in range(round(area * (0.04 if lanes else random.uniform(0.03, 0.15)))):
            fixed += self._add_people(may_walk=not lanes)
        for _ in range(round(area * random.uniform(0.05, 0.3 if lanes else 0.6))):
            [(thing, radius, _)] = random.choices(THINGS, [weight for *_, weight in THINGS])
            if (at := self._free_place(radius)) is not None:
                fixed += thing(random, at, random.choice([1, 1j, -1, -1j, any_way(random)]))
        self._fixed = np.array(fixed)
        for side in (1, -1) * lanes:
            speed, x = random.uniform(0.8, 1.5), random.uniform(-length, -length + 5)
            while (x := x + random.uniform(4, 16)) < 2.5 * length:
                start = complex(x, side * (LANE + random.uniform(0.2, 0.8)))
                self.figures.append(Occupant(random.getrandbits(32), start, -side + 0j, speed))

    def solids(self, t: float) -> Floats:
        present = [(i, x) for i, x in enumerate(self.figures) if 0 < x.place(t).real < self.length]
        parts = [part for i, figure in present for part in figure.solids(t, i)]
        return np.vstack([self._fixed, np.array(parts).reshape(-1, 14)])

    def places(self, t: float) -> Points:
        return np.array([figure.place(t) for figure in self.figures], complex)

    def robot(self, t: float) -> SE2:
        """It weaves, and so turns at up to 0.9 rad/s."""
        x = 2 + SPEED * t
        return SE2(complex(x, 0.4 * math.sin(1.5 * x)), math.atan(0.6 * math.cos(1.5 * x)))

    def viewpoint(self) -> SE2 | None:
        at = self._free_place(0.35)
        return None if at is None else SE2(at, self._random.uniform(0, math.tau))

    def _walls(self) -> Iterator[Solid]:
        """In lengths, with doorways and recesses between them."""
        random, (low, high) = self._random, self._sides
        corners = [1j * low, self.length + 1j * low, self.length + 1j * high, 1j * high, 1j * low]
        for start, end in pairwise(corners):
            way, done, total = (end - start) / abs(end - start), 0.0, abs(end - start)
            while done < total:
                piece, kind = min(random.uniform(0.8, 2.5), total - done + 0.01), random.random()
                at = start + way * (done + piece / 2 - 0.3j)
                half = complex(piece / 2, 0.3 if kind < 0.8 else 0.1)
                yield upright(BOX, at, (2.05 * (kind > 0.9), 6), half, way)
                done += piece

    def _add_people(self, may_walk: bool) -> list[Solid]:
        """One, or a close group. Returns the furniture that they use."""
        random, facing = self._random, any_way(self._random)
        kind, seed = random.random(), random.getrandbits(32)
        if (at := self._free_place(0.3)) is None:
            return []
        if kind < 0.15:
            self.figures.append(Occupant(seed, at, facing, seat=SEAT))
            table = at + 0.75 * facing
            has_desk = random.random() < 0.6 and self._claim(table, 0.4)
            return (
                chair(random, at + 0.05 * facing, facing) + desk(random, table, facing) * has_desk
            )
        speed = 1.0 * (may_walk and kind > 0.55)
        self.figures.append(Occupant(seed, at, facing, speed))
        while random.random() < 0.3:
            at += cmath.rect(random.uniform(0.5, 0.8), random.uniform(0, math.tau))
            if self._claim(at, 0.2):
                self.figures.append(Occupant(random.getrandbits(32), at, any_way(random), speed))
        return []

    def _free_place(self, radius: float) -> complex | None:
        """Often against a wall."""
        random, (low, high) = self._random, self._sides
        for _ in range(10):
            y = min(max(random.uniform(low - 1, high + 1), low + radius), high - radius)
            if self._claim(at := complex(random.uniform(0, self.length), y), radius):
                return at
        return None

    def _claim(self, at: complex, radius: float) -> bool:
        low, high = self._sides
        is_free = (
            low + radius <= at.imag <= high - radius and radius < at.real < self.length - radius
        )
        is_free &= not self._clear or abs(at.imag) > self._clear + radius
        if is_free := is_free and all(abs(at - x) > radius + r for x, r in self._taken):
            self._taken.append((at, radius))
        return is_free
