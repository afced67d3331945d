"""Print what a running service publishes on a topic, one JSON object to a line."""

import argparse
import array
import json
import math
from itertools import islice

from trodden.cli.connecting import add_service_arguments, connect
from trodden.runtime.protocol.messages import TOPICS

SILENCE = 4.0  # s; a running service publishes `health` every second


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", choices=TOPICS)
    parser.add_argument("--count", type=int, metavar="N", help="stop after N messages")
    add_service_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with connect(arguments) as client:
        heard = client.subscribe(arguments.topic, "health", timeout=SILENCE)
        wanted = (message for topic, message in heard if topic == arguments.topic)
        for message in islice(wanted, arguments.count and max(arguments.count, 0)):
            print(json.dumps(message, default=_ranges), flush=True)
    return 0


def _ranges(packed: bytes) -> list[float | str]:
    """JSON has no number for no echo or a fault, so those are "inf" and "nan"."""
    return [round(r, 3) if math.isfinite(r) else str(r) for r in array.array("f", packed)]
