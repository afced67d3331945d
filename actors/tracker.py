"""The tracker: scans and poses in; people, their steps and the floor in view out."""

import itertools
import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.network import shipped_weights
from trodden.motion.detection.place import Place
from trodden.motion.odometry.poses import LONGEST_LEAD, PoseHistory, PoseReading
from trodden.motion.odometry.states import Trust
from trodden.motion.points import as_xy
from trodden.motion.records import Estimate, Floats, Ints
from trodden.motion.scans.beams import RawScan
from trodden.motion.scans.stamps import StampFilter
from trodden.motion.se2 import SE2
from trodden.motion.tracking.known import KnownTracks
from trodden.motion.tracking.outside_detector import DetectorOutput
from trodden.motion.tracking.pipeline import Observation, Pipeline
from trodden.motion.tracking.reidentification import Routes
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
    Surroundings,
    Tick,
    Tracks,
    View,
)
from trodden.runtime.supervision.handler import Handler

STEPS_PERIOD = 0.39  # s; about one sample of each person
VIEW_PERIOD = 1.0  # s
SILENCE = 3.0  # s without a scan that can be used, after which every track ends
SCANNER_PAUSE = 0.7  # s without one, after which detectors go on by themselves
NO_POSE = PoseReading(None)

SCANNER_PROBLEMS = {
    "blind": "no beam reaches past the robot; uncover the scanner, clean its window, shade it "
    "from the sun, and check tracker.body",
    "walls_gone": "the walls that were in view have all gone at once, so people would be missed "
    "too; clean the scanner's window, and check that it is level",
    "frozen": "every scan is a copy of the last, so nobody is tracked; restart its driver",
    "no_echo": "it has had no echo yet, so it may not be working; walk in front of it, and check "
    "its window and its driver",
    "out_of_step": "its stamps lag another scanner's, so it is not used; synchronise their clocks",
    "wrong_unit": "most ranges are over 100, so nobody is tracked; give them in metres",
}
PROBLEMS = SCANNER_PROBLEMS | {
    "no_scans": "no scans are reaching the tracker; check the scanner",
    "no_pose": "there is no valid pose for the scans, so nobody is tracked; check the localiser",
    "pose_stale": "the newest pose is {age:.1f} s older than the scan, so nobody is tracked; the "
    "localiser has stopped, lags, or has a slow clock: send poses steadily and synchronise clocks",
    "pose_ahead": "poses are stamped {age:.1f} s ahead of the scans, so nobody is tracked; "
    "synchronise the localiser's clock with the scanner's",
    "scanner_moving": "the scanner is moving though its pose is taken as fixed, so {effect}; "
    "keep it still, or supply poses from a localiser",
    "scanner_displaced": "the scanner has been knocked or carried from where its pose says, so "
    "{effect}; put it back, or correct localisation.pose and restart",
    "pose_wrong": "the poses do not move as the scans do, so {effect}; check that just "
    "one localiser sends them, and the scanner's mount, upside_down and time_offset",
    "scan_turned": "the scans are turned by {degrees:.0f}° against the poses, so {effect}; add "
    "that to the heading of the scanner's mount, or find the mount with `trodden calibrate`",
    "scan_mirrored": "the scans are mirrored, as they turn against the poses, so {effect}; the "
    "scanner is upside down or its beams are in reverse order: correct that in tf, in its driver "
    "or with upside_down, and check the mount with `trodden calibrate`",
    "heading_lost": "the robot turns among too few walls and has lost its heading, so nobody is "
    "tracked; supply poses, from odometry at least",
}
WRONG_MOUNT = ("scan_turned", "scan_mirrored")  # whose code is `pose_wrong`
CONTRADICTIONS = ("pose_wrong", "scanner_moving", "scanner_displaced", *WRONG_MOUNT)


