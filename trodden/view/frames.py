"""One moment of a journal, as the page draws it. page/types.js describes the fields."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from trodden.client.connection import Body
from trodden.view.journal import Journal, JournalFrame
from trodden.view.sightings import PERSON, Sighted, Sighting

Ways: TypeAlias = dict[int, list[list[float]]]  # rows of x, y, by id

TRAIL = 5.0  # s
NEAR_HORIZON = 0.4  # s
ROBOT_PATH = 120.0  # s
NOT_TRACKED = "Scans are not being tracked"


def empty_frame(outage: str | None, at: float = 0.0) -> Body:
    """`outage` says why who is there is unknown."""
    scene: Body = {"t": None, "robot": None, "path": [], "scans": [], "people": []}
    return {"at": at, "outage": outage, "problems": [], **scene}


def frame_at(journal: Journal, at: float, horizon: float = 0.0) -> Body:
    """The scene at the time of a scan, with where each person goes in the next `horizon` s."""
    sightings = journal.sightings(at)
    latest, people = sightings[-1], people_in(sightings)
    trails = _ways(journal.keyframes(at - TRAIL, at))
    futures = _ways(journal.keyframes(at, at + horizon))
    ends = _ways(journal.keyframes(at + horizon - NEAR_HORIZON, at + horizon))
    return {
        "at": at,
        "outage": NOT_TRACKED if people is None else None,
        "problems": list(dict.fromkeys(p for each in sightings for p in each.problems)),
        "t": latest.t,
        "robot": latest.robot,
        "path": journal.robot_path(at - ROBOT_PATH, at),
        "scans": [_describe_scan(each) for each in sightings],
        "people": [] if people is None else _describe_people(people, trails, futures, ends),
    }


def people_in(sightings: list[Sighting]) -> NDArray[Sighted] | None:
    """Those in the last scan that was tracked. Every scanner feeds the same tracks."""
    packed = [each.people for each in sightings if each.people is not None]
    return np.frombuffer(packed[-1], PERSON) if packed else None


def _describe_scan(sighting: Sighting) -> Body:
    return {
        "pose": sighting.scanner_pose,
        "angle_min": sighting.angle_min,
        "angle_step": sighting.angle_step,
        "ranges": np.frombuffer(sighting.ranges, "<f2").astype("<f4").tobytes(),
        "tracked": sighting.people is not None,
    }


def _describe_people(
    people: NDArray[Sighted], trails: Ways, futures: Ways, ends: Ways
) -> list[Body]:
    people = people[people["id"].argsort()]
    columns = [people[name].tolist() for name in ("id", "seen")]
    columns += [people[name].round(3).tolist() for name in ("confidence", "mean")]
    return [
        {"id": person, "seen": seen, "confidence": confidence, "x": x, "y": y, "vx": vx, "vy": vy}
        | {
            "trail": trails.get(person, []),
            "future": futures.get(person, []),
            "lasts": person in ends,
        }
        for person, seen, confidence, (x, y, vx, vy) in zip(*columns, strict=True)
    ]


def _ways(keyframes: list[JournalFrame]) -> Ways:
    """Each person's x and y in these keyframes."""
    ways: Ways = {}
    for _, people in keyframes:
        places = people["mean"][:, :2].round(2).tolist()
        for person, place in zip(people["id"].tolist(), places, strict=True):
            ways.setdefault(person, []).append(place)
    return ways
