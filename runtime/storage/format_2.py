"""Turns the tables of format 2 into today's.

The numbers here are that format's own, and must never follow the rest of the code.
"""

import numpy as np

from trodden.motion.records import Ints
from trodden.motion.tables import Column, Columns, Tables, find, only

MS_PER_HOUR = 3_600_000
SERIALS_PER_HOUR = 10**9
BLOCK, MARGIN = 4.0, 2.0  # m; samples are given their states a square at a time
SPEED_WEIGHT = 1.4  # s; how far off in metres a difference of 1 m/s is
NO_PARTICULAR_DAY = 255  # as the days' shares of an amount

# What the numbers in the regressions' tables stood for.
GATED = [
    gate + term
    for gate in ("", "lingering_", "halted_", "sparse_")
    for term in ("advice", "usual", "swerve")
]
TERMS = [*GATED, "slowest", "last_move", "move_before", "early_advice"]
FEATURES = ["constant", "sparsity", "lingering", "halted", "speed", "swerve", "spread"]
WIDTHS = [
    f"{kind}_{width}" for width in ("along", "across", "scatter") for kind in ("bundle", "wide")
]
OUTPUTS = {"shapes": [*WIDTHS, "sway", "wide_odds", "stay_odds"], "coverages": ["region", "radius"]}


def upgraded(tables: Tables) -> dict[str, Columns]:
    """Raises ValueError or LookupError if they are not as that format had them."""
    today = dict(tables) | _samples(tables) | _regressions(tables)
    for gone in ("correction_gram", "shape_cases"):
        today.pop(gone, None)
    if "floor" in today:
        today["seen_ground"] = today.pop("floor")
    if "states" in tables:
        today["states"] = {name: c for name, c in tables["states"].items() if name != "surprises"}
    if forgotten := tables.get("forgotten"):
        today["forgotten"] = forgotten | {"walks_only": np.zeros_like(forgotten["id"])}
    return today | _traffic(tables)


def _traffic(tables: Tables) -> dict[str, Columns]:
    """It is all of no particular day. Time on a clock that was not set was filed under an hour."""
    today = {}
    if watched := tables.get("watched"):
        days = np.full(len(watched["x"]), NO_PARTICULAR_DAY)
        by_hour = {f"days{hour:02}": days for hour in range(24)}
        today["watched"] = watched | {"undated": np.zeros(len(days)), "days": days} | by_hour
    if passes := tables.get("passes"):
        today["passes"] = passes | {"days": np.full(len(passes["x"]), NO_PARTICULAR_DAY)}
    return today


def _samples(tables: Tables) -> dict[str, Columns]:
    """A serial was about a time in ms. Now that time stands apart, and it tells only the hour."""
    samples, versions, spans = (
        tables[n] for n in ("samples", "sample_versions", "traffic_versions")
    )
    old, ranks = np.unique(samples["serial"], return_inverse=True)
    hours = old // MS_PER_HOUR
    serials = hours * SERIALS_PER_HOUR + np.arange(len(old)) - hours.searchsorted(hours) + 1
    # Serials never fell, so those of an old input that was learnt late ran ahead of its times.
    times, (rows, spanned) = samples["serial"] / 1e3, find(spans["origin"], samples["origin"])
    times[spanned] = np.minimum(times[spanned], spans["last"][rows[spanned]])
    # Another copy of an origin is numbered differently, so its last hour counts as had in full.
    last = (versions["serial"] // MS_PER_HOUR + 1) * SERIALS_PER_HOUR - 1
    renamed = {"walk" if name == "stretch" else name: column for name, column in samples.items()}
    states = _states_of(samples, tables.get("states"))
    return {
        "samples": renamed | {"serial": serials[ranks], "time": times, "state": states},
        "sample_versions": versions | {"serial": last},
    }


def _states_of(samples: Columns, states: Columns | None) -> Ints:
    """The id of the state nearest to each sample, in place and velocity. A share has none."""
    ids = np.zeros(len(samples["x"]), np.int64)
    if not states or not len(states["id"]) or not len(ids):
        return ids
    places, centres = samples["x"] + 1j * samples["y"], states["x"] + 1j * states["y"]
    velocities = SPEED_WEIGHT * (samples["quick_vx"] + 1j * samples["quick_vy"])
    flows = SPEED_WEIGHT * states["speed"] * np.exp(1j * states["heading"])
    blocks = BLOCK * (places.real // BLOCK + 0.5 + 1j * (places.imag // BLOCK + 0.5))
    order = blocks.argsort()
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(blocks[order]))):
        middle = blocks[rows[0]]
        gaps = np.maximum(abs(centres.real - middle.real), abs(centres.imag - middle.imag))
        near = np.flatnonzero(gaps <= max(BLOCK / 2 + MARGIN, gaps.min()))
        ours = np.column_stack([places[rows] - middle, velocities[rows]]).view(float)
        theirs = np.column_stack([centres[near] - middle, flows[near]]).view(float)
        ids[rows] = states["id"][
            near[((theirs**2).sum(axis=1) - 2 * ours @ theirs.T).argmin(axis=1)]
        ]
    return ids


def _regressions(tables: Tables) -> dict[str, Columns]:
    """Terms were numbered. Now they are named, and all three tables have one form."""
    today = {}
    if fit := tables.get("corrections"):
        products = tables["correction_gram"]["product"].reshape(len(fit["term"]), len(TERMS)).T
        key = np.ones_like(fit["term"]), fit["horizon"], np.take(["along", "across"], fit["axis"])
        cases = np.repeat(tables["scores"]["cases"], 2 * len(TERMS))
        today["corrections"] = _named(key, TERMS, fit["term"], fit | {"cases": cases}, [*products])
    for name, outputs in OUTPUTS.items():
        if fit := tables.get(name):
            columns = [fit[f"product_{trait}"] for trait in np.unique(fit["trait"])]
            key = fit["known"], fit["horizon"], np.take(outputs, fit["output"])
            cases = np.repeat(tables["shape_cases"]["cases"], len(outputs) * len(columns))
            today[name] = _named(key, FEATURES, fit["trait"], fit | {"cases": cases}, columns)
    return today


def _named(
    key: tuple[Column, ...], terms: list[str], numbers: Column, fit: Columns, products: list[Column]
) -> Columns:
    known, horizons, outputs = key
    names = np.take(terms, numbers)
    table = {
        "known": known,
        "horizon": horizons,
        "output": outputs.astype(object),
        "term": names.astype(object),
    }
    table |= {name: fit[name] for name in ("cases", "moment", "gain")}
    table |= {f"product_{term}": column for term, column in zip(terms, products, strict=False)}
    return only(table, np.lexsort((names, outputs, horizons, known)))
