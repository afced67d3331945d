"""Keeps what would teach a model from it, for as long as the place is in doubt."""

import math
from collections import deque

import numpy as np
from msgspec.structs import replace

from trodden.motion.map.fingerprint import Move
from trodden.motion.map.place_check import PlaceCheck, Placing, Standing
from trodden.motion.model import SiteModel
from trodden.motion.points import as_points
from trodden.motion.records import SAMPLE_PERIOD
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tables import Tables
from trodden.motion.tiles import Bounds
from trodden.motion.tracking.steps import LONGEST_HOLD
from trodden.runtime.config import Placement
from trodden.runtime.protocol.messages import Clusters, Lost, Message, Problem, View

MOST_HELD = 5_000  # messages
LONGEST_LEAD = 2.5  # s of steps over the last view; any more, and they wait for the next
TEST_DRIVE = (3.0, 1.5)  # m and rad, in which the tracker finds out a wrong mount
LONGEST_TRIAL = 600.0  # s of views on new ground, after which a robot that drives is believed
SETTING_UP = 600.0  # s of views, within which a pose that changes on the spot is being corrected
SAME_RANGE = 0.1  # m


def field_of_view(view: View) -> FieldOfView:
    return FieldOfView(view.t, complex(view.x, view.y), view.angle_min, view.angle_step, view.clear)


class Probation:
    """`pose` is the one in the configuration, if that is fixed."""

    def __init__(self, model: SiteModel, placing: Placing, pose: Placement | None = None) -> None:
        self._model, self.placing, self._pose = model, placing, pose
        ends = [end for _, end in model.traffic.spans.values()]
        self.check = PlaceCheck(model.traffic.wall_grid, placing, ends)
        self.seconds_dropped = 0.0
        self.is_refuted = False  # what was let through on new ground has proved to be elsewhere
        self._held: deque[Message] = deque(maxlen=MOST_HELD)
        self._has_trusted = False  # anything, before the views fitted the earlier walls
        self._viewed_at, self._wrong_at = math.inf, -math.inf
        self._region: Bounds = (0, 0, 0, 0)

    def admit(self, message: View | Clusters | Lost) -> list[Message]:
        """What may now be learnt."""
        self._held.append(self._since_wrong(message) if isinstance(message, Clusters) else message)
        if isinstance(message, View):
            view = self._model.traffic.view = field_of_view(message)
            self.check.observe(view, as_points(message.walls))
            self._viewed_at = view.t
            if self.check.standing is Standing.WRONG:
                self._wrong_at, self._region = view.t, view.bounds
                self.is_refuted |= self._has_trusted and not self.check.is_anchored
        if self.check.standing is Standing.WRONG:
            self.drop()
        elif self.check.standing is Standing.RIGHT and not self._is_ahead(message):
            self._has_trusted |= not self.check.is_anchored
            return self._release()
        return []

    def finish(self, has_left: bool = False) -> list[Message]:
        """No more views will come, so what nothing speaks against has the benefit of the doubt.

        If the robot `has_left` for another floor, it did so in the lift, however late it says so.
        """
        if self.check.is_suspect or (has_left and self.check.is_after_a_lift):
            self.drop()
        return self._release()

    def drop(self) -> None:
        self.seconds_dropped += sum(x.duration for x in self._release() if isinstance(x, View))
        self._held.append(Lost(Clusters.topic))

    def problems(self) -> list[Problem]:
        if self.check.standing is not Standing.WRONG:
            return []
        correction = self.check.correction
        if self._pose is None:
            return [_wrong_place(correction, self._region)]
        return [_displaced(correction, self._pose)]

    def _release(self) -> list[Message]:
        held = list(self._held)
        self._held.clear()
        return held

    def _is_ahead(self, message: Message) -> bool:
        if self.placing is Placing.FIXED or not isinstance(message, Clusters):
            return False
        is_ahead = (message.rows["t"] > self._viewed_at + LONGEST_LEAD).any()
        return len(self._held) > 1 or bool(is_ahead)

    def _since_wrong(self, clusters: Clusters) -> Clusters:
        """A new track's first steps come seconds late."""
        ago = self._wrong_at - clusters.rows["t"]
        if not (is_wrong := (ago >= 0) & (ago < LONGEST_HOLD)).any():
            return clusters
        rows = clusters.rows.compress(~is_wrong)
        rows["linked"] &= rows["t"] > self._wrong_at + SAMPLE_PERIOD
        return replace(clusters, rows=rows)


