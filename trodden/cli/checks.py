"""What `trodden doctor` tries when no service is running.

Each check returns what it found, or raises TroddenError with the cause and the remedy.
"""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import zmq
from msgspec.structs import replace

from trodden.actors.lms import HOLD_TICKS, Lms
from trodden.actors.localisation import Localisation
from trodden.drivers.lms2xx.problems import Fault
from trodden.drivers.lms2xx.serial_port import probe
from trodden.motion.records import Floats
from trodden.runtime.clock import Clock
from trodden.runtime.config import Config, ScannerConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Floor, Message, Pose, Problem, Report, Scan, Tick
from trodden.runtime.storage.floors import path_of_floor
from trodden.runtime.storage.models import open_model
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.transport.inlet import Inlet
from trodden.runtime.transport.sockets import Sockets
from trodden.service.inputs import Source, scan_sources

SCANNER_WAIT = 10.0  # s; enough to search every baud twice
SENDER_WAIT = 3.0  # s, for another program to connect and send
SAMPLE_TIME = 2.0  # s of listening after the first message
MAX_SCAN_AGE = 2.0  # s; at 9600 baud a scan is nearly half as old when it arrives


def endpoints(config: Config) -> str:
    with Sockets(config.security) as sockets:
        sockets.bind(zmq.PUB, config.clients.publish, "clients.publish")
        sockets.bind(zmq.ROUTER, config.clients.query, "clients.query")
    return f"{config.clients.publish} and {config.clients.query} are free"


def port(settings: ScannerConfig) -> str:
    if settings.source == "zmq":
        return "none is needed, since another program sends the scans"
    try:
        probe(settings.port)
    except Fault as fault:
        raise TroddenError(fault.problem.message) from None
    return f"{settings.port} is free, and this user may use it"


def scanner(config: Config, settings: ScannerConfig) -> str:
    try:
        port(settings)
    except TroddenError:
        raise TroddenError("it cannot be tried; mend the port first") from None
    together = tuple(other for other in config.scanners if other.address == settings.address)
    heard, report = _sample_lms(replace(config, scanner=together))
    own = [(scan, age) for scan, age in heard if isinstance(scan, Scan)]
    if len(together) > 1:
        own = [(scan, age) for scan, age in own if scan.scanner == settings.name]
    _raise_any(p for p in report.problems if len(together) == 1 or p.scanner == settings.name)
    if len(own) < 2:
        raise TroddenError("no steady scans arrive; start the program that sends them")
    scans, stamps, age = _summarise(own)
    if abs(age) > MAX_SCAN_AGE and not scans[-1].stamped_at_start:  # ROS has a clock of its own
        raise _wrong_time("scans", age)
    if scans[-1].people is not None:
        return f"{'clouds' if scans[-1].ranges else 'detections'}, {_rate(stamps)}"
    if not any(np.isfinite(scan.distances).any() for scan in scans):
        raise TroddenError("no beam gives a range; uncover the scanner, or clean its window")
    found = f"{len(scans[-1].distances)} beams, {_rate(stamps)}"
    device = report.figures["scanners"][settings.name] if settings.name else report.figures
    if "model" in device:
        found += f", from an {device['model']} at {device['baud']} baud, to {device['reach']:.0f} m"
    return found


def poses(config: Config) -> str:
    settings = config.localisation
    if settings.source == "fixed":
        return f"fixed at {list(settings.pose)}, so the scanner must stay still"
    if config.own_frame:
        return "none are needed: people are tracked in a frame of the tracker's own"
    if settings.source == "tf":
        return _poses_from_tf(config)
    handler = Localisation(settings, config.model.frame)
    with Sockets(config.security) as sockets:
        inlet = Inlet(sockets, [Pose], settings.endpoint, "localisation.endpoint")
        heard = _sample(handler, [inlet.listen], SENDER_WAIT)
    _raise_any(handler.report().problems)
    if not heard:
        raise TroddenError(
            f"none arrive at {settings.endpoint}; start the localiser, "
            "and have it send poses even while the robot stands"
        )
    _, stamps, age = _summarise(heard)
    if abs(age) > settings.max_pose_age:
        raise _wrong_time("poses", age)
    if stamps[-1] == stamps[0] or np.median(np.diff(stamps)) > settings.max_pose_age:
        raise TroddenError(
            f"they come too seldom; send one with a new stamp every {settings.max_pose_age / 2:g} s"
        )
    floor = heard[-1][0].floor
    return _rate(stamps) + (f", on floor {floor}" if floor else "")


