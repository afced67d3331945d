"""Laser scans with known truth: real walking tracks drawn as an LMS 291 would see them."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.scorers.walks import read_tracks

NO_ECHO = 81.91
REACH = 30.0
FINE = 0.05  # s between the rows of a smoothed walk
STRIDE = 1.4  # m per full gait cycle


@dataclass
class DrawnScan:
    t: float
    pose: np.ndarray  # the scanner's x, y, heading as a localiser reports it
    ranges: np.ndarray
    people: np.ndarray  # rows of id, x, y, speed, number of returns


def smooth_walk(track: np.ndarray) -> np.ndarray:
    """Rows of t, x, y, heading, speed, distance walked."""
    t = np.arange(track[0, 0], track[-1, 0] + FINE, FINE)
    window = np.hanning(21) / np.hanning(21).sum()
    x, y = (
        np.convolve(
            np.pad(np.interp(t, track[:, 0], v), 10, "reflect", reflect_type="odd"), window, "valid"
        )
        for v in track[:, 1:].T
    )
    vx, vy = np.gradient(x, FINE), np.gradient(y, FINE)
    speed = np.hypot(vx, vy)
    latest_moving = np.maximum.accumulate(np.where(speed > 0.2, np.arange(len(t)), 0))
    heading = np.unwrap(np.arctan2(vy, vx)[latest_moving])
    return np.column_stack([t, x, y, heading, speed, np.cumsum(speed) * FINE])


def hit_circles(origin: np.ndarray, angles: np.ndarray, circles: np.ndarray) -> np.ndarray:
    """Range to each circle (x, y, radius) along each beam; inf where it misses."""
    offset = circles[:, :2] - origin[:2]
    along = offset @ [np.cos(angles), np.sin(angles)]
    inside = circles[:, 2:] ** 2 - (offset**2).sum(1, keepdims=True) + along**2
    near = along - np.sqrt(np.maximum(inside, 0))
    return np.where((inside > 0) & (near > 0.05), near, np.inf)


class DrawnCrowd:
    def __init__(self, tracks: list[np.ndarray], legs: bool, rng: np.random.Generator) -> None:
        self.walks = [smooth_walk(track) for track in tracks if np.ptp(track[:, 0]) > 1]
        self.spans = np.array([walk[[0, -1], 0] for walk in self.walks])
        self.legs, self.rng = legs, rng

    def draw(
        self, t: float, pose: np.ndarray, angles: np.ndarray, background: np.ndarray
    ) -> DrawnScan:
        ids = np.flatnonzero((self.spans[:, 0] <= t) & (t < self.spans[:, 1]))
        rows = [self._at(self.walks[i], t) for i in ids]
        _, x, y, heading, speed, walked = np.reshape(rows, (-1, 6)).T
        swing = 0.3 * np.minimum(speed / 1.2, 1) * np.sin(2 * np.pi * walked / STRIDE) * self.legs
        reach = (swing + 0.1j) * np.exp(1j * heading)
        parts = np.concatenate([x + 1j * y + reach, x + 1j * y - reach])
        radius = np.full(len(parts), 0.06 if self.legs else 0.14)
        hits = hit_circles(
            pose, pose[2] + angles, np.column_stack([parts.real, parts.imag, radius])
        )
        layers = np.vstack([hits, background])
        nearest, ranges = layers.argmin(0), layers.min(0)
        on_person = (nearest < len(parts)) & (ranges < REACH)
        dark = on_person & (self.rng.random(len(ranges)) < 0.03)
        edge = on_person & ~(np.roll(on_person, 1) & np.roll(on_person, -1))
        mixed = edge & (background - ranges < 1.5) & (self.rng.random(len(ranges)) < 0.3)
        ranges[mixed] += self.rng.random(mixed.sum()) * (background - ranges)[mixed]
        ranges += on_person * self.rng.normal(0, 0.012, len(ranges))
        ranges[dark | ((nearest < len(parts)) & ~on_person)] = NO_ECHO
        owners = nearest[on_person & ~dark & ~mixed] % max(len(ids), 1)
        returns = np.bincount(owners, minlength=len(ids))
        return DrawnScan(t, pose, ranges, np.column_stack([ids, x, y, speed, returns]))

    @staticmethod
    def _at(walk: np.ndarray, t: float) -> np.ndarray:
        row, part = divmod((t - walk[0, 0]) / FINE, 1)
        return (1 - part) * walk[int(row)] + part * walk[min(int(row) + 1, len(walk) - 1)]


def furniture(points: np.ndarray, near: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Up to 40 table legs and pillars, where nobody walks."""
    low, high = np.maximum(points.min(0), near - 15), np.minimum(points.max(0), near + 15)
    spots = rng.uniform(low - 0.6, high + 0.6, (1500, 2))
    points = points[:: max(1, len(points) // 40_000)]
    clear = [
        s for s in spots if 0.6 < np.hypot(*(points - s).T).min() < 3 and np.hypot(*(s - near)) > 2
    ]
    clear = np.reshape(clear[:40], (-1, 2))
    return np.column_stack([clear, rng.choice([0.03, 0.06, 0.15, 0.25], len(clear))])


def hall(
    tracks: Path,
    seconds: float,
    seed: int,
    *,
    stand: tuple,
    rate: float,
    beams: int,
    legs: bool,
    patrol: float = 0,
) -> Iterator[DrawnScan]:
    """A walled hall. With `patrol`, the robot circles an ellipse of that half-length."""
    rng, everyone = np.random.default_rng(seed), read_tracks(tracks)
    start = everyone[0][0, 0] + (3600 if np.ptp([t[0, 0] for t in everyone]) > 7200 else 0)
    crowd = DrawnCrowd(
        [t for t in everyone if t[-1, 0] > start and t[0, 0] < start + seconds], legs, rng
    )
    points = np.concatenate(everyone)[:, 1:]
    clutter = furniture(points, np.array(stand[:2]), rng)
    walls = np.array([points.min(0) - 1, points.max(0) + 1])
    angles, drift = np.linspace(-np.pi / 2, np.pi / 2, beams), np.zeros(3)
    for t in np.arange(0, seconds, 1 / rate):
        pose = np.array(stand, float)
        if patrol:
            lap = 2 * np.pi * t / 75
            pose[:2] += patrol * np.cos(lap), 2.2 * np.sin(lap)
            pose[2] = np.arctan2(2.2 * np.cos(lap), -patrol * np.sin(lap))
            keep = np.exp(-1 / rate / 2)
            drift = keep * drift + np.sqrt(1 - keep**2) * rng.normal(0, [0.03, 0.03, 0.007])
        rays = np.column_stack([np.cos(pose[2] + angles), np.sin(pose[2] + angles)]) + 1e-12
        wall = ((walls[:, None] - pose[:2]) / rays).max(0).min(1)
        background = np.minimum(
            wall, hit_circles(pose, pose[2] + angles, clutter).min(0, initial=np.inf)
        )
        background = np.where(background < REACH, background + rng.normal(0, 0.012, beams), NO_ECHO)
        scan = crowd.draw(start + t, pose, angles, background)
        scan.pose = pose + drift
        yield scan


def office(log: Path, seconds: float, seed: int) -> Iterator[DrawnScan]:
    """Real scans and poses of a driving robot, with walkers drawn in along its route."""
    with gzip.open(log, "rt") as lines:
        rows = np.array([line.split()[2:-2] for line in lines if line.startswith("FLASER")], float)
    ranges, poses, times = rows[:, :-7], rows[:, -7:-4], rows[:, -1]
    route = [0]
    for i in range(len(poses)):
        if np.hypot(*(poses[i, :2] - poses[route[-1], :2])) > 0.7:
            route.append(i)
    along = np.cumsum(np.hypot(*np.diff(poses[route, :2], axis=0, prepend=poses[:1, :2]).T))
    rng, tracks = np.random.default_rng(seed), []
    for when in np.arange(5, min(seconds, times[-1]), 12):
        ahead = along[np.searchsorted(times[route], when) - 1] + 3
        stretch = np.abs(along - ahead) < 10
        t = when + (along[stretch] - ahead) / rng.uniform(0.9, 1.5) * rng.choice([-1, 1])
        walk = np.column_stack([t, poses[route, :2][stretch] + rng.uniform(-0.15, 0.15, 2)])
        tracks.append(walk[np.argsort(t)])
    crowd = DrawnCrowd(tracks, legs=True, rng=rng)
    angles = np.radians(-90 + 0.5 * np.arange(ranges.shape[1]))
    for i in np.flatnonzero(times < seconds):
        yield crowd.draw(times[i], poses[i], angles, ranges[i])


def render(name: str, data: Path, seconds: float, seed: int) -> Iterator[DrawnScan]:
    room, mall = data / "tracks/thor_magni.csv", data / "tracks/atc.csv"
    side = (1.5, -4.4, np.pi / 2)
    return {
        "room": lambda: hall(room, seconds, seed, stand=side, rate=37.5, beams=361, legs=True),
        "room_rs232": lambda: hall(room, seconds, seed, stand=side, rate=4.7, beams=361, legs=True),
        "mall": lambda: hall(
            mall, seconds, seed, stand=(-12, -2, np.pi / 2), rate=37.5, beams=361, legs=False
        ),
        "patrol": lambda: hall(
            room, seconds, seed, stand=(0, 0, 0), rate=9.4, beams=181, legs=True, patrol=6
        ),
        "office": lambda: office(data / "scans/freiburg_079.log.gz", seconds, seed),
    }[name]()


def carmen_line(scan: DrawnScan) -> str:
    ranges = " ".join(f"{r:.2f}" for r in scan.ranges.tolist())
    pose = "{:.4f} {:.4f} {:.5f}".format(*scan.pose)
    return f"FLASER {len(scan.ranges)} {ranges} {pose} {pose} {scan.t:.4f} host {scan.t:.4f}\n"
