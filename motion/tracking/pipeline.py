"""The whole of scan tracking, one scan after another."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.network import Weights
from trodden.motion.detection.place import UNKNOWN_PLACE, Place
from trodden.motion.detection.segments import STATIC
from trodden.motion.odometry.features import Feature, extract
from trodden.motion.odometry.landmarks import LandmarkMap
from trodden.motion.odometry.localiser import Localiser, PoseLocaliser, ScanLocaliser
from trodden.motion.odometry.poses import LONGEST_LEAD, PoseHistory, PoseReading
from trodden.motion.odometry.states import Trust
from trodden.motion.records import Estimate, Flags, Floats, Points
from trodden.motion.scans.background import Foreground
from trodden.motion.scans.beams import LocalScan, Outline, RawScan, clean, clear_of_body
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.scans.sweep import Sweep, deskew
from trodden.motion.scans.visibility import field_of, union
from trodden.motion.se2 import SE2
from trodden.motion.tracking.association import LOST_AFTER
from trodden.motion.tracking.front_end import FrontEnd
from trodden.motion.tracking.outside_detector import DetectorOutput, OutsideDetector
from trodden.motion.tracking.people import People
from trodden.motion.tracking.reflections import is_reflection
from trodden.motion.tracking.reidentification import NO_ROUTES, Routes
from trodden.motion.tracking.steps import StepSelector
from trodden.motion.tracking.walks import judge_walks
from trodden.motion.tracking.witness import Sightings, returns_on

UNSCANNED = -3.0  # log-odds of someone whom a detector reports, and no scanner has found
TURN_GAP = 1e-6  # s; each sensor's turn has a time of its own


class Observation(NamedTuple):
    """One scan's result, in the map."""

    people: NDArray[Estimate]
    scanner: SE2
    pose_problem: str | None  # if there is one, the map is where the last good pose put it


class PlacedScan(NamedTuple):
    """A scan in the odom frame, ready to be searched for people."""

    scan: LocalScan
    sweep: Sweep
    foreground: Foreground
    on_robot: Flags
    features: NDArray[Feature]
    since_last: float  # s


