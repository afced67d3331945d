"""`track` and `learn` on small bags, each with one trait that real robots have.

A case passes if nine in ten sightings of its people are tracked, with at most one spare id and
few ghosts, and if no traffic is learnt away from where they walked. Stray cells are -1 where
a command failed; --keep keeps the bag to try it on.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.scorers.bags import START, new_bag
from benchmarks.scorers.product import RefusalError, stray_cells
from benchmarks.scorers.room import (
    DURATION,
    Room,
    abreast,
    circle,
    leader,
    patrol,
    spin,
    stander,
    still,
    two_walkers,
)

GATE = 0.6  # m
SETTLED = 2.0  # s


@dataclass
class RobotCase:
    about: str
    robot: object = patrol
    people: object = two_walkers
    poses: str = "tf"  # or "topic", "none"
    mounts: tuple = ((0.2, 0.0, 0.0),)
    field: float = 2 * np.pi
    period: float = 0.1
    traits: tuple = ()
    in_map: bool = True  # whether the tracks must be in the bag's own frame


FRONT_AND_REAR = {"mounts": ((0.3, 0.0, 0.0), (-0.3, 0.0, np.pi)), "field": np.pi}
CASES = {
    "plain": RobotCase("a driving robot, and nothing odd"),
    "abreast": RobotCase(
        "three walk in formation, at chest height", still, abreast, traits=("bodies",)
    ),
    "stander": RobotCase("someone stands from the first scan on", people=stander),
    "leader": RobotCase("the robot follows someone, in step", circle, leader),
    "no_poses": RobotCase("the bag holds only scans", poses="none", in_map=False),
    "odom_topic": RobotCase("odometry is on /odom, not in tf", poses="topic"),
    "no_mount": RobotCase(
        "tf lacks the scanner, which faces backwards",
        mounts=((0.2, 0.0, np.pi),),
        traits=("no_mount",),
        in_map=False,
    ),
    "two_parents": RobotCase("base_link has two parents", traits=("two_parents",), in_map=False),
    "other_clock": RobotCase(
        "odometry's clock is 96 days off", traits=("other_clock",), in_map=False
    ),
    "stuck_poses": RobotCase("poses freeze for a second in every eight", traits=("stuck",)),
    "zero_stamps": RobotCase("scans are not stamped", still, traits=("zero_stamps",)),
    "bad_stamps": RobotCase("one stamp in a hundred is wild", traits=("bad_stamps",)),
    "rolling": RobotCase(
        "a 5 Hz sweep on a robot that spins", spin, period=0.2, traits=("rolling",)
    ),
    "veil": RobotCase("every edge gives a return in mid-air", still, traits=("veil",)),
    "mirror": RobotCase("one wall is a mirror", still, traits=("mirror",)),
    "two_topics": RobotCase("two scanners", **FRONT_AND_REAR),
    "one_topic": RobotCase("two scanners on one topic", **FRONT_AND_REAR, traits=("one_topic",)),
}


def write_poses(bag, case: RobotCase, t: float) -> None:
    stuck = "stuck" in case.traits and t % 8 > 7
    pose = case.robot(t - t % 8 + 7 if stuck else t)
    if case.poses == "topic":
        bag.odometry(START + t, pose)
    elif case.poses == "tf":
        stamp = START + t - 96 * 86400 * ("other_clock" in case.traits)
        if "two_parents" in case.traits:
            bag.transform(START + t, "base_footprint", "base_link", (0, 0, 0))
        bag.transform(START + t, "odom", "base_link", pose, stamp=stamp)
        bag.transform(START + t, "map", "odom", (0, 0, 0))


def write(path: Path, case: RobotCase, room: Room) -> list[tuple]:
    """Returns each scan's time, its scanner's pose, and where the people that it hit are."""
    angles = np.arange(-case.field / 2, case.field / 2 - 1e-6, np.radians(0.5))
    sweep, truth = case.period * ("rolling" in case.traits), []
    scans = enumerate(np.arange(0, DURATION, case.period / len(case.mounts)))
    events = [(t, None) for t in np.arange(-0.5, DURATION + 0.5, 0.04)] + [(t, n) for n, t in scans]
    with new_bag(path) as bag:
        if case.poses != "none" and "no_mount" not in case.traits:
            for index, mount in enumerate(case.mounts):
                bag.transform(START - 1, "base_link", f"laser{index}", mount, topic="/tf_static")
        for t, number in sorted(events, key=lambda event: event[0]):
            if number is None:
                write_poses(bag, case, t)
                continue
            index = number % len(case.mounts)
            times = t + sweep * np.arange(len(angles)) / len(angles)
            ranges, pose, hit = room.scan(times, angles, case.robot, case.mounts[index], case)
            wild = "bad_stamps" in case.traits and number % 100 == 50
            stamp = 1.0 if wild else 0.0 if "zero_stamps" in case.traits else START + t
            topic = "/scan" if index == 0 or "one_topic" in case.traits else f"/scan{index}"
            names = {"frame": f"laser{index}", "topic": topic, "sweep": sweep, "stamp": stamp}
            bag.scan(START + t, ranges, angles[0], angles[1] - angles[0], 12.0, **names)
            truth += [] if wild else [(t, pose, hit)]
    return truth


def add_options(parser) -> None:
    about = "; ".join(f"{name}: {case.about}" for name, case in CASES.items())
    parser.add_argument("names", nargs="*", default=list(CASES), help=about)


def score(name, product, folder, args) -> Iterator[dict]:
    case, bag = CASES[name], folder / "scans.bag"
    truth = write(bag, case, Room(args.seed))
    row = {"name": name, "passes": False, "recall": 0.0, "ids": 0, "ghosts": 0.0, "stray_cells": -1}
    with suppress(RefusalError):
        row |= _sightings(case, truth, product.track(bag))
        walked = np.concatenate([case.people(t)[0] for t, _, _ in truth])
        row["stray_cells"] = stray_cells(product.traffic(bag)[0], walked) if case.in_map else 0
    is_tracked = row["recall"] >= 0.9 and row["ids"] <= len(case.people(0.0)[0]) + 1
    yield row | {"passes": bool(is_tracked and row["ghosts"] <= 0.03 and not row["stray_cells"])}


def _sightings(case: RobotCase, truth: list[tuple], tracked) -> dict:
    wanted = found = ghosts = 0
    for t, pose, hit in truth:
        told = tracked.at(START + t)[1]
        if not case.in_map:
            told = complex(*pose[:2]) + tracked.from_scanner(START + t)[1] * np.exp(1j * pose[2])
        gaps = abs(case.people(t)[0][:, None] - told)
        ghosts += (gaps.min(0) > GATE).sum()
        wanted += hit.sum() * (t > SETTLED)
        found += (gaps.min(1, initial=np.inf) < GATE)[hit].sum() * (t > SETTLED)
    return {
        "recall": found / wanted,
        "ids": len(set(tracked.rows["id"])),
        "ghosts": ghosts / wanted,
    }
