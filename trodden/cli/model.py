"""Describe, check or back up a model, even one in use. Restore or edit one that is not."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from trodden.cli.region import add_region, number, region_bounds
from trodden.cli.status import show_record
from trodden.motion.model import Model
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage import persistence
from trodden.runtime.storage.file_format import FORMAT_VERSION, Stored, read_model
from trodden.runtime.storage.model_file import ModelFile, journal_of, unused_name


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
    stored, model = _read(arguments.model)
    facts = {
        "format": FORMAT_VERSION,
        "size": f"{arguments.model.stat().st_size / 1e6:.1f} MB",
        "frame": stored.frame,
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
    _read(arguments.model)
    print(f"{arguments.model} is sound.")


def backup(arguments: argparse.Namespace) -> None:
    """write a verified copy of a model"""
    _back_up(_read(arguments.model)[0], arguments.out or unused_name(arguments.model, "backup"))


def restore(arguments: argparse.Namespace) -> None:
    """put a backup in a model's place, and keep the old file beside it"""
    path, stored = arguments.model.resolve(), _read(arguments.source)[0]
    with ModelFile(path) as file:
        if path.exists():
            old = unused_name(path, "replaced")
            path.rename(old)
            if journal_of(path).exists():
                journal_of(path).rename(journal_of(old))
            print(f"Kept the old file as {old}.")
        file.save(*stored)
    print(f"Restored {path} from {arguments.source}.")


def move(arguments: argparse.Namespace) -> None:
    """put a model into a new map: turn it about the origin, then shift it"""
    if not arguments.frame:
        raise TroddenError("--frame is empty; give the new map's name")
    x, y = arguments.shift
    _edit(arguments.model, lambda model: model.move(x, y, arguments.turn), arguments.frame)
    print(f"Set model.frame = {arguments.frame!r} in the configuration.")


def forget(arguments: argparse.Namespace) -> None:
    """forget what was learnt inside a rectangle"""
    bounds = region_bounds(arguments.region)
    _edit(arguments.model, lambda model: model.forget(bounds))


def _read(path: Path) -> tuple[Stored, Model]:
    stored = read_model(path)
    return stored, persistence.restore(path, stored.arrays)


def _edit(path: Path, change: Callable[[Model], None], frame: str | None = None) -> None:
    with ModelFile(path) as file:
        stored = file.read() or read_model(path)  # which says that there is none
        model = persistence.restore(path, stored.arrays)
        _back_up(stored, unused_name(path, "backup"))
        before = model.hmm.state_count
        change(model)
        file.save(frame or stored.frame, model.arrays())
    print(f"Saved {path}, with {model.hmm.state_count:,} of its {before:,} states.")


def _back_up(stored: Stored, path: Path) -> None:
    if os.path.lexists(path):
        raise TroddenError(f"{path} exists already; choose another name, or remove it")
    with ModelFile(path) as file:
        file.save(*stored)
    print(f"Backed up as {path}.")
