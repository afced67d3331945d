"""Takes estimates from the tracker's frame into the map."""

from numpy.typing import NDArray

from trodden.motion.jit import kernel
from trodden.motion.records import Estimate, Floats
from trodden.motion.se2 import SE2


def transformed(estimates: NDArray[Estimate], map_from_odom: SE2) -> NDArray[Estimate]:
    """Changes them in place."""
    _transform(estimates, map_from_odom.position, map_from_odom.rotation)
    return estimates


@kernel
def _move(vector: Floats, first: int, shift: complex, spin: complex) -> None:
    moved = shift + spin * complex(vector[first], vector[first + 1])
    vector[first], vector[first + 1] = moved.real, moved.imag


@kernel
def _move_belief(mean: Floats, covariance: Floats, shift: complex, spin: complex) -> None:
    _move(mean, 0, shift, spin)
    _move(mean, 2, 0j, spin)
    for _ in range(2):  # R P, transposed, twice
        for i in range(4):
            _move(covariance[i], 0, 0j, spin)
            _move(covariance[i], 2, 0j, spin)
        for i in range(4):
            for j in range(i):
                covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]


@kernel
def _transform(estimates: NDArray[Estimate], shift: complex, spin: complex) -> None:
    for estimate in estimates:
        _move(estimate["position"], 0, shift, spin)
        _move_belief(estimate["mean"], estimate["covariance"], shift, spin)
        _move_belief(estimate["predicted_mean"], estimate["predicted_covariance"], shift, spin)
