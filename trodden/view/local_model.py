"""A model in the viewer's own memory, which answers queries as a service would."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from trodden.actors.learner import Learner
from trodden.client import Mirror, ServiceError
from trodden.client.connection import Body, pack_query
from trodden.motion.model import SiteModel
from trodden.runtime.protocol.messages import Tracks
from trodden.runtime.protocol.queries import QueryError, decode_query
from trodden.view.frames import empty_frame
from trodden.view.layers import describe_hmm
from trodden.view.source import Source

Result = TypeVar("Result")


class ModelSource(Source):
    mode = "model"

    def __init__(self, title: str, model: SiteModel) -> None:
        super().__init__(title)
        self._model = model
        self._worker = ThreadPoolExecutor(1)  # the only thread that touches the model

    def status(self) -> Body:
        return {}

    async def frame(self, at: float, step: int, horizon: float) -> Body:
        return empty_frame(None)

    async def ask(self, at: float, op: str, **fields: Any) -> Body:
        def answer() -> Body:
            model, _ = self._model_at(at)
            return _answer(model, op, fields, self._tracks_until(at)) | {"at": at}

        return await self._in_worker(answer)

    async def hmm(self, at: float, have: str) -> Body:
        def describe() -> Body:
            model, version = self._model_at(at)
            return {"version": version} | ({} if version == have else _describe_hmm(model))

        return await self._in_worker(describe)

    def _model_at(self, at: float) -> tuple[SiteModel, str]:
        """The model, and the version of its HMM."""
        return self._model, "stored"

    def _tracks_until(self, at: float) -> Iterable[Tracks]:
        return ()

    async def _in_worker(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._worker, work)


def _answer(model: SiteModel, op: str, fields: Body, tracks: Iterable[Tracks] = ()) -> Body:
    learner = Learner(model, epoch=0)
    try:
        query = decode_query(pack_query(op, fields))
        for message in tracks if query.is_live else ():
            list(learner.handle(message))
        return learner.answer(query)
    except QueryError as error:
        raise ServiceError(error.code, str(error)) from None


def _describe_hmm(model: SiteModel) -> Body:
    pages, mirror = [_answer(model, "snapshot", {})], Mirror()
    while "cursor" in pages[-1]:
        pages.append(_answer(model, "snapshot", {"cursor": pages[-1]["cursor"]}))
    mirror.load(pages)
    return describe_hmm(mirror.states.values(), mirror.transitions.values())
