"""What `trodden doctor` tries when no service is running.

Each check returns what it found, or raises TroddenError with the cause and the remedy.
"""

import asyncio
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import zmq

from trodden.actors.lms import Lms
from trodden.actors.localisation import Localisation
from trodden.drivers.lms2xx.driver import read_scanner
from trodden.drivers.lms2xx.problems import Fault
from trodden.drivers.lms2xx.serial_port import probe
from trodden.motion.records import Floats
from trodden.runtime.clock import Clock
from trodden.runtime.config import Config
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Message, Pose, Scan
from trodden.runtime.storage.model_file import ModelFile
from trodden.runtime.storage.persistence import check_frame, restore
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.transport.inlet import Inlet
from trodden.runtime.transport.sockets import Sockets

Source: TypeAlias = Callable[[Callable[[Message], None]], Coroutine[Any, Any, None]]

SCANNER_WAIT = 10.0  # s; enough to search every baud twice
SENDER_WAIT = 3.0  # s, for another program to connect and send
SAMPLE_TIME = 2.0  # s of listening after the first message
MAX_SCAN_AGE = 2.0  # s; at 9600 baud a scan is nearly half as old when it arrives


def endpoints(config: Config, sockets: Sockets) -> str:
    sockets.bind(zmq.PUB, config.clients.publish, "clients.publish").close()
    sockets.bind(zmq.ROUTER, config.clients.query, "clients.query").close()
    return f"{config.clients.publish} and {config.clients.query} are free"


def port(config: Config, _: Sockets) -> str:
    if config.scanner.source == "zmq":
        return "none is needed, since another program sends the scans"
    try:
        probe(config.scanner.port)
    except Fault as fault:
        raise TroddenError(fault.problem.message) from None
    return f"{config.scanner.port} is free, and this user may use it"


def scanner(config: Config, sockets: Sockets) -> str:
    settings, handler = config.scanner, Lms(config.scanner)
    if settings.source == "zmq":
        inlet = Inlet(sockets, Scan, settings.endpoint, "scanner.endpoint")
        scans, stamps, age = _sample(handler, inlet.listen, SENDER_WAIT)
    else:
        try:
            probe(settings.port)
        except Fault:
            raise TroddenError("it cannot be tried; mend the port first") from None
        scans, stamps, age = _sample(
            handler, partial(read_scanner, settings, Clock()), SCANNER_WAIT
        )
    if len(stamps) < 2:
        raise TroddenError("no steady scans arrive; start the program that sends them")
    if abs(age) > MAX_SCAN_AGE:
        raise _wrong_time("scans", age)
    if not any(np.isfinite(scan.distances).any() for scan in scans):
        raise TroddenError("no beam gives a range; uncover the scanner, or clean its window")
    found = f"{len(scans[-1].distances)} beams, {_rate(stamps)}"
    if "model" in (device := handler.report().figures):
        found += f", from an {device['model']} at {device['baud']} baud, to {device['reach']:.0f} m"
    return found


def poses(config: Config, sockets: Sockets) -> str:
    settings = config.localisation
    if settings.source == "fixed":
        return f"fixed at {list(settings.pose)}, so the scanner must stay still"
    inlet = Inlet(sockets, Pose, settings.endpoint, "localisation.endpoint")
    _, stamps, age = _sample(Localisation(settings, config.model.frame), inlet.listen, SENDER_WAIT)
    if not len(stamps):
        raise TroddenError(
            f"none arrive at {settings.endpoint}; start the localiser, "
            "and have it send poses even while the robot stands"
        )
    if abs(age) > settings.max_pose_age:
        raise _wrong_time("poses", age)
    if stamps[-1] == stamps[0] or np.median(np.diff(stamps)) > settings.max_pose_age:
        raise TroddenError(
            f"they come too seldom; send one with a new stamp every {settings.max_pose_age / 2:g} s"
        )
    return _rate(stamps)


def model(config: Config, _: Sockets) -> str:
    path = Path(config.model.path)
    with ModelFile(path) as file:
        stored = file.read()
    if not os.access(path.parent, os.W_OK) or (stored and not os.access(path, os.W_OK)):
        raise TroddenError(f"this user cannot save {path}; make it and its folder writable")
    if stored is None:
        return f"{path} will be created"
    check_frame(path, stored, config.model.frame)
    states = restore(path, stored.arrays, config.model).hmm.state_count
    return f"{path} is sound, with {states:,} states in the frame {stored.frame!r}"


def _sample(handler: Handler, source: Source, patience: float) -> tuple[list[Any], Floats, float]:
    """What the service's own actor would send on, its stamps, and their usual age on arrival."""
    messages: list[Any] = []
    ages, clock = [], Clock()

    async def listen() -> None:
        async with asyncio.timeout(patience) as deadline:

            def deliver(message: Message) -> None:
                for answer in handler.handle(message):
                    if not messages and not deadline.expired():
                        deadline.reschedule(asyncio.get_running_loop().time() + SAMPLE_TIME)
                    messages.append(answer)
                    ages.append(clock.now() - messages[-1].t)

            await source(deliver)

    with suppress(TimeoutError):
        asyncio.run(listen())
    if problems := handler.report().problems:
        raise TroddenError("; ".join(problem.message for problem in problems))
    return messages, np.array([message.t for message in messages]), float(np.median(ages or 0.0))


def _rate(stamps: Floats) -> str:
    return f"{(len(stamps) - 1) / max(np.ptp(stamps), 1e-3):.1f} a second"


def _wrong_time(subject: str, age: float) -> TroddenError:
    return TroddenError(
        f"{subject} are stamped {abs(age):,.1f} s {'behind' if age > 0 else 'ahead of'} this "
        "computer's clock; stamp them in Unix seconds, and synchronise the sender's clock"
    )
