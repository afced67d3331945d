"""Describe, check or back up a model, even one in use. Restore or edit one that is not."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from trodden.cli.region import add_region, number, region_bounds
from trodden.cli.status import show_record
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.drafts import back_up
from trodden.runtime.storage.file_format import read_file
from trodden.runtime.storage.models import (
    OpenModel,
    edit_model,
    load_model,
    model_of,
    restore_model,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(act: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        action = actions.add_parser(act.__name__, help=act.__doc__, description=act.__doc__)
        action.add_argument("--model", type=Path, required=True, metavar="FILE", help="the model")
        action.set_defaults(act=act)
        return action

    add(describe)
    add(check)
    add(backup).add_argument(
        "--out", type=Path, metavar="FILE", help="a new file (default: beside the model)"
    )
    add(restore).add_argument(
        "--from", dest="source", type=Path, required=True, metavar="BACKUP", help="it is only read"
    )
    moving = add(move)
    moving.add_argument("--frame", required=True, metavar="NAME", help="the new map's name")
    moving.add_argument(
        "--turn", type=number, default=0.0, metavar="RADIANS", help="counter-clockwise (default: 0)"
    )
    moving.add_argument(
        "--shift",
        type=number,
        nargs=2,
        default=(0.0, 0.0),
        metavar=("X", "Y"),
        help="where the old origin lies in the new map, in metres (default: 0 0)",
    )
    add_region(add(forget), "what to forget", required=True)


def run(arguments: argparse.Namespace) -> int:
    arguments.act(arguments)
    return 0


def describe(arguments: argparse.Namespace) -> None:
    """say what a model holds, and how its forecasts have fared"""
    stored = read_file(arguments.model)
    model = model_of(arguments.model, stored.tables)
    facts = {
        "format": stored.contents.version,
        "size": f"{arguments.model.stat().st_size / 1e6:.1f} MB",
        "frame": model.frame,
        "time zone": model.time_zone,
        "states": f"{model.hmm.state_count:,}",
        "transitions": f"{model.hmm.transition_count:,}",
        "samples": f"{model.forecaster.sample_count:,} of at most {model.max_samples:,}",
    }
    for name, value in facts.items():
        print(f"{name:12} {value}")
    show_record(model.forecaster.record(), Console(markup=False, highlight=False))


def check(arguments: argparse.Namespace) -> None:
    """verify a model's file and its contents"""
    load_model(arguments.model)
    print(f"{arguments.model} is sound.")


def backup(arguments: argparse.Namespace) -> None:
    """write a verified copy of a model"""
    load_model(arguments.model)
    print(f"Backed up as {back_up(arguments.model, arguments.out)}.")


def restore(arguments: argparse.Namespace) -> None:
    """put a backup in a model's place, and keep the old file beside it"""
    if old := restore_model(arguments.model, arguments.source):
        print(f"Kept the old file as {old}.")
    print(f"Restored {arguments.model} from {arguments.source}.")


def move(arguments: argparse.Namespace) -> None:
    """put a model into a new map: turn it about the origin, then shift it"""
    if not arguments.frame:
        raise TroddenError("--frame is empty; give the new map's name")
    with edit_model(arguments.model, "moving it") as opened:
        x, y = arguments.shift
        opened.model.move(x, y, arguments.turn)
        opened.model.frame = arguments.frame
        _save(opened)
    print(f"Set model.frame = {arguments.frame!r} in the configuration.")


def forget(arguments: argparse.Namespace) -> None:
    """forget what was learnt inside a rectangle"""
    bounds = region_bounds(arguments.region)
    with edit_model(arguments.model, "forgetting") as opened:
        before = opened.model.hmm.state_count
        opened.model.forget(bounds, time.time())
        _save(opened, f", with {opened.model.hmm.state_count:,} of its {before:,} states")


def _save(opened: OpenModel, detail: str = "") -> None:
    opened.save()
    print(*opened.notes, f"Saved {opened.file.path}{detail}.", sep="\n")
