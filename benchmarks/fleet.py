"""What merging is worth on real tracks, and what a fleet of twenty costs over a month."""

import argparse
import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import structlog

import trodden
from benchmarks.live import memory_mib
from benchmarks.scaling import clusters_of
from trodden.motion.model import SiteModel
from trodden.motion.tiles import bounds_of, cells_holding
from trodden.motion.traffic.hours import DAY, HOUR
from trodden.motion.warm_up import warm_up_model
from trodden.runtime.storage import fleet
from trodden.runtime.storage.models import load_model, save_model

ROBOTS, DAYS = 20, 30
RUN = 3  # days between restarts, and between exchanges
SHIFT = 8  # hours that each robot works each day
PEOPLE_PER_HOUR = 3  # that each sees; enough to fill the sample set in a week
HORIZONS = (4.8, 12.0)  # s
HISTORY = 4  # rows
CASES = 1_500


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path, nargs="?", help="a CSV of t,id,x,y, such as ATC's")
    parser.add_argument("--only", choices=["dealt", "month"])
    parser.add_argument("--brief", action="store_true", help="two robots, made-up people")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tracks = _made_up(folder) if arguments.brief else arguments.tracks
        if tracks is None:
            parser.error("name a track file")
        if arguments.only != "month":
            dealt_by_the_hour(tracks, folder)
        if arguments.only != "dealt":
            month(tracks, folder, *((2, RUN) if arguments.brief else (ROBOTS, DAYS)))
    return 0


def dealt_by_the_hour(tracks: Path, folder: Path) -> None:
    """Three robots share the first 70% of the people. The rest are forecast."""
    rows = np.genfromtxt(tracks, delimiter=",", names=True)
    rows = rows[np.lexsort((rows["t"], rows["id"]))]
    walks = sorted(np.split(rows, np.flatnonzero(np.diff(rows["id"])) + 1), key=lambda w: w["t"][0])
    learnt, later = walks[: int(0.7 * len(walks))], walks[int(0.7 * len(walks)) :]
    turns = [(walk["t"][0] - walks[0]["t"][0]) // HOUR % 3 for walk in learnt]
    shares = [[w for w, turn in zip(learnt, turns, strict=True) if turn == n] for n in range(3)]
    one, *robots = (_learnt(some, folder / "one.db") for some in (learnt, *shares))
    merged = robots[0].copy()
    for other in robots[1:]:
        list(merged.merge(other).steps)
    cells = one.traffic.cells()
    truth = one.traffic.flows(cells).people_per_hour
    busy = truth >= np.quantile(truth[truth > 0], 0.5)
    print("model    error / constant velocity's, and within r90, at", *HORIZONS, "s; traffic")
    for name, model in (("saw all", one), ("a third", robots[0]), ("merged", merged)):
        scores = "   ".join("{:.3f} {:.0%}".format(*_score(model, later, h)) for h in HORIZONS)
        ratios = model.traffic.flows(cells[busy]).people_per_hour / truth[busy]
        low, middle, high = np.nanquantile(ratios, [0.05, 0.5, 0.95])
        print(f"{name:8} {scores}   {middle:.3f} (nine in ten busy cells: {low:.3f} to {high:.3f})")


def month(tracks: Path, folder: Path, robots: int, days: int) -> None:
    """Each robot watches the whole floor. One more takes their files, and is measured."""
    fleet.REST = 0
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    clusters = clusters_of(tracks)
    clusters = clusters[clusters["id"].argsort(stable=True)]
    walks = np.split(clusters, np.flatnonzero(np.diff(clusters["id"])) + 1)
    cells = cells_holding(bounds_of(clusters["position"] @ (1, 1j))).ravel()
    taker = fleet.Fleet(folder / "fleet", folder / "taker.db", model := SiteModel())
    warm_up_model()
    baseline = memory_mib(os.getpid())
    print("day  largest share MB  model MB  added MiB   CPU s to take a file: mean, most")
    for day in range(0, days, RUN):
        seconds = []
        for number in range(robots):
            start = 1.7e9 + day * DAY + number % 3 * SHIFT * HOUR
            if not os.fork():  # so that only the taker's memory is counted
                _work_a_shift(
                    folder, number, start, cells, walks, np.random.default_rng([day, number])
                )
                os._exit(0)
            if os.wait()[1]:
                raise RuntimeError("a robot failed")
            began = time.process_time()
            asyncio.run(taker.take(lambda: model.hmm.take_changes()))
            seconds.append(time.process_time() - began)
        if day // RUN % 2 or day + RUN >= days:
            memory = memory_mib(os.getpid()) - baseline
            if not os.fork():
                save_model(model, folder / "taker.db")
                os._exit(0)
            os.wait()
            share = max(path.stat().st_size for path in (folder / "fleet").iterdir()) / 1e6
            size = (folder / "taker.db").stat().st_size / 1e6
            print(
                f"{day + RUN:3} {share:17.1f} {size:9.1f} {memory:11.0f} "
                f"{np.mean(seconds):27.2f} {max(seconds):5.2f}",
                flush=True,
            )


def _work_a_shift(folder, number, start, cells, walks, rng) -> None:
    """Its own learning is all that its share holds, so it need not take the others' files."""
    path = folder / f"{number}.db"
    model = load_model(path) if path.exists() else SiteModel()
    for hour in (start + DAY * np.arange(RUN)[:, None] + HOUR * np.arange(SHIFT)).ravel():
        model.traffic.survey(hour, hour + HOUR, cells)
        for person in rng.choice(len(walks), PEOPLE_PER_HOUR):
            walk = walks[person].copy()
            walk["t"] += hour + rng.uniform(0, HOUR / 2) - walk["t"][0]
            model.learn(0, walk, walk["id"][:1])
    save_model(model, path)
    asyncio.run(fleet.Fleet(folder / "fleet", path, model).share())


def _learnt(walks: list[np.ndarray], path: Path) -> SiteModel:
    model, rows = trodden.Model(), np.concatenate(walks)
    model.learn({name: rows[name] for name in ("t", "id", "x", "y")})
    path.unlink(missing_ok=True)
    model.save(path)
    return load_model(path)


def _score(model: SiteModel, walks: list[np.ndarray], horizon: float) -> tuple[float, float]:
    errors = []
    for walk in walks[:CASES]:
        rows = np.column_stack([walk["t"], walk["x"], walk["y"]])
        seen = rows[: len(rows) // 3][-HISTORY:]
        if len(seen) == HISTORY and seen[-1, 0] + horizon <= rows[-1, 0]:
            truth = [np.interp(seen[-1, 0] + horizon, rows[:, 0], rows[:, n]) for n in (1, 2)]
            forecast, move = model.forecast(seen, np.array([horizon])), seen[-1] - seen[-3]
            line = seen[-1, 1:] + move[1:] / move[0] * horizon
            ours, theirs = np.hypot(*(np.array([forecast.positions[0], line]) - truth).T)
            errors.append((ours, theirs, ours <= forecast.r90[0]))
    ours, theirs, within = np.mean(errors, axis=0)
    return ours / theirs, within


def _made_up(folder: Path) -> Path:
    people = range(50)
    rows = [f"{1.7e9 + 400 * n + k},{n},{k},{k * k / 60}" for n in people for k in range(30)]
    (folder / "tracks.csv").write_text("\n".join(["t,id,x,y", *rows]))
    return folder / "tracks.csv"


if __name__ == "__main__":
    sys.exit(main())
