"""Finds which of the bags that are given together are the parts of one."""

import re
from collections import defaultdict
from pathlib import Path

from trodden.drivers.bags.inventory import is_sensor
from trodden.drivers.bags.storage import Storage
from trodden.drivers.formats import METADATA

MAX_PAUSE = 10.0  # s between one part's last scan and the next one's first
MAX_OVERLAP = 1.0  # s


def join_parts(paths: list[Path]) -> list[list[Path]]:
    """Parts differ in name only by numbers, and each starts as the one before it ends.

    Names alone would not do: `run_1.bag` and `run_2.bag` may be days apart, each in its own `odom`.
    """
    # `my_bag/*` names the bag twice: by its files, and by its metadata.
    whole = {path.parent for path in paths if path.name == METADATA}
    groups, alike = [], defaultdict(list)
    for path in paths:
        if path.is_dir() or path.name == METADATA:
            groups.append([path])
        elif path.parent not in whole or path.suffix not in (".db3", ".mcap", ".zstd"):
            alike[path.parent, re.sub(r"\d+|\.active$", "", path.name)].append(path)
    for files in alike.values():
        groups += _runs(files) if files[1:] else [files]
    return groups


def _runs(files: list[Path]) -> list[list[Path]]:
    spans = {file: span for file in files if (span := _span(file))}
    runs: list[list[Path]] = []
    for file in sorted(spans, key=spans.__getitem__):
        pauses = ((run, spans[file][0] - spans[run[-1]][1]) for run in runs)
        if run := next((x for x, pause in pauses if -MAX_OVERLAP < pause < MAX_PAUSE), None):
            run.append(file)
        else:
            runs.append([file])
    if not runs:
        return [files]
    runs[-1] += [file for file in files if file not in spans]  # a last part may have no scan
    return runs


def _span(file: Path) -> tuple[float, float] | None:
    """When its first and last scans were recorded."""
    span = None
    for stored in Storage([file], note=lambda _: None).messages(is_sensor):
        span = span[0] if span else stored.seconds, stored.seconds
    return span
