"""What the commands that serve the viewer share."""

import argparse
import asyncio
import atexit
import os
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, NoReturn

DEFAULT_PORT = 7480
GIL_TURN = 0.0005  # s; with Python's own 0.005, a busy tracker would hold up every frame


def add_port(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        metavar="N",
        help="the viewer's port on 127.0.0.1, or 0 for any free one (default: %(default)s)",
    )


def announce(address: str) -> None:
    print(f"Open {address} in a browser. Ctrl-C stops the viewer.", flush=True)


def until_signalled(work: Coroutine[Any, Any, None]) -> NoReturn:
    async def run() -> None:
        task = asyncio.create_task(work)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: task.cancelling() or task.cancel()
            )
        with suppress(asyncio.CancelledError):
            await task

    sys.setswitchinterval(GIL_TURN)
    asyncio.run(run())
    atexit._run_exitfuncs()  # one removes an unpacked bag
    os._exit(0)  # a thread may still be deep in the compiler
