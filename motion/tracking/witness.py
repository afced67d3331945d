"""A sensor that names people itself: a point cloud, or another program's detector.

Its sightings feed the same tracks as a scanner's segments, but pass through none of the networks.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.points import norm, squared
from trodden.motion.records import Estimate, Flags, Floats, Ints, Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.se2 import SE2
from trodden.motion.tracking import imm, life
from trodden.motion.tracking.association import GATE, LOST_AFTER
from trodden.motion.tracking.people import People
from trodden.motion.tracking.reidentification import Routes
from trodden.motion.tracking.testimony import MOST_SCANNERS, SCANNERS, weigh_testimony
from trodden.motion.tracking.track import Track, TrackTables, position_of, velocity_of
from trodden.motion.tracking.walks import PROVEN, SURE, WALK, note_looseness

LEAST_SIGMA, SWERVE = 0.06, 0.4  # m of any sighting's error; and m more for each second it is late
FIRST_SIGMAS = (0.3, 0.15)  # m along and across the line of sight, until the errors are learnt
BANDS = 5  # of range, each with its own errors: up to 2 m, 4 m, and so on
ERROR_MEMORY = (5, 200)  # sightings that the first guess counts as, and that are remembered

# A track's testimony is a running mean, since successive sightings tell much the same story.
MEMORY = 5  # messages
REPEATED = 0.5  # of that mean, the share that is old news, and so does not help to confirm a track
SUREST, INITIATE = 6.0, -2.5  # log-odds: at most, and to start a track
MISSED_BY_CLOUD, MISSED_BY_DETECTOR = -3.0, -1.0  # a detector does not say what hides people
TRAVELLER = 2.5  # log-odds more for what has travelled, as it may be any kind of person
BELIEVED = 2.0  # likewise for someone who has been confirmed, perhaps from a better angle
SLOWEST_WALK, MILEAGE_MEMORY = 0.25, 5.0  # m/s and s; a hop between two things is no walk
BEHIND = 0.4  # m past the end of a beam, within which a person is what ended it


class Sightings(NamedTuple):
    """One message's people, in the tracker's frame."""

    places: Points
    sigmas: Floats  # 0 where the sensor does not say
    log_odds: Floats
    sensor: complex
    lag: float  # s by which they are older than the tracks
    prior: float  # the log-odds of someone whom no track expects

    @classmethod
    def of(cls, rows: Floats, sensor: SE2, lag: float, prior: float = 0.0) -> "Sightings":
        """From rows of x, y, sigma and log-odds in the sensor's frame."""
        places = sensor.position + sensor.rotation * (rows[:, 0] + 1j * rows[:, 1])
        return cls(places, rows[:, 2].copy(), rows[:, 3].copy(), sensor.position, lag, prior)


class Witness:
    """`missed` is the log-odds of someone whom it should have sighted, and did not."""

    def __init__(self, number: int, missed: float) -> None:
        self._missed = missed
        self._bit = 1 << MOST_SCANNERS + number % MOST_SCANNERS
        # For each band of range: the variances along and across the line of sight, and a count.
        self._errors = np.tile([*np.square(FIRST_SIGMAS), ERROR_MEMORY[0]], (BANDS, 1))

    def testify(
        self,
        people: People,
        t: float,
        seen: Sightings,
        view: FieldOfView,
        robot: SE2,
        routes: Routes,
    ) -> None:
        """Move the tracks on to `t`, and correct them. Whoever is in `view` should be `seen`."""
        tables, count = people.tables, people.advance(t)
        chosen = np.full(count + len(seen.places), -1)
        _associate(tables.tracks[:count], tables.estimates, seen, self._errors, chosen)
        count = _initiate(tables, count, t, seen, chosen, people.newborn)
        in_view = view.depth(tables.tracks["position"][:count]) > -BEHIND
        _update(tables, t, seen, self._errors, chosen[:count], self._bit)
        misses = np.where(in_view, self._missed, math.nan)
        _weigh(tables.tracks, t, seen, chosen[:count], misses, (robot.position, robot.rotation))
        people.confirm(count, routes)


