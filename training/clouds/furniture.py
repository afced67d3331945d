"""What stands about in buildings. Each thing is drawn at a place, turned some way."""

import cmath
import math
from collections.abc import Callable
from random import Random
from typing import TypeAlias

from training.clouds.solids import BALL, BOX, CYLINDER, Solid, strut, upright

Thing: TypeAlias = Callable[[Random, complex, complex], list[Solid]]
ROUND = 1 + 1j
SEAT = 0.46  # m


def any_way(random: Random) -> complex:
    return cmath.rect(1, random.uniform(0, math.tau))


def _legs(at: complex, turn: complex, half: complex, height: float, radius: float) -> list[Solid]:
    corners = half, -half, half.conjugate(), -half.conjugate()
    return [upright(BOX, at + x * turn, (0, height), radius * ROUND, turn) for x in corners]


def _oddments(random: Random, at: complex, half: complex, turn: complex, z: float) -> list[Solid]:
    """Screens, boxes and lamps, on a surface."""
    vary, solids = random.uniform, []
    for _ in range(random.randrange(7)):
        place = at + turn * complex(vary(-1, 1) * half.real, vary(-1, 1) * half.imag)
        size = complex(vary(0.02, 0.2), vary(0.05, 0.3))
        kind, span = random.choice([BOX, BOX, BOX, CYLINDER, BALL]), (z, z + vary(0.1, 0.6))
        solids.append(upright(kind, place, span, size, any_way(random)))
    return solids


def desk(random: Random, at: complex, turn: complex) -> list[Solid]:
    half = complex(random.uniform(0.3, 0.45), random.uniform(0.4, 1))
    top = random.uniform(0.7, 0.8) if random.random() < 0.8 else random.uniform(0.8, 1.15)
    thickness = random.choice([0.04, 0.04, 0.15, top])
    solids = [upright(BOX, at, (top - thickness, top), half, turn)]
    return solids + _legs(at, turn, 0.9 * half, top, 0.025) + _oddments(random, at, half, turn, top)


def chair(random: Random, at: complex, turn: complex) -> list[Solid]:
    vary, width, back = random.uniform, random.uniform(0.19, 0.28), at - 0.24 * turn
    kind, span = random.choice([BOX, BOX, BALL, CYLINDER]), (vary(0.4, 0.65), vary(0.8, 1.25))
    solids = [
        upright(BOX, at, (SEAT - vary(0.03, 0.12), SEAT), width * ROUND, turn),
        upright(kind, back, span, complex(vary(0.02, 0.09), width), turn),
    ]
    if random.random() < 0.15:  # a headrest
        solids.append(upright(BOX, back, (span[1], span[1] + 0.17), 0.04 + 0.14j, turn))
    for side in (1j, -1j) * (random.random() < 0.5):
        solids.append(upright(BOX, at + side * width * turn, (0.62, 0.68), 0.17 + 0.03j, turn))
    return solids + _legs(at, turn, random.choice([0.01, 0.19]) * ROUND, SEAT, 0.02)


def cabinet(random: Random, at: complex, turn: complex) -> list[Solid]:
    half, top = (
        complex(random.uniform(0.12, 0.4), random.uniform(0.17, 0.7)),
        random.uniform(0.4, 2.2),
    )
    solids = [upright(BOX, at, (0, top), half, turn)]
    return solids + _oddments(random, at, half, turn, top)[: 3 * (random.random() < 0.3)]


def shelves(random: Random, at: complex, turn: complex) -> list[Solid]:
    half, count = complex(0.2, random.uniform(0.3, 0.8)), random.randrange(2, 6)
    solids = _legs(at, turn, half, 0.42 * count, 0.02)
    for z in (0.42 * (k + 1) for k in range(count)):
        solids += [upright(BOX, at, (z - 0.03, z), half, turn)]
        solids += _oddments(random, at, half, turn, z)[:2]
    return solids


def pillar(random: Random, at: complex, turn: complex) -> list[Solid]:
    half = random.uniform(0.04, 0.4) * ROUND
    return [upright(random.choice([BOX, CYLINDER]), at, (0, random.uniform(2.3, 6)), half, turn)]


def bollard(random: Random, at: complex, turn: complex) -> list[Solid]:
    """Or a bin, or a barrel."""
    return [
        upright(
            CYLINDER, at, (0, random.uniform(0.4, 1.3)), random.uniform(0.04, 0.35) * ROUND, turn
        )
    ]


