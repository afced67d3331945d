"""Learning, `cost` and memory, measured from outside, so that any installation can be compared.

TRODDEN_PROGRAM names another `trodden` to measure, such as an earlier release's.
"""

import argparse
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from benchmarks import live
from benchmarks.controller import PATHS, TIMES, fan_of_paths
from tests.live.rig import Rig

FILES = 100
QUERIES = 100
SCAN_PERIOD = 0.1  # s; the controller asks once after each scan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path, help="atc.csv, in whose hall the people then walk")
    parser.add_argument("--brief", action="store_true", help="only check that it runs")
    arguments = parser.parse_args()
    brief = arguments.brief
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.db")
        learning_cost([split(arguments.tracks, Path(scratch), FILES)[0]], model)  # which compiles
        model.unlink()
        whole = learning_cost([arguments.tracks], model)
        files = 3 if brief else FILES
        parts = learning_in_parts(arguments.tracks, files)
        print(f"learn: {whole:.1f} s of CPU; as {files} files, {parts / whole:.2f} times that")
        among, without, people = cost_of_paths(model, 2 if brief else QUERIES)
        print(
            f"cost of {PATHS:,} paths of {len(TIMES)} steps: {1e3 * among:.1f} ms of the service's "
            f"CPU among {people:.0f} people, and {1e3 * without:.1f} ms if not `live`"
        )
        load = live.under_load(model, seconds=1.0 if brief else live.MEASURE)
        print(f"the service's peak memory: {load.peak_mib:.0f} MiB")


def learning_cost(inputs: list[Path], model: Path) -> float:
    """CPU seconds, start-up included."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with Rig() as rig:
        rig.call("learn", *inputs, "--model", model).check_returncode()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def learning_in_parts(tracks: Path, files: int = FILES) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        return learning_cost(split(tracks, Path(scratch), files), Path(scratch, "model.db"))


def split(tracks: Path, folder: Path, files: int) -> list[Path]:
    """A log of t, id, x and y in parts, each with the whole walks of those who came next."""
    header, *rows = tracks.read_text().splitlines(keepends=True)
    arrivals: dict[str, int] = {}
    ranks = [arrivals.setdefault(row.split(",")[1], len(arrivals)) for row in rows]
    parts = [[header] for _ in range(files)]
    for row, rank in zip(rows, ranks, strict=True):
        parts[rank * files // len(arrivals)].append(row)
    paths = [folder / f"part{number:03}.csv" for number in range(files)]
    for path, lines in zip(paths, parts, strict=True):
        path.write_text("".join(lines))
    return paths


def cost_of_paths(model: Path, queries: int) -> tuple[float, float, float]:
    """The service's CPU seconds for a query, `live` and not; and the people who were tracked."""
    scene, settling = live.crowd(), round(live.SETTLE / SCAN_PERIOD)
    paths = fan_of_paths(complex(*live.SCANNER[:2]) + 4j)
    with Rig() as rig:
        shutil.copy(model, rig.model)
        rig.configure(scanner={"source": "zmq"}, localisation={"pose": live.SCANNER})
        pid, send, start = rig.start().pid, rig.sender(rig.scans), time.time()
        taken, people = [], []
        for number in range(settling + queries):
            t = number * SCAN_PERIOD
            start = max(start, time.time() - t)  # or late scans would be refused as stale
            time.sleep(max(start + t - time.time(), 0))
            send("scan", msgspec.structs.asdict(scene.scan(t)) | {"t": start + t})
            if number >= settling:
                time.sleep(SCAN_PERIOD / 4)  # so that the scan's own work is over
                ask = partial(rig.client.cost, times=start + t + TIMES, paths=paths, per_step=True)
                taken.append([_cpu_for(partial(ask, live=each), pid) for each in (True, False)])
                people.append(len(rig.client.predict(track="all", horizon=0.4)["people"]))
    return *np.median(taken, axis=0), float(np.mean(people))


def _cpu_for(work: Callable[[], object], pid: int) -> float:
    before = _nanoseconds_run(pid)
    work()
    return (_nanoseconds_run(pid) - before) / 1e9


def _nanoseconds_run(pid: int) -> int:
    """By the process's own CPU clock, which is far finer than the ticks in /proc."""
    return time.clock_gettime_ns(~pid << 3 | 2)


if __name__ == "__main__":
    main()
