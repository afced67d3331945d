"""Joins what other sensors say of a track to what the scanners' networks make of it."""

import math

from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.tracking.track import Track

MOST_SCANNERS = 16  # that tracks tell apart; as many bits above theirs are for other sensors
SCANNERS = (1 << MOST_SCANNERS) - 1
RECENT = 0.6  # s for which a scanner's verdict counts, once it has lost sight of a track
MEMORY = 20.0  # s in which another sensor's word fades, while a scanner follows the track
WORST = -1.0  # log-odds; no sensor's doubt counts for more against another's belief
COASTING = 2.0  # log-odds lost in each second that no sensor sees it


@kernel
def join_testimony(tracks: NDArray[Track], t: float) -> None:
    """After a scan, when `log_odds` holds the scanners' verdict alone."""
    for track in tracks:
        track["scanned"] = track["log_odds"]
        if track["seen_by"] & SCANNERS:
            track["scanned_until"] = t + RECENT
        weigh_testimony(track, t)


@kernel
def weigh_testimony(track: Track, t: float) -> None:
    """The sensors err independently, so their log-odds add up."""
    if not track["testimonies"]:
        return
    scanned, told, until = track["scanned"], track["testimony"], track["scanned_until"]
    if until == 0 or track["testified_at"] > until:
        track["log_odds"] = told - COASTING * (t - track["seen_at"])
        return
    if told > 0:
        told *= 1 - 1 / track["testimonies"]  # a single one may be false, and fall on anything
        told *= math.exp((track["testified_at"] - t) / MEMORY)
        scanned = max(scanned, WORST - COASTING * (t - track["testified_at"]))
    track["log_odds"] = scanned + max(told, WORST)
