"""How much busier or quieter a cell is on each day of the week than its hours alone would say.

The people who pass in an hour h of a day d are taken to come at the rate

    base(h) * kind(k) * day(d) * kind_hour(k, h) * day_hour(d, h)

where k is the kind of day: working day or weekend. Each factor stays 1 until the count differs from
what the others expect by more than chance would. So a day that was seldom watched leans on like
days and then on all, and a place with no weekly pattern keeps the figures of all its days together.
"""

import numpy as np

from trodden.motion.records import Floats
from trodden.motion.traffic.flows import AMPLE_WATCHING
from trodden.motion.traffic.hours import DAYS, HOURS, NO_DAY, WEEK

KINDS = np.array([int(day in ("sat", "sun")) for day in DAYS])
OF_KIND = np.eye(2)[:, KINDS]  # (kind, day)
ROUNDS = 4  # of fitting each term to what the others leave
DAY_TO_DAY = 0.08  # by how much like days differ for no lasting reason, besides the noise of counts
# The squared standard errors at which a difference is half believed. Where there are more factors,
# there are more chances of a fluke.
KIND_DOUBT, DAY_DOUBT, HOUR_DOUBT = 4.0, 10.0, 14.0
LIKE_HOURS = (3.0, 0.25)  # differ by under so many standard errors, and this share of their rate
PRIOR_RESIDUALS = 6.0  # that the dispersion starts from, each as for pairs of people
LARGEST_RESIDUAL = 30.0  # squared standard errors; a weekly event is no sign of dispersion
UNBELIEVED = 0.2  # a smaller chance that a difference is real counts as none
TINY = 1e-12


def day_factors(people: Floats, seconds: Floats) -> Floats:
    """From those counted and watched as (cell, day or NO_DAY, hour or UNDATED).

    They are (cell, day, hour), and multiply the hour's rate over all days.
    """
    factors = np.ones((len(people), WEEK, HOURS))
    known = seconds.any(axis=2).sum(axis=1) > 1
    known &= people.any(axis=(1, 2))
    if known.any():
        factors[known] = _fitted(people[known], seconds[known])
    return factors


