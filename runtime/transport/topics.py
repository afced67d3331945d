"""The socket on which clients hear topics. It knows which of them anyone is listening to."""

from collections.abc import Callable
from typing import Any

import zmq

from trodden.runtime.protocol import codec
from trodden.runtime.protocol.messages import TOPICS
from trodden.runtime.protocol.queries import PROTOCOL_VERSION
from trodden.runtime.transport.reading import has_message
from trodden.runtime.transport.sockets import Sockets

QUEUE_LENGTH = 1_000  # messages for each subscriber; one that stalls misses the later ones
MAX_SUBSCRIPTION_BYTES = 1_024
SUBSCRIBE, UNSUBSCRIBE = b"\x01", b"\x00"


class Topics:
    def __init__(self, sockets: Sockets, endpoint: str) -> None:
        self._socket = sockets.bind(
            zmq.XPUB,
            endpoint,
            "clients.publish",
            sndhwm=QUEUE_LENGTH,
            maxmsgsize=MAX_SUBSCRIPTION_BYTES,
        )
        self._prefixes: dict[str, set[bytes]] = {topic: set() for topic in TOPICS}

    def is_wanted(self, topic: str) -> bool:
        """Never wrongly false. It may stay true until the next `note_subscriptions`."""
        if not self._prefixes[topic]:
            self.note_subscriptions()
        return bool(self._prefixes[topic])

    def publish(self, topic: str, describe: Callable[[], dict[str, Any]]) -> None:
        """`describe` makes the body, and is called only if someone is listening."""
        if self.is_wanted(topic):
            payload = codec.encode(describe() | {"version": PROTOCOL_VERSION})
            self._socket.send(topic.encode(), zmq.SNDMORE)
            self._socket.send(payload)

    def note_subscriptions(self) -> None:
        """ZeroMQ tells of a prefix's first subscriber, and of its last one leaving."""
        while has_message(self._socket):
            notice = self._socket.recv()
            kind, prefix = notice[:1], notice[1:]
            for topic, prefixes in self._prefixes.items():
                if kind == SUBSCRIBE and topic.encode().startswith(prefix):
                    prefixes.add(prefix)
                elif kind == UNSUBSCRIBE:
                    prefixes.discard(prefix)
