"""Shows that a first run is compiling, which would otherwise look like a hang."""

from contextlib import AbstractContextManager

from numba.core.event import Event, Listener, install_listener

from trodden.cli.progress import tell

KERNELS_PER_LINE = 10


class CompileProgress(Listener):  # type: ignore[misc]
    """numba tells it nothing of a kernel that is found on disk."""

    def __init__(self) -> None:
        self._begun = 0

    def on_start(self, event: Event) -> None:
        if event.data["dispatcher"].py_func.__module__.startswith("trodden."):
            self._begun += 1
            if self._begun % KERNELS_PER_LINE == 0:
                tell(f"compiling for this computer, only this once: {self._begun} kernels so far")

    def on_end(self, event: Event) -> None:
        pass


def showing_progress() -> AbstractContextManager[object]:
    manager: AbstractContextManager[object] = install_listener("numba:compile", CompileProgress())
    return manager
