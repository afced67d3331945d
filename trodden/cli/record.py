"""Save a running service's scans and poses as a ROS 2 MCAP file, until Ctrl-C.

`learn`, `track` and `emulate` read the file back, and so do ROS tools.
"""

import argparse
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from trodden.cli.connecting import add_service_arguments, connect
from trodden.cli.output import check_output
from trodden.cli.progress import counted, progress_bar, tell, warn
from trodden.client import Client, ServiceError
from trodden.drivers.bags.mcap_writer import Poses, Recorder
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan

SILENCE = 4.0  # s; a running service publishes `health` every second


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="MCAP", help="a new file")
    parser.add_argument(
        "--duration", type=float, default=math.inf, metavar="S", help="stop after this long"
    )
    add_service_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    out: Path = arguments.out
    if not arguments.duration > 0:
        raise TroddenError("--duration must be above 0; give it in seconds")
    if out.exists():
        raise TroddenError(f"{out} exists, and a recording never replaces a file; choose another")
    check_output(out, [])
    with connect(arguments) as client:
        status = client.status()
        poses: Poses = "fixed" if status["fixed"] else "measured"
        scanners = [scanner["name"] for scanner in status["scanners"]]
        recorder = Recorder(
            out, status["frame"], "none" if status["own_frame"] else poses, scanners
        )
        with closing(recorder):
            for message in _listen(client, arguments.duration):
                recorder.write(message)
    if not recorder.scans:
        raise TroddenError("the service published no scans; `trodden status` says why")
    warn(out, recorder.notes)
    tell(f"wrote {counted(recorder.scans, 'scan')} and {counted(recorder.poses, 'pose')} to {out}")
    return 0


def _listen(client: Client, duration: float) -> Iterator[Scan | Pose]:
    """A signal only ends the stream, so that no message is left half written."""
    stop, start = threading.Event(), time.monotonic()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    def share() -> float:
        return (time.monotonic() - start) / duration

    heard = client.subscribe(Scan.topic, Pose.topic, "health", timeout=SILENCE)
    with closing(heard), progress_bar("recording; Ctrl-C ends it", share):
        try:
            for topic, body in heard:
                if topic == Scan.topic:
                    yield msgspec.convert(body, Scan)
                elif topic == Pose.topic:
                    yield msgspec.convert(body, Pose)
                if stop.is_set() or share() >= 1:
                    return
        except ServiceError:
            tell("warning: the service has gone silent, so the recording ends here")
