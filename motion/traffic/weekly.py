"""How much busier or quieter a cell is on each day of the week than its hours alone would say.

The people who pass in an hour h of a day d are taken to come at the rate

    base(h) * kind(k) * day(d) * kind_hour(k, h) * day_hour(d, h)

where k is the kind of day: working day or weekend. Each factor stays 1 until the count differs from
what the others expect by more than chance would: that of arrivals, and the luck by which whole days
swing. So a day that was seldom watched leans on like days and then on all, and a place with no
weekly pattern keeps the figures of all its days together.
"""

import numpy as np

from trodden.motion.records import Floats
from trodden.motion.traffic.flows import AMPLE_WATCHING
from trodden.motion.traffic.hours import DAYS, HOURS, NO_DAY, WEEK

KINDS = np.array([int(day in ("sat", "sun")) for day in DAYS])
OF_KIND = np.eye(2)[:, KINDS]  # (kind, day)
PAIRS = np.nonzero(np.triu(KINDS[:, None] == KINDS, 1))  # of like days
# The pairs that say how far each day may be off by chance, and then each kind, as (pair, 7 + 2).
WITNESSES = (np.array(PAIRS)[..., None] != np.arange(WEEK + 2)).all(axis=0)
ROUNDS = 6  # of fitting each term to what the others leave
# The relative standard deviation of a day's luck. An hour's is taken to be the least.
LEAST_SWING, MOST_SWING = 0.08, 0.36
CAUTION = 4.0  # times the variance between like days, which so few of them may well understate
# The squared standard errors at which a difference is half believed. Where there are more factors,
# there are more chances of a fluke.
KIND_DOUBT, DAY_DOUBT, HOUR_DOUBT = 4.0, 10.0, 14.0
LIKE_HOURS = (3.0, 0.25)  # differ by under so many standard errors, and this share of their rate
PRIOR_RESIDUALS = 6.0  # that the dispersion starts from, each as for pairs of people
LARGEST_RESIDUAL = 30.0  # squared standard errors; a weekly event is no sign of dispersion
UNBELIEVED = 0.2  # a smaller chance that a difference is real counts as none
TINY = 1e-12
MOST_REMEMBERED = 1_024  # cells

# By a hash of a cell's counts. A controller asks about the same cells many times a second.
_remembered: dict[int, Floats] = {}


def day_factors(people: Floats, seconds: Floats) -> Floats:
    """From those counted and watched as (cell, day or NO_DAY, hour or UNDATED).

    They are (cell, day, hour), and multiply the hour's rate over all days.
    """
    factors, unfitted = np.ones((len(people), WEEK, HOURS)), {}
    may_vary = (seconds.any(axis=2).sum(axis=1) > 1) & people.any(axis=(1, 2))
    for cell in np.flatnonzero(may_vary).tolist():
        key = hash(people[cell].tobytes() + seconds[cell].tobytes())
        if (known := _remembered.get(key)) is None:
            unfitted[cell] = key
        else:
            factors[cell] = known
    if cells := list(unfitted):
        factors[cells] = fitted = _fitted(people[cells], seconds[cells])
        if len(_remembered) + len(cells) > MOST_REMEMBERED:
            _remembered.clear()
        _remembered.update(zip(unfitted.values(), map(np.copy, fitted), strict=True))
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
    by_hour, by_day = people.sum(axis=1), counts.sum(axis=2)
    dispersion = _dispersion(counts, watched)
    day, kind_hour, day_hour = np.ones(by_day.shape), np.ones(counts.shape), np.ones(counts.shape)
    base = pooled = _base(by_hour, seconds, np.ones(counts.shape))
    for _ in range(ROUNDS):
        expected = np.einsum("cdh,ch->cd", watched * kind_hour * day_hour, base)
        kind, day = _whole_days(by_day, expected, day, dispersion)
        all_day = (kind * day)[..., None]
        base = _base(by_hour, seconds, all_day * kind_hour * day_hour)
        expected = watched * all_day * base[:, None]
        kind_hour, day_hour = _single_hours(counts, expected, kind_hour, day_hour, dispersion)
    factors, varies = all_day * kind_hour * day_hour, (all_day != 1).any(axis=(1, 2))
    exposure = _exposure(seconds[varies], factors[varies])[:, :HOURS] + AMPLE_WATCHING
    base[varies] = _among_like_hours(base[varies], exposure, dispersion[varies])
    rates = base[:, None] * factors
    return np.asarray((rates + TINY) / (pooled[:, None] + TINY))


