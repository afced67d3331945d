"""The tracker: scans and poses in; people, their steps and the floor in view out."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Estimate, Ints
from trodden.motion.tracking.drift import Drift
from trodden.motion.tracking.known import KnownTracks
from trodden.motion.tracking.lookout import Lookout
from trodden.motion.tracking.poses import PoseHistory, Unplaced
from trodden.motion.tracking.sweep import Optics, Place, Sweep
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import (
    Lost,
    Message,
    Pose,
    Positions,
    Problem,
    Report,
    Scan,
    Steps,
    Tick,
    Tracks,
    View,
)
from trodden.runtime.supervision.handler import Handler

STEPS_PERIOD = 0.19  # s
VIEW_PERIOD = 1.0  # s
SILENCE = 3.0  # s without a scan that can be used, after which every track ends
LATEST_SCAN = 1.0  # s behind the newest; any more and the clock has stepped back

PROBLEMS = {
    "no_scans": "no scans are reaching the tracker; check the scanner",
    "blind": "no beam of the last scan is usable; clean the scanner's window, shade it from "
    "the sun, and check tracker.body",
    "no_pose": "there is no valid pose for the scans, so nobody is tracked; check the localiser",
    "pose_stale": "the newest pose is {age:.1f} s older than the scan, so nobody is tracked; the "
    "localiser has stopped, lags, or has a slow clock: send poses steadily and synchronise clocks",
    "pose_ahead": "poses are stamped {age:.1f} s ahead of the scans, so nobody is tracked; "
    "synchronise the localiser's clock with the scanner's",
    "scanner_moving": "the scanner is moving though its pose is taken as fixed, so nobody is "
    "tracked; keep it still, or supply poses from a localiser",
    "scanner_displaced": "the scanner has been knocked or carried from where its pose says, so "
    "nothing is learnt; put it back, or correct localisation.pose and restart",
    "pose_wrong": "the poses do not move as the scans do, so nobody is tracked; check the "
    "localiser, scanner.mount, scanner.upside_down and scanner.time_offset",
}


class Tracker(Handler):
    """Ids and timebases count up from `first_id`. `own_frame` is for a recording with no poses."""

    hears = (Scan, Pose, Positions, Tick, Lost)

    def __init__(
        self,
        config: TrackerConfig,
        *,
        max_pose_age: float = 0.5,
        first_id: int = 1,
        own_frame: bool = False,
    ) -> None:
        ids = itertools.count(first_id)
        self._known, self._lookout = KnownTracks(ids), Lookout(ids, own_frame)
        self._config = config
        self._poses = PoseHistory(max_pose_age)
        self._timebase = first_id
        self._now = -math.inf  # the latest stamp of this timebase
        self._placed_at = self._stepped_at = -math.inf
        self._viewing_since: float | None = None
        self._jumps = self._people = self._unused = 0
        self._quiet_since: float | None = None  # by the ticks' clock
        self._problem: Problem | None = None

    def handle(self, message: Message) -> Iterable[Message]:
        match message:
            case Scan():
                return list(self._on_scan(message))
            case Pose(valid=False):
                self._poses.clear()
            case Pose(fixed=True):
                self._poses.fix(_place(message.x, message.y, message.heading))
            case Pose():
                self._poses.add(message.t, _place(message.x, message.y, message.heading))
            case Positions():
                return self._steps(*self._known.follow(message.rows))
            case Tick():
                return self._on_tick(message.t)
            case Lost(missed=Scan.topic):
                self._lookout.lessons.interrupt()
        return []

    @property
    def has_moved(self) -> bool:
        """Whether a scanner with no poses has left its place, so that its frame drifts."""
        return self._lookout.displaced

    def finish(self) -> list[Message]:
        """End every track, at the end of the input."""
        return self._steps(*self._known.finish()) + self._end_tracks()

    def report(self) -> Report:
        figures = {
            "people": self._people,
            "scans_unused": self._unused,
            "pose_jumps": self._poses.jumps + self._lookout.upsets,
        }
        return Report([self._problem] if self._problem else [], figures)

    def warm_up(self) -> None:
        spare, ranges = Tracker(TrackerConfig()), np.ones(2, "<f4").tobytes()
        for t in (0.0, 1.0):  # the second pose has moved, which reaches more kernels
            spare.handle(Pose(t, t, 0.0, 0.0, fixed=True))
            spare.handle(Scan(t, 0.0, 0.1, ranges))
        Drift.warm_up()

    def _on_scan(self, scan: Scan) -> Iterator[Message]:
        self._quiet_since = None
        yield from self._keep_time(scan.t)
        sweep = self._lay_out(scan)
        if sweep is not None:
            yield from self._track(sweep, scan.t, scan.scanner)
        if self._now - self._stepped_at >= STEPS_PERIOD:
            self._stepped_at = self._now
            yield from self._steps(*self._lookout.lessons.take())

    def _keep_time(self, t: float) -> Iterator[Message]:
        """Time never runs backwards within a timebase: a late scan counts as taken now."""
        if self._now > -math.inf and not -LATEST_SCAN < t - self._now < SILENCE:
            yield from self._end_tracks()
            self._timebase, self._now = self._timebase + 1, -math.inf
        elif -math.inf < self._placed_at < t - SILENCE:
            yield from self._end_tracks()
        self._now = max(float(t), self._now)

    def _lay_out(self, scan: Scan) -> Sweep | None:
        robot = self._poses.at(scan.t)
        if isinstance(robot, Unplaced):
            self._skip(robot.value, scan.t)
            return None
        if scan.ranges and scan.angle_step:
            beams = float(scan.angle_min), float(scan.angle_step), scan.distances
            optics = Optics(_place(*scan.mount), self._config.body, self._config.max_range)
            sweep = optics.sweep(self._now, robot, *beams)
            if not np.isnan(sweep.ranges).all():
                return sweep
        self._skip("blind", scan.t)
        return None

    def _track(self, sweep: Sweep, stamp: float, scanner: str) -> Iterator[Message]:
        if self._jumps != self._poses.jumps:
            self._jumps = self._poses.jumps
            self._lookout.restart()
        self._placed_at = sweep.t
        rows = self._lookout.observe(sweep, self._poses.fixed)
        if self._lookout.displaced:
            self._skip("scanner_displaced", stamp)
        elif rows is None:
            self._skip("scanner_moving" if self._poses.fixed else "pose_wrong", stamp)
        if rows is None:
            return
        if stamp < sweep.t:
            _wind_back(rows, stamp)
        self._people = len(rows)
        at, heading = sweep.place
        yield Tracks(stamp, rows, scanner, (at.real, at.imag, math.remainder(heading, math.tau)))
        if not self._lookout.displaced:
            self._problem = None
            yield from self._view(sweep)

    def _skip(self, code: str, t: float) -> None:
        self._problem = Problem(code, PROBLEMS[code].format(age=abs(self._poses.age(t))))
        self._unused += 1
        self._viewing_since = None

    def _view(self, sweep: Sweep) -> Iterator[View]:
        if self._viewing_since is None:
            self._viewing_since = sweep.t
        elif (duration := sweep.t - self._viewing_since) >= VIEW_PERIOD:
            self._viewing_since, at = sweep.t, sweep.place.position
            seen = self._lookout.view(sweep)
            yield View(sweep.t, duration, at.real, at.imag, sweep.first_heading, sweep.step, *seen)

    def _on_tick(self, t: float) -> list[Message]:
        if self._quiet_since is None or t < self._quiet_since:
            self._quiet_since = t
        if t - self._quiet_since < SILENCE:
            return []
        self._problem = Problem("no_scans", PROBLEMS["no_scans"])
        return self._end_tracks()

    def _end_tracks(self) -> list[Message]:
        self._lookout.restart()
        self._placed_at = self._stepped_at = -math.inf
        self._viewing_since, self._people = None, 0
        return self._steps(*self._lookout.lessons.take())

    def _steps(self, rows: NDArray[Estimate], ended: Ints) -> list[Message]:
        return [Steps(self._timebase, rows, ended)] if len(rows) or len(ended) else []


def _place(x: float, y: float, heading: float) -> Place:
    return Place(complex(x, y), float(heading))


def _wind_back(rows: NDArray[Estimate], t: float) -> None:
    """Put people where they were at the stamp of a late scan."""
    way = (t - rows["t"])[:, None] * rows["mean"][:, 2:]
    for name in ("mean", "predicted_mean", "position"):
        rows[name][:, :2] += way
    rows["t"] = t
