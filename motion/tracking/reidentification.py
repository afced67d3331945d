"""Recognises a hidden person in a new track, by where and how fast it walks.

Waiting for the newcomer to show a pace is safer than letting a hidden track seize the first return
in its ever wider gate.
"""

import math

from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.tracking.evidence import LONG_MEMORY, MEMORY
from trodden.motion.tracking.track import Track

ABSENCE = (-1.0, 2.6)  # s from the end of one track to the start of the other
RADIUS = 0.65  # m from where they could be expected
LONELY_RADIUS = 1.0  # m more, shared among walkers: with few about, strangers are unlikely
PACE_CHANGE = 2.2  # m/s


@kernel
def _detour(way: complex, before: complex, after: complex, seconds: float) -> float:
    """How far `way` is from anywhere that a change from one pace to the other could lead."""
    least, spread = after * seconds, (before - after) * seconds
    share = ((way - least) * spread.conjugate()).real / max(abs(spread) * abs(spread), 1e-9)
    return abs(way - least - min(max(share, 0.2), 1.0) * spread)


@kernel
def reidentify(newcomer: Track, tracks: NDArray[Track], t: float, worst_misfit: float) -> None:
    """Give `newcomer` the identity of the hidden person that they best continue, if any."""
    best, people = -1, 0
    for track in tracks:
        people += track["walked"]
    for i, lost in enumerate(tracks):
        away, absence = t - lost["seen_at"], newcomer["born"] - lost["seen_at"]
        hidden = lost["id"] != 0 and not lost["over"] and not lost["seen_by"]
        if hidden and ABSENCE[0] < absence < ABSENCE[1]:
            known = min(lost["looks"] / LONG_MEMORY, 1.0)  # or false tracks would join up
            radius = RADIUS + LONELY_RADIUS * known / max(people, 1)
            pace = complex(newcomer["pace"])
            off = _detour(newcomer["position"] - lost["position"], lost["pace"], pace, away)
            misfit = math.hypot(off / (radius + 0.1 * away), abs(pace - lost["pace"]) / PACE_CHANGE)
            if misfit < worst_misfit:
                best, worst_misfit = i, misfit
    if best >= 0:
        lost = tracks[best]
        newcomer["id"], newcomer["walked"] = lost["id"], lost["walked"]
        newcomer["mileage"] = max(newcomer["mileage"], lost["mileage"])
        newcomer["looks"], newcomer["shape"] = min(lost["looks"], MEMORY), lost["shape"]
        newcomer["fixture"], newcomer["was_fixture"] = lost["fixture"], lost["was_fixture"]
        newcomer["was_background"] = lost["was_background"]
        lost["walked"], lost["over"] = False, True
