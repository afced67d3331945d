"""The records that pass from one stage to the next, as structured arrays.

Positions are in the map frame. Within one array, the rows of one id are in time order.
"""

from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Points: TypeAlias = NDArray[np.complex128]  # x + iy
Flags: TypeAlias = NDArray[np.bool_]

SAMPLE_PERIOD = 0.4  # s between the clusters of one person
DEFAULT_MAX_SAMPLES = 400_000  # that a model keeps


class Record(np.void):  # type: ignore[misc]
    """One row of a structured array. Each kind has a subclass, so that mypy tells them apart.

    NumPy's stubs forbid subclasses of `void`, though NumPy allows them: hence each `type: ignore`.
    """


R = TypeVar("R", bound=Record)


def layout(kind: type[R], fields: list[tuple[Any, ...]], align: bool = False) -> np.dtype[R]:
    """The dtype of a kind of record. At run time it is a plain one, as numba needs."""
    return cast("np.dtype[R]", np.dtype(fields, align=align))


class Position(Record):  # type: ignore[misc]
    """A row of a track file."""


POSITION = layout(
    Position,
    [
        ("t", "<f8"),
        ("id", "<i8"),
        ("x", "<f8"),
        ("y", "<f8"),
        ("last", "?"),  # no later row has this id
    ],
    align=True,
)


class Estimate(Record):  # type: ignore[misc]
    """What the tracker's filter believes about one person at one time, over (x, y, vx, vy)."""


ESTIMATE = layout(
    Estimate,
    [
        ("t", "<f8"),
        ("id", "<i8"),
        ("mean", "<f8", (4,)),
        ("covariance", "<f8", (4, 4)),
        ("predicted_mean", "<f8", (4,)),
        ("predicted_covariance", "<f8", (4, 4)),
        ("position", "<f8", (2,)),  # the best fix: a track file's own row, else the mean
        ("confidence", "<f8"),  # that this is a person, from 0 to 1
        ("seen", "?"),
        ("linked", "?"),  # the person was watched all the way from this id's previous row
    ],
    align=True,
)


class Cluster(Record):  # type: ignore[misc]
    """The weighted samples of one person at one time, summed up over (x, y, θ, v)."""


CLUSTER = layout(
    Cluster,
    [
        ("t", "<f8"),
        ("id", "<i8"),
        ("mean", "<f8", (4,)),
        ("covariance", "<f8", (4, 4)),
        ("position", "<f8", (2,)),  # the best fix at `t`, free of sampling noise
        ("hindsight", "<f8"),  # s by which the later of the fixes behind `position` follows `t`
        ("linked", "?"),  # this id's previous cluster was one SAMPLE_PERIOD ago, with no break
    ],
    align=True,
)
