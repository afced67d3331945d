import numpy as np
import pytest
from PIL import Image

from trodden.drivers.ros_map import FREE, OCCUPIED, UNKNOWN, RosMap, read_map


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("negate: 0", [OCCUPIED, UNKNOWN, FREE]),
        ("negate: true", [FREE, UNKNOWN, OCCUPIED]),
        ("negate: 0\nmode: scale", [OCCUPIED, 67, FREE]),
        ("negate: 0\nmode: Trinary", [OCCUPIED, UNKNOWN, FREE]),
        ("negate: 0\nmode: raw", [0, UNKNOWN, UNKNOWN]),
    ],
)
def test_shades_become_the_values_that_nav2_gives_them(tmp_path, settings, expected):
    Image.fromarray(np.array([[0, 102, 255]], np.uint8)).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(
        "image: map.pgm\nresolution: 5e-2\norigin: [0, 0, 0]\n"
        f"occupied_thresh: 0.8\nfree_thresh: 0.2\n{settings}"
    )
    assert read_map(tmp_path / "map.yaml")[0].values.tolist() == [expected]


def test_a_written_map_reads_back(tmp_path):
    written = RosMap(np.array([[0, 10, 13], [100, UNKNOWN, 32]], np.uint8), 0.03, (5e5, -1e-7))
    (tmp_path / 'é "x".pgm').write_bytes(written.as_pgm())
    (tmp_path / "map.yaml").write_text(written.as_yaml('é "x".pgm'), "utf-8")
    np.testing.assert_equal(tuple(read_map(tmp_path / "map.yaml")[0]), tuple(written))


def test_a_real_map(shared):
    ground, _ = read_map(shared / "data/scans/olin_map/mac_1st_floor_9_23.yaml")
    assert (ground.values.shape, ground.resolution) == ((1433, 530), 0.03)
    assert 0.005 < (ground.values == OCCUPIED).mean() < 0.1
