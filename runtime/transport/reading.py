"""Waits on a ZeroMQ socket with a plain callback, at a fraction of the cost of awaiting it."""

import asyncio
from collections.abc import Callable

import zmq

_POLLIN = int(zmq.POLLIN)  # pyzmq's enums are slow, and `getsockopt` makes one for each call


def has_message(socket: zmq.Socket[bytes]) -> bool:
    return bool(zmq.zmq_poll([(socket, _POLLIN)], 0))


async def keep_reading(descriptor: int, read: Callable[[], bool | None]) -> None:
    """Call `read` whenever messages arrive, until it raises.

    ZeroMQ signals only the first message after a socket was found empty. So `read` either
    empties it, or returns true to be called again when others have had their turn.
    """
    next_turn: asyncio.Handle | None = None

    def on_arrival() -> None:
        nonlocal next_turn
        if next_turn:
            next_turn.cancel()
        if failure.done():
            return
        try:
            next_turn = loop.call_soon(on_arrival) if read() else None
        except Exception as error:
            failure.set_exception(error)

    loop = asyncio.get_running_loop()
    failure = loop.create_future()
    loop.add_reader(descriptor, on_arrival)
    try:
        on_arrival()
        await failure
    finally:
        loop.remove_reader(descriptor)
