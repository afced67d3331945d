"""The paper's "5 o'clock" office: 18 × 22 m, in which 25 people leave their desks for the exit.

The scanner stands at the west wall and looks east. Everyone makes for the middle aisle, then
passes a planter on its east side (most do) or its west, and leaves by the door in the east wall.
"""

import numpy as np

from trodden.drivers.simulation.scene import Point, Post, Scene, Walker, box, polyline
from trodden.motion.records import Floats

WALKS = 25
FIRST_WALK = 3.0  # s in which the scanner sees the office empty
WALK_INTERVAL = 4.0  # s between people
SPEEDS = (1.0, 1.4)  # m/s
WANDER = 0.12  # m by which each person's corners differ

SCANNER = (0.3, 10.0, 0.0)
OUTLINE = ((18.0, 3.0), (18.0, 0.0), (0.0, 0.0), (0.0, 22.0), (18.0, 22.0), (18.0, 5.0))
LOBBY = ((18.0, 5.0), (20.0, 5.0), (20.0, 1.0), (18.0, 1.0))
DESKS = ((1.6, 19.2), (8.6, 20.4), (15.0, 19.2), (15.0, 12.0), (3.0, 1.0))  # south-west corners
DESK_SIZE = (2.4, 1.0)
PLANTER = Post((9.0, 10.0), 0.3)
BLOCKAGE = (10.6, 9.4, 12.2, 9.9)  # a trolley across the way east of the planter

TO_THE_AISLE = (
    ((2.4, 18.4), (6.0, 17.8), (8.6, 16.0)),
    ((15.6, 18.4), (12.0, 17.8), (9.4, 16.0)),
    ((9.8, 19.8), (9.8, 18.0), (9.2, 16.0)),
)
FORK = ((9.0, 14.5), (9.0, 13.2))
EAST_WAY = ((11.2, 11.2), (11.6, 8.4), (13.4, 5.2))
WEST_WAY = ((6.4, 11.2), (6.0, 8.0), (8.2, 5.2), (12.5, 4.2))
EXIT = ((15.5, 4.0), (18.0, 4.0), (19.4, 4.4))
WEST_SHARE = (2, 5, 9)  # of every ten people, these go west


def office(walks: int = WALKS, blocked_from: int | None = None, seed: int = 0) -> Scene:
    """From walk number `blocked_from`, the east way is blocked and all take the west."""
    rng = np.random.default_rng(seed)
    walls = polyline(*OUTLINE) + polyline(*LOBBY)
    for x, y in DESKS:
        walls += box(x, y, x + DESK_SIZE[0], y + DESK_SIZE[1])
    walkers = []
    for number in range(walks):
        blocked = blocked_from is not None and number >= blocked_from
        way = WEST_WAY if blocked or number % 10 in WEST_SHARE else EAST_WAY
        corners = route(number % len(TO_THE_AISLE), way)
        wandering = rounded(corners + rng.normal(0.0, WANDER, corners.shape))
        walkers.append(Walker.along(wandering, departure(number), rng.uniform(*SPEEDS)))
    if blocked_from is not None:
        # The trolley arrives once the last person to go east is past it.
        walls += box(*BLOCKAGE, since=departure(blocked_from + 2))
    return Scene(walls, [PLANTER], walkers, SCANNER, seed=seed)


def route(desk: int, way: tuple[Point, ...]) -> Floats:
    return np.array([*TO_THE_AISLE[desk], *FORK, *way, *EXIT])


def departure(number: int) -> float:
    return FIRST_WALK + number * WALK_INTERVAL


def duration(scene: Scene) -> float:
    """When the last person has left."""
    return max(walker.until for walker in scene.walkers)


def rounded(corners: Floats) -> Floats:
    """Cut every corner, three times over (Chaikin), since nobody turns on the spot."""
    for _ in range(3):
        quarter = np.diff(corners, axis=0) / 4
        cuts = np.stack([corners[:-1] + quarter, corners[1:] - quarter], axis=1).reshape(-1, 2)
        corners = np.vstack([corners[0], cuts, corners[-1]])
    return corners