@kernel
def returns_on(people: Points, returns: Points) -> Flags:
    """Which returns of a virtual scan are on these people."""
    flags = np.zeros(len(returns), np.bool_)
    for place in people:
        for i, point in enumerate(returns):
            flags[i] |= squared(point - place) < life.PERSONAL_SPACE**2
    return flags


@kernel
def _band(seen: Sightings, k: int) -> int:
    return min(int(math.log2(max(norm(seen.places[k] - seen.sensor), 1.0))), BANDS - 1)


@kernel
def _line_of_sight(seen: Sightings, k: int) -> complex:
    way = seen.places[k] - seen.sensor
    return complex(way / norm(way)) if way else 1 + 0j


@kernel
def _error(seen: Sightings, k: int, errors: Floats) -> tuple[float, complex]:
    """Of a sighting, as a `Measurement` has it: a variance, and a smear."""
    along, across = errors[_band(seen, k), 0], errors[_band(seen, k), 1]
    if seen.sigmas[k]:
        along = across = seen.sigmas[k] ** 2
    smear = _line_of_sight(seen, k) * (1 if along > across else 1j) * math.sqrt(abs(along - across))
    return max(min(along, across), LEAST_SIGMA**2) + (SWERVE * seen.lag) ** 2, smear


@kernel
def _miss(seen: Sightings, k: int, estimate: Estimate) -> complex:
    """From where the track was at the time of a sighting, to that sighting."""
    mean = estimate["predicted_mean"]
    return complex(seen.places[k] - (position_of(mean) - velocity_of(mean) * seen.lag))


@kernel
def _associate(
    tracks: NDArray[Track],
    estimates: NDArray[Estimate],
    seen: Sightings,
    errors: Floats,
    chosen: Ints,
) -> None:
    """Give each track's sighting in `chosen`, which is all -1. The likeliest match goes first."""
    matches = []
    for k in range(len(seen.places)):
        variance, smear = _error(seen, k, errors)
        for i, track in enumerate(tracks):
            miss, P = _miss(seen, k, estimates[i]), estimates[i]["predicted_covariance"]
            a, d = P[0, 0] + variance + smear.real**2, P[1, 1] + variance + smear.imag**2
            b = P[0, 1] + smear.real * smear.imag
            distance = d * miss.real**2 - 2 * b * miss.real * miss.imag + a * miss.imag**2
            distance /= a * d - b * b
            # What has lost sight of its person must not seize on the nearest clutter.
            patience = LOST_AFTER if seen.log_odds[k] > INITIATE else LOST_AFTER / 4
            if distance < GATE and estimates[i]["t"] - track["seen_at"] < patience:
                prior = min(track["log_odds"], 2.0) / 2 + 2 * (track["id"] != 0)
                prior += 3 * (track["seen_by"] & SCANNERS != 0 and track["scanned"] > 0)
                prior += min(seen.log_odds[k], 2.0) / 2
                matches.append(((distance + math.log(a * d - b * b)) / 2 - prior, i, k))
    is_taken = np.zeros(len(seen.places), np.bool_)
    for _, i, k in sorted(matches):
        if chosen[i] < 0 and not is_taken[k]:
            chosen[i], is_taken[k] = k, True


@kernel
def _initiate(
    tables: TrackTables,
    count: int,
    t: float,
    seen: Sightings,
    chosen: Ints,
    newborn: NDArray[Track],
) -> int:
    """Start a track on each sighting that nobody took. Returns how many tracks there now are."""
    for k, place in enumerate(seen.places):
        is_new = seen.log_odds[k] > INITIATE and count < len(tables.tracks)
        for other in chosen[:count]:
            is_new &= other < 0 or squared(seen.places[other] - place) > life.PERSONAL_SPACE**2
        if is_new:
            life.start(tables, count, t, place, newborn)
            tables.tracks[count]["testimony"] = seen.prior
            chosen[count], count = k, count + 1
    return count


