"""The running service: each part's handler, joined to its I/O and supervised.

A part's function takes hold of what it needs and raises if it cannot, so that a fault in the
set-up stops the service at once. The heavy imports are inside those functions: a process that
runs only the gateway, the lms or the localisation never loads numba.
"""

import gc
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import structlog

from trodden.actors.lms import Lms
from trodden.actors.localisation import Localisation
from trodden.drivers.lms2xx.driver import check_port, read_scanner
from trodden.runtime.clock import Clock
from trodden.runtime.config import Config
from trodden.runtime.gateway.broker import Broker
from trodden.runtime.gateway.health import Health
from trodden.runtime.gateway.publisher import Publisher
from trodden.runtime.protocol.messages import Pose, Scan
from trodden.runtime.supervision import systemd
from trodden.runtime.supervision.host import Host, Job
from trodden.runtime.supervision.supervisor import Supervisor, in_daemon_thread, in_own_thread
from trodden.runtime.transport.bus import PARTS, Bus, private_folder
from trodden.runtime.transport.inlet import Inlet
from trodden.runtime.transport.rpc import QueryServer
from trodden.runtime.transport.sockets import Sockets

ID_BITS = 52  # JavaScript's integers are exact up to 53
LEARNER_PAUSE = 0.05  # s; waking for every scan, it would contend with the tracker for the GIL


@dataclass(frozen=True)
class Setting:
    config: Config
    bus: Bus
    clock: Clock
    held: ExitStack


@dataclass(frozen=True)
class Part:
    run: Job
    warm_up: Callable[[], None] = lambda: None


async def serve(config: Config, clock: Clock, only: str | None = None) -> None:
    """Run every part, or `only` one, until cancelled; then stop the scanner and save the model."""
    log = structlog.get_logger()
    with Sockets(config.security) as sockets, ExitStack() as held:
        bus = Bus(sockets, private_folder(Path(config.model.path)) if only else None)
        hosts = [Host(name, bus, clock) for name in ([only] if only else PARTS)]
        setting = Setting(config, bus, clock, held)
        parts = {host: BUILDERS[host.name](host, setting) for host in hosts}
        log.info("starting; the first start compiles for a minute or so")
        async with Supervisor() as supervisor:
            # The gateway goes first, to say "starting"; the scanner last, so that no scan is lost.
            for host, part in reversed(parts.items()):
                await in_daemon_thread(part.warm_up)
                supervisor.start(host, part.run)
            gc.freeze()  # or a full collection would walk all of numba, between two scans
            log.info("ready", parts=[host.name for host in hosts], model=config.model.path)
            try:
                await systemd.keep_informed(hosts)
            finally:
                systemd.notify("STOPPING=1")
                log.info("stopping")


def _lms(host: Host, setting: Setting) -> Part:
    config = setting.config.scanner
    if config.source == "zmq":
        inlet = Inlet(setting.bus.sockets, Scan, config.endpoint, "scanner.endpoint")
        source: Job = partial(inlet.listen, host.deliver)
    else:
        check_port(config)
        source = partial(read_scanner, config, setting.clock, host.deliver)
    return Part(lambda: host.run(Lms(config), source))


def _localisation(host: Host, setting: Setting) -> Part:
    config, frame = setting.config.localisation, setting.config.model.frame
    sources = []
    if config.source == "zmq":
        inlet = Inlet(setting.bus.sockets, Pose, config.endpoint, "localisation.endpoint")
        sources.append(partial(inlet.listen, host.deliver))
    return Part(lambda: host.run(Localisation(config, frame), *sources))


def _tracker(host: Host, setting: Setting) -> Part:
    from trodden.actors.tracker import Tracker

    def tracker() -> Tracker:
        config = setting.config
        return Tracker(
            config.tracker,
            mount=config.scanner.mount,
            max_pose_age=config.localisation.max_pose_age,
            first_id=secrets.randbits(ID_BITS),  # new ids need neither a right clock nor a disk
        )

    return Part(lambda: host.run(tracker()), tracker().warm_up)


def _sampler(host: Host, _: Setting) -> Part:
    from trodden.actors.sampler import Sampler

    return Part(lambda: host.run(Sampler()), Sampler().warm_up)


def _learner(host: Host, setting: Setting) -> Part:
    from trodden.actors.learner import Learner
    from trodden.motion.warm_up import warm_up_model
    from trodden.runtime.storage.persistence import Persistence

    config = setting.config.model
    persistence = Persistence(config, setting.held)
    queries = QueryServer(setting.bus)

    async def run() -> None:
        async with persistence.lend() as model:
            learner = Learner(model, config.frame, epoch=secrets.randbits(ID_BITS))
            answer = partial(queries.serve, learner.answer, host.catch_up)
            jobs = answer, persistence.keep_saved
            await host.run(learner, *jobs, problems=persistence.problems, pause=LEARNER_PAUSE)

    def warm_up() -> None:
        persistence.claim()
        warm_up_model()

    return Part(partial(in_own_thread, run), warm_up)


def _gateway(host: Host, setting: Setting) -> Part:
    config, health = setting.config, Health()
    about = {
        "frame": config.model.frame,
        "mount": config.scanner.mount,
        "fixed": config.localisation.source == "fixed",
    }
    publisher = Publisher(setting.bus.sockets, config.clients.publish, health, setting.clock)
    broker = Broker(setting.bus, config.clients.query, health, about)
    return Part(
        partial(host.run, publisher, publisher.publish_health, broker.receive, broker.serve)
    )


BUILDERS = {
    "lms": _lms,
    "localisation": _localisation,
    "tracker": _tracker,
    "sampler": _sampler,
    "learner": _learner,
    "gateway": _gateway,
}
