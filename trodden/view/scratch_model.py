"""A model that has learnt a recording up to some time and no further.

One that had seen the rest would forecast each person from their own future.
"""

from collections.abc import Sequence

from trodden.actors.learner import Learner
from trodden.drivers.site_map import SiteMap
from trodden.motion.model import SiteModel
from trodden.runtime.protocol.messages import Clusters, Problem
from trodden.view.journal import Journal

LEEWAY = 1.0  # s that it may be ahead, so that requests which overtake each other cost nothing


class ScratchModel:
    def __init__(self, journal: Journal, site: SiteMap | None) -> None:
        self._journal, self._site = journal, site
        self._at: float  # of the last observation
        self._learnt: int
        self.problems: Sequence[Problem] = ()  # the learner's, at the time last asked for
        self._start_again()

    def model_at(self, at: float) -> tuple[SiteModel, str]:
        """The model, and the version of its HMM."""
        if at < self._at - LEEWAY:
            self._start_again()
        while (entry := self._journal.observation(self._learnt + 1)) and entry[0] <= at:
            self._at, message = entry
            list(self._learner.handle(message))
            self._learnt += 1
            if isinstance(message, Clusters):
                self._version = self._learnt
        self.problems = self._learner.report().problems
        return self._model, str(self._version)

    def _start_again(self) -> None:
        self._model = SiteModel()
        self._learner = Learner(self._model, site=self._site)
        self._at, self._learnt, self._version = 0.0, 0, 0
