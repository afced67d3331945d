"""Forecasts on real walking tracks.

The first 70% of the people are given to `learn`. For the rest, `predict` gets 3.2 s of history, as
recorded, and is compared with where the person really went.

The baseline is constant velocity, with whichever smoothing suits that row best. `area` is that of
the mixture's densest nine tenths, as a share of the circle about the baseline that holds as many.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.scorers.walks import read_tracks, write_tracks
from trodden.api.evaluation import HORIZONS, LEARNT_SHARE, ROWS, cases_of, split, straight_lines

STEP = 0.4  # s
TIMES = STEP * np.arange(1, round(HORIZONS[-1] / STEP) + 1)
FEWEST_CASES = 50
DRAWS = 1000
PLACES = ("atc", "grand_central", "edinburgh", "thor_magni", "street")


def add_options(parser) -> None:
    parser.add_argument("names", nargs="*", default=PLACES, help="files of DATA/tracks")
    parser.add_argument("--cases", type=int, default=3000, help="most forecasts to ask for")
    parser.add_argument("--fragments", type=float, metavar="SECONDS", help="learn from pieces")
    parser.add_argument("--learn", type=Path, metavar="INPUT", help="learn from this instead")
    parser.add_argument("--method", default="routes", help="passed on to `predict`")


def score(name, product, folder, args) -> Iterator[dict]:
    seen, later = split(read_tracks(args.data / f"tracks/{name}.csv"), LEARNT_SHARE)
    cases = cases_of(later, args.cases)
    past, now, out, parts = (folder / f"{n}.csv" for n in ("past", "now", "out", "mixture"))
    write_tracks(past, _fragments(seen, args.fragments) if args.fragments else seen)
    write_tracks(now, [case.history for case in cases])
    model = ["--model", folder / "model.db"]
    product.run("learn", args.learn or past, *model)
    options = ["--horizon", TIMES[-1], "--step", STEP, "--method", args.method]
    product.run("predict", now, *model, *options, "--mixture", parts, "--out", out)
    forecasts, mixtures = _by_case(out, cases), _by_case(parts, cases)
    for horizon, walking in ROWS:
        steps = round(horizon / STEP)
        chosen = [
            i for i, c in enumerate(cases) if len(c.future) >= steps and c.is_walking == walking
        ]
        if len(chosen) >= FEWEST_CASES:
            row = {"name": f"{name} {f'{horizon:g} s' if walking else 'standing'}"}
            yield row | _figures([(i, cases[i], forecasts[i], mixtures[i]) for i in chosen], steps)


def summary(rows: list[dict]) -> dict:
    walking = [row for row in rows if not row["name"].endswith("standing")]
    return {"name": "mean, walking"} | {
        figure: float(np.mean([row[figure] for row in walking])) for figure in ("ratio", "area")
    }


def _figures(chosen: list[tuple], steps: int) -> dict:
    errors, lines, radii, regions = [], [], [], []
    for seed, case, forecast, mixture in chosen:
        truth = case.future[:steps]
        errors.append(abs((forecast["x"] + 1j * forecast["y"])[:steps] - truth))
        lines.append(abs(straight_lines(case.history, TIMES[:steps]) - truth))
        radii.append(forecast["r90"][steps - 1])
        regions.append(_region(mixture[mixture["t"] == steps], truth[-1], seed))
    error, baseline = np.array(errors), min(np.swapaxes(lines, 0, 1), key=np.mean)
    area, held = np.mean(regions, axis=0)
    return {
        "cases": len(chosen),
        "ade": error.mean(),
        "fde": error[:, -1].mean(),
        "baseline_ade": baseline.mean(),
        "ratio": error.mean() / baseline.mean(),
        "within_r90": (error[:, -1] <= radii).mean(),
        "area": area / (np.pi * np.quantile(baseline[:, -1], 0.9) ** 2),
        "within_region": held,
    }


def _by_case(path: Path, cases: list) -> list[np.ndarray]:
    """Each case's rows, in order, with `t` turned into a count of steps."""
    with path.open() as file:
        names = next(file).strip().split(",")
        wanted = [i for i, name in enumerate(names) if name != "known"]
        rows = np.loadtxt(file, [(names[i], float) for i in wanted], delimiter=",", usecols=wanted)
    rows = rows[np.lexsort((rows["t"], rows["id"]))]
    now = np.array([case.history[-1, 0] for case in cases])
    rows["t"] = np.rint((rows["t"] - now[rows["id"].astype(int)]) / STEP)
    return np.split(rows, np.searchsorted(rows["id"], np.arange(1, len(cases))))


def _density(parts: np.ndarray, points: np.ndarray) -> np.ndarray:
    dx, dy = points[:, :1] - parts["x"], points[:, 1:] - parts["y"]
    size = parts["xx"] * parts["yy"] - parts["xy"] ** 2
    far = (parts["yy"] * dx**2 - 2 * parts["xy"] * dx * dy + parts["xx"] * dy**2) / size
    return (parts["weight"] * np.exp(-far / 2) / (2 * np.pi * np.sqrt(size))).sum(1)


def _region(parts: np.ndarray, truth: complex, seed: int) -> tuple[float, bool]:
    """The area of a mixture's densest nine tenths, and whether it holds the truth.

    It is found by random draws, and so owes nothing to the product's own sums.
    """
    if abs(parts["weight"].sum() - 1) > 0.01:
        raise SystemExit("the weights of each id and step must add up to 1")
    rng = np.random.default_rng(seed)
    drawn = rng.choice(parts, DRAWS, p=parts["weight"] / parts["weight"].sum())
    shapes = np.stack([drawn[k] for k in ("xx", "xy", "xy", "yy")], 1).reshape(-1, 2, 2)
    offsets = np.linalg.cholesky(shapes) @ rng.normal(size=(DRAWS, 2, 1))
    levels = _density(parts, np.column_stack([drawn["x"], drawn["y"]]) + offsets[..., 0])
    edge, (at_truth,) = (
        np.quantile(levels, 0.1),
        _density(parts, np.array([[truth.real, truth.imag]])),
    )
    return (1 / levels[levels >= edge]).sum() / DRAWS, at_truth >= edge


def _fragments(tracks: list[np.ndarray], seconds: float) -> list[np.ndarray]:
    """Cut tracks into unrelated pieces, which is all that a passing robot gets to see."""
    rng, pieces = np.random.default_rng(0), []
    for track in tracks:
        piece = (track[:, 0] - track[0, 0] + rng.uniform(0, seconds)) // seconds
        pieces += [p for p in np.split(track, np.flatnonzero(np.diff(piece)) + 1) if len(p) > 1]
    return pieces
