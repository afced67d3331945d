"""The life of a track: how it starts, is measured, earns an id, and ends.

Each kernel works on parallel arrays, with one row for each track.
"""

import math
from typing import NamedTuple

from numpy.typing import NDArray

from trodden.motion.detection.segments import WIDEST_PERSON, WIDEST_SEGMENT, Detection, Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Estimate, Floats, Ints
from trodden.motion.scans.sweep import EMPTY, UNSEEN, Sweep, look_now
from trodden.motion.tracking import evidence
from trodden.motion.tracking.imm import Filter, Measurement, Scratch
from trodden.motion.tracking.reidentification import reidentify
from trodden.motion.tracking.track import Track

PERSONAL_SPACE = 0.45  # m about a person, in which no other track starts
ERROR_PERSISTENCE = 1.2  # s that a detection's error lasts, for each metre of it
REPORT, CONFIRM, SURE = -0.5, 1.5, 3.0  # log-odds to stay reported, to earn an id, and to teach
REST_RADIUS = 0.5  # m
PACE_TIME = 0.9  # s over which the pace is smoothed
WALK = (1.5, 4.0)  # m that make a real walk: for a person, and for what is shaped like a door
PATIENCE = (0.7, 3.5)  # s unseen, before and after it has an id
LONGEST_MISSING = 0.5  # s unseen where they would have been in plain view
LOST_AFTER = 1.0  # s unseen, after which a track takes no detections and can only be reidentified
EARNT = -1  # the id of a track that is about to be given one


class Tables(NamedTuple):
    tracks: NDArray[Track]
    filters: NDArray[Filter]
    measurements: NDArray[Measurement]
    estimates: NDArray[Estimate]
    scratch: NDArray[Scratch]


@kernel
def prepare(tables: Tables, count: int, dt: float) -> int:
    """Drop the tracks that are over, and ready the rest for a scan. Returns how many they are."""
    tracks, kept = tables.tracks, 0
    for i in range(count):
        if tracks[i]["over"]:
            continue
        if i > kept:
            tracks[kept], tables.filters[kept] = tracks[i], tables.filters[i]
        measurement = tables.measurements[kept]
        measurement["filter"], measurement["dt"] = kept, dt
        measurement["first"], measurement["variance"] = False, math.inf
        kept += 1
    return kept


@kernel
def measure(
    tables: Tables,
    chosen: Ints,
    detections: NDArray[Detection],
    sweep: Sweep,
    scanner_bit: int,
    is_look: bool,
) -> None:
    """Turn each track's detection into a measurement, and count it, or its absence, as evidence."""
    for i in range(len(chosen)):
        track, measurement = tables.tracks[i], tables.measurements[i]
        since = max(sweep.t - track["seen_at"], 0.01)
        mean = tables.estimates[i]["predicted_mean"]
        expected = complex(mean[0], mean[1])
        if chosen[i] < 0:
            if is_look and look_now(sweep, expected, 0.15, 0.2) != UNSEEN:
                evidence.miss(track)
            track["seen_by"] &= ~scanner_bit if since < LOST_AFTER else 0
            if not track["seen_by"]:
                track["hidden_for"] = since if since < LOST_AFTER else math.inf
                vacant = since < LOST_AFTER and _is_vacant(sweep, expected)
                track["missing_for"] += measurement["dt"] * vacant
            continue
        detection = detections[chosen[i]]
        if is_look:
            evidence.observe(track, detection, norm(detection["centre"] - expected))
            evidence.retrace(track, detection, sweep)
        # A fast scanner sees the same swinging leg many times, and must not average it away.
        repeats = ERROR_PERSISTENCE * math.sqrt(detection["variance"]) / since
        _set(measurement, detection["centre"], detection["variance"] * max(repeats, 1.0))
        track["seen_at"], track["seen_by"] = sweep.t, track["seen_by"] | scanner_bit
        track["hidden_for"] = track["missing_for"] = 0.0


@kernel
def _is_vacant(sweep: Sweep, point: complex) -> bool:
    fine = norm(point - sweep.origin) * sweep.step < 0.12  # or legs could slip between the beams
    return fine and look_now(sweep, point, 0.35, 0.35) == EMPTY


@kernel
def _set(measurement: Measurement, centre: complex, variance: float) -> None:
    measurement["z"][0], measurement["z"][1] = centre.real, centre.imag
    measurement["variance"] = variance


@kernel
def _is_taken(point: complex, measurements: NDArray[Measurement]) -> bool:
    for other in measurements:
        dx, dy = other["z"][0] - point.real, other["z"][1] - point.imag
        if other["variance"] < math.inf and dx * dx + dy * dy < PERSONAL_SPACE * PERSONAL_SPACE:
            return True
    return False


