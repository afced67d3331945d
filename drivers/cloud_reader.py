"""One sensor's point clouds, from a bag or a live stream, as virtual scans with their people."""

import math

import numpy as np

from trodden.drivers.point_clouds import PointCloud
from trodden.drivers.tf.placing import Levelled
from trodden.drivers.tf.transform import Transform
from trodden.motion.clouds.floor import StatedMount
from trodden.motion.clouds.reduction import STEP, CloudReducer
from trodden.motion.detection.network import Singles
from trodden.runtime.protocol.messages import Scan

PART = (0.028, 15_000)  # s apart and points, under which clouds are only parts of a sweep
SWEEP = 0.1  # s of parts that make one cloud
HIGHEST = 3.5  # m; in a map with more height than this, the floor is not at zero
MOST_PARTS = 100


class CloudReader:
    def __init__(self, name: str) -> None:
        self._name, self._reducer = name, CloudReducer()
        self._parts: list[tuple[float, Singles, Singles]] = []
        self._latest = math.nan

    def read(
        self, t: float, cloud: PointCloud, placed: Transform | None = None
    ) -> list[tuple[Scan, Levelled]]:
        """`placed` is where tf has the sensor, over the ground or on the robot."""
        since, self._latest = t - self._latest, t
        if since == 0:
            return []
        points, delays = cloud.points()
        if not (0 < since < PART[0] and len(points) < PART[1]):
            self._parts = []
            return [self._reduce(t, points, delays, placed)]
        self._parts.append((t, points, delays if len(delays) else np.zeros(len(points), "f4")))
        start = self._parts[0][0]
        if t + 1.5 * since - start < SWEEP and len(self._parts) < MOST_PARTS:
            return []
        parts, self._parts = self._parts, []
        points = np.concatenate([part for _, part, _ in parts])
        delays = np.concatenate([own + np.float32(at - start) for at, _, own in parts])
        return [self._reduce(start, points, delays, placed)]

    def _reduce(
        self, t: float, points: Singles, delays: Singles, placed: Transform | None
    ) -> tuple[Scan, Levelled]:
        height = placed.shift[2] if placed and placed.shift[2] < HIGHEST else 0.0
        stated = placed and StatedMount(placed.inverse().rotate((0, 0, 1)), height)
        axes, first, ranges, people, delay, turned_over = self._reducer.reduce(
            t, points, delays, stated
        )
        scan = Scan(
            *(t, first, STEP, ranges.tobytes(), self._name),
            stamped_at_start=True,
            delay=delay,
            people=people.tobytes(),
            turned_over=turned_over,
        )
        return scan, Levelled(forward=tuple(axes[0]), up=tuple(axes[2]))


def warm_up() -> None:
    """Compile the kernels, on a floor with a wall and a post."""
    points = np.random.default_rng(0).uniform(-1, 3, (3, 2000, 3)).astype(np.float32)
    points[0, :, 2], points[1, :, 0], points[2, :, :2] = -1, 3, 1
    fields = dict(zip("xyz", points.reshape(-1, 3).T, strict=True))
    reader, cloud = CloudReader(""), PointCloud(0.0, "", fields | {"t": np.linspace(0, 0.1, 6000)})
    for t in (0.0, 0.1, 0.2):
        points[1, :, 0] += 0.01
        reader.read(t, cloud)
