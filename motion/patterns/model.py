"""The hidden Markov model of where people walk, learnt one cluster at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.patterns import learning, matching, merging, rollout, spatial
from trodden.motion.patterns.changes import Items, LocalHmm, Published, describe, local_hmm
from trodden.motion.patterns.graph import empty_graph
from trodden.motion.patterns.stored import graph_of, sheets_of
from trodden.motion.records import Cluster, Flags, Floats, Ints
from trodden.motion.tables import Sheet, Tables
from trodden.motion.tiles import Bounds
from trodden.motion.track_table import TrackTable

FIRST_SLOTS = 256
THINNING = 0.03  # the share of a full model that is cleared at a time


class Hmm:
    """States over (x, y, θ, v) and the transitions between them, one SAMPLE_PERIOD apart."""

    def __init__(self, tables: Tables, max_states: int) -> None:
        self._max_states = max_states
        self._last_states = TrackTable(learning.LAST_STATE)
        self.graph, next_id = graph_of(tables, FIRST_SLOTS)
        self._next_id = np.array([next_id], np.int64)
        self._used = int(np.count_nonzero(self.graph.states["count"]))  # slots that ever held one
        self._free: Ints = np.zeros(0, np.int64)  # those that new states may take, lowest first
        self.check()
        self._published = Published(self.graph)
        self._reindex()

    @property
    def state_count(self) -> int:
        return int(np.count_nonzero(self.graph.states["count"][: self._used]))

    @property
    def transition_count(self) -> int:
        return int(np.count_nonzero(self.graph.transitions["count"][: self._used]))

    def sheets(self) -> list[Sheet]:
        return sheets_of(self.graph, self._used, int(self._next_id[0]))

    def check(self) -> None:
        """Raise ValueError if the tables contradict each other."""
        every, outgoing = self.graph.states[: self._used], self.graph.transitions[: self._used]
        live, linked = every["count"] > 0, outgoing["count"] > 0
        states, targets = every[live], outgoing["target"]
        numbers = [states["mean"], states["covariance"]]
        numbers += [outgoing[name] for name in ("weight", "first", "last")]
        if not all(np.isfinite(column).all() for column in numbers):
            raise ValueError("the HMM holds a number that is not finite")
        if any(
            (tally < 0).any() for tally in (every["count"], every["surprises"], outgoing["weight"])
        ):
            raise ValueError("the HMM holds a negative count")
        ids = np.concatenate([[0], np.sort(states["id"]), self._next_id])
        if (np.diff(ids) <= 0).any() or every["id"][~live].any():
            raise ValueError("the HMM's state ids are repeated or out of range")
        if ((targets < 0) | (targets >= self._used)).any():
            raise ValueError("a transition of the HMM leads outside it")
        if not (live[targets] & live[:, None])[linked].all() or outgoing["weight"][~linked].any():
            raise ValueError("a transition of the HMM joins states that do not exist")
        if (np.linalg.eigvalsh(states["covariance"]) <= 0).any():
            raise ValueError("a state of the HMM has no valid covariance")

    def learn(self, clusters: NDArray[Cluster], ended: Ints, clock_offset: float) -> None:
        """Learn CLUSTER rows, whose `t` plus `clock_offset` is the time on the model's clock."""
        clusters = np.require(clusters, requirements=["C", "W"])
        rows = self._last_states.rows_of(clusters["id"])
        while True:
            first_id = self._next_id[0]
            vacancies = learning.Vacancies(self._free, self._next_id)
            done = learning.learn(
                self.graph, vacancies, clusters, rows, self._last_states.rows, float(clock_offset)
            )
            if born := self._next_id[0] - first_id:
                self._used = max(self._used, int(self._free[born - 1]) + 1)
                self._free = self._free[born:]
            if done == len(clusters):
                break
            clusters, rows = clusters[done:], rows[done:]
            self._make_room()
        self._last_states.end(ended)

    def match(self, history: Floats) -> matching.Match:
        """How well rows of t, x, y fit what has been learnt."""
        return matching.match(self.graph, history)

    def walks(self, history: Floats, steps: int, rng: np.random.Generator) -> Floats | None:
        """Sampled futures as (walk, step, xy), SAMPLE_PERIOD apart; None on unknown ground."""
        return rollout.walks(self.graph, history, steps, rng)

    def around(self, bounds: Bounds) -> LocalHmm:
        """The states within a rectangle, and their transitions."""
        return local_hmm(self.graph, np.flatnonzero(self._is_within(bounds)))

    def take_changes(self) -> tuple[Items, Items, dict[str, list[Any]]]:
        """The states and transitions added or changed since the last call, and those removed."""
        slots = np.flatnonzero(self.graph.changed[: self._used])
        self.graph.changed[slots] = False
        return *describe(self.graph, slots), self._published.catch_up(self.graph, slots)

    def page(self, cursor: int, size: int) -> tuple[Items, Items, int | None]:
        """Up to `size` states with their transitions, and the next cursor if more remain.

        Take the changes first: what comes and goes between two takes is never reported removed.
        """
        start, end = (min(max(slot, 0), self._used) for slot in (cursor, cursor + size))
        return *describe(self.graph, np.arange(start, end)), end if end < self._used else None

    def move(self, x: float, y: float, turn: float) -> None:
        """Turn everything about the origin, then shift it."""
        states = self.graph.states[: self._used]
        rotation = np.eye(4)
        rotation[:2, :2] = [[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]]
        states["mean"] = states["mean"] @ rotation.T + (x, y, turn, 0)
        states["mean"][:, 2] = (states["mean"][:, 2] + math.pi) % math.tau - math.pi
        states["covariance"] = rotation @ states["covariance"] @ rotation.T
        self.graph.changed[: self._used] = True
        self._reindex()

    def forget(self, bounds: Bounds) -> None:
        self._merge(np.where(self._is_within(bounds), -1, np.arange(len(self.graph.states))))

    def warm_up(self) -> None:
        """Compile the kernels that only a full model reaches, and change nothing."""
        spare = Hmm({}, self._max_states)
        spare._merge(merging.choose_survivors(spare.graph, 0))

    def _is_within(self, bounds: Bounds) -> Flags:
        x, y = self.graph.states["mean"][:, :2].T
        inside = (bounds[0] <= x) & (bounds[1] <= y) & (x <= bounds[2]) & (y <= bounds[3])
        return np.asarray(inside & (self.graph.states["count"] > 0))

    def _make_room(self) -> None:
        if (excess := self.state_count - self._max_states) >= 0:
            count = excess + math.ceil(THINNING * self._max_states)
            self._merge(merging.choose_survivors(self.graph, count))
        else:
            old, self.graph = self.graph, empty_graph(min(2 * self._used, self._max_states))
            for table, rows in zip(self.graph[:-1], old[:-1], strict=True):
                table[: len(rows)] = rows
            self._reindex()

    def _merge(self, survivors: Ints) -> None:
        merging.merge_states(self.graph, survivors)
        self._reindex()

    def _reindex(self) -> None:
        states, _, cache, _, buckets = self.graph
        spatial.index(states, cache, buckets)
        room = max(self._max_states - self.state_count, 0)
        self._free = np.flatnonzero(states["count"] == 0)[:room]
