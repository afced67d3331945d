"""Which detection belongs to which track: the likeliest match first, and no segment twice.

The log-odds of a match are minus half its squared Mahalanobis distance, plus what a small network
makes of the two: how legs swing and part, and whether the detection looks as the track has.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.detections import Detection, is_pair
from trodden.motion.detection.network import Perceptron, Singles, log_odds_of, squashed
from trodden.motion.detection.segments import Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Estimate, Ints
from trodden.motion.scans.sweep import EMPTY, NO_ECHO, OCCUPIED, Sweep, look_now
from trodden.motion.tracking.track import (
    LONG,
    SCORE,
    SHORT,
    TRAITS,
    Track,
    frame_of,
    position_of,
    velocity_of,
)

REACH = 1.6  # m from a prediction, beyond which nothing is considered
GATE = 14.0  # squared standard deviations
SIDESTEP = 0.5  # m across their way, beside a leg's error, that a brisk walker may stray unseen
LEAST_LOG_ODDS = -2.0  # of a match; one more for a pair of legs
PRECEDENCE = (2.5, 4.0)  # in log-odds: of a pair of legs over one, and of a confirmed track
MOST_MATCHES = 64  # for each track, on average
LOST_AFTER = 1.2  # s unseen, after which a track takes no detections
ELBOW_ROOM = 0.35  # m about a person, in which any segment is theirs
INPUTS = 26 + len(TRAITS)
GEOMETRY = 3  # of them, the first, add up to the cost of a match by its place and time alone


@kernel
def gate(
    tracks: NDArray[Track],
    predicted: NDArray[Estimate],
    detections: NDArray[Detection],
    sweep: Sweep,
) -> tuple[Ints, Singles]:
    """Rows of track and detection that are near enough to match, and the network's inputs."""
    matches, count = np.empty((MOST_MATCHES * len(tracks), 2), np.int64), 0
    inputs, xs = np.empty((len(matches), INPUTS), np.float32), np.empty(len(detections))
    for k in range(len(xs)):
        xs[k] = detections[k]["centre"].real
    by_x = xs.argsort(kind="mergesort")
    xs = xs[by_x]
    for i, track in enumerate(tracks):
        if sweep.t > track["seen_at"] + LOST_AFTER:
            continue
        expected = position_of(predicted[i]["predicted_mean"])
        left = look_now(sweep, track["detected"], 0.1, 0.15)
        for k in by_x[np.searchsorted(xs, expected.real - REACH) :]:
            offset = detections[k]["centre"] - expected
            if offset.real > REACH or count == len(matches):
                break
            if abs(offset.imag) < REACH:
                matches[count, 0], matches[count, 1] = i, k
                count += _describe(track, predicted[i], detections[k], left, inputs[count])
    return matches[:count], inputs[:count]


@kernel
def _describe(
    track: Track, estimate: Estimate, detection: Detection, left: int, inputs: Singles
) -> bool:
    """`left` is what the scan sees where the track was. Returns whether this is within the gate."""
    mean, P = estimate["predicted_mean"], estimate["predicted_covariance"]
    miss, velocity = detection["centre"] - position_of(mean), velocity_of(mean)
    variance = (P[0, 0] + P[1, 1]) / 2 + detection["variance"] + 0.01
    distance = norm(miss) ** 2 / variance
    if distance > GATE:
        return False
    turn = frame_of(velocity)
    miss, stride = miss * turn, detection["stride"] * turn
    is_brisk = min(norm(velocity), norm(track["pace"])) > 1
    is_brisk &= estimate["t"] - track["seen_at"] > 0.25
    if is_brisk and abs(miss.imag) > SIDESTEP + math.sqrt(detection["variance"]):
        return False
    values = (
        distance / 2,
        math.log(10 * variance),
        3 * (estimate["t"] - track["seen_at"]),
        3 * miss.real,
        3 * abs(miss.real),
        3 * abs(miss.imag),
        min(3 * norm(detection["centre"] - track["detected"]), 3.0),
        3 * abs(stride.real),
        3 * abs(stride.imag),
        1.0 * is_pair(detection),
        2 * detection["width"],
        detection["size"],
        detection["foreground"],
        squashed(detection["score"]),
        squashed(detection["least_score"]),
        squashed(detection["shape"]),
        min(norm(velocity), 2.0),
        min(norm(track["pace"]), 2.0),
        math.sqrt(min(P[2, 2] + P[3, 3], 4.0)),
        1 / math.sqrt(track["hits"]),
        squashed(track["log_odds"]),
        track["traits"][LONG, SCORE],
        detection["open"],
        1.0 * (left == EMPTY),
        1.0 * (left == NO_ECHO),
        1.0 * (left == OCCUPIED),
    )
    for k in range(len(values)):
        inputs[k] = values[k]
    for k in range(len(TRAITS)):
        inputs[len(values) + k] = track["traits"][SHORT, k]
    return True


@kernel
def associate(
    weights: Perceptron,
    tracks: NDArray[Track],
    matches: Ints,
    inputs: Singles,
    segments: NDArray[Segment],
    detections: NDArray[Detection],
    chosen: Ints,
) -> None:
    """Give each track's detection in `chosen`, which is all -1, and mark the segments' owners."""
    log_odds, ranks = log_odds_of(weights, inputs), np.empty(len(matches))
    for k in range(len(matches)):
        track, detection = tracks[matches[k, 0]], detections[matches[k, 1]]
        log_odds[k] -= inputs[k, 0]
        ranks[k] = inputs[k, :GEOMETRY].sum() - log_odds[k]  # nearness settles a close contest
        # Without precedence, two tracks would settle for a leg each.
        ranks[k] -= PRECEDENCE[0] * is_pair(detection) + PRECEDENCE[1] * (track["id"] != 0)
    order = ranks.argsort(kind="mergesort")
    for k in order:
        track, found = matches[k, 0], matches[k, 1]
        parts = detections[found]["segments"]
        is_free = max(segments[parts[0]]["owner"], segments[parts[1]]["owner"]) < 0
        is_likely = log_odds[k] > LEAST_LOG_ODDS + is_pair(detections[found])
        if is_free and is_likely and chosen[track] < 0:
            chosen[track] = found
            segments[parts[0]]["owner"] = segments[parts[1]]["owner"] = track
            _take_scraps(track, detections[found], segments)
    # A track that has one leg may have the other too, once every track has had its turn.
    for k in order:
        track, found = matches[k, 0], matches[k, 1]
        if chosen[track] < 0 or log_odds[k] < LEAST_LOG_ODDS + 1:
            continue
        had, parts = detections[chosen[track]]["segments"], detections[found]["segments"]
        if had[0] == had[1] and (parts[0] == had[0]) != (parts[1] == had[0]):
            other = segments[parts[0] + parts[1] - had[0]]
            if other["owner"] < 0 or other["owner"] == track:
                chosen[track], other["owner"] = found, track


@kernel
def _take_scraps(track: int, detection: Detection, segments: NDArray[Segment]) -> None:
    """The arms, bags and stray returns around a detection, unless they look far likelier."""
    for segment in segments[max(detection["segments"][0] - 3, 0) : detection["segments"][1] + 4]:
        is_near = norm(segment["centre"] - detection["centre"]) < ELBOW_ROOM
        if segment["owner"] < 0 and is_near and not outshines(segment["score"], detection):
            segment["owner"] = track


@kernel
def outshines(score: float, detection: Detection) -> bool:
    """Whether something may be a person beside a detection that is not."""
    return bool(detection["score"] < min(score - 2, 0.0))
