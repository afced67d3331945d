"""The Python clients, when the reply to a query comes after its timeout."""

import asyncio
from concurrent.futures import Future
from threading import Thread

import msgpack
import pytest
import zmq

from trodden.client import AsyncClient, Client, ServiceError

TIMEOUT = 0.5  # s
PATIENCE = 60  # s


@pytest.fixture
def service():
    with zmq.Context() as context, context.socket(zmq.ROUTER) as socket:
        socket.linger, socket.rcvtimeo = 0, 1000 * PATIENCE
        socket.bind_to_random_port("tcp://127.0.0.1")
        yield socket


def answer(service, query):
    *envelope, body = query
    service.send_multipart([*envelope, msgpack.packb({"ok": True} | msgpack.unpackb(body))])


def ask_thrice(kind, endpoint, outcome):
    """Its result is the op that each reply answers, or the code of each error."""
    said = []
    try:
        with asyncio.Runner() as runner, kind(endpoint) as client:
            for op, timeout in ("first", TIMEOUT), ("second", TIMEOUT), ("third", PATIENCE):
                client.timeout = timeout
                try:
                    reply = client.ask(op)
                    said.append((runner.run(reply) if kind is AsyncClient else reply)["op"])
                except ServiceError as error:
                    said.append(error.code)
        outcome.set_result(said)
    except zmq.ZMQError as error:
        outcome.set_exception(error)


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_a_late_reply_neither_answers_the_next_query_nor_ends_its_timeout(service, kind):
    outcome = Future()
    arguments = kind, service.last_endpoint.decode(), outcome
    Thread(target=ask_thrice, args=arguments, daemon=True).start()  # a faulty one never returns
    first, second = service.recv_multipart(), service.recv_multipart()
    answer(service, first)
    third = service.recv_multipart()
    answer(service, second)
    answer(service, third)
    assert outcome.result(PATIENCE) == ["timeout", "timeout", "third"]
