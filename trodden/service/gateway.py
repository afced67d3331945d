"""The part that clients talk to."""

from functools import partial

from trodden.runtime.gateway.broker import Broker
from trodden.runtime.gateway.health import Health
from trodden.runtime.gateway.publisher import Publisher
from trodden.runtime.supervision.host import Host
from trodden.service.part import Part, Setting


def build_gateway(host: Host, setting: Setting) -> Part:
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
