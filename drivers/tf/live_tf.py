"""Places live scans through tf, with the code that places a bag's."""

from collections import deque
from collections.abc import Iterable, Iterator

from trodden.drivers.tf import tf
from trodden.drivers.tf.placing import Levelled, Placer
from trodden.drivers.tf.transform import UPSIDE_DOWN, Transform
from trodden.runtime.config import ScannerConfig
from trodden.runtime.protocol.messages import Pose, Problem, Scan
from trodden.runtime.protocol.ros import Transforms

BASE, LASER = "base_link", "laser"  # ROS's usual names
REWIND = 1.0  # s; scans that go back further are on a clock that was wound back
FLUSH_AFTER = 2  # ticks without a scan
UNPLACED_TICKS = 8  # with scans but no pose, before that is a problem


class LiveTf:
    """Gives each scan the robot's pose in `frame`, and its scanner's mount on the robot."""

    def __init__(self, frame: str, patience: float) -> None:
        self._tree = tf.Tree()
        self._placer = Placer(self._tree, tf.frame_name(frame), "", patience)
        self._stamps: deque[float] = deque(maxlen=4)
        self._ticks = self._last_scan = self._last_pose = self._tilted = 0
        self._has_scanner = False

    @property
    def revision(self) -> int:
        return self._tree.revision

    def add_transforms(self, transforms: Transforms) -> Iterator[Pose | Scan]:
        for t, parent, child, shift, turn in transforms.rows:
            frames = tf.frame_name(parent), tf.frame_name(child)
            sample = tf.StampedTransform(t, *frames, Transform.checked(shift, turn))
            yield from self._release(self._placer.add_transform(sample, transforms.static))

    def frame_of(self, scanner: ScannerConfig) -> str:
        """For a scanner that is not ROS's: the frame with its name, or else its `mount`."""
        if self._tree.parents(frame := scanner.name or LASER):
            return frame
        if not self._tree.parents(frame := f"{frame} on {BASE}"):
            mount = Transform.level(*scanner.mount)
            mount = mount.then(UPSIDE_DOWN) if scanner.upside_down else mount
            self._tree.add(tf.StampedTransform(0.0, BASE, frame, mount), static=True)
        return frame

    def objection(self, frame: str) -> Problem | None:
        """Why a scan taken in `frame` can have no mount, if it cannot."""
        on_robot = BASE if tf.is_ground(frame) else frame  # a detector may give people in the map
        self._placer.origin = self._placer.origin or self._base(on_robot)
        if self._placer.origin and self._tree.chain(self._placer.origin, frame):
            return None
        return self._unconnected(frame if self._placer.origin else on_robot)

    def attitude(self, frame: str, t: float) -> Transform | None:
        return self._placer.attitude(frame, t)

    def add_scan(
        self, scan: Scan, frame: str, levelled: Levelled | None = None
    ) -> Iterator[Pose | Scan]:
        if self._ticks - self._last_scan > UNPLACED_TICKS:
            self._last_pose = self._ticks
        self._last_scan = self._ticks
        self._has_scanner |= bool(scan.ranges)
        if scan.ranges or not self._has_scanner:  # a late detector must not pass for a rewind
            self._stamps.append(scan.t)
            yield from self._follow_rewind()
        yield from self._release(self._placer.add_scan(scan, frame, levelled))

    def tick(self) -> Iterator[Pose | Scan]:
        self._ticks += 1
        if self._ticks - self._last_scan > FLUSH_AFTER:
            yield from self._release(self._placer.flush())

    @property
    def problems(self) -> list[Problem]:
        if self._last_scan - self._last_pose <= UNPLACED_TICKS:
            return []
        frame, origin, t = self._placer.frame, self._placer.origin, self._stamps[-1]
        if not (chain := self._tree.chain(frame, origin)):
            return [self._unconnected(origin)]
        if self._placer.tilted > self._tilted:
            return [Problem("tilted", "tf says that the scanner is not level; correct its mount")]
        gaps = {
            edge: abs(t - edge.samples[-1][0]) if edge.samples else abs(t) for edge in chain.edges
        }
        edge = max(chain.moving or chain.edges, key=lambda edge: gaps[edge])
        message = (
            f"tf has no valid transform from `{edge.parent}` to `{edge.child}` at the scans' "
            f"stamps, and its last is {gaps[edge]:,.1f} s from them; check that its publisher "
            "runs, on the scanner's clock"
        )
        return [Problem("old_transform", message)]

    def _base(self, scanner: str) -> str:
        """The robot's own frame, which odometry or the localiser moves. Empty until tf shows it."""
        for edge in self._tree.ascent(scanner):
            if tf.is_ground(edge.parent) or edge.parent == self._placer.frame:
                return edge.child
        return scanner if self._tree.chain(self._placer.frame, scanner) else ""

    def _unconnected(self, frame: str) -> Problem:
        root = self._tree.lineage(frame)[-1]
        cause = f"tf does not connect `{frame}` to `{self._placer.frame}`"
        if not any(edge.moves for edge in self._tree.edges.values()):
            remedy = "start the localiser, and check that the bridge hears its `tf` and `tf_static`"
        elif root == frame and frame != self._placer.origin:
            remedy = "publish the scanner's mount on `tf_static`"
        else:
            remedy = f"it ends at `{root}`, so start the localiser, or correct model.frame"
        return Problem("no_transform", f"{cause}; {remedy}")

    def _follow_rewind(self) -> Iterator[Pose | Scan]:
        """Transforms from before a rewind must not place the scans after it.

        It takes two scans on each side to tell a rewind from one wild stamp.
        """
        if len(self._stamps) < 4:
            return
        first, second, third, fourth = self._stamps
        before, after = min(first, second), max(third, fourth)
        if after < before - REWIND:
            yield from self._release(self._placer.flush())
            for edge in self._tree.edges.values():
                if not edge.static and edge.has_reached((before + after) / 2):
                    edge.samples.clear()

    def _release(self, placed: Iterable[tuple[Pose, Scan]]) -> Iterator[Pose | Scan]:
        for pose, scan in placed:
            if pose.valid:
                self._last_pose, self._tilted = self._ticks, self._placer.tilted
            yield from (pose, scan)
