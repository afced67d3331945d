"""The bounded, numbered links between actors.

Each part binds one PUB socket. A message is one frame: a header, then msgpack.
"""

import hashlib
import os
import secrets
import struct
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import zmq

from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol import codec
from trodden.runtime.protocol.messages import (
    Clusters,
    Heartbeat,
    Lost,
    MapFloor,
    Message,
    ModelUpdate,
    Pose,
    Scan,
    Steps,
    Surroundings,
    Tracks,
    View,
    Whereabouts,
)
from trodden.runtime.protocol.ros import Map, NamedFloor
from trodden.runtime.transport.reading import has_message
from trodden.runtime.transport.sockets import Sockets

ACTORS = ("lms", "localisation", "tracker", "sampler", "learner")
PARTS = (*ACTORS, "gateway")
SENDERS: dict[type[Message], tuple[str, ...]] = {
    Scan: ("lms",),
    Pose: ("localisation", "lms"),
    Map: ("lms",),
    NamedFloor: ("lms",),
    Whereabouts: ("tracker",),
    MapFloor: ("learner",),
    Tracks: ("tracker",),
    Steps: ("tracker",),
    View: ("tracker",),
    Clusters: ("sampler",),
    ModelUpdate: ("learner",),
    Surroundings: ("learner",),
    Heartbeat: PARTS,
}

QUEUE_LENGTH = 1_000  # messages, at each end of a link
MAX_SCAN_WAIT = 0.5  # s; whoever is further behind than this skips to newer scans

# The topic; when it was sent, on the monotonic clock that every process shares; the sender's run,
# which changes when it restarts; and the message's number among that run's of this topic.
HEADER = struct.Struct("<12sdQQ")
_sent = itemgetter(1)


class Bus:
    """Where the parts find each other: in one process, or in a private `folder`."""

    def __init__(self, sockets: Sockets, folder: Path | None) -> None:
        self.sockets, self._folder = sockets, folder

    def endpoint(self, name: str) -> str:
        return f"ipc://{self._folder / name}" if self._folder else f"inproc://{name}"


def private_folder(model: Path) -> Path:
    """The same folder for every process that serves `model`, and closed to other users."""
    base = os.environ.get("RUNTIME_DIRECTORY") or tempfile.gettempdir()
    digest = hashlib.sha256(bytes(model.resolve())).hexdigest()[:12]
    folder = Path(base) / f"trodden-{os.getuid()}-{digest}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise TroddenError(f"{folder} is open to other users; remove it")
    return folder


class Outbox:
    def __init__(self, bus: Bus, part: str) -> None:
        self._socket = bus.sockets.bind(zmq.PUB, bus.endpoint(part), part, sndhwm=QUEUE_LENGTH)
        self.begin_run()

    def begin_run(self) -> None:
        self._run = secrets.randbits(64)
        self.sent: Counter[str] = Counter()

    def send(self, message: Message) -> None:
        topic = message.topic
        self.sent[topic] += 1
        header = HEADER.pack(topic.encode(), time.monotonic(), self._run, self.sent[topic])
        self._socket.send(header + codec.encode(message))


class Inbox:
    """Gives messages in the order sent, with a `Lost` wherever some are missing."""

    def __init__(self, bus: Bus, part: str, kinds: Iterable[type[Message]]) -> None:
        # A part that passes a kind on has it from outside, and must not hear it from the bus too.
        heard = [x for x in kinds if x is Heartbeat or part not in SENDERS.get(x, (part,))]
        self._kinds = {kind.topic.encode().ljust(12, b"\0"): kind for kind in heard}
        self._latest: dict[str, tuple[int, int]] = {}  # run and number, by topic
        self.dropped: Counter[str] = Counter()
        self._socket: zmq.Socket[bytes] = bus.sockets.context.socket(zmq.SUB)
        self._socket.rcvhwm = QUEUE_LENGTH
        for topic in self._kinds:
            self._socket.subscribe(topic)
        for sender in {sender for kind in heard for sender in SENDERS[kind]}:
            self._socket.connect(bus.endpoint(sender))

    def fileno(self) -> int:
        """Readable when messages arrive, but only if `drain` has taken all the earlier ones."""
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def drain(self) -> Iterator[Message]:
        arrivals: list[tuple[Any, ...]] = []
        while has_message(self._socket):
            frame = self._socket.recv()
            arrivals.append((*HEADER.unpack_from(frame), frame))
        arrivals.sort(key=_sent)
        for topic, sent, run, number, frame in arrivals:
            kind = self._kinds[topic]
            if kind is Scan and time.monotonic() - sent > MAX_SCAN_WAIT:
                continue
            if kind is not Heartbeat and not self._follows(kind.topic, run, number):
                yield Lost(kind.topic)
            yield codec.decode(kind, frame[HEADER.size :])

    def _follows(self, topic: str, run: int, number: int) -> bool:
        latest_run, latest_number = self._latest.get(topic, (run, number - 1))
        self._latest[topic] = run, number
        if missed := number - 1 - (latest_number if run == latest_run else 0):
            self.dropped[topic] += missed
        return run == latest_run and not missed
