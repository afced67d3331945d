"""The life of a track: how it starts, gathers evidence, earns an id, and ends.

Each kernel works on parallel arrays, with one row for each track.
"""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Ints, Rows
from trodden.motion.tracking.recognition import recognise
from trodden.motion.tracking.sweep import Flags

# Starting
PERSONAL_SPACE = 0.45  # m about a person, in which no other track starts
START_NOVELTY = -0.1
WIDEST_NEWCOMER = 1.5  # m of surface
FIRST_SPEED_SIGMA = 1.0  # m/s
# The score. One scan that plainly shows something new adds about 1.
EVIDENCE_PERIOD = 0.1  # s; scans closer together than this tell much the same story
SCEPTICISM = 0.1  # so that faint novelty never adds up
DEPARTURE = 0.4  # novelty added once the place where a track began is empty
MISS_COST = 0.5
LEAST_SCORE, CONFIRM_SCORE, SURE_SCORE, TOP_SCORE = -2.0, 1.3, 3.5, 6.0
# Competing for returns
TENTATIVE_HANDICAP = 3.0
HIDDEN_HANDICAP = 2.0  # reached after LOST_AFTER
LOST_AFTER = 1.0  # s unseen, after which it takes no returns and can only be recognised
RETURN_EVIDENCE = 0.3  # that a hidden track needs, lest it feed on scraps
ERROR_PERSISTENCE = 1.2  # s that a fix's error lasts, for each metre of it
SHORTEST_PERIOD = 0.01  # s
# Promotion
CONFIRM_DISTANCE = 0.3  # m
WALKED_DISTANCE = 1.5  # m; further than a door swings or a chair is shifted
WHEELED_DISTANCE = 4.0  # m; the same for something that used to be a fixture
WHEELED_MILEAGE = 8.0  # m to and fro, which will do instead
RIDING_RANGE = 3.5  # m from the scanner, within which it must also move relative to the robot
LOAD_RANGE = 1.8  # m from the scanner, within which a track may hop between parts of a load
RIDDEN = 0.6  # m that the robot goes before a track so near is suspected of that
LONGEST_HOP = 0.7  # m
PANEL_SHARE = 0.25  # of its life; people abreast make a flat front only for moments
REST_RADIUS = 0.5  # m
FIRST_STEP = 0.4  # s, before which the pace is just the velocity
PACE_TIME = 0.9  # s over which the pace is smoothed
CLOSE_FIT = 0.6  # of the usual misfit, within which even a doubtful newcomer is recognised
# Ending
TENTATIVE_PATIENCE = 0.7  # s unseen
PATIENCE = 3.5  # s unseen
LONGEST_MISSING = 0.5  # s unseen where they would have been in plain view

TRACK = np.dtype(
    [
        ("serial", "<i8"),  # every track has one
        ("id", "<i8"),  # 0 until confirmed
        ("born", "<f8"),
        ("seen_at", "<f8"),
        ("missing", "<f8"),  # s
        ("on_panel", "<f8"),  # s spent on something long and flat
        ("on_legs", "<f8"),  # s spent on a pair of pieces
        ("score", "<f8"),
        ("place", "<c16"),  # when last seen
        ("pace", "<c16"),  # the smoothed velocity then
        ("origin", "<c16"),
        ("origin_on_robot", "<c16"),
        ("resting_place", "<c16"),
        ("milestone", "<c16"),  # its place when drift was last judged; NaN if it is newer
        ("mileage", "<f8"),  # m, in legs of REST_RADIUS
        ("resting_since", "<f8"),
        ("confirmed", "?"),
        ("walked", "?"),
        ("vetted", "?"),
        ("furniture", "?"),  # whether vetting found that it began as a fixture
        ("over", "?"),
    ],
    align=True,
)


