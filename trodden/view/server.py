"""Serves the page, and answers its requests from a source.

The page asks for each thing when it is ready for it, so nothing queues up for a slow tab, and a
hidden one asks for nothing. Every route is a GET that changes nothing.
"""

import math
import secrets
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta, Struct
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from trodden.client import ServiceError
from trodden.client.connection import Body
from trodden.motion.traffic.hours import Day
from trodden.runtime.protocol.queries import Coordinate, Horizon, Hour, Time, TrackId
from trodden.view import privacy
from trodden.view.floor_maps import FloorMaps
from trodden.view.layers import (
    FORECAST_STEPS,
    describe_forecast,
    describe_forecasts,
    describe_place,
    describe_traffic,
    describe_week,
)
from trodden.view.live import LiveSource
from trodden.view.metrics import HealthCollector
from trodden.view.source import Source

PAGE = Path(__file__).parent / "page"
DEFAULT_HORIZON = 4.0  # s
TRAFFIC_REACH = 99.0  # m each way, where all the traffic is too much for one query
PLACE_REACH = 48.0  # m each way, at most

Extent = Annotated[float, Meta(gt=0, le=1e6)]


class Request(Struct, frozen=True):
    """Everything that the page may put in a query string."""

    at: Time = 0.0
    step: Annotated[int, Meta(ge=-1, le=1)] = 0
    horizon: Horizon | None = None
    person: TrackId | None = None  # the only one to forecast
    have: str = ""  # the version of the HMM that the page holds
    history: str = "[]"  # JSON rows of t, x, y
    hour: Hour | None = None
    day: Day | None = None
    x: Coordinate = 0.0  # the middle of the picture
    y: Coordinate = 0.0
    width: Extent = 1.0  # of the ground in it
    height: Extent = 1.0

    def bounds(self, reach: float = math.inf) -> list[float]:
        across, up = min(self.width / 2, reach), min(self.height / 2, reach)
        return [self.x - across, self.y - up, self.x + across, self.y + up]


class Viewer:
    def __init__(self, source: Source, maps: FloorMaps | None = None) -> None:
        self._source, self._maps = source, maps
        self._run = secrets.token_hex(8)  # tells a page that another viewer has taken this port

    async def serve(self, listener: socket.socket, announce: Callable[[str], None]) -> None:
        """Open the source, `announce` the page's address, and serve until cancelled."""
        await self._source.open()
        runner = web.AppRunner(self.application(), handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            announce("http://{}:{}/".format(*listener.getsockname()))
            await self._source.run()
        finally:
            await runner.cleanup()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[privacy.refuse_strangers])
        app.on_response_prepare.append(privacy.add_headers)
        answers = [self.status, self.frame, self.forecasts, self.probe]
        answers += [self.hmm, self.traffic, self.week, self.place]
        app.add_routes(web.get(f"/data/{each.__name__}", _as_json(each)) for each in answers)
        app.router.add_get("/", _index)
        app.router.add_get("/data/map.png", self._map)
        app.router.add_get("/metrics", self._metrics)
        app.router.add_static("/page", PAGE)
        return app

    async def status(self, _: Request) -> Body:
        source = self._source
        placed: Body | None = None
        if ground := self._maps and self._maps.of(source.floor):
            placed = {"floor": source.floor, "known": ground.known}
            placed |= {"resolution": ground.resolution, "origin": ground.origin}
        about = {"run": self._run, "mode": source.mode, "title": source.title, "map": placed}
        return about | source.status()

    async def frame(self, request: Request) -> Body:
        frame = await self._source.frame(request.at, request.step, request.horizon or 0.0)
        return frame | {"floor": self._source.floor}

    async def forecasts(self, request: Request) -> Body:
        horizon = request.horizon or DEFAULT_HORIZON
        if request.person is None:
            return await self._source.forecasts(request.at, horizon)
        reply = await self._predict(request, track=request.person)
        return describe_forecasts([reply | {"id": request.person}], reply["at"], horizon)

    async def probe(self, request: Request) -> Body:
        history = msgspec.json.decode(request.history, type=list[tuple[float, float, float]])
        return describe_forecast(await self._predict(request, history=history))

    async def hmm(self, request: Request) -> Body:
        return await self._source.hmm(request.at, request.have)

    async def traffic(self, request: Request) -> Body:
        ask, at, bounds = self._source.ask, request.at, None
        try:
            all_day = await ask(at, "traffic")
        except ServiceError as error:
            if error.code != "too_large":
                raise
            x, y = request.x, request.y
            bounds = [x - TRAFFIC_REACH, y - TRAFFIC_REACH, x + TRAFFIC_REACH, y + TRAFFIC_REACH]
            all_day = await ask(at, "traffic", bounds=bounds)
        if request.hour is None and request.day is None:
            return describe_traffic(all_day, all_day)
        then = await ask(at, "traffic", bounds=bounds, hour=request.hour, day=request.day)
        return describe_traffic(then, all_day)

    async def week(self, request: Request) -> Body:
        return describe_week(await self._source.ask(request.at, "week", bounds=request.bounds()))

    async def place(self, request: Request) -> Body:
        bounds = request.bounds(PLACE_REACH)
        return describe_place(await self._source.ask(request.at, "place", bounds=bounds))

    async def _predict(self, request: Request, **subject: object) -> Body:
        horizon = request.horizon or DEFAULT_HORIZON
        step = horizon / FORECAST_STEPS
        return await self._source.ask(request.at, "predict", horizon=horizon, step=step, **subject)

    async def _map(self, _: web.Request) -> web.Response:
        if not (ground := self._maps and self._maps.of(self._source.floor)):
            raise web.HTTPNotFound
        return web.Response(body=ground.png, content_type="image/png")

    async def _metrics(self, _: web.Request) -> web.Response:
        if not isinstance(self._source, LiveSource):
            raise web.HTTPNotFound(text="Only a live service has metrics.\n")
        text = generate_latest(HealthCollector(self._source.health))
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGE / "index.html")


def _as_json(answer: Callable[[Request], Awaitable[Body]]) -> Handler:
    """Bytes go as base64. A refusal is an ordinary reply, since an idle service gives many."""

    async def handle(request: web.Request) -> web.Response:
        try:
            body = await answer(msgspec.convert(dict(request.query), Request, strict=False))
        except msgspec.DecodeError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        except ServiceError as error:
            body = {"refused": str(error)}
        return web.Response(body=msgspec.json.encode(body), content_type="application/json")

    return handle
