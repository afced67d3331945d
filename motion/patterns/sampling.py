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
MOST_PER_ROW = math.ceil(LONGEST_GAP / SAMPLE_PERIOD) + 2  # clusters
LEAST_VARIANCE = 1e-12  # keeps a singular covariance factorable


class Sampled(Record):  # type: ignore[misc]
    """How far one person has been sampled."""


SAMPLED = layout(
    Sampled, [("due", "<f8"), ("open", "?"), ("linked", "?"), ("row", ESTIMATE)], align=True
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
        rows = self._people.rows_of(estimates["id"])
        estimates = np.require(estimates, requirements=["C", "W"])
        room = np.empty(MOST_PER_ROW * len(estimates), CLUSTER)  # what is not touched costs nothing
        count = _sample(estimates, rows, self._people.rows, room)
        self._people.end(ended)
        clusters = np.zeros(count, CLUSTER)  # so that its padding is always the same
        clusters[:] = room[:count]
        return clusters


@kernel
def _sample(
    estimates: NDArray[Estimate], rows: Ints, people: NDArray[Sampled], clusters: NDArray[Cluster]
) -> int:
    """Make the clusters that fall between each row and the same person's last, and count them."""
    beliefs, scratch, made = np.zeros((2, 5, 4)), np.zeros((3, 4, SAMPLES)), 0
    for i, row in enumerate(estimates):
        person = people[rows[i]]
        gap = row["t"] - person["row"]["t"]
        if not (person["open"] and row["linked"] and abs(gap) <= LONGEST_GAP + STAMP_TOLERANCE):
            if not 0 < person["due"] - row["t"] <= SAMPLE_PERIOD or not person["open"]:
                person["due"] = row["t"]
            person["linked"], person["row"] = False, row
        overdue = row["t"] - person["due"] + STAMP_TOLERANCE
        count = int(overdue / SAMPLE_PERIOD) + 1 if row["seen"] and overdue >= 0 else 0
        for _ in range(min(count, MOST_PER_ROW)):
            cluster, made = clusters[made], made + 1
            cluster["t"], cluster["linked"] = person["due"], person["linked"]
            _interpolate(person["row"], row, cluster, beliefs, scratch)
            person["due"], person["linked"] = person["due"] + SAMPLE_PERIOD, True
        person["open"], person["row"] = row["seen"], row
    return made


@kernel
def _interpolate(
    a: Estimate, b: Estimate, cluster: Cluster, beliefs: Floats, scratch: Floats
) -> None:
    """Fill in a cluster from the beliefs at its time, which is between those of two rows."""
    estimate, prediction, samples, weights = beliefs[0], beliefs[1], scratch[0], scratch[1, 0]
    ahead = b["t"] - cluster["t"]
    share = (cluster["t"] - a["t"]) / (b["t"] - a["t"]) if ahead > 0 else 1.0
    cluster["id"], cluster["hindsight"] = b["id"], ahead if ahead > STAMP_TOLERANCE else 0.0
    for axis, start in enumerate(a["position"]):
        cluster["position"][axis] = start + share * (b["position"][axis] - start)
    _blend(a["mean"], a["covariance"], b["mean"], b["covariance"], share, estimate)
    mean, covariance = b["predicted_mean"], b["predicted_covariance"]
    _blend(a["predicted_mean"], a["predicted_covariance"], mean, covariance, share, prediction)
    _draw(prediction, samples)
    if not _weigh(samples, prediction, estimate, scratch[2], weights) >= FEWEST_EFFECTIVE:
        _draw(estimate, samples)  # the prediction fits too badly
        weights[:] = 1 / SAMPLES
    _summarise(samples, weights, cluster["mean"], cluster["covariance"])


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
def _draw(belief: Floats, samples: Floats) -> None:
    for i in range(4):
        mean = belief[4, i]
        a, b, c, d = belief[i, 0], belief[i, 1], belief[i, 2], belief[i, 3]
        for n in range(SAMPLES):
            samples[i, n] = mean + (
                a * DRAWS[0, n] + b * DRAWS[1, n] + c * DRAWS[2, n] + d * DRAWS[3, n]
            )


@kernel
def _weigh(
    samples: Floats, prediction: Floats, estimate: Floats, whitened: Floats, weights: Floats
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
            log_ratio += (DRAWS[i, n] * DRAWS[i, n] - whitened[i, n] * whitened[i, n]) / 2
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
