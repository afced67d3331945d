"""Is it a person? Shape, novelty, motion and steadiness add up to one log-odds for each track.

Successive scans of one thing tell much the same story, so each kind of evidence is a running
mean over looks, not a sum. A look is a scan that the classifier has seen.
"""

import math
from typing import NamedTuple

from trodden.motion.detection.segments import Detection
from trodden.motion.jit import kernel
from trodden.motion.scans.sweep import EMPTY, NO_ECHO, OCCUPIED, UNSEEN, Sweep, look_now
from trodden.motion.tracking.track import Track


class Weights(NamedTuple):
    """What each unit of evidence adds to the log-odds."""

    prior: float = -1.9
    shape: float = 3.1
    novel: float = 7.3
    familiar: float = -3.0
    speed: float = 2.0  # up to 1 m/s
    mileage: float = 2.0  # up to 2 m
    misses: float = -7.0
    residual: float = -9.0
    detail: float = -2.8  # the better a thing is seen, the more its shape should show a person
    stillness: float = -1 / 60  # for each second as background


WEIGHTS = Weights()
MEMORY, LONG_MEMORY = 10.0, 35.0  # looks; shape has the longer, to take in more sides
FADING = (20.0, 900.0)  # s at rest in which motion is forgotten, before and after a real walk
LEG_LIKE = 2.0  # the shape by which a thing in the background earns a track
STRIDE = 0.3  # m; a place is checked once it has been left by so much


@kernel
def likeness(detection: Detection) -> float:
    """How like a person one detection is, up to 1, by the better of its novelty and its shape."""
    by_shape = 0.0 if math.isnan(detection["shape"]) else math.tanh(detection["shape"] / 4)
    return max(float(detection["novelty"]), by_shape)


@kernel
def may_explain(track: Track, detection: Detection) -> bool:
    """A track that is hidden, or that moves, must not feed on scraps or on the furniture."""
    if detection["static"]:
        stays = abs(detection["centre"] - track["position"]) < 0.25
        legs = detection["shape"] > LEG_LIKE and track["shape"] > LEG_LIKE
        return bool(track["novelty"] < 0.5 and (stays or legs))
    return bool(track["hidden_for"] == 0 or likeness(detection) * detection["size"] > 0.3)


@kernel
def observe(track: Track, detection: Detection, residual: float) -> None:
    """`residual` is how far the detection is from where the track was expected."""
    track["looks"] += 1
    gain = 1 / min(track["looks"], MEMORY)
    detail = (detection["size"] + min(detection["returns"] / 10, 1.0)) / 2
    track["novelty"] += gain * (detection["novelty"] - track["novelty"])
    track["detail"] += gain * (detail - track["detail"])
    track["residual"] += gain * (residual - track["residual"])
    track["misses"] -= gain * track["misses"]
    track["shape"] += (detection["shape"] - track["shape"]) / min(track["looks"], LONG_MEMORY)
    track["age"] = detection["age"]


@kernel
def retrace(track: Track, detection: Detection, sweep: Sweep) -> None:
    """A thing has really moved if the place where it was is empty. Clutter only seems to."""
    track["mileage"] *= 1 - 1 / LONG_MEMORY
    gone = abs(track["position"] - track["footprint"])
    if gone > STRIDE:
        seen = look_now(sweep, track["footprint"], 0.1, 0.2)
        if seen in (EMPTY, NO_ECHO) or gone > 2.3 * STRIDE:
            credit = -1.0 if seen == OCCUPIED else detection["novelty"] if seen == UNSEEN else 1.0
            track["mileage"] = min(max(track["mileage"] + credit * gone, 0.0), 2.0)
            track["footprint"] = track["position"]


@kernel
def miss(track: Track) -> None:
    """A look showed nothing, though nothing was in the way."""
    track["misses"] += (1 - track["misses"]) / min(track["looks"] + 1, MEMORY)


@kernel
def log_odds(track: Track, t: float) -> float:
    """A shape counts against a person only so far, since some push trolleys."""
    w, belief = WEIGHTS, track["looks"] / (track["looks"] + 1.5)
    novelty, rest = belief * track["novelty"], t - track["resting_since"]
    shape = w.shape * belief * max(track["shape"], -1.0) + w.detail * track["detail"]
    motion = w.novel * max(novelty, 0.0) + w.speed * min(abs(track["pace"]), 1.0)
    motion += w.mileage * track["mileage"]
    motion *= math.exp(-rest / (FADING[1] if track["walked"] else FADING[0]))
    fixed = w.familiar * max(-novelty, 0.0) + w.stillness * max(track["age"], rest * (novelty < 0))
    unsteady = w.misses * track["misses"] + w.residual * track["residual"]
    return float(w.prior + shape + motion + fixed + unsteady)