class Pipeline:
    """With `own_frame` there is no map: the first pose only says where the robot starts.

    `place` and `routes` are what a model knows of the surroundings, in the map.
    """

    def __init__(
        self, ids: Iterator[int], body: Outline, max_range: float, own_frame: bool, weights: Weights
    ) -> None:
        self._body, self._max_range, self._weights = body, max_range, weights
        self.localiser: Localiser = ScanLocaliser() if own_frame else PoseLocaliser()
        self.people, self.steps = People(ids, weights), StepSelector()
        self.front_ends: dict[str, FrontEnd] = {}
        self.detectors: dict[str, OutsideDetector] = {}
        self._trail = PoseHistory(LONGEST_LEAD)  # of the odometry, for detections that come late
        self.place, self.routes = UNKNOWN_PLACE, NO_ROUTES
        self._breaks = 0  # of the frame, when it was first learnt from
        self._busy_at = -math.inf  # when a search last found a suspect, or the robot in motion

    @property
    def is_valid_for_learning(self) -> bool:
        """Whether the last scan was surely placed, in the frame of all that was learnt before."""
        return self.localiser.trust is Trust.LOCALISED and self.localiser.breaks == self._breaks

    @property
    def is_idle(self) -> bool:
        """Whether every sensor is in a lull, and anyone who comes would have to be seen twice."""
        is_over = self._busy_at + LOST_AFTER < self.people.t < math.inf
        return is_over and not self.detectors and all(x.is_idle for x in self.front_ends.values())

    @property
    def sensors(self) -> int:
        return len(self.front_ends) + len(self.detectors)

    def observe(self, name: str, raw: RawScan, now: float, given: PoseReading) -> Observation | str:
        """The people in a scan, or the code of a problem. `now` is its stamp, or a later one.

        A fast scanner's scans are read only when due, or when the robot's motion is a surprise.
        For the rest, people move on as they were.
        """
        if name not in self.front_ends:
            self.front_ends[name] = FrontEnd(self.sensors, self._weights.detector)
        front, localiser = self.front_ends[name], self.localiser
        placed, is_due = None, front.is_due(now)
        if is_due or localiser.predict(raw.t, given):
            scan = clean(front.in_true_order(raw), self._body, self._max_range)
            if fault := front.faults.check(now, raw.ranges, scan):
                front.distrust()
                return fault
            if is_due:
                localiser.predict(raw.t, given)
            since_last = front.process(now, scan.ranges, localiser.odometry.is_still)
            if since_last is not None:
                placed = self._place(name, raw, scan, now, since_last)

        jumps = localiser.jumps
        pose_problem = localiser.judge(name, now, given, is_matched=placed is not None)
        if problem := localiser.scene_problems.get(name):
            front.sweep = None
            return problem

        if localiser.jumps != jumps or not self._may_learn():
            self.steps.interrupt()
        if self.detectors:
            self._trail.add(raw.t, localiser.odometry.pose)
        if placed:
            self._find_people(front, raw, placed)
            self._select_steps(now, placed.sweep.origin, is_repeat=front.faults.changed_at < now)
        if not front.faults.has_echoed:
            return "no_echo"  # only now, so that the first echo stands out against these scans
        return self._observation(now, raw.mount, pose_problem)

    def follow(
        self, name: str, output: DetectorOutput, now: float, given: PoseReading
    ) -> Observation:
        """As `observe`, for a detector with no scanner at work beside it."""
        localiser, jumps = self.localiser, self.localiser.jumps
        pose_problem = localiser.follow_poses(name, now, given)
        if localiser.jumps != jumps or not self._may_learn():
            self.steps.interrupt()
        self._trail.add(output.t, robot := localiser.odometry.pose)
        self.assist(name, output, now, prior=0.0)
        self._select_steps(now, robot.apply(output.mount.position), is_repeat=False)
        return self._observation(now, output.mount, pose_problem)

    def assist(
        self, name: str, output: DetectorOutput, now: float, prior: float = UNSCANNED
    ) -> None:
        """Add a detector's people to the tracks, which stay at `now` however late it is.

        The `prior` is low where a scanner has found nothing in their place.
        """
        if name not in self.detectors:
            self.detectors[name] = OutsideDetector(self.sensors)
        detector, people = self.detectors[name], self.people
        if not (robot := self._trail.read(output.t).pose):
            return
        pose, t = robot.compose(output.mount), self._turn(now)
        seen = Sightings.of(self._off_robot(output.people, output.mount), pose, t - output.t, prior)
        view = detector.watch(output, now, pose)
        detector.witness.testify(people, t, seen, view, robot, self._routes_in_odom())
        vouched = (people.tracks["testified_at"] == t) & (people.tracks["id"] != 0)
        detector.note_people((people.tracks["position"][vouched] - pose.position) / pose.rotation)

    def view(self, since: float, now: float) -> tuple[FieldOfView, Points]:
        """In the map: the floor in view of the sensors heard lately, and the fixtures on it."""
        fronts = [(x, x.sweep) for x in self.front_ends.values() if x.sweep and x.sweep.t >= since]
        fields = [field_of(sweep, front.background.reach) for front, sweep in fronts]
        # A detector's field passes through walls, so it counts only where there is no scan.
        whole = union(
            fields or [x.view for x in self.detectors.values() if x.view and x.view.t >= since]
        )
        fixtures = [sweep.points[x.foreground < STATIC] for x, sweep in fronts]
        walls = np.concatenate([np.zeros(0, complex), *fixtures])
        map_from_odom = self.localiser.map_from_odom
        placed = map_from_odom.compose(SE2(whole.scanner, whole.angle_min))
        whole = whole._replace(t=now, scanner=placed.position, angle_min=placed.heading)
        return whole, map_from_odom.position + walls * map_from_odom.rotation

    def restart(self) -> None:
        """After a gap: forget the people and the time, but not the walls."""
        self.people.clear()
        self.steps.end_everyone()
        self.localiser.restart()
        self._trail.clear()
        self._busy_at = -math.inf
        for detector in self.detectors.values():
            detector.view = None
        for front in self.front_ends.values():
            front.forget_scene()
            front.distrust()

    def start_afresh(self) -> None:
        """The scans so far were wrong, so their walls must not contradict the next."""
        self.localiser.odometry.landmarks = LandmarkMap()
        self.localiser.scene_problems.clear()
        self.people.clear()
        self._forget_scene()

    def _observation(self, now: float, mount: SE2, pose_problem: str | None) -> Observation:
        map_from_odom, robot = self.localiser.map_from_odom, self.localiser.odometry.pose
        people = self.people.reported(now, map_from_odom)
        return Observation(people, map_from_odom.compose(robot.compose(mount)), pose_problem)

    def _routes_in_odom(self) -> Routes:
        map_from_odom = self.localiser.map_from_odom
        return Routes(*self.routes[:3], map_from_odom.position, map_from_odom.rotation)

    def _turn(self, now: float) -> float:
        """Or what one sensor saw would count again in the turn of another with the same stamp."""
        return max(now, self.people.t + TURN_GAP) if self.people.t < math.inf else now

    def _off_robot(self, people: Floats, mount: SE2) -> Floats:
        return clear_of_body(people, mount, self._body)

    def _place(
        self, name: str, raw: RawScan, scan: LocalScan, now: float, since_last: float
    ) -> PlacedScan:
        front, localiser, odometry = self.front_ends[name], self.localiser, self.localiser.odometry
        on_robot = front.body.mask(scan)
        features = extract(scan, raw.mount, on_robot)
        if localiser.has_slipped(name, now, scan, raw.mount, features):
            self.people.clear()
            self._forget_scene()
        odometry.refine(features, self.people.likely_positions(now))
        front.weigh_order(odometry.reversal_gain(features, scan.delays))
        sweep = deskew(scan, now, odometry.pose.compose(raw.mount), *odometry.pose_twist[2:])
        foreground = front.background.foreground(sweep)
        if localiser.review(name, sweep, features, foreground.score, front.background.reach):
            self._forget_scene()
            foreground = front.background.foreground(sweep)
        return PlacedScan(scan, sweep, foreground, on_robot, features, since_last)

    def _find_people(self, front: FrontEnd, raw: RawScan, placed: PlacedScan) -> None:
        """And then keep the rest of the scan as background."""
        scan, sweep, foreground, on_robot, features, since_last = placed
        odometry = self.localiser.odometry
        if raw.people is None:
            on_movers, on_legs = self._search_scan(front, sweep, foreground, on_robot)
        else:
            on_movers = on_legs = self._hear_cloud(front, raw, raw.people, sweep)
        front.sweep, front.foreground = sweep, foreground.score
        front.background.remember(sweep, on_movers)
        if raw.people is None and odometry.is_still and not self.people.suspects_anyone:
            front.lull.extend(scan.ranges, foreground.score > 0)
        else:
            front.lull.end()
            self._busy_at = sweep.t
        front.body.learn(scan, odometry.pose, on_legs)
        odometry.remember(features, (foreground.score < -STATIC) & ~on_movers, since_last)

    def _search_scan(
        self, front: FrontEnd, sweep: Sweep, foreground: Foreground, on_robot: Flags
    ) -> tuple[Flags, Flags]:
        odometry, routes = self.localiser.odometry, self._routes_in_odom()
        place = Place(self.place.counts, self.place.shift + routes.shift, routes.turn)
        segments = front.detector.detect(sweep, foreground, on_robot, place)
        is_localised = self.localiser.trust is Trust.LOCALISED
        self.people.follow(sweep, segments, odometry.pose, is_localised, front.bit, routes)
        judge_walks(self.people.tracks, odometry.landmarks.index, sweep, self.localiser.may_slide)
        return self.people.returns_on(sweep, foreground.score, segments)

    def _hear_cloud(self, front: FrontEnd, raw: RawScan, people: Floats, sweep: Sweep) -> Flags:
        """Returns which of the virtual scan's returns are on people."""
        odometry, t = self.localiser.odometry, self._turn(sweep.t)
        turn = odometry.pose_twist.turn_rate * raw.first_delay
        pose = SE2(sweep.origin, odometry.pose.heading + raw.mount.heading + turn)
        people = people[np.hypot(people[:, 0], people[:, 1]) < self._max_range]
        seen = Sightings.of(self._off_robot(people, raw.mount), pose, t - raw.t - raw.first_delay)
        view = field_of(sweep, self._max_range)
        front.witness.testify(self.people, t, seen, view, odometry.pose, self._routes_in_odom())
        return returns_on(self.people.likely_positions(t), sweep.points)

    def _forget_scene(self) -> None:
        """The frame has slipped by an unknown amount, which must not pass for a walk."""
        self.people.end_all_but_walkers()
        self.steps.discard()
        for front in self.front_ends.values():
            front.forget_scene()

    def _may_learn(self) -> bool:
        if not self.steps.has_released:
            self._breaks = self.localiser.breaks
        return self.is_valid_for_learning

    def _select_steps(self, t: float, sensor: complex, is_repeat: bool) -> None:
        """A scan that repeats the last may be the first of a frozen scanner's."""
        steps, people, localiser = self.steps, self.people, self.localiser
        steps.end_absent(people.tracks)
        if is_repeat or not (self.is_valid_for_learning and steps.is_due(t)):
            return
        steps.hold(t, people.tracks, people.estimates, sensor)
        landmarks = localiser.odometry.landmarks.index.rows

        def mirrors(path: Points, original: Points) -> bool:
            walls = np.array([landmarks["point"], landmarks["normal"]])
            return is_reflection(path, original, sensor, walls)

        steps.release(people.tracks, localiser.map_from_odom, mirrors)
