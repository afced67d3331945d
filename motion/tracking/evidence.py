"""Is a person there? A recurrent network answers from all that each scan has shown of a track.

Successive scans of one thing tell much the same story, so their scores must not be summed. The
network is fitted to the tracks that this very tracker makes, so its answer is a probability.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.detection.detections import Detection, is_pair
from trodden.motion.detection.network import Lstm, Singles, chance, read_out, remember, squashed
from trodden.motion.detection.segments import STATIC, Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Estimate, Ints
from trodden.motion.scans.sweep import EMPTY, NO_ECHO, OCCUPIED, UNSEEN, Sweep, look_now
from trodden.motion.tracking import surroundings
from trodden.motion.tracking.track import (
    FOREGROUND,
    LONG,
    SHORT,
    Track,
    frame_of,
    position_of,
    velocity_of,
)
from trodden.motion.tracking.walks import is_suspect

# Where each kind of input starts, and how many there are in all. The three scores come first.
SIGHTING, MISS, STATE, NEARNESS, SURROUNDINGS = 3, 27, 31, 43, 48
INPUTS = SURROUNDINGS + surroundings.INPUTS
SPEED_ON_ROBOT, RANGE = STATE + 8, STATE + 10

FOOTSTEP = 0.3  # m; a place is checked once it has been left by so much
PLAIN = 0.68  # a foreground score that leaves no doubt that something is new
TRAVEL, TRAVELLER = 0.8, 2.0  # m so gone, and the least log-odds that they earn
SETTLED = 2.0  # log-odds against a fixture that has been moved
LONGEST = 40.0  # s; time stops counting here


@kernel
def describe_sightings(
    tracks: NDArray[Track],
    predicted: NDArray[Estimate],
    chosen: Ints,
    segments: NDArray[Segment],
    detections: NDArray[Detection],
    sweep: Sweep,
) -> Singles:
    """Before the update: each track's detection, or what the scan saw in its place."""
    inputs = np.zeros((len(tracks), INPUTS), np.float32)
    for i, track in enumerate(tracks):
        mean = predicted[i]["predicted_mean"]
        if chosen[i] < 0:
            inputs[i, MISS + look_now(sweep, position_of(mean), 0.2, 0.3)] = 1.0
            continue
        detection, is_old = detections[chosen[i]], track["hits"] > 0
        turn = frame_of(track["pace"]) * is_old
        step = (detection["centre"] - track["detected"]) * turn
        residual = (detection["centre"] - position_of(mean)) * turn
        left = look_now(sweep, track["detected"], 0.1, 0.15) if is_old else UNSEEN
        sighting = (
            squashed(detection["score"]),
            squashed(detection["least_score"]),
            squashed(detection["shape"]),
            1.0,
            1.0 * is_old,
            detection["foreground"],
            detection["open"],
            1.0 * is_pair(detection),
            detection["size"],
            2 * detection["width"],
            2 * norm(detection["stride"]),
            2 * abs((detection["stride"] * turn).real),
            4 * step.real,
            4 * abs(step.imag),
            4 * residual.real,
            4 * abs(residual.imag),
            1.0 * (left == EMPTY),
            1.0 * (left == NO_ECHO),
            1.0 * (left == OCCUPIED),
        )
        values = sighting + _legs_of(detection, segments) + _sway_of(track, detection, sweep)
        for k in range(len(values)):
            inputs[i, k] = min(max(values[k], -3.0), 3.0)
    return inputs


@kernel
def _legs_of(detection: Detection, segments: NDArray[Segment]) -> tuple[float, float, float, float]:
    """How thick, how unequal, how far apart, and how few beams tell so."""
    a, b = segments[detection["segments"][0]], segments[detection["segments"][1]]
    return (
        2 * math.log((a["width"] + b["width"]) / 0.26),
        2 * abs(math.log(a["width"] / b["width"])),
        2 * math.log(norm(detection["stride"]) / 0.25 + 0.01) * is_pair(detection),
        2 / math.sqrt(min(a["last"] - a["first"], b["last"] - b["first"]) + 1),
    )


@kernel
def _sway_of(track: Track, detection: Detection, sweep: Sweep) -> tuple[float, float, float, float]:
    """Nobody stands quite still. Quick and slow shifts, each along the beam and across it."""
    to_beam = frame_of(detection["centre"] - sweep.origin) * (track["centres"][LONG] != 0)
    quick = (detection["centre"] - track["centres"][SHORT]) * to_beam
    slow = (track["centres"][SHORT] - track["centres"][LONG]) * to_beam
    return _shift(quick.real), _shift(quick.imag), _shift(slow.real), _shift(slow.imag)