def model(config: Config, floor: Floor = None) -> str:
    if config.own_frame:
        return 'none is stored, since localisation.source is "scans"'
    path = path_of_floor(Path(config.model.path), floor)
    settings = config.model
    with open_model(path, settings.frame, settings.max_samples, settings.time_zone) as opened:
        is_new, states = opened.is_new, opened.model.hmm.state_count
    if not os.access(path.parent, os.W_OK) or not (is_new or os.access(path, os.W_OK)):
        raise TroddenError(f"this user cannot save {path}; make it and its folder writable")
    if is_new:
        return f"{path} will be created"
    return f"{path} is sound, with {states:,} states in the frame {settings.frame!r}"


def _poses_from_tf(config: Config) -> str:
    heard, _ = _sample_lms(config)
    if not any(isinstance(pose, Pose) and pose.valid for pose, _ in heard):
        raise TroddenError(
            f"tf places no scan in `{config.frame}`; start the ROS bridge and the localiser, "
            "or correct model.frame"
        )
    return f"tf places the scans in `{config.frame}`"


def _sample_lms(config: Config) -> tuple[list[tuple[Any, float]], Report]:
    handler, is_serial = Lms(config), any(x.source == "lms2xx" for x in config.scanners)
    with Sockets(config.security) as sockets:
        sources = scan_sources(config, sockets, Clock())
        heard = _sample(handler, sources, SCANNER_WAIT if is_serial else SENDER_WAIT)
    if config.localisation.source == "tf" and not heard:
        for _ in range(HOLD_TICKS + 1):  # so that it says why it is holding scans back
            list(handler.handle(Tick(Clock().now())))
    return heard, handler.report()


def _sample(handler: Handler, sources: list[Source], patience: float) -> list[tuple[Any, float]]:
    """What the service's own actor would send on, each with its age on arrival."""
    heard: list[tuple[Any, float]] = []
    clock = Clock()

    async def listen() -> None:
        async with asyncio.timeout(patience) as deadline:

            def deliver(message: Message) -> None:
                for answer in handler.handle(message):
                    if not isinstance(answer, Scan | Pose):
                        continue
                    if not heard and not deadline.expired():
                        deadline.reschedule(asyncio.get_running_loop().time() + SAMPLE_TIME)
                    heard.append((answer, clock.now() - answer.t))

            async with asyncio.TaskGroup() as tasks:
                for source in sources:
                    tasks.create_task(source(deliver))

    with suppress(TimeoutError):
        asyncio.run(listen())
    return heard


def _summarise(heard: list[tuple[Any, float]]) -> tuple[tuple[Any, ...], Floats, float]:
    """The messages, their stamps, and their usual age."""
    messages, ages = zip(*heard, strict=True)
    return messages, np.array([message.t for message in messages]), float(np.median(ages))


def _raise_any(problems: Iterable[Problem]) -> None:
    if causes := [problem.message for problem in problems]:
        raise TroddenError("; ".join(causes))


def _rate(stamps: Floats) -> str:
    return f"{(len(stamps) - 1) / max(np.ptp(stamps), 1e-3):.1f} a second"


def _wrong_time(subject: str, age: float) -> TroddenError:
    return TroddenError(
        f"{subject} are stamped {abs(age):,.1f} s {'behind' if age > 0 else 'ahead of'} this "
        "computer's clock; stamp them in Unix seconds, and synchronise the sender's clock"
    )
