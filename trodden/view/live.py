"""A running service, seen as any client sees it.

It hears scans and the model only while some page asks for them, and it leaves the learner idle
for most of the time however many pages ask.
"""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from contextlib import aclosing, suppress
from typing import Any

import msgspec
import numpy as np

from trodden.client import AsyncClient, Mirror, ServiceError
from trodden.client.connection import Body, silence
from trodden.runtime.protocol.messages import Scan
from trodden.view.frames import ROBOT_PATH, empty_frame, frame_at
from trodden.view.journal import SILENCE, Journal
from trodden.view.layers import describe_hmm
from trodden.view.paced_forecasts import PacedForecasts
from trodden.view.sightings import PERSON, Joiner, Tracked
from trodden.view.source import Source

SERVICE_SILENCE = 3.5  # s; a running service publishes `health` every second
UNWATCHED_AFTER = 5.0  # s without a request
LONGEST_WAIT = 0.5  # s for the next scan, before a page gets the old one again
MAX_LAG = 2.0  # s of scans waiting to be heard, past which they are dropped
QUERY_PATIENCE = 15.0  # s; asking a busy service again would only add to its work
REST = 4.0  # after each query, in multiples of the time that it took
LONGEST_REST = 1.0  # s
CHANGING_FLOOR = "the service is changing floor"


class OnDemand:
    """Runs an endless job for as long as it is wanted."""

    def __init__(self, job: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._job = job
        self._task: asyncio.Task[None] | None = None
        self._expiry: asyncio.TimerHandle | None = None

    def want(self) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._job())
        self.prolong()

    def prolong(self) -> None:
        """It does not start a job that has stopped."""
        if self._expiry:
            self._expiry.cancel()
        self._expiry = asyncio.get_running_loop().call_later(UNWATCHED_AFTER, self.stop)

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = None


