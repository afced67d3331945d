"""Reads format 1, which stored the working arrays as patches, into the tables of format 2.

The numbers here are that format's own, and must never follow the rest of the code.
"""

import ast
import hashlib
import math
import sqlite3
import zlib
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import ArrayLike, NDArray

from trodden.motion.records import Floats
from trodden.motion.tables import Columns

Arrays: TypeAlias = dict[str, NDArray[Any]]

CHUNK_BYTES = 64
ORIGIN = 1
HORIZONS = np.array([0.4, 1.2, 2.4, 4.8, 8.0, 12.0, 20.0, 30.0])  # s
SMOOTHING = np.array([0.3, 0.6, 1.2, 2.4, 10.0, 0.0])  # s
AXES = ("x", "y", "heading", "speed")
TALLY = [*(f"walking_{45 * way}" for way in range(8)), "standing", "metres", "people"]
WALL_CELL, SOLID_WALL = 0.1, 4  # m; evidence
BLOCK = 8.0  # m; the side of a square whose floor counts as seen if it holds a wall
MOST_WATCHED = 750_000.0  # s; what unbroken watching comes to, in format 2, as it fades


def read_tables(database: sqlite3.Connection) -> dict[str, Columns]:
    frame, arrays = _read_arrays(database)
    (clock, max_samples, zone), digest = arrays["settings"][0].item(), hashlib.sha256()
    for name in sorted(arrays):  # so that copies of one file are one origin
        digest.update(arrays[name].tobytes())
    start, end = np.nan_to_num(arrays["traffic/span"], posinf=0, neginf=0)
    return {
        "model": _table(
            1, frame=frame, time_zone=zone.decode(), max_samples=max_samples, clock=clock
        ),
        "origins": _table(1, id=ORIGIN, uid=digest.hexdigest()[:32], name="format 1", received=0),
        **_hmm(arrays),
        **_routes(arrays["routes/samples"], end),
        **_calibration(arrays),
        **_traffic(arrays, start, end),
        **_walls(arrays, end),
    }