@kernel
def describe_states(
    tracks: NDArray[Track],
    estimates: NDArray[Estimate],
    sweep: Sweep,
    is_localised: bool,
    inputs: Singles,
) -> None:
    """After the update: how each track has moved, and which other is beside it.

    Unless the robot `is_localised`, furniture may seem to travel too.
    """
    for i, track in enumerate(tracks):
        mean, P = estimates[i]["mean"], estimates[i]["covariance"]
        distance = norm(position_of(mean) - sweep.origin)
        nearness, elder = _nearest_elder(tracks, estimates, i)
        state = (
            track["mileage"],
            1 / math.sqrt(track["hits"]),
            _duration(sweep.t - track["born"]),
            _duration(sweep.t - track["seen_at"]),
            _duration(sweep.t - track["resting_since"]),
            min(math.sqrt(P[0, 0] + P[1, 1]), 2.0),
            min(norm(velocity_of(mean)), 2.0),
            min(norm(track["pace"]), 2.0),
            math.log(min(track["speed_on_robot"], 2.0) + 0.05) / 2,
            math.sqrt(min(track["furthest"], 4.0)),
            math.log(min(max(distance, 0.2), 30.0) / 3),
            min(10 * distance * sweep.step, 2.0),
            nearness,
            nearness * chance(tracks[elder]["log_odds"]),
            nearness * min(norm(track["pace"] - tracks[elder]["pace"]), 2.0),
            nearness * (tracks[elder]["seen_by"] != 0),
            1.0 * is_localised,
        )
        for k in range(len(state)):
            inputs[i, STATE + k] = state[k]


@kernel
def weigh(weights: Lstm, tracks: NDArray[Track], chosen: Ints, inputs: Singles) -> None:
    """A miss is no evidence while another sensor has the track in sight."""
    for i, track in enumerate(tracks):
        if chosen[i] >= 0 or not track["seen_by"]:
            remember(weights, inputs[i], track["hidden"], track["cell"])
        track["log_odds"] = read_out(weights.log_odds, track["hidden"])


@kernel
def vouch_for_travellers(tracks: NDArray[Track], inputs: Singles) -> None:
    """What has plainly travelled counts as a person while it stays in the foreground, and alone.

    The network has met neither every kind of person, nor anyone who stands for many minutes.
    """
    for i, track in enumerate(tracks):
        if track["id"] and track["seen_by"] and track["traits"][LONG, FOREGROUND] > PLAIN:
            track["has_travelled"] |= min(track["mileage"], track["furthest"]) > TRAVEL
            if track["has_travelled"] and inputs[i, NEARNESS] < 0.7:
                track["log_odds"] = max(track["log_odds"], TRAVELLER)


@kernel
def doubt_fixtures(tracks: NDArray[Track]) -> None:
    """What was moved as a chair is, shows no legs and is background again, is seldom anybody.

    To the network it looks just like someone at chest height who has stopped.
    """
    for track in tracks:
        has_settled = track["traits"][SHORT, FOREGROUND] < STATIC and track["furthest"] > TRAVEL
        if has_settled and is_suspect(track) and not track["walked"]:
            track["log_odds"] -= SETTLED


@kernel
def retrace(track: Track, detection: Detection, sweep: Sweep) -> None:
    """A thing has really moved if the place where it was is empty. Clutter only seems to."""
    track["mileage"] *= 0.985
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
def _nearest_elder(
    tracks: NDArray[Track], estimates: NDArray[Estimate], i: int
) -> tuple[float, int]:
    """A track beside an older one may be its other leg, or its bag. Nearness is 0 from 1.2 m."""
    nearness, elder, own = 0.0, i, position_of(estimates[i]["mean"])
    for j in range(i):
        near = 1.2 - norm(position_of(estimates[j]["mean"]) - own)
        if near > nearness and tracks[j]["log_odds"] > -3:
            nearness, elder = near, j
    return nearness, elder


@kernel
def _duration(seconds: float) -> float:
    return math.log1p(3 * min(max(seconds, 0.0), LONGEST)) / 2


@kernel
def _shift(metres: float) -> float:
    return math.log1p(abs(metres) / 0.004) / 2