class LiveSource(Source):
    mode = "live"

    def __init__(self, client: AsyncClient, title: str = "") -> None:
        super().__init__(title or client.query_endpoint)
        self._client = client
        self._health: Body = {}
        self._health_heard = self._scan_heard = self._listening_since = -math.inf
        self._news = asyncio.Event()
        self._mirror = Mirror()
        self._scans, self._model = OnDemand(self._hear_scans), OnDemand(self._hear_model)
        self._turn, self._rest_until = asyncio.Lock(), 0.0
        self._forecasts = PacedForecasts(self._predict_all)
        self._tracks_floor: str | None = None

    @property
    def floor(self) -> str | None:
        """The tracks say it first. With no scans, `health` still does."""
        return self._tracks_floor if self._is_hearing else self._health.get("floor")

    @property
    def _is_hearing(self) -> bool:
        return time.monotonic() - self._scan_heard < SILENCE

    @property
    def health(self) -> Body | None:
        """None while the service is away."""
        return self._health if time.monotonic() - self._health_heard < SERVICE_SILENCE else None

    async def open(self) -> None:
        try:
            status = await self._client.status()
        except ServiceError as error:
            if "state" not in error.reply:  # a service that is starting refuses, with its health
                raise
            status = error.reply
        self._health, self._health_heard = status, time.monotonic()
        self._client.timeout = QUERY_PATIENCE

    async def run(self) -> None:
        try:
            async with aclosing(self._client.subscribe("health")) as messages:
                async for _, self._health in messages:
                    self._health_heard = time.monotonic()
                    self._keep_up()
        finally:
            self._scans.stop()
            self._model.stop()

    def status(self) -> Body:
        return {"health": self.health}

    async def frame(self, at: float, step: int, horizon: float) -> Body:
        self._scans.want()
        self._model.prolong()  # a large one is asked for seldom, and is dear to fetch afresh
        if at == self.journal.end:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), LONGEST_WAIT)
        journal, health = self.journal, self.health
        frame = empty_frame(None) if journal.stamp is None else frame_at(journal, journal.end)
        problems = health["problems"] if health else [self._absence()]
        outage = self._outage() or frame["outage"]
        if self.floor != self._tracks_floor:  # the last scans were on another
            frame = empty_frame(None)
        return frame | {"outage": outage, "problems": problems}

    async def forecasts(self, at: float, horizon: float) -> Body:
        return await self._forecasts.ahead(horizon)

    async def ask(self, at: float, op: str, **fields: Any) -> Body:
        if self.health is None:
            raise silence(self._client.query_endpoint)
        async with self._turn:
            await asyncio.sleep(self._rest_until - time.monotonic())
            began = time.monotonic()
            try:
                reply = await self._client.ask(op, **fields)
            finally:
                now = time.monotonic()
                self._rest_until = now + min(REST * (now - began), LONGEST_REST)
        journal = self.journal
        if journal.stamp is not None and "last_scan" in reply:
            at = journal.end + reply["last_scan"] - journal.stamp
        if reply.get("floor", self.floor) != self.floor:
            raise ServiceError("not_ready", CHANGING_FLOOR)
        return reply | {"at": at, "took": now - began}

    async def hmm(self, at: float, have: str) -> Body:
        self._model.want()
        mirror = self._mirror
        is_ready = not mirror.needs_snapshot and mirror.floor == self.floor
        version = f"{mirror.epoch}:{mirror.seq}" if is_ready else have
        if version == have:
            return {"version": version}
        tables = describe_hmm(mirror.states.values(), mirror.transitions.values())
        return {"version": version, **tables}

    async def _predict_all(self, horizon: float, step: float) -> Body:
        return await self.ask(0.0, "predict", track="all", horizon=horizon, step=step)

    def _outage(self) -> str | None:
        now = time.monotonic()
        if self.health is None:
            return f"The service has been silent for {_span(now - self._health_heard)}"
        if self._is_hearing:
            return None
        if self._health["state"] == "starting":
            return "The service is starting"
        silent_for = now - max(self._scan_heard, self._listening_since)
        if silent_for < SILENCE:
            return "Waiting for scans"
        return f"No scans for {_span(silent_for)}"

    def _absence(self) -> Body:
        return {"code": "silent", "message": str(silence(self._client.publish_endpoint))}

    def _keep_up(self) -> None:
        """Scans that have queued up must not pass for the present."""
        stamp, newest = self.journal.stamp, self._health["last_scan"]
        lag = 0.0 if stamp is None or newest is None else newest - stamp
        if self._is_hearing and lag > MAX_LAG:
            self._scans.stop()
        self.journal.forget(self.journal.end - SILENCE, self.journal.end - ROBOT_PATH)

    async def _hear_scans(self) -> None:
        joiner = self._start_again(self._health.get("floor"))
        self._scan_heard, self._listening_since = -math.inf, time.monotonic()
        async with aclosing(self._client.subscribe("scan", "tracks")) as messages:
            async for topic, body in messages:
                if topic == "scan":
                    sightings = joiner.hear_scan(msgspec.convert(body, Scan))
                else:
                    if body.get("floor") != self._tracks_floor:
                        joiner = self._start_again(body.get("floor"))
                    sightings = joiner.hear_tracks(_tracked(body))
                for sighting in sightings:
                    self.journal.add(sighting)
                    self._scan_heard = time.monotonic()
                    self._news.set()
                    self._news.clear()

    def _start_again(self, floor: str | None) -> Joiner:
        """With no trails, path or forecasts from before."""
        self.journal, self._tracks_floor = Journal(), floor
        self._forecasts.forget()
        return Joiner()

    async def _hear_model(self) -> None:
        async with aclosing(self._client.mirror()) as mirrors:
            async for self._mirror in mirrors:
                pass


def _tracked(body: Body) -> Tracked:
    rows = [
        (p["id"], (p["x"], p["y"], p["vx"], p["vy"]), p["confidence"], p["seen"])
        for p in body["tracks"]
    ]
    return Tracked(body["t"], body["scanner"], tuple(body["scanner_pose"]), np.array(rows, PERSON))


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
