"""Measures Trodden beside its peers, and prints the table in docs/performance.md.

Run it on an idle machine. FOLDER holds data/tracks/ with atc.csv and thor_magni.csv.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import beside, clouds, controller, hmm, live, ros2, scaling, score, tracking
from benchmarks.score import TRODDEN
from tests.ros2.ros import IS_BUILT
from trodden.runtime.storage.models import load_model


class SpeedRow(NamedTuple):
    work: str
    ours: str
    other: str
    ratio: str
    goal: str


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--brief", action="store_true", help="only see that every row runs")
    arguments = parser.parse_args()
    subprocess.run([TRODDEN, "compile"], check=True)
    print("| Work | Trodden | Beside | Ratio | Goal |\n|---|---|---|---|---|")
    for row in _rows(arguments.folder, arguments.brief):
        print(f"| {' | '.join(row)} |", flush=True)


def _rows(folder: Path, brief: bool) -> Iterator[SpeedRow]:
    imm = tracking.imm_step()
    yield _faster("IMM predict and update, per person", *imm, "FilterPy", 50)
    yield _faster("Association and filtering, 10 people", *tracking.association(), "Stone Soup", 30)
    yield _faster("A forward step, 1,000 states", *hmm.forward_step(), "hmmlearn", 30)
    yield _dearer("Tracking 100 people, per scan", *tracking.crowd_scaling(), "10 people", 12)
    atc = folder / "data/tracks/atc.csv"
    if not atc.exists():
        sys.exit(f"the other rows need {atc}; name its folder with `make bench DATA=FOLDER`")
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "atc.db")
        if not brief or (folder / "data/tracks/thor_magni.csv").exists():
            yield _tracking_a_room(folder / "data", minutes=0.5 if brief else 5)
        yield from _learning(atc, model, 3 if brief else beside.FILES)
        yield from _model_work(atc, model, filterpy_step=imm[1])
        yield from _service(model, brief)
    if IS_BUILT:
        yield from _bridge(brief)
    if not brief:  # `benchmarks.clouds` has a brief run of its own
        yield from _clouds()


def _tracking_a_room(data: Path, minutes: float) -> SpeedRow:
    words = ["tracking", "room", "--minutes", str(minutes), "--data", str(data)]
    (speed,) = (row["speed"] for row in score.rows_of(score.parse(words)))
    seconds = 60 * minutes
    work = "`trodden track`, a room at 37.5 Hz"
    return _faster(work, seconds / speed, seconds, "its duration", 40)


def _learning(atc: Path, model: Path, files: int) -> Iterator[SpeedRow]:
    taken = beside.learning_cost([atc], model)
    duration = np.ptp(np.loadtxt(atc, delimiter=",", skiprows=1, usecols=0))
    yield _faster("`trodden learn`, ATC", taken, duration, "its duration", 1000)
    in_parts = beside.learning_in_parts(atc, files)
    yield _dearer(f"The same rows in {files} files", in_parts, taken, "in one", 1.3)


def _model_work(atc: Path, model: Path, filterpy_step: float) -> Iterator[SpeedRow]:
    clusters = scaling.clusters_of(atc)
    cost = scaling.forecast_cost(load_model(model), scaling.histories_in(clusters))
    yield _dearer("A 30 s forecast, ATC model", cost, filterpy_step, "one FilterPy step", 3)
    work = f"`cost` of {controller.PATHS:,} paths of 56 steps, among 10 people"
    yield _dearer(work, controller.cost_of_paths(load_model(model)), 0.05, "a cycle at 20 Hz", 1)
    small, large = scaling.costs(clusters, 1), scaling.costs(clusters, scaling.COPIES)
    for work in small:
        yield _dearer(f"{work}, on ten times the area", large[work], small[work], "on one", 1.5)


def _service(model: Path, brief: bool) -> Iterator[SpeedRow]:
    starts, seconds = (1, 1.0) if brief else (4, live.MEASURE)
    yield _dearer(
        "Start to ready, ATC model", *live.start_up(model, starts), "loading one kernel", 4
    )
    load, period = live.under_load(model, seconds=seconds), 1 / live.RATE
    work = f"The service at 75 scans/s, {load.people:.0f} people"
    yield SpeedRow(
        work, f"{load.scans_lost} scans lost", "one core", f"{load.core_share:.1%}", "≤ 15%"
    )
    median, worst = np.percentile(load.latencies, [50, 99])
    yield _dearer("Its last byte to a subscriber, median", median, period, "a scan period", 0.25)
    yield _dearer("The same, 99th percentile", worst, period, "a scan period", 1)
    yield SpeedRow("Its peak memory, ATC model", f"{load.peak_mib:.0f} MiB", "", "", "≤ 270 MiB")
    empty = live.under_load(model, people=0, seconds=seconds).core_share
    shares = f"{empty:.1%} of a core", f"among people, {load.core_share:.1%}"
    ratio = empty / max(load.core_share, 1e-3)  # a brief run may count no tick
    yield SpeedRow("The service in an empty room, parked", *shares, f"{ratio:.2f}", "≤ 0.5")
    load = live.under_load(model, pestered=True, seconds=seconds)
    work = f"The 99th percentile amid snapshots and heavy queries, {load.scans_lost} scans lost"
    yield _dearer(work, np.percentile(load.latencies, 99), period, "a scan period", 1)


def _bridge(brief: bool) -> Iterator[SpeedRow]:
    for topics, name in [(ros2.PEOPLE, "people"), (ros2.EVERYTHING, "every topic")]:
        cost = ros2.overhead(topics, 1.0 if brief else ros2.MEASURE)
        work = f"The ROS bridge at 40 scans/s, {cost.people:.0f} people, publishing {name}"
        yield SpeedRow(work, "", "one core", f"{cost.core_share:.1%}", "≤ 15%")
        yield SpeedRow("The delay that it adds, median", _time(cost.added_delay), "", "", "≤ 5 ms")


def _clouds() -> Iterator[SpeedRow]:
    taken, _ = clouds.tracking_a_bag(seconds := 120)
    yield _faster("`trodden track`, 30,000 points at 10 Hz", taken, seconds, "its duration", 15)
    load = (clouds.through_ros if IS_BUILT else clouds.directly)(clouds.MEASURE)
    work, lost = f"{round(load.points, -4):,} points at 10 Hz", f"{load.lost} clouds lost"
    yield SpeedRow(f"The service, {work}", lost, "one core", f"{load.service_share:.1%}", "≤ 25%")
    if IS_BUILT:
        yield SpeedRow(
            f"The ROS bridge, {work}", "", "one core", f"{load.bridge_share:.1%}", "≤ 15%"
        )


def _faster(work: str, ours: float, theirs: float, peer: str, goal: float) -> SpeedRow:
    ratio = f"{theirs / ours:,.0f} times faster"
    return SpeedRow(work, _time(ours), f"{peer}, {_time(theirs)}", ratio, f"≥ {goal:,}")


def _dearer(work: str, ours: float, theirs: float, peer: str, goal: float) -> SpeedRow:
    return SpeedRow(
        work, _time(ours), f"{peer}, {_time(theirs)}", f"{ours / theirs:.2f}", f"≤ {goal}"
    )


def _time(seconds: float) -> str:
    units = (("h", 3600), ("s", 1), ("ms", 1e-3))
    unit, size = next((entry for entry in units if seconds >= entry[1]), ("µs", 1e-6))
    return f"{seconds / size:.3g} {unit}"


if __name__ == "__main__":
    main()
