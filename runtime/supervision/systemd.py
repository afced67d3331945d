"""Tells systemd that the service is ready, how it is doing, and that it still makes progress."""

import asyncio
import os
import socket
import time
from contextlib import suppress

from trodden.runtime.supervision.host import HEARTBEAT_PERIOD, Host

STUCK_AFTER = 5 * HEARTBEAT_PERIOD


def notify(*fields: str) -> None:
    """Does nothing outside systemd."""
    address = os.environ.get("NOTIFY_SOCKET")
    if address:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            path = "\0" + address[1:] if address.startswith("@") else address
            sender.sendto("\n".join(fields).encode(), socket.MSG_DONTWAIT, path)


async def keep_informed(hosts: list[Host]) -> None:
    """Feed the watchdog only while every part makes progress."""
    timeout = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
    period = min(timeout / 3, HEARTBEAT_PERIOD) if timeout else HEARTBEAT_PERIOD
    started = time.monotonic()
    while True:
        now = time.monotonic()
        stuck = [h.name for h in hosts if now - max(h.last_progress, started) > STUCK_AFTER]
        troubles = [f"the {name} makes no progress" for name in stuck]
        troubles += [problem.message for host in hosts for problem in host.problems]
        status = "degraded: " + " ".join(" | ".join(troubles).split()) if troubles else "running"
        # READY goes out every time, since a datagram is lost if systemd's queue is full.
        notify("READY=1", f"STATUS={status}", *([] if stuck else ["WATCHDOG=1"]))
        await asyncio.sleep(period)
