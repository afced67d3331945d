"""Write people per hour of watching for each 1 m cell, as CSV.

The columns are x,y,people_per_hour,watched_s,heading,one_way,speed,density.
A cell that was never watched is unknown, and has no row.
"""

import argparse
import math
from pathlib import Path

from trodden.actors.learner import TRAFFIC_FULL
from trodden.api.traffic import traffic_table
from trodden.cli.output import text_output
from trodden.cli.progress import counted, tell, warn
from trodden.cli.traffic_options import add_hour
from trodden.motion.traffic.flows import FIGURES
from trodden.motion.traffic.hours import hour_title
from trodden.runtime.storage.models import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, required=True, metavar="FILE", help="what to read")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="the file to write")
    add_hour(parser)


def run(arguments: argparse.Namespace) -> int:
    traffic = load_model(arguments.model).traffic
    cells = traffic_table(traffic, arguments.hour)
    with text_output(arguments.out, [arguments.model]) as out:
        out.write(f"x,y,{','.join(FIGURES)}\n")
        out.writelines(f"{','.join(map(_number, row))}\n" for row in cells.tolist())
    if traffic.is_full:
        warn(arguments.model, [TRAFFIC_FULL.message])
    when = hour_title(arguments.hour, traffic.zone.key)
    tell(f"wrote {counted(len(cells), 'watched cell')} to {arguments.out}, {when}")
    return 0


def _number(value: float) -> str:
    return "" if math.isnan(value) else str(round(value, 5) + 0.0)  # the sum turns -0.0 into 0.0
