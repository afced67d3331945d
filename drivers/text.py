"""Opens a text file that may be gzipped."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from trodden.drivers.formats import GZIP, format_of
from trodden.runtime.errors import TroddenError

MAX_LINE = 1_000_000  # characters


class TextFile:
    """The lines of a file, as far as they go. Bytes that are not UTF-8 pass through unharmed."""

    def __init__(self, path: Path, note: Callable[[str], None]) -> None:
        self.path = path
        self.progress = 0.0
        self._note = note

    def __iter__(self) -> Iterator[str]:
        packed, size = format_of(self.path) == GZIP, self.path.stat().st_size
        with self.path.open("rb") as raw:
            source = gzip.GzipFile(fileobj=raw) if packed else raw
            text = io.TextIOWrapper(source, "utf-8-sig", "surrogateescape")
            try:
                for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                    if len(line) == MAX_LINE:
                        raise TroddenError(
                            f"{self.path}, line {number}: over {MAX_LINE:,} characters long; "
                            "give a CARMEN log, a ROS bag or a track file"
                        )
                    if number % 256 == 0:
                        self.progress = raw.tell() / max(size, 1)
                    yield line
            except EOFError:
                self._note("it is cut off; read as far as it goes")
            except (gzip.BadGzipFile, zlib.error) as error:
                raise TroddenError(
                    f"{self.path}: its gzip data are damaged ({error}); copy it again"
                ) from None
