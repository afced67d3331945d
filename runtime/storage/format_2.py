"""Turns the tables of format 2 into today's.

The numbers here are that format's own, and must never follow the rest of the code.
"""

import numpy as np

from trodden.motion.tables import Columns, Tables, find

MS_PER_HOUR = 3_600_000
SERIALS_PER_HOUR = 10**9


def upgraded(tables: Tables) -> dict[str, Columns]:
    """Raises ValueError or LookupError if they are not as that format had them."""
    today = dict(tables) | _samples(tables)
    if forgotten := tables.get("forgotten"):
        today["forgotten"] = forgotten | {"walks_only": np.zeros_like(forgotten["id"])}
    if watched := tables.get("watched"):  # time on a clock that was not set was filed under an hour
        today["watched"] = watched | {"undated": np.zeros(len(watched["x"]))}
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
    return {
        "samples": samples | {"serial": serials[ranks], "time": times},
        "sample_versions": versions | {"serial": last},
    }
