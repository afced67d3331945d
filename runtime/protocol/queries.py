"""What a client may ask, and within which limits. docs/protocol.md describes each query."""

import math
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Annotated, Literal, TypeAlias

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from trodden.motion.traffic.hours import Day

PROTOCOL_VERSION = 1
MAX_REQUEST_BYTES = 2 * 1024 * 1024
MAX_ROWS = 5_000
MAX_HORIZON = 120.0  # s
MIN_STEP = 0.01  # s
MAX_STEPS = 1_200
MAX_OCCUPANCY_HORIZON = 30.0  # s
MAX_OCCUPANCY_STEPS = 100
MAX_RADIUS = 2.0  # m
MAX_PATHS = 10_000
MAX_COORDINATE = 1e8  # m

Time = Annotated[float, Meta(ge=-1e11, le=1e11)]
Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
TimedPath = Annotated[
    list[tuple[Time, Coordinate, Coordinate]], Meta(min_length=1, max_length=MAX_ROWS)
]
Horizon = Annotated[float, Meta(gt=0, le=MAX_HORIZON)]
Step = Annotated[float, Meta(ge=MIN_STEP, le=MAX_HORIZON)]
TrackId = Annotated[int, Meta(ge=0, le=2**62)]
Count = Annotated[int, Meta(ge=1, le=MAX_PATHS)]
Hour = Annotated[int, Meta(ge=0, le=23)]
Bounds = tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class QueryError(Exception):
    """Becomes a reply with `ok` false."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def forecast_times(horizon: float, step: float) -> NDArray[np.float64]:
    """One step, two steps, and so on up to the horizon. Raises ValueError past the limits."""
    if not 0 < horizon <= MAX_HORIZON:
        raise ValueError(f"horizon must be above 0 and at most {MAX_HORIZON:g} s")
    if not MIN_STEP <= step <= horizon:
        raise ValueError(f"step must be between {MIN_STEP:g} s and the horizon")
    steps = math.floor(horizon / step + 1e-6)
    if steps > MAX_STEPS:
        raise ValueError(f"horizon / step must be at most {MAX_STEPS}")
    return step * np.arange(1.0, steps + 1)


class Query(Struct, tag_field="op", forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    @property
    def is_live(self) -> bool:
        """Whether the answer depends on who is there now."""
        return False

    @property
    def is_brief(self) -> bool:
        """Whether the answer takes a few milliseconds at most."""
        return False


class Status(Query, tag="status"):
    pass


class Snapshot(Query, tag="snapshot"):
    cursor: Annotated[str, Meta(pattern=r"^\d{1,18}:\d{1,18}:\d{1,18}$")] | None = None


class MatchQuery(Query, tag="match"):
    history: TimedPath | None = None
    track: TrackId | None = None

    def __post_init__(self) -> None:
        _check_subject(self.history, self.track)

    @property
    def is_live(self) -> bool:
        return self.track is not None


class Predict(Query, tag="predict"):
    history: TimedPath | None = None
    track: TrackId | Literal["all"] | None = None
    horizon: Horizon = 4.8
    step: Step = 0.4
    method: Literal["routes", "transitions"] = "routes"

    def __post_init__(self) -> None:
        _check_subject(self.history, self.track)
        forecast_times(self.horizon, self.step)

    @property
    def is_live(self) -> bool:
        return self.track is not None

    @property
    def is_brief(self) -> bool:
        return isinstance(self.track, int)


class TrafficQuery(Query, tag="traffic"):
    bounds: Bounds | None = None
    hour: Hour | None = None
    day: Day | None = None

    def __post_init__(self) -> None:
        _check_bounds(self.bounds)


class WeekQuery(Query, tag="week"):
    bounds: Bounds | None = None

    def __post_init__(self) -> None:
        _check_bounds(self.bounds)


class PlaceQuery(Query, tag="place"):
    bounds: Bounds

    def __post_init__(self) -> None:
        _check_bounds(self.bounds)


class Occupancy(Query, tag="occupancy"):
    bounds: Bounds | None = None
    resolution: Annotated[float, Meta(ge=0.05, le=10)] = 0.5
    horizon: Annotated[float, Meta(gt=0, le=MAX_OCCUPANCY_HORIZON)] = 4.8
    step: Step = 0.4

    def __post_init__(self) -> None:
        _check_bounds(self.bounds)
        if len(forecast_times(self.horizon, self.step)) > MAX_OCCUPANCY_STEPS:
            raise ValueError(f"horizon / step must be at most {MAX_OCCUPANCY_STEPS}")

    @property
    def is_live(self) -> bool:
        return True


class Packed(Struct, forbid_unknown_fields=True):
    """Little-endian values in row-major order."""

    dtype: str
    shape: tuple[Count, Count, Count]
    data: memoryview  # of the request, which may be megabytes

    def unpacked(self) -> NDArray[np.floating]:
        if self.dtype not in ("float32", "float64"):
            raise ValueError("the `dtype` of `paths` must be float32 or float64")
        dtype = np.dtype(self.dtype).newbyteorder("<")
        if math.prod(self.shape) * dtype.itemsize != self.data.nbytes:
            raise ValueError("the `data` of `paths` does not fill its `shape`")
        return np.frombuffer(self.data, dtype).reshape(self.shape)


class Cost(Query, tag="cost"):
    path: TimedPath | None = None
    times: Annotated[list[Time], Meta(min_length=1, max_length=MAX_ROWS)] | None = None
    paths: Packed | list[list[tuple[Coordinate, Coordinate]]] | None = None
    radius: Annotated[float, Meta(ge=0.1, le=MAX_RADIUS)] = 1.0
    hour: Hour | Literal["all"] | None = None
    day: Day | Literal["all"] | None = None
    live: bool = True
    per_step: bool = False

    def __post_init__(self) -> None:
        if not (self.path is None) == (self.times is not None) == (self.paths is not None):
            raise ValueError("give either `path`, or `times` and `paths`")
        name, times = "path" if self.path else "times", self._times
        check_increasing(times, name)
        if times[-1] - times[0] < MIN_STEP:
            raise ValueError(f"`{name}` needs two rows or more, and must last {MIN_STEP:g} s")
        if isinstance(self.paths, list):
            if {len(path) for path in self.paths} != {len(times)}:
                raise ValueError("each of `paths` needs an x and a y for each of `times`")
            if len(self.paths) > MAX_PATHS:
                raise ValueError(f"there may be at most {MAX_PATHS} `paths`")
            data = np.fromiter(chain.from_iterable(chain(*self.paths)), "<f8").tobytes()
            self.paths = Packed("float64", (len(self.paths), len(times), 2), memoryview(data))
        if self.paths and (self.paths.shape[1:] != (len(times), 2)):
            raise ValueError(f"the `shape` of `paths` must be [paths, {len(times)}, 2]")
        if self.paths and not _is_within(self.paths.unpacked(), MAX_COORDINATE):
            raise ValueError(f"`paths` must hold numbers within {MAX_COORDINATE:g} of zero")

    def timed_paths(self) -> tuple[NDArray[np.float64], NDArray[np.complex128]]:
        """The times, and the points as (path, time)."""
        if isinstance(self.paths, Packed):
            points = self.paths.unpacked().astype(np.float64)
        else:
            points = np.array([self.path], float)[..., 1:].copy()
        return np.array(self._times, float), points.view(np.complex128)[..., 0]

    @property
    def _times(self) -> list[float]:
        return self.times or [row[0] for row in self.path or ()]

    @property
    def is_live(self) -> bool:
        return self.live


AnyQuery: TypeAlias = (
    Status
    | Snapshot
    | MatchQuery
    | Predict
    | TrafficQuery
    | WeekQuery
    | PlaceQuery
    | Occupancy
    | Cost
)
_decoder: msgspec.msgpack.Decoder[AnyQuery] = msgspec.msgpack.Decoder(AnyQuery)


def decode_query(request: bytes | memoryview) -> AnyQuery:
    if len(request) > MAX_REQUEST_BYTES:
        raise QueryError("too_large", f"a query may have at most {MAX_REQUEST_BYTES} bytes")
    try:
        return _decoder.decode(request)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise QueryError("bad_request", str(error)[:300]) from None


def _is_within(values: NDArray[np.floating], limit: float) -> bool:
    """NaN is not."""
    return -limit <= float(values.min()) and float(values.max()) <= limit


def _check_subject(history: list[tuple[float, float, float]] | None, track: object) -> None:
    if (history is None) == (track is None):
        raise ValueError("give either `history` or `track`")
    check_increasing([row[0] for row in history or ()], "history")


def _check_bounds(bounds: tuple[float, float, float, float] | None) -> None:
    if bounds and (bounds[0] >= bounds[2] or bounds[1] >= bounds[3]):
        raise ValueError("`bounds` must be the least x and y, then the greatest x and y")


def check_increasing(times: Sequence[float], name: str) -> None:
    if any(later <= earlier for earlier, later in pairwise(times)):
        raise ValueError(f"the times in `{name}` must increase")