@kernel
def prepare(tracks: Rows, filters: Rows, fixes: Rows, claims: Rows, t: float, dt: float) -> int:
    """Drop the tracks that are over, and ready the rest for a scan. Returns how many they are."""
    count = 0
    for i in range(len(tracks)):
        if tracks[i]["over"]:
            continue
        if i > count:
            tracks[count], filters[count] = tracks[i], filters[i]
        track, fix, claim = tracks[count], fixes[count], claims[count]
        fix["filter"], fix["dt"], fix["first"], fix["variance"] = count, dt, False, math.inf
        lost = (t - dt - track["seen_at"]) / LOST_AFTER
        claim["handicap"] = HIDDEN_HANDICAP * lost + TENTATIVE_HANDICAP * (not track["confirmed"])
        hidden = lost * LOST_AFTER > SHORTEST_PERIOD
        claim["least_evidence"] = math.inf if lost > 1 else RETURN_EVIDENCE if hidden else -math.inf
        count += 1
    return count


@kernel
def move(tracks: Rows, filters: Rows, shift: complex, spin: complex) -> None:
    """Carry the tracks along with a small slip of the map, so that it is not taken for walking."""
    for i in range(len(tracks)):
        track, x = tracks[i], filters[i]["x"]
        track["place"] = shift + spin * track["place"]
        track["origin"] = shift + spin * track["origin"]
        for mode in range(len(x)):
            place = shift + spin * complex(x[mode, 0], x[mode, 1])
            x[mode, 0], x[mode, 1] = place.real, place.imag


@kernel
def weigh(
    tracks: Rows, fixes: Rows, chosen: Ints, candidates: Rows, vacant: Flags, t: float
) -> None:
    """Turn each track's candidate into a fix, and count it, or its absence, as evidence."""
    for i in range(len(chosen)):
        track, fix = tracks[i], fixes[i]
        weight = min(fix["dt"] / EVIDENCE_PERIOD, 1.0)
        if chosen[i] < 0:
            track["score"] -= 0.0 if track["confirmed"] else MISS_COST * weight
            track["missing"] += fix["dt"] * (vacant[i] and t - track["seen_at"] < LOST_AFTER)
            continue
        candidate = candidates[chosen[i]]
        # Someone who walks straight away stays in their own shadow, but leaves an empty place.
        novelty = candidate["novelty"] + DEPARTURE * vacant[i]
        evidence = novelty * candidate["bulk"] - SCEPTICISM * (not track["confirmed"])
        track["score"] = min(track["score"] + weight * evidence, TOP_SCORE)
        # A fast scanner sees the same swinging leg many times, and must not average it away.
        persistence = ERROR_PERSISTENCE * math.sqrt(candidate["variance"])
        repeats = persistence / max(t - track["seen_at"], SHORTEST_PERIOD)
        fix["variance"] = candidate["variance"] * max(repeats, 1.0)
        fix["z"][0], fix["z"][1] = candidate["centre"].real, candidate["centre"].imag
        track["seen_at"], track["missing"] = t, 0.0
        track["on_panel"] += fix["dt"] * candidate["panel"]
        track["on_legs"] += fix["dt"] * (candidate["pieces"][0] != candidate["pieces"][1])


@kernel
def _is_taken(place: complex, fixes: Rows, count: int) -> bool:
    for i in range(count):
        dx, dy = fixes[i]["z"][0] - place.real, fixes[i]["z"][1] - place.imag
        if fixes[i]["variance"] < math.inf and dx * dx + dy * dy < PERSONAL_SPACE * PERSONAL_SPACE:
            return True
    return False


