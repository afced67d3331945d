"""Describe, check or back up a model, even one in use. Restore, merge or edit one that is not."""

import argparse
import math
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from rich.console import Console

from trodden.api.alignment import as_options, fit_to_map
from trodden.cli.progress import warn
from trodden.cli.region import add_region, number, region_bounds
from trodden.cli.status import show_record
from trodden.drivers.ros_map import read_map
from trodden.motion.map.fingerprint import Move
from trodden.motion.model import SiteModel
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage import purging
from trodden.runtime.storage.drafts import back_up
from trodden.runtime.storage.file_format import read_file
from trodden.runtime.storage.floors import floors_of
from trodden.runtime.storage.merging import require_same_hours, require_same_place
from trodden.runtime.storage.models import (
    OpenModel,
    edit_model,
    load_model,
    model_of,
    open_model,
    restore_model,
)
from trodden.runtime.storage.shares import roll_back_share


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
    aligning = add(align)
    aligning.add_argument("--map", type=Path, required=True, metavar="YAML", help="a ROS map")
    aligning.add_argument("--frame", required=True, metavar="NAME", help="the new map's name")
    merging = add(merge)
    merging.add_argument("others", type=Path, nargs="+", metavar="OTHER", help="they are only read")
    merging.add_argument(
        "--frame", metavar="NAME", help="take every model to be in the map of this name"
    )
    forgetting = add(forget)
    add_region(forgetting, "what to forget")
    forgetting.add_argument(
        "--before",
        metavar="DATE",
        help="erase only the walks before this, such as 2026-03-01 or 2026-03-01T14:30, "
        "in the model's time zone unless it names one",
    )
    forgetting.add_argument(
        "--purge",
        action="store_true",
        help="leave no trace: make no backup, remove the old ones, and rewrite this robot's share",
    )
    forgetting.add_argument(
        "--fleet",
        type=Path,
        metavar="FOLDER",
        help="where that share is (default: where the service last wrote it)",
    )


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
        "samples": f"{model.hmm.samples.count:,} of at most {model.max_samples:,}",
    }
    if floors := list(filter(None, floors_of(arguments.model))):
        facts["other floors"] = ", ".join(floors)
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
    if old and (share := roll_back_share(arguments.model, old)):
        print(f"Rewrote this robot's share, {share}, to match.")


def move(arguments: argparse.Namespace) -> None:
    """put a model into a new map: turn it about the origin, then shift it"""
    with edit_model(arguments.model, "moving it") as opened:
        _move(opened, Move(complex(*arguments.shift), arguments.turn), arguments.frame)


def align(arguments: argparse.Namespace) -> None:
    """put a model into a new ROS map, by fitting its walls to the map's"""
    ground, _ = read_map(arguments.map)
    warn(arguments.map, list(ground.notes))
    with edit_model(arguments.model, "moving it") as opened:
        move, agreement, share = fit_to_map(opened.model, ground)
        print(
            f"The model fits when turned {math.degrees(move.turn):.2f}° and then shifted: "
            f"`{as_options(move)}`.\n{share:.0%} of its walls then lie on the map's, and "
            f"{agreement.extra / len(opened.model.traffic.walls()):.0%} on the map's open floor."
        )
        _move(opened, move, arguments.frame)


def merge(arguments: argparse.Namespace) -> None:
    """add what other models of the same place have learnt"""
    with open_model(arguments.model, arguments.frame) as opened:
        is_changed = opened.is_new
        said: list[str] = []
        for path in arguments.others:
            other = load_model(path)
            if opened.is_new and not said:
                frame = arguments.frame or other.frame
                opened.model = SiteModel(None, other.max_samples, other.time_zone, frame)
            model = opened.model
            if not arguments.frame:
                insist = f", or pass `--frame {model.frame}` if they do share their coordinates"
                require_same_place(model, other, path, insist)
            require_same_hours(model, other, path)
            merging = model.merge(other)
            list(merging.steps)
            is_changed |= merging.is_new
            news = f"merged, with {merging.samples:,} new samples"
            said.append(f"{path}: {news if merging.is_new else 'nothing in it is new'}")
        print(*said, sep="\n")
        if is_changed:
            opened.back_up_first("merging")
            _save(opened, f", with {model.hmm.state_count:,} states")
        else:
            print(f"Nothing changed in {arguments.model}.")


def forget(arguments: argparse.Namespace) -> None:
    """forget what was learnt inside a rectangle, or the walks before a date"""
    if not arguments.region and arguments.before is None:
        raise TroddenError("say what to forget, with --region, --before or both")
    if arguments.fleet and not arguments.fleet.is_dir():
        raise TroddenError(f"there is no folder {arguments.fleet}; check --fleet")
    path, bounds = arguments.model, region_bounds(arguments.region) if arguments.region else None
    with edit_model(path, "forgetting") as opened:
        model, states = opened.model, opened.model.hmm.state_count
        before = None if arguments.before is None else _moment(arguments.before, model.time_zone)
        erase = partial(SiteModel.forget, bounds=bounds, now=time.time(), before=before)
        erase(model)
        detail = f", with {model.hmm.state_count:,} of its {states:,} states"
        if arguments.purge:
            purging.require_nothing_rescued(path, model)
            opened.save_without_trace()
            print(f"Saved {path}{detail}.")
            _purge_copies(path, arguments.fleet, model, erase)
        else:
            _save(opened, detail)
            holders = [*purging.copies_of(path), *purging.shares_of(path, arguments.fleet)]
            print(
                f"The erased walks remain in {', '.join(map(str, holders))}. "
                "To leave no trace of them, run this again with --purge."
            )
    if others := [str(file) for floor, file in floors_of(path).items() if floor]:
        print(f"Each other floor is a model of its own, and is unchanged: {', '.join(others)}.")


def _moment(date: str, zone: str) -> float:
    try:
        moment = datetime.fromisoformat(date)
    except ValueError:
        raise TroddenError(
            f"--before {date!r} is not a date; write it as 2026-03-01 or 2026-03-01T14:30"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).timestamp()


def _purge_copies(
    path: Path, folder: Path | None, model: SiteModel, erase: Callable[[SiteModel], None]
) -> None:
    for copy in purging.copies_of(path):
        purging.remove(copy)
        print(f"Removed {copy}.")
    own_shares = purging.shares_of(path, folder)
    for share in own_shares:
        purging.purge_share(share, model, erase)
        print(f"Rewrote this robot's share, {share}.")
    if own_shares:
        print("Other robots keep what they have merged; do the same on each.")
    else:
        print("No fleet share was found; if this robot has one, name its folder with --fleet.")
    print("Recordings, and copies that you have made elsewhere, are yours to remove.")


def _move(opened: OpenModel, move: Move, frame: str) -> None:
    if not frame:
        raise TroddenError("--frame is empty; give the new map's name")
    opened.model.move(move.shift.real, move.shift.imag, move.turn)
    opened.model.frame = frame
    _save(opened)
    print(f"Set model.frame = {frame!r} in the configuration.")


def _save(opened: OpenModel, detail: str = "") -> None:
    opened.save()
    print(*opened.notes, f"Saved {opened.file.path}{detail}.", sep="\n")
