"""Tracks from a robot that drives through real buildings at 1 m/s.

The scans and odometry are real (DATA/drives), played faster than they were recorded. The people
are drawn in, with what made a real labelled drive hard: most are in view for only a few seconds,
dark clothes lose a leg for whole scans, and some stand still.

A person counts in a scan if they are within 6 m and two beams hit them; a match is within 0.75 m.
"Found" is the share of people who counted for a second, and were reported by the end of it.
A ghost is a row within 6 m that is on nobody. The scans hold a few real passers-by, who count as
ghosts.

With --known, the product first learns the place from the same drive at its own speed, with nobody
drawn in, and then gets that model. Each visit has a localiser's errors of its own, but no furniture
has moved, so this is an easy second visit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.scorers.bags import START, write_bag
from benchmarks.scorers.clear_mot import GATE
from benchmarks.scorers.scenes import hit_circles

DRIVES = ("freiburg", "intel", "clinic")  # real people walk with the robot in aces
SPEED = 1.0  # m/s
REACH = 11.0  # m
COUNTED = 6.0  # m
STRIDE = 1.35  # m per full gait cycle


@dataclass
class DrawnPerson:
    first: int  # scan
    feet: np.ndarray  # [scan, 2], as x + yj
    radius: float
    fades_at: float  # m at which a leg gives no echo in half the scans
    walks: bool


@dataclass
class RealDrive:
    t: np.ndarray
    ranges: np.ndarray
    angles: np.ndarray
    pose: np.ndarray
    odometry: np.ndarray

    @property
    def place(self) -> np.ndarray:
        return self.pose[:, 0] + 1j * self.pose[:, 1]

    def is_free(self, scan: int, point: complex, margin: float) -> bool:
        """Whether that scan saw past a point, and nothing near it."""
        local = (point - self.place[scan]) * np.exp(-1j * self.pose[scan, 2])
        beam = np.searchsorted(self.angles, np.angle(local))
        ranges = np.minimum(self.ranges[scan], 99)
        clear = abs(ranges * np.exp(1j * self.angles) - local).min() > margin
        return bool(0 < beam < len(ranges) and abs(local) < ranges[beam] < 99 and clear)


def hurried(path: Path, seconds: float) -> RealDrive:
    stored, kept = np.load(path), [0]
    pose = stored["pose"]
    for k in range(len(pose)):
        moved = pose[k] - pose[kept[-1]]
        if np.hypot(*moved[:2]) > 0.11 or abs(np.angle(np.exp(1j * moved[2]))) > 0.09:
            kept.append(k)
    period = np.median(np.hypot(*np.diff(pose[kept, :2], axis=0).T)) / SPEED
    kept = kept[: int(seconds / period)]
    ranges = stored["centimetres"][kept] / 100
    ranges[ranges == 0] = np.inf
    angles = stored["angle_min"] + stored["angle_step"] * np.arange(ranges.shape[1])
    t = period * np.arange(len(kept))
    return RealDrive(t, ranges, angles, pose[kept], stored["odometry"][kept])


def walker(drive: RealDrive, scan: int, rng: np.random.Generator) -> tuple[int, np.ndarray] | None:
    """Along the robot's own route, mostly against it, on whichever side has room."""
    place = drive.place
    along = np.cumsum(abs(np.diff(place, prepend=place[0])))
    marks = np.arange(max(along[scan] - 2, 0), min(along[scan] + 8, along[-1]), 0.1)
    route = np.convolve(np.interp(marks, along, place), np.ones(15) / 15, "valid")
    if len(route) < 60 or abs(np.diff(route)).min() < 0.03:
        return None
    marks, forward = marks[7:-7], np.gradient(route) / abs(np.gradient(route))
    seen_at = np.minimum(np.searchsorted(along, marks - 1.5), len(along) - 1)
    for side in np.array([1.1, -1.1, 0.8, -0.8, 0.5, -0.5]) * rng.choice([-1, 1]):
        path = route + 1j * side * forward
        pairs = zip(seen_at[::5], path[::5], strict=True)
        if np.mean([drive.is_free(k, point, 0.22) for k, point in pairs]) > 0.7:
            break
    else:
        return None
    speed = rng.uniform(0.7, 1.6) if rng.random() < 0.25 else -rng.uniform(0.7, 1.6)
    mark = along[scan] + 3 + speed * (drive.t - drive.t[scan])
    present = np.flatnonzero((mark > marks[0]) & (mark < marks[-1]))
    centre, facing = (np.interp(mark[present], marks, z) for z in (path, forward))
    phase = (mark[present] / STRIDE + rng.random() + np.array([[0], [0.5]])).T % 1
    swing = np.interp(phase, [0, 0.6, 1], [1, -1, 1]) * rng.uniform(0.2, 0.38)  # stance, then swing
    return present[0], centre[:, None] + facing[:, None] * (swing + np.array([0.09j, -0.09j]))


def stander(drive: RealDrive, scan: int, rng: np.random.Generator) -> tuple[int, np.ndarray] | None:
    near = np.flatnonzero(abs(drive.t - drive.t[scan]) < 8)
    ahead = np.exp(1j * drive.pose[scan, 2])
    for _ in range(20):
        at = drive.place[scan] + ahead * complex(rng.uniform(1, 3), rng.uniform(-2.5, 2.5))
        if drive.is_free(scan, at, 0.4) and abs(drive.place[near] - at).min() > 0.65:
            stance = complex(rng.uniform(0, 0.1), rng.uniform(0.08, 0.16))
            sway = np.cumsum(rng.normal(0, 0.001, (len(near), 2)) @ [1, 1j])
            feet = at + stance * np.exp(2j * np.pi * rng.random()) * np.array([1, -1])
            return near[0], feet + sway[:, None]
    return None


