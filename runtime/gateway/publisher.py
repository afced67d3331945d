"""Turns what the actors say into the topics that clients subscribe to."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import Any

from msgspec.structs import asdict

from trodden.runtime.clock import Clock
from trodden.runtime.gateway.health import Health
from trodden.runtime.gateway.packed_people import packed_people
from trodden.runtime.protocol.messages import Heartbeat, Message, ModelUpdate, Pose, Scan, Tracks
from trodden.runtime.supervision.handler import Handler
from trodden.runtime.supervision.host import HEARTBEAT_PERIOD
from trodden.runtime.transport.topics import Topics


class Publisher(Handler):
    hears = (Scan, Pose, Tracks, ModelUpdate, Heartbeat)

    def __init__(self, topics: Topics, health: Health, clock: Clock, *, has_poses: bool) -> None:
        """Without `has_poses`, a `Pose` only starts the tracker's own frame, and is not news."""
        self._topics, self._health, self._clock = topics, health, clock
        self._has_poses = has_poses

    def handle(self, message: Message) -> Iterable[Message]:
        match message:
            case Tracks():
                self._health.hear_tracks(message)
                self._topics.publish(message.topic, partial(describe_tracks, message))
            case Scan():
                self._health.scans += 1
                self._topics.publish(message.topic, partial(asdict, message))
            case Heartbeat():
                self._health.hear(message)
            case Pose() if not self._has_poses:
                pass
            case _:
                self._topics.publish(message.topic, partial(asdict, message))
        return ()

    @property
    def may_wait(self) -> bool:
        """A localiser, or whatever avoids obstacles, needs each scan at once."""
        return not self._topics.is_wanted(Scan.topic)

    async def publish_health(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_PERIOD)
            self._topics.note_subscriptions()
            self._topics.publish(
                "health", lambda: {"t": self._clock.now(), **self._health.summary()}
            )


def describe_tracks(tracks: Tracks) -> dict[str, Any]:
    """The body of a `tracks` message."""
    source = {"scanner": tracks.scanner, "scanner_pose": tracks.scanner_pose}
    return {"t": tracks.t, "floor": tracks.floor, **source, "tracks": packed_people(tracks.rows)}
