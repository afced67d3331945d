"""The traffic that `learn` makes of small bags, each beside the same scene without its trait.

A case passes if its people per hour, summed over the cells, are within a quarter of the plain
bag's, and none are away from where people walked. A case that "may refuse" passes too if nothing is
learnt.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.scorers.bags import START, new_bag
from benchmarks.scorers.product import RefusalError, stray_cells
from benchmarks.scorers.room import DURATION, Room, patrol, still, two_walkers

ANGLES, WIDE = np.radians(np.arange(-180, 180, 0.5)), np.radians(np.arange(-135, 135, 0.5))
STEP, PERIOD = np.radians(0.5), 0.1
MOUNT = (0.2, 0.0, 0.0)
CORNERS = {"front": (0.4, 0.3, np.pi / 4), "rear": (-0.4, -0.3, -3 * np.pi / 4)}


def now_and_then(t):
    """One walker crosses in the first 6 s of each 20; otherwise the room is empty."""
    s = np.asarray(t) % 20
    return np.array([np.where(s < 6, -3.3 + 1.1 * s + 2.2j, 50 + 50j)]), np.array([1.1 + 0j * s])


def one_walker(t):
    return tuple(part[:1] for part in two_walkers(t))


@dataclass
class RateCase:
    about: str
    robot: object = patrol
    people: object = two_walkers
    reach: float = 12.0
    may_refuse: bool = False
    traits: tuple = ()  # for Room


CASES = {
    "nan": RateCase("no echo is NaN, and most walls are out of reach", reach=4.0),
    "nan_parked": RateCase("the same, parked", still, reach=3.5),
    "segments": RateCase("each turn comes as twelve scans of 30°"),
    "merged": RateCase("two scanners, and their merged scan a moment late"),
    "noiseless": RateCase("a simulator with no noise, parked", still, now_and_then),
    "turned": RateCase("the scan is 180° from what tf says", people=one_walker, may_refuse=True),
    "mirrored": RateCase("front and back are swapped", people=one_walker, may_refuse=True),
}


def write(path: Path, name: str, odd: bool, room: Room) -> None:
    case, trait, earlier = CASES[name], name if odd else "", None
    if trait == "noiseless":
        room.rng = SimpleNamespace(normal=lambda mean, sigma, count: np.zeros(count))

    def look(t, angles=ANGLES, mount=MOUNT, sweep=0.0):
        times = t + sweep * np.arange(len(angles)) / len(angles)
        ranges = room.scan(times, angles, case.robot, mount, case)[0]
        return np.where(ranges < case.reach, ranges, np.nan if "nan" in trait else np.inf)

    def put(t, ranges, first=-np.pi, **names):
        bag.scan(START + t, ranges, first, STEP, case.reach, **names)

    with new_bag(path) as bag:
        for frame, mount in (CORNERS if name == "merged" else {"laser": MOUNT}).items():
            bag.transform(START - 1, "base_link", frame, mount, topic="/tf_static")
        for t in np.arange(0, DURATION, PERIOD):
            for ahead in (t + 0.1, t + 0.15):
                bag.transform(START + ahead, "map", "base_link", case.robot(ahead))
            if name == "merged":
                merged = np.full(len(ANGLES), np.inf)
                for frame, (x, y, turn) in CORNERS.items():
                    ranges = look(t, WIDE, (x, y, turn))
                    put(t, ranges, WIDE[0], frame=frame, topic=f"/{frame}/scan")
                    points = complex(x, y) + ranges * np.exp(1j * (WIDE + turn))
                    beams = np.round((np.angle(points) + np.pi) / STEP).astype(int) % len(ANGLES)
                    np.minimum.at(merged, beams, abs(points))
                if odd and earlier is not None:
                    put(t, earlier, frame="base_link")
                earlier = merged
            elif name == "segments":
                parts = 12 if odd else 1
                for n, ranges in enumerate(np.split(look(t, sweep=PERIOD), parts)):
                    put(t + n * PERIOD / parts, ranges, ANGLES[60 * n], sweep=PERIOD / parts)
            else:
                angles = {"turned": ANGLES + np.pi, "mirrored": np.pi - ANGLES}.get(trait, ANGLES)
                put(t, look(t, angles))


def add_options(parser) -> None:
    about = "; ".join(f"{name}: {case.about}" for name, case in CASES.items())
    parser.add_argument("names", nargs="*", default=list(CASES), help=about)


def score(name, product, folder, args) -> Iterator[dict]:
    def learnt(odd: bool) -> tuple[np.ndarray, np.ndarray]:
        bag = folder / f"{name}_{int(odd)}.bag"
        write(bag, name, odd, Room(args.seed))
        try:
            return product.traffic(bag)
        except RefusalError:
            return np.zeros(0, complex), np.zeros(0)

    (_, plain), (cells, odd) = learnt(False), learnt(True)
    stray = stray_cells(cells, CASES[name].people(np.arange(0, DURATION, PERIOD))[0].ravel())
    ratio = float(odd.sum() / plain.sum()) if len(plain) else np.nan
    right = 0.75 < ratio < 1.25 or (CASES[name].may_refuse and ratio < 1.25)
    yield {"name": name, "passes": bool(right and not stray), "ratio": ratio, "stray_cells": stray}
