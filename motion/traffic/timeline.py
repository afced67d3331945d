"""When a track file watched, and when people kept arriving in it.

A scanner knows when it watched. A track file only claims its whole span, so where two share a time
and a place, one that is silent while the other has people was not really watching.
"""

from collections.abc import Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from trodden.motion.records import Flags, Floats
from trodden.motion.tables import find
from trodden.motion.traffic.day_shares import shares_of
from trodden.motion.traffic.fading import HALF_LIFE, decay
from trodden.motion.traffic.hours import (
    BINS,
    DAY,
    DAY_BINS,
    NO_DAY,
    QUARTER,
    by_hour_and_day,
    days_and_hours,
    seconds_by_hour,
)
from trodden.motion.traffic.tallies import Tallies, seconds_by_day, watching_by_day

SILENCE = 600.0  # s in which nobody arrives
MOST_SILENCES = 500  # the longest are kept
OLDEST = 200  # days of watching; what is older weighs as little as that
COMPARED = 10 * HALF_LIFE  # the latest part of two timelines
THROUGHOUT = 0.999  # of a file's time
NO_SPANS = np.zeros((0, 2))


class Timeline(NamedTuple):
    """Rows of start and end, in order and apart."""

    watched: Floats = NO_SPANS
    busy: Floats = NO_SPANS

    @property
    def seconds(self) -> float:
        return float(np.diff(self.watched).sum())

    def watching(self, start: float, end: float) -> "Timeline":
        return self._replace(watched=joined(np.vstack([self.watched, (start, end)]), 0.0))

    def seeing(self, times: Floats) -> "Timeline":
        """`times` are of arrivals, since one person who lingers says little."""
        return self._replace(busy=joined(np.vstack([self.busy, times[:, None] * (1, 1)]), SILENCE))

    def abridged(self) -> "Timeline":
        gaps = np.sort(self.busy[1:, 0] - self.busy[:-1, 1])
        if len(gaps) <= MOST_SILENCES:
            return self
        return self._replace(busy=joined(self.busy, gaps[-MOST_SILENCES - 1]))

    def weights(self, times: Floats) -> Floats:
        """What is left of each moment by the end. It falls by whole days, alike for every hour."""
        ages = self.seconds - np.interp(times, self.watched.ravel(), self._elapsed())
        return decay(DAY * np.minimum(ages // DAY, OLDEST))

    def weighted_hours(self, start: float, end: float, zone: ZoneInfo) -> Floats:
        """The seconds of a span as (hour, day), times their weights."""
        elapsed = self.seconds - DAY * np.arange(OLDEST + 1)
        days = np.interp(elapsed, self._elapsed(), self.watched.ravel())
        edges = np.unique(np.clip([start, *days, end], start, end))
        weights = self.weights((edges[:-1] + edges[1:]) / 2)
        pieces = zip(weights, edges[:-1].tolist(), edges[1:].tolist(), strict=True)
        return sum(
            (w * seconds_by_hour(a, b, zone) for w, a, b in pieces), np.zeros((BINS, DAY_BINS))
        )

    def _elapsed(self) -> Floats:
        """The seconds watched by each start and end."""
        return np.append(0, np.diff(self.watched).cumsum()).repeat(2)[1:-1]


def reconciled(
    parts: Sequence[Tallies], timelines: Sequence[Timeline], zone: ZoneInfo
) -> list[Tallies]:
    """The same tallies, less the watching that other track files show to be only claimed."""
    overlapping = [n for n, own in enumerate(timelines) if _overlaps_another(own, timelines)]
    result = list(parts)
    if not overlapping:
        return result
    throughout = [
        parts[n].watched["cell"][parts[n].watched["seconds"] >= THROUGHOUT * timelines[n].seconds]
        for n in overlapping
    ]
    cells = np.unique(np.concatenate(throughout))
    covers = np.transpose([find(own, cells)[1] for own in throughout])
    groups, group_of = np.unique(np.packbits(covers, axis=1), axis=0, return_inverse=True)
    shares = np.ones((len(overlapping), len(groups), BINS, DAY_BINS))
    for group, members in enumerate(map(np.flatnonzero, np.unpackbits(groups, axis=1))):
        if len(members) > 1:
            shares[members, group] = _shares([timelines[overlapping[m]] for m in members], zone)
    for number, own in zip(overlapping, shares, strict=True):
        watched = parts[number].watched.copy()
        rows, found = find(cells, watched["cell"])
        claimed = watching_by_day(watched[found])
        believed = claimed * own[group_of[rows[found]]]
        seconds = seconds_by_day(watched[found]) * _ratio(believed.sum(1), claimed.sum(1))
        watched["by_hour"][found], watched["hour_days"][found] = (
            believed.sum(2),
            shares_of(believed),
        )
        watched["seconds"][found], watched["days"][found] = seconds.sum(1), shares_of(seconds)
        result[number] = Tallies(watched, parts[number].passed)
    return result


def _shares(timelines: list[Timeline], zone: ZoneInfo) -> Floats:
    """How much of each file's time to believe, as (file, hour, day).

    Time in which all are silent counts as many times over as busy time does.
    """
    edges = np.concatenate([spans.ravel() for timeline in timelines for spans in timeline])
    last = edges.max()
    quarters = np.arange(max(edges.min(), last - COMPARED) // QUARTER, last / QUARTER) * QUARTER
    edges = np.unique(np.append(edges, quarters))
    middles = (edges[:-1] + edges[1:]) / 2
    claims = np.array([_within(timeline.watched, middles) for timeline in timelines])
    busy = claims & [_within(timeline.busy, middles) for timeline in timelines]
    seconds, seeing = np.diff(edges) * decay(last - middles), busy.sum(axis=0)
    redundancy = _ratio((busy * seeing) @ seconds, busy @ seconds)
    quiet = np.minimum(redundancy[:, None] / np.maximum(claims.sum(axis=0), 1), 1)
    credited = np.where(seeing > 0, busy, claims * quiet)
    days, hours = days_and_hours(middles, zone)
    sums = np.array(
        [
            [by_hour_and_day(days, hours, seconds * own) for own in all_]
            for all_ in (credited, claims)
        ]
    )
    sums[..., NO_DAY] = sums.sum(axis=-1)
    return _ratio(*sums)


def _overlaps_another(own: Timeline, timelines: Sequence[Timeline]) -> bool:
    others = (other.watched for other in timelines if other is not own and len(other.watched))
    return bool(len(own.watched)) and any(
        spans[0, 0] < own.watched[-1, 1] and own.watched[0, 0] < spans[-1, 1] for spans in others
    )


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(np.divide(part, whole, out=np.ones_like(whole), where=whole > 0))


def _within(spans: Floats, times: Floats) -> Flags:
    return np.asarray(spans.ravel().searchsorted(times) % 2 == 1)


def joined(spans: Floats, gap: float) -> Floats:
    """Make one of those that are no further apart than `gap`."""
    if not len(spans):
        return spans
    spans = spans[spans[:, 0].argsort(stable=True)]
    reached = np.maximum.accumulate(spans[:, 1])
    parted = spans[1:, 0] - reached[:-1] > gap
    return np.column_stack([spans[np.append(True, parted), 0], reached[np.append(parted, True)]])
