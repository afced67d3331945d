import numpy as np
import pytest

from trodden.actors.sampler import Sampler
from trodden.motion.records import ESTIMATE, SAMPLE_PERIOD
from trodden.runtime.protocol.messages import Lost, Steps

NOBODY = np.zeros(0, np.int64)
EPOCH = 1.7e9


def estimates(times, person=1, velocity=(1.0, 0.5), origin=(0.0, 0.0)):
    times = np.asarray(times, float)
    rows = np.zeros(len(times), ESTIMATE)
    rows["t"], rows["id"], rows["seen"], rows["linked"] = EPOCH + times, person, True, True
    rows["position"] = origin + np.outer(times, velocity)
    rows["mean"][:, :2], rows["mean"][:, 2:] = rows["position"], velocity
    rows["covariance"] = 0.01 * np.eye(4)
    rows["predicted_mean"], rows["predicted_covariance"] = rows["mean"], 0.012 * np.eye(4)
    return rows


def sample(*batches):
    sampler = Sampler()
    said = [out.rows for rows in batches for out in sampler.handle(Steps(1, rows, NOBODY))]
    return np.concatenate(said)


@pytest.mark.parametrize("period", [0.02, 0.21, 0.4, 1.0, 3.0])
def test_one_cluster_each_period_whatever_the_rows_rate(period):
    origin = (500_000.0, 6_000_000.0)
    clusters = sample(estimates(np.arange(0, 12.0 + period, period), origin=origin))[:31]
    times = SAMPLE_PERIOD * np.arange(31)
    assert clusters["t"] - EPOCH == pytest.approx(times, abs=1e-4)
    assert clusters["position"] - origin == pytest.approx(np.outer(times, (1, 0.5)), abs=1e-4)
    assert clusters["mean"][:, :2] == pytest.approx(clusters["position"], abs=0.01, rel=0)
    assert clusters["linked"].tolist() == [False] + [True] * 30


def test_hindsight_says_how_far_ahead_the_later_row_lay():
    clusters = sample(estimates([0, 1, 2]))
    assert clusters["hindsight"] == pytest.approx([0, 0.6, 0.2, 0.8, 0.4, 0], abs=1e-4)


def test_weights_move_the_predictions_samples_onto_the_estimate():
    rows = estimates([0])
    rows["predicted_mean"][0, 0] += 0.04
    (cluster,) = sample(rows)
    assert 0 < abs(cluster["mean"][0]) < 0.008  # reweighted: near the estimate, but not drawn there
    assert cluster["covariance"][0, 0] == pytest.approx(0.01, rel=0.15)


@pytest.mark.parametrize(("offset", "variance"), [(0.0, 4.0), (50.0, 0.01), (0.0, 0.0)])
def test_degenerate_weights_still_give_the_estimate(offset, variance):
    rows = estimates([0], velocity=(0.0, 2.0))
    rows["predicted_mean"] += offset
    rows["predicted_covariance"] = variance * np.eye(4)
    (cluster,) = sample(rows)
    assert cluster["mean"] == pytest.approx([0, 0, np.pi / 2, 2], abs=1e-6)
    assert cluster["covariance"] == pytest.approx(np.diag([0.01, 0.01, 0.0025, 0.01]), abs=1e-3)


def test_heading_is_tight_across_the_seam_and_vague_at_rest():
    (west,), (still,) = (sample(estimates([0], velocity=v)) for v in [(-1.0, 0.0), (0.0, 0.0)])
    assert abs(west["mean"][2]) == pytest.approx(np.pi, abs=0.01)
    assert west["covariance"][2, 2] < 0.02
    assert still["mean"][3] < 0.01
    assert still["covariance"][2, 2] > 2


def test_batches_and_company_make_no_difference():
    rows = np.concatenate([estimates(np.arange(0, 5, 0.3)), estimates(np.arange(0, 5, 0.7), 2**53)])
    rows = rows[np.argsort(rows["t"], kind="stable")]
    whole = sample(rows)
    assert np.array_equal(whole, sample(*np.split(rows, len(rows))))
    assert np.array_equal(whole[whole["id"] == 1], sample(rows[rows["id"] == 1]))


@pytest.mark.parametrize("field", ["linked", "seen"])
def test_nothing_is_sampled_across_a_break(field):
    rows = estimates([0, 0.4, 2, 3, 3.4])
    rows[field][2] = False
    clusters = sample(rows)
    resumed = clusters[clusters["t"] > EPOCH + 0.5]
    assert resumed["t"][0] - EPOCH == (2 if field == "linked" else 3)
    assert resumed["linked"].tolist() == [False] + [True] * (len(resumed) - 1)


def test_breaks_do_not_raise_the_rate():
    rows = estimates(np.arange(0, 2, 0.05))
    rows["linked"] = False
    assert np.diff(sample(rows)["t"]).min() > SAMPLE_PERIOD - 0.01


def test_absurd_times_start_a_new_stretch():
    rows = estimates([0, 1, 2, 3, 4])
    rows["t"][1:4] = 1e18, np.inf, np.nan
    clusters = sample(rows)
    assert clusters["t"].tolist() == [EPOCH, 1e18, EPOCH + 4]
    assert not clusters["linked"].any()


@pytest.mark.parametrize("upset", [Lost("steps"), Steps(2, np.zeros(0, ESTIMATE), NOBODY)])
def test_a_loss_or_a_new_timebase_ends_everyone_who_is_open(upset):
    sampler = Sampler()
    rows = np.concatenate([estimates([0], person) for person in (7, 8, 9)])
    (first,) = sampler.handle(Steps(1, rows, np.array([8])))
    (ending,) = sampler.handle(upset)
    (later,) = sampler.handle(Steps(2, estimates([0.4], 7), NOBODY))
    assert (first.ended.tolist(), ending.ended.tolist(), ending.timebase) == ([8], [7, 9], 1)
    assert not later.rows["linked"].any()
