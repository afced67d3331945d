"""Where and when cells count as watched. A step counts as traffic only there and then.

Views and steps reach the learner by different routes, and a new track's steps are seconds late.
So each waits for the other, and the order in which they arrive changes nothing.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from trodden.motion.records import Flags, Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.tables import find
from trodden.motion.traffic.passes import StepPiece

MOST_VIEWS = 32  # of a second or more each; the tracker holds a new track's steps for 10 s
MOST_WAITING = 256  # batches of steps
LONGEST_LEAD = 60.0  # s of steps over views; any more, and the clock has been set back since
LONGEST_APPROACH = 3  # views in which someone may hide the cell that they are walking into
TOLERANCE = 0.01  # s


@dataclass
class Watch:
    """Some cells were watched from `start` to `end`: by a scanner, if there is a `view`."""

    start: float
    end: float
    cells: Points  # in order
    view: FieldOfView | None = None
    occupied: set[complex] = field(default_factory=set)  # others, hidden only by someone in them

    def holds(self, cell: complex) -> bool:
        return cell in self.occupied or bool(find(self.cells, np.array([cell]))[1][0])


class Watching:
    def __init__(self) -> None:
        self._watches: deque[Watch] = deque()
        self._waiting: deque[NDArray[StepPiece]] = deque(maxlen=MOST_WAITING)
        self._known_until = -np.inf  # later steps wait for their view

    def add_survey(self, start: float, end: float, cells: Points) -> None:
        """A track file's watching is all known before its first step."""
        self._watches.append(Watch(start - TOLERANCE, end + TOLERANCE, np.sort(cells)))
        self._known_until = np.inf

    def add_view(self, view: FieldOfView, duration: float, cells: Points) -> None:
        if view.t < self._known_until:
            self._watches.clear()
        self._watches.append(Watch(view.t - duration, view.t, np.sort(cells), view))
        self._known_until = view.t
        if len(self._watches) > MOST_VIEWS:
            self._watches.popleft()
        while self._waiting and self._waiting[0]["t"][0] > view.t + LONGEST_LEAD:
            self._waiting.popleft()

    def add_steps(self, pieces: NDArray[StepPiece]) -> None:
        if len(pieces):
            self._waiting.append(pieces)

    def take(self) -> Iterator[tuple[NDArray[StepPiece], list[Watch]]]:
        """The pieces that are now known to count, with any further watching that they show."""
        while self._waiting and self._waiting[0]["t"][0] <= self._known_until:
            pieces = self._waiting.popleft()
            if (is_early := pieces["t"] > self._known_until).any():
                pieces, rest = np.split(pieces, [is_early.argmax()])
                self._waiting.appendleft(rest)
            yield self._select(pieces)

    def _select(self, pieces: NDArray[StepPiece]) -> tuple[NDArray[StepPiece], list[Watch]]:
        times, counts, further = pieces["t"], np.zeros(len(pieces), bool), []
        first, last = times.min(), times.max()
        for number, watch in enumerate(self._watches):
            if watch.end < first or last < watch.start:
                continue
            during = (watch.start < times) & (times <= watch.end)
            counts |= during & find(watch.cells, pieces["cell"])[1]
            if watch.view is not None and (unseen := during & ~counts).any():
                counts[unseen] = self._is_in_own_shadow(pieces[unseen], watch.view, number)
                if cells := set(pieces["cell"][unseen & counts].tolist()) - watch.occupied:
                    watch.occupied |= cells
                    further.append(Watch(watch.start, watch.end, np.array(list(cells))))
        return pieces.compress(counts), further

    def _is_in_own_shadow(
        self, pieces: NDArray[StepPiece], view: FieldOfView, number: int
    ) -> Flags:
        """A watched cell stays so while only the person in it hides it.

        Otherwise cells would drop out of view just when there is somebody to count.
        """
        people = pieces["position"] + pieces["velocity"] * (view.t - pieces["t"])
        hidden = view.would_watch_without(pieces["cell"], people)
        before = list(islice(self._watches, max(number - LONGEST_APPROACH, 0), number))
        cells = pieces["cell"][hidden].tolist()
        hidden[hidden] = [any(watch.holds(cell) for watch in before) for cell in cells]
        return hidden
