"""The demo's picture: the office, the routes learnt in it, and one forecast."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.patches import Circle

from trodden.demo import office
from trodden.demo.show import Outcome
from trodden.drivers.simulation.scene import Scene
from trodden.plot import canvas
from trodden.plot.forecast import draw_forecast
from trodden.plot.model import draw_model
from trodden.plot.walls import WALL, draw_walls

PLAN = "#cbd2d9"  # the true office, beneath what was learnt


def draw(scene: Scene, outcome: Outcome, path: Path) -> None:
    axes = canvas.new_axes(f"Routes learnt from {len(scene.walkers)} walks, and one forecast")
    _draw_plan(axes, scene)
    draw_walls(axes, outcome.walls)
    draw_model(axes, outcome.states, outcome.transitions)
    draw_forecast(axes, outcome.history, outcome.forecast)
    canvas.save(axes, path)


def _draw_plan(axes: Axes, scene: Scene) -> None:
    for x0, y0, x1, y1 in scene.segments(0.0):
        axes.plot([x0, x1], [y0, y1], color=PLAN, lw=1.5, zorder=0.9)
    for x, y, radius in scene.circles(0.0):
        axes.add_patch(Circle((x, y), radius, color=PLAN, zorder=0.9))
    axes.plot([], [], ":", color=WALL, lw=2.5, label="walls seen")
    x, y, _ = office.SCANNER
    axes.plot(x, y, ">", color=canvas.MUTED, ms=10, label="scanner")
