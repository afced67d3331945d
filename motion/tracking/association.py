"""Which detection belongs to which track: the likeliest match first, and no segment twice.

Costs are negative log-likelihoods.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.segments import Detection, Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Estimate, Ints
from trodden.motion.tracking.evidence import likeness, may_explain
from trodden.motion.tracking.track import Track

REACH = 2.0  # m from a prediction, beyond which nothing is considered
GATE = 12.0  # squared standard deviations
WORST_COST = 2.0
MOST_MATCHES = 64  # for each track, on average
STRAY_SIGMA = 0.12  # m; people stray further than the filter's Gaussian allows
FULL_WALK = 0.7  # m/s; slower people swing their legs less
STANCE, STANCE_SIGMA = 0.25, 0.08  # m between a person's legs, across the walk
PAIR_BONUS = 2.0  # for explaining a second segment
LIKENESS_BONUS = 1.5
TENTATIVE_COST = 3.0
HIDDEN_COST = 2.0  # for each second unseen
ELBOW_ROOM = 0.35  # m about a person, in which any segment is theirs


@kernel
def associate(
    tracks: NDArray[Track],
    predicted: NDArray[Estimate],
    segments: NDArray[Segment],
    detections: NDArray[Detection],
) -> Ints:
    """The detection for each track, or -1. Segments are marked with their owners."""
    chosen = np.empty(len(tracks), np.int64)
    _choose(_gate(tracks, predicted, detections), segments, detections, chosen)
    return chosen


@kernel
def _cost(estimate: Estimate, detection: Detection) -> float:
    mean, P = estimate["predicted_mean"], estimate["predicted_covariance"]
    dx, dy = detection["centre"].real - mean[0], detection["centre"].imag - mean[1]
    speed = max(math.sqrt(mean[2] * mean[2] + mean[3] * mean[3]), FULL_WALK)
    ux, uy = mean[2] / speed, mean[3] / speed

    # Any more error than people stray by is a leg's swing, which goes all along the walk.
    side = min(float(detection["variance"]), STRAY_SIGMA * STRAY_SIGMA)
    swing, noise = 2 * (detection["variance"] - side), side + STRAY_SIGMA * STRAY_SIGMA
    a, d = P[0, 0] + noise + swing * ux * ux, P[1, 1] + noise + swing * uy * uy
    b = P[0, 1] + swing * ux * uy
    det = a * d - b * b
    distance = (d * dx * dx - 2 * b * dx * dy + a * dy * dy) / det
    if distance > GATE:
        return math.inf
    cost = float(distance + math.log(det)) / 2
    cost -= LIKENESS_BONUS * likeness(detection) + math.log(min(float(detection["size"]), 1.0))
    if detection["segments"][0] == detection["segments"][1]:
        return cost

    # Legs part along the walk. Two that are far apart across it belong to two people.
    sx, sy = detection["stride"].real, detection["stride"].imag
    along = sx * ux + sy * uy
    across = math.sqrt(max(sx * sx + sy * sy - along * along, 0.0))
    splay: float = min((max(across - STANCE, 0.0) / STANCE_SIGMA) ** 2 / 2, 1.5 * PAIR_BONUS)
    aimed: float = min(max(2 - (P[2, 2] + P[3, 3]) / (FULL_WALK * FULL_WALK), 0.0), 1.0)
    return cost - PAIR_BONUS + aimed * splay


@kernel
def _gate(
    tracks: NDArray[Track], predicted: NDArray[Estimate], detections: NDArray[Detection]
) -> Ints:
    """Rows of track and detection, the likeliest first. Only nearby detections are looked at."""
    costs = np.empty(MOST_MATCHES * len(tracks))
    matches, count = np.empty((len(costs), 2), np.int64), 0
    xs = np.empty(len(detections))
    for k in range(len(xs)):
        xs[k] = detections[k]["centre"].real
    by_x = xs.argsort(kind="mergesort")
    xs = xs[by_x]
    for i in range(len(tracks)):
        track, mean = tracks[i], predicted[i]["predicted_mean"]
        handicap = HIDDEN_COST * track["hidden_for"] + TENTATIVE_COST * (track["id"] == 0)
        for k in by_x[np.searchsorted(xs, mean[0] - REACH) :]:
            detection = detections[k]
            if detection["centre"].real > mean[0] + REACH or count == len(matches):
                break
            if abs(detection["centre"].imag - mean[1]) < REACH and may_explain(track, detection):
                costs[count] = _cost(predicted[i], detection) + handicap
                matches[count, 0], matches[count, 1] = i, k
                count += costs[count] < WORST_COST
    return matches[costs[:count].argsort(kind="mergesort")]


@kernel
def _take(track: int, detection: Detection, segments: NDArray[Segment]) -> None:
    """Give a track its detection, with the arms, bags and stray returns around it."""
    first, second = detection["segments"][0], detection["segments"][1]
    segments[first]["owner"] = segments[second]["owner"] = track
    for segment in segments[max(first - 3, 0) : second + 4]:
        if segment["owner"] < 0 and norm(segment["centre"] - detection["centre"]) < ELBOW_ROOM:
            segment["owner"] = track


@kernel
def _choose(
    matches: Ints,
    segments: NDArray[Segment],
    detections: NDArray[Detection],
    chosen: Ints,
) -> None:
    for track in range(len(chosen)):
        chosen[track] = -1
    for k in range(len(matches)):
        track, found = matches[k, 0], matches[k, 1]
        parts = detections[found]["segments"]
        if chosen[track] < 0 and max(segments[parts[0]]["owner"], segments[parts[1]]["owner"]) < 0:
            chosen[track] = found
            _take(track, detections[found], segments)
    # A leg that is left over more likely completes a one-legged track than starts a person.
    for k in range(len(matches)):
        track, found = matches[k, 0], matches[k, 1]
        if chosen[track] < 0:
            continue
        had, parts = detections[chosen[track]]["segments"], detections[found]["segments"]
        if had[0] == had[1] and (parts[0] == had[0]) != (parts[1] == had[0]):
            other = segments[parts[0] + parts[1] - had[0]]
            free = other["owner"] < 0 or other["owner"] == track
            if free and (other["novelty"] > 0 or other["shape"] > 0):
                chosen[track], other["owner"] = found, track
