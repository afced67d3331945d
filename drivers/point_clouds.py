"""ROS's PointCloud2 and Livox's CustomMsg, read in place from their serialised bytes."""

import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trodden.runtime.protocol.sensors import MAX_POINTS, Cloud

MOST_USED = 140_000  # points; a finer cloud is thinned
FLAT = 1e-4  # m
LONGEST_SWEEP = 1.0  # s
TIME_FIELDS = ("time", "t", "timestamp", "offset_time", "time_offset", "ts")
TIME_UNITS = (1.0, 1e-3, 1e-6, 1e-9)  # s; drivers give one name to several of them
DATATYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), 1))
MOST_FIELDS = 256
LIVOX_FIELDS = {"offset_time": (0, "u4"), "x": (4, "f4"), "y": (8, "f4"), "z": (12, "f4")}
LIVOX_POINT = 19  # bytes, which ROS 2 pads to 20


class BadCloud(ValueError):
    """It says why a cloud cannot be used."""


@dataclass(frozen=True)
class PointCloud:
    stamp: float
    frame: str
    fields: dict[str, NDArray[Any]]  # x, y, z and perhaps a time, by row and column

    @property
    def size(self) -> int:
        return self.fields["x"].size

    @property
    def is_flat(self) -> bool:
        """Whether it is only a 2D scanner's returns."""
        x, _, z = abs(self.points(2000)[0].T)
        return bool((x > 0).any() and np.ptp(z[x > 0]) < FLAT)

    def points(self, most: int = MOST_USED) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Rows of x, y and z, some of them perhaps invalid; and their delays, or else none."""
        stride = (self.size - 1) // most + 1 | 1  # odd, so as not to keep to a few rings
        x, y, z, *times = (field.reshape(-1)[::stride] for field in self.fields.values())
        points = np.empty((len(x), 3), np.float32)
        with np.errstate(all="ignore"):
            points[:, 0], points[:, 1], points[:, 2] = x, y, z
            if not times:
                return points, np.zeros(0, np.float32)
            is_valid = abs(points[:, 0]) + abs(points[:, 2]) > 0  # the others may have any time
            return points, _delays(times[0], is_valid, self.stamp)


def read_cloud(data: bytes, *, is_livox: bool, is_ros1: bool = False) -> PointCloud:
    try:
        cursor = _Cursor(data, is_ros1)
        stamp, frame = cursor.header()
        return PointCloud(stamp, frame, (_livox_fields if is_livox else _fields)(cursor))
    except (struct.error, UnicodeDecodeError):
        raise BadCloud("it is cut short or damaged") from None


def sent_cloud(cloud: Cloud) -> PointCloud:
    fields = dict(zip("xyz", np.frombuffer(cloud.points, "<f4").reshape(-1, 3).T, strict=True))
    if cloud.delays:
        fields["time"] = delays = np.frombuffer(cloud.delays, "<f4")
        if (abs(delays) > LONGEST_SWEEP).any():
            raise BadCloud(f"its `delays` must be within {LONGEST_SWEEP:g} s, and in seconds")
    return PointCloud(cloud.t, "", fields)


class _Cursor:
    """ROS 1 packs little-endian values. ROS 2's CDR aligns each, after four bytes of its own."""

    def __init__(self, data: bytes, is_ros1: bool) -> None:
        self.data, self.is_ros1, self.at = data, is_ros1, 0 if is_ros1 else 4
        self.order = "<" if is_ros1 or data[1:2] == b"\x01" else ">"

    def take(self, code: str) -> int:
        size = struct.calcsize(code)
        self.at += size + (0 if self.is_ros1 else (4 - self.at) % size)
        return int(struct.unpack_from(self.order + code, self.data, self.at - size)[0])

    def block(self) -> memoryview:
        size = self.take("I")
        self.at += size
        if self.at > len(self.data):
            raise struct.error
        return memoryview(self.data)[self.at - size : self.at]

    def text(self) -> str:
        return str(self.block(), "utf-8").rstrip("\0")

    def header(self) -> tuple[float, str]:
        if self.is_ros1:
            self.take("I")  # a serial number
        return self.take("i") + self.take("I") / 1e9, self.text()


def _fields(cursor: _Cursor) -> dict[str, NDArray[Any]]:
    rows, columns, layout = cursor.take("I"), cursor.take("I"), {}
    if (count := cursor.take("I")) > MOST_FIELDS:
        raise struct.error
    for _ in range(count):
        name, offset, datatype, _ = cursor.text(), *map(cursor.take, "IBI")
        if datatype in DATATYPES:
            layout[name] = offset, DATATYPES[datatype]
    is_bigendian, point_step, row_step = map(cursor.take, "BII")
    data = cursor.block()
    if not rows * columns:  # as a covered camera's may be
        return dict.fromkeys("xyz", np.zeros(0))
    if not layout.keys() >= set("xyz"):
        raise BadCloud(f"it has no x, y and z, but only {', '.join(layout)[:100] or 'no field'}")
    # Many drivers leave `row_step` wrong, where rows have no padding.
    is_padded = columns * point_step < row_step <= len(data) // rows
    strides = row_step if is_padded else columns * point_step, point_step
    return _views(data, layout, ">" if is_bigendian else "<", (rows, columns), strides)


def _livox_fields(cursor: _Cursor) -> dict[str, NDArray[Any]]:
    *_, count = map(cursor.take, "QIBBBBI")
    data, step = memoryview(cursor.data)[cursor.at :], LIVOX_POINT + (not cursor.is_ros1)
    return _views(data, LIVOX_FIELDS, cursor.order, (1, count), (count * step, step))


def _views(
    data: memoryview,
    layout: dict[str, tuple[int, str]],
    order: str,
    shape: tuple[int, int],
    strides: tuple[int, int],
) -> dict[str, NDArray[Any]]:
    if not (size := math.prod(shape)):
        return dict.fromkeys("xyz", np.zeros(0))
    if size > MAX_POINTS:
        raise BadCloud(f"it has {size:,} points, and may have at most {MAX_POINTS:,}")
    views: dict[str, NDArray[Any]] = {}
    for name in ["x", "y", "z", *[name for name in TIME_FIELDS if name in layout][:1]]:
        offset, kind = layout[name][0], np.dtype(order + layout[name][1])
        if (end := offset + kind.itemsize) > strides[1]:
            raise BadCloud(f"its `{name}` lies outside its point_step of {strides[1]} bytes")
        if (shape[0] - 1) * strides[0] + (shape[1] - 1) * strides[1] + end > len(data):
            raise BadCloud(f"its {len(data):,} bytes are too few for its {size:,} points")
        views[name] = np.ndarray(shape, kind, data, offset, strides)
    return views


def _delays(times: NDArray[Any], is_valid: NDArray[np.bool_], t: float) -> NDArray[np.float32]:
    """Times may count from the stamp `t`, from the epoch, or by the sensor's own clock."""
    times = times.astype(np.float64)
    times[~is_valid] = np.nan
    first, last = np.fmin.reduce(times, initial=np.inf), np.fmax.reduce(times, initial=-np.inf)
    unit = next((unit for unit in TIME_UNITS if 0 < (last - first) * unit < LONGEST_SWEEP), 0.0)
    if not unit:
        return np.zeros(0, np.float32)
    starts = first * unit, first * unit - t
    start = min(starts, key=abs) if min(map(abs, starts)) < LONGEST_SWEEP else 0.0
    return np.asarray(np.fmax(times - first, 0) * unit + start, np.float32)
