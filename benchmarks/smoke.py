"""Runs every benchmark for a moment, so that none can rot. The figures mean nothing.

The tracks are made up.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
PEOPLE = 150
ARRIVALS = 6.0  # s apart, on average
PATIENCE = 600  # s for one run, which may have to compile the kernels


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", choices=_names())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_tracks(folder / "data/tracks/atc.csv")
        passed = [_run(name, _arguments(name, folder)) for name in arguments.only or _names()]
    return int(not all(passed))


def _names() -> list[str]:
    programs = (path for path in HERE.glob("*.py") if '"__main__"' in path.read_text())
    return sorted(path.stem for path in programs if path.stem != Path(__file__).stem)


def _arguments(name: str, folder: Path) -> list[object]:
    """A benchmark that is not listed takes `--brief`."""
    tracks = folder / "data/tracks"
    return {
        "accuracy": ["--help"],  # .ci/run runs it in earnest
        "beside": [tracks / "atc.csv", "--brief"],
        "confidence": ["--help"],  # it needs the real drives
        "occlusion": [tracks / "atc.csv", "--minutes", 0.5],
        "score": ["prediction", "atc", "--data", folder / "data"],
        "driving": [tracks, "--places", "atc", "--trips", 2],
        "nav2": [tracks, "--places", "atc", "--trips", 2],
        "occupancy": [tracks, "--places", "atc", "--moments", 5],
        "planning": [tracks, "--places", "atc", "--trips", 3],
        "speed": [folder, "--brief"],
        "unusual": [tracks / "atc.csv"],
    }.get(name, ["--brief"])


def _run(name: str, arguments: list[object]) -> bool:
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)],
        cwd=HERE.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    )
    verdict = f"FAILED\n{done.stdout}" if done.returncode else "ran"
    print(f"{name:12} {time.monotonic() - started:3.0f} s  {verdict}", flush=True)
    return not done.returncode


def _write_tracks(path: Path) -> None:
    """People who cross a hall, by way of its middle, between three doors."""
    rng = np.random.default_rng(0)
    doors, middle = np.array([-24 + 3j, 0 + 5j, -12 + 16j]), -12 + 4j
    rows = []
    for person, start in enumerate(np.cumsum(rng.exponential(ARRIVALS, PEOPLE))):
        first, last = rng.choice(doors, 2, replace=False)
        route = np.array([first, middle, last]) + rng.normal(0, 0.6, (3, 2)) @ (1, 1j)
        arrivals = np.cumsum([0, *abs(np.diff(route))]) / rng.uniform(1.0, 1.4)
        times = np.arange(0, arrivals[-1], 0.5)
        places = np.interp(times, arrivals, route)
        rows.append(np.column_stack([start + times, 0 * times + person, places.real, places.imag]))
    path.parent.mkdir(parents=True)
    np.savetxt(path, np.concatenate(rows), "%.3f,%d,%.3f,%.3f", header="t,id,x,y", comments="")


if __name__ == "__main__":
    sys.exit(main())
