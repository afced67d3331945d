"""People of every build, who walk, stand or sit."""

import cmath
import math
from random import Random

from training.clouds.solids import BALL, BOX, CYLINDER, Solid, strut, upright


def person(
    seed: int, at: complex, facing: complex, walked: float | None = None, seat: float = 0.0
) -> list[Solid]:
    """`seed` gives the build. They have `walked` so far, or stand, or sit at a `seat`'s height."""
    random = Random(seed)
    vary, chance = random.uniform, random.random
    height = vary(1.5, 1.95) if chance() < 0.96 else vary(1.15, 1.5)
    size, girth = height / 1.75, vary(0.85, 1.3) * height / 1.75
    hip = seat + 0.1 if seat else 0.9 * size
    shoulder, is_plain = hip + 0.55 * size, chance() < 0.15  # as simulators draw people
    lean = facing * (vary(-0.12, 0.25) if seat or chance() < 0.1 else vary(-0.03, 0.06))
    trunk = complex(vary(0.1, 0.15), vary(0.17, 0.21)) * girth
    if is_plain:
        lean, trunk = 0j, trunk if chance() < 0.6 else complex(1, 1) * vary(0.15, 0.24)
    head, crown = complex(vary(0.09, 0.125), vary(0.08, 0.115)), shoulder + 0.3 * size
    solids = [upright(BALL, at + 1.1 * lean, (crown - vary(0.22, 0.29), crown), head, facing)]
    hem = hip - 0.1 if seat or chance() < 0.85 else vary(0.05, 0.6)
    if is_plain:
        solids.append(upright(CYLINDER, at, (hem, shoulder + vary(0, 0.06)), trunk, facing))
    else:
        solids += [
            upright(CYLINDER, at + lean / 5, (hem, hip + 0.25), trunk * vary(0.85, 1.05), facing),
            upright(BALL, at + lean * 0.6, (hip - 0.05, shoulder + 0.08), trunk * 1.1, facing),
            upright(BALL, at + lean, (shoulder - 0.25, shoulder + 0.03), trunk * 1.05, facing),
        ]
    stride, has_arms = vary(0.2, 0.38) * size, not is_plain or chance() < 0.5
    swing = vary(-0.3, 0.3) if walked is None else math.sin(math.tau * walked / 1.35)
    for side in (1, -1):
        out = facing * 1j * side
        top, foot = at + out * 0.09 * girth, at + out * vary(0.07, 0.17)
        foot += facing * (vary(0.25, 0.6) if seat else side * swing * stride)
        knee = (top + facing * 0.42, hip) if seat else ((top + foot) / 2 + facing * 0.04, hip / 2)
        solids.append(strut((top, hip), knee, (1 + 1j) * 0.085 * girth))
        solids.append(strut(knee, (foot, 0.0), (1 + 1j) * vary(0.05, 0.07) * girth))
        top = at + lean + out * (trunk.imag + 0.02)
        elbow = top + out * vary(0, 0.1) - facing * side * swing * 0.1, shoulder - 0.32 * size
        hand = elbow[0] - facing * side * swing * 0.12, elbow[1] - 0.33 * size
        if seat or chance() < 0.3:
            hand = elbow[0] + facing * cmath.rect(0.3, vary(-1.2, 1.2)), elbow[1] + vary(-0.1, 0.4)
        if has_arms:
            solids.append(strut((top, shoulder - 0.03), elbow, (1 + 1j) * 0.05 * girth))
            solids.append(strut(elbow, hand, (1 + 1j) * 0.04 * girth))
    if chance() < 0.15 and not seat:
        back = at + lean - facing * (trunk.real + 0.08)
        solids.append(upright(BALL, back, (hip, shoulder), 0.13 + 0.17j, facing))
    if chance() < 0.12:
        solids.append(upright(BOX, at + facing * 0.3j, (0.3, vary(0.6, 0.9)), 0.2 + 0.07j, facing))
    return solids
