"""The stages of a track's life, about association: initiate, update, confirm and delete."""

import math

from numpy.typing import NDArray

from trodden.motion.detection.detections import Detection, is_pair
from trodden.motion.detection.network import chance, squashed
from trodden.motion.detection.segments import Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Estimate, Ints
from trodden.motion.scans.sweep import Sweep
from trodden.motion.tracking import evidence, imm
from trodden.motion.tracking.association import LOST_AFTER, outshines
from trodden.motion.tracking.imm import Measurement
from trodden.motion.tracking.reidentification import (
    LONGEST_ABSENCE,
    OVERLAP,
    PACE_HITS,
    WELL_KNOWN,
    Routes,
    reidentify,
)
from trodden.motion.tracking.track import (
    LONG,
    MEMORIES,
    SIZE,
    Track,
    TrackTables,
    position_of,
    velocity_of,
)

# The log-odds that it takes: of a detection to start a track; and of a track to stay reported,
# and, summed over its latest scans, to be confirmed.
INITIATE, REPORT, CONFIRM = -3.5, 0.1, 0.85
MOST_TRUST = 0.9  # log-odds, by which someone who is well known may fall short of REPORT
INSTANT = 0.05  # s; what several sensors see within this is one sighting
LONGEST_COAST = 3.5  # s for which a hidden person may be reported
PERSONAL_SPACE = 0.45  # m about a person, in which no other track starts
LONGEST_STEP = 0.7  # m
ERROR_PERSISTENCE = 1.2  # s that a detection's error lasts, for each metre of it
REST_RADIUS = 0.5  # m
PACE_TIME = 0.9  # s over which the pace is smoothed
NEEDS_ID = -1  # the id of a track that has just been confirmed


@kernel
def predict(tables: TrackTables, count: int, t: float, dt: float) -> None:
    for i in range(count):
        measurement = tables.measurements[i]
        measurement["filter"], measurement["dt"] = i, dt
        measurement["first"], measurement["variance"] = False, math.inf
        tables.estimates[i]["t"] = t
    measurements = tables.measurements[:count]
    imm.step_in(tables.filters, measurements, tables.estimates, True, False, tables.scratch)


@kernel
def initiate(
    tables: TrackTables,
    count: int,
    t: float,
    segments: NDArray[Segment],
    detections: NDArray[Detection],
    chosen: Ints,
    newborn: NDArray[Track],
) -> int:
    """Start a copy of `newborn` on each likely detection that nobody took, pairs first.

    `chosen` gets their detections. Returns how many tracks there now are.
    """
    for pairs in (True, False):
        for k, detection in enumerate(detections):
            a, b = segments[detection["segments"][0]], segments[detection["segments"][1]]
            if (
                is_pair(detection) != pairs
                or max(a["owner"], b["owner"]) >= 0
                or detection["least_score"] < INITIATE
                or count == len(tables.tracks)
                or _is_taken(detection, detections, chosen[:count])
            ):
                continue
            start(tables, count, t, detection["centre"], newborn)
            chosen[count], a["owner"], b["owner"] = k, count, count
            count += 1
    return count


@kernel
def start(tables: TrackTables, row: int, t: float, place: complex, newborn: NDArray[Track]) -> None:
    newborn[0]["serial"] += 1
    tables.tracks[row] = newborn[0]
    track, measurement = tables.tracks[row], tables.measurements[row]
    track["born"] = track["seen_at"] = track["resting_since"] = t
    track["position"] = track["origin"] = track["detected"] = place
    track["resting_place"] = track["footprint"] = place
    measurement["filter"], measurement["first"] = row, True
    measurement["velocity_variance"] = 1.0


@kernel
def _is_taken(detection: Detection, detections: NDArray[Detection], chosen: Ints) -> bool:
    for k in chosen:
        near = k >= 0 and norm(detections[k]["centre"] - detection["centre"]) < PERSONAL_SPACE
        if near and not outshines(detection["score"], detections[k]):
            return True
    return False


@kernel
def update(
    tables: TrackTables,
    chosen: Ints,
    detections: NDArray[Detection],
    sweep: Sweep,
    scanner_bit: int,
    robot: tuple[complex, complex],
) -> None:
    """Correct each filter by its detection. `robot` is its position and rotation."""
    t, measurements = sweep.t, tables.measurements[: len(chosen)]
    for i, k in enumerate(chosen):
        track = tables.tracks[i]
        if k < 0:
            track["seen_by"] &= ~scanner_bit if t - track["seen_at"] < LOST_AFTER else 0
            continue
        track["gap"] = t - track["seen_at"]
        if track["seen_by"]:  # its pace is followed from then, whoever has scanned since
            measurements[i]["dt"] = track["gap"]
        _note(track, detections[k], (detections[k]["centre"] - robot[0]) * robot[1].conjugate())
        evidence.retrace(track, detections[k], sweep)
        _measure(measurements[i], detections[k], track["gap"])
        track["seen_at"], track["seen_by"] = t, track["seen_by"] | scanner_bit
    imm.step_in(tables.filters, measurements, tables.estimates, False, True, tables.scratch)
    for i, k in enumerate(chosen):
        if k >= 0:
            follow(tables.tracks[i], tables.estimates[i], t, measurements[i]["dt"])


