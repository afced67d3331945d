import numpy as np
import pytest
from matplotlib.image import imread

from trodden.plot.canvas import new_axes, save
from trodden.plot.forecast import draw_forecast
from trodden.plot.model import draw_model, draw_samples
from trodden.plot.walls import draw_walls


def state(number, x, y, spread=((0.25, 0), (0, 0.25))):
    covariance = np.eye(4)
    covariance[:2, :2] = spread
    return {"id": number, "mean": [x, y, 0, 1], "covariance": covariance.tolist(), "count": 5}


def test_an_ellipse_shows_one_sigma_along_the_covariances_axes():
    axes = new_axes()
    draw_model(axes, [state(1, 3, 4, [[2.5, 1.5], [1.5, 2.5]])], [])
    ellipses = axes.collections[0]
    assert ellipses.get_offsets().tolist() == [[3, 4]]
    shape = ellipses.get_widths()[0], ellipses.get_heights()[0], ellipses.get_angles()[0] % 180
    assert shape == pytest.approx((4, 2, 45))


def test_arrows_point_at_their_target_and_widen_with_probability():
    axes = new_axes()
    edges = [
        {"source": 1, "target": i, "probability": p} for i, p in [(1, 0.5), (2, 0.1), (3, 0.4)]
    ]
    draw_model(axes, [state(1, 0, 0), state(2, 2, 0), state(3, 0, 2)], edges)
    rare, usual = (path.vertices for path in axes.collections[1].get_paths())
    assert [*rare[3], *usual[3]] == pytest.approx([2, 0, 0, 2])
    assert 2.5 < np.hypot(*usual[0]) / np.hypot(*rare[0]) < 4


def test_a_forecast_shows_its_path_regions_and_odds():
    path = [{"x": x, "y": 0, "r90": x / 4} for x in (2, 3)]
    turning = [{"x": 2, "y": 1}, {"x": 2, "y": 2}]
    routes = [{"probability": 0.7, "path": path}, {"probability": 0.3, "path": turning}]
    axes = new_axes()
    gaussian = {"weight": [1, 1], "x": [2, 3], "y": [0, 0]}
    gaussian |= {"xx": [1, 1], "xy": [0, 0], "yy": [4, 4]}
    reply = {"path": path, "routes": routes, "mixture": [gaussian]}
    draw_forecast(axes, [(-60, 9, 9), (0, 0, 0), (1, 1, 0)], reply)
    lines = {line.get_label(): line.get_xdata().tolist() for line in axes.lines}
    assert (lines["seen so far"], lines["forecast"]) == ([0, 1], [1, 2, 3])
    outline = axes.collections[1].get_paths()[0].get_extents()
    assert outline.extents == pytest.approx([3 - 2.15, -4.3, 3 + 2.15, 4.3], abs=0.1)
    odds = {text.get_text(): tuple(text.xy) for text in axes.texts}
    assert odds == {"70%": (3, 0), "30%": (2, 2)}


@pytest.mark.parametrize("points", [np.zeros((0, 2)), np.array([(5e5, 6e6), (5e5 + 900, 6e6)])])
def test_any_extent_gives_a_picture_of_moderate_size(points, tmp_path):
    axes = new_axes("A title")
    draw_walls(axes, points)
    draw_samples(axes, points)
    draw_model(axes, [], [])
    save(axes, tmp_path / "out.png")
    assert 500 < max(imread(tmp_path / "out.png").shape) < 3000
    assert all(axes.viewLim.contains(*point) for point in points)
