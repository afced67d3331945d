"""A place's people per hour, as a table of days and hours."""

import numpy as np
from matplotlib.colors import PowerNorm

from trodden.motion.tiles import Bounds
from trodden.motion.traffic.hours import DAY_NAMES, HOURS, WEEK
from trodden.motion.traffic.traffic import Traffic
from trodden.motion.traffic.week import week_of
from trodden.plot.canvas import INK, MUTED, Picture
from trodden.plot.traffic import RATES, UNWATCHED, draw_scale

INCHES = (11.0, 3.6)


def week_picture(traffic: Traffic, bounds: Bounds | None) -> Picture:
    rates = week_of(traffic, traffic.cells(bounds)).people_per_hour
    picture = Picture(figsize=INCHES)
    axes = picture.add_subplot()
    place = "everywhere"
    if bounds:
        place = "from ({:g}, {:g}) to ({:g}, {:g})".format(*bounds)
    axes.set_title(f"People per hour, {place}", loc="left", color=INK, fontsize=11)
    axes.fill([0, HOURS, HOURS, 0], [0, 0, WEEK, WEEK], label="never watched", **UNWATCHED)
    norm = PowerNorm(0.5, 0, max(np.nan_to_num(rates).max(), 1))
    draw_scale(axes, axes.pcolormesh(rates, cmap=RATES, norm=norm, ec="white", zorder=2), "neither")
    for day, hour in np.argwhere(np.isfinite(rates)):
        figure = f"{rates[day, hour]:.0f}"
        axes.text(hour + 0.5, day + 0.5, figure, ha="center", va="center", color=INK, fontsize=7)
    axes.set(xlim=(0, HOURS), ylim=(WEEK, 0))
    axes.set_xticks(range(0, HOURS + 1, 3), [f"{hour:02}:00" for hour in range(0, HOURS + 1, 3)])
    axes.set_yticks(np.arange(WEEK) + 0.5, DAY_NAMES)
    axes.set_xlabel(f"time in {traffic.zone.key}", color=MUTED, fontsize=9)
    axes.tick_params(length=0, labelcolor=MUTED, labelsize=8)
    axes.spines[:].set_visible(False)
    if np.isnan(rates).any():
        axes.legend(loc="lower left", bbox_to_anchor=(1.0, 0.0), frameon=False, fontsize=9)
    return picture
