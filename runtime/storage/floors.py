"""Each floor is a model file of its own, beside the unnamed floor's."""

import re
from contextlib import suppress
from pathlib import Path

from trodden.motion.map.floor_map import MAP_GROUND, MAP_WALLS, FloorMap
from trodden.motion.origins import ORIGINS
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import FLOOR_NAME, Floor
from trodden.runtime.storage.file_format import StorageError, read_tables

SUFFIX = ".db"  # for a model that has none, or its backups would pass for floors


def path_of_floor(site: Path, floor: Floor) -> Path:
    """`site.db` keeps the floor `2` in `site.2.db`."""
    if floor is None:
        return site
    if not re.fullmatch(FLOOR_NAME, floor):
        raise TroddenError(
            f"{floor!r} cannot name a floor; use up to 64 letters, digits, `-` and `_`"
        )
    return site.with_name(f"{site.stem}.{floor}{site.suffix or SUFFIX}")


def floors_of(site: Path) -> dict[Floor, Path]:
    """Those that have a file, the unnamed one first."""
    named = re.compile(rf"{re.escape(site.stem)}\.({FLOOR_NAME}){re.escape(site.suffix or SUFFIX)}")
    floors: dict[Floor, Path] = {None: site} if site.exists() else {}
    with suppress(OSError):
        beside = sorted(site.parent.iterdir())
        floors |= {found[1]: path for path in beside if (found := named.fullmatch(path.name))}
    return floors


def stored_maps(site: Path) -> dict[Floor, FloorMap]:
    """A file that cannot be read has none."""
    maps = {}
    for floor, path in floors_of(site).items():
        try:
            maps[floor] = FloorMap.read(read_tables(path, {MAP_WALLS.name, MAP_GROUND.name}))
        except (StorageError, OSError, ValueError):
            maps[floor] = FloorMap.read({})
    return maps


def copies_of(site: Path) -> set[Floor]:
    """The floors that hold what the unnamed one learnt: `site.old.db` may be just a backup."""
    origins = {floor: _origins_in(path) for floor, path in floors_of(site).items()}
    unnamed = origins.pop(None, set())
    return {floor for floor, uids in origins.items() if uids & unnamed}


def _origins_in(path: Path) -> set[str]:
    try:
        return set(ORIGINS.read(read_tables(path, {ORIGINS.name}))["uid"].tolist())
    except (StorageError, OSError, KeyError, ValueError):
        return set()
