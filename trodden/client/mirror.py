"""A copy of the service's HMM."""

from trodden.client.connection import Body

TOPICS = ("model", "health")  # `health` reveals a lost update when no later one follows


class Mirror:
    def __init__(self) -> None:
        self.states: dict[int, Body] = {}
        self.transitions: dict[tuple[int, int], Body] = {}  # by source and target
        self.frame = ""
        self.floor: str | None = None
        self.epoch = self.seq = 0
        self.needs_snapshot = True

    def load(self, pages: list[Body]) -> None:
        self.states, self.transitions = {}, {}
        for page in pages:
            self._put(page)
        self.frame, self.epoch, self.seq = (pages[0][key] for key in ("frame", "epoch", "seq"))
        self.floor, self.needs_snapshot = pages[0].get("floor"), False

    def hear(self, topic: str, message: Body) -> bool:
        """Apply a message on one of TOPICS, and say whether it changed the model."""
        if self.needs_snapshot or message["epoch"] is None:
            return False
        ahead = message["seq"] - self.seq
        if message["epoch"] != self.epoch or ahead > (topic == "model"):
            self.needs_snapshot = True
        elif ahead == 1:
            for state in message["removed"]["states"]:
                self.states.pop(state, None)
            for source, target in message["removed"]["transitions"]:
                self.transitions.pop((source, target), None)
            self._put(message)
            self.seq += 1
            return True
        return False

    def _put(self, items: Body) -> None:
        self.states.update((state["id"], state) for state in items["states"])
        self.transitions.update(((t["source"], t["target"]), t) for t in items["transitions"])
