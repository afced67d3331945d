"""The part that clients talk to."""

from functools import partial

from trodden.runtime.gateway.broker import Broker
from trodden.runtime.gateway.forecast_topic import ForecastTopic
from trodden.runtime.gateway.health import Health
from trodden.runtime.gateway.publisher import Publisher
from trodden.runtime.supervision.host import Host
from trodden.runtime.transport.topics import Topics
from trodden.service.part import Part, Setting


def build_gateway(host: Host, setting: Setting) -> Part:
    config, health = setting.config, Health()
    topics = Topics(setting.bus.sockets, config.clients.publish)
    publisher = Publisher(topics, health, setting.clock, has_poses=not config.own_frame)
    broker = Broker(setting.bus, config.clients.query, health, config.set_up)
    forecasts = ForecastTopic(setting.bus, topics, health, config)
    jobs = publisher.publish_health, forecasts.keep_publishing, broker.receive, broker.serve
    return Part(partial(host.run, publisher, *jobs))
