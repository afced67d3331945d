"""The whole of scan tracking, one scan after another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.classifier import classify
from trodden.motion.detection.segments import STATIC, Segment, segment
from trodden.motion.odometry.features import Feature, extract
from trodden.motion.odometry.localiser import Localiser
from trodden.motion.odometry.poses import PoseReading
from trodden.motion.records import Estimate, Points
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


class ProcessedScan(NamedTuple):
    """A scan that is matched and classified, as well as tracked."""

    features: NDArray[Feature]
    since_last: float  # s


class Pipeline:
    """With `own_frame` there is no map: the first pose only says where the robot starts."""

    def __init__(self, ids: Iterator[int], body: Outline, max_range: float, own_frame: bool):
        self._body, self._max_range = body, max_range
        self.localiser, self.steps = Localiser(own_frame), StepSelector()
        self.front_ends: dict[str, FrontEnd] = {}
        self._people = People(ids)
        self._breaks = 0  # of the frame, when it was first learnt from

    @property
    def is_valid_for_learning(self) -> bool:
        """Whether the last scan was surely placed, in the frame of all that was learnt before."""
        return self.localiser.is_sure and self.localiser.breaks == self._breaks

    def observe(self, name: str, raw: RawScan, now: float, given: PoseReading) -> Observation | str:
        """The people in a scan, or the code of a problem. `now` is its stamp, or a later one."""
        localiser, odometry = self.localiser, self.localiser.odometry
        if name not in self.front_ends:
            self.front_ends[name] = FrontEnd(len(self.front_ends))
        front = self.front_ends[name]
        front.sweep = None

        scan = clean(front.in_true_order(raw), self._body, self._max_range)
        if fault := front.faults.check(now, raw.ranges, scan.ranges):
            return fault
        on_robot = front.body.mask(scan)
        since_last = front.process(now, urgent=localiser.predict(raw.t, given))
        processed = (
            None
            if since_last is None
            else ProcessedScan(extract(scan, raw.mount, on_robot), since_last)
        )
        if processed:
            odometry.refine(processed.features, self._people.likely_positions(now))
            front.weigh_order(odometry.reversal_gain(processed.features, scan.delays))
        scanner = odometry.pose.compose(raw.mount)
        sweep = deskew(scan, now, scanner, *odometry.pose_twist[2:])
        novelty, reach = front.background.novelty(sweep), front.background.reach
        if processed and localiser.review(name, sweep, processed.features, novelty.score, reach):
            self._forget_scene()
            novelty = front.background.novelty(sweep)
        pose_problem = localiser.check_pose(name, now, given, is_processed=processed is not None)
        if problem := localiser.scene_problems.get(name):
            return problem

        front.sweep, front.novelty = sweep, novelty.score
        segments = segment(sweep, novelty, on_robot)
        if processed:
            classify(scan.ranges, scan.step, segments)
        self._track(front, scan, sweep, segments, processed)
        self._select_steps(sweep, is_repeat=front.faults.changed_at < now)
        map_from_odom = localiser.map_from_odom
        return pose_problem or Observation(
            self._people.reported(map_from_odom), map_from_odom.compose(scanner)
        )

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

    def _track(
        self,
        front: FrontEnd,
        scan: LocalScan,
        sweep: Sweep,
        segments: NDArray[Segment],
        processed: ProcessedScan | None,
    ) -> None:
        people, odometry = self._people, self.localiser.odometry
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

    def _select_steps(self, sweep: Sweep, is_repeat: bool) -> None:
        """A scan that repeats the last may be the first of a frozen scanner's."""
        steps, people, localiser = self.steps, self._people, self.localiser
        if not steps.has_taught:
            self._breaks = localiser.breaks
        if localiser.has_jumped or not self.is_valid_for_learning:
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
