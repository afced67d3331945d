"""Point clouds in bags: each driver's layout, what is refused, and which topics are used."""

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from tests.drivers.recordings.builders import T0, BagBuilder
from trodden.drivers.bags.storage import Storage
from trodden.drivers.point_clouds import BadCloud, read_cloud
from trodden.drivers.recordings import BagOptions, open_recording
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.sensors import MAX_POINTS

POINTS = np.random.default_rng(0).uniform(-5, 5, (600, 3)).astype(np.float32)
DELAYS = np.linspace(0, 0.1, len(POINTS))
XYZ = {"x": ("<f4", 0), "y": ("<f4", 4), "z": ("<f4", 8)}
# The fields besides x, y and z, the bytes of a point, the points' times, and the first one's delay.
DRIVERS = {
    "velodyne": ({"ring": ("<u2", 16), "time": ("<f4", 18)}, 22, DELAYS - 0.1, -0.1),
    "ouster": ({"intensity": ("<f4", 16), "t": ("<u4", 20)}, 48, DELAYS * 1e9, 0),
    "livox": ({"tag": ("u1", 16), "timestamp": ("<f8", 18)}, 26, (T0 + DELAYS) * 1e9, 0),
    "hesai": ({"ring": ("<u2", 16), "timestamp": ("<f8", 18)}, 26, T0 + 0.01 + DELAYS, 0.01),
    "own clock": ({"timestamp": ("<f8", 24)}, 32, 5000 + DELAYS, 0),
    "sick": ({"i": ("<f4", 12), "ts": ("<f4", 16)}, 20, DELAYS, 0),
    "realsense": ({"rgb": ("<f4", 16)}, 20, None, 0),
    "doubles": ({name: ("<f8", 8 * k) for k, name in enumerate("zyx")}, 24, None, 0),
}
LIVOX = {
    "CustomPoint": "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\nuint8 reflectivity\n"
    "uint8 tag\nuint8 line",
    "CustomMsg": "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 lidar_id\n"
    "uint8[3] rsvd\nlivox_ros_driver2/CustomPoint[] points",
}


def rows_of(points, driver="realsense"):
    fields, size, times, _ = DRIVERS[driver]
    formats, offsets = zip(*(XYZ | fields).values(), strict=True)
    layout = {"names": list(XYZ | fields), "formats": formats, "offsets": offsets, "itemsize": size}
    rows = np.zeros(len(points), np.dtype(layout))
    rows["x"], rows["y"], rows["z"] = points.T
    if times is not None:
        rows[list(fields)[-1]] = times
    return rows


def first_cloud(path):
    storage = Storage([path], print)
    return storage.decode(next(storage.messages(lambda _: True)))


