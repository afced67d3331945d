"""The sampler: the tracker's steps in, clusters of weighted samples out."""

from collections.abc import Iterator

import numpy as np

from trodden.motion.patterns.sampling import Sampling
from trodden.motion.records import CLUSTER, ESTIMATE
from trodden.runtime.protocol.messages import Clusters, Floor, Lost, Message, Steps
from trodden.runtime.supervision.handler import Handler


class Sampler(Handler):
    hears = (Steps, Lost)

    def __init__(self) -> None:
        self._sampling = Sampling()
        self._timebase = 0
        self._floor: Floor = None

    def handle(self, message: Message) -> Iterator[Clusters]:
        if not isinstance(message, Steps) or message.timebase != self._timebase:
            yield from self._end_everyone()
        if isinstance(message, Steps):
            self._timebase, self._floor = message.timebase, message.floor
            clusters = self._sampling.sample(message.rows, message.ended)
            if len(clusters) or len(message.ended):
                yield Clusters(self._timebase, clusters, message.ended, self._floor)

    def warm_up(self) -> None:
        Sampling().sample(np.zeros(0, ESTIMATE), np.zeros(0, np.int64))

    def _end_everyone(self) -> Iterator[Clusters]:
        ended, self._sampling = self._sampling.open_ids, Sampling()
        if len(ended):
            yield Clusters(self._timebase, np.zeros(0, CLUSTER), ended, self._floor)
