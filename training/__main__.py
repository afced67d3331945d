"""Train the classifier on simulated and real examples, and write its weights."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from training import examples
from training.examples import Examples
from training.fitting import fit
from trodden.motion.detection.classifier import log_odds

WEIGHTS = Path(__file__).parents[1] / "motion/detection/weights.npz"
SCANS = 50_000  # simulated
STEPS = 40_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds labelled/ and scans/")
    parser.add_argument("--without", nargs="*", default=[], help="sets to score but not train on")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    rng, data = np.random.default_rng(0), arguments.data
    sets = {"simulation": _joined(examples.simulated(rng, SCANS))}
    for path in sorted(data.glob("labelled/empty_*")):
        sets[path.name] = _joined(examples.empty_rooms(rng, path))
    for path in sorted([*data.glob("labelled/legs_*"), *data.glob("scans/legs_three_people.bag")]):
        sets[path.name] = _joined(examples.real_legs(rng, path))
    if len(sets) == 1:
        parser.error(f"{data} holds neither labelled/legs_* nor labelled/empty_*")

    used = [found for name, found in sets.items() if name not in arguments.without]
    network = fit(rng, *_joined(used), STEPS)
    np.savez(arguments.out, **{name: w.astype(np.float16) for name, w in network._asdict().items()})
    print("set                     people   things  share with log-odds over 0 and over 4")
    for name, (inputs, labels) in sets.items():
        odds = log_odds(network, inputs)
        shares = [np.mean(odds[labels == kind] > least) for kind in (1, 0) for least in (0, 4)]
        print(f"{name:22} {labels.sum():7} {(~labels).sum():8} ", *(f"{x:6.3f}" for x in shares))


def _joined(parts: Iterable[Examples]) -> Examples:
    inputs, labels = zip(*parts, strict=True)
    return np.concatenate(inputs), np.concatenate(labels)


if __name__ == "__main__":
    main()