@pytest.mark.parametrize("kind", ["bag", "mcap"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_each_drivers_layout_gives_its_points_and_their_delays(tmp_path, driver, kind):
    with BagBuilder(tmp_path, kind) as bag:
        bag.cloud(0, rows_of(POINTS, driver))
    points, delays = first_cloud(bag.path).points()
    np.testing.assert_array_equal(points, POINTS)
    *_, times, first = DRIVERS[driver]
    np.testing.assert_allclose(delays, [] if times is None else first + DELAYS, atol=1e-5)


def test_byte_order_padded_rows_and_invalid_points_change_nothing_else(tmp_path):
    rows = rows_of(POINTS, "hesai")
    rows[5], rows["x"][6], rows["timestamp"][6] = 0, np.nan, 0
    swapped = np.zeros(len(rows), rows.dtype.newbyteorder())
    swapped[:] = rows
    with BagBuilder(tmp_path, "db3") as bag:
        bag.cloud(0, swapped, height=4, padding=7)
    points, delays = first_cloud(bag.path).points()
    np.testing.assert_array_equal(points[7:], POINTS[7:])
    np.testing.assert_allclose(delays[7:], 0.01 + DELAYS[7:], atol=1e-5)
    assert abs(delays).max() < 0.2


@pytest.mark.parametrize("kind", ["bag", "mcap"])
@pytest.mark.parametrize("frame", ["livox", "livox_frame"])
def test_a_livox_custom_message_is_read(tmp_path, kind, frame):
    with BagBuilder(tmp_path, kind) as bag:
        for name, text in LIVOX.items():
            bag.types.register(get_types_from_msg(text, f"livox_ros_driver2/msg/{name}"))
        point = bag.types.types["livox_ros_driver2/msg/CustomPoint"]
        points = [point(round(1e9 * t), *p, 1, 2, 3) for t, p in zip(DELAYS, POINTS, strict=True)]
        fields = {"timebase": 7, "point_num": len(points), "lidar_id": 1, "rsvd": np.ones(3, "u1")}
        bag.any(
            0, "/livox/lidar", frame, "livox_ros_driver2/msg/CustomMsg", points=points, **fields
        )
    cloud = first_cloud(bag.path)
    assert (cloud.stamp, cloud.frame) == (T0, frame)
    np.testing.assert_array_equal(cloud.points()[0], POINTS)
    np.testing.assert_allclose(cloud.points()[1], DELAYS, atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "changes", "cause"),
    [
        (np.zeros(9, [("x", "<f4"), ("y", "<f4")]), {}, "no x, y and z, but only x, y"),
        (rows_of(POINTS), {"width": 601}, "too few for its 601 points"),
        (rows_of(POINTS), {"point_step": 10}, "`z` lies outside its point_step"),
        (rows_of(POINTS), {"width": MAX_POINTS + 1}, "may have at most 2,000,000"),
    ],
)
def test_a_bad_cloud_is_refused_with_its_cause(tmp_path, rows, changes, cause):
    with BagBuilder(tmp_path) as bag:
        bag.cloud(0, rows, **changes)
    with pytest.raises(TroddenError, match=cause):
        open_recording(bag.path)


def test_a_cloud_that_is_cut_anywhere_is_refused(tmp_path):
    with BagBuilder(tmp_path) as bag:
        bag.cloud(0, rows_of(POINTS[:3]))
    data = next(Storage([bag.path], print).messages(lambda _: True)).data
    for size in range(len(data) - 1):
        with pytest.raises(BadCloud):
            read_cloud(data[:size], is_livox=False)


def slice_of(points):
    """As pointcloud_to_laserscan cuts it, into 181 beams."""
    ranges, places = np.full(181, np.inf), points[points[:, 0] > 0] @ [1, 1j, 0]
    np.minimum.at(ranges, (np.angle(places, deg=True) + 90).astype(int), abs(places))
    return ranges


@pytest.mark.parametrize(
    ("is_cut", "has_tf", "used"),
    [(True, True, {"/points"}), (True, False, {"/points"}), (False, True, {"/points", "/scan"})],
)
def test_a_scan_is_used_beside_a_cloud_unless_it_was_cut_from_it(tmp_path, is_cut, has_tf, used):
    with BagBuilder(tmp_path) as bag:
        for frame, x in [("lidar", 0.0), ("laser", 0.3)] * has_tf:
            bag.mount(x, frame=frame)
        for t in (0.0, 0.1, 0.2):
            bag.cloud(t, rows_of(POINTS))
            bag.scan(t, slice_of(POINTS - [0.3 * has_tf, 0, 0]) + 0.01 * (not is_cut))
    assert {scan.scanner for _, scan in open_recording(bag.path).placed_scans()} == used


def test_clouds_that_are_no_sensors_are_left_out_unless_they_are_named(tmp_path):
    with BagBuilder(tmp_path) as bag:
        for t in (0.0, 0.1, 0.2):
            bag.scan(t)
            bag.cloud(t, rows_of(POINTS * [1, 1, 0]), topic="/projected", frame="laser")
            bag.cloud(t, rows_of(POINTS), topic="/voxels", frame="odom")
            bag.cloud(10 * t, rows_of(POINTS), topic="/submap", frame="laser")
            bag.cloud(t, np.zeros(9, [("range", "<f4")]), topic="/radar")
    recording = open_recording(bag.path)
    assert {scan.scanner for _, scan in recording.placed_scans()} == {"/scan"}
    assert all(
        x in " ".join(recording.notes) for x in ("/projected", "/voxels", "/submap", "/radar")
    )
    named = open_recording(bag.path, BagOptions(topics=("submap",)))
    assert {scan.scanner for _, scan in named.placed_scans()} == {"/submap"}


def test_a_cloud_that_merges_two_scanners_does_not_replace_them(tmp_path):
    ranges = np.random.default_rng(0).uniform(2, 5, 181)
    places = 0.3 + ranges * np.exp(1j * np.radians(np.arange(-90, 91)))
    front = np.column_stack([places.real, places.imag, np.full(181, 0.2)])
    merged = rows_of(np.vstack([front, front * [-1, -1, 1.5]]))
    with BagBuilder(tmp_path) as bag:
        bag.mount(0.3, frame="front")
        bag.mount(-0.3, 0, np.pi, frame="rear")
        for t in (0.0, 0.1, 0.2):
            bag.scan(t, ranges, topic="/front", frame="front")
            bag.scan(t, ranges, topic="/rear", frame="rear")
            bag.cloud(t, merged, topic="/merged_cloud", frame="base_link")
    used = {scan.scanner for _, scan in open_recording(bag.path).placed_scans()}
    assert used == {"/front", "/rear"}


@pytest.mark.parametrize("used", [["/scan"], ["/scan", "/points"]])
def test_a_mount_for_just_the_scanner_leaves_the_cloud_out(tmp_path, used):
    with BagBuilder(tmp_path) as bag:
        for t in (0.0, 0.1, 0.2):
            bag.scan(t)
            bag.cloud(t, rows_of(POINTS))
    recording = open_recording(bag.path, BagOptions(mounts=((0.2, 0, 0),) * len(used)))
    assert {scan.scanner for _, scan in recording.placed_scans()} == set(used)
    assert ("/points is left out" in " ".join(recording.notes)) == ("/points" not in used)


def test_the_parts_of_a_sweep_are_joined(tmp_path):
    with BagBuilder(tmp_path) as bag:
        for k in range(41):
            bag.cloud(k / 100, rows_of(POINTS[k % 10 :: 10]))
    stamps = [scan.t - T0 for _, scan in open_recording(bag.path).placed_scans()]
    np.testing.assert_allclose(np.diff(stamps[1:]), [0.1] * 3, atol=1e-4)
