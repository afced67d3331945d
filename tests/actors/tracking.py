"""Plays messages to a tracker, and sorts out what it says."""

import numpy as np
from msgspec.structs import replace

from trodden.actors.guide import Guide
from trodden.actors.tracker import Tracker
from trodden.drivers.simulation.scene import box
from trodden.motion.records import ESTIMATE
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Scan, Steps, Tracks, View

ROOM = box(-4, -6, 10, 6)


class Heard:
    def __init__(self, messages, config=None, mount=None, model=None, **settings):
        if mount:
            messages = (replace(m, mount=mount) if isinstance(m, Scan) else m for m in messages)
        tracker = Tracker(config or TrackerConfig(), **settings)
        self.said, guide = [], model and Guide(model)
        for reply in (reply for message in messages for reply in tracker.handle(message)):
            self.said.append(reply)
            for surroundings in guide.hear(reply) if guide and isinstance(reply, Tracks) else ():
                tracker.handle(surroundings)
        self.problems, self.has_moved = tracker.report().problems, tracker.has_moved
        self.said += tracker.finish()
        self.tracks, self.steps, self.views = self._rows(Tracks), self._rows(Steps), self.of(View)
        self.ids = np.unique(self.tracks["id"]).tolist()
        self.times = np.array([message.t for message in self.of(Tracks)])
        self.codes = [problem.code for problem in self.problems]

    def of(self, kind):
        return [message for message in self.said if isinstance(message, kind)]

    def _rows(self, kind):
        return np.frombuffer(b"".join(m.rows.tobytes() for m in self.of(kind)), ESTIMATE)


def errors(rows, walker):
    """How far each row is from the truth."""
    return np.hypot(*(rows["position"] - [walker.position(t) for t in rows["t"]]).T)


def speeds(rows):
    return np.hypot(*rows["mean"][:, 2:].T)


def between(rows, start, end):
    return rows[(start < rows["t"]) & (rows["t"] < end)]