@kernel
def _update(
    tables: TrackTables, t: float, seen: Sightings, errors: Floats, chosen: Ints, bit: int
) -> None:
    """While a scanner sees someone, it alone says where they are."""
    measurements = tables.measurements[: len(chosen)]
    for i, k in enumerate(chosen):
        track, measurement = tables.tracks[i], measurements[i]
        if k < 0:
            track["seen_by"] &= ~bit if t - track["seen_at"] < LOST_AFTER else 0
            continue
        is_steady = track["seen_by"] != 0 and seen.log_odds[k] > INITIATE
        track["seen_by"] |= bit
        if track["id"] and not seen.sigmas[k]:
            _learn_error(seen, k, tables.estimates[i], errors[_band(seen, k)])
        if track["seen_by"] & SCANNERS and t < track["scanned_until"]:
            continue
        mean, place = tables.estimates[i]["predicted_mean"], seen.places[k]
        if not measurement["first"]:
            place += velocity_of(mean) * seen.lag
        measurement["variance"], smear = _error(seen, k, errors)
        measurement["z"][0], measurement["z"][1] = place.real, place.imag
        measurement["smear"][0], measurement["smear"][1] = smear.real, smear.imag
        track["gap"], track["seen_at"], track["hits"] = t - track["seen_at"], t, track["hits"] + 1
        track["mileage"] *= math.exp(-track["gap"] / MILEAGE_MEMORY)
        if is_steady and norm(track["pace"]) > SLOWEST_WALK:
            step = (place - track["position"]) * track["pace"].conjugate() / norm(track["pace"])
            track["mileage"] += min(step.real, norm(track["pace"]) * track["gap"] + 2 * LEAST_SIGMA)
    imm.step_in(tables.filters, measurements, tables.estimates, False, True, tables.scratch)
    for i in range(len(chosen)):
        measurements[i]["smear"][:] = 0
        if measurements[i]["variance"] < math.inf:
            life.follow(tables.tracks[i], tables.estimates[i], t, tables.tracks[i]["gap"])


@kernel
def _learn_error(seen: Sightings, k: int, estimate: Estimate, errors: Floats) -> None:
    """From how far a sighting is off, beyond the share that the track's own doubt explains."""
    way, P = _line_of_sight(seen, k), estimate["predicted_covariance"]
    miss, errors[2] = _miss(seen, k, estimate) / way, min(errors[2] + 1, ERROR_MEMORY[1])
    for axis, (off, u) in enumerate(((miss.real, way), (miss.imag, way * 1j))):
        doubt = P[0, 0] * u.real**2 + 2 * P[0, 1] * u.real * u.imag + P[1, 1] * u.imag**2
        share = errors[axis] / (errors[axis] + doubt)
        errors[axis] += ((share * off) ** 2 + share * doubt - errors[axis]) / errors[2]


@kernel
def _weigh(
    tracks: NDArray[Track],
    t: float,
    seen: Sightings,
    chosen: Ints,
    misses: Floats,
    robot: tuple[complex, complex],
) -> None:
    """Note each sighting, and each miss that is not NaN. `robot` is its position and rotation."""
    for i, k in enumerate(chosen):
        track, told = tracks[i], misses[i]
        if k >= 0:
            has_travelled = track["furthest"] > WALK / 2 and (
                track["id"] != 0 or track["mileage"] > WALK / 2
            )
            told = min(
                seen.log_odds[k] + TRAVELLER * has_travelled + BELIEVED * (track["id"] != 0), SUREST
            )
            track["testified_at"] = t
            if track["id"] and seen.log_odds[k] > SURE:  # so they were only hidden
                track["testimony"] = max(track["testimony"], 0.0)
            if not track["seen_by"] & SCANNERS:
                _judge_walk(track, (track["position"] - robot[0]) * robot[1].conjugate())
        if not math.isnan(told):
            track["testimonies"] += 1
            memory = min(track["testimonies"] + 1, MEMORY)
            track["testimony"] += (told - track["testimony"]) / memory
        weigh_testimony(track, t)
        if k >= 0 and track["id"] == 0 and track["scanned_until"] == 0:
            track["credit"] -= REPEATED * max(track["log_odds"], 0.0)  # confirming adds it all


@kernel
def _judge_walk(track: Track, on_robot: complex) -> None:
    """As `judge_walks`, for a sensor that shows neither legs nor empty floor."""
    track["on_robot"] = on_robot
    note_looseness(track)
    is_sure = track["id"] != 0 and track["credit"] > PROVEN
    has_gone = track["furthest"] > WALK and track["mileage"] > 0.7 * WALK
    track["walked"] |= is_sure and track["is_loose"] and has_gone
