"""Takes one input into a model: once, and only if it is of the same place."""

from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from typing import Literal, TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from trodden.actors.learner import Learner
from trodden.actors.probation import Probation, field_of_view
from trodden.api.wording import counted
from trodden.drivers.track_files.track_file import TrackSet
from trodden.motion.map.fingerprint import Fingerprint
from trodden.motion.map.place_check import Placing
from trodden.motion.map.walls import Walls
from trodden.motion.model import SiteModel
from trodden.motion.points import as_points
from trodden.motion.records import SAMPLE_PERIOD, Flags, Position
from trodden.motion.tables import Columns
from trodden.motion.traffic.coverage import NewTracks
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Clusters, Message, Positions, Scan, View
from trodden.runtime.storage.input_digest import InputDigest, KnownScans, KnownWalks
from trodden.runtime.supervision.handler import run_inline

# A scanner's own frame is another's only if it stood in the same spot, and so saw the same walls.
WallCheck: TypeAlias = Literal["none", "same_map", "same_spot"]
FEWEST_IN_VIEW = 8  # wall points, 0.1 m apart, that tell one spot from another


class Intake:
    """Its `messages` are all that the input, its tracker and its sampler say.

    An input with nothing that `is_new`, or a recording that is refused, leaves the model as it was.
    """

    def __init__(self, model: SiteModel, name: str) -> None:
        self._model, self._name = model, name
        self.origin = model.origins.current
        self.is_new = False
        self.notes: list[str] = []

    def learn_recording(self, messages: Iterable[Message], check: WallCheck) -> None:
        model, digest = self._model, InputDigest()
        scans = KnownScans(model.origins.scans.rows)
        known, seen = model.traffic.wall_grid.fingerprint(), Walls({})
        is_checked, learner = check != "none" and len(known.walls) > 0, Learner(model)
        placing = Placing.FIXED if check == "same_spot" else Placing.DRIFTING
        probation = None if check == "none" else learner.guard(placing)

        def observed() -> Iterator[Message]:
            """The place is judged by every view, as the new ones may be too few to show a wall."""
            for message in messages:
                digest.add(message)
                if is_checked and isinstance(message, View):
                    seen.observe(field_of_view(message), as_points(message.walls))
                yield message

        with self._transaction(digest):
            for _ in run_inline([learner], _new_parts(observed(), scans)):
                pass
            learner.finish()
            self.is_new = scans.has_news and digest.uid not in model.origins
            is_known_in_part = bool(scans.seconds)
            if (
                probation and self.is_new and is_checked and not is_known_in_part
            ) and _is_elsewhere(seen.fingerprint(), known, probation):
                raise TroddenError(
                    f"the walls in {self._name} are not where the model has them (wrong_place), so "
                    f"it is of another place, or its frame has another origin; {self._remedy}"
                )
            model.origins.scans.add(self._own({"digest": np.array(scans.new_digests, np.int64)}))
        if self.is_new and scans.seconds:
            self.notes.append(f"left out, as learnt before: {counted(scans.seconds, 'second')}")
        if probation and (seconds := round(probation.seconds_dropped)):
            self.notes.append(
                f"left out, as the walls in view contradict the model's (wrong_place): "
                f"{counted(seconds, 'second')}; {self._remedy}"
            )

    def learn_tracks(
        self, tracks: TrackSet, messages: Iterable[Message], alongside: Set[int]
    ) -> None:
        """`messages` must not have begun. The origins `alongside` came in the same `learn`."""
        model, digest, rows = self._model, InputDigest(), tracks.to_learn
        walks = KnownWalks(rows, model.origins.walks.rows)
        walks.include(_earlier_inputs(model, rows))
        tracks.to_learn, resumed = walks.remainder()
        digest.add(Positions(tracks.to_learn))
        self.is_new = walks.count < max(len(rows), 1) and digest.uid not in model.origins
        if not (self.is_new and len(rows)):
            return
        new = NewTracks(tracks.to_learn, resumed, tracks.stays(), walks.origins)
        model.traffic.survey_tracks(new, alongside)
        for _ in run_inline([Learner(model)], messages):
            pass
        model.origins.walks.add(self._own(walks.digests()))
        model.origins.identify(digest.uid, self._name)
        model.begin_origin()
        if walks.count:
            self.notes.append(f"left out, as learnt before: {counted(walks.count, 'row')}")

    @property
    def _remedy(self) -> str:
        return (
            "learn another floor with `--floor NAME`, and another place into another model; after "
            "rebuilding works, or if they do share their coordinates, pass "
            f"`--frame {self._model.frame}`"
        )

    @contextmanager
    def _transaction(self, digest: InputDigest) -> Iterator[None]:
        model = self._model
        reload = model.checkpoint()
        try:
            yield
            if self.is_new:
                model.end_tracks()
                model.origins.identify(digest.uid, self._name)
                reload = model.checkpoint()
        finally:
            reload()  # so that it answers just as it will when saved and loaded

    def _own(self, digests: Columns) -> Columns:
        return digests | {"origin": np.full(len(digests["digest"]), self.origin)}


def _new_parts(messages: Iterable[Message], scans: KnownScans) -> Iterator[Message]:
    """The tracker has had every scan, so that it is settled where the new ones begin."""
    for message in messages:
        if isinstance(message, Scan):
            scans.add(message)
        if isinstance(message, Clusters) and scans.seconds:
            rows = message.rows.compress(~scans.holds(message.rows["t"]))
            rows["linked"] &= ~scans.holds(rows["t"] - SAMPLE_PERIOD)
            yield replace(message, rows=rows)
        elif not (isinstance(message, View) and scans.holds(_middle(message))[0]):
            yield message


def _middle(view: View) -> NDArray[np.float64]:
    return np.array([view.t - view.duration / 2])


def _earlier_inputs(model: SiteModel, rows: NDArray[Position]) -> Flags:
    """Which of some rows, in time order, make up whole origins, as of a format with no digests."""
    times, found = np.ascontiguousarray(rows["t"]), np.zeros(len(rows), bool)
    digested = set(np.unique(model.origins.walks.rows["origin"]).tolist())
    for origin, (start, end) in model.traffic.spans.items():
        part = slice(times.searchsorted(start), times.searchsorted(end, "right"))
        if origin not in digested and start in times[part][:1]:
            digest = InputDigest()
            digest.add(Positions(rows[part]))
            found[part] |= digest.uid == model.origins.by_number[origin].uid
    return found


def _is_elsewhere(seen: Fingerprint, known: Fingerprint, probation: Probation) -> bool:
    """A recording that has shown itself to be here is only cut, wherever it leaves."""
    agreement, fewest = known.agreement(seen), min(len(seen.walls), len(known.walls))
    if probation.placing is Placing.FIXED:
        is_unlike = fewest >= FEWEST_IN_VIEW and agreement.shared < fewest / 2
        return is_unlike or agreement.contradicts or probation.seconds_dropped > 0
    if probation.check.has_fitted:
        return probation.is_refuted
    return probation.seconds_dropped > 0 or agreement.contradicts