def plant(random: Random, at: complex, turn: complex) -> list[Solid]:
    vary, top, spread = random.uniform, random.uniform(0.8, 2.4), random.uniform(0.2, 0.55)
    solids = [
        upright(CYLINDER, at, (0, vary(0.25, 0.6)), vary(0.12, 0.28) * ROUND, turn),
        upright(CYLINDER, at, (0, 0.8 * top), vary(0.015, 0.06) * ROUND, turn),
    ]
    if random.random() < 0.35:  # clipped
        return [*solids, upright(BALL, at, (top * vary(0.25, 0.6), top), spread * ROUND, turn)]
    for _ in range(random.randrange(8, 25)):
        place, z = at + any_way(random) * vary(0, spread), vary(0.45, 1) * top
        leaf = complex(vary(0.05, 0.18), vary(0.02, 0.12))
        solids.append(upright(BALL, place, (z - vary(0.05, 0.3), z), leaf, any_way(random)))
    return solids


def stand(random: Random, at: complex, turn: complex) -> list[Solid]:
    """A sign, a lamp or a camera, on a pole or a tripod."""
    vary, top = random.uniform, random.uniform(0.9, 2.1)
    half, kind = complex(vary(0.02, 0.15), vary(0.05, 0.45)), random.choice([BOX, BOX, CYLINDER])
    solids = [
        upright(CYLINDER, at, (0, top), vary(0.015, 0.05) * ROUND, turn),
        upright(kind, at, (top - vary(0.1, 0.7), top), half, turn),
    ]
    for k in range(3 * (random.random() < 0.4)):
        foot = at + turn * cmath.rect(0.4, k * math.tau / 3)
        solids.append(strut((foot, 0.0), (at, 0.6 * top), 0.02 * ROUND))
    return solids


def panel(random: Random, at: complex, turn: complex) -> list[Solid]:
    """A door, a partition or a banner; or just the frame of a glass one."""
    width, top = random.uniform(0.2, 0.9), random.choice([random.uniform(1.1, 2), 2.05, 2.2])
    if random.random() < 0.7:
        return [upright(BOX, at, (0, top), complex(0.025, width), turn)]
    return _legs(at, turn, complex(0.01, width), top, random.uniform(0.02, 0.07))


def pile(random: Random, at: complex, turn: complex) -> list[Solid]:
    vary, z, solids = random.uniform, 0.0, []
    for _ in range(random.randrange(1, 5)):
        span, half = (z, z := z + vary(0.2, 0.55)), complex(vary(0.12, 0.4), vary(0.12, 0.4))
        way = turn * cmath.rect(1, vary(-0.4, 0.4))
        solids.append(upright(BOX, at + any_way(random) * vary(0, 0.12), span, half, way))
    return solids


def heap(random: Random, at: complex, turn: complex) -> list[Solid]:
    """Machines, coats and junk of no one shape."""
    vary, solids = random.uniform, []
    spread, top = complex(vary(0.05, 0.3), vary(0.05, 0.6)), vary(0.7, 2.3)
    for _ in range(random.randrange(4, 14)):
        place = at + turn * complex(vary(-1, 1) * spread.real, vary(-1, 1) * spread.imag)
        z, half = vary(0.2, top), complex(vary(0.02, 0.22), vary(0.02, 0.22))
        kind = random.choice([BOX, BOX, CYLINDER, BALL])
        solids.append(upright(kind, place, (z - vary(0.1, 0.8), z), half, any_way(random)))
    return solids


def lamp(random: Random, at: complex, turn: complex) -> list[Solid]:
    """Or a sign or a beam, that hangs overhead."""
    z, half = random.uniform(1.95, 2.6), complex(random.uniform(0.05, 0.3), random.uniform(0.1, 1))
    return [upright(BOX, at, (z, z + random.uniform(0.1, 0.6)), half, turn)]


def ramp(random: Random, at: complex, turn: complex) -> list[Solid]:
    rise = random.uniform(0.2, 0.5)
    return [strut((at - 2 * turn, -0.3), (at + 2 * turn, rise - 0.3), 0.3 + 0.8j, BOX)]


# Each with the radius that it needs, and how common it is.
THINGS: list[tuple[Thing, float, float]] = [
    (desk, 0.7, 4),
    (chair, 0.3, 5),
    (cabinet, 0.45, 3),
    (shelves, 0.5, 1.5),
    (pillar, 0.35, 2.5),
    (bollard, 0.3, 1.5),
    (plant, 0.4, 1.5),
    (stand, 0.3, 1.5),
    (panel, 0.5, 2.5),
    (pile, 0.4, 1.5),
    (heap, 0.35, 1.5),
    (lamp, 0.0, 1),
    (ramp, 2.0, 0.3),
]