@kernel
def start(
    tracks: Rows, fixes: Rows, count: int, serial: int, pieces: Rows, candidates: Rows, t: float
) -> int:
    """Start a track on each candidate that nobody took, pairs first. Returns the new count."""
    for pairs in (True, False):
        for candidate in candidates:
            first, second = candidate["pieces"][0], candidate["pieces"][1]
            a, b, centre = pieces[first], pieces[second], candidate["centre"]
            if (
                (first != second) != pairs
                or max(a["owner"], b["owner"]) >= 0
                or min(a["novelty"], b["novelty"]) < START_NOVELTY
                or max(a["span"], b["span"]) > WIDEST_NEWCOMER
                or count == len(tracks)
                or _is_taken(centre, fixes, count)
            ):
                continue
            track, fix = tracks[count], fixes[count]
            track["serial"], track["id"] = serial, 0
            track["missing"] = track["on_panel"] = track["on_legs"] = track["mileage"] = 0.0
            track["score"] = candidate["novelty"] * candidate["bulk"]
            track["born"] = track["seen_at"] = track["resting_since"] = t
            track["origin"], track["resting_place"], track["pace"] = centre, centre, 0j
            track["confirmed"] = track["walked"] = track["over"] = False
            track["vetted"] = track["furniture"] = False
            track["milestone"] = math.nan
            fix["filter"], fix["first"], fix["variance"] = count, True, candidate["variance"]
            fix["z"][0], fix["z"][1] = centre.real, centre.imag
            fix["velocity_variance"] = FIRST_SPEED_SIGMA * FIRST_SPEED_SIGMA
            a["owner"] = b["owner"] = count
            count, serial = count + 1, serial + 1
    return count


@kernel
def _follow(track: Rows, place: complex, velocity: complex, t: float, dt: float) -> None:
    memory = min(t - track["born"] - FIRST_STEP, PACE_TIME)
    track["pace"] += dt / max(memory, dt, SHORTEST_PERIOD) * (velocity - track["pace"])
    track["place"] = place
    if abs(place - track["resting_place"]) > REST_RADIUS:
        track["resting_place"], track["resting_since"] = place, t
        track["mileage"] += REST_RADIUS


@kernel
def _is_loose(track: Rows, scanner: complex, facing: complex) -> bool:
    """Whether a track has moved relative to the robot by more than a load could seem to."""
    now, then = (track["place"] - scanner) * facing.conjugate(), track["origin_on_robot"]
    carried = abs(scanner + then * facing - track["origin"])
    hop = LONGEST_HOP * (carried > RIDDEN and max(abs(now), abs(then)) < LOAD_RANGE)
    return bool(abs(now) > RIDING_RANGE or abs(now - then) > CONFIRM_DISTANCE + hop)


@kernel
def _promote(track: Rows, tracks: Rows, loose: bool, t: float) -> None:
    if track["on_panel"] > PANEL_SHARE * (t - track["born"]):
        return
    travel = abs(track["place"] - track["origin"])
    if track["confirmed"]:
        roams = travel > WHEELED_DISTANCE or track["mileage"] > WHEELED_MILEAGE
        far_enough = travel > WALKED_DISTANCE and (roams or not track["furniture"])
        track["walked"] |= loose and far_enough
        return
    moved = loose and travel > CONFIRM_DISTANCE
    tolerance = 1.0 if moved or track["score"] > SURE_SCORE else CLOSE_FIT
    track["confirmed"] = recognise(track, tracks, t, tolerance) or moved


@kernel
def review(
    tracks: Rows, estimates: Rows, fixes: Rows, t: float, scanner: complex, facing: complex
) -> bool:
    """Promote and end tracks, and complete their estimates. Returns whether any needs an id."""
    nameless = False
    for i in range(len(tracks)):
        track, estimate, fix, mean = tracks[i], estimates[i], fixes[i], estimates[i]["mean"]
        place, seen = complex(mean[0], mean[1]), fix["variance"] < math.inf
        if fix["first"]:
            track["origin_on_robot"] = (place - scanner) * facing.conjugate()
        if seen:
            _follow(track, place, complex(mean[2], mean[3]), t, fix["dt"])
        if seen and track["score"] > CONFIRM_SCORE:
            _promote(track, tracks, _is_loose(track, scanner, facing), t)
        track["over"] |= (
            t - track["seen_at"] > (PATIENCE if track["confirmed"] else TENTATIVE_PATIENCE)
            or track["missing"] > LONGEST_MISSING
            or track["score"] < LEAST_SCORE
        )
        nameless |= track["confirmed"] and track["id"] == 0
        estimate["t"], estimate["id"] = t, track["id"]
        estimate["seen"] = estimate["linked"] = seen
        estimate["confidence"] = 1 / (1 + math.exp(-track["score"]))
        estimate["position"][0], estimate["position"][1] = place.real, place.imag
    return nameless
