"""The options of every command that reads a track file."""

import argparse
from datetime import tzinfo

from trodden.api.options import table_options_from
from trodden.drivers.track_files.columns import TableOptions


def add_table_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("track files")
    group.add_argument(
        "--columns",
        metavar="T,ID,X,Y",
        help="their names, or their numbers from 1 (default: t,id,x,y)",
    )
    group.add_argument(
        "--t-scale", type=scale, metavar="S", help="seconds to a unit of t, such as 1/25 for frames"
    )
    group.add_argument(
        "--xy-scale", type=scale, metavar="S", help="metres to a unit of x and y, such as 0.001"
    )


def table_options(arguments: argparse.Namespace, zone: tzinfo) -> TableOptions:
    return table_options_from(arguments.columns, arguments.t_scale, arguments.xy_scale, zone)


def scale(text: str) -> float:
    above, _, below = text.partition("/")
    if not float(below or 1):
        raise ValueError(text)
    return float(above) / float(below or 1)