@kernel
def _note(track: Track, detection: Detection, on_robot: complex) -> None:
    speed = norm(on_robot - track["on_robot"]) / max(track["gap"], 0.05)
    track["speed_on_robot"], track["on_robot"] = speed * (track["hits"] > 0), on_robot
    track["hits"], track["detected"] = track["hits"] + 1, detection["centre"]
    traits = (
        squashed(detection["score"]),
        squashed(detection["shape"]),
        detection["foreground"],
        1.0 * is_pair(detection),
        detection["size"],
        2 * detection["width"],
        squashed(track["log_odds"]),
    )
    if track["centres"][LONG] == 0:  # a scanner's first sight of it, perhaps after another sensor's
        track["centres"][:] = detection["centre"]
    for scale, memory in enumerate(MEMORIES):
        gain, means = 1 / min(track["hits"], memory), track["traits"]
        track["centres"][scale] += gain * (detection["centre"] - track["centres"][scale])
        for k in range(len(traits)):
            means[scale, k] += gain * (traits[k] - means[scale, k])


@kernel
def _measure(measurement: Measurement, detection: Detection, since: float) -> None:
    """Quick scans see the same swinging leg many times, and must not average it away."""
    repeats = ERROR_PERSISTENCE * math.sqrt(detection["variance"]) / max(since, 0.01)
    measurement["z"][0], measurement["z"][1] = detection["centre"].real, detection["centre"].imag
    measurement["variance"] = detection["variance"] * (
        1 if measurement["first"] else max(repeats, 1)
    )


@kernel
def follow(track: Track, estimate: Estimate, t: float, dt: float) -> None:
    position, velocity = position_of(estimate["mean"]), velocity_of(estimate["mean"])
    memory = min(t - track["born"] - PACE_TIME / 2, PACE_TIME)
    track["pace"] += dt / max(memory, dt, 0.01) * (velocity - track["pace"])
    track["position"] = position
    track["furthest"] = max(track["furthest"], norm(position - track["origin"]))
    if norm(position - track["resting_place"]) > REST_RADIUS:
        track["resting_place"], track["resting_since"] = position, t


@kernel
def confirm(tables: TrackTables, count: int, t: float, routes: Routes) -> bool:
    """Name the tracks that are likely people, and complete the estimates.

    Returns whether any needs a new id.
    """
    tracks, needs_ids = tables.tracks[:count], False
    for i, track in enumerate(tracks):
        estimate, is_seen_again = (
            tables.estimates[i],
            track["seen_at"] == t > track["born"] + INSTANT,
        )
        _add_credit(track, t)
        if track["id"] == 0 and is_seen_again and track["log_odds"] > REPORT:
            is_due = track["credit"] > CONFIRM
            is_due &= not reidentify(track, estimate, tracks, routes, is_due)
            if track["id"] == 0 and is_due and not _may_be_part(track, tracks):
                track["id"], needs_ids = NEEDS_ID, True
        estimate["t"], estimate["id"] = t, track["id"]
        estimate["seen"] = estimate["linked"] = track["seen_by"] != 0
        estimate["confidence"] = chance(track["log_odds"])
        estimate["position"][0], estimate["position"][1] = estimate["mean"][0], estimate["mean"][1]
    return needs_ids


@kernel
def _add_credit(track: Track, t: float) -> None:
    """Only a detection adds any, and mild doubt takes none from a track that is confirmed."""
    gain = track["log_odds"] if track["seen_at"] == t else min(track["log_odds"], 0.0)
    if track["id"] and gain < 0:
        gain = min(gain + MOST_TRUST, 0.0) * (track["seen_at"] == t)
    track["credit"] = min(max(track["credit"] + gain, 0.0), 1.5 * WELL_KNOWN)


@kernel
def _may_be_part(track: Track, tracks: NDArray[Track]) -> bool:
    """Whether it has just begun so near someone that it may be the leg that they set off with."""
    slack = 1.0 if track["traits"][LONG, SIZE] > 0.7 else 1.4  # a scrap may be an arm or a bag
    if track["seen_at"] - track["born"] > slack * OVERLAP and track["hits"] > 2 * PACE_HITS:
        return False
    for other in tracks:
        gap = min(
            norm(other["position"] - track["origin"]), norm(other["position"] - track["position"])
        )
        is_elder = (
            is_reported(other, track["seen_at"]) and other["born"] < track["born"] - PACE_TIME
        )
        are_two = other["testified_at"] == track["testified_at"] != 0  # by another sensor's word
        if is_elder and not are_two and gap < LONGEST_STEP * slack:
            return True
    return False


@kernel
def is_reported(track: Track, t: float) -> bool:
    """Whoever has long been believed in gets the benefit of the doubt, while in sight."""
    trust = (track["seen_by"] != 0) * min((2 * track["credit"] / WELL_KNOWN) ** 2, MOST_TRUST)
    is_present = track["log_odds"] + trust > REPORT and t - track["seen_at"] < LONGEST_COAST
    return bool(track["id"] != 0 and is_present and not (track["mirrored"] or track["over"]))


@kernel
def delete(tables: TrackTables, count: int, t: float) -> int:
    """Drop the tracks that can no longer come back. Returns how many are left."""
    tracks, kept = tables.tracks, 0
    for i in range(count):
        patience = LONGEST_ABSENCE if tracks[i]["id"] else LOST_AFTER
        if not tracks[i]["over"] and t - tracks[i]["seen_at"] <= patience:
            tracks[kept], tables.filters[kept] = tracks[i], tables.filters[i]
            kept += 1
    return kept
