"""Tells a reflection by its motion, which mirrors someone else's about one fixed line."""

import numpy as np

from trodden.motion.records import Points

LEAST_WAY = 0.8  # m that the two must be seen to go together
LEAST_APART = 1.0  # m at some time; companions walk closer than this
TOLERANCE = 0.22  # m, as a root mean square; a far image often shows only one leg
ON_WALL = 3  # landmarks along the line, which show that a pane is there


def is_reflection(path: Points, original: Points, scanner: complex, walls: Points) -> bool:
    """The two paths are over the same moments. `walls` are landmarks' points and normals.

    People who meet, or walk side by side, mirror each other too. So the line must be a wall's.
    """
    gaps, middles = path - original, (path + original) / 2
    if len(path) < 3 or abs(path - path[0]).max() < LEAST_WAY or abs(gaps).max() < LEAST_APART:
        return False
    normal = gaps.sum() / max(abs(gaps.sum()), 1e-9)
    gaps, offsets = gaps / normal, (middles / normal).real
    error = np.sqrt(np.mean(gaps.imag**2) + 4 * offsets.var())
    if error > TOLERANCE or (scanner / normal).real > offsets.mean():
        return False
    points, normals = walls / normal
    on_line = (abs(points.real - offsets.mean()) < TOLERANCE) & (abs(normals.imag) < TOLERANCE)
    return bool(np.count_nonzero(on_line) >= ON_WALL)
