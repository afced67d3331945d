"""Turns the API's keyword arguments into what the commands' options become."""

import os
from collections.abc import Sequence
from dataclasses import fields
from datetime import timedelta, tzinfo
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from trodden.drivers.recordings import BagOptions
from trodden.drivers.track_files.columns import TableOptions
from trodden.runtime.config import Config, load_config
from trodden.runtime.errors import TroddenError

PathLike: TypeAlias = str | os.PathLike[str]
ColumnNames: TypeAlias = str | Sequence[str | int]
Seconds: TypeAlias = float | timedelta | np.timedelta64


def plain_number(given: object) -> Any:
    """A NumPy number as Python's, and a duration in seconds. Anything else is left as it is."""
    if isinstance(given, np.timedelta64):
        return float(given / np.timedelta64(1, "s"))
    if isinstance(given, timedelta):
        return given.total_seconds()
    return given.item() if isinstance(given, np.generic) else given


def as_path(given: object) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) else None


def path_of(given: object) -> Path:
    if (path := as_path(given)) is None:
        raise TroddenError(f"a {type(given).__name__} is no path; give the name of a file")
    return path


def paths_of(given: object) -> list[Path]:
    if isinstance(given, list | tuple) and given:
        return [path_of(one) for one in given]
    return [path_of(given)]


def settings_from(config: PathLike | None) -> Config | None:
    return None if config is None else load_config(path_of(config), live=False)


def bag_options_from(keywords: dict[str, Any]) -> BagOptions:
    """`topic`, `detections` and `mount` may each be one, or a list."""
    given = {name: plain_number(value) for name, value in keywords.items() if value is not None}
    topics, mounts = given.pop("topic", ()), np.array(given.pop("mount", ()), object)
    detections = given.pop("detections", ())
    if unknown := set(given) - (
        {field.name for field in fields(BagOptions)} - {"topics", "mounts"}
    ):
        raise TroddenError(f"there is no option `{min(unknown)}`; use those of the command")
    if mounts.size and mounts.shape[-1:] != (3,):
        raise TroddenError(f"mount is {mounts.tolist()}; give x, y and heading for each scanner")
    return BagOptions(
        topics=(topics,) if isinstance(topics, str) else tuple(topics),
        detections=(detections,) if isinstance(detections, str) else tuple(detections),
        mounts=tuple(map(tuple, mounts.astype(float).reshape(-1, 3).tolist())),
        **given,
    )


def table_options_from(
    columns: ColumnNames | None, t_scale: Seconds | None, xy_scale: float | None, zone: tzinfo
) -> TableOptions:
    names = columns.split(",") if isinstance(columns, str) else columns
    wanted = None if names is None else tuple(map(str, names))
    return TableOptions(wanted, plain_number(t_scale), plain_number(xy_scale), zone)
