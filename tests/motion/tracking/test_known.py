import itertools

import numpy as np
import pytest

from trodden.motion.records import POSITION
from trodden.motion.tracking.known import KnownTracks


def walkers(rate, names=(7, -3, 50)):
    """Ten seconds each at (1.2, 0.5) m/s, setting off two seconds apart."""
    rows = np.array(
        [
            (2 * n + k / rate, name, 5e5 + 1.2 * k / rate, n + 0.5 * k / rate, k == 10 * rate)
            for n, name in enumerate(names)
            for k in range(10 * rate + 1)
        ],
        POSITION,
    )
    return rows[np.argsort(rows["t"], kind="stable")]


def follow(rows, batches=1):
    known = KnownTracks(itertools.count(100))
    results = [*map(known.follow, np.array_split(rows, batches)), known.finish()]
    estimates, ended = map(np.concatenate, zip(*results, strict=True))
    return estimates[np.lexsort((estimates["t"], estimates["id"]))], ended.tolist()


@pytest.mark.parametrize("rate", [1, 9, 40])
def test_every_row_keeps_its_place_and_gets_a_velocity_even_the_first(rate):
    rows = walkers(rate)
    estimates, ended = follow(rows)
    first = estimates[estimates["id"] == 100]
    assert ended == [100, 101, 102]
    assert np.array_equal(first["position"][:, 0], rows["x"][rows["id"] == 7])
    assert first["linked"].tolist() == [False] + [True] * (10 * rate)
    assert np.abs(estimates["mean"][:, 2:] - (1.2, 0.5)).max() < 0.2


def test_neither_the_batches_nor_the_files_own_ids_matter():
    whole, _ = follow(walkers(9))
    assert np.array_equal(follow(walkers(9), batches=200)[0], whole)
    assert np.array_equal(follow(walkers(9, names=(3, 2, 1)))[0], whole)


def test_rows_five_seconds_apart_are_one_walk():
    estimates, _ = follow(walkers(1, names=[1])[::5])
    assert estimates["linked"].tolist() == [False, True, True]
    assert np.abs(estimates["mean"][:, 2:] - (1.2, 0.5)).max() < 0.3


def test_finishing_ends_those_who_had_no_last_row():
    estimates, ended = follow(walkers(9)[:20])
    assert (len(estimates), sorted(ended)) == (20, [100, 101])
