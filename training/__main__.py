"""Fit the tracker's networks in rounds, each to scenes tracked with the last one's weights."""

import argparse
import io
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from training.examples import Examples, Sequences, examples_of, joined
from training.fitting import fit, stored
from training.networks import AssociationNetwork, DetectorNetwork, EvidenceNetwork
from training.snapshots import shapes_in
from training.sources import Sources
from trodden.motion.detection.network import Weights

WEIGHTS = Path(__file__).parents[1] / "motion/detection/weights.npz"


class Round(NamedTuple):
    """How many new scenes it tracks, and how many steps each network then takes."""

    scenes: int
    detector: int
    association: int
    evidence: int


# Each network rests before the next does, which is thus fitted to the very ones that ship.
ROUNDS = (
    Round(200, 1000, 0, 0),
    Round(200, 0, 1000, 300),
    Round(1300, 9000, 0, 0),
    Round(300, 0, 6000, 400),
    Round(2600, 0, 0, 4500),
)
SNAPSHOTS = 25_000  # sets of them


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with drives/, labelled/ and scans/")
    parser.add_argument("--without", nargs="*", default=[], help="the start of names to leave out")
    parser.add_argument("--share", type=float, default=1.0, help="of the work, for a quick trial")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    arguments.out.write_bytes(train(arguments.data, tuple(arguments.without), arguments.share))


def train(data: Path, without: tuple[str, ...], share: float) -> bytes:
    detector, association, evidence = DetectorNetwork(), AssociationNetwork(), EvidenceNetwork()
    networks = {"detector": detector, "association": association, "evidence": evidence}
    rng, weights = np.random.default_rng(0), Weights.read(io.BytesIO(stored(networks)))
    sources = Sources(data, without, weights)
    sets = range(round(SNAPSHOTS * share))
    snapshots = joined([shapes_in(rng, sources.snapshots(rng)) for _ in sets])
    segments: list[Examples] = []  # of every round, as these hardly depend on the weights
    rounds = [Round(*(round(count * share) for count in whole)) for whole in ROUNDS]
    for number, work in enumerate(rounds):
        scenes = (examples_of(rng, sources.scene(rng), weights) for _ in range(work.scenes))
        matches, tracks = [], []
        for lessons in filter(None, scenes):
            matches.append(lessons.association)
            tracks.append(lessons.evidence)
            if any(later.detector for later in rounds[number:]):
                segments.append(lessons.detector)
        if work.detector:
            _fit(detector, work.detector, joined(segments), snapshots)
        if work.association:
            _fit(association, work.association, joined(matches))
        if work.evidence:
            _fit(evidence, work.evidence, joined(tracks))
        weights = Weights.read(io.BytesIO(stored(networks)))
    return stored(networks)


def _fit(network: Any, steps: int, *examples: Examples | Sequences) -> None:
    loss, labels = fit(network, partial(network.loss, *examples), steps), examples[0].labels
    name = type(network).__name__
    print(
        f"{name}: {len(labels):,} examples, {labels.mean():.0%} true, loss {loss:.4f}", flush=True
    )


if __name__ == "__main__":
    main()
