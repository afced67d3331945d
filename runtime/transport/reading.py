"""Waits on plain ZeroMQ sockets, at a fraction of the cost of `zmq.asyncio`."""

import asyncio
from collections.abc import Callable

import zmq

_POLLIN = int(zmq.POLLIN)  # pyzmq's enums are slow, and `getsockopt` makes one for each call


def has_message(socket: zmq.Socket[bytes]) -> bool:
    return bool(zmq.zmq_poll([(socket, _POLLIN)], 0))


async def until_ready(socket: zmq.Socket[bytes], event: int) -> None:
    """For a socket that nothing else uses meanwhile, since any use can swallow its signal."""
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    while not zmq.zmq_poll([(socket, event)], 0):
        signalled.clear()
        loop.add_reader(descriptor := socket.fileno(), signalled.set)
        try:
            await signalled.wait()
        finally:
            loop.remove_reader(descriptor)


class Reader:
    """Calls `read` whenever messages arrive, until it raises.

    ZeroMQ signals only the first message after a socket was found empty. So `read` either
    empties it, or returns true to be called again when others have had their turn.
    """

    def __init__(self, read: Callable[[], bool | None]) -> None:
        self._read = read
        self._failure: asyncio.Future[None] | None = None
        self._next_turn: asyncio.Handle | None = None

    @property
    def is_running(self) -> bool:
        return self._failure is not None and not self._failure.done()

    async def run(self, descriptor: int) -> None:
        loop = asyncio.get_running_loop()
        self._failure = failure = loop.create_future()
        loop.add_reader(descriptor, self.read_now)
        try:
            self.read_now()
            await failure
        finally:
            loop.remove_reader(descriptor)

    def read_now(self) -> None:
        """Does nothing unless it is running. An error is raised by `run`, and not here."""
        if self._next_turn:
            self._next_turn.cancel()
        if self._failure is None or self._failure.done():
            return
        try:
            more = self._read()
            self._next_turn = self._failure.get_loop().call_soon(self.read_now) if more else None
        except Exception as error:
            self._failure.set_exception(error)
