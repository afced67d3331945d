"""Places ROS scans through tf, as they and the transforms arrive from a bag or a live stream."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from trodden.drivers.tf import tf
from trodden.drivers.tf.transform import Transform, Vector
from trodden.motion.records import Floats
from trodden.runtime.protocol.messages import Pose, Scan

MAX_WAITING = 1000  # scans, however they are stamped
MAX_TILT = math.radians(30)
AGREED_UP = math.cos(math.radians(60))  # between tf and a cloud's floor


class Levelled(NamedTuple):
    """The axes that a cloud's or a detector's scan is given in, in its sensor's own frame."""

    forward: Vector = (1.0, 0.0, 0.0)
    up: Vector = (0.0, 0.0, 1.0)
    heights: Floats | None = None  # of a detector's people, along that


class _Waiting(NamedTuple):
    scan: Scan
    frame: str
    levelled: Levelled | None


class Placer:
    """Gives each scan the pose of `origin` in `frame`, and its scanner's mount on `origin`.

    A scan waits for the transforms that follow it, until later scans are `patience` seconds on.
    It waits `reorder` seconds in any case, for earlier scans from slower scanners. No clock is
    read. A scan from a scanner that tf does not yet connect to `origin` is dropped.
    """

    def __init__(
        self, tree: tf.Tree, frame: str, origin: str, patience: float, reorder: float = 0.0
    ) -> None:
        self.frame, self.origin = frame, origin
        self.tilted = 0  # scans that had no valid pose only because their scanner was not level
        self._tree, self._patience, self._reorder = tree, patience, reorder
        self._waiting: deque[_Waiting] = deque()

    def add_transform(
        self, sample: tf.StampedTransform, static: bool = False
    ) -> list[tuple[Pose, Scan]]:
        edge = self._tree.edges.get((sample.parent, sample.child))
        new_clock = edge and edge.moves and not edge.static and edge.steps_back(sample.t)
        placed = self.flush() if new_clock or self._reshapes_chain(sample, static) else []
        self._tree.add(sample, static)
        return placed + list(self._release())

    def attitude(self, frame: str, t: float) -> Transform | None:
        """Where a sensor is over the ground, or else on its robot, as far as tf has yet said."""
        chain = self._tree.chain(self._tree.lineage(frame)[-1], frame)
        return (chain.at(t) or chain.first()) if chain else None

    def add_scan(
        self, scan: Scan, frame: str, levelled: Levelled | None = None
    ) -> list[tuple[Pose, Scan]]:
        index = len(self._waiting)
        for other, *_ in reversed(self._waiting):
            if other.scanner == scan.scanner or not 0 < other.t - scan.t < self._reorder:
                break
            index -= 1
        self._waiting.insert(index, _Waiting(scan, frame, levelled))
        return list(self._release())

    def flush(self) -> list[tuple[Pose, Scan]]:
        """Place whatever is waiting, with the transforms that there are."""
        waiting, self._waiting = self._waiting, deque()
        return [placed for entry in waiting if (placed := self._place(*entry))]

    def _reshapes_chain(self, sample: tf.StampedTransform, static: bool) -> bool:
        """Whether `sample` replaces an edge by which the scans that are waiting can be placed."""
        chain = self._tree.would_replace(sample, static) and self._tree.chain(
            self.frame, self.origin
        )
        return bool(chain and any(x.child == sample.child and x.samples for x in chain.edges))

    def _release(self) -> Iterator[tuple[Pose, Scan]]:
        while self._waiting and self._is_due(self._waiting[0].scan.t):
            if placed := self._place(*self._waiting.popleft()):
                yield placed

    def _is_due(self, t: float) -> bool:
        # The nearer of the two newest scans tells the time, since either stamp may be wild.
        waited = min(abs(x.scan.t - t) for x in islice(reversed(self._waiting), 2))
        if waited > self._patience or len(self._waiting) > MAX_WAITING:
            return True
        chain = self._tree.chain(self.frame, self.origin)
        return waited >= self._reorder and chain is not None and chain.has_reached(t)

    def _place(self, scan: Scan, frame: str, levelled: Levelled | None) -> tuple[Pose, Scan] | None:
        to_scanner = self._tree.chain(self.origin, frame)
        on_origin = to_scanner and (to_scanner.at(scan.t) or to_scanner.first())
        if not on_origin:
            return None
        chain = self._tree.chain(self.frame, self.origin)
        pose = Pose(scan.t, 0.0, 0.0, 0.0, valid=False)
        if chain and (origin := chain.at(scan.t)):
            if levelled or abs(origin.then(on_origin).upright) > math.cos(MAX_TILT):
                pose = Pose(scan.t, *origin.on_floor, fixed=not chain.moving)
            else:
                self.tilted += 1
        # Which way up things are must be known for the scans with no pose, too.
        attitude = (chain and chain.first()) or Transform()
        scanner = attitude.then(on_origin)
        if levelled:
            on_robot = Transform.level(*attitude.on_floor).inverse().then(scanner)
            return pose, _turned(scan, on_robot, levelled, tf.is_ground(frame))
        if scanner.upright < 0:
            scan = replace(scan, angle_min=-scan.angle_min, angle_step=-scan.angle_step)
        if frame != self.origin:
            mount = Transform.level(*attitude.on_floor).inverse().then(scanner).on_floor
            scan = replace(scan, mount=mount)
        return pose, scan


def _turned(scan: Scan, sensor: Transform, levelled: Levelled, is_in_map: bool) -> Scan:
    """With its mount, and a detector's people on the floor. `sensor` is in a level frame.

    Where tf has the sensor another way up, it gives only the place and the heading.
    """
    forward, up = sensor.rotate(levelled.forward), sensor.rotate(levelled.up)
    is_detector = levelled.heights is not None and sensor.turn != Transform().turn
    if not (up[2] > AGREED_UP or is_detector or is_in_map):
        return replace(scan, mount=sensor.on_floor)
    x, y, heading = *sensor.shift[:2], math.atan2(forward[1], forward[0])
    if levelled.heights is None or not scan.people:
        return replace(scan, mount=(0.0, 0.0, 0.0) if is_in_map else (x, y, heading))
    rows = np.frombuffer(scan.people, "<f4").reshape(-1, 4).copy()
    axes = np.array([forward, np.cross(up, forward), up]) @ [1, 1j, 0]
    places = np.column_stack([rows[:, :2], levelled.heights]) @ axes
    if is_in_map:  # the detector itself is somewhere on the robot
        places, x, y, heading = places + complex(x, y), 0.0, 0.0, 0.0
    places *= np.exp(-1j * heading)
    rows[:, 0], rows[:, 1] = places.real, places.imag
    return replace(scan, mount=(x, y, heading), people=rows.tobytes())
