"""The parts that take scans and poses in."""

from functools import partial

from trodden.actors.lms import Lms
from trodden.actors.localisation import Localisation
from trodden.drivers.lms2xx.driver import check_port, read_scanner
from trodden.runtime.protocol.messages import Pose, Scan
from trodden.runtime.supervision.host import Host, Job
from trodden.runtime.transport.inlet import Inlet
from trodden.service.part import Part, Setting


def build_lms(host: Host, setting: Setting) -> Part:
    config = setting.config.scanner
    if config.source == "zmq":
        inlet = Inlet(setting.bus.sockets, Scan, config.endpoint, "scanner.endpoint")
        source: Job = partial(inlet.listen, host.deliver)
    else:
        check_port(config)
        source = partial(read_scanner, config, setting.clock, host.deliver)
    return Part(lambda: host.run(Lms(config), source))


def build_localisation(host: Host, setting: Setting) -> Part:
    config, frame = setting.config.localisation, setting.config.model.frame
    sources = []
    if config.source == "zmq":
        inlet = Inlet(setting.bus.sockets, Pose, config.endpoint, "localisation.endpoint")
        sources.append(partial(inlet.listen, host.deliver))
    return Part(lambda: host.run(Localisation(config, frame), *sources))
