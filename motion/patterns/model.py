"""The paper's model of where people walk: the sample set, and the HMM that is derived from it."""

import cmath
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.motion.patterns import learning, matching, merging, rollout, spatial
from trodden.motion.patterns.changes import Items, LocalHmm, Published, describe, local_hmm
from trodden.motion.patterns.graph import empty_graph
from trodden.motion.patterns.neighbours import neighbours_of
from trodden.motion.patterns.samples import (
    NONE,
    ORIGIN_SHIFT,
    PENDING,
    WALK_MASK,
    Sample,
    SampleSet,
)
from trodden.motion.patterns.stored import check_graph, graph_of, sheets_of, slots_for
from trodden.motion.points import as_points
from trodden.motion.records import Cluster, Flags, Floats, Ints, Points
from trodden.motion.tables import Sheet, Tables
from trodden.motion.tiles import Bounds, is_within
from trodden.motion.track_table import TrackTable

SAMPLES_PER_STATE = 10  # at least, in a model that is at its limit
THINNING = 0.03  # the share of a full model's states that is cleared at a time
SAMPLES_PER_TURN = 2_000  # that are learnt from a merge before others may go on


class Hmm:
    """States over (x, y, θ, v), each with its samples, and transitions of one SAMPLE_PERIOD."""

    def __init__(self, tables: Tables, max_samples: int, origin: int = 1) -> None:
        """What is learnt from now on has that `origin`."""
        self._max_states, self._origin = max_samples // SAMPLES_PER_STATE, origin
        self._passers = TrackTable(learning.PASSER)
        self.graph, next_id = graph_of(tables)
        used = np.count_nonzero(self.graph.states["id"])
        self.samples = SampleSet(tables, self.graph.states["id"][:used], max_samples)
        walk = origin << ORIGIN_SHIFT | (self.samples.rows["walk"] & WALK_MASK).max(initial=0)
        serial = max(self.samples.versions.values(), default=0)
        self._counters = np.array([(next_id - 1, walk, serial, used)], learning.COUNTERS)
        self.reindexings = 0
        self.check()
        self._published = Published(self.graph)
        self._reindex()
        self._relearn(self.samples.rows["state"] == NONE, 0.0)  # a share has no states

    @property
    def state_count(self) -> int:
        return int(np.count_nonzero(self.graph.states["count"][: self._used]))

    @property
    def transition_count(self) -> int:
        return int(np.count_nonzero(self.graph.transitions["count"][: self._used]))

    def sheets(self, share: bool = False) -> list[Sheet]:
        """A `share` has only the samples."""
        sheets = self.samples.sheets(self.graph.states["id"], share)
        return sheets if share else sheets + sheets_of(self.graph, self._used, self._next_id)

    def check(self) -> None:
        """Raise ValueError if the tables contradict each other."""
        check_graph(self.graph, self._used, self._next_id)

    def learn(self, clusters: NDArray[Cluster], ended: Ints, clock_offset: float) -> None:
        """Learn CLUSTER rows, whose `t` plus `clock_offset` is the time on the model's clock."""
        clusters = np.require(clusters, requirements=["C", "W"])
        rows = self._passers.rows_of(clusters["id"])
        while len(clusters):
            count, passers = self.samples.count, self._passers.rows
            done = learning.learn(self._work, clusters, passers, rows, float(clock_offset))
            if self.samples.count > count:
                self.samples.note(self._origin, int(self._counters[0]["serial"]))
            clusters, rows = clusters[done:], rows[done:]
            if len(clusters):
                self._make_room()
        if len(ended):
            for row in self._passers.rows_of(ended).tolist():
                learning.lead_on(self.samples.rows, self._passers.rows[row], NONE)
            self._passers.end(ended)

    def begin_origin(self, origin: int) -> None:
        """What is learnt from now on has that `origin`. Every walk must have ended."""
        self._origin = origin
        self._counters["walk"] = origin << ORIGIN_SHIFT | self._counters["walk"] & WALK_MASK

    def learn_samples(self, samples: NDArray[Sample], clock: float, bury: bool) -> Iterator[bool]:
        """Take in samples that belong to no state here, in turns. The latest is dated `clock`.

        To `bury` is to drop what they bury, as live ones do, even though the limit is not reached.
        """
        samples, passers = samples[samples["serial"].argsort()], TrackTable(learning.PASSER)
        samples["next"], offset = NONE, clock - samples["time"].max(initial=-math.inf)
        self._counters["serial"] = samples["serial"].max(initial=self._counters[0]["serial"])
        if len(samples) and not bury:
            self.samples.reserve(len(self.samples.used) + len(samples))
            self._reindex()
        while len(turn := samples[:SAMPLES_PER_TURN]):
            rows = passers.rows_of(turn["walk"])
            done = learning.learn_samples(self._work, turn, passers.rows, rows, offset)
            for walk, serial in dict(turn[["walk", "serial"]][:done].tolist()).items():
                self.samples.note(walk >> ORIGIN_SHIFT, serial)
            samples = samples[done:]
            if done < len(turn):
                self._make_room()
            elif not len(samples):
                self._reindex()
            yield True

    def passer(self, id_: int) -> learning.Passer:
        (row,) = self._passers.rows_of(np.array([id_]))
        return self._passers.rows[row]  # type: ignore[no-any-return]

    def walk_of(self, history: Floats) -> int:
        """The walk being learnt that is this very person's, or NOBODY."""
        return learning.walk_of(self._passers.rows, history)

    def match(self, history: Floats) -> matching.Match:
        """How well rows of t, x, y fit what other people have taught."""
        return matching.match(self.graph, history, self.walk_of(history))

    def futures(
        self, trail: Points, own_walk: int, steps: int, anew: bool = False
    ) -> tuple[Points, Floats, Ints]:
        """Paths, their weights and their lengths, as `roll_out` gives them; newest first."""
        starts, weights = neighbours_of(self.graph, trail, own_walk)
        paths, lengths = rollout.roll_out(self.graph, trail, own_walk, starts, steps, anew)
        kept = (lengths != PENDING).nonzero()[0]
        return paths.take(kept, axis=0), weights[kept], lengths[kept]

    def around(self, bounds: Bounds) -> LocalHmm:
        """The states within a rectangle, and their transitions."""
        return local_hmm(self.graph, np.flatnonzero(self._states_within(bounds)))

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
        states, samples = self.graph.states[: self._used], self.samples.rows
        rotation = np.eye(4)
        rotation[:2, :2] = [[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]]
        states["mean"] = states["mean"] @ rotation.T + (x, y, turn, 0)
        states["mean"][:, 2] = (states["mean"][:, 2] + math.pi) % math.tau - math.pi
        states["covariance"] = rotation @ states["covariance"] @ rotation.T
        for field in ("position", "quick", "steady"):
            samples[field] *= cmath.rect(1, turn)
        samples["position"] += complex(x, y)
        self.graph.changed[: self._used] = True
        self._reindex()

    def forget(self, bounds: Bounds, clock: float, before: float | None = None) -> None:
        """Drop the samples and states in a rectangle, or only the samples `before` a time.

        Whatever samples lose their state are learnt again. With `before` that is all of them,
        since states blend everyone who came by.
        """
        rows = self.samples.rows
        erased = is_within(rows["position"], bounds) & (rows["serial"] > 0)
        is_gone = self._states_within(bounds)
        if before is not None:
            erased &= rows["time"] < before
            is_gone[:] = erased.any()
        self.samples.drop(erased)
        merging.merge_states(self.graph, np.where(is_gone, NONE, np.arange(len(is_gone))))
        self._reindex()
        self._relearn(is_gone[rows["state"]], clock)

    @property
    def _used(self) -> int:
        return int(self._counters[0]["used"])

    @property
    def _next_id(self) -> int:
        return int(self._counters[0]["state_id"]) + 1

    def _relearn(self, which: Flags, clock: float) -> None:
        samples = self.samples.rows[which & (self.samples.rows["serial"] > 0)]
        self.samples.drop(which)
        list(self.learn_samples(samples, clock, bury=False))

    def _states_within(self, bounds: Bounds) -> Flags:
        states = self.graph.states
        return is_within(as_points(states["mean"][:, :2]), bounds) & (states["count"] > 0)

    def _make_room(self) -> None:
        if self._work.taken[1] == len(self._work.free_samples):
            self.samples.thin(self.graph.cache["newest"])
        elif (excess := self.state_count - self._max_states) >= 0:
            count = excess + math.ceil(THINNING * self._max_states)
            survivors = merging.choose_survivors(self.graph, count)
            merging.merge_states(self.graph, survivors)
            self.samples.rows["state"] = survivors[self.samples.rows["state"]]
            self.samples.drop(self.samples.rows["state"] == NONE)
        else:
            old, self.graph = self.graph, empty_graph(min(slots_for(self._used), self._max_states))
            for table, rows in zip(self.graph[:4], old[:4], strict=True):
                table[: len(rows)] = rows
        self._reindex()

    def _reindex(self) -> None:
        states, cache, buckets = self.graph.states, self.graph.cache, self.graph.buckets
        spatial.index(states, cache, buckets)
        samples, room = self.samples, max(self._max_states - self.state_count, 0)
        free = np.flatnonzero(states["count"] == 0)[:room], samples.reindex(cache["newest"])
        self.graph = self.graph._replace(samples=samples.rows, older=samples.older)
        self._work = learning.Workspace(self.graph, *free, samples.taken, self._counters)
        self.reindexings += 1
