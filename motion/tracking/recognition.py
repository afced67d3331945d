"""Recognises a hidden person in a new track, by where and how fast it walks.

Waiting for the newcomer to show a pace is safer than letting a hidden track seize the first return
in its ever wider gate.
"""

import math

from trodden.motion.jit import kernel
from trodden.motion.records import Rows

LONGEST_ABSENCE = 2.6  # s
LONGEST_OVERLAP = 0.5  # s
RADIUS = 0.65  # m from where they could be expected
LONELY_RADIUS = 1.0  # m more, shared among everyone: with few about, strangers are unlikely
SPREAD = 0.1  # m/s by which the radius grows
EARLIEST_CHANGE = 0.2  # of the time away, for which they are taken to have kept their pace
PACE_CHANGE = 2.2  # m/s


@kernel
def _detour(way: complex, before: complex, after: complex, seconds: float) -> float:
    """How far `way` is from anywhere that a change from one pace to the other could lead."""
    least, spread = after * seconds, (before - after) * seconds
    share = ((way - least) * spread.conjugate()).real / max(abs(spread) * abs(spread), 1e-9)
    return abs(way - least - min(max(share, EARLIEST_CHANGE), 1.0) * spread)


@kernel
def recognise(newcomer: Rows, tracks: Rows, t: float, worst_misfit: float) -> bool:
    """Give `newcomer` the identity of the hidden person that they best continue, if any."""
    best, people = -1, 0
    for track in tracks:
        people += track["confirmed"]
    radius = RADIUS + LONELY_RADIUS / max(people, 1)
    for i, lost in enumerate(tracks):
        away, absence = t - lost["seen_at"], newcomer["born"] - lost["seen_at"]
        hidden = lost["confirmed"] and not lost["over"] and away > 0
        if hidden and -LONGEST_OVERLAP < absence < LONGEST_ABSENCE:
            pace = complex(newcomer["pace"])
            off = _detour(newcomer["place"] - lost["place"], lost["pace"], pace, away)
            change = abs(pace - lost["pace"]) / PACE_CHANGE
            misfit = math.hypot(off / (radius + SPREAD * away), change)
            if misfit < worst_misfit:
                best, worst_misfit = i, misfit
    if best >= 0:
        lost = tracks[best]
        newcomer["id"], newcomer["origin"] = lost["id"], lost["origin"]
        newcomer["vetted"], newcomer["furniture"] = lost["vetted"], lost["furniture"]
        newcomer["mileage"] = lost["mileage"]
        newcomer["walked"], lost["walked"], lost["over"] = lost["walked"], False, True
    return best >= 0
