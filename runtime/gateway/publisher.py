"""Turns what the actors say into the topics that clients subscribe to."""

import asyncio
from collections.abc import Iterable
from typing import Any

import msgspec
import zmq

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
SCAN_FIELDS = ("t", "angle_min", "angle_step", "ranges", "scanner", "beam_period", "mount")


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
            case Tracks():
                self._health.hear_tracks(message.t)
                self._publish(message.topic, describe_tracks(message))
            case Scan():
                self._health.scans += 1
                self._publish(message.topic, {name: getattr(message, name) for name in SCAN_FIELDS})
            case _:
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


def describe_tracks(tracks: Tracks) -> dict[str, Any]:
    """The body of a `tracks` message."""
    names = ("mean", "covariance", "predicted_mean", "predicted_covariance")
    columns = (tracks.rows[name].tolist() for name in ("id", "seen", "confidence", *names))
    people = [
        {
            "id": person,
            "seen": int(seen),
            "confidence": confidence,
            **_belief(mean, covariance),
            "prediction": _belief(*prediction),
        }
        for person, seen, confidence, mean, covariance, *prediction in zip(*columns, strict=True)
    ]
    source = {"scanner": tracks.scanner, "scanner_pose": tracks.scanner_pose}
    return {"t": tracks.t, **source, "tracks": people}


def _belief(mean: list[float], covariance: list[list[float]]) -> dict[str, Any]:
    x, y, vx, vy = mean
    return {"x": x, "y": y, "vx": vx, "vy": vy, "covariance": covariance}
