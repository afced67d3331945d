"""Be an LMS 291 on a pseudo-terminal, in real time, until SIGTERM or Ctrl-C.

It shows a recording, or else a simulated office, from the first request for scans, and loops it.
"""

import argparse
import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import zmq

from trodden.cli.bag_options import add_bag_options, bag_options
from trodden.cli.progress import tell, warn
from trodden.demo.office import duration, office
from trodden.drivers.lms2xx.telegrams import BAUD_MODES
from trodden.drivers.recordings import open_recording
from trodden.drivers.simulation.device import MODELS, Device
from trodden.drivers.simulation.emulator import Emulator
from trodden.drivers.simulation.playback import Looped, RecordedWorld, World
from trodden.runtime.clock import Clock
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol import codec
from trodden.runtime.protocol.messages import Pose


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording", type=Path, nargs="?", metavar="RECORDING", help="a ROS bag or CARMEN log"
    )
    parser.add_argument(
        "--link", type=Path, required=True, metavar="PATH", help="where the port is to appear"
    )
    parser.add_argument(
        "--poses", metavar="ENDPOINT", help="send the scanner's poses to this localisation.endpoint"
    )
    parser.add_argument(
        "--model", choices=MODELS, default=MODELS[0], help="the device (default: %(default)s)"
    )
    parser.add_argument(
        "--stored-baud",
        type=int,
        choices=sorted(BAUD_MODES),
        default=9600,
        help="the baud after power-on (default: %(default)s)",
    )
    add_bag_options(parser)


def run(arguments: argparse.Namespace) -> int:
    device = Device(_world(arguments), arguments.model, arguments.stored_baud)
    with _pose_sender(arguments.poses) as send_pose, suppress(asyncio.CancelledError):
        asyncio.run(_emulate(device, arguments.link, send_pose))
    return 0


def _world(arguments: argparse.Namespace) -> World:
    if arguments.recording is None:
        scene = office()
        return Looped(scene, duration(scene))
    recording = open_recording(arguments.recording, bag_options(arguments))
    world = RecordedWorld(recording.messages)
    warn(arguments.recording, recording.notes)
    return world


async def _emulate(device: Device, link: Path, send_pose: Callable[[Pose], None]) -> None:
    running = asyncio.current_task()
    assert running is not None
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(signal_number, running.cancel)
    with Emulator(device, link, Clock()) as emulator:
        tell(f"an {device.model} is waiting at {link}")
        await emulator.run(send_pose)


@contextmanager
def _pose_sender(endpoint: str | None) -> Iterator[Callable[[Pose], None]]:
    if endpoint is None:
        yield lambda pose: None
        return
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        socket.linger = 0
        try:
            socket.connect(endpoint)
        except zmq.ZMQError:
            raise TroddenError(
                f"cannot send poses to {endpoint!r}; give an endpoint like tcp://127.0.0.1:7472"
            ) from None

        def send(pose: Pose) -> None:
            socket.send_multipart([Pose.topic.encode(), codec.encode(pose)])

        yield send
