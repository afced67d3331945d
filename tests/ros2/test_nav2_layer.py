"""What the Nav2 layer does to a costmap. Its logic is a header that needs no ROS."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.deploy.tools import need_program
from tests.ros2.ros import LAYER

pytestmark = pytest.mark.slow
SIDE, TIMEOUT = 16, 2
EVERY_COST = np.arange(256, dtype=np.uint8).reshape(SIDE, SIDE)
FREE = np.zeros_like(EVERY_COST)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    need_program("g++")
    built = tmp_path_factory.mktemp("overlay") / "overlay.so"
    flags = "-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-shared", "-fPIC"
    source = Path(__file__).with_name("overlay_driver.cpp")
    subprocess.run(["g++", *flags, "-I", LAYER / "src", source, "-o", built], check=True)
    return ctypes.CDLL(built)


class DrivenLayer:
    def __init__(self, library, percent=100):
        self._library = library
        library.start(percent, TIMEOUT)

    def hear(self, percent, x=0, y=0, side=SIDE, t=0, count=None):
        cells = np.full(side**2 if count is None else count, percent, np.int8)
        self._library.hear(t, x, y, side, cells.ctypes, len(cells))

    def update(self, costmap, t=0, x=0, quarter_turns=0, is_wiped=False):
        """The costmap that results. `redrawn` is then the ground that Nav2 must draw again."""
        cells, box = costmap.copy(), np.zeros(4)
        self._library.update(t, x, quarter_turns, is_wiped, cells.ctypes, SIDE, box.ctypes)
        self.redrawn = box.round(6).tolist() if box[0] < box[2] else None
        return cells


@pytest.mark.parametrize("weight", [-100, 25, 100, 400])
def test_no_grid_lowers_a_cell_blocks_one_or_makes_one_known(library, weight):
    layer = DrivenLayer(library, weight)
    for percent in range(-128, 128):
        layer.hear(percent)
        costs = layer.update(EVERY_COST).ravel().astype(int)
        assert (costs >= np.arange(256)).all()
        assert costs[252:].tolist() == [252, 253, 254, 255]
        assert (np.diff(costs) >= 0).all()  # so nearer to a wall is never cheaper
        assert costs[0] == round(252 * np.clip(weight * max(percent, 0) / 1e4, 0, 1) + 1e-9)


def test_a_grid_goes_when_another_comes_and_when_none_does(library):
    layer = DrivenLayer(library)
    assert (layer.update(FREE).any(), layer.redrawn) == (False, None)
    layer.hear(50, x=1, y=2, side=3)
    assert (layer.update(FREE)[2:5, 1:4].min(), layer.redrawn) == (126, [1, 2, 4, 5])
    assert (np.count_nonzero(layer.update(FREE, t=1)), layer.redrawn) == (9, None)
    assert (layer.update(FREE, t=1, is_wiped=True).any(), layer.redrawn) == (True, [1, 2, 4, 5])
    layer.hear(50, x=10, y=14, side=4, t=1)
    assert (np.count_nonzero(layer.update(FREE, t=2)), layer.redrawn) == (8, [1, 2, 14, 18])
    assert (layer.update(FREE, t=1 + TIMEOUT).any(), layer.redrawn) == (False, [10, 14, 14, 18])


def test_a_grid_lies_where_tf_puts_the_costmap(library):
    layer = DrivenLayer(library)
    layer.hear(50, x=2, y=3, side=1)
    costs = layer.update(FREE, x=10, quarter_turns=1)
    assert (np.argwhere(costs).tolist(), layer.redrawn) == ([[7, 3]], [3, 7, 4, 8])


def test_a_grid_that_does_not_fill_its_size_adds_nothing(library):
    layer = DrivenLayer(library)
    layer.hear(50)
    layer.hear(50, count=7)
    assert not layer.update(FREE).any()
