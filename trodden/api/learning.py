"""Adds recordings and tracks to a model, if they all share its frame."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from trodden.actors.learner import TRAFFIC_FULL
from trodden.actors.sampler import Sampler
from trodden.api.intake import Intake, WallCheck
from trodden.api.options import as_path
from trodden.api.replay import OWN_FRAME, Replay
from trodden.api.tables import open_tracks
from trodden.api.wording import counted
from trodden.drivers.recordings import BagOptions, Recording, is_bag, open_recordings
from trodden.drivers.track_files.columns import TableOptions
from trodden.drivers.track_files.track_file import TrackSet, is_track_file
from trodden.motion.model import SiteModel
from trodden.runtime.config import Config, ModelConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Clusters, Message
from trodden.runtime.supervision.handler import run_inline

Source: TypeAlias = Recording | TrackSet
# Given a name, and a function that says what share is done, it shows that while its block runs.
Progress: TypeAlias = Callable[[str, Callable[[], float]], AbstractContextManager[object]]


class InputReport(NamedTuple):
    name: str
    summary: str
    notes: list[str]


def open_sources(inputs: Sequence[object], bags: BagOptions, tables: TableOptions) -> list[Source]:
    """Tracks in the order given, and then recordings, since several paths may make one of those."""
    tracks: list[Source] = []
    recorded: list[Path] = []
    for number, given in enumerate(inputs, 1):
        if (path := as_path(given)) and (is_bag(path) or not is_track_file(path, tables)):
            recorded.append(path)
        else:
            name = f"table {number}" if len(inputs) > 1 else "the table"
            tracks.append(open_tracks(given, tables, name))
    return [*tracks, *open_recordings(recorded, bags)]


def contents_of(model: SiteModel) -> str:
    states = counted(model.hmm.state_count, "state")
    transitions = counted(model.hmm.transition_count, "transition")
    return f"{states} and {transitions}, in the frame `{model.frame}`"


@dataclass
class Learning:
    """One `learn`. A `frame` that is given states that every input is in the map of that name."""

    model: SiteModel
    is_new: bool
    config: Config | None = None
    frame: str | None = None
    _origins: set[int] = field(default_factory=set, init=False)  # of the inputs so far

    def run(
        self, sources: Sequence[Source], progress: Progress = lambda *_: nullcontext()
    ) -> Iterator[InputReport]:
        """Learn each source in turn. After an error the model may hold a part of them."""
        replays = [
            Replay(source, self.config, i, model=self.model, for_learning=True)
            for i, source in enumerate(sources)
        ]
        self.settle_frame(replays)
        TrackSet.check_together([source for source in sources if isinstance(source, TrackSet)])
        for replay in replays:
            with progress(Path(replay.name).name, partial(getattr, replay.source, "progress")):
                outcome = self._learn(replay, replays)
            yield outcome
        if any(isinstance(source, TrackSet) for source in sources):
            reload = self.model.checkpoint()
            reload()  # so that it answers just as it will when saved and loaded

    def _learn(self, replay: Replay, everything: list[Replay]) -> InputReport:
        has_walkers, was_full = False, self.model.traffic.is_full

        def messages() -> Iterator[Message]:
            nonlocal has_walkers
            for message in run_inline([Sampler()], replay.messages()):
                has_walkers |= isinstance(message, Clusters) and bool(message.rows["linked"].any())
                yield message
            self.settle_frame(everything)  # a scanner with no poses may turn out to have moved

        source, intake = replay.source, Intake(self.model, replay.name)
        if isinstance(source, TrackSet):
            intake.learn_tracks(source, messages(), self._origins)
        else:
            intake.learn_recording(messages(), self._wall_check(source))
        self._origins.add(intake.origin)
        notes = replay.notes() + intake.notes
        if not intake.is_new:
            notes.append("it was learnt before, so nothing changed")
        elif not has_walkers:
            notes.append("nothing was learnt about where people walk, as nobody was seen walking")
        if self.model.traffic.is_full and not was_full:
            notes.append(TRAFFIC_FULL.message)
        return InputReport(replay.name, replay.summary(), notes)

    def _wall_check(self, source: Recording) -> WallCheck:
        return "none" if self.frame else "same_spot" if source.own_frame else "same_map"

    def settle_frame(self, replays: list[Replay]) -> None:
        frame = self.frame or self._common_frame(replays)
        if not self.is_new and frame != self.model.frame:
            raise TroddenError(
                f"the model was learnt in the frame {self.model.frame!r}, not {frame!r}; use "
                "another model, correct the frame's name, or convert it with `trodden model move`"
            )
        self.model.frame = frame

    def _common_frame(self, replays: list[Replay]) -> str:
        """The one frame that the model, the configuration and every input must agree on."""
        if not self.is_new:
            frame, owner = self.model.frame, "the model"
        elif configured := _configured_frame(self.config):
            frame, owner = configured, "the configuration"
        else:
            frame, owner = replays[0].frame, replays[0].name
        remedy = f"use another model, or pass `--frame {frame}` if they do share their coordinates"
        for replay in replays:
            if replay.drifts and (not self.is_new or len(replays) > 1):
                moved = replay.frame == OWN_FRAME
                cause = "has no poses and its scanner moves" if moved else "is placed by odometry"
                raise TroddenError(
                    f"{replay.name} {cause}, so its frame `{replay.frame}` has an origin "
                    f"that nothing else shares; {remedy}"
                )
            if replay.frame != frame:
                raise TroddenError(
                    f"{replay.name} is in the frame `{replay.frame}`, but {owner} is in `{frame}`; "
                    + remedy
                )
        return frame


def _configured_frame(config: Config | None) -> str | None:
    """A file that has no localiser and names no frame, as with [tracker] alone, has no say."""
    if config is None:
        return None
    has_no_map = config.localisation.source == "scans" and config.model.frame == ModelConfig().frame
    return None if has_no_map else config.model.frame
