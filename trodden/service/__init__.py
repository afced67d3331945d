"""The running service: each part's handler, joined to its I/O and supervised.

A part's function takes hold of what it needs and raises if it cannot, so that a fault in the
set-up stops the service at once. The heavy imports are inside those functions: a process that
runs only the gateway, the lms or the localisation never loads numba.
"""

import gc
from contextlib import ExitStack
from pathlib import Path

import structlog

from trodden.runtime.clock import Clock
from trodden.runtime.config import Config
from trodden.runtime.memory import share_one_heap
from trodden.runtime.supervision import systemd
from trodden.runtime.supervision.host import Host
from trodden.runtime.supervision.supervisor import Supervisor, in_daemon_thread
from trodden.runtime.transport.bus import PARTS, Bus, private_folder
from trodden.runtime.transport.sockets import Sockets
from trodden.service.gateway import build_gateway
from trodden.service.inputs import build_lms, build_localisation
from trodden.service.learner import build_learner
from trodden.service.part import Setting
from trodden.service.perception import build_sampler, build_tracker

BUILDERS = {
    "lms": build_lms,
    "localisation": build_localisation,
    "tracker": build_tracker,
    "sampler": build_sampler,
    "learner": build_learner,
    "gateway": build_gateway,
}


async def serve(config: Config, clock: Clock, only: str | None = None) -> None:
    """Run every part, or `only` one, until cancelled; then stop the scanner and save the model."""
    log = structlog.get_logger()
    share_one_heap()
    with Sockets(config.security) as sockets, ExitStack() as held:
        bus = Bus(sockets, private_folder(Path(config.model.path)) if only else None)
        hosts = [Host(name, bus, clock) for name in ([only] if only else PARTS)]
        setting = Setting(config, bus, clock, held, {host.name: host for host in hosts})
        parts = {host: BUILDERS[host.name](host, setting) for host in hosts}
        log.info("starting")
        async with Supervisor() as supervisor:
            # The gateway goes first, to say "starting"; the scanner last, so that no scan is lost.
            for host, part in reversed(parts.items()):
                await in_daemon_thread(part.warm_up)
                supervisor.start(host, part.run)
            gc.freeze()  # or a full collection would walk all of numba, between two scans
            gc.set_threshold(20_000)  # or a large reply, all freed at once, would start one
            log.info("ready", parts=[host.name for host in hosts], model=config.model.path)
            try:
                await systemd.keep_informed(hosts)
            finally:
                systemd.notify("STOPPING=1")
                log.info("stopping")
