"""The options shared by the commands that show traffic."""

import argparse

from trodden.motion.traffic.hours import DAYS, HOURS, When
from trodden.runtime.errors import TroddenError


def add_when(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hour",
        type=int,
        choices=range(HOURS),
        metavar="0-23",
        help="the traffic of this hour of the day, in the model's time zone (default: all day)",
    )
    parser.add_argument(
        "--day",
        type=str.lower,
        choices=DAYS,
        metavar="mon-sun",
        help="the traffic of this day of the week (default: all days)",
    )


def chosen_when(arguments: argparse.Namespace) -> When:
    return When(arguments.day, arguments.hour)


def refuse_beside_week(arguments: argparse.Namespace, *options: str) -> None:
    for option in ("hour", "day", *options):
        if (given := getattr(arguments, option)) is not None and given is not False:
            raise TroddenError(f"--week shows a place's whole week; leave out --{option}")
