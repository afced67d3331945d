"""What the page can ask of a service, a recording or a model, whichever it shows."""

import asyncio
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from trodden.client.connection import Body
from trodden.view.journal import Journal
from trodden.view.layers import FORECAST_STEPS, describe_forecasts


class Source(ABC):
    """`at` is a time in the journal. It means nothing to a source that has only a present."""

    mode: ClassVar[str]

    def __init__(self, title: str) -> None:
        self.title = title
        self.journal = Journal()

    async def open(self) -> None:  # noqa: B027
        """Raise TroddenError if there is nothing to show."""

    async def run(self) -> None:
        """Work in the background until cancelled."""
        await asyncio.Event().wait()

    @property
    def floor(self) -> str | None:
        """The name of the one that is shown now, if it has a name."""
        return None

    async def forecasts(self, at: float, horizon: float) -> Body:
        """Everyone's, as the page draws them."""
        step = horizon / FORECAST_STEPS
        reply = await self.ask(at, "predict", track="all", horizon=horizon, step=step)
        return describe_forecasts(reply["people"], reply["at"], horizon)

    @abstractmethod
    def status(self) -> Body:
        """What the page fetches once a second."""

    @abstractmethod
    async def frame(self, at: float, step: int, horizon: float) -> Body:
        """The scene `step` scans from `at`, with `horizon` seconds of its future if known."""

    @abstractmethod
    async def ask(self, at: float, op: str, **fields: Any) -> Body:
        """A query of the protocol. Raises ServiceError if it is refused."""

    @abstractmethod
    async def hmm(self, at: float, have: str) -> Body:
        """The HMM's `version` and, unless the page has that one, its states and transitions."""
