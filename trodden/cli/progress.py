"""What long commands tell the user: a bar on a terminal, and notes anywhere."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from trodden.api.wording import counted as counted


@contextmanager
def progress_bar(label: str, share: Callable[[], float]) -> Iterator[None]:
    """Show a bar while the block runs. The bar asks `share` itself, so the work pays nothing."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console  # slow to import
    from rich.live import Live
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True))
    task = bar.add_task(escape(label), total=1)

    def draw() -> Progress:
        bar.update(task, completed=share())
        return bar

    with Live(console=bar.console, get_renderable=draw, transient=True, redirect_stdout=False):
        yield


def tell(text: str) -> None:
    print(" ".join(text.splitlines()), file=sys.stderr)


def warn(subject: object, notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"warning: {subject}: {note}")