def usual_hours(seconds: Floats, day: int | None) -> Floats:
    """Each hour's share of the watching on one day, or on all, as (cell, hour)."""
    weights = seconds[:, :, :HOURS].sum(axis=1) + TINY
    for days in () if day is None else (np.flatnonzero(KINDS[day] == KINDS), [day]):
        weights *= AMPLE_WATCHING / weights.sum(axis=1, keepdims=True)
        weights += seconds[:, days, :HOURS].sum(axis=1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _fitted(people: Floats, seconds: Floats) -> Floats:
    counts, watched = people[:, :WEEK, :HOURS], seconds[:, :WEEK, :HOURS].copy()
    by_hour, by_day, of_kinds = people.sum(axis=1), counts.sum(axis=2), OF_KIND @ counts
    dispersion = _dispersion(counts, watched)
    day, kind_hour, day_hour = np.ones(by_day.shape), np.ones(counts.shape), np.ones(counts.shape)
    base = pooled = _base(by_hour, seconds, np.ones(counts.shape))
    for _ in range(ROUNDS):
        expected = np.einsum("cdh,ch->cd", watched * kind_hour * day_hour, base)
        kind = _factor(by_day @ OF_KIND.T, (day * expected) @ OF_KIND.T, dispersion, KIND_DOUBT)
        day = _factor(by_day, kind[:, KINDS] * expected, dispersion, DAY_DOUBT)
        all_day = (kind[:, KINDS] * day)[..., None]
        base = _base(by_hour, seconds, all_day * kind_hour * day_hour)
        expected = watched * all_day * base[:, None]
        kind_hour = _hour_factors(of_kinds, OF_KIND @ (expected * day_hour), dispersion)[:, KINDS]
        day_hour = _hour_factors(counts, expected * kind_hour, dispersion)
    factors, varies = all_day * kind_hour * day_hour, (all_day != 1).any(axis=(1, 2))
    exposure = _exposure(seconds[varies], factors[varies])[:, :HOURS] + AMPLE_WATCHING
    base[varies] = _among_like_hours(base[varies], exposure, dispersion[varies])
    rates = base[:, None] * factors
    return np.asarray((rates + TINY) / (pooled[:, None] + TINY))


def _base(people: Floats, seconds: Floats, factors: Floats) -> Floats:
    """Each hour's rate where the factors are 1. It leans on the whole day, as any hour does."""
    exposure = _exposure(seconds, factors)
    all_day = people.sum(axis=1, keepdims=True) / (exposure.sum(axis=1, keepdims=True) + TINY)
    return np.asarray((people + AMPLE_WATCHING * all_day) / (exposure + AMPLE_WATCHING))[:, :HOURS]


def _exposure(seconds: Floats, factors: Floats) -> Floats:
    """The seconds watched in each hour, each counted as many times as its factors say."""
    exposure = seconds[:, NO_DAY].copy()
    exposure[:, :HOURS] += np.einsum("cdh,cdh->ch", seconds[:, :WEEK, :HOURS], factors)
    return exposure


def _among_like_hours(rates: Floats, exposure: Floats, dispersion: Floats) -> Floats:
    """Where days differ, fewer stand behind each figure. So hours that look alike are pooled."""
    roots, variances = np.sqrt(rates), dispersion / (4 * exposure)
    gaps, weights = (roots[:, None] - roots[..., None]) ** 2, exposure[:, None]
    for limits in (LIKE_HOURS[0] ** 2 * variances, LIKE_HOURS[1] ** 2 * rates / 8 + TINY):
        weights = weights * np.maximum(1 - gaps / (limits[:, None] + limits[..., None]), 0)
    return np.asarray(np.einsum("chg,cg->ch", weights, rates) / weights.sum(axis=2))


def _factor(counted: Floats, expected: Floats, dispersion: Floats, doubt: float) -> Floats:
    belief = _belief(_surprise(counted, expected, dispersion), doubt)
    return _believed(counted, expected, belief)


def _hour_factors(counted: Floats, expected: Floats, dispersion: Floats) -> Floats:
    """An hour may stand out alone, or along with the rest of a day that has another shape."""
    surprise = _surprise(counted, expected, dispersion[..., None])
    capped = np.minimum(surprise, HOUR_DOUBT).sum(axis=2, keepdims=True)
    chance = (expected > TINY).sum(axis=2, keepdims=True) + HOUR_DOUBT
    together = 1 - chance / np.maximum(capped, chance)  # as in the James-Stein estimator
    return _believed(counted, expected, np.maximum(_belief(surprise, HOUR_DOUBT), together))


def _surprise(counted: Floats, expected: Floats, dispersion: Floats) -> Floats:
    """The squared standard errors between the two. Anscombe's root evens out a count's variance."""
    roots = [np.sqrt(people / dispersion + 3 / 8) for people in (counted, expected)]
    return np.asarray(4 * (roots[0] - roots[1]) ** 2 / (1 + DAY_TO_DAY**2 * expected / dispersion))


def _belief(surprise: Floats, doubt: float) -> Floats:
    chance = 1 / (1 + np.exp((doubt - surprise) / 2))
    return np.asarray(np.maximum(chance - UNBELIEVED, 0) / (1 - UNBELIEVED))


def _believed(counted: Floats, expected: Floats, belief: Floats) -> Floats:
    return np.asarray(1 + belief * (counted - expected) / (expected + 1 / 2))


def _dispersion(counts: Floats, watched: Floats) -> Floats:
    """The variance of a count over its mean, as (cell, 1), from how like days differ in an hour.

    It is 1 where people come one by one, and more where they come in groups.
    """
    share = watched / ((OF_KIND @ watched)[:, KINDS] + TINY)
    expected = share * (OF_KIND @ counts)[:, KINDS]
    expected *= counts.sum(axis=2, keepdims=True) / (expected.sum(axis=2, keepdims=True) + TINY)
    residuals = np.minimum((counts - expected) ** 2 / (expected + TINY), LARGEST_RESIDUAL)
    freedom = ((1 - share) * (expected > TINY)).sum(axis=(1, 2))
    ratio = (residuals.sum(axis=(1, 2)) + 2 * PRIOR_RESIDUALS) / (freedom + PRIOR_RESIDUALS)
    return np.asarray(np.maximum(ratio, 1)[:, None])
