"""Turns a tracker's estimates into one cluster of weighted samples per person and period."""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.records import (
    CLUSTER,
    ESTIMATE,
    SAMPLE_PERIOD,
    Cluster,
    Estimate,
    Floats,
    Ints,
    Record,
    layout,
)
from trodden.motion.track_table import TrackTable

SAMPLES = 32
FEWEST_EFFECTIVE = SAMPLES / 2  # below this, the weights have degenerated
LONGEST_GAP = 5.0  # s; no path is guessed between rows further apart
STAMP_TOLERANCE = 2e-3  # s; a row this little before a cluster's time will do for it
LEAST_VARIANCE = 1e-12  # keeps a singular covariance factorable


class Sampled(Record):  # type: ignore[misc]
    """How far one person has been sampled."""


SAMPLED = layout(
    Sampled,
    [("latest", "<i8"), ("due", "<f8"), ("open", "?"), ("linked", "?"), ("row", ESTIMATE)],
    align=True,
)


class Span(Record):  # type: ignore[misc]
    """The clusters that fall between a row and the same person's row before it."""


SPAN = layout(
    Span, [("before", "<i8"), ("count", "<i8"), ("t", "<f8"), ("linked", "?")], align=True
)


def _standard_draws() -> Floats:
    """Mirrored normal draws with exactly unit covariance, one per column.

    Every cluster uses the same ones, so none depends on what was sampled before it.
    """
    half = np.random.default_rng(0).standard_normal((4, SAMPLES // 2))
    draws = np.hstack([half, -half])
    return np.linalg.inv(np.linalg.cholesky(draws @ draws.T / SAMPLES)) @ draws


DRAWS = _standard_draws()


class Sampling:
    """Follows each person through batches of ESTIMATE rows, however those are cut."""

    def __init__(self) -> None:
        self._people = TrackTable(SAMPLED)

    @property
    def open_ids(self) -> Ints:
        return self._people.ids

    def sample(self, estimates: NDArray[Estimate], ended: Ints) -> NDArray[Cluster]:
        """The CLUSTER rows that have fallen due."""
        person_rows = self._people.rows_of(estimates["id"])
        people = self._people.rows
        estimates = np.require(estimates, requirements=["C", "W"])
        spans = np.zeros(len(estimates), SPAN)
        clusters = np.zeros(_schedule(estimates, person_rows, people, spans), CLUSTER)
        _sample_spans(estimates, person_rows, people, spans, DRAWS, clusters)
        self._people.end(ended)
        return clusters


@kernel
def _schedule(
    estimates: NDArray[Estimate], person_rows: Ints, people: NDArray[Sampled], spans: NDArray[Span]
) -> int:
    """Fill `spans`, and count the clusters. A `before` of -1 means the row kept from last time."""
    for person in people:
        person["latest"] = -1
    total = 0
    for i in range(len(estimates)):
        row, person, span = estimates[i], people[person_rows[i]], spans[i]
        before = person["latest"]
        gap = row["t"] - (estimates[before]["t"] if before >= 0 else person["row"]["t"])
        if not (person["open"] and row["linked"] and abs(gap) <= LONGEST_GAP + STAMP_TOLERANCE):
            if not 0 < person["due"] - row["t"] <= SAMPLE_PERIOD or not person["open"]:
                person["due"] = row["t"]
            person["linked"] = False
            before = i
        person["open"] = row["seen"]
        person["latest"] = i
        span["before"], span["t"], span["linked"] = before, person["due"], person["linked"]
        overdue = row["t"] - person["due"] + STAMP_TOLERANCE
        if row["seen"] and overdue >= 0:
            span["count"] = int(overdue / SAMPLE_PERIOD) + 1
            person["due"] += span["count"] * SAMPLE_PERIOD
            person["linked"] = True
        total += span["count"]
    return total


@kernel
def _sample_spans(
    estimates: NDArray[Estimate],
    person_rows: Ints,
    people: NDArray[Sampled],
    spans: NDArray[Span],
    draws: Floats,
    clusters: NDArray[Cluster],
) -> None:
    """Make each span's clusters from beliefs interpolated between its two rows."""
    estimate, prediction = np.zeros((5, 4)), np.zeros((5, 4))
    samples, weights = np.zeros((4, SAMPLES)), np.zeros(SAMPLES)
    scratch = np.zeros((4, SAMPLES))
    made = 0
    for i in range(len(estimates)):
        b, span = estimates[i], spans[i]
        a = estimates[span["before"]] if span["before"] >= 0 else people[person_rows[i]]["row"]
        for k in range(span["count"]):
            cluster = clusters[made]
            made += 1
            cluster["t"], cluster["id"] = span["t"] + k * SAMPLE_PERIOD, b["id"]
            cluster["linked"] = span["linked"] or k > 0
            share = (cluster["t"] - a["t"]) / (b["t"] - a["t"]) if cluster["t"] < b["t"] else 1.0
            ahead = b["t"] - cluster["t"]
            cluster["hindsight"] = ahead if ahead > STAMP_TOLERANCE else 0.0
            for axis in range(2):
                start = a["position"][axis]
                cluster["position"][axis] = start + share * (b["position"][axis] - start)
            _blend(a["mean"], a["covariance"], b["mean"], b["covariance"], share, estimate)
            _blend(
                a["predicted_mean"],
                a["predicted_covariance"],
                b["predicted_mean"],
                b["predicted_covariance"],
                share,
                prediction,
            )
            _draw(prediction, draws, samples)
            if (
                not _weigh(samples, draws, prediction, estimate, scratch, weights)
                >= FEWEST_EFFECTIVE
            ):
                # The prediction fits too badly: draw from the estimate itself.
                _draw(estimate, draws, samples)
                for n in range(SAMPLES):
                    weights[n] = 1 / SAMPLES
            _summarise(samples, weights, cluster["mean"], cluster["covariance"])
    for person in people:
        if person["latest"] >= 0:
            person["row"] = estimates[person["latest"]]


@kernel
def _blend(
    mean_a: Floats, cov_a: Floats, mean_b: Floats, cov_b: Floats, share: float, belief: Floats
) -> None:
    """The Gaussian `share` of the way from a to b: its Cholesky factor, then its mean."""
    for i in range(4):
        belief[4, i] = mean_a[i] + share * (mean_b[i] - mean_a[i])
        for j in range(i + 1):
            rest = cov_a[i, j] + share * (cov_b[i, j] - cov_a[i, j])
            for k in range(j):
                rest -= belief[i, k] * belief[j, k]
            belief[i, j] = rest / belief[j, j] if j < i else math.sqrt(max(rest, LEAST_VARIANCE))


@kernel
def _draw(belief: Floats, draws: Floats, samples: Floats) -> None:
    for i in range(4):
        mean = belief[4, i]
        a, b, c, d = belief[i, 0], belief[i, 1], belief[i, 2], belief[i, 3]
        for n in range(SAMPLES):
            samples[i, n] = mean + (
                a * draws[0, n] + b * draws[1, n] + c * draws[2, n] + d * draws[3, n]
            )


@kernel
def _weigh(
    samples: Floats,
    draws: Floats,
    prediction: Floats,
    estimate: Floats,
    whitened: Floats,
    weights: Floats,
) -> float:
    """Weigh by the estimate's density over the prediction's. Return the effective sample count.

    Those ratios average 1 unless the samples miss part of the estimate, which lowers the count.
    """
    peaks = 1.0
    for i in range(4):
        mean, scale = estimate[4, i], 1 / estimate[i, i]
        peaks *= prediction[i, i] * scale
        for n in range(SAMPLES):
            whitened[i, n] = (samples[i, n] - mean) * scale
        for k in range(i):
            lean = estimate[i, k] * scale
            for n in range(SAMPLES):
                whitened[i, n] -= lean * whitened[k, n]
    total = squares = 0.0
    for n in range(SAMPLES):
        log_ratio = 0.0
        for i in range(4):
            log_ratio += (draws[i, n] * draws[i, n] - whitened[i, n] * whitened[i, n]) / 2
        weights[n] = math.exp(log_ratio)
        total += weights[n]
    for n in range(SAMPLES):
        weights[n] /= total
        squares += weights[n] * weights[n]
    return min(peaks * total / SAMPLES, 1.0) / squares


@kernel
def _summarise(samples: Floats, weights: Floats, mean: Floats, covariance: Floats) -> None:
    """Moments over (x, y, θ, v), about the mean velocity: averaging speeds would hide a stop."""
    for i in range(4):
        total = 0.0
        for n in range(SAMPLES):
            total += weights[n] * (samples[i, n] - samples[i, 0])
        mean[i] = samples[i, 0] + total
    heading, speed = math.atan2(mean[3], mean[2]), math.hypot(mean[2], mean[3])
    mean[2], mean[3] = heading, speed
    cos, sin = math.cos(heading), math.sin(heading)
    for n in range(SAMPLES):
        along = cos * samples[2, n] + sin * samples[3, n]
        across = cos * samples[3, n] - sin * samples[2, n]
        samples[0, n] -= mean[0]
        samples[1, n] -= mean[1]
        samples[2, n] = math.atan2(across, along)
        samples[3, n] = math.sqrt(along * along + across * across) - speed
    for i in range(4):
        for j in range(i + 1):
            total = 0.0
            for n in range(SAMPLES):
                total += weights[n] * samples[i, n] * samples[j, n]
            covariance[i, j] = covariance[j, i] = total