def _whole_days(
    counted: Floats, expected: Floats, day: Floats, dispersion: Floats
) -> tuple[Floats, Floats]:
    """The next kind(k) and day(d), each as (cell, day). Neither is in what is `expected`."""
    day_swing, kind_swing = np.split(_swings(counted, expected, dispersion), [WEEK], axis=1)
    of_kinds = counted @ OF_KIND.T, (day * expected) @ OF_KIND.T
    kind = _day_factor(*of_kinds, dispersion, kind_swing, KIND_DOUBT)[:, KINDS]
    return kind, _day_factor(counted, kind * expected, dispersion, day_swing, DAY_DOUBT)


def _single_hours(
    counted: Floats, expected: Floats, kind_hour: Floats, day_hour: Floats, dispersion: Floats
) -> tuple[Floats, Floats]:
    """The next kind_hour(k, h) and day_hour(d, h). Neither is in what is `expected`.

    Each is judged beside its day's luck, or a day that was busy by chance would be 24 busy hours.
    """
    prior, explained = dispersion / MOST_SWING**2, (expected * kind_hour * day_hour).sum(axis=2)
    luck = ((counted.sum(axis=2) + prior) / (explained + prior))[..., None]
    usual = expected * day_hour
    of_kinds = OF_KIND @ counted, OF_KIND @ usual, OF_KIND @ (usual * luck)
    kind_hour = _hour_factor(*of_kinds, dispersion)[:, KINDS]
    usual = expected * kind_hour
    return kind_hour, _hour_factor(counted, usual, usual * luck, dispersion)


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


def _swings(counted: Floats, expected: Floats, dispersion: Floats) -> Floats:
    """The relative variance that luck gives each day's count, and each kind's: (cell, 7 + 2).

    It is what like days differ by, beyond the noise of counts. A day is no witness for itself.
    """
    levels, noise = np.log((counted + 1 / 2) / (expected + 1 / 2)), dispersion / (expected + TINY)
    one, other = PAIRS
    noise = (noise[:, one] + noise[:, other]) / 2
    excess = np.minimum((levels[:, one] - levels[:, other]) ** 2 / 2 - noise, MOST_SWING**2)
    weights = 1 / (noise + LEAST_SWING**2) ** 2
    variance = (weights * excess) @ WITNESSES / (weights @ WITNESSES + 1)
    return np.asarray(np.clip(CAUTION * variance + LEAST_SWING**2, LEAST_SWING**2, MOST_SWING**2))


def _day_factor(
    counted: Floats, expected: Floats, dispersion: Floats, swing: Floats, doubt: float
) -> Floats:
    surprise = _surprise(counted, expected, dispersion, swing)
    return _believed(counted, expected, _belief(surprise, doubt))


def _hour_factor(counted: Floats, expected: Floats, lucky: Floats, dispersion: Floats) -> Floats:
    """An hour may stand out alone, or along with the rest of a day that has another shape."""
    surprise = _surprise(counted, lucky, dispersion[..., None], LEAST_SWING**2)
    capped = np.minimum(surprise, HOUR_DOUBT).sum(axis=2, keepdims=True)
    chance = (expected > TINY).sum(axis=2, keepdims=True) + HOUR_DOUBT
    together = 1 - chance / np.maximum(capped, chance)  # as in the James-Stein estimator
    return _believed(counted, expected, np.maximum(_belief(surprise, HOUR_DOUBT), together))


def _surprise(
    counted: Floats, expected: Floats, dispersion: Floats, swing: Floats | float
) -> Floats:
    """The squared standard errors between the two, where the mean has this relative variance.

    Anscombe's transform evens out the variance of such a negative binomial count.
    """
    one, other = (
        np.arcsinh(np.sqrt(swing * (people / dispersion + 3 / 8))) for people in (counted, expected)
    )
    return np.asarray(4 * (one - other) ** 2 / swing)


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
