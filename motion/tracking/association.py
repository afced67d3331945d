"""Which candidate belongs to which track: the likeliest match first, and no piece twice.

Costs are negative log-likelihoods.
"""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Ints, Rows

REACH = 2.0  # m from a prediction, beyond which nothing is considered
GATE = 12.0  # squared standard deviations
WORST_COST = 2.0
MOST_MATCHES = 64  # for each track, on average
STRAY_SIGMA = 0.12  # m; people stray further than the filter's Gaussian allows
SIDE_SIGMA = 0.11  # m; any more error than this in a fix is a leg's swing, along the walk
SWING = 2.0  # and goes all one way, instead of two
FULL_WALK = 0.7  # m/s; slower people swing their legs less
STANCE = 0.25  # m between a person's legs, across the walk
STANCE_SIGMA = 0.08  # m
WORST_SPLAY_COST = 3.0
AIMLESS = 0.8  # m²/s² of variance in velocity, at which a walk has no direction to go by
PAIR_BONUS = 2.0  # for explaining a second piece
NOVELTY_BONUS = 1.5  # for each unit of novelty
ELBOW_ROOM = 0.35  # m about a person, in which any piece is theirs
ELBOW_PIECES = 3  # how far to look for those, either way in the scan

MATCH = np.dtype([("cost", "<f8"), ("track", "<i8"), ("candidate", "<i8")])
CLAIM = np.dtype([("handicap", "<f8"), ("least_evidence", "<f8")])  # a track's terms of entry


def associate(estimates: Rows, claims: Rows, pieces: Rows, candidates: Rows) -> Ints:
    """The candidate for each predicted ESTIMATE, or -1. Pieces are marked with their owners."""
    matches = np.empty(MOST_MATCHES * len(estimates), MATCH)
    x = candidates["centre"].real
    by_x = x.argsort(kind="stable")
    matches = matches[: _gate(estimates, claims, candidates, by_x, x[by_x], matches)]
    chosen = np.empty(len(estimates), np.int64)
    _choose(matches, matches["cost"].argsort(kind="stable"), pieces, candidates, chosen)
    return chosen


@kernel
def _cost(estimate: Rows, candidate: Rows) -> float:
    mean, P = estimate["predicted_mean"], estimate["predicted_covariance"]
    dx, dy = candidate["centre"].real - mean[0], candidate["centre"].imag - mean[1]
    speed = max(math.sqrt(mean[2] * mean[2] + mean[3] * mean[3]), FULL_WALK)
    ux, uy = mean[2] / speed, mean[3] / speed

    variance, bulk = float(candidate["variance"]), float(candidate["bulk"])
    side = min(variance, SIDE_SIGMA * SIDE_SIGMA)
    swing, noise = SWING * (variance - side), side + STRAY_SIGMA * STRAY_SIGMA
    a, d = P[0, 0] + noise + swing * ux * ux, P[1, 1] + noise + swing * uy * uy
    b = P[0, 1] + swing * ux * uy
    det = a * d - b * b
    distance = (d * dx * dx - 2 * b * dx * dy + a * dy * dy) / det
    if distance > GATE:
        return math.inf
    cost = float(distance + math.log(det)) / 2
    cost -= NOVELTY_BONUS * float(candidate["novelty"]) + math.log(min(bulk, 1.0))
    if candidate["pieces"][0] == candidate["pieces"][1]:
        return cost

    # Legs part along the walk. Two that are far apart across it belong to two people.
    sx, sy = candidate["stride"].real, candidate["stride"].imag
    along = sx * ux + sy * uy
    splay: float = (
        max(math.sqrt(max(sx * sx + sy * sy - along * along, 0.0)) - STANCE, 0.0) / STANCE_SIGMA
    )
    aimed: float = min(max(2 - 2 * (P[2, 2] + P[3, 3]) / AIMLESS, 0.0), 1.0)
    return cost - PAIR_BONUS + aimed * min(splay * splay / 2, WORST_SPLAY_COST)


@kernel
def _first_beyond(values: Floats, least: float) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < least else (low, middle)
    return low


@kernel
def _gate(
    estimates: Rows, claims: Rows, candidates: Rows, by_x: Ints, sorted_x: Floats, matches: Rows
) -> int:
    """List the plausible matches, looking only at candidates near each track."""
    count = 0
    for track in range(len(estimates)):
        mean, claim = estimates[track]["predicted_mean"], claims[track]
        for k in range(_first_beyond(sorted_x, mean[0] - REACH), len(by_x)):
            if sorted_x[k] > mean[0] + REACH or count == len(matches):
                break
            candidate, match = candidates[by_x[k]], matches[count]
            near = abs(candidate["centre"].imag - mean[1]) < REACH
            if near and candidate["novelty"] * candidate["bulk"] > claim["least_evidence"]:
                match["cost"] = _cost(estimates[track], candidate) + claim["handicap"]
                match["track"], match["candidate"] = track, by_x[k]
                count += match["cost"] < WORST_COST
    return count


@kernel
def _take(track: int, candidate: Rows, pieces: Rows) -> None:
    """Give a track its candidate, with the arms, bags and stray returns around it."""
    first, second = candidate["pieces"][0], candidate["pieces"][1]
    pieces[first]["owner"] = pieces[second]["owner"] = track
    for i in range(max(first - ELBOW_PIECES, 0), min(second + ELBOW_PIECES + 1, len(pieces))):
        if pieces[i]["owner"] < 0 and abs(pieces[i]["centre"] - candidate["centre"]) < ELBOW_ROOM:
            pieces[i]["owner"] = track


@kernel
def _choose(matches: Rows, order: Ints, pieces: Rows, candidates: Rows, chosen: Ints) -> None:
    for track in range(len(chosen)):
        chosen[track] = -1
    for k in order:
        track, candidate = matches[k]["track"], matches[k]["candidate"]
        parts = candidates[candidate]["pieces"]
        if chosen[track] < 0 and max(pieces[parts[0]]["owner"], pieces[parts[1]]["owner"]) < 0:
            chosen[track] = candidate
            _take(track, candidates[candidate], pieces)
    # A leg that is left over more likely completes a one-legged track than starts a person.
    for k in order:
        track, candidate = matches[k]["track"], matches[k]["candidate"]
        if chosen[track] < 0:
            continue
        had, parts = candidates[chosen[track]]["pieces"], candidates[candidate]["pieces"]
        if had[0] == had[1] and (parts[0] == had[0]) != (parts[1] == had[0]):
            other = pieces[parts[0] + parts[1] - had[0]]
            if (other["owner"] < 0 or other["owner"] == track) and other["novelty"] > 0:
                chosen[track], other["owner"] = candidate, track
