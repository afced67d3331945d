"""Forecast each id in a track file from its last sighting on, as CSV: id,t,x,y,r90.

The model is only read, so a running service may be using it.
"""

import argparse
import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import get_args

import numpy as np

from trodden.api.forecast import Forecast, Outlook
from trodden.cli.output import text_output
from trodden.cli.progress import counted, progress_bar, tell, warn
from trodden.cli.table_options import add_table_options, table_options
from trodden.drivers.ros_map import read_map
from trodden.drivers.site_map import give_map
from trodden.drivers.track_files.track_file import TrackFile
from trodden.motion.model import Method
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.models import load_model

FORMULA = re.compile(r"'*[=+\-@]")  # how text that a spreadsheet would run begins
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tracks", type=Path, metavar="TRACKS", help="a CSV with t,id,x,y")
    parser.add_argument(
        "--model", type=Path, required=True, metavar="FILE", help="the model to forecast from"
    )
    parser.add_argument(
        "--horizon", type=float, default=4.8, metavar="S", help="how far ahead (default: 4.8)"
    )
    parser.add_argument(
        "--step", type=float, default=0.4, metavar="S", help="time between rows (default: 0.4)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="the file to write")
    parser.add_argument(
        "--mixture",
        type=Path,
        metavar="CSV",
        help="also write each step's Gaussians: id,t,weight,x,y,xx,xy,yy",
    )
    parser.add_argument("--map", type=Path, metavar="YAML", help="keep to this ROS map's walls")
    parser.add_argument(
        "--method",
        choices=get_args(Method),
        default="routes",
        help="follow remembered routes (the default), or the HMM's transitions",
    )
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> int:
    outlook = Outlook(arguments.horizon, arguments.step, arguments.method)
    model, inputs = load_model(arguments.model), [arguments.tracks, arguments.model, arguments.map]
    if arguments.mixture and arguments.mixture.resolve() == arguments.out.resolve():
        raise TroddenError("--mixture and --out name the same file; give each its own")
    if arguments.map:
        ground, image = read_map(arguments.map)
        inputs.append(image)
        warn(arguments.map, ground.notes)
        give_map(model, arguments.map, ground)
    tracks = TrackFile(arguments.tracks, table_options(arguments, model.traffic.zone))
    count = unknown = 0
    with (
        text_output(arguments.out, inputs) as out,
        text_output(arguments.mixture, inputs) if arguments.mixture else nullcontext() as parts,
        progress_bar(arguments.tracks.name, lambda: tracks.progress),
    ):
        out.write("id,t,x,y,r90\n")
        if parts:
            parts.write("id,t,weight,x,y,xx,xy,yy\n")
        for name, history in tracks.histories():
            forecast = outlook.forecast(model, history)
            count, unknown = count + 1, unknown + (not forecast.known)
            path = np.column_stack([forecast.t, forecast.x, forecast.y, forecast.r90])
            cell = _as_text(str(name))
            out.writelines(
                f"{cell},{t:.6f},{x:.4f},{y:.4f},{r90:.4f}\n" for t, x, y, r90 in path.tolist()
            )
            if parts:
                parts.writelines(_mixture_lines(cell, forecast))
    warn(tracks.name, tracks.notes)
    people = counted(count, "person", "people")
    guessed = f", {unknown:,} of them on unknown ground, by extrapolation" if unknown else ""
    also = f" and {arguments.mixture}" if arguments.mixture else ""
    tell(f"forecast {people}{guessed}; wrote {arguments.out}{also}")
    return 0


def _mixture_lines(cell: str, forecast: Forecast) -> Iterator[str]:
    for t, gaussians in zip(forecast.t.tolist(), forecast.mixture.tolist(), strict=True):
        start = f"{cell},{t:.6f}"
        for weight, x, y, xx, xy, yy, _ in gaussians:
            yield f"{start},{weight:.7g},{x:.4f},{y:.4f},{xx:.7g},{xy:.7g},{yy:.7g}\n"


def _as_text(name: str) -> str:
    """A CSV cell that reads back as `name`. Only what would run as a formula gains a mark."""
    if FORMULA.match(name) and not NUMBER.fullmatch(name):
        name = "'" + name
    return '"' + name.replace('"', '""') + '"' if re.search(r'[,;\t"\r\n]', name) else name
