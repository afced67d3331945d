"""Runs one input through a tracker of its own, as fast as it can be read."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from trodden.actors.tracker import Tracker
from trodden.api.wording import counted
from trodden.drivers.recordings import Recording
from trodden.drivers.track_files.track_file import TrackSet
from trodden.runtime.config import Config, TrackerConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Message, Scan, Tracks
from trodden.runtime.supervision.handler import run_inline

if TYPE_CHECKING:  # tracking with no model or map starts sooner without the model's code
    from trodden.actors.guide import Guide
    from trodden.motion.model import SiteModel

IDS_PER_INPUT = 2**32
OWN_FRAME = "scans"  # of a scanner that moves with no poses, or none that fit


class Replay:
    """`source.progress` says how far it has got.

    Among several inputs, `index` keeps their ids apart. Where the scans contradict the
    poses people are still tracked, unless it is `for_learning`: then a wrong mount is refused.
    The tracker uses what a `model` knows of the place, as it is at each moment.
    """

    def __init__(
        self,
        source: Recording | TrackSet,
        config: Config | None = None,
        index: int = 0,
        *,
        model: "SiteModel | None" = None,
        for_learning: bool = False,
    ) -> None:
        self.source, self._for_learning = source, for_learning
        self.name = source.name if isinstance(source, TrackSet) else str(source.path)
        self._has_no_poses = isinstance(source, Recording) and source.own_frame
        self.tracker = Tracker(
            _tracker_config(config),
            first_id=1 + index * IDS_PER_INPUT,
            own_frame=self._has_no_poses,
            dead_reckoning=not for_learning,
        )
        self._guide = None
        if isinstance(source, Recording) and (model or config):
            self._guide = _guide_for(source, config, model)
        self._is_in_own_frame = False
        self._scans = self._placed = self._unsure = 0
        self._people: set[int] = set()
        self._problems: dict[str, str] = {}  # the first message with each code
        self._troubled: Counter[str] = Counter()  # scans, by code

    @property
    def frame(self) -> str:
        """With no poses this is final only once every message has been taken."""
        return OWN_FRAME if self._is_in_own_frame else self.source.frame

    @property
    def drifts(self) -> bool:
        """Whether the frame has an origin that no other input shares."""
        return self.source.drifts or self.frame != self.source.frame

    def messages(self) -> Iterator[Message]:
        """Everything that the source and the tracker say, in order. Call it once."""
        for message in run_inline([self.tracker], self.source.messages()):
            self._count(message)
            if self._guide and isinstance(message, Tracks):
                for surroundings in self._guide.hear(message):
                    self.tracker.handle(surroundings)
            yield message
        self._note_problems()
        if (fault := self.tracker.mount_fault) and self._for_learning:
            raise TroddenError(f"{self.name}: {fault}")
        self._is_in_own_frame = bool(fault) or (self._has_no_poses and self.tracker.has_moved)
        yield from self.tracker.finish()
        if self._scans and not self._placed:
            causes = "; ".join(self.notes())
            raise TroddenError(f"{self.name}: no scan could be placed: {causes}")

    def notes(self) -> list[str]:
        """What the user should know about the part that has been replayed."""
        notes = self.source.notes + [
            f"in {self._troubled[code]:,} of {counted(self._scans, 'scan')}, {message}"
            for code, message in self._problems.items()
        ]
        if self._for_learning and self._unsure > self._scans / 4:
            share = f"{self._unsure:,} of {counted(self._scans, 'scan')}"
            cause = "the poses were in doubt"
            if self._has_no_poses:
                cause = "the walls did not show where the scanner was"
            notes.append(f"nothing was learnt from {share}, as {cause}")
        return notes

    def summary(self) -> str:
        if isinstance(self.source, TrackSet):
            return f"{self.name}: {counted(len(self.source.ids), 'person', 'people')}"
        people = counted(len(self._people), "person", "people")
        return f"{self.name}: {people} in {counted(self._scans, 'scan')}"

    def _count(self, message: Message) -> None:
        if isinstance(message, Tracks):
            self._placed += 1
            self._unsure += not self.tracker.is_placed
            self._people.update(message.rows["id"].tolist())
        elif isinstance(message, Scan):
            self._note_problems()  # with the scan before this one
            self._scans += 1

    def _note_problems(self) -> None:
        for problem in self.tracker.report().problems:
            self._problems.setdefault(problem.code, problem.message)
            self._troubled[problem.code] += 1


def _guide_for(
    recording: Recording, config: Config | None, model: "SiteModel | None"
) -> "Guide | None":
    """The configuration's map helps too, if it is in the recording's frame and fits the model."""
    from trodden.actors.guide import Guide
    from trodden.drivers.ros_map import read_map
    from trodden.drivers.site_map import SiteMap
    from trodden.motion.model import SiteModel

    plan, frame = None, model.frame if model and not model.is_empty else recording.frame
    if config and config.model.map and config.model.frame == frame:
        try:
            site = SiteMap(config.model.map, read_map(Path(config.model.map))[0])
            site.check(model or SiteModel())
            plan = site.plan
        except TroddenError as error:
            recording.notes.append(f"people are tracked without the map: {error}")
    return Guide(model or SiteModel(), plan) if model or plan else None


def _tracker_config(config: Config | None) -> TrackerConfig:
    """A recording places the scanner, not the robot, so the body moves to the scanner's frame."""
    if config is None:
        return TrackerConfig()
    mount_x, mount_y, heading = config.scanners[0].mount
    cos, sin = math.cos(heading), math.sin(heading)
    offsets = [(x - mount_x, y - mount_y) for x, y in config.tracker.body]
    body = tuple((cos * x + sin * y, cos * y - sin * x) for x, y in offsets)
    return msgspec.structs.replace(config.tracker, body=body)
