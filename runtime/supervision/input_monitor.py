"""Keeps an eye on an input that another program feeds."""

from trodden.runtime.protocol.messages import Problem

SILENT_AFTER = 8  # ticks
COMPLAIN_FOR = 20  # ticks


class InputMonitor:
    """It counts ticks rather than seconds, so a step of the clock changes nothing."""

    def __init__(self, silence: Problem | None) -> None:
        self._silence = silence
        self._ticks = 0
        self._last_heard = 0
        self._complaints: dict[str, tuple[int, Problem]] = {}
        self.accepted = 0
        self.refused = 0

    def tick(self) -> None:
        self._ticks += 1

    def accept(self) -> None:
        self.accepted += 1
        self._last_heard = self._ticks

    def refuse(self, problem: Problem) -> None:
        self.refused += 1
        self._last_heard = self._ticks
        self.complain(problem)

    def complain(self, problem: Problem) -> None:
        self._complaints[problem.code] = (self._ticks + COMPLAIN_FOR, problem)

    @property
    def problems(self) -> list[Problem]:
        complaints = [
            problem for until, problem in self._complaints.values() if until > self._ticks
        ]
        if self._silence and self._ticks - self._last_heard > SILENT_AFTER:
            return [self._silence, *complaints]
        return complaints
