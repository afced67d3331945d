"""Run the service until SIGTERM or Ctrl-C, all in one process or one part in each."""

import argparse
import asyncio
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import structlog

from trodden.runtime.clock import Clock
from trodden.runtime.config import Config, load_config
from trodden.runtime.logs import configure_logs
from trodden.runtime.supervision import systemd
from trodden.runtime.transport.bus import PARTS
from trodden.service import serve

# A scan gives up the GIL dozens of times, and a busy learner keeps it this long each time.
GIL_TURN = 0.0001  # s; Python's own is 0.005


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        type=Path,
        required=True,
        metavar="FILE",
        help="the service's configuration, in TOML",
    )
    parser.add_argument("--actor", choices=PARTS, help="run only this part")


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments.config)
    configure_logs(config.log)
    sys.setswitchinterval(GIL_TURN)
    with _logging_progress(config, arguments.actor):
        asyncio.run(serve_until_signalled(config, Clock(), arguments.actor))
        os._exit(0)  # all is saved and closed, but a thread may still be deep in the compiler


def _logging_progress(config: Config, only: str | None) -> AbstractContextManager[object]:
    """Of the compiler, unless the part has no kernels and so must not load numba."""
    if only in ("gateway", "localisation") or (only == "lms" and not config.takes_clouds):
        return nullcontext()
    from trodden.cli.compiling import showing_progress

    def say(progress: str) -> None:
        structlog.get_logger().info(progress)
        systemd.notify(f"STATUS={progress}")

    return showing_progress(say)


async def serve_until_signalled(config: Config, clock: Clock, only: str | None) -> None:
    service = asyncio.create_task(serve(config, clock, only))

    def stop() -> None:
        if not service.cancelling():  # a second signal must not interrupt the last save
            service.cancel()

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop)
    with suppress(asyncio.CancelledError):
        await service
