"""The options shared by the commands that show traffic."""

import argparse

from trodden.motion.traffic.hours import HOURS


def add_hour(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hour",
        type=int,
        choices=range(HOURS),
        metavar="0-23",
        help="the traffic of this hour of the day, in the model's time zone (default: all day)",
    )
