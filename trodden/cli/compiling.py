"""Shows that a first run is compiling, which would otherwise look like a hang."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

from numba.core.event import Event, Listener, install_listener

import trodden.motion
from trodden.cli.progress import tell

FIRST_LINE = 5  # kernels; fewer take only a moment
KERNELS_PER_LINE = 20


class CompileProgress(Listener):  # type: ignore[misc]
    """numba tells it nothing of a kernel that is found on disk."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._begun: set[object] = set()

    def on_start(self, event: Event) -> None:
        function = event.data["dispatcher"].py_func
        if function.__module__.startswith("trodden.") and function not in self._begun:
            self._begun.add(function)
            count = len(self._begun)
            if count == FIRST_LINE or count % KERNELS_PER_LINE == 0:
                share = f"kernel {count} of at most {count_kernels()}"
                self._say(f"compiling for this computer, only this once: {share}")

    def on_end(self, event: Event) -> None:
        pass


def showing_progress(say: Callable[[str], None] = tell) -> AbstractContextManager[object]:
    listener = CompileProgress(say)
    manager: AbstractContextManager[object] = install_listener("numba:compile", listener)
    return manager


@cache
def count_kernels() -> int:
    """From the sources, since a command imports only the modules that it needs."""
    sources = Path(trodden.motion.__file__).parent.rglob("*.py")
    return sum(source.read_bytes().count(b"\n@kernel") for source in sources)
