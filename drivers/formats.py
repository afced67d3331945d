"""Tells files apart by how they begin, whatever they are called."""

from pathlib import Path

from trodden.runtime.errors import TroddenError

METADATA = "metadata.yaml"  # in a ROS 2 bag's folder, and known by its name alone

GZIP = b"\x1f\x8b"
ZSTD = b"\x28\xb5\x2f\xfd"
ROS1 = b"#ROSBAG V2.0\n"
MCAP = b"\x89MCAP0\r\n"
SQLITE = b"SQLite format 3\0"
MODEL, MODEL_AT = b"TROD", 68  # a model's application id, and its place in SQLite's header


def is_model(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.peek()
    return start.startswith(SQLITE) and start.startswith(MODEL, MODEL_AT)


def format_of(path: Path) -> bytes | None:
    """One of the marks above, or None for anything else, such as text."""
    if path.exists() and not path.is_file():  # inputs are read more than once
        raise TroddenError(f"{path} is a folder, a pipe or a device; give a regular file")
    with path.open("rb") as file:
        start = file.peek()
    return next((mark for mark in (GZIP, ZSTD, ROS1, MCAP, SQLITE) if start.startswith(mark)), None)