class Trial:
    """A service's first learning, which is undone if its views prove to have been misplaced.

    Holding it back will not do: a robot may stand for days before it first drives.
    """

    def __init__(self, model: SiteModel, check: PlaceCheck) -> None:
        self._model, self._check, self._has_walls = model, check, not check.is_anchored
        self._before: Tables | None = None
        self._last: View | None = None
        self._relocalised_to: complex | None = None
        self._driven = self._turned = self._seconds = 0.0

    @property
    def has_begun(self) -> bool:
        return self._before is not None

    @property
    def is_passed(self) -> bool:
        has_driven = self._driven > TEST_DRIVE[0] and self._turned > TEST_DRIVE[1]
        if self._has_walls:
            return self._check.is_anchored or (has_driven and self._seconds > LONGEST_TRIAL)
        return has_driven

    def note(self, message: Message) -> None:
        """Call it before the model learns the message."""
        self._before = self._before or self._model.tables()
        if isinstance(message, View):
            last, self._last = self._last or message, message
            self._driven += math.dist((last.x, last.y), (message.x, message.y))
            self._turned += abs(math.remainder(message.angle_min - last.angle_min, math.tau))
            self._seconds += message.duration
            self._relocalised_to = None

    def is_relocalised(self, view: View) -> bool:
        """Whether it sees just what it saw before it drove, though under another pose."""
        last = self._last
        if last is None or len(last.clear) != len(view.clear) or self._driven > TEST_DRIVE[0]:
            return False
        has_jumped = (last.x, last.y, last.angle_min) != (view.x, view.y, view.angle_min)
        return bool(has_jumped and np.mean(abs(last.clear - view.clear) < SAME_RANGE) > 0.75)

    def is_superseded_by(self, view: View) -> bool:
        """Whether a view that contradicts it has the better pose.

        A pose that has held for long yields only to one that the robot drives off under, as a
        localiser that restarts must not cost a standing robot all that it has learnt.
        """
        at = complex(view.x, view.y)
        if self.is_relocalised(view):
            self._relocalised_to = at
            return self._seconds < SETTING_UP
        return self._relocalised_to is not None and abs(at - self._relocalised_to) > TEST_DRIVE[0]

    def undo(self) -> None:
        if self._before:
            model, ground = self._model, self._model.floor_map
            model.replace(self._before)
            model.keep_map(ground)
            model.traffic.go_live()
        self._before = None


def _wrong_place(correction: Move | None, region: Bounds) -> Problem:
    remedy = "if the robot is lost, relocalise it"
    if correction:
        turn = math.degrees(correction.turn)
        remedy = f"they would fit if turned {turn:z.0f}°, so check the localiser and the mount"
    corners = " ".join(f"{edge:z.0f}" for edge in np.add(region, (-1, -1, 1, 1)))
    return Problem(
        "wrong_place",
        f"the walls in view contradict the model's, so nothing is learnt; {remedy}; if this is "
        "another floor, name it with `floor` in the poses, or on `trodden/floor` in ROS; after "
        f"rebuilding works, stop the service and run `trodden model forget --region {corners}` "
        "with this floor's file as `--model`",
    )


def _displaced(correction: Move | None, pose: Placement) -> Problem:
    remedy = "put it back or correct its pose, or if the place was rebuilt, `trodden model forget`"
    if correction:
        (position,) = correction.of(np.array([complex(*pose[:2])]))
        heading = math.remainder(pose[2] + correction.turn, math.tau)
        fitting = f"[{position.real:z.2f}, {position.imag:z.2f}, {heading:z.3f}]"
        remedy = f"put it back, or set localisation.pose = {fitting} and restart"
    cause = "the walls in view are not where the model has them, so the scanner has been moved"
    return Problem("scanner_displaced", f"{cause} and nothing is learnt; {remedy}")
