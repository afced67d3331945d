"""Whether people keep their ids behind a screen, with a model of their routes and with none.

The model learns from the first 70% of the people in a track file. The next are drawn into the scans
of a still scanner, whose screen hides a stretch of floor: `python -m benchmarks.occlusion TRACKS`.
"""

import argparse
import math
from pathlib import Path

import motmetrics
import numpy as np

import trodden
from trodden.actors.guide import Guide
from trodden.actors.tracker import Tracker
from trodden.drivers.simulation.scene import Beams, Scene, Walker, Wall
from trodden.drivers.track_files.track_file import TrackFile
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Tracks

LEARNT_SHARE = 0.7
RATE = 10  # scans a second
REACH, GATE = 14.0, 0.75  # m
ASIDE = 5.0  # m from the middle of the walking to the scanner
SHADOWS = (30, 50, 70)  # degrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path)
    parser.add_argument("--minutes", type=float, default=5)
    args = parser.parse_args()
    rows = TrackFile(args.tracks).positions()
    ids, first = np.unique(rows["id"], return_index=True)
    start = np.sort(rows["t"][first])[int(LEARNT_SHARE * len(ids))]
    end, model = start + 60 * args.minutes, trodden.Model()
    model.learn(rows[rows["t"] < start][["t", "id", "x", "y"]])
    later = rows[(rows["t"] >= start) & (rows["t"] < end)]
    walks = (later[later["id"] == person] for person in np.unique(later["id"]))
    walkers = [Walker(walk[["t", "x", "y"]].tolist()) for walk in walks if len(walk) > 1]
    x, y, heading = robot = _beside(later["x"] + 1j * later["y"])
    print("shadow  IDF1: no model  model  switches: no model  model")
    for degrees in SHADOWS:
        edges = heading + np.radians([-degrees, degrees]) / 2
        screen = Wall(*((x + math.cos(edge), y + math.sin(edge)) for edge in edges))
        scene = Scene([screen], [], walkers, robot, Beams(max_range=REACH))
        messages = list(scene.messages(start, end, RATE))
        alone, helped = (_score(scene, messages, x) for x in (None, Guide(model._model)))
        print(f"{degrees:5}° {alone[0]:15.3f} {helped[0]:6.3f} {alone[1]:19} {helped[1]:6}")


def _beside(places):
    """A pose that faces the busiest spot, across the main flow there."""
    middle = max(places[:: len(places) // 500 + 1], key=lambda at: (abs(places - at) < 4).sum())
    near = places[abs(places - middle) < 8]
    across = 1j * np.exp(0.5j * np.angle(np.sum((near - near.mean()) ** 2)))
    at = middle - ASIDE * across
    return float(at.real), float(at.imag), float(np.angle(across))


def _score(scene, messages, guide):
    """IDF1, and the switches of id. A person counts while a beam ends on them."""
    tracker, tally = Tracker(TrackerConfig()), motmetrics.MOTAccumulator(auto_id=True)
    rays = np.exp(1j * (scene.robot[2] + scene.beams.angles))
    for message in messages:
        for tracks in (said for said in tracker.handle(message) if isinstance(said, Tracks)):
            for surroundings in guide.hear(tracks) if guide else ():
                tracker.handle(surroundings)
            returns = complex(*scene.robot[:2]) + rays * np.minimum(message.distances, 1e3)
            people = {i: complex(*at) for i, at in scene.people(tracks.t).items()}
            people = {i: at for i, at in people.items() if abs(returns - at).min() < 0.3}
            rows = tracks.rows[tracks.rows["seen"]]
            gaps = abs(np.array([*people.values()])[:, None] - rows["position"] @ [1, 1j])
            tally.update(list(people), rows["id"], np.where(gaps < GATE, gaps, np.nan))
    figures = motmetrics.metrics.create().compute(tally, metrics=["idf1", "num_switches"])
    return figures["idf1"].item(), figures["num_switches"].item()


if __name__ == "__main__":
    main()
