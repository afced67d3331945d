"""Opens a laser recording, whether a bag or a CARMEN log. docs/recordings.md gives the rules."""

from collections.abc import Sequence
from pathlib import Path

from trodden.drivers.formats import GZIP, METADATA, format_of
from trodden.drivers.recordings.carmen import CarmenLog
from trodden.drivers.recordings.recording import BagOptions, Recording
from trodden.drivers.text import TextFile
from trodden.drivers.track_files.columns import TableOptions
from trodden.drivers.track_files.table import is_table
from trodden.runtime.errors import TroddenError

__all__ = ["BagOptions", "Recording", "is_bag", "open_recording", "open_recordings"]


def is_bag(path: Path) -> bool:
    return path.is_dir() or format_of(path) not in (None, GZIP) or path.name == METADATA


def open_recording(path: Path, options: BagOptions | None = None) -> Recording:
    """Open a ROS bag or a CARMEN log, or refuse it with the cause."""
    return open_recordings([path], options)[0]


def open_recordings(paths: Sequence[Path], options: BagOptions | None = None) -> list[Recording]:
    """The parts of a split bag become one recording. They come in order of first mention."""
    for path in paths:
        if not is_bag(path) and is_table(TextFile(path, lambda _: None), TableOptions()):
            raise TroddenError(
                f"{path} is a track file, and holds no scans; give it to `trodden learn` with "
                "--model FILE, and then see the result with `trodden view --model FILE`"
            )
    if not any(map(is_bag, paths)):
        return [CarmenLog(path) for path in paths]
    # rosbags is an optional extra.
    from trodden.drivers.bags.bag import Bag
    from trodden.drivers.bags.parts import join_parts

    groups = join_parts([path for path in paths if is_bag(path)])
    groups += [[path] for path in paths if not is_bag(path)]
    groups.sort(key=lambda group: min(map(paths.index, group)))
    return [Bag(x, options or BagOptions()) if is_bag(x[0]) else CarmenLog(x[0]) for x in groups]
