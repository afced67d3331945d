"""What an actor's logic looks like, and the simplest way to run some."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar

from trodden.runtime.protocol.messages import Message, Report


class Handler(ABC):
    """A message in, messages out. It opens no socket and reads no clock."""

    hears: ClassVar[tuple[type[Message], ...]]

    @abstractmethod
    def handle(self, message: Message) -> Iterable[Message]: ...

    def report(self) -> Report:
        return Report()

    @property
    def may_wait(self) -> bool:
        """Whether, just now, it would do no harm if scans reached it in batches."""
        return False

    def warm_up(self) -> None:  # noqa: B027
        """Compile every kernel that this handler can reach, and change nothing."""


def run_inline(handlers: Iterable[Handler], messages: Iterable[Message]) -> Iterator[Message]:
    """Pass `messages` down a chain of handlers with no sockets, and yield all that is said."""
    for handler in handlers:
        messages = _through(handler, messages)
    return iter(messages)


def _through(handler: Handler, messages: Iterable[Message]) -> Iterator[Message]:
    for message in messages:
        yield message
        if isinstance(message, handler.hears):
            yield from handler.handle(message)
