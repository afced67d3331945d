"""The CLEAR MOT figures (Bernardin and Stiefelhagen, 2008), by way of motmetrics."""

import motmetrics
import numpy as np

GATE = 0.75  # m


class Matches:
    def __init__(self) -> None:
        self._tally = motmetrics.MOTAccumulator(auto_id=True)

    def add(self, people, ids, gaps: np.ndarray, judged: np.ndarray) -> None:
        """One scan. `gaps` is (person, track), and only the `judged` tracks count."""
        self._tally.update(people, ids[judged], np.where(gaps < GATE, gaps, np.nan)[:, judged])

    def add_counted(self, people, ids, gaps: np.ndarray, counts: np.ndarray) -> None:
        """`people` names those who count. A track on anyone else is neither right nor wrong."""
        to_counted, to_others = (gaps[who].min(0, initial=np.inf) for who in (counts, ~counts))
        self.add(people, ids, gaps[counts], (to_others > GATE) | (to_counted < to_others))

    def figures(self, *names: str) -> dict[str, float]:
        found = motmetrics.metrics.create().compute(
            self._tally, metrics=names, return_dataframe=False
        )
        return {name: float(found[name]) for name in names}

    def counts(self) -> list[int]:
        """Labels, hits, switches of id, and ghosts."""
        names = "num_objects", "num_detections", "num_switches", "num_false_positives"
        return [int(count) for count in self.figures(*names).values()]