def _read_arrays(database: sqlite3.Connection) -> tuple[str, Arrays]:
    ((frame, layout, checksum),) = database.execute("SELECT * FROM model")
    query, crc = "SELECT array, chunks, data FROM patches ORDER BY id", 0
    for name, numbers, data in database.execute(query):
        crc = zlib.crc32(name.encode() + numbers + data, crc)
    if zlib.crc32((frame + layout).encode(), crc) != checksum:
        raise ValueError("its checksum is wrong")
    arrays, chunks = {}, {}
    for name, (descr, _, shape) in ast.literal_eval(layout).items():
        dtype = descr_to_dtype(descr)
        size = dtype.itemsize * math.prod(shape)
        chunks[name] = np.zeros((-(-size // CHUNK_BYTES), CHUNK_BYTES), np.uint8)
        arrays[name] = chunks[name].reshape(-1)[:size].view(dtype).reshape(shape)
    for name, numbers, data in database.execute(query):
        rows = np.frombuffer(numbers, "<u4")
        kept = rows < len(chunks[name])
        chunks[name][rows[kept]] = np.frombuffer(data, np.uint8).reshape(-1, CHUNK_BYTES)[kept]
    return frame, arrays


def _hmm(arrays: Arrays) -> dict[str, Columns]:
    states, transitions = arrays["hmm/states"], arrays["hmm/transitions"]
    pairs = [(i, j) for i in range(4) for j in range(i, 4)]
    return {
        "states": _table(
            1,
            states["count"] > 0,
            id=states["id"],
            count=states["count"],
            surprises=states["doubts"],
            **dict(zip(AXES, states["mean"].T, strict=True)),
            **{f"cov_{AXES[i]}_{AXES[j]}": states["covariance"][:, i, j] for i, j in pairs},
        ),
        "transitions": _table(
            2,
            transitions["count"] > 0,
            source=states["id"][:, None],
            target=states["id"][transitions["target"]],
            **{name: transitions[name] for name in ("count", "weight", "first", "last")},
        ),
        "next_state": _table(1, id=arrays["hmm/next_id"]),
    }


def _routes(samples: NDArray[Any], end: float) -> dict[str, Columns]:
    slots = np.flatnonzero(samples["serial"])
    slots = slots[np.lexsort((samples["serial"][slots], samples["passer"][slots]))]
    kept = samples[slots]
    steps = np.cumsum(np.where(np.roll(kept["next"], 1) == slots, 1, 2))  # a gap is a break
    steps -= steps[kept["passer"].searchsorted(kept["passer"])]
    last = int(kept["serial"].max(initial=0))
    delay = max(int(1_000 * end) - last, 0)
    return {
        "samples": _table(
            0,
            origin=ORIGIN,
            stretch=kept["passer"],
            step=steps,
            serial=kept["serial"] + delay,
            x=kept["position"].real,
            y=kept["position"].imag,
            **{f"{name}_vx": kept[name].real for name in ("quick", "steady")},
            **{f"{name}_vy": kept[name].imag for name in ("quick", "steady")},
        ),
        "sample_versions": _table(1, origin=ORIGIN, serial=last + delay),
    }


def _calibration(arrays: Arrays) -> dict[str, Columns]:
    """Its radii were for another first guess, so scoring starts again at its first pace."""
    tally, regression = arrays["routes/tally"], arrays["routes/regression"]
    knot, axis, term, other = np.indices(regression["gram"].shape)
    terms = {"horizon": HORIZONS[knot], "axis": axis, "term": term}
    moments, gains = regression["moment"][..., None], regression["gains"][..., None]
    sums = {name: tally[name] for name in ("cases", "weight", "within")}
    errors = _along_the_way(
        np.column_stack([tally["error"], tally["line_errors"]]), tally["weight"]
    )
    return {
        "scores": _table(1, horizon=HORIZONS, error=errors[:, 0], **sums),
        "line_scores": _table(
            2, horizon=HORIZONS[:, None], smoothing=SMOOTHING, error=errors[:, 1:]
        ),
        "corrections": _table(3, other == 0, **terms, moment=moments, gain=gains),
        "correction_gram": _table(4, **terms, other_term=other, product=regression["gram"]),
    }


def _along_the_way(sums: Floats, weights: Floats) -> Floats:
    """From sums of errors at each horizon, those of the mean error up to it."""
    means = sums / np.maximum(weights, 1)[:, None]
    halfway = (means + np.vstack([means[:1], means[:-1]])) / 2
    areas = (halfway * np.diff(HORIZONS, prepend=0)[:, None]).cumsum(axis=0)
    return np.asarray(areas * (weights / HORIZONS)[:, None])


def _traffic(arrays: Arrays, start: float, end: float) -> dict[str, Columns]:
    seen, by_hour = _cells(arrays["traffic/watched"])
    walked, tallies = _cells(arrays["traffic/passes"])
    cells = np.union1d(seen, walked)
    watched = np.zeros((len(cells), 24))
    watched[cells.searchsorted(seen)] = by_hour
    seconds = watched.sum(axis=1)
    # Nothing faded then, and a year of it would take a month to give way. No rate is changed.
    weights = np.minimum(MOST_WATCHED / np.maximum(seconds, 1), 1)[:, None]
    tallies = (tallies * weights[cells.searchsorted(walked)]).reshape(-1, 24, len(TALLY))
    evidence = seconds.sum() + tallies.sum()
    return {
        "traffic_versions": _table(
            1, origin=ORIGIN, evidence=evidence, first=start, last=end, pooled=0
        ),
        "watched": _table(
            0,
            **_cell_key(cells),
            seconds=seconds,
            first=start,
            last=end,
            **{f"h{hour:02}": column for hour, column in enumerate((watched * weights).T)},
        ),
        "passes": _table(
            4,
            tallies.any(axis=2),
            **_cell_key(walked[:, None]),
            hour=np.arange(24),
            **dict(zip(TALLY, np.moveaxis(tallies, 2, 0), strict=True)),
        ),
    }


def _walls(arrays: Arrays, end: float) -> dict[str, Columns]:
    cells, values = _cells(arrays["traffic/walls"])
    centres, evidence = np.round((cells + 0.5 + 0.5j) * WALL_CELL, 6), values[:, 0]
    changed = (evidence >= SOLID_WALL) * np.int64(max(end, 1))
    floor = _cells(arrays["traffic/watched"])[0]  # but a track file's ground was seen by no scanner
    x, y = floor.real.astype(np.int64), floor.imag.astype(np.int64)
    among_walls = np.isin(_block(floor), _block(centres))
    return {
        "walls": _table(2, x=centres.real, y=centres.imag, evidence=evidence, changed=changed),
        "floor": _table(2, among_walls, x=x, y=y),
    }


def _block(points: NDArray[np.complex128]) -> NDArray[np.complex128]:
    return np.asarray(points.real // BLOCK + 1j * (points.imag // BLOCK))


def _cells(tiles: NDArray[Any]) -> tuple[NDArray[np.complex128], NDArray[Any]]:
    """Those that hold something, and their values as (cell, layer)."""
    values = tiles["values"]
    tile, row, column = np.nonzero(values.any(axis=1))
    return tiles["place"][tile] * values.shape[-1] + column + 1j * row, values[tile, :, row, column]


def _cell_key(cells: NDArray[np.complex128]) -> dict[str, Any]:
    return {"origin": ORIGIN, "x": cells.real.astype(np.int64), "y": cells.imag.astype(np.int64)}


def _table(keys: int, present: ArrayLike = True, /, **columns: ArrayLike) -> Columns:
    """Broadcast the columns, and sort the rows by the first few."""
    mask, *arrays = np.broadcast_arrays(present, *map(np.atleast_1d, columns.values()))
    kinds = {"f": np.float64, "U": np.object_}
    arrays = [array[mask].astype(kinds.get(array.dtype.kind, np.int64)) for array in arrays]
    if keys:
        order = np.lexsort(arrays[:keys][::-1])
        arrays = [array[order] for array in arrays]
    return dict(zip(columns, arrays, strict=True))
