"""Is it a person? Shape, novelty, motion and steadiness add up to one log-odds for each track.

Successive scans of one thing tell much the same story, so each kind of evidence is a running
mean over looks, not a sum. A look is a scan that the classifier has seen.
"""

import math
from typing import NamedTuple

from trodden.motion.detection.segments import Detection
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.scans.background import DAWDLE
from trodden.motion.scans.sweep import EMPTY, NO_ECHO, OCCUPIED, UNSEEN, Sweep, look_now
from trodden.motion.tracking.track import Track


class Weights(NamedTuple):
    """What each unit of evidence adds to the log-odds."""

    prior: float = 5.0
    youth: float = -6.5  # fades with its first few looks
    clutter: float = -15.0  # fades more slowly: amid false returns, a track is likely one more
    shape: float = 4.0
    paired: float = 3.5  # the share of looks that showed two legs
    size: float = -8.0  # the better a thing is seen, the more its shape should show a person
    coarseness: float = 8.0  # m between the beams there, up to 0.15, for the same reason
    scrap: float = -21.0  # the size that it lacks of three quarters
    novel: float = 7.2
    near: float = 12.0  # more, for each metre short of one: there a person overfills the view
    speed: float = 4.3  # up to 1 m/s
    mileage: float = 0.8  # up to 2 m
    familiar: float = -5.5  # negative novelty, unless it has just moved
    fixture: float = -1.6
    stillness: float = -1 / 15  # for each second as background
    misses: float = -12.0
    residual: float = -10.5


WEIGHTS = Weights()
MEMORY, LONG_MEMORY = 10.0, 35.0  # looks; shape has the longer, to take in more sides
FADING = (20.0, 900.0)  # s at rest in which motion is forgotten, before and after a real walk
LEG_LIKE = 2.0  # the shape by which a thing in the background earns a track
MOVED = 0.5  # m of mileage, after which a thing is no part of the background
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
        stays = norm(detection["centre"] - track["position"]) < 0.25
        legs = detection["shape"] > LEG_LIKE and track["shape"] > LEG_LIKE
        return bool(track["novelty"] < 0.5 and (stays or legs))
    return bool(track["hidden_for"] == 0 or likeness(detection) * detection["size"] > 0.3)


@kernel
def observe(track: Track, detection: Detection, residual: float) -> None:
    """`residual` is how far the detection is from where the track was expected."""
    track["looks"] += 1
    gain = 1 / min(track["looks"], MEMORY)
    track["novelty"] += gain * (detection["novelty"] - track["novelty"])
    track["size"] += gain * (detection["size"] - track["size"])
    track["residual"] += gain * (residual - track["residual"])
    track["clutter"] += gain * (detection["clutter"] - track["clutter"])
    track["misses"] -= gain * track["misses"]
    gain, parts = 1 / min(track["looks"], LONG_MEMORY), detection["segments"]
    track["shape"] += gain * (detection["shape"] - track["shape"])
    track["paired"] += gain * ((parts[0] != parts[1]) - track["paired"])
    track["age"] = detection["age"]
    track["was_background"] |= detection["age"] > DAWDLE


@kernel
def retrace(track: Track, detection: Detection, sweep: Sweep) -> None:
    """A thing has really moved if the place where it was is empty. Clutter only seems to."""
    track["mileage"] *= 1 - 1 / LONG_MEMORY
    gone = norm(track["position"] - track["footprint"])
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
def log_odds(track: Track, sweep: Sweep) -> float:
    """A shape counts against a person only so far, since some push trolleys."""
    t, distance = sweep.t, norm(track["position"] - sweep.origin)
    w, belief = WEIGHTS, track["looks"] / (track["looks"] + 4)
    novelty, rest = track["novelty"], t - track["resting_since"]
    shape = belief * (w.shape * max(track["shape"], -1.0) + w.paired * track["paired"])
    shape += w.size * track["size"] + w.scrap * max(0.75 - track["size"], 0.0)
    shape += w.coarseness * min(distance * sweep.step, 0.15)
    motion = (w.novel + w.near * max(1 - distance, 0.0)) * max(novelty, 0.0)
    motion += w.speed * min(norm(track["pace"]), 1.0) + w.mileage * track["mileage"]
    motion *= math.exp(-rest / (FADING[1] if track["walked"] else FADING[0]))
    fixed = w.familiar * max(-novelty, 0.0) + w.fixture * track["was_fixture"]
    fixed *= max(1 - track["mileage"] / MOVED, 0.0)
    fixed += w.stillness * max(track["age"], rest * (novelty < 0))
    youth = w.youth / max(track["looks"], 1 + 7 * (t - track["born"]))
    youth += w.clutter * track["clutter"] / (1 + track["looks"] / LONG_MEMORY)
    unsteady = w.misses * track["misses"] + w.residual * track["residual"]
    return float(w.prior + youth + shape + motion + fixed + unsteady)
