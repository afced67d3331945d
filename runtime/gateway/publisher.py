"""Turns what the actors say into the topics that clients subscribe to."""

import asyncio
from collections.abc import Iterable
from typing import Any

import msgspec
import zmq
from numpy.typing import NDArray

from trodden.motion.records import Estimate
from trodden.runtime.clock import Clock
from trodden.runtime.gateway.health import Health
from trodden.runtime.protocol import codec
from trodden.runtime.protocol.messages import Heartbeat, Message, ModelUpdate, Pose, Scan, Tracks
from trodden.runtime.protocol.queries import PROTOCOL_VERSION
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.supervision.host import HEARTBEAT_PERIOD
from trodden.runtime.transport.sockets import Sockets

QUEUE_LENGTH = 1_000  # messages for each subscriber; one that stalls misses the later ones
MAX_SUBSCRIPTION_BYTES = 1_024


class Publisher(Handler):
    hears = (Scan, Pose, Tracks, ModelUpdate, Heartbeat)

    def __init__(self, sockets: Sockets, endpoint: str, health: Health, clock: Clock) -> None:
        self._health, self._clock = health, clock
        self._socket = sockets.bind(
            zmq.PUB,
            endpoint,
            "clients.publish",
            sndhwm=QUEUE_LENGTH,
            maxmsgsize=MAX_SUBSCRIPTION_BYTES,
        )

    def handle(self, message: Message) -> Iterable[Message]:
        match message:
            case Heartbeat():
                self._health.hear(message)
            case Tracks(t, rows):
                self._health.hear_tracks(t)
                self._publish(message.topic, {"t": t, "tracks": describe_tracks(rows)})
            case _:
                self._health.scans += isinstance(message, Scan)
                self._publish(message.topic, msgspec.structs.asdict(message))
        return ()

    async def publish_health(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_PERIOD)
            self._publish("health", {"t": self._clock.now(), **self._health.summary()})

    def _publish(self, topic: str, body: dict[str, Any]) -> None:
        body["version"] = PROTOCOL_VERSION
        payload = codec.encode(body)
        self._socket.send(topic.encode(), zmq.SNDMORE)
        self._socket.send(payload)


def describe_tracks(rows: NDArray[Estimate]) -> list[dict[str, Any]]:
    names = ("id", "seen", "mean", "covariance", "predicted_mean", "predicted_covariance")
    return [
        {
            "id": person,
            "seen": int(seen),
            **_belief(mean, covariance),
            "prediction": _belief(predicted_mean, predicted_covariance),
        }
        for person, seen, mean, covariance, predicted_mean, predicted_covariance in zip(
            *(rows[name].tolist() for name in names), strict=True
        )
    ]


def _belief(mean: list[float], covariance: list[list[float]]) -> dict[str, Any]:
    x, y, vx, vy = mean
    return {"x": x, "y": y, "vx": vx, "vy": vy, "covariance": covariance}