def crowd(drive: RealDrive, rng: np.random.Generator) -> list[DrawnPerson]:
    people = []
    for scan in np.searchsorted(drive.t, np.arange(6, drive.t[-1] - 6, 2.5)):
        walks = rng.random() < 0.8
        if found := (walker if walks else stander)(drive, scan, rng):
            fades_at = rng.uniform(1, 5) if rng.random() < 0.6 else 20
            people.append(DrawnPerson(*found, rng.uniform(0.045, 0.085), fades_at, walks))
    return people


def draw(
    drive: RealDrive, people: list[DrawnPerson], rng: np.random.Generator
) -> list[list[tuple]]:
    """Changes the drive's ranges. Returns each scan's (person, place from the scanner, returns)."""
    truth: list[list[tuple]] = []
    for k, ranges in enumerate(drive.ranges):
        here = [(i, p) for i, p in enumerate(people) if 0 <= k - p.first < len(p.feet)]
        owner, turn = np.full(len(ranges), -1), np.exp(-1j * drive.pose[k, 2])
        solid, places = ranges.copy(), {}
        for i, person in here:
            feet = (person.feet[k - person.first] - drive.place[k]) * turn
            places[i] = feet.mean()
            for foot in feet:
                leg = np.array([[foot.real, foot.imag, person.radius * rng.uniform(0.85, 1.15)]])
                hit = hit_circles(np.zeros(2), drive.angles, leg)[0]
                on = hit < solid
                echoes = abs(foot) < person.fades_at + rng.normal(0, 4)
                heard = echoes & (rng.random(len(hit)) < 0.95)
                solid[on], owner[on] = hit[on], np.where(heard, i, -1)[on]
                ranges[on] = np.where(heard, hit + rng.normal(0, 0.012, len(hit)), np.inf)[on]
        ranges[ranges > REACH] = np.inf
        truth.append([(i, at, np.sum((owner == i) & (ranges < REACH))) for i, at in places.items()])
    return truth


def localised(pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    knots = np.arange(0, len(pose) + 20, 20)
    errors = rng.normal(0, [0.04, 0.04, 0.008], (len(knots), 3)).T
    return pose + np.column_stack([np.interp(np.arange(len(pose)), knots, e) for e in errors])


def beams_of(drive: RealDrive) -> dict:
    step = drive.angles[1] - drive.angles[0]
    return {"angle_min": drive.angles[0], "angle_step": step, "range_max": REACH}


def write_scene(bag: Path, path: Path, seconds: float, seed: int, known: bool = False) -> tuple:
    rng, drive = np.random.default_rng(seed), hurried(path, seconds)
    people = crowd(drive, rng)
    truth = draw(drive, people, rng)
    poses = (localised(drive.pose, rng), "map") if known else (drive.odometry, "odom")
    write_bag(bag, START + drive.t, {"ranges": drive.ranges, **beams_of(drive)}, *poses)
    return drive, people, truth


def write_earlier_visit(bag: Path, path: Path, drive: RealDrive, seed: int) -> None:
    stored = np.load(path)
    scans = {"ranges": stored["centimetres"] / 100, **beams_of(drive)}
    poses = localised(stored["pose"], np.random.default_rng([seed, 1]))
    write_bag(bag, START - 86400 + 0.22 * np.arange(len(poses)), scans, poses, "map")


def add_options(parser) -> None:
    parser.add_argument("names", nargs="*", default=DRIVES, help="files of DATA/drives")
    parser.add_argument("--minutes", type=float, default=6)
    parser.add_argument("--known", action="store_true", help="a second visit; name freiburg_mapped")


def score(name, product, folder, args) -> Iterator[dict]:
    path, bag, options = args.data / f"drives/{name}.npz", folder / f"{name}.bag", []
    drive, people, truth = write_scene(bag, path, 60 * args.minutes, args.seed, args.known)
    if args.known:
        write_earlier_visit(folder / "earlier.bag", path, drive, args.seed)
        options = ["--model", folder / "place.db"]
        product.run("learn", folder / "earlier.bag", *options)
    yield {"name": name, **figures_of(product.track(bag, *options), drive, people, truth)}


def figures_of(tracked, drive: RealDrive, people: list[DrawnPerson], truth: list) -> dict:
    ghosts = 0
    hits: dict[int, list[bool]] = {}
    for t, there in zip(START + drive.t, truth, strict=True):
        told = list(tracked.from_scanner(t)[1])
        for i, at, returns in sorted(there, key=lambda person: -person[2]):
            nearest = min(told, key=lambda z: abs(z - at), default=np.inf)
            if hit := abs(nearest - at) < GATE:
                told.remove(nearest)
            if returns >= 2 and abs(at) < COUNTED:
                hits.setdefault(i, []).append(hit)
        ghosts += int(sum(abs(z) < COUNTED for z in told))
    second = round(1 / drive.t[1])
    walking, standing = (
        [hit for i, own in hits.items() if people[i].walks == walks for hit in own]
        for walks in (True, False)
    )
    return {
        "tracked": len(tracked.trajectory) / len(drive.t),
        "people": len(hits),
        "walking": float(np.mean(walking)),
        "standing": float(np.mean(standing)),
        "found": float(np.mean([any(own[:second]) for own in hits.values() if len(own) >= second])),
        "ghosts": ghosts / len(drive.t),
        "moda": float(sum(walking + standing) - ghosts) / len(walking + standing),
    }


def summary(rows: list[dict]) -> dict:
    figures = "walking", "standing", "found", "ghosts", "moda"
    return {"name": "mean"} | {name: float(np.mean([r[name] for r in rows])) for name in figures}
