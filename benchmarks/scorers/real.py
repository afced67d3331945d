"""Tracks in real scans that people labelled.

Each folder of DATA/labelled is written as a ROS bag, with odometry only if the source has it. As in
Leigh et al. (ICRA 2015), a match is within 0.75 m, and only the labelled part of the view counts.
People who stand count too.
"""

import json
from collections.abc import Iterator

import numpy as np

from benchmarks.scorers.bags import START, rows_at, rows_of, write_bag
from benchmarks.scorers.clear_mot import GATE, Matches

SETS = (
    *("corridors_start", "corridors_end", "following", "empty_left", "empty_rear"),
    *("legs_1", "legs_2", "legs_3", "legs_7"),
)


def add_options(parser) -> None:
    parser.add_argument("names", nargs="*", default=SETS, help="folders of DATA/labelled")


def score(name, product, folder, args) -> Iterator[dict]:
    source, bag = args.data / "labelled" / name, folder / f"{name}.bag"
    scans, about = np.load(source / "scans.npz"), json.loads((source / "about.json").read_text())
    times, truth = scans["t"], rows_of(source / "truth.csv")
    write_bag(bag, START + times, scans, scans["pose"])
    tracked, matches = product.track(bag), Matches()

    def labelled(places: np.ndarray) -> np.ndarray:
        least, most = np.radians(about.get("sector_deg", [-180, 180]))
        bearings = np.angle(places)
        return (least <= bearings) & (bearings <= most) & (abs(places) < about.get("reach", np.inf))

    for t in times[np.flatnonzero(scans["labelled"])]:
        people, (ids, told) = rows_at(truth, t), tracked.from_scanner(START + t)
        true = people["x"] + 1j * people["y"]
        gaps = abs(true[labelled(true), None] - told)
        judged = labelled(told) | (gaps.min(0, initial=np.inf) < GATE)
        matches.add(people["id"][labelled(true)], ids, gaps, judged)
    labels, hits, switches, ghosts = matches.counts()
    yield {
        "name": name,
        "scans": int(scans["labelled"].sum()),
        "tracked": len(tracked.trajectory) / len(times),
        "labels": labels,
        "recall": hits / labels if labels else None,
        "switches": switches if about["identities"] else None,
        "ghosts": ghosts if about["everybody"] else None,
    }
