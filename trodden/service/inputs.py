"""The parts that take scans and poses in."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeAlias

from trodden.actors.lms import Lms
from trodden.actors.localisation import Localisation
from trodden.drivers.lms2xx.driver import check_port, read_scanner
from trodden.runtime.clock import Clock
from trodden.runtime.config import Config
from trodden.runtime.protocol.messages import Message, Pose, Received, Scan
from trodden.runtime.protocol.ros import Map, NamedFloor, RosScan, Transforms
from trodden.runtime.protocol.sensors import Cloud, Detections, RosCloud, RosDetections
from trodden.runtime.supervision.host import Host
from trodden.runtime.transport.inlet import Inlet
from trodden.runtime.transport.sockets import Sockets
from trodden.service.part import Part, Setting

Deliver: TypeAlias = Callable[[Message], None]
Source: TypeAlias = Callable[[Deliver], Coroutine[Any, Any, None]]

SCAN_LISTENERS = ("tracker", "gateway")


def build_lms(host: Host, setting: Setting) -> Part:
    listeners = [setting.hosts[name] for name in SCAN_LISTENERS if name in setting.hosts]

    def may_wait() -> bool:
        """Of a part in another process that cannot be known."""
        return len(listeners) == len(SCAN_LISTENERS) and all(x.may_wait for x in listeners)

    sources = scan_sources(setting.config, setting.bus.sockets, setting.clock, may_wait)

    def deliver(message: Message) -> None:
        host.deliver(message)
        for listener in listeners:  # which spares each a turn of the event loop
            listener.reader.read_now()

    jobs = [partial(source, deliver) for source in sources]
    return Part(lambda: host.run(Lms(setting.config), *jobs), Lms(setting.config).warm_up)


def build_localisation(host: Host, setting: Setting) -> Part:
    config, frame = setting.config.localisation, setting.config.model.frame
    jobs = []
    if config.source == "zmq":
        inlet = Inlet(setting.bus.sockets, [Pose], config.endpoint, "localisation.endpoint")
        jobs.append(partial(inlet.listen, host.deliver))
    return Part(lambda: host.run(Localisation(config, frame), *jobs))


def scan_sources(
    config: Config, sockets: Sockets, clock: Clock, may_wait: Callable[[], bool] = lambda: False
) -> list[Source]:
    """One for each port or endpoint. What they deliver is `Received`."""
    readers: dict[str, Source] = {}
    kinds: list[type[Message]] = [Scan, Cloud, Detections, RosScan, RosCloud, RosDetections]
    kinds += Map, NamedFloor
    endpoints = {scanner.endpoint for scanner in config.scanners if scanner.source == "zmq"}
    if config.localisation.source == "tf":
        kinds.append(Transforms)
        endpoints.add(config.scanners[0].endpoint)
    for endpoint in endpoints:
        readers[endpoint] = Inlet(sockets, kinds, endpoint, "scanner.endpoint").listen
    for scanner in config.scanners:
        if scanner.source == "lms2xx":
            check_port(scanner)
            readers[scanner.port] = partial(read_scanner, scanner, clock, may_wait=may_wait)
    return [partial(_read_from, address, read) for address, read in readers.items()]


async def _read_from(address: str, read: Source, deliver: Deliver) -> None:
    await read(lambda message: deliver(Received(address, message)))
