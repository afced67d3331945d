"""The stages of a track's life, about association: initiate, update, confirm and delete."""

import math

from numpy.typing import NDArray

from trodden.motion.detection.detections import Detection
from trodden.motion.detection.network import chance
from trodden.motion.detection.segments import Segment
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Estimate, Ints
from trodden.motion.scans.sweep import Sweep, look_now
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
from trodden.motion.tracking.track import FOREGROUND, MEDIUM, SHORT, SIZE, Track, TrackTables

# The log-odds that it takes: of a detection to start a track; and of a track to stay reported,
# and, summed over its latest scans, to be confirmed.
INITIATE, REPORT, CONFIRM = -3.5, -0.3, 1.8
WALKER_BONUS = 0.9  # added at 1 m/s, since missing a walker costs a robot most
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
                (detection["segments"][0] != detection["segments"][1]) != pairs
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
    track["position"] = track["origin"] = track["resting_place"] = track["footprint"] = place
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
    clutter: float,
) -> None:
    """Correct each filter by its detection, and note that, or its absence, as evidence.

    `robot` is its position and rotation.
    """
    t, measurements = sweep.t, tables.measurements[: len(chosen)]
    for i, k in enumerate(chosen):
        track, estimate = tables.tracks[i], tables.estimates[i]
        if k >= 0:
            on_robot = (detections[k]["centre"] - robot[0]) * robot[1].conjugate()
            evidence.note_hit(track, detections[k], estimate, on_robot, clutter)
            evidence.retrace(track, detections[k], sweep)
            track["gap"] = t - track["seen_at"]
            _measure(measurements[i], detections[k], track["gap"])
            track["seen_at"], track["seen_by"] = t, track["seen_by"] | scanner_bit
            continue
        track["seen_by"] &= ~scanner_bit if t - track["seen_at"] < LOST_AFTER else 0
        if not track["seen_by"]:
            expected = complex(estimate["predicted_mean"][0], estimate["predicted_mean"][1])
            evidence.note_miss(track, look_now(sweep, expected, 0.2, 0.3))
    imm.step_in(tables.filters, measurements, tables.estimates, False, True, tables.scratch)
    for i, k in enumerate(chosen):
        if k >= 0:
            follow(tables.tracks[i], tables.estimates[i], t, measurements[i]["dt"])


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
    mean = estimate["mean"]
    position, velocity = complex(mean[0], mean[1]), complex(mean[2], mean[3])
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
        estimate, is_seen_again = tables.estimates[i], track["seen_at"] == t and track["hits"] > 1
        _weigh_merit(track, estimate, t)
        if track["id"] == 0 and is_seen_again and track["merit"] > REPORT:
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
def _weigh_merit(track: Track, estimate: Estimate, t: float) -> None:
    """Whoever walks, or has long been believed in, gets the benefit of the doubt while in sight."""
    speed, is_seen = norm(complex(estimate["mean"][2], estimate["mean"][3])), track["seen_by"] != 0
    newness = math.tanh(5 * track["traits"][SHORT, FOREGROUND])  # the background only seems to walk
    merit = track["log_odds"] + WALKER_BONUS * min(speed, 1.0) * newness * is_seen
    gain = merit if track["seen_at"] == t else min(merit, 0.0) * (track["id"] == 0)
    track["credit"] = min(max(track["credit"] + gain, 0.0), 1.5 * WELL_KNOWN)
    track["merit"] = merit + is_seen * (track["id"] != 0) * track["credit"] / WELL_KNOWN


@kernel
def _may_be_part(track: Track, tracks: NDArray[Track]) -> bool:
    """Whether it has just begun so near someone that it may be the leg that they set off with."""
    slack = 1.0 if track["traits"][MEDIUM, SIZE] > 0.7 else 1.4  # a scrap may be an arm or a bag
    if track["seen_at"] - track["born"] > slack * OVERLAP and track["hits"] > 2 * PACE_HITS:
        return False
    for other in tracks:
        gap = min(
            norm(other["position"] - track["origin"]), norm(other["position"] - track["position"])
        )
        is_elder = (
            is_reported(other, track["seen_at"]) and other["born"] < track["born"] - PACE_TIME
        )
        if is_elder and gap < LONGEST_STEP * slack:
            return True
    return False


@kernel
def is_reported(track: Track, t: float) -> bool:
    is_present = track["merit"] > REPORT and t - track["seen_at"] < LONGEST_COAST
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
