"""Tracks in simulated scans of real walks (see scenes.py), written as CARMEN logs.

A person counts in a scan if they are walking and two beams hit them. A track on anyone else is
neither right nor wrong, and someone unseen for 3 s may come back under a new id. The office's
scans may hold real passers-by, which count as false alarms.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.scorers.clear_mot import Matches
from benchmarks.scorers.scenes import carmen_line, render

SCENES = ("room", "room_rs232", "mall", "patrol", "office")
WALKING = 0.3  # m/s
FORGIVEN_GAP = 3.0  # s


def add_options(parser) -> None:
    parser.add_argument("names", nargs="*", default=SCENES, help=", ".join(SCENES))
    parser.add_argument("--minutes", type=float, default=5)


def score(name, product, folder, args) -> Iterator[dict]:
    scans, log = list(render(name, args.data, 60 * args.minutes, args.seed)), folder / f"{name}.log"
    log.write_text("".join(map(carmen_line, scans)))
    tracked, matches, last_seen, visit = product.track(log, trajectory=False), Matches(), {}, {}
    for scan in scans:
        people, x, y, speed, returns = scan.people.T
        for person in people[returns >= 2]:
            if scan.t - last_seen.get(person, -np.inf) > FORGIVEN_GAP:
                visit[person] = max(visit.values(), default=0) + 1
            last_seen[person] = scan.t
        (ids, places), counts = tracked.at(scan.t), (speed > WALKING) & (returns >= 2)
        gaps = abs((x + 1j * y)[:, None] - places)
        matches.add_counted([visit[person] for person in people[counts]], ids, gaps, counts)
    figures = matches.figures("mota", "idf1", "motp", "recall", "precision")
    speed = (scans[-1].t - scans[0].t) / tracked.seconds
    yield {"name": name, **figures, "switches": matches.counts()[2], "speed": speed}
