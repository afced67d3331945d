"""Lets queries read a model on another thread while it learns."""

import threading


class FairLock:
    """A re-entrant lock that whoever is waiting gets next.

    With a plain one, a query that takes it again and again could starve the learner.
    """

    def __init__(self) -> None:
        self._queue, self._held = threading.Lock(), threading.Lock()
        self._owner, self._depth = 0, 0

    def __enter__(self) -> None:
        if self._owner != threading.get_ident():
            with self._queue:
                self._held.acquire()
            self._owner = threading.get_ident()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._owner = 0
            self._held.release()
