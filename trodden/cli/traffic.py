"""Write people per hour of watching as CSV: for each 1 m cell, or over a place's week.

The columns are x,y,people_per_hour,watched_s,heading,one_way,speed,density.
A cell that was never watched is unknown, and has no row.
With --week they are day,hour,people_per_hour,watched_s, and an hour never watched has no figure.
"""

import argparse
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trodden.actors.learner import TRAFFIC_FULL
from trodden.api.traffic import HourRow, traffic_table, week_table
from trodden.cli.output import text_output
from trodden.cli.progress import counted, tell, warn
from trodden.cli.region import add_region, region_bounds
from trodden.cli.traffic_options import add_when, chosen_when, refuse_beside_week
from trodden.motion.traffic.hours import DAYS, HOURS
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.models import load_model

NO_DAYS = (
    "its traffic there is of no particular day, as its times were not dates or an older Trodden "
    "learnt it; days are known from what it learns next"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, required=True, metavar="FILE", help="what to read")
    parser.add_argument(
        "--out", type=Path, metavar="CSV", help="the file to write; --week can do without"
    )
    add_when(parser)
    parser.add_argument(
        "--week", action="store_true", help="the people who pass through, in each hour of the week"
    )
    add_region(parser, "the place (default: all that was watched)")


def run(arguments: argparse.Namespace) -> int:
    if arguments.week:
        refuse_beside_week(arguments)
    elif not arguments.out:
        raise TroddenError("there is nowhere to write the cells; name a file with --out")
    bounds = region_bounds(arguments.region) if arguments.region else None
    traffic, when = load_model(arguments.model).traffic, chosen_when(arguments)
    if traffic.is_full:
        warn(arguments.model, [TRAFFIC_FULL.message])
    if not arguments.week:
        cells = traffic_table(traffic, when, bounds)
        _write(cells, arguments)
        written = counted(len(cells), "watched cell")
        tell(f"wrote {written} to {arguments.out}, {when.title(traffic.zone.key)}")
        return 0
    hours = week_table(traffic, bounds)
    if arguments.out:
        _write(hours, arguments)
        tell(f"wrote the week to {arguments.out}, by the hours of {traffic.zone.key}")
    else:
        print(_laid_out(hours, traffic.zone.key))
    if not len(traffic.cells(bounds)):
        warn(arguments.model, ["none of that ground was ever watched; check --region"])
    elif not hours["watched_s"].any():
        warn(arguments.model, [NO_DAYS])
    return 0


def _write(rows: NDArray[np.void], arguments: argparse.Namespace) -> None:
    with text_output(arguments.out, [arguments.model]) as out:
        out.write(f"{','.join(rows.dtype.names or ())}\n")
        out.writelines(f"{','.join(map(_field, row))}\n" for row in rows.tolist())


def _field(value: float | str) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else str(round(value, 5) + 0.0)  # the sum turns -0.0 into 0.0


def _laid_out(hours: NDArray[HourRow], zone: str) -> str:
    """With a column for each day, which fits a terminal."""
    lines = [f"People per hour, in {zone}; - was never watched", " " * 5 + _columns(list(DAYS))]
    for hour, rates in enumerate(hours["people_per_hour"].reshape(-1, HOURS).T):
        figures = ["-" if math.isnan(rate) else f"{rate:.1f}" for rate in rates]
        lines.append(f"{hour:02}:00{_columns(figures)}")
    return "\n".join(lines)


def _columns(texts: list[str]) -> str:
    return "".join(f" {text:>8}" for text in texts)
