"""The whole of scan tracking, one scan after another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.classifier import classify
from trodden.motion.detection.segments import STATIC, segment
from trodden.motion.odometry.features import Feature, extract
from trodden.motion.odometry.localiser import Localiser, PoseLocaliser, ScanLocaliser
from trodden.motion.odometry.poses import PoseReading
from trodden.motion.odometry.states import Trust
from trodden.motion.records import Estimate, Flags, Points
from trodden.motion.scans.background import Novelty
from trodden.motion.scans.beams import LocalScan, Outline, RawScan, clean
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.scans.sweep import Sweep, deskew
from trodden.motion.scans.visibility import field_of, union
from trodden.motion.se2 import SE2
from trodden.motion.tracking.front_end import FrontEnd
from trodden.motion.tracking.people import People
from trodden.motion.tracking.reflections import is_reflection
from trodden.motion.tracking.steps import StepSelector


class Observation(NamedTuple):
    """One scan's result, in the map."""

    people: NDArray[Estimate]
    scanner: SE2
    pose_problem: str | None  # if there is one, the map is where the last good pose put it


class ProcessedScan(NamedTuple):
    """A scan that is matched and classified, as well as tracked."""

    features: NDArray[Feature]
    since_last: float  # s


class PlacedScan(NamedTuple):
    """A scan in the odom frame, ready to be searched for people."""

    scan: LocalScan
    sweep: Sweep
    novelty: Novelty
    on_robot: Flags
    processed: ProcessedScan | None


class Pipeline:
    """With `own_frame` there is no map: the first pose only says where the robot starts."""

    def __init__(self, ids: Iterator[int], body: Outline, max_range: float, own_frame: bool):
        self._body, self._max_range = body, max_range
        self.localiser: Localiser = ScanLocaliser() if own_frame else PoseLocaliser()
        self.steps = StepSelector()
        self.front_ends: dict[str, FrontEnd] = {}
        self._people = People(ids)
        self._breaks = 0  # of the frame, when it was first learnt from

    @property
    def is_valid_for_learning(self) -> bool:
        """Whether the last scan was surely placed, in the frame of all that was learnt before."""
        return self.localiser.trust is Trust.LOCALISED and self.localiser.breaks == self._breaks

    def observe(self, name: str, raw: RawScan, now: float, given: PoseReading) -> Observation | str:
        """The people in a scan, or the code of a problem. `now` is its stamp, or a later one."""
        if name not in self.front_ends:
            self.front_ends[name] = FrontEnd(len(self.front_ends))
        front, localiser = self.front_ends[name], self.localiser
        front.sweep = None
        scan = clean(front.in_true_order(raw), self._body, self._max_range)
        if fault := front.faults.check(now, raw.ranges, scan):
            return fault

        placed, jumps = self._place(name, raw, scan, now, given), localiser.jumps
        pose_problem = localiser.judge(name, now, given, is_matched=placed.processed is not None)
        if problem := localiser.scene_problems.get(name):
            return problem

        self._find_people(front, placed)
        is_repeat = front.faults.changed_at < now
        self._select_steps(placed.sweep, is_repeat, has_jumped=localiser.jumps != jumps)
        if not front.faults.has_echoed:
            return "no_echo"  # only now, so that the first echo stands out against these scans
        map_from_odom, scanner = localiser.map_from_odom, localiser.odometry.pose.compose(raw.mount)
        people = self._people.reported(map_from_odom)
        return Observation(people, map_from_odom.compose(scanner), pose_problem)

    def view(self, since: float) -> tuple[FieldOfView, Points]:
        """In the map: the floor in view of the scanners heard lately, and the fixtures on it."""
        fronts = [(x, x.sweep) for x in self.front_ends.values() if x.sweep and x.sweep.t >= since]
        whole = union([field_of(sweep, front.background.reach) for front, sweep in fronts])
        walls = np.concatenate([sweep.points[front.novelty < STATIC] for front, sweep in fronts])
        map_from_odom = self.localiser.map_from_odom
        placed = map_from_odom.compose(SE2(whole.scanner, whole.angle_min))
        whole = whole._replace(scanner=placed.position, angle_min=placed.heading)
        return whole, map_from_odom.position + walls * map_from_odom.rotation

    def restart(self) -> None:
        """After a gap: forget the people and the time, but not the walls."""
        self._people.clear()
        self.steps.end_everyone()
        self.localiser.restart()
        for front in self.front_ends.values():
            front.restart()

    def _place(
        self, name: str, raw: RawScan, scan: LocalScan, now: float, given: PoseReading
    ) -> PlacedScan:
        front, localiser, odometry = self.front_ends[name], self.localiser, self.localiser.odometry
        on_robot, processed = front.body.mask(scan), None
        since_last = front.process(now, urgent=localiser.predict(raw.t, given))
        if since_last is not None:
            features = extract(scan, raw.mount, on_robot)
            processed = ProcessedScan(features, since_last)
            if localiser.has_slipped(name, now, scan, raw.mount, features):
                self._people.clear()
                self._forget_scene()
            odometry.refine(features, self._people.likely_positions(now))
            front.weigh_order(odometry.reversal_gain(features, scan.delays))
        sweep = deskew(scan, now, odometry.pose.compose(raw.mount), *odometry.pose_twist[2:])
        novelty, reach = front.background.novelty(sweep), front.background.reach
        if processed and localiser.review(name, sweep, processed.features, novelty.score, reach):
            self._forget_scene()
            novelty = front.background.novelty(sweep)
        return PlacedScan(scan, sweep, novelty, on_robot, processed)

    def _find_people(self, front: FrontEnd, placed: PlacedScan) -> None:
        scan, sweep, novelty, on_robot, processed = placed
        people, odometry = self._people, self.localiser.odometry
        front.sweep, front.novelty = sweep, novelty.score
        segments = segment(sweep, novelty, on_robot)
        if processed:
            classify(scan.ranges, scan.step, segments)
        people.follow(sweep, segments, odometry.pose, front.bit, is_look=processed is not None)
        if not (processed or front.background.is_due(sweep.t)):
            return
        on_movers, on_legs = people.returns_on(sweep, front.novelty, segments)
        front.background.remember(sweep, on_movers)
        if processed:
            people.note_fixtures(odometry.landmarks.index, sweep, self.localiser.may_slide)
            front.body.learn(scan, odometry.pose, on_legs)
            odometry.remember(
                processed.features, (front.novelty < -STATIC) & ~on_movers, processed.since_last
            )

    def _forget_scene(self) -> None:
        """The frame has slipped by an unknown amount, which must not pass for a walk."""
        self._people.end_all_but_walkers()
        self.steps.discard()
        for front in self.front_ends.values():
            front.background.clear()

    def _select_steps(self, sweep: Sweep, is_repeat: bool, has_jumped: bool) -> None:
        """A scan that repeats the last may be the first of a frozen scanner's."""
        steps, people, localiser = self.steps, self._people, self.localiser
        if not steps.has_taught:
            self._breaks = localiser.breaks
        if has_jumped or not self.is_valid_for_learning:
            steps.interrupt()
            steps.end_absent(people.tracks)
        if is_repeat or not (self.is_valid_for_learning and steps.is_due(sweep.t)):
            return
        steps.end_absent(people.tracks)
        steps.hold(sweep.t, people.tracks, people.estimates, sweep.origin)
        landmarks = localiser.odometry.landmarks.index.rows

        def mirrors(path: Points, original: Points) -> bool:
            walls = np.array([landmarks["point"], landmarks["normal"]])
            return is_reflection(path, original, sweep.origin, walls)

        steps.release(people.tracks, localiser.map_from_odom, mirrors)