class Tracker(Handler):
    """Ids and timebases count up from `first_id`. `own_frame` is for a robot with no poses.

    With `dead_reckoning`, people are still published where the scans contradict the poses.
    """

    hears = (Scan, Pose, Positions, Surroundings, Tick, Lost)

    def __init__(
        self,
        config: TrackerConfig,
        *,
        max_pose_age: float = 0.5,
        first_id: int = 1,
        own_frame: bool = False,
        dead_reckoning: bool = False,
    ) -> None:
        self._bridged = CONTRADICTIONS if dead_reckoning else ()
        ids = itertools.count(first_id)
        self._known = KnownTracks(ids)
        self._pipeline = Pipeline(ids, config.body, config.max_range, own_frame, shipped_weights())
        self._poses = PoseHistory(max_pose_age)
        self._stamps: dict[tuple[str, bool], StampFilter[tuple[Scan, PoseReading]]]
        self._stamps = defaultdict(StampFilter)  # by name, and whether it is a detector
        self._timebase = first_id
        self._now = -math.inf  # the latest stamp of this timebase
        self._sound_at = self._stepped_at = -math.inf
        self._scanned_at = -math.inf  # when a scan, and not a detector, last gave tracks
        self._viewing_since: float | None = None
        self._people = self._unused = 0
        self._quiet_since: float | None = None  # by the ticks' clock
        self._problems: dict[str, Problem] = {}  # with each scanner's latest scan

    def handle(self, message: Message) -> list[Message]:
        match message:
            case Scan():
                return self._admit(message)
            case Pose(valid=False):
                self._poses.clear()
            case Pose(fixed=True):
                self._poses.fix(SE2.of(message.x, message.y, message.heading))
            case Pose():
                self._poses.add(message.t, SE2.of(message.x, message.y, message.heading))
            case Positions():
                return self._steps(*self._known.follow(message.rows))
            case Surroundings(x, y, counts, means, successors, probabilities):
                self._pipeline.place = Place(counts, -complex(x, y), 1 + 0j)
                self._pipeline.routes = Routes(means, successors, probabilities, 0j, 1 + 0j)
            case Tick():
                return self._on_tick(message.t)
            case Lost(missed=Scan.topic):
                self._pipeline.steps.interrupt()
        return []

    @property
    def may_wait(self) -> bool:
        return self._pipeline.is_idle

    @property
    def has_moved(self) -> bool:
        """Whether a scanner with no poses has left its place, so that its frame drifts."""
        return self._pipeline.localiser.has_moved

    @property
    def is_placed(self) -> bool:
        """Whether the last scan's pose was sure."""
        return self._pipeline.localiser.trust is Trust.LOCALISED

    @property
    def mount_fault(self) -> str | None:
        """If the scans are turned or mirrored against the poses: that cause, and its remedy."""
        fault = self._pipeline.localiser.mount.proven
        return fault and self._describe(fault, "they cannot be learnt from")

    def finish(self) -> list[Message]:
        """End every track, at the end of the input."""
        return self._steps(*self._known.finish()) + self._end_tracks()

    def report(self) -> Report:
        figures = {
            "people": self._people,
            "scans_unused": self._unused + sum(each.dropped for each in self._stamps.values()),
            "pose_jumps": self._pipeline.localiser.jumps,
        }
        return Report(list(dict.fromkeys(self._problems.values())), figures)

    def warm_up(self, sightings: bool = True) -> None:
        """`sightings` are the people that a cloud or a detector names."""
        spare = Tracker(TrackerConfig())
        for step in range(13):  # a robot that stands, then moves past things, reaches every kernel
            ranges = np.array([9, 1, 1, 1, 9, 9, 9, 9], "<f4") + step / 8
            spare.handle(Pose(step / 10, max(step - 1, 0) / 5, 0.0, 0.0))
            spare.handle(Scan(step / 10, 0.0, 0.03, ranges.tobytes()))
        spare.finish()
        if sightings:
            spare, person = Tracker(TrackerConfig()), np.array([1, 1, 0, 3], "<f4").tobytes()
            spare.handle(Pose(0.0, 0.0, 0.0, 0.0))
            spare.handle(Scan(0.0, 0.0, 0.03, ranges.tobytes(), people=person))

    def _admit(self, scan: Scan) -> list[Message]:
        self._quiet_since, stamps = None, self._stamps[scan.scanner, _is_detector(scan)]
        given, said = NO_POSE, []
        if not self._only_assists(scan):  # or it would use up the news of a jump
            latency = self._pipeline.localiser.latencies[scan.scanner].latency
            given = self._poses.read(scan.t - latency)
            self._pipeline.steps.scan_period = stamps.period
        admitted = stamps.admit(scan.t, (scan, given))
        if stamps.stepped_back and admitted[0][0].t < self._now - stamps.tolerance:
            said = self._begin_timebase()
        for each, pose in admitted:
            if each.t < self._now - LONGEST_LEAD:
                self._refuse("out_of_step", each)
            elif self._only_assists(each):
                self._pipeline.assist(each.scanner, _output(each), self._now)
                if each.scanner:
                    self._problems.pop(each.scanner, None)
            else:
                said += self._on_scan(each, pose)
        return said

    def _only_assists(self, scan: Scan) -> bool:
        """Beside a scanner, a detector keeps no time and gives no `Tracks` of its own."""
        return _is_detector(scan) and max(scan.t, self._now) < self._scanned_at + SCANNER_PAUSE

    def _begin_timebase(self) -> list[Message]:
        ended = self._end_tracks()
        self._timebase, self._now = self._timebase + 1, -math.inf
        return ended

    def _on_scan(self, scan: Scan, pose: PoseReading) -> list[Message]:
        said = self._keep_time(scan.t)
        if scan.turned_over:
            self._pipeline.start_afresh()
        outcome: Observation | str = "blind"
        if _is_detector(scan):
            outcome = self._pipeline.follow(scan.scanner, _output(scan), self._now, pose)
        elif scan.ranges and scan.angle_step:
            outcome = self._pipeline.observe(scan.scanner, _raw(scan), self._now, pose)
            self._scanned_at = self._scanned_at if isinstance(outcome, str) else self._now
        if isinstance(outcome, str):
            self._refuse(outcome, scan)
        elif outcome.pose_problem and outcome.pose_problem not in self._bridged:
            self._refuse(outcome.pose_problem, scan)
        else:
            said += self._publish(outcome, scan)
        if self._now - self._stepped_at >= STEPS_PERIOD:
            self._stepped_at = self._now
            said += self._steps(*self._pipeline.steps.take())
        return said

    def _keep_time(self, t: float) -> list[Message]:
        """Time never runs backwards within a timebase: a late scan counts as taken now."""
        ended = []
        if -math.inf < self._now <= t - SILENCE:
            ended = self._begin_timebase()
        elif -math.inf < self._sound_at < t - SILENCE:
            ended = self._end_tracks()
        self._now = max(float(t), self._now)
        return ended

    def _describe(self, cause: str, effect: str, age: float = 0.0) -> str:
        degrees = math.degrees(self._pipeline.localiser.mount.angle)
        return PROBLEMS[cause].format(effect=effect, age=age, degrees=degrees)

    def _complain(self, cause: str, effect: str, scan: Scan) -> None:
        message, name = self._describe(cause, effect, abs(self._poses.age(scan.t))), scan.scanner
        code = "pose_wrong" if cause in WRONG_MOUNT else cause
        blamed = name if cause in SCANNER_PROBLEMS else ""
        self._problems.pop("", None)
        self._problems[name] = Problem(code, f"`{name}`: {message}" if blamed else message, blamed)

    def _refuse(self, cause: str, scan: Scan) -> None:
        self._complain(cause, "nobody is tracked", scan)
        self._unused += 1
        if cause not in SCANNER_PROBLEMS:
            self._sound_at = self._now
        if len(self._problems) >= self._pipeline.sensors:
            self._viewing_since = None

    def _publish(self, seen: Observation, scan: Scan) -> list[Message]:
        for name, problem in list(self._problems.items()):
            if name == scan.scanner or not problem.scanner:
                del self._problems[name]
        if seen.pose_problem:
            effect = "people are placed by the scans alone, from the last pose that fitted"
            self._complain(seen.pose_problem, effect, scan)
        self._people, self._sound_at = len(seen.people), self._now
        if scan.t < self._now:
            _wind_back(seen.people, scan.t)
        said: list[Message] = [Tracks(scan.t, seen.people, scan.scanner, seen.scanner.xyh)]
        if not self._pipeline.is_valid_for_learning or self._viewing_since is None:
            self._viewing_since = self._now if self._pipeline.is_valid_for_learning else None
        elif (duration := self._now - self._viewing_since) >= VIEW_PERIOD:
            (t, at, first, step, clear), walls = self._pipeline.view(self._viewing_since, self._now)
            self._viewing_since = t
            said.append(View(t, duration, at.real, at.imag, first, step, clear, as_xy(walls)))
        return said

    def _on_tick(self, t: float) -> list[Message]:
        if self._quiet_since is None or t < self._quiet_since:
            self._quiet_since = t
        if t - self._quiet_since < SILENCE:
            return []
        self._problems = {"": Problem("no_scans", PROBLEMS["no_scans"])}
        return self._end_tracks()

    def _end_tracks(self) -> list[Message]:
        self._pipeline.restart()
        self._sound_at = self._stepped_at = self._scanned_at = -math.inf
        self._viewing_since, self._people = None, 0
        return self._steps(*self._pipeline.steps.take())

    def _steps(self, rows: NDArray[Estimate], ended: Ints) -> list[Message]:
        return [Steps(self._timebase, rows, ended)] if len(rows) or len(ended) else []


def _raw(scan: Scan) -> RawScan:
    ranges, period = scan.distances, float(scan.beam_period)
    delay = float(scan.delay) if scan.stamped_at_start else -period * (len(ranges) - 1) / 2
    angles = float(scan.angle_min), float(scan.angle_step)
    people = None if scan.people is None else _rows(scan.people)
    return RawScan(float(scan.t), *angles, ranges, period, delay, SE2.of(*scan.mount), people)


def _is_detector(scan: Scan) -> bool:
    return scan.people is not None and not scan.ranges


def _rows(people: bytes) -> Floats:
    return np.frombuffer(people, "<f4").reshape(-1, 4).astype(np.float64)


def _output(scan: Scan) -> DetectorOutput:
    people, mount = _rows(scan.people or b""), SE2.of(*scan.mount)
    return DetectorOutput(float(scan.t), people, mount, scan.field, scan.reach)


def _wind_back(rows: NDArray[Estimate], t: float) -> None:
    """Put people where they were at the stamp of a late scan."""
    way = (t - rows["t"])[:, None] * rows["mean"][:, 2:]
    for name in ("mean", "predicted_mean", "position"):
        rows[name][:, :2] += way
    rows["t"] = t
