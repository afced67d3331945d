"""Fit the tracker's networks in rounds, each to scenes tracked with the last one's weights."""

import argparse
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from training.examples import Examples, examples_of, joined
from training.fitting import fit, stored, untrained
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
    Round(150, 2500, 0, 0),
    Round(300, 4000, 4000, 4000),
    Round(800, 30000, 15000, 5000),
    Round(1100, 0, 0, 25000),
)
SNAPSHOTS = 12_000  # sets of them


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
    networks = untrained()
    rng, weights = np.random.default_rng(0), Weights.read(io.BytesIO(stored(networks)))
    sources = Sources(arguments.data, tuple(arguments.without), weights)
    sets = range(round(SNAPSHOTS * arguments.share))
    snapshots = joined([shapes_in(rng, sources.snapshots(rng)) for _ in sets])
    earlier: list[Examples] = []  # the detector's, whose inputs hardly depend on the weights
    for work in ROUNDS:
        scenes, *steps = (round(count * arguments.share) for count in work)
        found = [examples_of(rng, sources.scene(rng), weights) for _ in range(scenes)]
        for (name, network), count in zip(networks.items(), steps, strict=True):
            if count:
                is_detector = name == "detector"
                examples = joined([each[name] for each in found if each] + earlier * is_detector)
                earlier = [examples] if is_detector else earlier
                _report(name, examples, fit(network, examples, count, snapshots))
        weights = Weights.read(io.BytesIO(stored(networks)))
    arguments.out.write_bytes(stored(networks))


def _report(name: str, examples: Examples, loss: float) -> None:
    labels = examples.labels
    print(f"{name}: {len(labels):,} examples, {labels.mean():.0%} true, loss {loss:.4f}")


if __name__ == "__main__":
    main()
