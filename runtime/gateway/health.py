"""Gathers the parts' heartbeats into `health`."""

import time
from typing import Any

import msgspec

from trodden.runtime.protocol.messages import Heartbeat, Problem, Tracks
from trodden.runtime.transport.bus import PARTS

SILENT_AFTER = 3.5  # s without a heartbeat
STALE_AFTER = 2.0  # s without tracks; the slowest scanner takes 0.84 s over a scan
NEEDED_TO_START = {"tracker", "sampler", "learner"}
OF_THE_MODEL = ("floor", "epoch", "seq", "states", "transitions")


class Health:
    def __init__(self) -> None:
        self._beats: dict[str, tuple[float, Heartbeat]] = {}
        self._tracks_heard = -STALE_AFTER
        self._stamps: dict[str, float] = {}  # of the last tracks, by scanner
        self.last_scan: float | None = None  # the stamp of the last one that gave tracks
        self.scans = 0

    def hear(self, beat: Heartbeat) -> None:
        self._beats[beat.actor] = (time.monotonic(), beat)

    def hear_tracks(self, tracks: Tracks) -> None:
        if tracks.t != self._stamps.get(tracks.scanner):  # one scan sent over and over is no news
            self._tracks_heard = time.monotonic()
            self.last_scan = self._stamps[tracks.scanner] = tracks.t

    @property
    def is_ready(self) -> bool:
        return self._beats.keys() >= NEEDED_TO_START and self.is_alive("learner")

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self._tracks_heard > STALE_AFTER

    def is_alive(self, part: str) -> bool:
        return part in self._beats and time.monotonic() - self._beats[part][0] < SILENT_AFTER

    def problems(self) -> list[dict[str, str]]:
        found = [(part, problem) for part in PARTS for problem in self._problems(part)]
        if self.is_stale and not found:
            message = "no scan has been tracked lately; wait for the scanner and its poses"
            found = [("gateway", Problem("no_tracks", message))]
        return [{"actor": part, **msgspec.to_builtins(problem)} for part, problem in found]

    def summary(self) -> dict[str, Any]:
        problems = self.problems()
        model = self._beats["learner"][1].report.figures if "learner" in self._beats else {}
        return {
            "state": "starting" if not self._beats.keys() >= NEEDED_TO_START else _state(problems),
            "problems": problems,
            "actors": {part: self._describe(part) for part in PARTS},
            "scans": self.scans,
            "last_scan": self.last_scan,
            **{name: model.get(name) for name in OF_THE_MODEL},
        }

    def _problems(self, part: str) -> list[Problem]:
        if part not in self._beats:
            remedy = "wait, as a first start compiles for minutes, or start it"
            return [Problem("not_started", f"the {part} has not started; {remedy}")]
        if not self.is_alive(part):
            return [Problem("silent", f"the {part} has stopped; see its log")]
        return self._beats[part][1].report.problems

    def _describe(self, part: str) -> dict[str, Any]:
        if not self.is_alive(part):
            state = "down" if part in self._beats else "starting"
            return {"state": state, "rates": {}, "dropped": {}, "restarts": 0, "figures": {}}
        beat = self._beats[part][1]
        return {
            "state": _state(beat.report.problems),
            "rates": beat.rates,
            "dropped": beat.dropped,
            "restarts": beat.restarts,
            "figures": beat.report.figures,
        }


def _state(problems: list[Any]) -> str:
    return "degraded" if problems else "ok"
