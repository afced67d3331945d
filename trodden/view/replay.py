"""A recording, tracked once in the background and then shown at any time that a page asks for."""

import asyncio
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np

from trodden.actors.sampler import Sampler
from trodden.api.replay import Replay
from trodden.client.connection import Body
from trodden.drivers.site_map import SiteMap
from trodden.motion.forecast.live_people import MEMORY
from trodden.motion.model import SiteModel
from trodden.motion.records import ESTIMATE
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Clusters, Message, Scan, Tracks, View
from trodden.runtime.supervision.handler import run_inline
from trodden.runtime.supervision.supervisor import in_daemon_thread
from trodden.view.frames import empty_frame, frame_at, people_in
from trodden.view.journal import SILENCE, JournalFrame
from trodden.view.local_model import ModelSource
from trodden.view.scratch_model import ScratchModel
from trodden.view.sightings import PERSON, Joiner, Sighting, Tracked

OPENING_PATIENCE = 3.0  # s; a long bag takes longer to open, and the page does not wait for it
TIMELINE_MARKS = 400


class ReplaySource(ModelSource):
    """With no `model` it learns one of its own, as far as the time that is shown.

    `warn` gets each warning once, from any thread.
    """

    mode = "replay"

    def __init__(
        self,
        title: str,
        open_replay: Callable[[], Replay],
        model: SiteModel | None,
        site: SiteMap | None,
        warn: Callable[[str], None],
    ) -> None:
        super().__init__(title, model or SiteModel())
        self._open_replay, self._warn = open_replay, warn
        self._scratch = None if model else ScratchModel(self.journal, site)
        self._replay: Replay | None = None
        self._failure: str | None = None
        self._warned: set[str] = set()  # the codes of problems
        self._is_read = self._is_stopping = False

    async def open(self) -> None:
        loop, opened = asyncio.get_running_loop(), asyncio.get_running_loop().create_future()

        def read() -> None:
            self._replay = self._open_replay()
            loop.call_soon_threadsafe(opened.set_result, None)
            self._read(self._replay)

        self._reading = asyncio.create_task(in_daemon_thread(read))
        outcomes = opened, self._reading
        await asyncio.wait(outcomes, timeout=OPENING_PATIENCE, return_when=asyncio.FIRST_COMPLETED)
        if self._reading.done():
            self._reading.result()

    async def run(self) -> None:
        try:
            await self._reading
            await super().run()
        finally:
            self._is_stopping = True

    def status(self) -> Body:
        end, replay = self.journal.end, self._replay
        share = 1.0 if self._is_read else replay.source.progress if replay else 0.0
        length = end / share if share else end
        width = max(math.ceil(length / TIMELINE_MARKS), 1)
        timeline: Body = {"end": end, "length": length, "is_read": self._is_read}
        timeline |= {"width": width, "marks": self.journal.marks(width), "failure": self._failure}
        notes: list[str] = []
        if replay:
            notes = self._titled(replay.notes() if self._is_read else replay.source.notes)
        problems = self._scratch.problems if self._scratch else ()
        return {"timeline": timeline, "notes": notes, "problems": problems}

    async def frame(self, at: float, step: int, horizon: float) -> Body:
        scanned = self.journal.scan_time(at, step)
        if scanned is None:
            return empty_frame(self._why_no_scans())
        frame = frame_at(self.journal, scanned, horizon)
        if not step and min(at, self.journal.end) - scanned > SILENCE:
            frame["outage"] = "The recording has no scans here"
        return frame

    def _titled(self, notes: Iterable[str]) -> list[str]:
        return [f"{self.title}: {note}" for note in notes]

    def _why_no_scans(self) -> str:
        if self._is_read:
            return "The recording has no scans"
        if self._replay is None:
            return "Opening the recording"
        return "Starting the tracker, which compiles for a minute the first time"

    def _model_at(self, at: float) -> tuple[SiteModel, str]:
        if self._scratch is None:
            return super()._model_at(at)
        learnt = self._scratch.model_at(at)
        for problem in self._scratch.problems:
            if problem.code not in self._warned:
                self._warned.add(problem.code)
                self._warn(problem.message)
        return learnt

    def _tracks_until(self, at: float) -> Iterator[Tracks]:
        people = people_in(self.journal.sightings(at))
        if people is not None:
            yield from map(_as_tracks, self.journal.keyframes(at - MEMORY, at))
            yield _as_tracks(JournalFrame(at, people))

    def _read(self, replay: Replay) -> None:
        joiner = Joiner()
        try:
            for message in run_inline([Sampler()] if self._scratch else [], replay.messages()):
                if self._is_stopping:
                    return
                if isinstance(message, Scan | Tracks):
                    joiner.hear_problems(replay.tracker.report().problems)
                for sighting in self._hear(message, joiner):
                    self.journal.add(sighting)
        except TroddenError as error:  # what came before it is still worth seeing
            self._failure = f"the replay stops at {self.journal.end:.1f} s: {error}"
        joiner.hear_problems(replay.tracker.report().problems)
        with suppress(TroddenError):
            for sighting in joiner.finish():
                self.journal.add(sighting)
        for note in self._titled(replay.notes()):
            self._warn(note)
        if self._failure:
            self._warn(self._failure)
        self._is_read = True

    def _hear(self, message: Message, joiner: Joiner) -> Iterable[Sighting]:
        match message:
            case Scan():
                return joiner.hear_scan(message)
            case Tracks(t, rows, scanner, pose):
                people = rows[list(PERSON.names or ())].astype(PERSON)
                return joiner.hear_tracks(Tracked(t, scanner, pose, people))
            case Clusters() | View() if self._scratch:
                self.journal.add_observation(message)
        return ()


def _as_tracks(keyframe: JournalFrame) -> Tracks:
    at, people = keyframe
    rows = np.zeros(len(people), ESTIMATE)
    rows[list(PERSON.names or ())] = people
    rows["t"], rows["position"] = at, people["mean"][:, :2]
    return Tracks(at, rows)
