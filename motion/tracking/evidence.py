"""Is a person there? A small network answers from running means over each track's past.

Successive scans of one thing tell much the same story, so their scores must not be summed. The
network is fitted to the tracks that this very tracker makes, so its answer is a probability.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.detections import Detection
from trodden.motion.detection.network import Singles, chance, squashed
from trodden.motion.detection.segments import STATIC, Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Estimate
from trodden.motion.scans.sweep import EMPTY, NO_ECHO, OCCUPIED, UNSEEN, Sweep, look_now
from trodden.motion.tracking.track import (
    FOREGROUND,
    MEDIUM,
    MEMORIES,
    MISSES,
    RESIDUAL,
    TRAITS,
    Track,
)

STATE = len(MEMORIES) * (TRAITS + MISSES)  # where the inputs that are not means begin
INPUTS = STATE + 16
FOOTSTEP = 0.3  # m; a place is checked once it has been left by so much
PLAIN = 0.68  # a foreground score above this, and a residual below, leave little doubt
TRAVEL, TRAVELLER = 0.8, 2.0  # m so gone, and the log-odds that they earn
LONGEST = 40.0  # s; the network knows nothing longer, so time stops counting here


@kernel
def clutter_of(segments: NDArray[Segment]) -> float:
    """The share of new things that look like nobody: high in sunlight, or if the pose is off."""
    new = odd = 0.0
    for segment in segments:
        if segment["foreground"] > -STATIC:
            new, odd = new + 1, odd + chance(-segment["score"])
    return odd / (new + 2)


@kernel
def note_hit(
    track: Track, detection: Detection, expected: Estimate, on_robot: complex, clutter: float
) -> None:
    """`expected` is the filter's prediction, and `on_robot` the detection in the robot's frame."""
    mean, is_first = expected["predicted_mean"], track["hits"] == 0
    since = max(expected["t"] - track["seen_at"], 0.05)
    traits = (
        squashed(detection["score"]),
        chance(detection["score"]),
        squashed(detection["least_score"]),
        squashed(detection["shape"]),
        detection["foreground"],
        detection["open"],
        1.0 * (detection["segments"][0] != detection["segments"][1]),
        detection["size"],
        2 * detection["width"],
        2 * norm(detection["stride"]),
        0.0 if is_first else min(4 * norm(detection["centre"] - complex(mean[0], mean[1])), 2.0),
        0.0 if is_first else min(norm(complex(mean[2], mean[3])), 2.0),
        0.0 if is_first else min(norm(on_robot - track["on_robot"]) / since, 2.0),
        clutter,
    )
    track["hits"], track["on_robot"] = track["hits"] + 1, on_robot
    for scale, memory in enumerate(MEMORIES):
        gain, means = 1 / min(track["hits"], memory), track["traits"]
        for k in range(TRAITS):
            means[scale, k] += gain * (traits[k] - means[scale, k])
    note_miss(track, -1)


@kernel
def note_miss(track: Track, seen: int) -> None:
    """`seen` is what the scan saw where the track was expected, or -1 if that was the track."""
    track["scans"] += 1
    for scale, memory in enumerate(MEMORIES):
        gain, means = 1 / min(track["scans"], memory), track["misses"]
        for k, kind in enumerate((UNSEEN, EMPTY, NO_ECHO, OCCUPIED)):
            means[scale, k] += gain * ((seen == kind) - means[scale, k])


@kernel
def retrace(track: Track, detection: Detection, sweep: Sweep) -> None:
    """A thing has really moved if the place where it was is empty. Clutter only seems to."""
    track["mileage"] *= 1 - 1 / MEMORIES[-1]
    gone = norm(track["position"] - track["footprint"])
    if gone > FOOTSTEP:
        seen = look_now(sweep, track["footprint"], 0.1, 0.2)
        if seen in (EMPTY, NO_ECHO) or gone > 2 * FOOTSTEP:
            credit = (
                -1.0 if seen == OCCUPIED else detection["foreground"] if seen == UNSEEN else 1.0
            )
            track["mileage"] = min(max(track["mileage"] + credit * gone, 0.0), 2.0)
            track["footprint"] = track["position"]


@kernel
def describe(tracks: NDArray[Track], estimates: NDArray[Estimate], sweep: Sweep) -> Singles:
    """The network's inputs for each track."""
    inputs = np.zeros((len(tracks), INPUTS), np.float32)
    for i, track in enumerate(tracks):
        for scale in range(len(MEMORIES)):
            at = scale * (TRAITS + MISSES)
            for k in range(TRAITS):
                inputs[i, at + k] = track["traits"][scale, k]
            for k in range(MISSES):
                inputs[i, at + TRAITS + k] = track["misses"][scale, k]
        mean, P = estimates[i]["mean"], estimates[i]["covariance"]
        distance = norm(complex(mean[0], mean[1]) - sweep.origin)
        nearness, elder = _nearest_elder(tracks, estimates, i)
        state = (
            1 / math.sqrt(track["hits"]),
            _duration(track["hits"] / 10),
            _duration(sweep.t - track["born"]),
            _duration(sweep.t - track["seen_at"]),
            _duration(sweep.t - track["resting_since"]),
            min(math.sqrt(P[0, 0] + P[1, 1]), 2.0),
            min(norm(complex(mean[2], mean[3])), 2.0),
            min(norm(track["pace"]), 2.0),
            math.sqrt(min(track["furthest"], 4.0)),
            track["mileage"],
            math.log(min(max(distance, 0.2), 30.0) / 3),
            min(10 * distance * sweep.step, 2.0),
            nearness,
            nearness * chance(tracks[elder]["log_odds"]),
            nearness * min(norm(track["pace"] - tracks[elder]["pace"]), 2.0),
            nearness * (tracks[elder]["seen_by"] != 0),
        )
        for k in range(len(state)):
            inputs[i, STATE + k] = state[k]
    return inputs


@kernel
def vouch_for_travellers(tracks: NDArray[Track], estimates: NDArray[Estimate]) -> None:
    """What has plainly travelled counts as a person while it stays in the foreground.

    The network has met neither every kind of person, nor anyone who stands for minutes.
    """
    for i, track in enumerate(tracks):
        traits = track["traits"][MEDIUM]
        is_plain = track["seen_by"] != 0 and traits[FOREGROUND] > PLAIN > traits[RESIDUAL]
        track["has_travelled"] |= is_plain and min(track["mileage"], track["furthest"]) > TRAVEL
        if is_plain and track["has_travelled"] and track["log_odds"] < TRAVELLER:
            is_alone = _nearest_elder(tracks, estimates, i)[0] < 0.7
            track["log_odds"] = TRAVELLER if is_alone else track["log_odds"]


@kernel
def _nearest_elder(
    tracks: NDArray[Track], estimates: NDArray[Estimate], i: int
) -> tuple[float, int]:
    """A track beside an older one may be its other leg, or its bag. Nearness is 0 from 1.2 m."""
    nearness, elder, own = 0.0, i, estimates[i]["mean"]
    for j in range(i):
        other = estimates[j]["mean"]
        near = 1.2 - norm(complex(other[0] - own[0], other[1] - own[1]))
        if near > nearness and tracks[j]["log_odds"] > -3:
            nearness, elder = near, j
    return nearness, elder


@kernel
def _duration(seconds: float) -> float:
    return math.log1p(3 * min(max(seconds, 0.0), LONGEST)) / 2
