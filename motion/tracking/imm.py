"""An interacting multiple model filter over (x, y, vx, vy), for many people at once.

Its modes are standing, walking straight, and turning left or right. Symbols are the textbook's.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.records import Estimate, Floats, Record, layout

# One entry for each mode: standing, straight, left, right.
TURN_RATE = (0.0, 0.0, 1.0, -1.0)  # rad/s
BRAKING = (6.0, 0.0, 0.0, 0.0)  # 1/s
ACCELERATION_NOISE = (0.02, 0.08, 0.5, 0.5)  # m²/s³
SWAY_NOISE = (0.004, 0.002, 0.002, 0.002)  # m²/s
DWELL = (8.0, 5.0, 1.5, 1.5)  # s that a mode lasts
FIRST_WEIGHT = (0.2, 0.6, 0.1, 0.1)
SUCCESSOR = (  # where each mode leads when it ends
    (0.0, 0.4, 0.3, 0.3),
    (0.2, 0.0, 0.4, 0.4),
    (0.2, 0.7, 0.0, 0.1),
    (0.2, 0.7, 0.1, 0.0),
)
MODES = len(TURN_RATE)


class Filter(Record):  # type: ignore[misc]
    """Each mode's mean, covariance and weight."""


FILTER = layout(
    Filter, [("x", "<f8", (MODES, 4)), ("P", "<f8", (MODES, 4, 4)), ("mu", "<f8", (MODES,))]
)


class MotionModel(Record):  # type: ignore[misc]
    """How each mode moves on in one step, and how modes switch."""


MOTION_MODEL = layout(
    MotionModel,
    [("F", "<f8", (MODES, 4, 4)), ("Q", "<f8", (MODES, 4, 4)), ("switch", "<f8", (MODES, MODES))],
)


class Measurement(Record):  # type: ignore[misc]
    """What one filter is told at one time."""


MEASUREMENT = layout(
    Measurement,
    [
        ("filter", "<i8"),  # its index
        ("dt", "<f8"),  # since its last step
        ("z", "<f8", (2,)),
        ("variance", "<f8"),  # of z, each way; inf if the person was not seen
        ("smear", "<f8", (2,)),  # a further error of z, as one standard deviation along a line
        ("first", "?"),  # start afresh, at z
        ("velocity", "<f8", (2,)),  # a guess for a first measurement
        ("velocity_variance", "<f8"),
    ],
    align=True,
)


class Scratch(Record):  # type: ignore[misc]
    """Working space."""


SCRATCH = layout(
    Scratch,
    [
        ("model", MOTION_MODEL),
        ("mixed", FILTER),
        ("vector", "<f8", (4,)),
        ("matrix", "<f8", (2, 4)),
    ],
)


def step(
    filters: NDArray[Filter],
    measurements: NDArray[Measurement],
    estimates: NDArray[Estimate],
    predict: bool,
    update: bool,
) -> None:
    """Apply each in turn, and write its estimate. A scan is associated between halves."""
    # A record does not keep its array alive inside a kernel, so the scratch is made out here.
    step_in(filters, measurements, estimates, predict, update, np.zeros(1, SCRATCH))


@kernel
def describe(model: MotionModel, dt: float) -> None:
    """Fill in a zeroed or used model for a step of `dt`."""
    for m in range(MODES):
        turn, fade = TURN_RATE[m] * dt, math.exp(-BRAKING[m] * dt)
        cos, sin, ahead, aside = fade * math.cos(turn), fade * math.sin(turn), dt, 0.0
        if TURN_RATE[m] != 0:
            ahead, aside = sin / TURN_RATE[m], (1 - cos) / TURN_RATE[m]
        noisy = dt  # the time over which noise in the velocity builds up
        if BRAKING[m] != 0:
            ahead = noisy = (1 - fade) / BRAKING[m]
        F, Q, q = model["F"], model["Q"], ACCELERATION_NOISE[m]
        F[m, 0, 3], F[m, 1, 2], F[m, 2, 3], F[m, 3, 2] = -aside, aside, -sin, sin
        for i in range(2):
            F[m, i, i], F[m, i, i + 2], F[m, i + 2, i + 2] = 1.0, ahead, cos
            Q[m, i, i] = q * noisy * noisy * noisy / 3 + SWAY_NOISE[m] * dt
            Q[m, i, i + 2] = Q[m, i + 2, i] = q * noisy * noisy / 2
            Q[m, i + 2, i + 2] = q * noisy
        stay = math.exp(-dt / DWELL[m])
        for n in range(MODES):
            model["switch"][m, n] = stay if n == m else (1 - stay) * SUCCESSOR[m][n]


@kernel
def _blend(state: Filter, weights: Floats, mean: Floats, covariance: Floats) -> None:
    """The moments of a mixture of the modes."""
    x, P = state["x"], state["P"]
    for i in range(4):
        total = 0.0
        for m in range(MODES):
            total += weights[m] * x[m, i]
        mean[i] = total
        for j in range(i + 1):
            total = 0.0
            for m in range(MODES):
                total += weights[m] * (P[m, i, j] + (x[m, i] - mean[i]) * (x[m, j] - mean[j]))
            covariance[i, j] = covariance[j, i] = total


