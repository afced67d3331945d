"""Adds recordings and tracks to a model, if they all share its frame."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from trodden.actors.learner import TRAFFIC_FULL
from trodden.actors.sampler import Sampler
from trodden.api.intake import WallCheck, learn_input, learnt_before
from trodden.api.options import as_path
from trodden.api.replay import OWN_FRAME, Replay
from trodden.api.tables import open_tracks
from trodden.api.wording import counted
from trodden.drivers.recordings import BagOptions, Recording, is_bag, open_recordings
from trodden.drivers.recordings.columns import TableOptions
from trodden.drivers.recordings.track_file import TrackSet, is_track_file
from trodden.motion.model import Model
from trodden.motion.traffic.survey import Coverage
from trodden.runtime.config import Config, ModelConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Clusters, Message
from trodden.runtime.supervision.handler import run_inline

Source: TypeAlias = Recording | TrackSet
# Given a name, and a function that says what share is done, it shows that while its block runs.
Progress: TypeAlias = Callable[[str, Callable[[], float]], AbstractContextManager[object]]


class Outcome(NamedTuple):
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


def contents_of(model: Model) -> str:
    states = counted(model.hmm.state_count, "state")
    transitions = counted(model.hmm.transition_count, "transition")
    return f"{states} and {transitions}, in the frame `{model.frame}`"


@dataclass
class Learning:
    """One `learn`. A `frame` that is given states that every input is in the map of that name."""

    model: Model
    is_new: bool
    config: Config | None = None
    frame: str | None = None

    def run(
        self, sources: Sequence[Source], progress: Progress = lambda *_: nullcontext()
    ) -> Iterator[Outcome]:
        """Learn each source in turn. After an error the model may hold the ones before it."""
        coverage = Coverage()
        replays = [Replay(source, self.config, i, coverage) for i, source in enumerate(sources)]
        self.settle_frame(replays)
        for replay in replays:
            with progress(Path(replay.name).name, partial(getattr, replay.source, "progress")):
                outcome = self._learn(replay, replays)
            yield outcome

    def _learn(self, replay: Replay, everything: list[Replay]) -> Outcome:
        has_walkers, was_full = False, self.model.traffic.is_full

        def messages() -> Iterator[Message]:
            nonlocal has_walkers
            for message in run_inline([Sampler()], replay.messages()):
                has_walkers |= isinstance(message, Clusters) and bool(message.rows["linked"].any())
                yield message
            self.settle_frame(everything)  # a scanner with no poses may turn out to have moved

        source, check = replay.source, self._wall_check(replay.source)
        was_new = not isinstance(source, TrackSet) or self._leave_out_known_rows(source)
        was_new = was_new and learn_input(self.model, messages(), replay.name, check)
        notes = replay.notes()
        if not was_new:
            notes.append("it was learnt before, so nothing changed")
        elif not has_walkers:
            notes.append("nothing was learnt about where people walk, as nobody was seen walking")
        if self.model.traffic.is_full and not was_full:
            notes.append(TRAFFIC_FULL.message)
        return Outcome(replay.name, replay.summary(), notes)

    def _wall_check(self, source: Source) -> WallCheck:
        has_own_frame = isinstance(source, Recording) and source.own_frame
        return "none" if self.frame else "same_spot" if has_own_frame else "same_map"

    def _leave_out_known_rows(self, source: TrackSet) -> bool:
        """Returns False if that is all of them."""
        known = learnt_before(self.model, source.positions())
        if not known.any():
            return True
        if not known.all():
            source.left_out = known
            source.notes.append(f"rows that were learnt before are left out: {known.sum():,}")
        return not known.all()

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
