"""The sockets on which other programs send poses and scans. Nothing on them is trusted."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import msgspec
import zmq
from msgspec import Meta, Struct

from trodden.runtime.protocol.messages import (
    FLOOR_NAME,
    MAX_BEAMS,
    Angle,
    Message,
    Name,
    Pose,
    Rejected,
    Scan,
)
from trodden.runtime.protocol.queries import Coordinate, Time
from trodden.runtime.protocol.ros import Map
from trodden.runtime.protocol.sensors import Cloud, RosCloud
from trodden.runtime.transport.reading import Reader, has_message
from trodden.runtime.transport.sockets import Sockets

MAX_MESSAGE_BYTES = 128 * 1024
MAX_FRAME_BYTES = 64 << 20  # beyond this ZeroMQ hangs up on the sender, unread
MOST_BYTES = {Map: 4 << 20, Cloud: MAX_FRAME_BYTES, RosCloud: MAX_FRAME_BYTES}  # of the large kinds
MAX_SWEEP = 2.0  # s
MAX_RATE = 2_000  # messages per second
MAP_WEIGHT = 500  # messages that a map counts as, since it takes long to unpack
QUEUE_LENGTH = 50


class SentPose(Struct):
    t: Time
    x: Coordinate
    y: Coordinate
    heading: Angle
    frame: Name | None = None
    sigma: Annotated[float, Meta(ge=0)] | None = None
    valid: bool = True
    floor: Annotated[str, Meta(pattern=rf"^({FLOOR_NAME})?\Z")] | None = None


class SentScan(Struct):
    t: Time
    angle_min: Angle
    angle_step: Angle
    ranges: Annotated[bytes, Meta(min_length=8, max_length=4 * MAX_BEAMS)]
    scanner: Name | None = None
    beam_period: Annotated[float, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        beams, spare = divmod(len(self.ranges), 4)
        if spare:
            raise ValueError("`ranges` must be float32, four bytes to a beam")
        if not 1e-6 < abs(self.angle_step) * (beams - 1) <= 1.01 * math.tau:
            raise ValueError("the beams must span at most one turn; are the angles in radians?")
        if (self.beam_period or 0.0) * beams > MAX_SWEEP:
            raise ValueError(f"a sweep may last {MAX_SWEEP:g} s; is `beam_period` in seconds?")


def decode_sent(kinds: Sequence[type[Message]], frames: list[bytes]) -> Message:
    """A message of one of these kinds, or `Rejected`."""
    kind = next((kind for kind in kinds if frames[0] == kind.topic.encode()), None)
    if kind is None or len(frames) != 2:
        return Rejected(f"a message must be two frames: `{kinds[0].topic}`, then a msgpack map")
    if len(frames[1]) > (most := MOST_BYTES.get(kind, MAX_MESSAGE_BYTES)):
        return Rejected(f"a message may have at most {most} bytes")
    try:
        return _decode(kind, frames[1])
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        return Rejected(("" if kind is kinds[0] else f"in `{kind.topic}`, ") + str(error)[:200])


def _decode(kind: type[Message], payload: bytes) -> Message:
    if kind is Scan:
        scan = msgspec.msgpack.decode(payload, type=SentScan)
        beams = scan.angle_min, scan.angle_step, scan.ranges
        return Scan(scan.t, *beams, scan.scanner or "", scan.beam_period or 0.0)
    if kind is Pose:
        pose = msgspec.msgpack.decode(payload, type=SentPose)
        place = pose.x, pose.y, pose.heading, pose.frame
        return Pose(pose.t, *place, pose.sigma or 0.0, pose.valid, floor=pose.floor or None)
    message = msgspec.msgpack.decode(payload, type=kind)
    if isinstance(message, Map):
        message.values()  # so that a damaged one is refused here, where its sender can be told
    return message


class Inlet:
    def __init__(
        self, sockets: Sockets, kinds: Sequence[type[Message]], endpoint: str, key: str
    ) -> None:
        self._kinds = kinds
        largest = MAX_FRAME_BYTES if Cloud in kinds else MOST_BYTES[Map]
        self._socket = sockets.bind(zmq.SUB, endpoint, key, rcvhwm=QUEUE_LENGTH, maxmsgsize=largest)
        for kind in kinds:
            self._socket.subscribe(kind.topic)
        self._second = self._count = 0

    async def listen(self, deliver: Callable[[Message], None]) -> None:
        await Reader(partial(self._read, deliver)).run(self._socket.fileno())

    def _read(self, deliver: Callable[[Message], None]) -> bool:
        """One message at a time, so that a flood cannot hold up the other parts."""
        if not has_message(self._socket):
            return False
        frames, now = self._socket.recv_multipart(), int(time.monotonic())
        if now != self._second:
            self._second, self._count = now, 0
        self._count += MAP_WEIGHT if frames[0] == b"map" else 1
        if self._count > MAX_RATE:
            deliver(Rejected(f"more than {MAX_RATE} messages a second"))
        else:
            deliver(decode_sent(self._kinds, frames))
        return has_message(self._socket)