@kernel
def _mix(state: Filter, model: MotionModel, mixed: Filter, weights: Floats) -> None:
    for n in range(MODES):
        total = 0.0
        for m in range(MODES):
            weights[m] = model["switch"][m, n] * state["mu"][m]
            total += weights[m]
        for m in range(MODES):
            weights[m] /= total
        mixed["mu"][n] = total
        _blend(state, weights, mixed["x"][n], mixed["P"][n])


@kernel
def _propagate(mixed: Filter, model: MotionModel, state: Filter, row: Floats) -> None:
    F, x, P = model["F"], mixed["x"], mixed["P"]
    for m in range(MODES):
        state["mu"][m] = mixed["mu"][m]
        for i in range(4):
            moved = 0.0
            for j in range(4):
                moved += F[m, i, j] * x[m, j]
                total = 0.0
                for k in range(4):
                    total += F[m, i, k] * P[m, k, j]
                row[j] = total
            state["x"][m, i] = moved
            for j in range(i + 1):
                total = model["Q"][m, i, j]
                for k in range(4):
                    total += row[k] * F[m, j, k]
                state["P"][m, i, j] = state["P"][m, j, i] = total


@kernel
def _correct(state: Filter, m: int, measurement: Measurement, H_P: Floats) -> float:
    """The Kalman update of one mode. Returns the measurement's log-likelihood, less a constant."""
    x, P = state["x"], state["P"]
    a, b, d = P[m, 0, 0] + measurement["variance"], P[m, 0, 1], P[m, 1, 1] + measurement["variance"]
    sx, sy = measurement["smear"][0], measurement["smear"][1]
    a, b, d = a + sx * sx, b + sx * sy, d + sy * sy
    det = a * d - b * b
    a, b, d = d / det, -b / det, a / det  # S⁻¹
    ex, ey = measurement["z"][0] - x[m, 0], measurement["z"][1] - x[m, 1]
    for i in range(4):
        H_P[0, i], H_P[1, i] = P[m, 0, i], P[m, 1, i]
    for i in range(4):
        kx, ky = H_P[0, i] * a + H_P[1, i] * b, H_P[0, i] * b + H_P[1, i] * d
        x[m, i] += kx * ex + ky * ey
        for j in range(i + 1):
            P[m, i, j] = P[m, j, i] = P[m, i, j] - kx * H_P[0, j] - ky * H_P[1, j]
    return float(-0.5 * (a * ex * ex + 2 * b * ex * ey + d * ey * ey + math.log(det)))


@kernel
def _update(state: Filter, measurement: Measurement, logs: Floats, scratch: Floats) -> None:
    best, total, mu = -math.inf, 0.0, state["mu"]
    for m in range(MODES):
        logs[m] = _correct(state, m, measurement, scratch)
        best = max(best, logs[m])
    for m in range(MODES):
        mu[m] *= math.exp(logs[m] - best)
        total += mu[m]
    for m in range(MODES):
        mu[m] = max(mu[m] / total, 1e-12)  # no mode ever dies out


@kernel
def _start(state: Filter, measurement: Measurement) -> None:
    for m in range(MODES):
        state["mu"][m] = FIRST_WEIGHT[m]
        for i in range(4):
            state["x"][m, i] = measurement["z"][i] if i < 2 else measurement["velocity"][i - 2]
            for j in range(4):
                state["P"][m, i, j] = 0.0
            state["P"][m, i, i] = (
                measurement["variance"] if i < 2 else measurement["velocity_variance"]
            )
        for i in range(2):
            for j in range(2):
                state["P"][m, i, j] += measurement["smear"][i] * measurement["smear"][j]


@kernel
def step_in(
    filters: NDArray[Filter],
    measurements: NDArray[Measurement],
    estimates: NDArray[Estimate],
    predict: bool,
    update: bool,
    scratch: NDArray[Scratch],
) -> None:
    """As `step`, for kernels. `scratch` is one record, zeroed or used."""
    model, mixed = scratch[0]["model"], scratch[0]["mixed"]
    vector, matrix, described = scratch[0]["vector"], scratch[0]["matrix"], -1.0
    for k in range(len(measurements)):
        measurement, out = measurements[k], estimates[k]
        state = filters[measurement["filter"]]
        if measurement["first"]:
            _start(state, measurement)
        elif predict:
            if measurement["dt"] != described:
                described = measurement["dt"]
                describe(model, described)
            _mix(state, model, mixed, vector)
            _propagate(mixed, model, state, vector)
        if predict or measurement["first"]:
            _blend(state, state["mu"], out["predicted_mean"], out["predicted_covariance"])
        if update:
            if not measurement["first"] and measurement["variance"] < math.inf:
                _update(state, measurement, vector, matrix)
            _blend(state, state["mu"], out["mean"], out["covariance"])
