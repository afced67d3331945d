"""Prints the figures of accuracy that the docs give. With --quick, a few, which must not fall.

Without the recordings (docs/data.md), --quick checks only the simulated scenes, and says so.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import score

# The quick check. Each limit has the words after `python -m benchmarks.score`, the name of a row,
# a figure in it, and the least and most that the figure may be.
FORECASTS, WALKED = "prediction thor_magni street", "prediction thor_magni --method transitions"
REAL, DRIVE = "real corridors_start following empty_left", "driving freiburg --minutes 3"
LIMITS = [
    (FORECASTS, "mean, walking", "ratio", 0, 0.65),
    (FORECASTS, "mean, walking", "area", 0, 0.50),
    (FORECASTS, "thor_magni 4.8 s", "within_region", 0.87, 0.93),
    (WALKED, "thor_magni 4.8 s", "ratio", 0, 0.595),
    (WALKED, "thor_magni 12 s", "ratio", 0, 0.435),
    (REAL, "corridors_start", "recall", 0.55, 1),
    (REAL, "following", "recall", 0.97, 1),
    (REAL, "empty_left", "ghosts", 0, 30),
    (DRIVE, "freiburg", "walking", 0.78, 1),
    (DRIVE, "freiburg", "standing", 0.35, 1),
    (DRIVE, "freiburg", "ghosts", 0, 0.05),
    ("tracking patrol --minutes 2", "patrol", "mota", 0.88, 1),
    ("robots plain", "plain", "recall", 0.90, 1),
    ("rates segments", "segments", "ratio", 0.75, 1.25),
]
SIMULATED = ("robots", "rates")  # the scorers that need no recording

# Everything, as the words after `python -m`.
EVERYTHING = [
    "benchmarks.score prediction",
    "benchmarks.score prediction atc thor_magni --fragments 5",
    "benchmarks.score prediction thor_magni --method transitions",
    "benchmarks.score tracking patrol --minutes 20 --keep {scratch}",
    "benchmarks.score prediction thor_magni --learn {scratch}/patrol/patrol.log",
    "benchmarks.unusual {data}/tracks/atc.csv",
    "benchmarks.occupancy {data}/tracks",
    "benchmarks.planning {data}/tracks",
    "benchmarks.driving {data}/tracks",
    "benchmarks.fleet {data}/tracks/atc.csv",
    "benchmarks.score real",
    "benchmarks.score driving",
    "benchmarks.score driving freiburg_mapped --known",
    "benchmarks.confidence {data}/drives",
    "benchmarks.occlusion {data}/tracks/atc.csv",
    "benchmarks.occlusion {data}/tracks/thor_magni.csv",
    *(f"benchmarks.score tracking --seed {seed}" for seed in range(21, 26)),
    "benchmarks.score sensors",
    "benchmarks.score clouds --halls 4 --seconds 20",
    "benchmarks.score fusion --minutes 2",
    "benchmarks.nav2 {data}/tracks",
    "benchmarks.score robots",
    "benchmarks.score rates",
]


def check(data: Path) -> list[str]:
    """Returns the limits that are broken."""
    broken, commands = [], list(dict.fromkeys(command for command, *_ in LIMITS))
    if not data.is_dir():
        print(f"Only simulated scenes are scored: the recordings are not in {data}.")
        commands = [command for command in commands if command.startswith(SIMULATED)]
    for command in commands:
        print(f"\n{command}")
        args = score.parse([*command.split(), "--data", str(data)])
        rows = {row["name"]: row for row in score.shown(score.rows_of(args))}
        for _, name, figure, least, most in (limit for limit in LIMITS if limit[0] == command):
            if not least <= (value := rows[name][figure]) <= most:
                broken.append(f"{command}: {name}: {figure} is {value:.3g}, not {least} to {most}")
    return broken


def print_everything(data: Path) -> list[str]:
    """Returns the commands that failed."""
    if not data.is_dir():
        return [f"the recordings are not in {data}; see docs/data.md"]
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        for command in EVERYTHING:
            words = [word.format(data=data, scratch=scratch) for word in command.split()]
            words += ["--data", str(data)] * (words[0] == "benchmarks.score")
            print("\npython -m", *words, flush=True)
            if subprocess.run([sys.executable, "-m", *words]).returncode:
                failed.append(f"{command} failed")
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=score.DATA, help="the recordings' folder")
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    sys.exit("\n".join((check if args.quick else print_everything)(args.data)) or 0)


if __name__ == "__main__":
    main()
