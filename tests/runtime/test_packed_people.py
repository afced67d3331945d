"""Any msgpack decoder reads the packed people as the protocol describes them."""

import msgpack
import numpy as np
import pytest

from trodden.motion.records import ESTIMATE
from trodden.runtime.gateway.packed_people import packed_people


def belief(mean, covariance):
    return dict(zip(("x", "y", "vx", "vy"), mean, strict=True), covariance=covariance.tolist())


@pytest.mark.parametrize("count", [0, 1, 15, 16, 300])  # a list's header grows at 16
def test_every_field_of_everyone_arrives(count):
    rng, rows = np.random.default_rng(count), np.zeros(count, ESTIMATE)
    for name in ("mean", "covariance", "predicted_mean", "predicted_covariance", "confidence"):
        rows[name] = rng.normal(size=rows[name].shape)
    rows["id"], rows["seen"] = 2 ** rng.integers(0, 53, count), rng.random(count) < 0.5
    people = msgpack.unpackb(bytes(packed_people(rows)))
    assert people == [
        belief(row["mean"], row["covariance"])
        | {name: row[name] for name in ("id", "seen", "confidence")}
        | {"prediction": belief(row["predicted_mean"], row["predicted_covariance"])}
        for row in rows
    ]
    assert all(type(person["seen"]) is type(person["id"]) is int for person in people)
