"""The parts that take scans and poses in."""

from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Any, TypeAlias

from trodden.actors.lms import Lms
from trodden.actors.localisation import Localisation
from trodden.drivers.lms2xx.driver import check_port, read_scanner
from trodden.runtime.clock import Clock
from trodden.runtime.config import ScannerConfig
from trodden.runtime.protocol.messages import Message, Pose, Received, Scan
from trodden.runtime.supervision.host import Host
from trodden.runtime.transport.inlet import Inlet
from trodden.runtime.transport.sockets import Sockets
from trodden.service.part import Part, Setting

Deliver: TypeAlias = Callable[[Message], None]
Source: TypeAlias = Callable[[Deliver], Coroutine[Any, Any, None]]


def build_lms(host: Host, setting: Setting) -> Part:
    scanners = setting.config.scanners
    sources = scan_sources(scanners, setting.bus.sockets, setting.clock)
    jobs = [partial(source, host.deliver) for source in sources]
    return Part(lambda: host.run(Lms(scanners), *jobs))


def build_localisation(host: Host, setting: Setting) -> Part:
    config, frame = setting.config.localisation, setting.config.model.frame
    jobs = []
    if config.source == "zmq":
        inlet = Inlet(setting.bus.sockets, Pose, config.endpoint, "localisation.endpoint")
        jobs.append(partial(inlet.listen, host.deliver))
    return Part(lambda: host.run(Localisation(config, frame), *jobs))


def scan_sources(scanners: Iterable[ScannerConfig], sockets: Sockets, clock: Clock) -> list[Source]:
    """One for each port or endpoint. What they deliver is `Received`."""
    sources: list[Source] = []
    for address, scanner in {scanner.address: scanner for scanner in scanners}.items():
        if scanner.source == "zmq":
            read: Source = Inlet(sockets, Scan, address, "scanner.endpoint").listen
        else:
            check_port(scanner)
            read = partial(read_scanner, scanner, clock)
        sources.append(partial(_read_from, address, read))
    return sources


async def _read_from(address: str, read: Source, deliver: Deliver) -> None:
    await read(lambda message: deliver(Received(address, message)))
