"""Whether a track has really walked. What is learnt stays, so this must be surer than a report."""

from numpy.typing import NDArray

from trodden.motion.detection.network import squashed
from trodden.motion.detection.segments import STATIC
from trodden.motion.jit import kernel
from trodden.motion.odometry.landmarks import LandmarkIndex, nearest
from trodden.motion.points import norm
from trodden.motion.scans.sweep import OCCUPIED, Sweep, look_now
from trodden.motion.tracking.track import BELIEF, FOREGROUND, LONG, PAIRED, SHAPE, Track

WALK = 1.5  # m; further than a door swings or a chair is shifted
SURE, PROVEN = 2.2, 12.0  # log-odds on average, and summed over its latest scans


@kernel
def judge_walks(
    tracks: NDArray[Track], landmarks: LandmarkIndex, sweep: Sweep, may_slide: bool
) -> None:
    """A fixture that is set moving, as a chair is, must show legs.

    If the scanner `may_slide` along the walls unnoticed, whatever is not plainly new may be one.
    """
    for track in tracks:
        if track["seen_at"] < sweep.t:
            continue
        _note_fixture(track, landmarks, sweep)
        foreground = track["traits"][LONG, FOREGROUND]
        track["was_there"] |= foreground < -STATIC
        track["was_background"] |= track["hits"] > 8 and foreground < STATIC
        track["may_be_scenery"] = track["was_background"] or (may_slide and track["was_there"])
        note_looseness(track)
        has_gone = track["is_loose"] and track["furthest"] > WALK and track["mileage"] > WALK / 3
        is_sure = track["id"] != 0 and track["credit"] > PROVEN
        is_plain = track["has_travelled"] and not may_slide
        is_sure &= is_plain or track["traits"][LONG, BELIEF] > squashed(SURE)
        track["walked"] |= has_gone and is_sure and not is_suspect(track)


@kernel
def note_looseness(track: Track) -> None:
    """What keeps its place on the robot may be its load, and is never learnt from."""
    if track["hits"] == 1:
        track["origin_on_robot"] = track["on_robot"]
    track["is_loose"] |= norm(track["on_robot"] - track["origin_on_robot"]) > WALK / 3


@kernel
def is_suspect(track: Track) -> bool:
    """Whether it may be a fixture, and has shown no legs to say otherwise."""
    shows_legs = track["traits"][LONG, PAIRED] > 0.15 and track["traits"][LONG, SHAPE] > 0
    return bool((track["may_be_fixture"] or track["may_be_scenery"]) and not shows_legs)


@kernel
def _note_fixture(track: Track, landmarks: LandmarkIndex, sweep: Sweep) -> None:
    """A track may be the landmark that it began beside, until the two are seen apart."""
    if track["hits"] == 1:
        found = nearest(landmarks, track["origin"], 0j, 2)
        track["may_be_fixture"] = found >= 0 and landmarks.rows[found]["weight"] > 0.7
        track["fixture"] = landmarks.rows[found]["point"] if found >= 0 else 0j
    elif track["may_be_fixture"] and norm(track["position"] - track["fixture"]) > 1.0:
        track["may_be_fixture"] = look_now(sweep, track["fixture"], 0.05, 0.2) != OCCUPIED