@kernel
def start(
    tables: Tables,
    count: int,
    segments: NDArray[Segment],
    detections: NDArray[Detection],
    newborn: NDArray[Track],
) -> int:
    """Start a copy of `newborn` on each likely detection that nobody took, pairs first."""
    for pairs in (True, False):
        for detection in detections:
            first, second = detection["segments"][0], detection["segments"][1]
            a, b, centre = segments[first], segments[second], detection["centre"]
            new = min(a["novelty"], b["novelty"]) > -0.1
            if (
                (first != second) != pairs
                or max(a["owner"], b["owner"]) >= 0
                or not (new or min(a["shape"], b["shape"]) > evidence.LEG_LIKE)
                or count == len(tables.tracks)
                or _is_taken(centre, tables.measurements[:count])
            ):
                continue
            newborn[0]["serial"] += 1
            tables.tracks[count] = newborn[0]
            track, measurement = tables.tracks[count], tables.measurements[count]
            track["origin"] = track["resting_place"] = track["footprint"] = centre
            evidence.observe(track, detection, 0.0)
            _set(measurement, centre, detection["variance"])
            measurement["filter"], measurement["first"] = count, True
            measurement["velocity_variance"] = 1.0
            a["owner"] = b["owner"] = count
            count += 1
    return count


@kernel
def _follow(track: Track, mean: Floats, t: float, dt: float) -> None:
    position, velocity = complex(mean[0], mean[1]), complex(mean[2], mean[3])
    memory = min(t - track["born"] - PACE_TIME / 2, PACE_TIME)
    track["pace"] += dt / max(memory, dt, 0.01) * (velocity - track["pace"])
    track["position"] = position
    if norm(position - track["resting_place"]) > REST_RADIUS:
        track["resting_place"], track["resting_since"] = position, t


@kernel
def _has_walked(track: Track, on_robot: complex) -> bool:
    """Further than a door swings or a chair is shifted, and not just carried by the robot."""
    shows_legs = track["paired"] > 0.15 and track["shape"] > 0.5
    if (track["was_fixture"] or track["was_background"]) and not shows_legs:
        return False
    far = norm(track["position"] - track["origin"]) > WALK[int(track["shape"] < -evidence.LEG_LIKE)]
    loose = norm(on_robot - track["origin_on_robot"]) > 2 * REST_RADIUS
    return bool(far and loose and track["log_odds"] > SURE and track["mileage"] > evidence.MOVED)


@kernel
def _may_be_part(track: Track, tracks: NDArray[Track], t: float) -> bool:
    """Whether a new track is so near someone that it may be their other leg, or their bag."""
    slight, near = track["size"] < 1, False
    reach = WIDEST_PERSON if slight else WIDEST_SEGMENT
    for other in tracks:
        near |= other["id"] != 0 and norm(other["position"] - track["position"]) < reach
    return bool(near and t - track["born"] < LOST_AFTER * (1.5 if slight else 1.0))


@kernel
def review(tables: Tables, count: int, sweep: Sweep, robot: complex, rotation: complex) -> bool:
    """Weigh and end tracks, and complete their estimates. Returns whether any has earnt an id."""
    t, tracks, nameless = sweep.t, tables.tracks[:count], False
    for i in range(count):
        track, estimate, measurement = tracks[i], tables.estimates[i], tables.measurements[i]
        mean = estimate["mean"]
        if measurement["variance"] < math.inf:
            _follow(track, mean, t, measurement["dt"])
            on_robot = (track["position"] - robot) * rotation.conjugate()
            if measurement["first"]:
                track["origin_on_robot"] = on_robot
            track["log_odds"] = evidence.log_odds(track, sweep)
            if track["id"] == 0 and track["log_odds"] > -3 and track["looks"] > 1:
                reidentify(track, tracks, t, 1.0 if track["log_odds"] > CONFIRM else 0.6)
                track["log_odds"] = evidence.log_odds(track, sweep)
            track["walked"] |= track["id"] != 0 and _has_walked(track, on_robot)
        track["over"] |= t - track["seen_at"] > PATIENCE[int(track["id"] != 0)]
        track["over"] |= track["missing_for"] > LONGEST_MISSING
        is_scenery = track["was_background"] and track["shape"] < -evidence.LEG_LIKE
        track["over"] |= is_scenery and track["id"] == 0
        is_due = track["id"] == 0 and track["log_odds"] > CONFIRM and track["seen_at"] == t
        if is_due and not _may_be_part(track, tracks, t):
            track["id"], nameless = EARNT, True
        estimate["t"], estimate["id"] = t, track["id"]
        estimate["seen"] = estimate["linked"] = track["seen_by"] != 0
        estimate["confidence"] = 1 / (1 + math.exp(-track["log_odds"]))
        estimate["position"][0], estimate["position"][1] = mean[0], mean[1]
    return nameless
