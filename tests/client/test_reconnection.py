"""The Python clients, when the robot's power is cut."""

import asyncio
from contextlib import aclosing, closing

import pytest

from tests.client.power_cut import Robot
from trodden.client import AsyncClient, Client, ServiceError, connection, subscription

LINK_TIMEOUT = 0.5  # s
PATIENCE = 60  # s


@pytest.fixture
def robot(monkeypatch):
    for module in connection, subscription:
        monkeypatch.setattr(module, "LINK_TIMEOUT", LINK_TIMEOUT)
    with Robot() as robot:
        yield robot


def test_subscribe_and_mirror_carry_on(robot):
    with (
        Client(robot.query, robot.publish, timeout=1) as client,
        closing(client.subscribe("tracks", timeout=PATIENCE)) as messages,
        closing(client.mirror()) as copies,
    ):
        for epoch in 1, 2, 3:
            topics = set()
            for topic, message in messages:
                topics.add(topic)
                if message["epoch"] == epoch:
                    break
            assert (topics, next(copies).epoch) == ({"tracks"}, epoch)
            robot.cut_power_and_boot()


def test_the_async_subscribe_and_mirror_carry_on(robot):
    async def follow(client):
        async with (
            asyncio.timeout(PATIENCE),
            aclosing(client.subscribe("tracks")) as messages,
            aclosing(client.mirror()) as copies,
        ):
            for epoch in 1, 2:
                while (await anext(messages))[1]["epoch"] != epoch:
                    pass
                assert (await anext(copies)).epoch == epoch
                robot.cut_power_and_boot()

    with AsyncClient(robot.query, robot.publish, timeout=1) as client:
        asyncio.run(follow(client))


def test_a_quiet_topic_times_out_and_keeps_its_connection(robot, monkeypatch):
    for module in connection, subscription:
        monkeypatch.setattr(module, "LINK_TIMEOUT", 2.0)
    with Client(robot.query, robot.publish) as client, pytest.raises(ServiceError) as raised:
        next(client.subscribe("model", timeout=2.5))
    assert (raised.value.code, robot.connections) == ("timeout", 2)
