"""How often a reported row is on a person, by its `confidence`, on the drives of `score driving`.

`python -m benchmarks.confidence DATA/drives`. Real passers-by count as nobody.
"""

import argparse
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.scorers.driving import COUNTED, DRIVES, GATE, write_scene
from trodden.api.replay import Replay
from trodden.drivers.recordings import open_recording
from trodden.motion.points import as_points
from trodden.motion.se2 import SE2
from trodden.runtime.protocol.messages import Tracks

EDGES = (0.4, 0.55, 0.65, 0.75, 0.85, 0.95, 0.99, 1.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=DRIVES)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rows = [row for name in args.names for row in judged(args.folder / f"{name}.npz", args.seed)]
    confidences, is_person = np.transpose(rows)
    print("confidence      rows  on a person")
    for least, most in pairwise(EDGES):
        among = is_person[(confidences > least) & (confidences <= most)]
        print(f"{least:.2f} to {most:.2f} {len(among):7} {among.mean():12.2f}")


def judged(path: Path, seed: int):
    """Each row's confidence, and whether someone was there."""
    with tempfile.TemporaryDirectory() as scratch:
        bag = Path(scratch, "drive.bag")
        drive, _, truth = write_scene(bag, path, 360, seed)
        said = [m for m in Replay(open_recording(bag)).messages() if isinstance(m, Tracks)]
    for tracks in said:
        scanner, rows = SE2.of(*tracks.scanner_pose).inverse(), tracks.rows[tracks.rows["seen"]]
        there = truth[round((tracks.t - said[0].t) / drive.t[1])]
        for place, confidence in zip(as_points(rows["position"]), rows["confidence"], strict=True):
            if abs(at := scanner.apply(place)) < COUNTED:
                yield confidence, any(abs(at - person) < GATE for _, person, _ in there)


if __name__ == "__main__":
    main()
