import asyncio

import pytest

from trodden.runtime.clock import Clock
from trodden.runtime.config import SecurityConfig
from trodden.runtime.protocol.messages import Scan
from trodden.runtime.supervision import host as host_module
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.supervision.host import OVERLOADED, Host
from trodden.runtime.transport import bus as bus_module
from trodden.runtime.transport.bus import Bus, Outbox
from trodden.runtime.transport.sockets import Sockets


class Listener(Handler):
    hears = (Scan,)

    def handle(self, message):
        return ()


def test_a_part_that_keeps_losing_messages_is_overloaded_until_it_stops(monkeypatch):
    monkeypatch.setattr(host_module, "HEARTBEAT_PERIOD", 0.005)

    async def main():
        with Sockets(SecurityConfig()) as sockets:
            bus = Bus(sockets, None)
            host, lms = Host("tracker", bus, Clock()), Outbox(bus, "lms")
            running = asyncio.create_task(host.run(Listener()))
            await asyncio.sleep(0)
            while not host.problems:
                for patience in (-1, 60):  # every other scan is too old
                    monkeypatch.setattr(bus_module, "MAX_SCAN_WAIT", patience)
                    lms.send(Scan(0.0, 0.0, 0.1, b""))
                    host.catch_up()
                await asyncio.sleep(0)
            assert host.problems == [OVERLOADED]
            while host.problems:
                host.catch_up()
                await asyncio.sleep(0)
            running.cancel()
            await asyncio.wait([running])

    asyncio.run(main())


class Faulty(Listener):
    def handle(self, message):
        raise RuntimeError("a bug")


@pytest.mark.parametrize("pause", [0, 0.001])
def test_a_handlers_failure_ends_its_run(pause):
    async def main():
        with Sockets(SecurityConfig()) as sockets:
            bus = Bus(sockets, None)
            host, lms = Host("tracker", bus, Clock()), Outbox(bus, "lms")
            running = asyncio.create_task(host.run(Faulty(), pause=pause))
            while not running.done():
                await asyncio.wait([running], timeout=0.01)
                lms.send(Scan(0.0, 0.0, 0.1, b""))
            running.result()

    with pytest.raises(ExceptionGroup) as raised:
        asyncio.run(main())
    assert raised.group_contains(RuntimeError, match="a bug")
