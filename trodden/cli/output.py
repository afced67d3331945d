"""Output files that appear whole or not at all, and never in place of something precious."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from trodden.drivers.formats import format_of
from trodden.runtime.errors import TroddenError

STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


@contextmanager
def text_output(path: Path, inputs: Iterable[Path | None]) -> Iterator[IO[str]]:
    """Give a file to write, which takes the place of `path` only if the block succeeds."""
    if stream := _open_stream(path):
        with _as_text(stream) as text:
            yield text
        return
    check_output(path, inputs)
    target = path.resolve()
    # Until it is whole the draft has no name, so even a kill leaves nothing behind.
    with TemporaryFile(dir=target.parent) as draft, _as_text(draft) as text:
        yield text
        text.seek(0)
        _publish(draft, target)


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise TroddenError(f"there is no folder {path.parent} for {path.name}; create it")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise TroddenError(f"you may not write {path}; check its permissions, or choose another")
    if not path.exists():
        return
    for source in filter(None, inputs):
        if path.samefile(source) or (path.name == "metadata.yaml" and folder.samefile(source)):
            raise TroddenError(f"{path} is also an input; choose another name for the output")
    if format_of(path):
        raise TroddenError(f"{path} is a model, a bag or an archive; choose another name")


def _open_stream(path: Path) -> IO[bytes] | None:
    """A pipe, a device, or a descriptor that this process was given."""
    descriptor = STANDARD_STREAMS.get(str(path))
    if str(path.parent) in ("/dev/fd", "/proc/self/fd") and path.exists():
        descriptor = int(path.name)
    if descriptor is not None:
        # Opening it by name would write at an offset of our own, and the shell then over that.
        return os.fdopen(os.dup(descriptor), "wb")
    return path.open("ab") if path.exists() and not path.is_file() else None


def _as_text(file: IO[bytes]) -> IO[str]:
    return io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="")


def _publish(draft: IO[bytes], target: Path) -> None:
    with TemporaryDirectory(prefix=".trodden-", dir=target.parent) as folder:
        whole = Path(folder, target.name)
        with whole.open("wb") as file:
            shutil.copyfileobj(draft, file)
        if target.exists():
            shutil.copymode(target, whole)
        whole.replace(target)
